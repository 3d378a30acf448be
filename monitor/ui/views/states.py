"""The States tab: states found with no labels, and the regimes of heart and breathing."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from monitor.history.night import History
from monitor.insights.clusters import Clusters, States
from monitor.insights.regimes import NAMES, JointRegimes, Regimes
from monitor.insights.tracker import kept_for
from monitor.insights.unavailable import Unavailable
from monitor.sleep.stages import EPOCH_S, N1, N2, N3, REM, UNKNOWN, WAKE, Hypnogram, stage_name
from monitor.ui.plots import runs
from monitor.ui.theme import Theme
from monitor.ui.views.chart import Chart, cell_ticks, elapsed_unit, extent
from monitor.ui.views.computed import Moment, Page, PagedView

_STAGE_ROWS = (WAKE, REM, N1, N2, N3)
_AXIS_PX = 58  # charts that share a time axis line up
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
            "The mean spectrum of each cluster's epochs. Cluster 1 is the fastest.",
            x="Frequency (Hz)",
            y="",
        )
        self.stretch(7, 3)
        self.grid.setRowStretch(0, 2)
        self.grid.setRowStretch(1, 3)
        for chart in (self.hypnogram, self.clusters):
            chart.getAxis("left").setWidth(_AXIS_PX)

    def choice(self) -> Hypnogram | None:
        """The scorer's stages, if this page is in a night that has them."""
        owner = self.parentWidget()
        while owner is not None and not hasattr(owner, "night"):
            owner = owner.parentWidget()
        return None if owner is None else owner.night.scorer

    def compute(self, moment: Moment, choice: Any) -> Clusters | Unavailable:
        self._states = kept_for(self._states, States, self.history, moment.label)
        return self._states.clusters(choice.stages if choice else None)

    def draw(self, found: Clusters) -> str:
        theme, count = self.theme, len(found.decibels)
        shades = [theme.series_colour(index) for index in range(count)]
        if (found.stages == UNKNOWN).all():
            self.hypnogram.explain("This signal has no stages to compare with.")
        else:
            rows = [(stage_name(code), code, theme.stage_colour(code)) for code in _STAGE_ROWS]
            whose = "the monitor's"
            if scorer := self.choice():
                whose = "simulated" if scorer.simulated else "the scorer's"
            _draw_rows(self.hypnogram, found.stages, rows, whose)
            self.hypnogram.set_texts(x="")
        names = [
            f"{index + 1}" if stage == UNKNOWN else f"{index + 1} · {stage_name(stage)}"
            for index, stage in enumerate(found.commonest)
        ]
        _draw_rows(
            self.clusters, found.cluster, list(zip(names, range(count), shades, strict=True))
        )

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
        return caption


def _draw_rows(
    chart: Chart, codes: np.ndarray, rows: list[tuple[str, int, str]], title: str = ""
) -> None:
    """Draw a row of bars for each (name, code, colour), from the top down."""
    unit_s, axis = elapsed_unit(len(codes) * EPOCH_S)
    span = (0, len(codes) * EPOCH_S / unit_s)
    ticks = cell_ticks([name for name, _, _ in rows], downward=True)
    chart.begin(span, (0, len(rows)), y_ticks=ticks, title=title)
    chart.set_texts(x=axis)
    for (middle, _), (_, code, shade) in zip(ticks, rows, strict=True):
        edges = np.reshape(runs(codes == code), (-1, 2)) * EPOCH_S / unit_s
        chart.boxes(span, (middle - 0.42, middle + 0.42), shade, 0.07)
        chart.boxes(tuple(edges.T), (middle - 0.42, middle + 0.42), shade)


@dataclass(frozen=True)
class _RegimesShown:
    regimes: JointRegimes
    detail: slice
    edges_s: np.ndarray
    shares: np.ndarray
    """`(bins, 4)`, between `edges_s`."""


class RegimesPage(Page):
    name = "Heart and breathing"
    of_night = True

    def __init__(self, history: History, theme: Theme) -> None:
        super().__init__(history, theme)
        self._regimes = Regimes(history)
        shading = "over the last five minutes, shaded by the likeliest joint regime."
        self.heart = self.add_chart(
            (0, 0), "Heart rate", f"The heart rate {shading}", x="", y="beats/min"
        )
        self.breath = self.add_chart(
            (1, 0),
            "Breathing",
            f"The belt {shading}",
            x="Time since the start (min)",
            y="Belt (SD)",
        )
        self.night = self.add_chart(
            (0, 1, 2, 1),
            "Joint regimes",
            "How the time divides among regimes. Unsteady is the less predictable of a signal's two.",
            x="",
            y="Share of the time (%)",
        )
        self.stretch(1, 1)
        for chart in (self.heart, self.breath):
            chart.getAxis("left").setWidth(_AXIS_PX)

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
        minutes, recent = regimes.time_s[shown.detail] / 60, regimes.probabilities[shown.detail]
        likeliest = np.where(np.isnan(recent[:, 0]), -1, recent.argmax(axis=1))
        edges = np.append(minutes, 2 * minutes[-1] - minutes[-2])
        signals = regimes.signals[shown.detail] / [1, np.nanstd(regimes.signals[:, 1])]
        for chart, signal in zip((self.heart, self.breath), signals.T, strict=True):
            span = extent(signal)
            relative = chart is self.heart and not span[0] > 0
            chart.begin((edges[0], edges[-1]), span, title="about its trend" * relative)
            for regime, shade in enumerate(shades):
                bounds = edges[np.array(runs(likeliest == regime), dtype=int).reshape(-1, 2)]
                chart.boxes(tuple(bounds.T), span, shade, 0.22)
            chart.line(minutes, signal, theme.text)

        unit_s, axis = elapsed_unit(shown.edges_s[-1])
        self.night.begin((0, shown.edges_s[-1] / unit_s), (0, 118), y_ticks=_PERCENTS)
        self.night.set_texts(x=axis)
        steps = np.repeat(shown.edges_s / unit_s, 2)[1:-1]
        tops = np.repeat(100 * np.pad(shown.shares, ((0, 0), (1, 0))).cumsum(axis=1), 2, axis=0)
        for regime, shade in enumerate(shades):
            self.night.area(steps, tops[:, regime], tops[:, regime + 1], shade, 0.75)
        self.night.key = list(zip(NAMES, shades, strict=True))

        now = "No heartbeat or breath at this moment"
        if likeliest[-1] >= 0:
            now = f"{NAMES[likeliest[-1]].capitalize()} ({recent[-1].max():.0%})"
        to_heart, to_breath = 1000 * regimes.coupling
        return (
            f"{now} · coupling: breathing to heart {to_heart:.1f}, "
            f"heart to breathing {to_breath:.1f} millinats a sample"
        )


_PERCENTS = [(share, str(share)) for share in range(0, 101, 25)]


class StatesView(PagedView):
    PAGES = (ClustersPage, RegimesPage)
