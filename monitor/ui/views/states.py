"""The States tab: states found with no labels, and the joint regimes of two signals."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from monitor.history.night import History
from monitor.insights.clusters import Clusters, States
from monitor.insights.regimes import JointRegimes, Regimes
from monitor.insights.tracker import kept_for
from monitor.insights.unavailable import Unavailable
from monitor.signals.runs import runs
from monitor.sleep.stages import EPOCH_S, HYPNOGRAM_ROWS, UNKNOWN, Hypnogram, stage_name
from monitor.ui.kit.paint import colour
from monitor.ui.kit.theme import Theme
from monitor.ui.views.chart import PERCENTS, Chart, cell_ticks, extent
from monitor.ui.views.computed import Moment, Page, PagedView

_DETAIL_S = 300.0
_NIGHT_BINS = 120


class ClustersPage(Page):
    name = "Sleep states"
    interval_s = EPOCH_S
    of_moment, of_night = False, True

    def __init__(self, history: History, theme: Theme) -> None:
        super().__init__(history, theme)
        self._states: States | None = None
        self.hypnogram = self.add_chart(
            (0, 0), "Stages", "The hypnogram, for comparison. Clustering never sees it.", x="", y=""
        )
        self.clusters = self.add_chart(
            (1, 0),
            "Clusters found without labels",
            "Each epoch's cluster of AR(6) coefficients, named after its commonest stage.",
            x="",
            y="",
        )
        self.spectra = self.add_chart(
            (0, 1, 2, 1),
            "Each cluster's spectrum",
            "The mean spectrum of each cluster's epochs.",
            x="Frequency (Hz)",
            y="",
        )
        self.stretch(7, 3)
        self.grid.setRowStretch(1, 3)

    def choice(self) -> Hypnogram | None:
        """The scorer's stages, if this page is in a night that has them."""
        return self.night.scorer if self.night else None

    def compute(self, moment: Moment, choice: Any) -> Clusters | Unavailable:
        self._states = kept_for(self._states, States, self.history, moment.label)
        return self._states.clusters(choice.stages if choice else None)

    def draw(self, found: Clusters) -> str:
        theme, count, staged = self.theme, len(found.decibels), (found.stages != UNKNOWN).any()
        whose = "the monitor's"
        if scorer := self.choice():
            whose = "simulated" if scorer.simulated else "the scorer's"
        rows = [(stage_name(code), code, theme.stage_colour(code)) for code in HYPNOGRAM_ROWS]
        self._draw_rows(self.hypnogram, found.stages, rows, whose)
        self.hypnogram.setVisible(bool(staged))
        self.grid.setRowStretch(0, 2 * int(staged))

        shades = _cluster_colours(found, theme)
        names = [
            f"{index + 1}" if stage == UNKNOWN else f"{index + 1} · {stage_name(stage)}"
            for index, stage in enumerate(found.commonest)
        ]
        self._draw_rows(
            self.clusters, found.cluster, [*zip(names, range(count), shades, strict=True)]
        )
        self.clusters.set_texts(x=self.time_axis)

        self.spectra.begin((0, found.frequencies[-1]), extent(found.decibels))
        self.spectra.set_texts(y=f"Power (dB {found.unit or 'unit'}²/Hz)")
        for decibels, shade in zip(found.decibels, shades, strict=True):
            self.spectra.line(found.frequencies, decibels, shade)
        self.spectra.key = [(str(index + 1), shade) for index, shade in enumerate(shades)]
        caption = f"{found.label} · {count} cluster{'s' * (count != 1)}"
        if np.isfinite(found.kappa):
            caption += (
                f" · kappa {found.kappa:.2f} with the stages: a description, not a prediction"
            )
        return caption if staged else f"{caption} · there are no stages to compare them with"

    def _draw_rows(
        self, chart: Chart, codes: np.ndarray, rows: list[tuple[str, int, str]], title: str = ""
    ) -> None:
        """Draw a row of bars for each (name, code, colour), from the top down."""
        span = (0, len(codes) * EPOCH_S)
        ticks = cell_ticks([name for name, _, _ in rows], downward=True)
        chart.begin_over_time(self.clock, span, (0, len(rows)), y_ticks=ticks, title=title)
        for (middle, _), (_, code, shade) in zip(ticks, rows, strict=True):
            edges = np.reshape(runs(codes == code), (-1, 2)) * EPOCH_S
            chart.boxes(span, (middle - 0.42, middle + 0.42), shade, 0.07)
            chart.boxes(tuple(edges.T), (middle - 0.42, middle + 0.42), shade)


