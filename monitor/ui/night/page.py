"""The page that monitors a night, and the timers that keep it up to date."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from pyqtgraph.Qt import QtCore, QtWidgets

from monitor.sleep.stages import EPOCH_S
from monitor.ui.hookup.page import HookupPage
from monitor.ui.kit.preferences import Display
from monitor.ui.kit.settings_fields import name_fields
from monitor.ui.kit.theme import Theme
from monitor.ui.kit.widgets import ElidedLabel, button, card, column, row, scrolling
from monitor.ui.night.bedside import Bedside
from monitor.ui.night.display_status import DisplayStatus, veil
from monitor.ui.night.events import Event, Events
from monitor.ui.night.focus import Focus
from monitor.ui.night.header import Header
from monitor.ui.night.log_view import LogView
from monitor.ui.night.overview import NightView
from monitor.ui.night.rules_bar import RulesBar
from monitor.ui.night.side_panel import SidePanel, side_px
from monitor.ui.night.state import Night
from monitor.ui.night.tour import Tour
from monitor.ui.night.transport import Transport
from monitor.ui.signals.view import SPANS_S, SignalView
from monitor.ui.views.lazy import LazyView
from monitor.ui.views.protocol import VIEWS, View

if TYPE_CHECKING:
    from monitor.session.status import Status
    from monitor.ui.review.page import ReviewPage

FRAME_MS, VIEW_MS = 28, 500
TABS = ("Night", *VIEWS, "Log")


class NightPage(QtWidgets.QStackedWidget):
    """The desk, the bedside, the hook-up or Review. It draws only while `set_drawing` is on."""

    begin_wanted = QtCore.Signal()
    """A hook-up check is over, and the night is to start."""

    def __init__(self, night: Night, theme: Theme, open_settings: Callable[[], object]) -> None:
        super().__init__()
        self.night, self.focus, self.events = night, Focus(night), Events(night)
        shared = (night, self.focus, self.events, theme)
        self.header = Header(night, self.focus, open_settings)
        self.rules = RulesBar(night)
        self.side = SidePanel(night, self.focus, theme)
        self.review: ReviewPage | None = None
        self.hookup: HookupPage | None = None
        self._theme = theme
        self.signal, self.night_view = SignalView(*shared), NightView(*shared)
        self.bedside, self.log = Bedside(*shared), LogView(*shared)
        self.transport = Transport(night.replay, self.focus) if night.replay else None
        lazy = (LazyView(name, night.history, theme) for name in VIEWS.values())
        self.views: list[View] = [self.night_view, *lazy, self.log]
        self.tabs, self._stack = QtWidgets.QTabBar(), QtWidgets.QStackedWidget()
        self.looking, self.latest = ElidedLabel(role="muted"), ElidedLabel(role="muted")
        self.back = button("Back to now (N)", self.back_to_now, role="primary")
        self.splitter = QtWidgets.QSplitter(QtCore.Qt.Orientation.Vertical)
        self.addWidget(self._desk())
        self.addWidget(self.bedside)
        self.tour = Tour(self, theme)

        self._notices_seen = self._notices_read = 0
        self._latest: Event | None = None
        self._frame_timer = QtCore.QTimer(self, interval=FRAME_MS)
        self._frame_timer.setTimerType(QtCore.Qt.TimerType.PreciseTimer)
        self._frame_timer.timeout.connect(self._advance)
        self._view_timer = QtCore.QTimer(self, interval=VIEW_MS)
        self._view_timer.timeout.connect(self._refresh_views)
        self.tabs.currentChanged.connect(self._show_tab)
        self.focus.changed.connect(self._refresh_views)
        if night.begin or night.checked:
            self.show_hookup()

    def _desk(self) -> QtWidgets.QWidget:
        for name, view in zip(TABS, self.views, strict=True):
            self.tabs.addTab(name)
            self._stack.addWidget(view)
        self.tabs.setFocusPolicy(QtCore.Qt.FocusPolicy.NoFocus)
        self.tabs.setUsesScrollButtons(False)
        self.back.hide()
        upper, lower, desk = card(), card(), QtWidgets.QWidget()
        column(upper, self.signal, margins=(4, 4, 4, 2))
        tab_line = row(None, self.tabs, None, self.looking, self.back, margins=(4, 0, 8, 0))
        column(lower, tab_line, (self._stack, 1), margins=(4, 2, 4, 4), spacing=0)
        for index, (part, share) in enumerate(((upper, 31), (lower, 69))):
            self.splitter.addWidget(part)
            self.splitter.setStretchFactor(index, share)
        self.splitter.setHandleWidth(6)
        self.splitter.setChildrenCollapsible(False)
        footer = row(None, (self.latest, 1), margins=(6, 0, 0, 0), spacing=16)
        if self.transport is not None:
            footer.addWidget(self.transport, 2)
        side = scrolling(self.side)
        side.setFixedWidth(side_px())
        side.setFocusPolicy(QtCore.Qt.FocusPolicy.NoFocus)
        side.setHorizontalScrollBarPolicy(QtCore.Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        body = row(None, side, (self.splitter, 1), spacing=6)
        desk.setFocusPolicy(QtCore.Qt.FocusPolicy.StrongFocus)
        self.setFocusProxy(desk)
        column(desk, self.header, self.rules, (body, 1), footer, margins=(8, 4, 8, 6), spacing=6)
        return desk

    @property
    def at_bedside(self) -> bool:
        return self.currentWidget() is self.bedside

    @property
    def reviewing(self) -> bool:
        return self.review is not None and self.currentWidget() is self.review

    @property
    def at_hookup(self) -> bool:
        return self.hookup is not None and self.currentWidget() is self.hookup

    @property
    def traces(self) -> SignalView:
        """The signals in view, outside Review."""
        return self.currentWidget().signal if self.at_bedside or self.at_hookup else self.signal

    def show_hookup(self) -> None:
        if self.hookup is None:
            proceed = self.begin_wanted.emit if self.night.begin else self.show_desk
            self.hookup = HookupPage(self.night, self.focus, self.events, self._theme, proceed)
            self.addWidget(self.hookup)
        self.back_to_now()
        self.setCurrentWidget(self.hookup)

    def show_desk(self) -> None:
        self.setCurrentIndex(0)
        self.back_to_now()
        self.setFocus()

    def start_review(self, leave: Callable[[], object], scorer: str, *, blind: bool) -> None:
        """Review the moment in view, once the user has said who they are."""
        from monitor.ui.review.page import ReviewPage

        if self.review is None:
            self.review = ReviewPage(self.night, self.focus, self._theme, leave)
            self.addWidget(self.review)
        if self.review.introduced or self.review.ask_scorer(scorer):
            if self.night.replay:
                self.night.replay.source.paused = True
            self.review.staging.blind |= blind
            self.review.enter(self.focus.moment_s)
            self.setCurrentWidget(self.review)
            self.review.setFocus()

    def end_review(self) -> None:
        """Go back to the desk: in a file to the same epoch, and live to the present."""
        if self.review and self.night.replay:
            self.night.replay.seek(self.review.staging.start_s + EPOCH_S)
        self.show_desk()

    def apply_theme(self, theme: Theme) -> None:
        self._theme = theme
        for panel in (self.side, self.signal, self.bedside, self.tour, self.review, self.hookup):
            if panel is not None:
                panel.apply_theme(theme)
        for view in self.views:
            view.apply_theme(theme)

    def restore_layout(self, display: Display) -> None:
        share = display.signal_share if 0 < display.signal_share < 1 else Display().signal_share
        self.splitter.setSizes([round(10_000 * share), round(10_000 * (1 - share))])
        self.signal.span_s = min(SPANS_S, key=lambda span: abs(span - display.signal_seconds))
        self.tabs.setCurrentIndex(TABS.index(display.tab) if display.tab in TABS else 0)

    def store_layout(self, display: Display) -> None:
        if sum(sizes := self.splitter.sizes()):
            display.signal_share = round(sizes[0] / sum(sizes), 3)
        display.signal_seconds, display.tab = self.signal.span_s, TABS[self.tabs.currentIndex()]

    def set_drawing(self, drawing: bool) -> None:
        for timer in (self._frame_timer, self._view_timer):
            if drawing != timer.isActive():
                (timer.start if drawing else timer.stop)()

    def shutdown(self) -> None:
        self.set_drawing(False)
        for part in filter(None, (self.side, self.review, self.tour, *self.views)):
            part.shutdown()

    def show_stage(self, display: DisplayStatus) -> None:
        for panel in (self.side.stage, self.bedside.stage):
            panel.show_display_status(display)

    def show_status(self, status: "Status", display: DisplayStatus) -> None:
        for signal in (self.signal, self.bedside.signal):
            signal.set_veil(veil(self.night, status, display))
        if self.review and self.reviewing:
            self.review.show_status(status, display)
            return
        if self.hookup and self.at_hookup:
            self.events.update()
            self.hookup.show_status(status, display)
            return
        if self.at_bedside:
            self.bedside.show_status(status, display)
            return
        self.header.show_status(status, display)
        self.rules.show_status(status, display)
        self.side.show_status(status, display)
        self.side.vitals.setVisible(display.flowing or display.state == "paused")
        if self.transport is not None:
            self.transport.refresh()
        self._show_latest()

    def back_to_now(self) -> None:
        self.focus.look_at(None)

    def step(self, direction: int) -> None:
        """Look half a screen of signal earlier or later."""
        self.focus.look_at(self.focus.time_s + direction * self.signal.span_s / 2)

    def _show_latest(self) -> None:
        """Keep the newest notice or event at the foot of the page, and count unread notices."""
        self.events.update()
        before, self._latest = self._latest, self.events.latest(self.night.history.cursor_s)
        notices = self.night.history.notices
        if len(notices) > self._notices_seen:
            self.latest.setText(name_fields(notices[-1]))
        elif (event := self._latest) != before:
            self.latest.setText(
                f"{self.night.clock.text(event.time_s)}  {event.text}" if event else ""
            )
        self._notices_seen = len(notices)
        if self._stack.currentWidget() is self.log or self._notices_read > len(notices):
            self._notices_read = len(notices)
        unread = len(notices) - self._notices_read
        if (title := f"Log ({unread})" if unread else "Log") != self.tabs.tabText(len(TABS) - 1):
            self.tabs.setTabText(len(TABS) - 1, title)

    def _show_tab(self, index: int) -> None:
        self._stack.setCurrentIndex(index)
        self._refresh_views()

    def _advance(self) -> None:
        # Drawing would only slow down catching up.
        if not (self.reviewing or self.night.session.source.catching_up):
            self.traces.advance()

    def _refresh_views(self) -> None:
        focus, night, label = self.focus, self.night, self.focus.label or ""
        past = focus.moment_s is not None
        self.back.setVisible(past)
        if self.review and self.reviewing:
            self.review.refresh()
        view = self.views[self.tabs.currentIndex()]
        # With no channel yet there is only the log, whose notices say what is awaited.
        if self.currentIndex() or not (label or view is self.log):
            return
        self.looking.setText(f"{label} at {night.clock.text(focus.time_s)}" if past else label)
        settings = night.session.settings
        view.refresh(focus.time_s, label, settings)
        if self.side.vitals.isVisible():
            self.side.vitals.refresh(night.history.now_s, label, settings)
