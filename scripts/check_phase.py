"""Measure the slow wave's predicted phase on real N3, beside three other methods.

The truth is the Hilbert phase after a second-order 0.5 to 2 Hz Butterworth filter run both ways.
The predictor runs with its defaults. Each other method gets the best of a grid of settings on the
very data that it is scored on, and a threshold that gives it the predictor's rate.
"""

from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np
from numba import njit
from public_data import UCD_RATE as RATE
from public_data import command_line, first_channel, patients, ucd_night
from scipy import signal

from monitor.sleep.events.filters import PHASE_BAND_HZ, REACH_S
from monitor.sleep.events.phase import TOLERANCE_DEG, PhasePredictor
from monitor.sleep.stages import EPOCH_S, N3

APART_S = 1.5
LEADS_S = (0.05, 0.1, 0.2)
TARGETS_DEG = (0, 90, 180, 270)
SHORTEST_RUN = 4  # epochs, of which the first is for starting up
EPOCH = EPOCH_S * RATE

Candidates = tuple[np.ndarray, np.ndarray]
"""The samples at which a method would fire, and how strong the wave is at each."""


class Runs:
    """Runs of N3 end to end, with the true analytic signal and the samples that are scored."""

    def __init__(self, runs: list[np.ndarray]) -> None:
        self.runs = [run - run.mean() for run in runs]
        self.starts = np.cumsum([0, *map(len, runs)])
        self.samples = np.concatenate([run / run.std() for run in self.runs])
        band = signal.butter(2, PHASE_BAND_HZ, "band", fs=RATE, output="sos")
        self.truth = np.concatenate([signal.hilbert(signal.sosfiltfilt(band, r)) for r in runs])
        self.scored = np.zeros(len(self.samples) + 2 * RATE, bool)
        for start, stop in zip(self.starts, self.starts[1:], strict=False):
            self.scored[start + EPOCH : stop - REACH_S * RATE] = True
        self.minutes = self.scored.sum() / RATE / 60

    def errors(self, fired: np.ndarray, lead_s: float, target_deg: float) -> np.ndarray:
        """Return the error in degrees of each scored firing that is far enough from the last."""
        whole, part = divmod(lead_s * RATE, 1)
        at = _spaced(fired[self.scored[fired]], APART_S * RATE) + int(whole)
        truth = (1 - part) * self.truth[at] + part * self.truth[at + 1]
        return np.angle(truth * np.exp(-1j * np.radians(target_deg)), deg=True)


@njit
def _spaced(indices: np.ndarray, apart: float) -> np.ndarray:
    kept, last = np.zeros(len(indices), np.bool_), -np.inf
    for row, index in enumerate(indices):
        if index - last >= apart:
            kept[row], last = True, index
    return indices[kept]


def runs_of(epochs: np.ndarray, places: np.ndarray) -> list[np.ndarray]:
    parts = np.split(epochs, np.flatnonzero(np.diff(places) != 1) + 1)
    return [part.ravel() for part in parts if len(part) >= SHORTEST_RUN]


def data_sets(folder: Path) -> dict[str, Runs]:
    night, stages = ucd_night(folder)
    samples, deep = first_channel(night), np.flatnonzero(stages == N3)
    others = []
    for patient in patients(folder):
        rows = patient["stage"] == "N3"
        others += runs_of(patient["samples"][rows], patient["epoch"][rows])
    return {"night": Runs(runs_of(samples.reshape(-1, EPOCH)[deep], deep)), "others": Runs(others)}


def crossings(analytic: np.ndarray) -> Iterator[Candidates]:
    """Fire at each of several estimated phases, so that a method's lag and bias are tuned away."""
    for offset in np.radians(np.arange(-150, 31, 10)):
        turned = analytic * np.exp(-1j * offset)
        rising = (turned.imag[:-1] < 0) & (turned.imag[1:] >= 0) & (turned.real[1:] > 0)
        fired = np.flatnonzero(rising) + 1
        yield fired, abs(analytic[fired])


def endpoint_hilbert(samples: np.ndarray) -> Iterator[Candidates]:
    """The last value of a window's analytic signal, after a causal band-pass in its spectrum."""
    bands = ((0.5, 2), (0.5, 4), (0.25, 2), (0.25, 4), (0.25, 8))
    for window, order, band in product((2 * RATE, 4 * RATE), (1, 2), bands):
        filter_ = signal.butter(order, band, "band", fs=RATE)
        gain = signal.freqz(*filter_, np.fft.rfftfreq(window, 1 / RATE), fs=RATE)[1]
        yield from crossings(signal.oaconvolve(samples, np.fft.ifft(gain, window))[: len(samples)])


