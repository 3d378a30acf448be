"""The few figures that belong beside the stage."""

from dataclasses import dataclass

from monitor.history.night import History
from monitor.insights.breath import breathing_at
from monitor.insights.electrodes import Electrodes, check_electrodes
from monitor.insights.heart import Heart
from monitor.insights.mains import Mains, find_mains
from monitor.insights.rhythms import Rhythm, Rhythms
from monitor.insights.roles import belt_label, eeg_label
from monitor.insights.tracker import kept_for
from monitor.signals.breathing import BreathingRate

_RHYTHM_S = 3600.0
_FRESH_S = 10.0


@dataclass(frozen=True)
class Vitals:
    has_heart: bool
    heart_rate: float | None
    has_belt: bool
    breathing: BreathingRate | None
    rhythms: tuple[Rhythm, ...]
    """Over the hour before."""
    mains: Mains | None
    suspect: str | None
    """The electrode that disagrees with the others."""


class VitalsReader:
    def __init__(self, history: History) -> None:
        self._history, self._heart = history, Heart(history)
        self._rhythms: Rhythms | None = None

    def at(self, time_s: float, label: str = "") -> Vitals:
        """The figures at a moment. Rhythms come from `label` if it is EEG."""
        history, rhythms = self._history, None
        if eeg := eeg_label(history, label):
            self._rhythms = kept_for(self._rhythms, Rhythms, history, eeg)
            rhythms = self._rhythms.between(time_s - _RHYTHM_S, time_s)
        mains = find_mains([chunk for chunk in history.raw if abs(chunk.end_s - time_s) < _FRESH_S])
        electrodes = check_electrodes(history, time_s)
        return Vitals(
            self._heart.label is not None,
            self._heart.at(time_s),
            belt_label(history) is not None,
            breathing_at(history, time_s),
            rhythms if isinstance(rhythms, tuple) else (),
            mains if isinstance(mains, Mains) else None,
            electrodes.suspect if isinstance(electrodes, Electrodes) else None,
        )
