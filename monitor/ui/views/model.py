"""The Model tab: the fit of the present or the picked window, its rhythms and its robust refit."""

from typing import Any

import numpy as np

from monitor.history.night import History
from monitor.insights.unavailable import Unavailable
from monitor.insights.window_model import RobustRefit, WindowModel, model_at, refit_robustly
from monitor.insights.window_rhythms import WindowRhythms, rhythms_at
from monitor.ui.kit.theme import Theme
from monitor.ui.views.chart import Chart, extent
from monitor.ui.views.computed import Moment, Page, PagedView

_LOWEST_LOG_ODDS = -30.0
_WINDOW_AXIS = "Time before the window's end (s)"


class FitPage(Page):
    name = "Fit"
    interval_s = 0.25

    def __init__(self, history: History, theme: Theme) -> None:
        super().__init__(history, theme)
        self.spectrum = self.add_chart(
            (0, 0, 2, 1),
            "Spectrum",
            "The power at each frequency that the fitted model implies, with its 95% band.",
            x="Frequency (Hz)",
            y="",
        )
        self.poles = self.add_chart(
            (0, 1),
            "Poles",
            "Each pole is a rhythm of the model: the nearer its radius is to 1, the sharper it is.",
            x="Frequency (Hz)",
            y="Radius",
        )
        self.by_frequency = self.add_chart(
            (1, 1),
            "Evidence by frequency",
            "The log odds of a steady sinusoid over the background; above 5 there is one.",
            x="Frequency (Hz)",
            y="Log odds",
        )
        self.densities = self.add_chart(
            (0, 2),
            "Coefficients",
            "Each coefficient's posterior density, numbered by lag: the narrower, the surer.",
            x="Weight of the earlier sample",
            y="Density",
        )
        self.by_order = self.add_chart(
            (1, 2),
            "Evidence by order",
            "The log odds of each order against the best; below −3 an order is clearly worse.",
            x="Order",
            y="Log odds",
        )
        self.stretch(4, 3, 3)

    def compute(self, moment: Moment, choice: Any) -> tuple[str, WindowModel] | Unavailable:
        model = model_at(self.history, moment.label, moment.time_s, moment.settings)
        return model if isinstance(model, Unavailable) else (moment.label, model)

    def draw(self, result: tuple[str, WindowModel]) -> str:
        (label, model), theme = result, self.theme
        span = (0.0, float(model.frequencies[-1]))
        self.spectrum.begin(span, _rounded(model.low, model.high, step=10))
        self.spectrum.set_texts(y=f"Power (dB {model.unit or 'unit'}²/Hz)")
        self.spectrum.band(model.frequencies, model.decibels, model.low, model.high, theme.accent)

        poles = model.poles[model.poles.imag >= 0]
        hertz, half = np.abs(np.angle(poles)) * model.rate / (2 * np.pi), model.rate / 2
        radii = [(0, "0"), (0.5, "0.5"), (1, "1")]
        self.poles.begin((-0.03 * half, 1.03 * half), (0, 1.12), y_ticks=radii)
        self.poles.line([-half, 2 * half], [1, 1], theme.grid)
        self.poles.stems(hertz, 0 * hertz, np.abs(poles), theme.accent, opacity=0.5)
        self.poles.dots(hertz, np.abs(poles), theme.accent, size=7)

        odds, best = model.harmonic_log_odds, np.nan_to_num(model.harmonic_log_odds).argmax()
        peak = f"{model.harmonic_frequencies[best]:.3g} Hz" if odds[best] > 5 else ""
        self.by_frequency.begin(span, _rounded(odds, [8], step=4), title=peak)
        self.by_frequency.line(span, [5, 5], theme.muted, dashed=True, opacity=0.6)
        self.by_frequency.line(model.harmonic_frequencies, odds, theme.accent)

        self._draw_densities(model)
        self._draw_orders(model)
        order = len(model.poles)
        return f"{label} · order {order} · {model.window_s:.3g} s at {model.rate:g} Hz"

    def _draw_densities(self, model: WindowModel) -> None:
        posterior = model.coefficients
        values = posterior.centre + posterior.scale * np.linspace(-4, 4, 41)[:, None]
        density = np.exp(posterior.log_density(values))
        span, top = _rounded(values, step=0.5), 1.3 * density.max()
        self.densities.begin(span, (0, top))
        for lag, (x, y) in enumerate(zip(values.T, density.T, strict=True)):
            shade = self.theme.series_colour(lag)
            self.densities.band(x, y, 0 * y, y, shade)
        # Numbers that would overlap are written as one.
        order = np.argsort(posterior.centre[: len(self.theme.series)])
        apart = np.diff(posterior.centre[order]) > 0.05 * (span[1] - span[0])
        for lags in np.split(order, 1 + np.flatnonzero(apart)):
            text = ",".join(str(lag + 1) for lag in lags)
            shade = self.theme.series_colour(lags[0]) if len(lags) == 1 else self.theme.muted
            height = density[:, lags].max() + 0.1 * top
            self.densities.text(posterior.centre[lags].mean(), height, text, shade)

    def _draw_orders(self, model: WindowModel) -> None:
        odds = model.order_log_odds.clip(_LOWEST_LOG_ODDS)
        orders, used = np.arange(1, len(odds) + 1), len(model.poles)
        self.by_order.begin(
            (0.3, len(odds) + 0.7),
            (_LOWEST_LOG_ODDS - 1, 3),
            x_ticks=_whole_ticks(len(odds)),
            y_ticks=[(0, "0"), (-15, "−15"), (-30, "−30")],
            title=f"best {odds.argmax() + 1}",
        )
        self.by_order.line(orders, odds, self.theme.accent)
        self.by_order.dots(orders, odds, self.theme.accent, size=4)
        self.by_order.dots([used], [odds[used - 1]], self.theme.warning, size=8)
        self.by_order.key = [("in use", self.theme.warning)]


