"""Redraws figures 1 to 5 of Rezek (2005), the last three from a real, scored night.

Usage: python scripts/paper_figures.py NIGHT.edf HYPNOGRAM --out DIR [--channel LABEL]
"""

import argparse
from fractions import Fraction
from pathlib import Path

import edfio
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import signal

from monitor import SlidingAR, fit_linear, fit_mixture, harmonic_evidence
from monitor.files.scoring.hypnograms import read_hypnogram
from monitor.sleep.agreement import agreement
from monitor.sleep.stages import EPOCH_S, STAGES

SINE_RATE, SINE_S = 10, 10
RATE, ORDER, WINDOW_S = 100, 6, 5
TOP_DOWN = ("W", "REM", "N1", "N2", "N3")


def page(rows: int, columns: int = 1, **options: object) -> tuple[Figure, np.ndarray]:
    figure = Figure(figsize=(10, 1 + 2.4 * rows), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **options).ravel()


def sine_figures() -> list[Figure]:
    time = np.arange(SINE_RATE * SINE_S) / SINE_RATE
    sine = np.sin(2 * np.pi * time)
    noisy = sine + np.random.default_rng(0).normal(size=len(time))

    first, (trace, density) = page(2)
    trace.plot(time, noisy, ".-", label="with unit noise")
    trace.plot(time, sine, label="1 Hz sine")
    trace.set(title="A simulated sine", xlabel="Time (s)")
    trace.legend(loc="upper right", ncols=2)
    values = np.linspace(0, 2, 400)
    density.plot(values, np.exp(fit_linear(sine[:, None], noisy).coefficients.log_density(values)))
    density.axvline(1, color="C1")
    density.set(title="Student-t posterior of its amplitude", xlabel="Amplitude", ylabel="Density")

    second, (evidence, periodogram) = page(1, 2)
    grid = np.linspace(0, SINE_RATE / 2, 2001)
    log_evidence = harmonic_evidence(noisy, SINE_RATE, grid)
    evidence.plot(grid, np.exp(log_evidence - log_evidence.max()))
    evidence.set(title="Evidence, relative to its peak", xlabel="Frequency (Hz)")
    periodogram.plot(*signal.periodogram(noisy, SINE_RATE))
    periodogram.set(title="Periodogram", xlabel="Frequency (Hz)")
    return [first, second]


def read_channel(path: Path, label: str | None) -> tuple[np.ndarray, int, str]:
    """The samples at the analysis rate, their offset removed; that rate; and the unit."""
    edf = edfio.read_edf(path)
    channel = edf.get_signal(label) if label else edf.signals[0]
    rate = int(min(RATE, channel.sampling_frequency))
    ratio = Fraction(rate / channel.sampling_frequency).limit_denominator(1000)
    samples = signal.resample_poly(channel.data - channel.data[0], *ratio.as_integer_ratio())
    high_pass = signal.butter(1, 0.1, "high", fs=rate, output="sos")
    return signal.sosfilt(high_pass, samples), rate, channel.physical_dimension


def draw_hypnogram(axes: Axes, stages: np.ndarray) -> None:
    depth = np.array([*(TOP_DOWN.index(name) for name in STAGES), np.nan])[stages]
    axes.step(np.arange(len(stages)) * EPOCH_S / 3600, depth, "k", where="post", linewidth=0.8)
    axes.set_yticks(range(len(TOP_DOWN)), TOP_DOWN)
    axes.set(title="The scorer's hypnogram", xlabel="Time (h)", ylim=(4.4, -0.4))


def night_figures(samples: np.ndarray, rate: int, unit: str, stages: np.ndarray) -> list[Figure]:
    size = int(EPOCH_S * rate)
    stages = stages[: len(samples) // size]
    samples = samples[: len(stages) * size]

    third, (section,) = page(1)
    light = np.flatnonzero(stages == STAGES.index("N2"))
    epoch = light[len(light) // 2] if len(light) else len(stages) // 2
    section.plot(np.arange(size) / rate, samples[epoch * size :][:size], linewidth=0.6)
    section.set(title=f"EEG at {epoch * EPOCH_S / 3600:.1f} h", xlabel="Time (s)", ylabel=unit)

    fits = SlidingAR(1, ORDER, WINDOW_S * rate, WINDOW_S * rate).push(samples)[:, 0]
    hours = fits.end / rate / 3600
    fourth, (coefficients, below) = page(2, sharex=True, height_ratios=[2, 1])
    for lag, trace in enumerate(fits.mean.T, start=1):
        coefficients.plot(hours, trace, ".", markersize=1.5, label=f"lag {lag}")
    coefficients.set(title=f"Posterior mean AR({ORDER}) coefficients of each {WINDOW_S} s")
    fourth.legend(loc="outside right upper", markerscale=6)
    draw_hypnogram(below, stages)

    mixture = fit_mixture(fits.mean)
    labels, scored = mixture.labels(fits.mean), stages[(fits.end - 1) // size]
    known = (labels >= 0) & (scored >= 0)
    table = np.zeros((len(mixture), len(STAGES)))
    np.add.at(table, (labels[known], scored[known]), 1)
    commonest = table.argmax(axis=1)
    kappa = agreement(scored[known], commonest[labels[known]]).kappa
    order = np.argsort([TOP_DOWN.index(STAGES[stage]) for stage in commonest], stable=True)
    fifth, (clusters, below) = page(2, sharex=True)
    for row, label in enumerate(order):
        clusters.plot(hours[labels == label], np.full(np.sum(labels == label), row), "|", alpha=0.4)
    clusters.set_yticks(range(len(order)), [f"mostly {STAGES[commonest[each]]}" for each in order])
    clusters.invert_yaxis()
    clusters.set(title=f"Clusters found without labels; named afterwards, kappa {kappa:.2f}")
    draw_hypnogram(below, stages)
    print(f"{len(mixture)} clusters, each named after its commonest stage: kappa {kappa:.2f}")
    return [third, fourth, fifth]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("night", type=Path, help="an EDF recording")
    parser.add_argument("hypnogram", type=Path, help="its scoring, from the same start")
    parser.add_argument("--out", type=Path, required=True, help="the folder for the pictures")
    parser.add_argument("--channel", help="an EEG channel's label; by default the first")
    arguments = parser.parse_args()
    try:
        channel = read_channel(arguments.night, arguments.channel)
        figures = sine_figures() + night_figures(
            *channel, read_hypnogram(arguments.hypnogram).stages
        )
    except (OSError, ValueError) as error:
        parser.error(str(error))
    arguments.out.mkdir(parents=True, exist_ok=True)
    for number, figure in enumerate(figures, start=1):
        figure.savefig(arguments.out / f"figure-{number}.png", dpi=110)


if __name__ == "__main__":
    main()
