"""A night's fits, of which one in each interval is kept."""

import math
from dataclasses import dataclass

import numpy as np

from monitor.history.block_store import BlockStore
from monitor.pipeline.results import Fitted, Layout

_BLOCK_ROWS = 360
_LEADING = 4  # a cell holds the noise level, its band and `late_s`, and then the coefficients


@dataclass(frozen=True)
class FitTrace:
    """One channel's fits over time, NaN where there is none."""

    time_s: np.ndarray
    mean: np.ndarray
    """`(k, order)`."""
    std: np.ndarray
    noise_std: np.ndarray
    noise_low: np.ndarray
    """With `noise_high`, the 95% band of `noise_std`."""
    noise_high: np.ndarray
    late_s: np.ndarray
    """How long after `time_s` the window ended, where the hop does not divide the interval."""


class FitStore:
    """Keeps each stream's first fit from each multiple of `interval_s` on."""

    def __init__(self, interval_s: float) -> None:
        self._interval_s = interval_s
        self._stores: dict[tuple[Layout, int], BlockStore] = {}  # by layout and order
        self._last_rows: dict[str, int] = {}

    @property
    def highest_order(self) -> int:
        return max((order for _, order in self._stores), default=0)

    def write(self, fitted: Fitted) -> None:
        name = fitted.layout.stream.name
        rows = np.floor(fitted.time_s / self._interval_s + 1e-9).astype(int)
        first = np.diff(rows, prepend=self._last_rows.get(name, -1)) > 0
        if not first.any():
            return
        self._last_rows[name] = rows[-1]
        fits = fitted.fits[first]
        noise = np.sqrt(np.stack([fits.noise_variance, *fits.noise_interval(0.95)], axis=-1))
        late_s = fitted.time_s[first] - rows[first] * self._interval_s
        late_s = np.broadcast_to(late_s[:, None, None], (*noise.shape[:2], 1))
        values = np.concatenate([noise, late_s, fits.mean, fits.std], axis=-1)
        key = (fitted.layout, fits.mean.shape[-1])
        if key not in self._stores:
            self._stores[key] = BlockStore(values.shape[1], _BLOCK_ROWS, values.shape[2:])
        self._stores[key].scatter(rows[first], values)

    def add_past(self, past: "FitStore") -> None:
        """Take the fits of a resumed night's past."""
        self._stores = past._stores | self._stores

    def read(self, label: str, start_s: float, end_s: float) -> FitTrace:
        """Return a channel's fits, from every layout and order that has held it."""
        start, stop = (
            math.ceil(start_s / self._interval_s),
            math.floor(end_s / self._interval_s) + 1,
        )
        found = [
            (order, store.read(start, stop, [layout.labels.index(label)])[:, 0])
            for (layout, order), store in self._stores.items()
            if label in layout.labels
        ]
        count, widest = max(0, stop - start), max((order for order, _ in found), default=0)
        mean, std = np.full((2, count, widest), np.nan)
        leading = np.full((count, _LEADING), np.nan)
        for order, cells in found:
            rows = ~np.isnan(cells[:, 0])
            leading[rows] = cells[rows, :_LEADING]
            mean[rows, :order], std[rows, :order] = np.split(cells[rows, _LEADING:], 2, axis=1)
        return FitTrace(np.arange(start, start + count) * self._interval_s, mean, std, *leading.T)
