"""A simulated ward. Its beds share the ward's process, and no other ward sees them."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from monitor.clock import HOUR_S
from monitor.history.night import History
from monitor.session.choices import Choices
from monitor.session.opening import open_night
from monitor.session.ward.files import BedFile
from monitor.session.ward.watch import Ward
from monitor.simulator.night import SimulatedNight
from monitor.sleep.scoring import Scoring
from monitor.ui.night.state import Night

BEDS = 6
NIGHT_S = 4 * HOUR_S
STAGGER_S = 900.0  # between one sleeper's bedtime and the next's
END_S = 10.0


@contextmanager
def simulated_ward(
    choices: Choices, *, speed: float, duration_s: float | None, publish: bool
) -> Iterator[tuple[Ward, dict[str, Night]]]:
    """Yield a ward whose beds are playing, and each bed's night by its id."""
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        nights = {}
        for index in range(BEDS):
            recording = SimulatedNight(NIGHT_S, rate=100, seed=index, physiology=False)
            recording.name, file, history = f"Bed {index + 1}", BedFile(Path(folder)), History()
            start_s = index * STAGGER_S
            session = open_night(
                recording,
                choices,
                history=history,
                speed=speed,
                duration_s=None if duration_s is None else start_s + duration_s,
                publish=publish,
                bed_file=file,
            )
            night = nights[file.id] = Night(session, history, Scoring(recording.hypnogram))
            assert night.replay
            night.replay.seek(start_s)
            session.start()
            stack.callback(session.end, END_S)
        ward = Ward(Path(folder), network=False)
        stack.callback(ward.close)
        yield ward, nights