class RhythmsPage(Page):
    name = "Rhythms"

    def __init__(self, history: History, theme: Theme) -> None:
        super().__init__(history, theme)
        self.signal = self.add_chart(
            (0, 0, 2, 1),
            "Window",
            "The samples, and the sum of the steady rhythms that were found in them.",
            x=_WINDOW_AXIS,
            y="",
        )
        self.frequencies = [
            self.add_chart(
                (place, 1),
                title,
                "The posterior of this rhythm's frequency, with its 95% interval shaded.",
                x="Frequency (Hz)",
                y="Density",
            )
            for place, title in enumerate(("First rhythm", "Second rhythm"))
        ]
        self.stretch(3, 2)

    def compute(self, moment: Moment, choice: Any) -> WindowRhythms | Unavailable:
        return rhythms_at(self.history, moment.label, moment.time_s, moment.settings)

    def draw(self, found: WindowRhythms) -> str:
        theme, draws = self.theme, found.frequencies
        _draw_window(self.signal, found, theme.muted)
        self.signal.line(found.time_s, found.fitted, theme.accent)
        self.signal.key = [("signal", theme.muted), ("rhythms", theme.accent)]
        self.frequencies[1].explain("No second rhythm stands out.")
        rhythms = zip(self.frequencies, draws.draws.T, *draws.interval(), strict=False)
        for chart, hertz, low, high in rhythms:
            span = max(0, low - (high - low) / 2), high + (high - low) / 2
            density, edges = np.histogram(hertz, 30, span, density=True)
            decimals = max(0, 1 - int(np.floor(np.log10(high - low))))
            title = "{1:.{0}f} to {2:.{0}f} Hz".format(decimals, low, high)
            chart.begin(span, (0, 1.1 * density.max()), y_ticks=[], title=title)
            chart.boxes((low, high), (0, 2 * density.max()), theme.accent, 0.15)
            chart.boxes((edges[:-1], edges[1:]), (0, density), theme.accent, 0.8)
        return f"Metropolis–Hastings {draws.convergence}"


class RobustPage(Page):
    name = "Robust refit"

    def __init__(self, history: History, theme: Theme) -> None:
        super().__init__(history, theme)
        self.signal = self.add_chart(
            (0, 0),
            "Window",
            "The samples that were refitted; the robust fit all but ignores the marked ones.",
            x=_WINDOW_AXIS,
            y="",
        )
        self.coefficients = self.add_chart(
            (0, 1),
            "Coefficients",
            "95% intervals of both fits: where they part, artefacts have bent the ordinary one.",
            x="Lag (samples)",
            y="Weight of the earlier sample",
        )
        self.stretch(3, 2)

    def compute(self, moment: Moment, choice: Any) -> RobustRefit | Unavailable:
        return refit_robustly(self.history, moment.label, moment.time_s, moment.settings)

    def draw(self, refit: RobustRefit) -> str:
        theme, marked = self.theme, refit.discounted
        _draw_window(self.signal, refit, theme.accent)
        self.signal.dots(refit.time_s[marked], refit.samples[marked], theme.danger, size=7)
        self.signal.key = [("discounted", theme.danger)]

        order, chart = refit.plain.shape[1], self.coefficients
        span = (0.5, order + 0.5)
        chart.begin(span, extent(refit.plain, refit.robust), x_ticks=_whole_ticks(order))
        chart.line(span, [0, 0], theme.grid)
        chart.key = [("ordinary", theme.muted), ("robust", theme.warning)]
        fits = zip((-0.12, 0.12), (refit.plain, refit.robust), chart.key, strict=True)
        for shift, (mean, low, high), (_, shade) in fits:
            lags = np.arange(1, order + 1) + shift
            chart.stems(lags, low, high, shade)
            chart.dots(lags, mean, shade)
        return (
            f"{marked.sum()} of {len(marked)} samples discounted · Gibbs sampler "
            f"{refit.convergence} · click a moment in Night to refit it"
        )


class ModelView(PagedView):
    PAGES = (FitPage, RhythmsPage, RobustPage)


def _draw_window(chart: Chart, window: RobustRefit | WindowRhythms, shade: str) -> None:
    chart.begin((window.time_s[0], 0), extent(window.samples))
    chart.set_texts(y=f"Signal ({window.unit or 'no unit'})")
    chart.line(window.time_s, window.samples, shade)


def _rounded(*values: Any, step: float) -> tuple[float, float]:
    """A range in whole steps, so that the axis mostly stands still as the fit changes."""
    low, high = extent(*values, margin=0.02)
    return step * np.floor(low / step), step * np.ceil(high / step)


def _whole_ticks(count: int) -> list[tuple[float, str]]:
    step = 1 + (count - 1) // 10
    return [(each, str(each)) for each in range(step, count + 1, step)]
