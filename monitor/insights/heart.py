"""The night's heartbeats and heart rate."""

import numpy as np

from monitor.history.night import History
from monitor.insights.common_rate import read_at
from monitor.insights.roles import ecg_label, heart_rate_label
from monitor.insights.track import Track
from monitor.insights.tracker import Tracker, kept_for
from monitor.insights.unavailable import Unavailable
from monitor.pipeline.results import Layout
from monitor.signals import heartbeats
from monitor.signals.heartbeats import BLOCK_S, detect_beats, heart_rate

RATE = 2.0
"""Of the heart rate as a signal, in Hz."""
SETTLING_S = 2 * BLOCK_S + heartbeats.LONGEST_BEAT_S
"""The heart rate of the last so many seconds is not known yet."""
NO_HEART = Unavailable("There is no ECG at 50 Hz or more, and no heart-rate channel.")

_STEP_S = 30.0
_PRESENT_S = 10.0
_MOST_BEATS = round(BLOCK_S / heartbeats.SHORTEST_BEAT_S) + 2
_PLAUSIBLE = (60 / heartbeats.LONGEST_BEAT_S, 60 / heartbeats.SHORTEST_BEAT_S)


class Beats(Tracker):
    """An ECG's R peaks. A row holds those of the last block but one, in seconds before its end."""

    @property
    def time_s(self) -> np.ndarray:
        """Each beat's time on the night's timeline."""
        ends_s, before_s = self.rows
        return (ends_s[:, None] - before_s)[np.isfinite(before_s)]

    def plan(self, layout: Layout) -> tuple[int, int, int]:
        block = round(BLOCK_S * layout.rate)
        return (heartbeats.MEMORY_BLOCKS + 3) * block, block, _MOST_BEATS

    def measure(self, samples: np.ndarray, window: int, step: int, layout: Layout) -> np.ndarray:
        rows = np.full(((len(samples) - window) // step + 1, _MOST_BEATS), np.nan)
        after_first_end = detect_beats(samples, layout.rate) * layout.rate - window
        row = np.floor(after_first_end / step).astype(int) + 2
        kept = (row >= 0) & (row < len(rows))
        row, before = row[kept], (row * step - after_first_end)[kept]
        place = np.arange(len(row)) - np.searchsorted(row, row)
        rows[row, place] = before / layout.rate + layout.delay_s
        return rows


def read_rate_channel(
    history: History, label: str, start_s: float, count: int, rate: float
) -> np.ndarray:
    """`read_at` for a channel of beats a minute. An oximeter off the finger sends 0 or 255."""
    return read_at(history, [label], start_s, count, rate, within=_PLAUSIBLE)[:, 0]


class Heart:
    """The heart rate, from the first ECG or else from a channel that holds it."""

    def __init__(self, history: History) -> None:
        self._history = history
        self._beats: Beats | None = None

    @property
    def label(self) -> str | None:
        """The channel that it comes from."""
        return ecg_label(self._history) or heart_rate_label(self._history)

    @property
    def rate(self) -> float:
        """The fastest rate at which `signal` can be read."""
        return min(RATE, self._history.layout_of(self.label or "").rate)

    def beats(self) -> np.ndarray | None:
        """Every beat's time so far, or None without an ECG."""
        if (label := ecg_label(self._history)) is None:
            return None
        self._beats = kept_for(self._beats, Beats, self._history, label)
        self._beats.update()
        return self._beats.time_s

    def signal(self, start_s: float, count: int, rate: float) -> np.ndarray:
        """Return beats a minute at `start_s + i / rate`. A slower rate takes means."""
        if (beats := self.beats()) is None:
            return read_rate_channel(self._history, self.label or "", start_s, count, rate)
        group = max(1, round(RATE / rate))
        time_s = start_s + (np.arange(count * group) - (group - 1) / 2) / (rate * group)
        first, last = np.searchsorted(beats, [start_s - 30, start_s + count / rate + 30])
        return heart_rate(beats[first:last], time_s).reshape(count, group).mean(axis=1)

    def at(self, time_s: float) -> float | None:
        """Beats a minute over the last few seconds, if that is known."""
        if (label := self.label) is None:
            return None
        if label == ecg_label(self._history):
            values = self.signal(time_s - SETTLING_S - _PRESENT_S, round(_PRESENT_S * RATE), RATE)
        else:
            values = self._history.signal([label], time_s - _PRESENT_S, time_s)[:, 0]
        known = values[(values >= _PLAUSIBLE[0]) & (values <= _PLAUSIBLE[1])]
        return float(known.mean()) if 2 * len(known) > len(values) else None

    def track(self) -> Track | Unavailable:
        """The mean of each 30 s, with its lowest and highest."""
        if (label := self.label) is None:
            return NO_HEART
        group = max(1, round(_STEP_S * self.rate))
        steps = int(self._history.duration_s * self.rate) // group
        values = self.signal(0, steps * group, self.rate).reshape(steps, group)
        known = np.isfinite(values).sum(axis=1)
        enough = np.where(2 * known >= group, 1, np.nan)
        if np.isnan(enough).all():
            return Unavailable(f"No steady heartbeat has been found in {label} yet.")
        return Track(
            "Heart rate",
            "beats/min",
            np.arange(1, steps + 1) * group / self.rate,
            np.nansum(values, axis=1) / known.clip(1) * enough,
            np.fmin.reduce(values, axis=1) * enough,
            np.fmax.reduce(values, axis=1) * enough,
        )
