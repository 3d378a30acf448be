"""Reads channels of any rates and delays on one clock."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from monitor.history.night import History
from monitor.pipeline.results import Layout
from monitor.signals.filters import HALF_LENGTH, polyphase

FASTEST_RATE = 100.0
"""The insights look at nothing above half of this."""
FAST_FROM_HZ = 20.0
"""A rate from which a signal is modelled as EEG is, and not as breathing or the heart rate."""
SETTLING_SAMPLES = HALF_LENGTH + 1
"""So many of the latest samples at the common rate still wait for signal."""

Limits = tuple[float, float]

_PHASES = 32
_BATCH_VALUES = 2**20
_design = lru_cache(maxsize=8)(polyphase)


def read_at(
    history: History,
    labels: Sequence[str],
    start_s: float,
    count: int,
    rate: float,
    *,
    within: Limits | None = None,
) -> np.ndarray:
    """Return `(count, labels)` samples at `start_s + i / rate`, with no aliasing and no delay.

    `rate` is no faster than any of the channels. A sample is NaN near one that is missing, or
    that is not `within` the limits.
    """
    values = np.empty((count, len(labels)))
    layouts = {label: layout for layout in history.layouts for label in layout.labels}
    for layout in {layouts[label] for label in labels}:
        columns = [index for index, label in enumerate(labels) if layouts[label] is layout]
        names = [labels[index] for index in columns]
        places = (start_s + layout.delay_s + np.arange(count) / rate) * layout.rate
        step = max(1, int(_BATCH_VALUES * rate / (2 * HALF_LENGTH * layout.rate * len(names))))
        for first in range(0, count, step):
            part = slice(first, first + step)
            values[part, columns] = _interpolate(history, layout, names, places[part], rate, within)
    return values


def _interpolate(
    history: History,
    layout: Layout,
    labels: list[str],
    places: np.ndarray,
    rate: float,
    within: Limits | None,
) -> np.ndarray:
    """The low-passed signal at these places, which count samples and may lie between them."""
    aligned = rate == layout.rate and abs(places[0] - round(places[0])) < 0.5 / _PHASES
    down = _PHASES if aligned else max(_PHASES + 1, round(_PHASES * layout.rate / rate))
    taps, delay = _design(_PHASES, down)
    newest, phases = np.divmod(np.rint((places + delay) * _PHASES).astype(int), _PHASES)
    first, stop = newest[0] - taps.shape[1] + 1, newest[-1] + 1
    samples = history.signal(labels, first / layout.rate, stop / layout.rate)
    if within:
        samples = np.where((samples >= within[0]) & (samples <= within[1]), samples, np.nan)
    windows = sliding_window_view(samples, taps.shape[1], axis=0)[newest - newest[0]]
    return np.einsum("nct,nt->nc", windows, taps.astype(np.float32)[phases])
