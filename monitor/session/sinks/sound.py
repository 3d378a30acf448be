"""Plays the cues of a night through the sound device that the user chose for it."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from monitor.audio.card import BUFFER_S, SoundCard, Voice
from monitor.audio.waves import load_sound
from monitor.errors import InputError
from monitor.lsl.library import lsl_clock
from monitor.pipeline.results import Results, Sink
from monitor.protocol import by_name
from monitor.settings import Settings
from monitor.triggers.event import TriggerEvent, TriggerState

NOT_LIVE = "The sound is off, as the signal is a replay or simulated; --sound-on-replay plays it."
_TURNED_OFF = "the sound was turned off"
_LEAST_BUFFER_S, _BUFFER_SHARE = 0.015, 0.4  # of the latency; the rest is for the EEG to arrive
_SLACK_S = 0.002  # how late a live sound may begin
_REHEARSAL_SLACK_S = 0.15  # a file's cue is only passed on once the cursor has reached it
_AHEAD_S = 0.03  # how far stamps may seem ahead of the arrival, by rounding and jitter


@dataclass(frozen=True)
class Sound:
    """The user's request for sound. It is never stored, so that each night must ask again."""

    device: str
    on_replay: bool = False
    """Whether a file, the demo or a replayed stream may sound too."""


class Speaker(Sink):
    """Silent until it is opened. Put it behind a `CueGuard`.

    A live night's rules hand it their cues, as their `Player`. As a sink it plays only a dry
    run's, and ends any sound whose rule it no longer sees running.
    """

    def __init__(self) -> None:
        self.sound: Sound | None = None
        self.at_real_speed: Callable[[], bool] = lambda: True
        self._lock = threading.RLock()  # the pipeline's thread against the user's
        self._card: SoundCard | None = None
        self._waves: dict[str, np.ndarray] = {}
        self._is_live = self._has_signal = False
        self._sounding: dict[str, Voice] = {}
        self._pending: list[tuple[TriggerEvent, Voice]] = []

    @property
    def active(self) -> bool:
        """Whether cues are to be played. A lost device does not end that: they are dropped."""
        sound = self.sound
        return bool(sound and (self._is_live or (sound.on_replay and self.at_real_speed())))

    @property
    def alarm(self) -> str | None:
        if (card := self._card) and (reason := card.lost):
            return f"The sound device {card.name} is lost: {reason}. No cue is being played."
        if (sound := self.sound) and self._has_signal and not (self._is_live or sound.on_replay):
            return NOT_LIVE
        return None

    def open(self, sound: Sound, settings: Settings) -> None:
        """Play through a device from now on. Raises `InputError` if it or a sound is unusable."""
        self.close()
        cues = [rule.cue for rule in settings.rules if rule.cue and rule.cue.sounds]
        if not cues:
            raise InputError("no rule has a sound to play; give its cue `sounds`")
        latency_s = min(cue.latency or 0 for cue in cues)
        card = SoundCard(
            sound.device, min(max(_BUFFER_SHARE * latency_s, _LEAST_BUFFER_S), BUFFER_S)
        )
        try:
            waves = load_sounds(settings, card.rate)
        except InputError:
            card.close()
            raise
        with self._lock:
            self._card, self._waves, self.sound = card, waves, sound

    def prepare(self, settings: Settings) -> None:
        """Load the sounds of settings that are about to apply. Raises `InputError`."""
        if card := self._card:
            self._waves = self._waves | load_sounds(settings, card.rate)

    def play(self, cue: TriggerEvent, path: str, most_wait_s: float) -> None:
        """Schedule a live cue by the signal's stamps or, if those run ahead, by its arrival."""
        now = lsl_clock()
        if cue.lsl_time is None or cue.lsl_time > now + most_wait_s + _AHEAD_S:
            cue = replace(cue, lsl_time=now + most_wait_s)
        with self._lock:
            wait_s = cast(float, cue.lsl_time) - lsl_clock()
            self._pending.append((cue, self._begin(cue, path, wait_s, _SLACK_S)))

    def length_s(self, path: str) -> float:
        card = self._card
        return len(self._waves.get(path, ())) / card.rate if card else 0.0

    def silence(self, rule: str, reason: str) -> None:
        with self._lock:
            if (voice := self._sounding.pop(rule, None)) and self._card:
                self._card.silence(voice, reason)

    def outcomes(self) -> list[TriggerEvent]:
        """Return the cues that have begun or failed since the last call."""
        found, pending, self._pending = [], self._pending, []
        for cue, voice in pending:
            if voice.failure:
                found.append(cue.dropped(voice.failure))
            elif voice.onset is None:
                self._pending.append((cue, voice))
            else:
                found.append(replace(cue, played=not cue.sham))
        return found

    def write(self, results: Results) -> None:
        self._is_live, self._has_signal = results.source.origin == "live", bool(results.layouts)
        if (card := self._card) is None:
            return
        card.renew()
        running = {start.rule for state in results.of_kind(TriggerState) for start in state.starts}
        for rule, voice in list(self._sounding.items()):
            if voice.gain and rule not in running:
                self.silence(rule, "the rule stopped")
        for cue in results.triggers:
            if cue.action == "cue" and cue.dry_run and cue.rule in running and self.active:
                self._rehearse(cue, results)

    def close(self) -> None:
        with self._lock:
            for rule in list(self._sounding):
                self.silence(rule, _TURNED_OFF)
            card, self._card, self.sound = self._card, None, None
        if card:
            card.close()

    def _rehearse(self, cue: TriggerEvent, results: Results) -> None:
        rule = by_name(results.settings.rules).get(cue.rule)
        if rule and rule.cue and (path := rule.cue.paths.get(cue.sound)):
            with self._lock:
                self._begin(cue, path, cue.time_s - results.time_s, _REHEARSAL_SLACK_S)

    def _begin(self, cue: TriggerEvent, path: str, wait_s: float, slack_s: float) -> Voice:
        if not (self._card and self.active and path in self._waves):
            return _failed(_TURNED_OFF)
        volume_db = None if cue.sham else cue.volume_db
        voice = self._card.play(self._waves[path], volume_db, time.perf_counter() + wait_s, slack_s)
        if not voice.failure:
            self._sounding[cue.rule] = voice
        return voice


def load_sounds(settings: Settings, rate: int) -> dict[str, np.ndarray]:
    """Return every rule's sounds by their paths. Each must end before the next cue can begin."""
    waves: dict[str, np.ndarray] = {}
    for cue in (rule.cue for rule in settings.rules if rule.cue):
        for name, path in cue.paths.items():
            waves[path] = load_sound(path, rate)
            if (needed_s := len(waves[path]) / rate + (cue.latency or 0)) > cue.interval:
                raise InputError(
                    f"the sound {name} and the latency last {needed_s:.2f} s, but the interval is "
                    f"{cue.interval:g} s; lengthen the interval"
                )
    return waves


def _failed(reason: str) -> Voice:
    return Voice(np.empty((0, 1)), 0.0, 0.0, 0.0, failure=reason)
