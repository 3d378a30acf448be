"""The numbers that describe 30 s of an eye lead or a chin lead.

A lead is cut to every fifth sample at 100 Hz with no filter, as the training data were, so that
muscle activity keeps its variance. Four measures describe its steps, which leave out slow drift.
An eye lead has four more, of its spread. The first of each four is a log amplitude, and the others
are shapes that do not depend on the gain.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from monitor.signals.repeats import RepeatFinder
from monitor.sleep.stages import EPOCH_S
from monitor.sleep.staging.lead_activity import LeadActivity
from monitor.sleep.staging.measures import RATE

LEAD_KINDS = ("eog", "emg")
"""The leads, in the order of every array that holds both."""
EYE, CHIN = range(len(LEAD_KINDS))
"""Their places in such an array."""
N_LEAD_MEASURES = 8
"""For each lead."""
SPREAD = slice(4, 8)
"""Where the measures of the spread lie among them."""
TONE, QUIET, LOUD, LOUDEST = range(4)
"""The measures of the steps: their usual size, and three kinds of second against it."""
LEAD_RATE = 20
"""In Hz, once cut."""
LEAD_WINDOW = EPOCH_S * LEAD_RATE
"""The samples in an epoch, once cut."""

_LEAST_PRESENT = 0.8  # of a window's samples
# In µV. Of the Sleep-EDF telemetry epochs, over 99% lie within both.
_EYE_RANGE = (1.0, 1000.0)  # the interquartile range
_CHIN_RANGE = (0.1, 15.0)  # the RMS step in the quietest seconds
# The median step over the interquartile range. Real eyes stay under 0.53, and white noise is 0.71.
_WHITE_STEP = 0.58
# The correlation of a second's steps with the EEG's. Sleep-EDF's eye lead seldom reaches it.
_MOST_LIKENESS = 0.8
# Muscle activity is so rough that it matches its own repeat, between samples, only once smoothed.
_SMOOTHING = np.hanning(11)


def no_leads(count: int) -> np.ndarray:
    """The measures of this many windows that lack both leads."""
    return np.full((count, len(LEAD_KINDS), N_LEAD_MEASURES), np.nan)


def measure_lead(lead: int, windows: np.ndarray) -> np.ndarray:
    """Turn windows `(n, 600)` in µV into `(n, 8)`, NaN where the lead is absent, dead or noisy."""
    measures = no_leads(len(windows))[:, lead]
    whole = np.isfinite(windows).mean(axis=1) >= _LEAST_PRESENT
    if whole.any():
        with np.errstate(divide="ignore", invalid="ignore"):
            found = (_measure_eye, _measure_chin)[lead](windows[whole])
        found[~np.isfinite(found).all(axis=1)] = np.nan
        measures[whole, : found.shape[1]] = found
    return measures


def spread_measures(
    iqr: np.ndarray, std: np.ndarray, skew: np.ndarray, kurtosis: np.ndarray
) -> np.ndarray:
    """Put an eye lead's statistics on even scales. The kurtosis is the excess over a Gaussian's."""
    return np.log(np.column_stack([iqr, std / iqr, abs(skew) + 0.3, kurtosis + 3]))


def _measure_eye(windows: np.ndarray) -> np.ndarray:
    low, high = _quantiles(windows, (0.25, 0.75))
    (step,) = _quantiles(abs(np.diff(windows)), (0.5,))
    centred = windows - _mean(windows)[:, None]
    squares = centred * centred
    variance = _mean(squares)
    skew, kurtosis = _mean(squares * centred) / variance**1.5, _mean(squares**2) / variance**2 - 3
    iqr = high - low
    sound = (iqr > _EYE_RANGE[0]) & (iqr < _EYE_RANGE[1]) & (step < _WHITE_STEP * iqr)
    spread = spread_measures(np.where(sound, iqr, np.nan), np.sqrt(variance), skew, kurtosis)
    return np.hstack([_measure_steps(windows), spread])


def _measure_chin(windows: np.ndarray) -> np.ndarray:
    measures = _measure_steps(windows)
    quiet = np.exp(measures[:, TONE] + measures[:, QUIET])
    measures[~((quiet > _CHIN_RANGE[0]) & (quiet < _CHIN_RANGE[1]))] = np.nan
    return measures


def _measure_steps(windows: np.ndarray) -> np.ndarray:
    steps = abs(np.diff(windows, prepend=np.nan))
    (upper,) = _quantiles(steps, (0.75,))
    tone = _mean(np.where(steps <= upper[:, None], steps, np.nan))  # without heartbeats
    seconds = np.sqrt(_mean(np.square(steps).reshape(len(steps), EPOCH_S, LEAD_RATE)))
    return np.log(np.column_stack([tone, *_quantiles(seconds, (0.1, 0.9, 1.0)) / tone]))


def _step_kurtosis(windows: np.ndarray) -> np.ndarray:
    """High where a lead twitches, blinks or shows heartbeats."""
    with np.errstate(divide="ignore", invalid="ignore"):
        squares = np.square(np.diff(windows))
        return _mean(squares * squares) / _mean(squares) ** 2


def _copies_eeg(seconds: np.ndarray, eeg: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Which windows' loudest second is the EEG's, by crosstalk or a reference that they share."""
    steps = np.nan_to_num(np.diff(seconds))
    energy = np.vecdot(steps, steps)
    loudest = starts + energy[starts[:, None] + np.arange(EPOCH_S)].argmax(axis=1)
    theirs = np.diff(eeg[:, RATE * loudest[:, None] + np.arange(0, RATE, RATE // LEAD_RATE)])
    most = _MOST_LIKENESS**2 * energy[loudest] * np.vecdot(theirs, theirs)
    return (np.vecdot(steps[loudest], theirs) ** 2 > most).any(axis=0)


def _mean(values: np.ndarray) -> np.ndarray:
    present = np.isfinite(values)
    return np.where(present, values, 0).sum(axis=-1) / present.sum(axis=-1)


def _quantiles(values: np.ndarray, shares: tuple[float, ...]) -> np.ndarray:
    """The nearest ranks of each row, without its NaN. `np.nanquantile` is far slower."""
    last = np.isfinite(values).sum(axis=1) - 1
    ranks = np.rint(np.outer(shares, last)).astype(int)
    return np.sort(values)[np.arange(len(values)), ranks]


class LeadBuffer:
    """Holds a lead's whole seconds until the EEG has passed them. They may come on any stream."""

    def __init__(self, lead: int) -> None:
        self._lead = lead
        self._pieces: list[tuple[int, np.ndarray]] = []  # the first second, and `(s, LEAD_RATE)`
        self._pending, self._position = np.empty(0), 0
        self._repeats, self._activity = RepeatFinder(1), LeadActivity()
        self._unsmoothed = np.zeros(len(_SMOOTHING) - 1)

    def write(self, start: int, samples: np.ndarray, usable: np.ndarray) -> None:
        """Take samples at 100 Hz, and whether each second that they complete can be trusted."""
        if start != self._position:
            self._pending = np.full(start % RATE, np.nan)
        self._position = start + len(samples)
        samples = np.concatenate([self._pending, samples])
        self._pending = samples[len(usable) * RATE :]
        if len(usable):
            seconds = samples[: len(usable) * RATE].reshape(-1, RATE)
            usable = usable & ~self._find_repeats(seconds)
            cut = seconds[:, :: RATE // LEAD_RATE]
            self._pieces.append((start // RATE, np.where(usable[:, None], cut, np.nan)))

    def measure(
        self, ends: np.ndarray, epoch_ends: np.ndarray, eeg: np.ndarray | None = None
    ) -> np.ndarray:
        """Measure the windows that end at these rising seconds, and forget what came before.

        `epoch_ends` marks those that stand for an epoch. A window that may be noise gives NaN.
        `eeg` is `(channels, samples)` at 100 Hz, from the first window's start on.
        """
        first, last = ends[0] - EPOCH_S, ends[-1]
        self._pieces = [piece for piece in self._pieces if piece[0] + len(piece[1]) > first]
        if not self._pieces:
            return no_leads(len(ends))[:, self._lead]
        signal = np.full((last - first, LEAD_RATE), np.nan)
        for start, seconds in self._pieces:
            if start < last:
                part = seconds[max(first - start, 0) : last - start]
                signal[max(start - first, 0) :][: len(part)] = part
        windows = sliding_window_view(signal.ravel(), LEAD_WINDOW)[(ends - ends[0]) * LEAD_RATE]
        windows[np.isnan(windows[:, -LEAD_RATE:]).all(axis=1)] = np.nan  # it has just failed
        if eeg is not None:
            windows[_copies_eeg(signal, eeg, ends - ends[0])] = np.nan
        measures = measure_lead(self._lead, windows)
        levels = measures[:, SPREAD.start if self._lead == EYE else TONE]
        counts = self._activity.push(ends, levels, _step_kurtosis(windows), epoch_ends)
        return np.where(counts[:, None], measures, np.nan)

    def _find_repeats(self, seconds: np.ndarray) -> np.ndarray:
        """Which of these seconds come from a frozen buffer or a generator."""
        samples = np.concatenate([self._unsmoothed, np.nan_to_num(seconds.ravel())])
        self._unsmoothed = samples[-len(self._unsmoothed) :].copy()
        smoothed = np.convolve(samples, _SMOOTHING, "valid").reshape(-1, 1, RATE)
        no_fingerprints = np.full((len(seconds), 1), np.nan)
        return self._repeats.push(smoothed, no_fingerprints)[0][:, 0]
