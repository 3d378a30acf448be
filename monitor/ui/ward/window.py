"""The ward's window. It holds no night, so closing it ends none."""

from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta

from pyqtgraph.Qt import QtCore, QtGui, QtWidgets

from monitor.errors import InputError
from monitor.session.health import ALERT
from monitor.session.ward.launch import BedPlan, start_bed
from monitor.session.ward.watch import Bed, Ward
from monitor.ui.kit import dialogs, preferences
from monitor.ui.kit.style import apply_style
from monitor.ui.kit.theme import DARK, THEMES, name_after
from monitor.ui.kit.widgets import FIRST_SIZE, ElidedLabel, button, column, plain_label, row
from monitor.ui.shell.alarm_bar import AlarmBar
from monitor.ui.shell.alarms import Alarm, Alarms
from monitor.ui.ward.pages import BedPage, Grid
from monitor.ui.ward.wording import SILENT

POLL_MS = 200


def ask_for_window(bed: Bed) -> bool:
    """Bring a bed's own window forward, and return whether it has one on this computer."""
    if bed.file and bed.report.has_window:
        bed.file.ask_to_open()
    return bed.report.has_window


class WardWindow(QtWidgets.QMainWindow):
    def __init__(self, ward: Ward, open_window: Callable[[Bed], bool] = ask_for_window) -> None:
        super().__init__(windowTitle="Ward – Sleep monitor")
        self._ward, self._open_window = ward, open_window
        self.alarms = Alarms()
        self.alarm_bar, self.grid = AlarmBar(self.alarms), Grid(self.open_bed)
        self.alarm_bar.setStyleSheet(f"QLabel {{ font-size: {2 * self.font().pointSizeF():g}pt }}")
        self.page: BedPage | None = None
        self._seen: dict[tuple[str, float], tuple[int, str]] = {}  # each night's last alarm, state
        self.count, self.clock = plain_label(role="heading"), plain_label(role="heading")
        self.problems = ElidedLabel(role="warning")
        self.sound = button("Sound off", self.choose_sound, tip="Whether alarms beep")
        buttons = (
            self.sound,
            button("Theme (T)", self.next_theme),
            button("Full screen (F11)", self.switch_full_screen),
        )
        top = row(None, self.count, (self.problems, 1), self.clock, *buttons, spacing=12)
        top.setContentsMargins(6, 0, 0, 0)
        self._body = column(None, top, (self.grid, 1), margins=(8, 8, 8, 8))
        self.setCentralWidget(QtWidgets.QWidget())
        column(self.centralWidget(), self.alarm_bar, (self._body, 1), spacing=0)
        for key, action in {
            "Esc": self.show_all,
            "A": self.alarm_bar.acknowledge,
            "T": self.next_theme,
            "F11": self.switch_full_screen,
            "Ctrl+Q": self.close,
        }.items():
            QtGui.QShortcut(QtGui.QKeySequence(key), self).activated.connect(action)
        theme = DARK.name
        with suppress(InputError):  # a night's window says what is wrong with the file
            theme = preferences.recall()[1].theme
        self.set_theme(theme)
        self.resize(FIRST_SIZE.boundedTo(self.screen().availableSize()))
        self.grid.setFocus()
        self._timer = QtCore.QTimer(self, interval=POLL_MS)
        self._timer.timeout.connect(self.poll)
        self._timer.start()

    def poll(self) -> None:
        beds = self._ward.beds()
        self.grid.show_beds(beds, self.theme)
        if self.page is not None:
            if tile := self.grid.tiles.get(self.page.tile.bed.report.id):
                self.page.show_bed(tile.bed, self.theme)
            else:
                self.show_all()
        for bed in beds:
            self._raise_alarms(bed)
        self.alarm_bar.refresh()
        self.count.setText(f"{len(beds)} bed{'s' * (len(beds) != 1)}")
        self.problems.setText("\n".join(self._ward.problems))
        self.clock.setText(f"{datetime.now():%H:%M:%S}")

    def open_bed(self, bed: Bed) -> None:
        if self._open_window(bed):
            return
        self.show_all()
        self.page = BedPage(
            bed, self.theme, back=self.show_all, resume=self._resume, remove=self._ward.remove
        )
        self._body.addWidget(self.page, 1)
        self.grid.hide()
        self.page.setFocus()
        self.update()
        self.poll()

    def show_all(self) -> None:
        if self.page is not None:
            self.page.hide()
            self.page.deleteLater()
        self.page = None
        self.grid.show()
        self.grid.setFocus()

    def set_theme(self, name: str) -> None:
        self.theme = THEMES.get(name, DARK)
        apply_style(self, self.theme)
        self.poll()

    def next_theme(self) -> None:
        self.set_theme(name_after(self.theme))

    def switch_full_screen(self) -> None:
        self.setWindowState(self.windowState() ^ QtCore.Qt.WindowState.WindowFullScreen)

    def choose_sound(self) -> None:
        self.alarm_bar.sound = dialogs.choose_sound(self, on=self.alarm_bar.sound)
        self.sound.setText("Sound on" if self.alarm_bar.sound else "Sound off")

    def report(self, error: BaseException) -> None:
        """Show an error of the window's own, once."""
        self.alarms.add_display_fault(error, "The beds go on.")
        self.alarm_bar.refresh()

    def quit(self) -> None:
        self.hide()
        QtWidgets.QApplication.exit()

    def shutdown(self) -> None:
        self._timer.stop()
        self._ward.close()

    def _raise_alarms(self, bed: Bed) -> None:
        """Raise what has begun since the last look. At a first look, that is what still holds."""
        report = bed.report
        night = (report.id, report.began)
        number, state = self._seen.get(night, (None, ""))
        new = [
            (each.title, each.detail, each.when, each.title != ALERT)
            for each in report.alarms
            if (each.holds if number is None else each.number > number)
        ]
        if report.state != state and report.state == "silent":
            since = datetime.now() - timedelta(seconds=bed.quiet_s)
            new.append(
                (SILENT, "its monitor or the network has stopped", f"{since:%H:%M:%S}", True)
            )
        elif report.state != state and report.state == "ended" and state:
            new.append(("Night ended", "", f"{datetime.now():%H:%M:%S}", False))
        for title, detail, when, fault in new:
            self.alarms.add(Alarm(f"{bed.title}: {title}", detail, when, fault))
        self._seen[night] = (max((each.number for each in report.alarms), default=0), report.state)

    def _resume(self, bed: Bed) -> None:
        report = bed.report
        plan = BedPlan(report.name, (), report.participant, True, report.published, report.path)
        start_bed(plan, bed.file)
        self.show_all()
