"""Everything that applies to a whole night, for `analyze` and the report."""

from dataclasses import dataclass

import numpy as np

from monitor.history.night import History
from monitor.insights.breath import NO_BELT, BreathingRates
from monitor.insights.clusters import Clusters, States
from monitor.insights.coupling import Coupling, couple, default_signals
from monitor.insights.electrodes import NightElectrodes, electrodes_of_night
from monitor.insights.heart import Heart
from monitor.insights.mains import Mains, mains_of_night
from monitor.insights.regimes import JointRegimes, Regimes
from monitor.insights.response import (
    CUES,
    NO_MARKERS,
    SHAM_CUES,
    Response,
    Responses,
    marker_counts,
)
from monitor.insights.rhythms import NO_EEG, Rhythm, Rhythms
from monitor.insights.roles import belt_label, eeg_label
from monitor.insights.track import Track
from monitor.insights.unavailable import NO_SIGNAL, Unavailable
from monitor.signals.breathing import WINDOW_S

_MOST_BREATHING_RATES = 120
_MOST_RESPONSES, _FEWEST_TRIALS = 3, 5
_COUPLING_S = 600.0


@dataclass(frozen=True)
class NightInsights:
    """Each part is its result, or `Unavailable` with the reason."""

    clusters: Clusters | Unavailable
    rhythms: tuple[Rhythm, ...] | Unavailable
    mains: Mains | Unavailable
    heart_rate: Track | Unavailable
    breathing_rate: Track | Unavailable
    regimes: JointRegimes | Unavailable
    coupling: Coupling | Unavailable
    """Of heart rate and breathing, or else the first channels, over ten minutes at mid-night."""
    electrodes: NightElectrodes | Unavailable
    responses: tuple[Response, ...] | Unavailable
    """To the commonest markers."""


def summarise(
    history: History, *, hypnogram: np.ndarray | None = None, label: str = ""
) -> NightInsights:
    """Clusters stand beside `hypnogram`, a scorer's stage codes, or else the monitor's own stages.

    They and the responses come from `label`, or else the staged channel, or else the first.
    """
    if not history.channels:
        return NightInsights(*[NO_SIGNAL] * 9)
    eeg, belt, heart = eeg_label(history, label), belt_label(history), Heart(history)
    label = label or eeg or next(iter(history.channels))
    step_s = WINDOW_S * (1 + history.duration_s // (WINDOW_S * _MOST_BREATHING_RATES))
    return NightInsights(
        clusters=States(history, label).clusters(hypnogram),
        rhythms=Rhythms(history, eeg).between() if eeg else NO_EEG,
        mains=mains_of_night(history.raw_excerpts),
        heart_rate=heart.track(),
        breathing_rate=BreathingRates(history, belt, step_s=step_s).track() if belt else NO_BELT,
        regimes=Regimes(history, heart).update(),
        coupling=_coupling(history, heart),
        electrodes=electrodes_of_night(history),
        responses=_responses(history, label),
    )


def _coupling(history: History, heart: Heart) -> Coupling | Unavailable:
    """Try the middle of the night first, and other stretches if that has a gap."""
    for share in (0.5, 0.25, 0.75, 1.0):
        end_s = share * history.duration_s + _COUPLING_S / 2
        result = couple(history, default_signals(history), end_s, span_s=_COUPLING_S, heart=heart)
        if isinstance(result, Coupling):
            break
    return result


def _responses(history: History, label: str) -> tuple[Response, ...] | Unavailable:
    counts = {k: n for k, n in marker_counts(history).items() if k not in (CUES, SHAM_CUES)}
    if not counts:
        return NO_MARKERS
    repeated = [text for text, count in counts.items() if count >= _FEWEST_TRIALS]
    results = (Responses(history, text, label).update() for text in repeated[:_MOST_RESPONSES])
    found = tuple(
        each for each in results if isinstance(each, Response) and each.trials >= _FEWEST_TRIALS
    )
    return found or Unavailable(f"No marker has {_FEWEST_TRIALS} trials on clean signal.")
