"""Each channel's trace, grade and hum, with what to do about a bad one."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from pyqtgraph.Qt import QtCore, QtGui, QtWidgets

from monitor.insights.mains import Hum, hum_levels
from monitor.signals.channels import ELECTRODE_KINDS
from monitor.signals.streams import Chunk
from monitor.ui.hookup.advice import HIGH_HUM_UV, REMEDIES, SHARED, advise
from monitor.ui.hookup.checklist import Checklist
from monitor.ui.kit.paint import RIGHT, small_font, write
from monitor.ui.kit.settings_fields import name_fields
from monitor.ui.kit.theme import Theme
from monitor.ui.kit.widgets import (
    ElidedLabel,
    button,
    card,
    column,
    plain_label,
    plain_tip,
    row,
    scrolling,
)
from monitor.ui.night.display_status import DisplayStatus, grades, quality_summary, veil
from monitor.ui.night.events import Events
from monitor.ui.night.focus import Focus
from monitor.ui.night.header import Badges
from monitor.ui.night.state import Night
from monitor.ui.signals.view import AXIS_PX, PAD_PX, SignalView

if TYPE_CHECKING:
    from monitor.session.status import Status

SPAN_S = 10
SLOWEST_FAULT_S = 30  # the grader needs this long to tell some noise from EEG
LATEST_NOTICES = 2  # what is awaited, and why it has not come
SIDE_PX, GRADE_PX, HUM_PX = 330, 92, 92
NARROW_PX = 1050  # in a narrower page the advice goes under the traces


class Readings(QtWidgets.QWidget):
    """The grade and hum of each trace, level with it."""

    def __init__(self, signal: SignalView, theme: Theme) -> None:
        super().__init__()
        self._signal, self.theme = signal, theme
        self.grades: dict[str, str] = {}
        self.hums: dict[str, Hum] = {}
        self.setFixedWidth(GRADE_PX + HUM_PX)
        self.setToolTip(plain_tip("The grade, and the mains hum's amplitude before filtering."))

    def paintEvent(self, _event: QtGui.QPaintEvent) -> None:
        theme, channels = self.theme, self._signal.channels
        pitch = (self.height() - AXIS_PX - 2 * PAD_PX) / max(len(channels), 1)
        with QtGui.QPainter(self) as painter:
            for index, channel in enumerate(channels):
                box = QtCore.QRectF(0, PAD_PX + index * pitch, self.width() - 6, pitch)
                if grade := self.grades.get(channel.label):
                    painter.setFont(small_font(1, bold=grade != "good"))
                    text = f"{'●' if grade == 'good' else '○'} {grade}"
                    write(painter, box, text, theme.grade_colour(grade))
                if hum := self.hums.get(channel.label):
                    painter.setFont(small_font(bold=(high := hum.amplitude > HIGH_HUM_UV)))
                    text = f"{hum.amplitude:.0f} {channel.shown_unit}" + f" {hum.nominal} Hz" * high
                    write(painter, box, text, theme.warning if high else theme.muted, RIGHT)


class HookupPage(QtWidgets.QWidget):
    """`proceed` starts the night if this is only a check, and otherwise goes to the desk."""

    def __init__(
        self,
        night: Night,
        focus: Focus,
        events: Events,
        theme: Theme,
        proceed: Callable[[], object],
    ) -> None:
        super().__init__()
        self._night = night
        self._measured: tuple[Chunk, ...] = ()
        self._hums: dict[str, Hum] = {}
        self.signal = SignalView(night, focus, events, theme)
        self.signal.span_s = SPAN_S
        self.readings, self.checklist = Readings(self.signal, theme), Checklist(night)
        self.name, self.badges = ElidedLabel(role="heading"), Badges(night)
        self.verdict = plain_label(role="heading", wrap=True)
        self.detail = plain_label(role="muted", wrap=True)
        self.advice = [
            (plain_label(role="strong", wrap=True), plain_label(wrap=True))
            for _ in (SHARED, *REMEDIES)
        ]
        self.proceed = button("Start the night" if night.begin else "Done", proceed, role="primary")

        traces, captions = card(), [plain_label(text, "muted") for text in ("Grade", "Hum")]
        captions[0].setFixedWidth(GRADE_PX)
        captions[1].setFixedWidth(HUM_PX - 6)
        captions[1].setAlignment(RIGHT)
        column(
            traces,
            row(None, None, *captions, spacing=0, margins=(0, 0, 6, 0)),
            (row(None, (self.signal, 1), self.readings, spacing=0), 1),
            margins=(4, 8, 8, 2),
            spacing=0,
        )
        top = row(
            None, self.name, self.badges, None, self.proceed, margins=(6, 0, 0, 0), spacing=10
        )
        self._side = self._make_side()
        self._body = row(None, (traces, 3), (self._side, 2), spacing=6)
        column(self, top, (self._body, 1), margins=(8, 4, 8, 8), spacing=6)

    def _make_side(self) -> QtWidgets.QScrollArea:
        findings, calibrations, sheet = card(), card(), QtWidgets.QWidget()
        for heading, _ in self.advice:
            heading.setContentsMargins(0, 8, 0, 0)
        lines = [label for pair in self.advice for label in pair]
        column(findings, self.verdict, self.detail, *lines, None, margins=(14, 12) * 2, spacing=2)
        column(calibrations, self.checklist, margins=(14, 12) * 2)
        column(sheet, (findings, 1), calibrations, spacing=6)
        side = scrolling(sheet)
        side.setHorizontalScrollBarPolicy(QtCore.Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        return side

    def resizeEvent(self, _event: QtGui.QResizeEvent) -> None:
        directions = QtWidgets.QBoxLayout.Direction
        across, down = directions.LeftToRight, directions.TopToBottom
        narrow = self.width() < NARROW_PX
        self._body.setDirection(down if narrow else across)
        self._side.widget().layout().setDirection(across if narrow else down)
        self._side.setMaximumWidth(self.width() if narrow else SIDE_PX)

    def apply_theme(self, theme: Theme) -> None:
        self.readings.theme = theme
        self.signal.apply_theme(theme)

    def show_status(self, status: "Status", display: DisplayStatus) -> None:
        night, history, now = self._night, self._night.history, grades(status, display)
        self.name.setText(f"Hook-up: {night.session.source.name}")
        self.badges.show_status(status, display)
        self.signal.set_veil(veil(night, status, display))
        self.checklist.allow(display.flowing)
        if list(map(id, raw := history.raw)) != list(map(id, self._measured)):
            derivations = [item for fit in history.plan.fits for item in fit.chain.derivations]
            self._measured, self._hums = raw, hum_levels(raw, derivations)
        hums = {
            label: hum
            for label, hum in self._hums.items()
            if now.get(label, "") not in ("", "missing")
        }
        self.readings.grades, self.readings.hums = now, hums
        self.readings.update()

        electrodes = [
            label for label, each in history.channels.items() if each.kind in ELECTRODE_KINDS
        ]
        advice = advise(now, hums, electrodes)
        for index, labels in enumerate(self.advice):
            for label, text in zip(
                labels, advice[index] if index < len(advice) else ("", ""), strict=True
            ):
                label.setText(text)
                label.setVisible(bool(text))
        verdict, detail = self._sum_up(status, display, faults=bool(advice))
        self.verdict.setText(verdict)
        self.detail.setText(detail)
        self.detail.setVisible(bool(detail))

    def _sum_up(self, status: "Status", display: DisplayStatus, *, faults: bool) -> tuple[str, str]:
        if not display.flowing:
            notices = self._night.history.notices if display.state in ("waiting", "stalled") else []
            return display.headline, name_fields(
                "\n".join(notices[-LATEST_NOTICES:])
            ) or display.detail
        if faults:
            return "To put right", ""
        if status.time_s < SLOWEST_FAULT_S:
            return "Checking…", f"Good so far. Some faults take {SLOWEST_FAULT_S} s to show."
        why = "" if display.stage else f"There is no stage yet: {display.detail}."
        return quality_summary(status, display), why
