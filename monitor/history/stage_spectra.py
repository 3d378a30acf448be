"""Each EEG channel's spectrum in each stage, and its slow-wave activity in each cycle."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from monitor.history.night import History
from monitor.history.review import Review
from monitor.pipeline.results import Layout
from monitor.signals import filters
from monitor.signals.quality import GOOD
from monitor.sleep.spectra import BANDS, PASSBAND, band_powers, epoch_spectra, frequencies
from monitor.sleep.stages import EPOCH_S, N2, N3, STAGES
from monitor.sleep.structure import cycles

_EPOCHS_AT_ONCE = 60


@dataclass(frozen=True)
class Spectrum:
    """The mean over some epochs, in µV²/Hz. It is NaN if there were none."""

    epochs: int
    hertz: np.ndarray
    density: np.ndarray

    @cached_property
    def powers(self) -> dict[str, float]:
        """Each band's, in µV²."""
        return band_powers(self.hertz, self.density)

    @property
    def shares(self) -> dict[str, float]:
        """Each band's share of the power in all."""
        powers = self.powers
        return {band: power / (sum(powers.values()) or math.nan) for band, power in powers.items()}


@dataclass(frozen=True)
class ChannelSpectra:
    """One channel's spectra, of the epochs in bed whose every second is good."""

    label: str
    by_stage: dict[str, Spectrum]
    """The stages that occur."""
    by_cycle: list[Spectrum]
    """Of N2 and N3."""


def stage_spectra(history: History, night: Review) -> Iterator[ChannelSpectra]:
    """Yield those of each EEG channel in volts that is staged, and then of the others."""
    staged = history.staging.channels if history.staging else ()
    for label, channel in ({each.label: each for each in staged} | history.channels).items():
        layout = history.layout_of(label)
        is_eeg = channel.kind == "eeg" and channel.shown_unit == "µV"
        if is_eeg and PASSBAND * layout.rate >= BANDS["delta"][1]:
            yield _of_channel(history, night, layout, label)


def _of_channel(history: History, night: Review, layout: Layout, label: str) -> ChannelSpectra:
    stages, hertz = night.stages_in_bed, frequencies(layout.rate)
    length = math.floor(EPOCH_S * layout.rate)
    spectra = np.empty((len(stages), len(hertz)), np.float32)
    for first in range(0, len(stages), _EPOCHS_AT_ONCE):
        count = min(_EPOCHS_AT_ONCE, len(stages) - first)
        samples = history.signal([label], first * EPOCH_S, (first + count) * EPOCH_S + 1)[:, 0]
        starts = np.rint(np.arange(count) * EPOCH_S * layout.rate).astype(int)
        epochs = np.lib.stride_tricks.sliding_window_view(samples, length)[starts]
        spectra[first : first + count] = epoch_spectra(epochs, layout.rate)
    spectra /= _notch_gain(history, layout, hertz)
    seconds = len(stages) * EPOCH_S
    good = history.quality([label], 0, seconds)[:, 0] == GOOD
    good &= ~night.scoring.artefact_seconds(label, seconds)
    clean = good.reshape(-1, EPOCH_S).all(axis=1) & np.isfinite(spectra[:, 0])

    def mean(chosen: np.ndarray) -> Spectrum:
        rows = spectra[chosen & clean]
        return Spectrum(len(rows), hertz, rows.sum(axis=0, dtype=float) / (len(rows) or math.nan))

    epoch, is_deep = np.arange(len(stages)), np.isin(stages, (N2, N3))
    return ChannelSpectra(
        label,
        {name: mean(stages == code) for code, name in enumerate(STAGES) if code in stages},
        [mean(is_deep & (epoch >= each.start) & (epoch < each.stop)) for each in cycles(stages)],
    )


def _notch_gain(history: History, layout: Layout, hertz: np.ndarray) -> np.ndarray:
    """Return the share of power that the mains notches pass: their skirts take 5% of gamma."""
    rate, gain = layout.stream.rate, np.ones(len(hertz))
    chains = (*(fit.chain for fit in history.plan.fits), history.plan.staging)
    mains = next((chain.mains for chain in chains if chain and chain.stream == layout.stream), ())
    for frequency in mains:
        if frequency <= rate / 2:  # a folded notch removes the signal at its alias for good
            gain *= abs(filters.response(filters.notch(frequency, rate), hertz, rate)) ** 2
    return gain
