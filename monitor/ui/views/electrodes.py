"""The page that compares the EEG electrodes with each other."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from monitor.history.night import History
from monitor.insights.electrodes import RECENT_S, Electrodes, check_electrodes
from monitor.insights.unavailable import Unavailable
from monitor.ui.kit.theme import Theme
from monitor.ui.views.chart import PERCENTS, Chart, cell_ticks
from monitor.ui.views.computed import Moment, Page

_MOST_CELLS, _MOST_TEXTS = 32, 8


@dataclass(frozen=True)
class _Shown:
    electrodes: Electrodes
    in_table: np.ndarray
    """Of many electrodes: the chosen one, and those most closely tied to it."""


class ElectrodesPage(Page):
    name = "Electrodes"

    def __init__(self, history: History, theme: Theme) -> None:
        super().__init__(history, theme)
        self.partial = self.add_chart(
            (0, 0, 2, 1),
            "Partial correlations",
            "How two electrodes move together once all the others are allowed for, from −1 to 1.",
            x="",
            y="",
        )
        self.explained = self.add_chart(
            (0, 1),
            "Explained by the others",
            "The share of each electrode's variance that the rest predict; a loose one has little.",
            x="",
            y="Share (%)",
        )
        self.surprise = self.add_chart(
            (1, 1),
            "Disagreement",
            "Each electrode's distance from the rest, by a model of a minute ago; 1 is usual.",
            x="",
            y="Size (SD)",
        )
        self.stretch(1, 1)
        for chart in (self.explained, self.surprise):
            chart.getAxis("left").setWidth(52)

    def compute(self, moment: Moment, choice: Any) -> _Shown | Unavailable:
        if isinstance(found := check_electrodes(self.history, moment.time_s), Unavailable):
            return found
        chosen = found.labels.index(moment.label) if moment.label in found.labels else 0
        closest = np.argsort(-np.abs(found.partial_correlations[chosen]))[:_MOST_CELLS]
        return _Shown(found, np.sort(closest))

    def draw(self, shown: _Shown) -> str:
        found, theme = shown.electrodes, self.theme
        labels, count = [found.labels[index] for index in shown.in_table], len(shown.in_table)
        values = found.partial_correlations[np.ix_(shown.in_table, shown.in_table)]
        texts = np.char.replace(np.char.mod("%.2f", values), "-", "−")
        np.fill_diagonal(values, np.nan)
        np.fill_diagonal(texts, "")
        # Among many electrodes each tie is weak, so the shading then spans only what occurs.
        top = 1.0 if count <= _MOST_TEXTS else max(0.1, np.nanmax(np.abs(values)))
        self.partial.begin(
            (0, count),
            (0, count),
            x_ticks=cell_ticks(labels),
            y_ticks=cell_ticks(labels, downward=True),
            title=f"nearest {count}" * (count < len(found.labels)),
        )
        together, opposed = theme.series[:2]
        shades = np.where(values < 0, opposed, together)
        self.partial.table(np.abs(values) / top, shades, texts if count <= _MOST_TEXTS else None)
        self.partial.key = [(f"+{top:.2g}", together), (f"−{top:.2g}", opposed)]

        self._draw_bars(self.explained, found, 100 * found.explained, 120)
        if np.isnan(found.surprise).all():
            self.surprise.explain("This needs two minutes of earlier signal.")
        else:
            self._draw_bars(self.surprise, found, found.surprise, 4)

        verdict = f"{found.suspect} disagrees with the others"
        if found.suspect is None:
            few = len(found.labels) < 3
            verdict = "Naming a faulty electrode takes three" if few else "No electrode disagrees"
        lost = f" · lost and left out: {', '.join(found.lost)}" * bool(found.lost)
        return f"{verdict} · last {RECENT_S:g} s{lost}"

    def _draw_bars(self, chart: Chart, found: Electrodes, values: np.ndarray, top: float) -> None:
        places, half = np.arange(len(values)) + 0.5, min(0.36, 0.04 * len(values))
        top = max(top, 1.2 * np.nanmax(values))
        chart.begin(
            (0, len(values)),
            (0, top),
            x_ticks=cell_ticks(found.labels),
            y_ticks=PERCENTS if chart is self.explained else None,
        )
        suspect = np.array(found.labels) == found.suspect
        for mine, shade in ((~suspect, self.theme.accent), (suspect, self.theme.danger)):
            chart.boxes((places[mine] - half, places[mine] + half), (0, values[mine]), shade, 0.7)
        for place, value in zip(places[suspect], np.nan_to_num(values[suspect]), strict=True):
            chart.text(place, value + 0.08 * top, "▼", self.theme.danger)
