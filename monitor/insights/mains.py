"""Finds mains hum at 50 or 60 Hz in the raw signal, before the notch removes it."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import median
from typing import NamedTuple

import numpy as np

from monitor.bayes.frequency_search import frequency_posterior
from monitor.bayes.harmonic import harmonic_design
from monitor.insights.unavailable import NO_SIGNAL, Unavailable
from monitor.settings import MAINS_FREQUENCIES
from monitor.signals.channels import ELECTRODE_KINDS
from monitor.signals.montage import Derivation
from monitor.signals.streams import Chunk

NO_HUM = Unavailable("No hum stands out at 50 or 60 Hz.")

_SEARCH_HZ = 1.0  # on either side
_LINE_HZ, _BESIDE_HZ = 1.5, 5.0  # over 2 s, a Hann taper spreads a line by 1 Hz to either side
_LEAST_LOG_ODDS = 5.0
_SHORTEST_S = 0.5
_LOUD_SHARE = 0.15
_MOST_EXCERPTS = 8


@dataclass(frozen=True)
class Mains:
    """The hum in the electrode where it stands out most."""

    nominal: int
    """50 or 60."""
    frequency: float
    low: float
    """With `high`, the 95% interval of `frequency`."""
    high: float
    amplitude: float
    unit: str
    label: str
    share: float = 1.0
    """Of the excerpts that were examined, those that held it."""


class Hum(NamedTuple):
    """One electrode's hum."""

    amplitude: float
    """In the channel's `shown_unit`."""
    nominal: int


def find_mains(chunks: Sequence[Chunk]) -> Mains | Unavailable:
    """Look in a short raw piece of each stream, as `History.raw` gives."""
    pieces = [chunk for chunk in chunks if len(chunk.samples) >= _SHORTEST_S * chunk.stream.rate]
    if not pieces:
        return NO_SIGNAL
    candidates = [candidate for chunk in pieces for candidate in _clearest(chunk)]
    if not candidates:
        return Unavailable("No electrode is sampled fast enough to show mains hum.")
    share, nominal, column, chunk = max(candidates, key=lambda candidate: candidate[0])
    channel = chunk.stream.channels[column]
    found = frequency_posterior(
        chunk.samples[:, column] * channel.scale,
        chunk.stream.rate,
        (nominal - _SEARCH_HZ, nominal + _SEARCH_HZ),
        # An AR(2) background would fit loud hum itself, and leave none to find.
        whitening_order=1 if share > _LOUD_SHARE else 2,
    )
    if found is None or found.log_odds < _LEAST_LOG_ODDS:
        return NO_HUM
    mean, low, high, amplitude = map(float, (found.mean, *found.interval(), found.amplitude))
    return Mains(nominal, mean, low, high, amplitude, channel.shown_unit, channel.label)


def mains_of_night(excerpts: Sequence[Sequence[Chunk]]) -> Mains | Unavailable:
    """The hum of middling size among excerpts spread over the night."""
    chosen = excerpts[:: max(1, -(-len(excerpts) // _MOST_EXCERPTS))]
    results = [find_mains(chunks) for chunks in chosen]
    found = [result for result in results if isinstance(result, Mains)]
    if not found:
        return NO_HUM if NO_HUM in results else next(iter(results), NO_SIGNAL)
    middle = median(result.amplitude for result in found)
    typical = min(found, key=lambda result: abs(result.amplitude - middle))
    return replace(
        typical, share=sum(hum.nominal == typical.nominal for hum in found) / len(chosen)
    )


def hum_levels(chunks: Sequence[Chunk], derivations: Sequence[Derivation]) -> dict[str, Hum]:
    """By label, the hum in each electrode that is whole in these raw pieces, and fast enough."""
    levels = {}
    for chunk, item in itertools.product(chunks, derivations):
        if item.stream != chunk.stream or item.channel.kind not in ELECTRODE_KINDS:
            continue
        values, channels = np.zeros(len(chunk.samples)), chunk.stream.channels
        for sign, column in ((1, item.column), (-1, item.reference)):
            if column is not None:
                values += sign * channels[column].scale * chunk.samples[:, column].astype(float)
        if np.isfinite(values).all() and (hum := _loudest_line(values, chunk.stream.rate)):
            levels[item.channel.label] = hum
    return levels


def _loudest_line(values: np.ndarray, rate: float) -> Hum | None:
    """Sum the periodogram about each mains frequency, less the background beside it."""
    taper = np.hanning(len(values))
    spectrum = np.fft.rfft((values - values.mean()) * taper)
    power = 2 * np.abs(spectrum) ** 2 / (len(values) * np.square(taper).sum())
    lines = []
    for nominal in (each for each in MAINS_FREQUENCIES if each + _LINE_HZ < rate / 2):
        apart = np.abs(np.fft.rfftfreq(len(values), 1 / rate) - nominal)
        line, beside = apart <= _LINE_HZ, (apart > _LINE_HZ) & (apart <= _BESIDE_HZ)
        excess = power[line].sum() - line.sum() * power[beside].mean()
        lines.append(Hum(float(np.sqrt(2 * max(excess, 0))), nominal))
    return max(lines, default=None)


def _clearest(chunk: Chunk) -> list[tuple[float, int, int, Chunk]]:
    """For each mains frequency that a stream can hold: its largest share of a column, and which."""
    rate, channels = chunk.stream.rate, chunk.stream.channels
    columns = [index for index, channel in enumerate(channels) if channel.kind in ELECTRODE_KINDS]
    if not columns:
        return []
    samples = chunk.samples[:, columns].astype(float)
    steps = np.nan_to_num(np.diff(np.where(np.isfinite(samples), samples, np.nan), axis=0))
    totals = np.maximum(len(steps) / 2 * np.square(steps).sum(axis=0), np.finfo(float).tiny)
    clearest = []
    for nominal in MAINS_FREQUENCIES:
        if nominal + _SEARCH_HZ < rate / 2:
            sums = harmonic_design(len(steps), rate, nominal).T @ steps
            shares = np.square(sums).sum(axis=0) / totals
            clearest.append((shares.max(), nominal, columns[shares.argmax()], chunk))
    return clearest
