"""Finds a volume by ear, before the night."""

import time

from monitor.audio.card import BUFFER_S, SoundCard, Voice
from monitor.audio.waves import load_sound
from monitor.errors import InputError, require_range
from monitor.protocol import QUIETEST_DB

FIRST_DB, STEP_DB = -60.0, 3.0
_SLACK_S = 1.0  # nobody minds when a test begins


class Calibration:
    """Plays one sound on request. It begins very quietly, and moves by a step at a time."""

    def __init__(self, device: str, path: str, ceiling_db: float = 0.0) -> None:
        require_range("the ceiling", ceiling_db, QUIETEST_DB, 0)
        self.volume_db, self._ceiling_db = min(FIRST_DB, ceiling_db), ceiling_db
        self._card = SoundCard(device)
        try:
            self._samples = load_sound(path, self._card.rate)
        except InputError:
            self.close()
            raise
        self._voice: Voice | None = None

    def play(self, steps: int = 0) -> None:
        """Play so many steps louder than before. Raises `InputError` if the device has gone."""
        card = self._card
        if card.lost:
            raise InputError(f"the sound device {card.name} is lost: {card.lost}")
        if steps > 0 and not (self._voice and self._voice.onset):
            steps = 0  # nobody has had the chance to hear this volume yet
        self.volume_db = min(max(self.volume_db + steps * STEP_DB, QUIETEST_DB), self._ceiling_db)
        if self._voice:
            card.silence(self._voice, "another test")
            time.sleep(2 * BUFFER_S)  # until it has faded
        due = max(time.perf_counter(), card.ready_at)
        self._voice = card.play(self._samples, self.volume_db, due, _SLACK_S)
        card.renew(due - time.perf_counter() + _SLACK_S + len(self._samples) / card.rate)

    def close(self) -> None:
        self._card.close()
