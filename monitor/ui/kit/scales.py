"""Round numbers for scale bars and axes."""

import math
from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np

from monitor.signals.kinds import is_level
from monitor.signals.streams import Channel

if TYPE_CHECKING:
    from monitor.history.night import History

# Scorers read these at a fixed scale, at which slow waves look as large as they are.
FIXED_BARS_UV = {"eeg": 100.0, "eog": 200.0, "emg": 50.0}
_LEAST_LEVEL_SHARE = 0.02  # of a level that its bar spans, so that SpO₂ has one of 2% or more
_ROUND = (1, 2, 5)
_OVERSHOOT_ROWS = 2.0


def round_step(value: float) -> int:
    """Return the place of the first of …, 0.5, 1, 2, 5, 10, … that is at least `value`."""
    decade = math.floor(math.log10(value))
    return 3 * decade + sum(step * 10.0**decade < value * (1 - 1e-9) for step in _ROUND)


def round_value(step: int) -> float:
    """The inverse of `round_step`."""
    return _ROUND[step % 3] * 10.0 ** (step // 3)


def unit_text(channel: Channel) -> str:
    """A channel's unit, with a question mark if it is a guess."""
    return channel.shown_unit + "?" * channel.unit_guessed


def reach_rows(channel: Channel) -> float:
    """How far from its row's middle a trace is drawn. A tense muscle would bury its neighbours."""
    return 0.5 if channel.kind == "emg" else _OVERSHOOT_ROWS


class Scales:
    """Chooses each channel's scale bar. Those that are not fixed follow their signal, slowly."""

    def __init__(self, history: "History") -> None:
        self._history = history
        self._steps: dict[str, int] = {}
        self.centres: dict[str, float] = {}
        """By label, the value in the middle of the row of a level such as SpO₂."""
        self.gain = 0
        """How many round steps larger the user wants the traces."""

    def bar(self, channel: Channel, *, narrow: bool) -> float:
        """In `narrow` rows a fixed scale is a step larger, if its peaks may leave the row."""
        fixed, larger = _fixed_bar(channel), narrow and reach_rows(channel) > 1
        step = round_step(fixed) - larger if fixed else self._steps.get(channel.label, 0)
        return round_value(step - self.gain)

    def follow(self, channels: list[Channel], start_s: float, end_s: float) -> None:
        for channel in channels:
            if _fixed_bar(channel):
                continue
            with suppress(KeyError):  # the channels changed a moment ago
                values = self._history.signal([channel.label], max(start_s, 0), end_s)
                if len(values := values[np.isfinite(values)]):
                    self._follow(channel, values)

    def _follow(self, channel: Channel, values: np.ndarray) -> None:
        label, level = channel.label, float(np.median(values)) * is_level(channel)
        sizes = np.maximum(np.abs(values - level), _LEAST_LEVEL_SHARE * abs(level))
        if len(sizes := sizes[sizes > 0]):
            size, step = float(np.quantile(sizes, 0.995)), self._steps.get(label)
            if step is None or not 0.3 < size / round_value(step) < 1.5:
                self._steps[label] = round_step(size / 1.2)
        step = self._steps.get(label, 0)
        moved = abs(level - self.centres.get(label, math.inf)) > round_value(step) / 2
        if is_level(channel) and moved:
            self.centres[label] = round(level, -(step // 3))


def _fixed_bar(channel: Channel) -> float | None:
    return FIXED_BARS_UV.get(channel.kind) if channel.shown_unit == "µV" else None
