"""What the views share: computing off the GUI thread, and pages of charts."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pyqtgraph.Qt import QtCore, QtWidgets

from monitor.history.night import History
from monitor.insights.tracker import UNSETTLED_S
from monitor.insights.unavailable import NO_SIGNAL, Unavailable
from monitor.settings import Settings
from monitor.ui.kit.clock import Clock
from monitor.ui.kit.theme import Theme
from monitor.ui.kit.widgets import ElidedLabel, column, plain_label, row
from monitor.ui.kit.worker import Worker
from monitor.ui.night.state import Night
from monitor.ui.views.chart import Chart

# While the night runs on, a view rests for this many times as long as it has just computed.
_REST = 4.0
_NOW_S = 2.0  # a moment this near the end is the present, not a picked one
WORKING = Unavailable("Working…")


@dataclass(frozen=True)
class Moment:
    """What the window asked to see."""

    time_s: float
    label: str
    settings: Settings


class Computed:
    """Runs jobs over a history on a worker, only when their answer may have changed."""

    def __init__(self, history: History, name: str) -> None:
        self._history, self._worker = history, Worker(name)
        self._subject: object = None
        self._step: tuple[float, float] | None = None
        self._rested_at = 0.0

    @property
    def busy(self) -> bool:
        return self._worker.busy

    def request(
        self,
        subject: object,
        job: Callable[[], Any],
        done: Callable[[Any], None],
        *,
        interval_s: float,
        time_s: float | None = None,
        whole_night: bool = False,
    ) -> None:
        """Run at once for a new subject or picked moment, and again as new signal matters.

        That is every `interval_s` of signal, if the job is about the present or the whole night.
        """
        history = self._history
        generation, layouts, duration_s = history.generation, history.layouts, history.duration_s
        picked = time_s if time_s is not None and history.now_s - time_s > _NOW_S else None
        subject = (subject, picked, generation, layouts)
        settled = picked is not None and duration_s - picked > UNSETTLED_S and not whole_night
        step = None if settled else (duration_s // interval_s, history.now_s // interval_s)
        resting = self.busy or time.monotonic() < self._rested_at
        if subject == self._subject and (step == self._step or resting):
            return
        self._subject, self._step = subject, step

        def outdated() -> bool:
            return (history.generation, history.layouts) != (generation, layouts)

        def run() -> tuple[Any, float]:
            started = time.thread_time()
            try:
                return job() if layouts else NO_SIGNAL, time.thread_time() - started
            except Exception:
                if outdated():  # the night was rewound, or its channels changed, under the job
                    return None, 0.0
                raise

        def deliver(outcome: tuple[Any, float]) -> None:
            self._rested_at = time.monotonic() + _REST * outcome[1]
            if not outdated():
                done(outcome[0])

        self._worker.submit(run, deliver)

    def shutdown(self) -> None:
        self._worker.shutdown()


class Page(QtWidgets.QWidget):
    """Charts of one result. `compute` runs on the worker, and must not touch Qt."""

    name = ""
    interval_s = 5.0
    """How much new signal makes the result worth computing again."""
    of_moment, of_night = True, False
    """Whether the result depends on the moment, and on the whole night."""
    chosen = QtCore.Signal()
    """The user has changed `choice`."""

    def __init__(self, history: History, theme: Theme) -> None:
        super().__init__()
        self.history, self.theme = history, theme
        self.result: Any = WORKING
        self.control: QtWidgets.QWidget | None = None
        self.caption = ""
        self.charts: list[Chart] = []
        self._charted, self._notice = QtWidgets.QWidget(), plain_label(role="muted", wrap=True)
        self._notice.setAlignment(QtCore.Qt.AlignmentFlag.AlignCenter)
        self.grid = QtWidgets.QGridLayout(self._charted)
        self.grid.setContentsMargins(0, 0, 0, 0)
        self.grid.setSpacing(4)
        column(self, (self._charted, 1), (self._notice, 1))

    def add_chart(
        self, place: tuple[int, ...], title: str, explanation: str, *, x: str, y: str
    ) -> Chart:
        """`place` is the row and column, and optionally how many of each it spans."""
        self.charts.append(Chart(self.theme, title, explanation, x=x, y=y))
        self.grid.addWidget(self.charts[-1], *place)
        return self.charts[-1]

    def stretch(self, *columns: int) -> None:
        for index, share in enumerate(columns):
            self.grid.setColumnStretch(index, share)

    @property
    def night(self) -> Night | None:
        """The night of the window's page that this is in, if it is in one."""
        owner = self.parentWidget()
        while owner is not None and not hasattr(owner, "night"):
            owner = owner.parentWidget()
        return None if owner is None else owner.night

    @property
    def clock(self) -> Clock:
        return self.night.clock if self.night else Clock()

    @property
    def time_axis(self) -> str:
        return "Clock time" if self.clock.start else "Time since the start (h:mm)"

    def choice(self) -> object:
        """What the page's control is set to."""
        return None

    def compute(self, moment: Moment, choice: Any) -> Any:
        raise NotImplementedError

    def draw(self, result: Any) -> str:
        """Draw a result, and return a line that describes it."""
        raise NotImplementedError

    def present(self, result: Any) -> None:
        self.result, empty = result, isinstance(result, Unavailable)
        self._notice.setText(result.reason if empty else "")
        self._notice.setVisible(empty)
        self._charted.setVisible(not empty)
        self.caption = "" if empty else self.draw(result)

    def apply_theme(self, theme: Theme) -> None:
        self.theme = theme
        for chart in self.charts:
            chart.apply_theme(theme)
        self.present(self.result)


