"""What became of a night's cues: the phases that they met, and the arousals that followed."""

from collections.abc import Sequence

import numpy as np

from monitor.errors import InputError
from monitor.history.night import History
from monitor.signals.montage import derive
from monitor.sleep.events.filters import phase_taps
from monitor.sleep.events.phase import MIN_RATE
from monitor.triggers.cues import RESPONSE_S
from monitor.triggers.event import TriggerEvent


def achieved_phases(history: History, channel: str, time_s: Sequence[float]) -> np.ndarray:
    """Return the slow wave's phase in degrees at some times, from the signal on both sides.

    It is NaN near missing signal, and if the channel cannot be formed from those that are fitted.
    """
    phases = np.full(len(time_s), np.nan)
    fitted = {each: fit.chain for fit in history.plan.fits for each in fit.chain.derivations}
    try:
        wanted = derive(channel, list(fitted))
    except InputError:
        return phases
    parts = [wanted]
    if wanted not in fitted:
        plain = {e.column: e for e in fitted if e.stream == wanted.stream and e.reference is None}
        if wanted.reference is None or not {wanted.column, wanted.reference} <= plain.keys():
            return phases
        parts = [plain[wanted.column], plain[wanted.reference]]
    labels = [part.channel.label for part in parts]
    if (layout := history.layout_of(labels[0])).rate < MIN_RATE:
        return phases
    taps = phase_taps(layout.rate, fitted[parts[0]].highpass)
    for row, moment_s in enumerate(time_s):
        first = round((moment_s + layout.delay_s) * layout.rate) - len(taps) // 2
        samples = history.signal(labels, first / layout.rate, (first + len(taps)) / layout.rate)
        phases[row] = np.angle(taps @ (samples @ [1.0, -1.0][: len(labels)]), deg=True)
    return phases


def followed_by(cues: Sequence[TriggerEvent], moments_s: Sequence[float]) -> np.ndarray:
    """Return whether each cue was the last before one of some moments, and soon before it."""
    time_s, moments = np.array([cue.time_s for cue in cues]), np.array(moments_s)
    last = np.searchsorted(time_s, moments, "right") - 1
    last, moments = last[last >= 0], moments[last >= 0]
    return np.isin(np.arange(len(cues)), last[moments - time_s[last] <= RESPONSE_S])
