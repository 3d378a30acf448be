"""The Response tab: the mean response to a chosen marker."""

from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from monitor.history.night import History
from monitor.insights.response import NO_MARKERS, Response, Responses, marker_counts
from monitor.insights.unavailable import Unavailable
from monitor.ui.kit.menu_button import Choice, MenuButton
from monitor.ui.kit.theme import Theme
from monitor.ui.views.chart import cell_ticks, extent
from monitor.ui.views.computed import Moment, Page, PagedView

_MOST_OFFERED = 50
_MOST_STACKED = 8


class ResponsePage(Page):
    name = "Response"
    interval_s = 2.0
    of_moment, of_night = False, True

    def __init__(self, history: History, theme: Theme) -> None:
        super().__init__(history, theme)
        self._picked: str | None = None
        self._responses: Responses | None = None
        self.chooser = self.control = MenuButton(self._offer, in_tab=True)
        self.chooser.say("Marker")
        self.mean = self.add_chart(
            (0, 0),
            "Mean response",
            "The mean over trials with its 95% band; a response takes the band clear of zero.",
            x="Time from the marker (s)",
            y="",
        )
        self.sites = self.add_chart(
            (0, 1),
            "By site",
            "The mean response at each site, with its 95% band, all on one scale.",
            x="Time from the marker (s)",
            y="",
        )
        self.stretch(3, 2)

    def choice(self) -> str | None:
        """The user's marker, or else the rules' cues, or else the commonest."""
        counts = marker_counts(self.history)
        marker = self._picked if self._picked in counts else next(iter(counts), None)
        self.chooser.say("Marker" if marker is None else f"Marker: {marker}")
        self.chooser.setEnabled(marker is not None)
        return marker

    def compute(self, moment: Moment, choice: Any) -> Response | Unavailable:
        if choice is None:
            return NO_MARKERS
        kept = self._responses
        if kept is None or (kept.marker, kept.label) != (choice, moment.label):
            kept = self._responses = Responses(self.history, choice, moment.label)
        return kept.update()

    def draw(self, response: Response) -> str:
        theme, time_s, unit = self.theme, response.time_s, response.unit or "no unit"
        span, chart = (time_s[0], time_s[-1]), self.mean
        levels = extent(response.low[0], response.high[0], [0], margin=0.3)
        chart.begin(span, levels, title=response.labels[0])
        chart.set_texts(y=f"Change from before the marker ({unit})")
        chart.line(span, [0, 0], theme.grid)
        chart.line([0, 0], levels, theme.muted, dashed=True)
        chart.band(time_s, response.mean[0], response.low[0], response.high[0], theme.accent)

        count, chart = len(response.labels), self.sites
        chart.setVisible(count > 1)
        self.stretch(3, 2 * (count > 1))
        reach = max(np.abs(extent(response.low, response.high, margin=0)))
        apart = (2 if count <= _MOST_STACKED else 0.7) * reach
        ticks = cell_ticks(response.labels, downward=True)
        margin = reach / apart - 0.5
        title = f"{apart:.3g} {unit} apart"
        chart.begin(span, (-margin, count + margin), y_ticks=ticks, title=title)
        chart.line([0, 0], [-margin, count + margin], theme.muted, dashed=True)
        curves = np.stack([response.mean, response.low, response.high], axis=1) / apart
        for site, (mean, low, high) in enumerate(curves):
            level, shade = count - site - 0.5, theme.muted if site else theme.accent
            if count <= _MOST_STACKED:
                chart.line(span, [level, level], theme.grid)
                chart.area(time_s, low + level, high + level, shade)
            chart.line(time_s, mean + level, shade)
        skipped = f" · {response.skipped} left out for bad signal" * bool(response.skipped)
        return f"{response.trials} trials{skipped}"

    def _offer(self) -> list[Choice]:
        chosen, counts = self.choice(), islice(marker_counts(self.history).items(), _MOST_OFFERED)
        return [
            Choice(f"{count} × {text}", partial(self._pick, text), text == chosen)
            for text, count in counts
        ]

    def _pick(self, marker: str) -> None:
        self._picked = marker
        self.chosen.emit()


class ResponseView(PagedView):
    PAGES = (ResponsePage,)
