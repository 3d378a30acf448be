"""The Coupling tab: how chosen signals move together, and the body's rates over the night."""

from functools import partial
from typing import Any

import numpy as np

from monitor.history.night import History
from monitor.insights.coupling import (
    MOST_SIGNALS,
    STRONG_LOG_ODDS,
    Coupling,
    couple,
    default_signals,
    signal_names,
)
from monitor.insights.heart import Heart
from monitor.insights.unavailable import Unavailable
from monitor.ui.kit.menu_button import Choice, MenuButton
from monitor.ui.kit.theme import Theme
from monitor.ui.views.chart import cell_ticks
from monitor.ui.views.computed import Moment, Page, PagedView
from monitor.ui.views.electrodes import ElectrodesPage
from monitor.ui.views.rates import RatesPage

_MOST_PAIRS = 3


class InfluencePage(Page):
    name = "Coherence and influence"

    def __init__(self, history: History, theme: Theme) -> None:
        super().__init__(history, theme)
        self._heart = Heart(history)
        self._picked: list[str] | None = None
        self.chooser = self.control = MenuButton(self._offer, in_tab=True)
        self.chooser.say("Signals")
        self.coherence = self.add_chart(
            (0, 0),
            "Coherence",
            "How far two signals share each frequency, from 0 to 1, with its 95% band.",
            x="Frequency (Hz)",
            y="Coherence (0 to 1)",
        )
        self.influence = self.add_chart(
            (0, 1),
            "Directed influence",
            "The share of a signal's prediction error that another's past removes, with its 95% "
            "interval; “none found” if the odds are under 20 to 1.",
            x="From",
            y="To",
        )
        self.stretch(1, 1)

    def choice(self) -> tuple[str, ...]:
        if self._picked is None:
            return tuple(default_signals(self.history))
        return tuple(name for name in signal_names(self.history) if name in self._picked)

    def compute(self, moment: Moment, choice: Any) -> Coupling | Unavailable:
        return couple(self.history, choice, moment.time_s, heart=self._heart)

    def draw(self, coupling: Coupling) -> str:
        theme, names, chart = self.theme, coupling.names, self.coherence
        strongest = sorted(np.argsort(-coupling.coherence.mean(axis=1))[:_MOST_PAIRS])
        some = len(strongest) < len(coupling.pairs)
        chart.begin((0, coupling.frequencies[-1]), (0, 1.12), title="strongest pairs" * some)
        for place, pair in enumerate(strongest):
            shade, (first, second) = theme.series_colour(place), coupling.pairs[pair]
            low, high = coupling.coherence_low[pair], coupling.coherence_high[pair]
            chart.band(coupling.frequencies, coupling.coherence[pair], low, high, shade)
            chart.key.append((f"{names[first]} and {names[second]}", shade))

        count, shown = len(names), coupling.log_odds > STRONG_LOG_ODDS
        texts = np.full((count, count), "none found", dtype=object)
        for cell in zip(*np.nonzero(shown), strict=True):
            texts[cell] = f"{coupling.strength[cell]:.0%}"
            if count <= 3:
                low, high = 100 * coupling.strength_low[cell], 100 * coupling.strength_high[cell]
                texts[cell] += f" ({low:.0f} to {high:.0f})"
        values = np.where(shown, 0.2 + np.sqrt(coupling.strength), 0)
        np.fill_diagonal(texts, "")
        np.fill_diagonal(values, np.nan)
        self.influence.begin(
            (0, count),
            (0, count),
            x_ticks=cell_ticks(names),
            y_ticks=cell_ticks(names, downward=True),
        )
        self.influence.table(values, np.where(shown, theme.accent, theme.muted), texts)
        span_s = coupling.end_s - coupling.start_s
        span = f"{span_s:.0f} s" if span_s < 120 else f"{span_s / 60:.0f} min"
        return f"{span} at {coupling.rate:g} Hz · influence is prediction, and need not be cause"

    def _offer(self) -> list[Choice]:
        chosen, names = self.choice(), signal_names(self.history)
        return [Choice(name, partial(self._toggle, name), name in chosen) for name in names]

    def _toggle(self, name: str) -> None:
        chosen = self.choice()
        others = [each for each in chosen if each != name]
        self._picked = others if name in chosen else [*others[1 - MOST_SIGNALS :], name]
        self.chosen.emit()


class CouplingView(PagedView):
    PAGES = (InfluencePage, ElectrodesPage, RatesPage)
