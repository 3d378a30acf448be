"""The window: the start page or a night, under the menus and the alarms."""

from functools import partial
from pathlib import Path

from pyqtgraph.Qt import QtCore, QtGui, QtWidgets

from monitor.ui.kit import dialogs
from monitor.ui.kit.preferences import Display
from monitor.ui.kit.style import apply_style
from monitor.ui.kit.theme import DARK, THEMES, name_after
from monitor.ui.kit.widgets import FIRST_SIZE, column
from monitor.ui.night.display_status import display_status
from monitor.ui.night.page import NightPage
from monitor.ui.night.state import Night
from monitor.ui.shell.alarm_bar import AlarmBar, OfferBar
from monitor.ui.shell.alarms import Alarms
from monitor.ui.shell.garbage import reconsider_everything
from monitor.ui.shell.menus import build_menus, met_needs
from monitor.ui.shell.nights import Nights
from monitor.ui.shell.opening import checked_night, demo_night, live_night
from monitor.ui.shell.remembered import Remembered
from monitor.ui.shell.saving import Saver
from monitor.ui.start.page import StartPage
from monitor.version import __version__

TITLE = "Sleep monitor"
STATUS_MS = 200
MOST_OF_SCREEN = 0.92  # the title bar needs the rest


class MainWindow(QtWidgets.QMainWindow):
    """Call `shutdown` when it has closed: that ends the night and waits until it is saved."""

    def __init__(self, *, close_at_end: bool = False) -> None:
        super().__init__(windowTitle=TITLE, acceptDrops=True)
        self.page: NightPage | None = None
        self.start_page: StartPage | None = None
        self.alarms = Alarms()
        self.alarm_bar, self.offer_bar = AlarmBar(self.alarms), OfferBar()
        self._desk_state = self.windowState()
        self.setCentralWidget(QtWidgets.QWidget())
        self._body = column(self.centralWidget(), self.alarm_bar, self.offer_bar, spacing=0)
        self.remembered, self.nights = Remembered(self), Nights(self, close_at_end=close_at_end)
        self.saver = Saver(self, self.offer_bar)
        self.set_theme(self.display.theme)
        self.commands = build_menus(self)
        QtGui.QShortcut(QtGui.QKeySequence("Esc"), self).activated.connect(self._escape)
        self.resize(FIRST_SIZE.boundedTo(self.screen().availableSize() * MOST_OF_SCREEN))
        self.restoreGeometry(QtCore.QByteArray.fromBase64(self.display.geometry.encode()))
        self._timer = QtCore.QTimer(self, interval=STATUS_MS)
        self._timer.timeout.connect(self.poll)
        self._timer.start()

    @property
    def display(self) -> Display:
        return self.remembered.display

    def show_start_page(self, message: str = "") -> None:
        self._clear()
        page = self.start_page = StartPage(
            self.display.recent, self.nights.choose_file, self.remembered.edit
        )
        page.file_chosen.connect(self.nights.open_file)
        page.demo_chosen.connect(lambda: self.nights.open("the demo", demo_night))
        page.live_chosen.connect(
            lambda names, how: self.nights.open("streams", partial(live_night, names, **how))
        )
        page.show_settings(self.remembered.settings)
        page.say(message)
        page.begin()
        self._body.addWidget(page, 1)
        self.poll()

    def show_night(self, night: Night) -> None:
        """Start a night's session, and show it."""
        self._clear()
        self.nights.keep(night.session)
        self.alarms.begin_night()
        try:
            self.page = NightPage(night, self.theme, self.remembered.edit)
            self.page.restore_layout(self.display)
            self.page.header.review_wanted.connect(self.start_review)
            begin = partial(self.nights.open, "the night", lambda _: checked_night(night))
            self.page.begin_wanted.connect(begin)
            self._body.addWidget(self.page, 1)
            self.page.setFocus()
            if night.replay and night.session.source.origin == "simulated":
                text = "New to these plots? A short tour explains them."
                self.offer_bar.offer(text, "Take the tour", self.start_tour)
        finally:
            if not night.session.running:
                night.session.start()  # last, so that its imports do not hold up the first frame
        self.poll()

    def set_theme(self, name: str) -> None:
        self.theme = THEMES.get(name, DARK)
        self.display.theme = self.theme.name
        apply_style(self, self.theme)
        if self.page is not None:
            self.page.apply_theme(self.theme)

    def next_theme(self) -> None:
        self.set_theme(name_after(self.theme))

    def set_bedside(self, on: bool) -> None:
        if self.page is None or on == self.page.at_bedside:
            return
        if on:
            self._desk_state = self.windowState()
        self.page.setCurrentIndex(int(on))
        self.menuBar().setVisible(not on)
        self.alarm_bar.discreet = on
        self.offer_bar.hold(on)
        self.setWindowState(QtCore.Qt.WindowState.WindowFullScreen if on else self._desk_state)
        self.poll()

    def start_review(self, scorer: str = "", *, blind: bool = False) -> None:
        if self.page is not None and self.page.night.samples.streams:
            self.page.header.add_note()
            self.page.start_review(self._escape, scorer, blind=blind)
            self.poll()

    def start_tour(self) -> None:
        if self.page is not None:
            self.offer_bar.dismiss()
            self.page.show_desk()
            self.page.tour.show_step(0)

    def choose_sound(self) -> None:
        self.alarm_bar.sound = dialogs.choose_sound(self, on=self.alarm_bar.sound)

    def about(self) -> None:
        text = f"sleep-monitor {__version__}\n\nResearch software, not a medical device."
        dialogs.ask(self, "About", text, ["Close"])

    def report(self, error: BaseException) -> None:
        """Show an error of the window's own, once. The session is not disturbed."""
        self.alarms.add_display_fault(error, "Monitoring and recording go on.")

    def poll(self) -> None:
        """Follow the session. While the window is minimised, this is all that runs."""
        page, title = self.page, TITLE
        try:
            if page is not None:
                night, status = page.night, page.night.session.status
                seen, shown = (
                    display_status(night, status),
                    self.isVisible() and not self.isMinimized(),
                )
                page.show_stage(seen)  # first, so that no error can leave an old one standing
                for alert in self.alarms.watch(night, status, seen):
                    page.rules.ask(alert)
                page.set_drawing(shown)
                if shown:
                    page.show_status(status, seen)
                if not page.at_bedside:
                    source = night.session.source
                    title = " – ".join(filter(None, [source.name, source.participant, TITLE]))
                if (reporter := night.session.reporter) and reporter.asked_to_open():
                    self.come_forward()
                if seen.ended:
                    self.nights.note_end(night)
        finally:
            self.alarm_bar.refresh()
            self._enable_commands()
        self.setWindowTitle(title)

    def come_forward(self) -> None:
        self.setWindowState(self.windowState() & ~QtCore.Qt.WindowState.WindowMinimized)
        self.show()
        self.raise_()
        self.activateWindow()

    def quit(self) -> None:
        """Close without asking."""
        self.hide()  # `close` would post a second request to quit, for a later event loop to find
        QtWidgets.QApplication.exit()

    def shutdown(self) -> None:
        self._timer.stop()
        self._clear()
        self.nights.shutdown()
        self.saver.shutdown()
        self.display.geometry = bytes(self.saveGeometry().toBase64()).decode()
        self.remembered.store()

    def closeEvent(self, event: QtGui.QCloseEvent) -> None:
        event.setAccepted(self.nights.may_end())

    def showEvent(self, _event: QtGui.QShowEvent) -> None:
        self.poll()

    def dragEnterEvent(self, event: QtGui.QDragEnterEvent) -> None:
        event.setAccepted(any(url.isLocalFile() for url in event.mimeData().urls()))

    def dropEvent(self, event: QtGui.QDropEvent) -> None:
        for url in [url for url in event.mimeData().urls() if url.isLocalFile()][:1]:
            # Later, or a question about ending the night would hold up the program that dropped it.
            QtCore.QTimer.singleShot(0, partial(self.nights.open_file, Path(url.toLocalFile())))

    def _clear(self) -> None:
        if self.page is not None:
            self.page.header.add_note()
        self.nights.stop()
        if self.page is not None:
            self.set_bedside(False)
            self.page.store_layout(self.display)
            night = self.page.night
            if (path := night.session.source.recording_path) and night.history.duration_s:
                self.display.add_recent(path)
            self.offer_bar.dismiss()
            reconsider_everything()
        for page in (self.page, self.start_page):
            if page is not None:
                page.shutdown()
                page.hide()
                page.deleteLater()
        self.page = self.start_page = None

    def _escape(self) -> None:
        if self.page is not None and self.page.at_bedside:
            self.set_bedside(False)
        elif self.page is not None and self.page.reviewing:
            self.page.end_review()
            self.poll()
        elif self.page is not None and not self.page.night.begin:
            self.page.header.drop_note()
            self.page.tour.end()
            self.page.show_desk()

    def _enable_commands(self) -> None:
        met = met_needs(self.page)
        for action, need in self.commands.values():
            action.setEnabled(met[need])
