"""Round numbers for scale bars and axes."""

import math
from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np

from monitor.signals.streams import Channel

if TYPE_CHECKING:
    from monitor.history.night import History

# Scorers read these at a fixed scale, at which slow waves look as large as they are.
FIXED_BARS_UV = {"eeg": 100.0, "eog": 200.0, "emg": 50.0}
_ROUND = (1, 2, 5)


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


class Scales:
    """Chooses each channel's scale bar. Those that are not fixed follow their signal, slowly."""

    def __init__(self, history: "History") -> None:
        self._history = history
        self._steps: dict[str, int] = {}
        self.gain = 0
        """How many round steps larger the user wants the traces."""

    def bar(self, channel: Channel, *, narrow: bool) -> float:
        """In `narrow` rows a fixed scale is a step larger, and peaks reach into the next row."""
        fixed = _fixed_bar(channel)
        step = round_step(fixed) - narrow if fixed else self._steps.get(channel.label, 0)
        return round_value(step - self.gain)

    def follow(self, channels: list[Channel], start_s: float, end_s: float) -> None:
        for channel in channels:
            if _fixed_bar(channel):
                continue
            with suppress(KeyError):  # the channels changed a moment ago
                sizes = np.abs(self._history.signal([channel.label], max(start_s, 0), end_s))
                sizes = sizes[sizes > 0]
                if len(sizes):
                    size, step = float(np.quantile(sizes, 0.995)), self._steps.get(channel.label)
                    if step is None or not 0.3 < size / round_value(step) < 1.5:
                        self._steps[channel.label] = round_step(size / 1.2)


def _fixed_bar(channel: Channel) -> float | None:
    return FIXED_BARS_UV.get(channel.kind) if channel.shown_unit == "µV" else None