class PagedView(QtWidgets.QWidget):
    """A row of page buttons, the page's control and its caption, over the page.

    Only the page in view is built or recoloured: doing them all at once would stall the window.
    """

    PAGES: tuple[type[Page], ...] = ()

    def __init__(self, history: History, theme: Theme) -> None:
        super().__init__()
        self._history, self._theme = history, theme
        self._pages: dict[int, Page] = {}
        self._computed = Computed(history, type(self).__name__)
        self._moment: Moment | None = None
        self._stack, self._buttons = QtWidgets.QStackedWidget(), QtWidgets.QTabBar()
        self._buttons.setFocusPolicy(QtCore.Qt.FocusPolicy.TabFocus)
        self._buttons.setUsesScrollButtons(False)
        self._caption = ElidedLabel(role="muted")
        for kind in self.PAGES:
            self._buttons.addTab(kind.name)
        self._bar = row(None, self._buttons, (self._caption, 1), spacing=12)
        column(self, self._bar, (self._stack, 1), margins=(10, 6, 8, 4), spacing=4)
        self._buttons.setVisible(len(self.PAGES) > 1)
        self._buttons.currentChanged.connect(self.show_page)
        self.show_page(0)
        self.apply_theme(theme)

    @property
    def page(self) -> Page:
        return self._stack.currentWidget()

    @property
    def busy(self) -> bool:
        return self._computed.busy

    def show_page(self, index: int) -> None:
        if index not in self._pages:
            self._pages[index] = self._build(self.PAGES[index])
        self._stack.setCurrentWidget(self._pages[index])
        self._buttons.setCurrentIndex(index)
        self._recolour()
        for page in self._pages.values():
            if page.control is not None:
                page.control.setVisible(page is self.page)
        self._caption.setText(self.page.caption)
        self._request()

    def refresh(self, time_s: float, label: str, settings: Settings) -> None:
        self._moment = Moment(time_s, label, settings)
        self._request()

    def apply_theme(self, theme: Theme) -> None:
        self._buttons.setStyleSheet(
            "QTabBar::tab { padding: 3px 10px; border: none; border-radius: 5px; }"
            f"QTabBar::tab:selected {{ background: {theme.raised}; }}"
        )
        self._theme = theme
        self._recolour()

    def shutdown(self) -> None:
        self._computed.shutdown()

    def _build(self, kind: type[Page]) -> Page:
        page = kind(self._history, self._theme)
        page.present(page.result)
        page.chosen.connect(self._request)
        self._stack.addWidget(page)
        if page.control is not None:
            self._bar.insertWidget(1, page.control)
        return page

    def _recolour(self) -> None:
        if self.page.theme != self._theme:
            self.page.apply_theme(self._theme)

    def _request(self) -> None:
        page, moment = self.page, self._moment
        if moment is None:
            return
        choice = page.choice()

        def compute() -> Any:
            known = moment.label in page.history.channels
            return page.compute(moment, choice) if known else NO_SIGNAL

        def done(result: Any) -> None:
            page.present(result)
            self._caption.setText(self.page.caption)

        self._computed.request(
            (page.name, moment.label, moment.settings, choice),
            compute,
            done,
            interval_s=page.interval_s,
            time_s=moment.time_s if page.of_moment else None,
            whole_night=page.of_night,
        )