def _cluster_colours(found: Clusters, theme: Theme) -> list[str]:
    """Each cluster takes its stage's colour, darker for each larger one that shares it."""
    commonest, sizes = found.commonest, found.counts.sum(axis=1)
    if (commonest == UNKNOWN).all():
        return [theme.series_colour(index) for index in range(len(commonest))]
    shades = []
    for index, stage in enumerate(commonest):
        darkness = 100 + 28 * int(((commonest == stage) & (sizes > sizes[index])).sum())
        shades.append(colour(theme.stage_colour(stage)).darker(darkness).name())
    return shades


@dataclass(frozen=True)
class _RegimesShown:
    regimes: JointRegimes
    detail: slice
    edges_s: np.ndarray
    shares: np.ndarray
    """`(bins, 4)`, between `edges_s`."""


class RegimesPage(Page):
    name = "Joint regimes"
    of_night = True

    def __init__(self, history: History, theme: Theme) -> None:
        super().__init__(history, theme)
        self._regimes = Regimes(history)
        about = "The last five minutes, shaded by the likeliest joint regime."
        self.signals = [self.add_chart((row, 0), "Signal", about, x="", y="") for row in (0, 1)]
        self.shares = self.add_chart(
            (0, 1, 2, 1),
            "The night",
            "How the time divides among regimes. Active or unsteady means less predictable.",
            x="",
            y="Share of the time (%)",
        )
        self.stretch(1, 1)

    def compute(self, moment: Moment, choice: Any) -> _RegimesShown | Unavailable:
        if isinstance(regimes := self._regimes.update(), Unavailable):
            return regimes
        end_s = float(np.clip(moment.time_s, _DETAIL_S, regimes.time_s[-1]))
        detail = slice(*np.searchsorted(regimes.time_s, [end_s - _DETAIL_S, end_s]))
        edges = np.linspace(0, len(regimes.time_s) - 1, _NIGHT_BINS + 1).astype(int)
        totals = np.add.reduceat(np.nan_to_num(regimes.probabilities), edges[:-1])
        shares = totals / totals.sum(axis=1, keepdims=True).clip(1e-9)
        return _RegimesShown(regimes, detail, regimes.time_s[edges], shares)

    def draw(self, shown: _RegimesShown) -> str:
        regimes, theme = shown.regimes, self.theme
        shades = [theme.series_colour(index) for index in (0, 2, 1, 3)]
        time_s, recent = regimes.time_s[shown.detail], regimes.probabilities[shown.detail]
        likeliest = np.where(np.isnan(recent[:, 0]), -1, recent.argmax(axis=1))
        edges = np.append(time_s, 2 * time_s[-1] - time_s[-2])
        pair, signals = regimes.pair, regimes.signals[shown.detail].T
        for chart, signal, title, unit in zip(
            self.signals, signals, pair.titles, pair.units, strict=True
        ):
            span, chart.title = extent(signal), title
            chart.begin_over_time(self.clock, (edges[0], edges[-1]), span)
            chart.set_texts(y=unit)
            for regime, shade in enumerate(shades):
                bounds = edges[np.array(runs(likeliest == regime), dtype=int).reshape(-1, 2)]
                chart.boxes(tuple(bounds.T), span, shade, 0.3 if regime else 0.12)
            chart.line(time_s, signal, theme.text)

        self.shares.begin_over_time(self.clock, (0, shown.edges_s[-1]), (0, 110), y_ticks=PERCENTS)
        for chart in (self.signals[1], self.shares):
            chart.set_texts(x=self.time_axis)
        steps = np.repeat(shown.edges_s, 2)[1:-1]
        tops = np.repeat(100 * np.pad(shown.shares, ((0, 0), (1, 0))).cumsum(axis=1), 2, axis=0)
        for regime, shade in enumerate(shades):
            self.shares.area(steps, tops[:, regime], tops[:, regime + 1], shade, 0.6)
        self.shares.line([edges[-1]] * 2, [0, 103], theme.text, dashed=True)
        self.shares.key = list(zip(pair.regimes, shades, strict=True))

        if (regime := likeliest[-1]) < 0:
            return "A signal is bad or missing at this moment"
        share = shown.shares[:, regime].sum() / shown.shares.sum()
        return (
            f"{pair.regimes[regime].capitalize()}, with probability {recent[-1, regime]:.0%} · "
            f"{share:.0%} of the night so far is like this"
        )


class StatesView(PagedView):
    PAGES = (ClustersPage, RegimesPage)