def trough_and_delay(samples: np.ndarray) -> Iterator[Candidates]:
    for order, band in product((1, 2), ((0.5, 2), (0.5, 4), (0.25, 2), (0.25, 4))):
        wave = signal.lfilter(*signal.butter(order, band, "band", fs=RATE), samples)
        troughs = signal.find_peaks(-wave, height=0)[0]
        for delay_s in np.arange(0.05, 0.7, 0.025):
            yield troughs + 1 + round(delay_s * RATE), -wave[troughs]


def phase_locked_loop(samples: np.ndarray) -> Iterator[Candidates]:
    """An oscillator that is pulled towards the wave. Its strength is how well it is locked."""
    for band, centre, gain in product(((0.5, 2), (0.25, 4)), (0.8, 1.0), (2.0, 4.0, 8.0, 16.0)):
        wave = signal.lfilter(*signal.butter(1, band, "band", fs=RATE), samples)
        phase = _lock(wave, 2 * np.pi * centre / RATE, gain / RATE)
        lock = signal.lfilter([1], [1, 2 / RATE - 1], wave * np.cos(phase))
        yield from crossings(np.maximum(lock, 1e-9) * np.exp(1j * phase))


@njit
def _lock(wave: np.ndarray, step: float, gain: float) -> np.ndarray:
    phases, phase = np.empty(len(wave)), 0.0
    for index, value in enumerate(wave):
        phases[index] = phase = phase + step - gain * value * np.sin(phase)
    return phases


def at_count(data: Runs, candidates: Candidates, lead_s: float, count: int) -> np.ndarray:
    """Return the errors under the highest threshold that fires so many times."""
    fired, strength = candidates
    low, high = 0.0, strength.max()
    for _ in range(12):
        middle = (low + high) / 2
        enough = len(data.errors(fired[strength > middle], lead_s, 0)) >= count
        low, high = (middle, high) if enough else (low, middle)
    return data.errors(fired[strength > low], lead_s, 0)


def hits(errors: np.ndarray) -> int:
    return np.count_nonzero(abs(errors) <= TOLERANCE_DEG)


def print_row(data: Runs, name: str, lead_s: float, target_deg: float, errors: np.ndarray) -> None:
    mean = np.exp(1j * np.radians(errors)).mean()
    print(
        f"| {name} | {lead_s * 1000:.0f} ms | {target_deg}° | {len(errors) / data.minutes:.1f} "
        f"| {hits(errors) / len(errors):.1%} | {np.angle(mean, deg=True):+.0f}° "
        f"| {np.degrees(np.sqrt(-2 * np.log(abs(mean)))):.0f}° |",
        flush=True,
    )


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--leads", type=float, nargs="+", default=LEADS_S, metavar="SECONDS")
    parser.add_argument("--alone", action="store_true", help="leave out the other methods")
    arguments = parser.parse_args()
    for name, data in data_sets(arguments.data).items():
        print(f"\n{name}: {len(data.runs)} runs, {data.minutes:.0f} minutes\n")
        print("| Method | Ahead | Phase | A minute | Within 45° | Bias | Deviation |")
        print("|---" * 7 + "|")
        counts = {}
        for lead_s in arguments.leads:
            forecasts = [PhasePredictor(RATE, lead_s).push(run) for run in data.runs]
            for target in TARGETS_DEG:
                pairs = zip(data.starts, forecasts, strict=False)
                fired = np.concatenate([start + f.index[f.reaching(target)] for start, f in pairs])
                errors = data.errors(fired, lead_s, target)
                counts[lead_s, target] = len(errors)
                print_row(data, "predictor", lead_s, target, errors)
        for method in (
            () if arguments.alone else (endpoint_hilbert, phase_locked_loop, trough_and_delay)
        ):
            best = dict.fromkeys(arguments.leads, np.empty(0))
            for candidates, lead_s in product(method(data.samples), arguments.leads):
                errors = at_count(data, candidates, lead_s, counts[lead_s, 0])
                best[lead_s] = max(best[lead_s], errors, key=hits)
            for lead_s, errors in best.items():
                print_row(data, method.__name__.replace("_", " "), lead_s, 0, errors)


if __name__ == "__main__":
    main()
