"""A sender's rate and rhythm, measured on its first few seconds of time stamps."""

from dataclasses import dataclass

import numpy as np

MEASURE_S = 3.5
CLEAN_MEASURE_S = 1.25  # enough when every stamp lies on the declared grid
BRIEF_ERROR = 0.02  # a device that returns is measured as briefly, if that is this precise
LONGEST_MEASURE_S = 4.5  # of samples at the declared rate
SHORTEST_UNEVEN_GAP_S = 0.03
FEWEST_SAMPLES = 16
MOST_SAMPLES = 250_000
RATE_TOLERANCE = 0.01
FILE_SPEED = 2.7  # uneven stamps at this many times the declared rate are a file being pushed
ON_GRID = 1e-3  # of a period: what rounding leaves of a computed stamp
MOST_OPENING_GAPS = 5  # with more among stamps on the grid, the rate is in doubt
LONGEST_BURST_S = 1.2  # a longer step between stamps is a gap or a jump
EVEN_RATE_JITTER = 0.01  # of a period: steps as even as this give the rate by their mean
EVEN_RATE_ERROR = 1e-5
FEWEST_BURSTS = 10  # for their scatter to show the rate's error
FEW_BURSTS_ERROR = (0.02, 0.05)  # the least and the most that is then assumed
MOST_RATE_ERROR = 0.3
COMMON_RATES = np.array(
    [25, 50, 64, 100, 125, 128, 200, 220, 250, 256, 300, 500, 512, 1000, 1024, 2000, 2048], float
)


@dataclass(frozen=True)
class Cadence:
    """`rate` is the declared one unless the stamps contradict it."""

    rate: float
    jitter: float = 0.0
    """The largest usual departure of a step between stamps from one period, in seconds."""
    burst_s: float = 0.0
    """The usual time between two such departures."""
    faster_than_real_time: bool = False
    """The samples come faster than their stamps advance."""


def opening_length(
    stamps: np.ndarray, declared: float | None, *, brief: bool = False
) -> int | None:
    """Return how many of the first stamps to measure, or None if more are needed.

    `brief` is for a device that returns, whose signal is being waited for.
    """
    most = MOST_SAMPLES
    if declared:
        most = max(2, round(LONGEST_MEASURE_S * declared))
        few = max(2, round(CLEAN_MEASURE_S * declared))
        if len(stamps) < min(few, FEWEST_SAMPLES):
            return None
        if len(stamps) >= few and np.abs(np.diff(stamps[:few]) * declared - 1).max() < ON_GRID:
            return few
        if brief and len(stamps) >= few > FEWEST_SAMPLES and _is_precise(stamps[:few], declared):
            return few
    # A gap or a jump says nothing of the rate, so it counts for little.
    steps = np.diff(stamps[:most]).clip(-LONGEST_BURST_S, LONGEST_BURST_S)
    elapsed = np.cumsum(steps)[FEWEST_SAMPLES:] >= MEASURE_S
    if elapsed.any():
        return int(elapsed.argmax()) + FEWEST_SAMPLES + 2
    return most if len(stamps) >= most else None


def measure_cadence(stamps: np.ndarray, declared: float | None) -> Cadence | None:
    """Return None if no rate is declared and the stamps give none."""
    steps = np.diff(stamps)
    if declared and (len(steps) < FEWEST_SAMPLES or _on_grid(steps * declared)):
        return Cadence(declared)
    if not len(steps):
        return None
    departures = np.abs(steps - np.median(steps))
    jitter = usual_largest(departures)
    even = jitter < EVEN_RATE_JITTER * np.median(steps)
    ends = np.flatnonzero(departures > jitter / 3)
    if even:
        period, error = float(steps[departures <= jitter].mean()), EVEN_RATE_ERROR
    else:
        period, error = _fit_period(stamps, ends, departures > 2 * jitter)
        if len(ends) < FEWEST_BURSTS:
            least, most = FEW_BURSTS_ERROR
            error = max(error, min(4 * jitter / MEASURE_S + least, most))
    if declared and not even and period * declared * FILE_SPEED < 1:
        return Cadence(declared, faster_than_real_time=True)
    if period <= 0:
        return None
    if declared and abs(period * declared - 1) < RATE_TOLERANCE + error:
        rate = declared
    else:
        rate = _round_rate(1 / period, error if even else error + RATE_TOLERANCE / 2)
    burst_s = 0.0 if even or len(ends) < 2 else float(np.median(np.diff(ends))) / rate
    return Cadence(rate, usual_largest(np.abs(steps - 1 / rate)), burst_s)


def usual_largest(values: np.ndarray) -> float:
    """Return the third largest, which a gap or two leave alone."""
    rank = max(len(values) - 3, 0)
    return float(np.partition(values, rank)[rank])


def _is_precise(stamps: np.ndarray, declared: float) -> bool:
    """Tell whether these few stamps show their rhythm, and keep to the rate that they give."""
    cadence = measure_cadence(stamps, declared)
    if cadence is None or cadence.faster_than_real_time:
        return False
    residuals = stamps - stamps[0] - np.arange(len(stamps)) / cadence.rate
    if np.abs(np.diff(residuals)).max() > max(2 * cadence.jitter, SHORTEST_UNEVEN_GAP_S):
        return False
    early, _, late = np.array_split(residuals, 3)
    return bool(abs(late.min() - early.min()) < BRIEF_ERROR * 2 * len(late) / cadence.rate)


def _on_grid(periods: np.ndarray) -> bool:
    """Tell whether the steps are whole numbers of periods, and all but a few are one."""
    whole = periods.round()
    exact = np.abs(periods - whole).max() < ON_GRID
    return bool(exact and whole.min() >= 1 and sum(whole > 1) <= MOST_OPENING_GAPS)


def _fit_period(stamps: np.ndarray, ends: np.ndarray, breaks: np.ndarray) -> tuple[float, float]:
    """Return the period and its relative error, from the last samples of bursts.

    It is the Theil-Sen slope, weighted by distance, over pairs that no break divides.
    """
    ends = ends[:: len(ends) // 100 + 1]
    runs = np.concatenate([[0], np.cumsum(breaks)])[ends]
    first, second = np.nonzero(np.triu(runs[:, None] == runs, 1))
    if not len(first):
        return float(stamps[-1] - stamps[0]) / (len(stamps) - 1), MOST_RATE_ERROR
    distances = ends[second] - ends[first]
    slopes = (stamps[ends[second]] - stamps[ends[first]]) / distances
    low, period, high = np.quantile(
        slopes, [0.25, 0.5, 0.75], weights=distances, method="inverted_cdf"
    )
    if period <= 0:
        return 0.0, 0.0
    scatter = np.quantile(np.abs(slopes - period) * distances, 0.75) / distances.max()
    return float(period), min(float(max(high - low, 1.5 * scatter) / period), MOST_RATE_ERROR)


def _round_rate(rate: float, error: float) -> float:
    common = float(COMMON_RATES[np.abs(COMMON_RATES - rate).argmin()])
    if abs(common / rate - 1) <= error:
        return common
    return float(f"{rate:.{3 if error > 1e-3 else 6}g}")
