"""What the guided tour says. Its figures are measured on the night in view."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from monitor.bayes.distributions import Z_95
from monitor.history.night import History
from monitor.sleep.stages import N3, WAKE, likeliest
from monitor.ui.kit.scales import unit_text

CONTRASTED = {WAKE: "Awake", N3: "Deep sleep"}
RECENT_S = 10


class Figures:
    """Sentences about one channel. Each is empty if the night cannot give it yet."""

    def __init__(self, history: History, label: str, time_s: float) -> None:
        self._history, self._label, self._time_s = history, label, time_s
        self._unit = f"\N{NO-BREAK SPACE}{unit_text(history.channels[label])}"
        self._fits = history.fits(label)
        self.stages = likeliest(history.probabilities(0, int(history.duration_s) + 1))
        """For each second."""
        self._known = np.isfinite(self._fits.noise_std)
        seconds = np.clip(self._fits.time_s.astype(int) - 1, 0, len(self.stages) - 1)
        self._stage_of_fit = self.stages[seconds]
        recent = self._known & (np.abs(self._fits.time_s - time_s + RECENT_S / 2) <= RECENT_S / 2)
        self._latest = np.flatnonzero(recent)[-1] if recent.any() else None

    def prediction(self) -> str:
        signal = self._history.signal([self._label], max(self._time_s - RECENT_S, 0), self._time_s)
        if self._latest is None or not np.isfinite(signal).any():
            return ""
        size, miss = np.nanstd(signal), self._fits.noise_std[self._latest]
        return (
            f"Just now {self._label} varies by {size:.3g}{self._unit}, "
            f"and the predictions miss by {miss:.2g}{self._unit}."
        )

    def coefficients(self) -> str:
        return self._contrast("b1", self._fits.mean[:, :1], "{:.2f}".format)

    def noise(self) -> str:
        return self._contrast("it", self._fits.noise_std, lambda v: f"{v:.2g}{self._unit}")

    def interval(self) -> str:
        if self._latest is None:
            return ""
        mean, margin = self._fits.mean[self._latest, 0], Z_95 * self._fits.std[self._latest, 0]
        return f"Just now b1 is between {mean - margin:.2f} and {mean + margin:.2f}."

    def _contrast(self, name: str, values: np.ndarray, text: Callable[[float], str]) -> str:
        chosen = [values[self._known & (self._stage_of_fit == code)] for code in CONTRASTED]
        if not all(each.size for each in chosen):
            return ""
        awake, deep = (text(float(np.median(each))) for each in chosen)
        return f"In this night {name} is typically {awake} awake, and {deep} in deep sleep."


@dataclass(frozen=True)
class Step:
    title: str
    text: str
    rows: tuple[str, ...] = ()
    """The night's plot rows that it points at. With none, it points at the signals."""
    figure: Callable[[Figures], str] | None = None
    contrast: bool = False
    """Whether to point out a stretch of wake, and one of deep sleep."""


STEPS = (
    Step(
        "What the model predicts",
        "The EEG traces are tiny voltages from the brain. A model predicts each new value "
        "from the few just before it. It is fitted afresh to the last few seconds, all night.",
        figure=Figures.prediction,
    ),
    Step(
        "The coefficients describe the rhythm",
        "Each line is how much one earlier value counts in the prediction: b1 for the latest, b2 "
        "for the one before. Waking EEG is fast and jagged. Deep sleep has large, slow waves that "
        "carry on the way they were going, so b1 usually rises and b2 falls.",
        ("coefficients",),
        Figures.coefficients,
        contrast=True,
    ),
    Step(
        "The noise level is what it cannot predict",
        "This is how far the predictions miss. It is the sleeper's fast brain and muscle activity, "
        "not a verdict on the electrodes. It usually falls as sleep begins, though the waves grow, "
        "and it jumps when the sleeper stirs.",
        ("noise",),
        Figures.noise,
        contrast=True,
    ),
    Step(
        "The pale bands say how sure it is",
        "A few seconds of signal cannot fix a number exactly. The model gives a 95% chance that it "
        "lies in the pale band about its line. A change smaller than the band may be chance.",
        ("coefficients", "noise"),
        Figures.interval,
    ),
    Step(
        "The same night, by frequency",
        "Bright is strong. Resting awake often shows a stripe near 10 Hz, light sleep has spindles "
        "near 13 Hz, and deep sleep glows below 4 Hz.",
        ("spectrum",),
        contrast=True,
    ),
    Step(
        "From signal to sleep stage",
        "A second model, trained on nights that people scored, gives each stage a probability. The "
        "hypnogram shows the likeliest: awake at the top, deep sleep (N3) at the bottom. Click any "
        "moment to see its signal.",
        ("stage", "probability"),
    ),
)
