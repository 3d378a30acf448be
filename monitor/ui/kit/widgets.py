"""Small building blocks for the panels."""

import html
from collections.abc import Callable
from typing import TypeAlias

from pyqtgraph.Qt import QtCore, QtGui, QtWidgets

from monitor.ui.kit.paint import write

FIRST_SIZE = QtCore.QSize(1440, 900)  # of a window that has no remembered one

Part: TypeAlias = QtWidgets.QWidget | QtWidgets.QLayout
# A part, a part and its stretch, or None for stretching space.
Item: TypeAlias = Part | tuple[Part, int] | None


def set_role(widget: QtWidgets.QWidget, role: str) -> None:
    """Change which of the style sheet's rules apply to a widget and its children."""
    if widget.property("role") != role:
        widget.setProperty("role", role)
        for each in (widget, *widget.findChildren(QtWidgets.QWidget)):
            each.style().unpolish(each)
            each.style().polish(each)
        widget.update()


def plain_label(text: str = "", role: str = "", *, wrap: bool = False) -> QtWidgets.QLabel:
    """A label that never reads its text as markup, and that follows the theme by its role.

    The roles are `muted`, `strong`, `heading`, `title`, `warning` and `danger`.
    """
    label = QtWidgets.QLabel()
    label.setTextFormat(QtCore.Qt.TextFormat.PlainText)
    label.setText(text)
    label.setProperty("role", role)
    label.setWordWrap(wrap)
    return label


def plain_tip(text: str) -> str:
    """Make text safe for a tooltip, which Qt would otherwise read as markup."""
    return f"<p style='white-space:pre'>{html.escape(text)}</p>" if text else ""


def button(
    text: str, action: Callable[[], object], *, tip: str = "", role: str = ""
) -> QtWidgets.QPushButton:
    """A button that a click does not give the keyboard, so that Space cannot press it again."""
    made = QtWidgets.QPushButton(text)
    made.setProperty("role", role)
    made.setToolTip(plain_tip(tip))
    made.setFocusPolicy(QtCore.Qt.FocusPolicy.TabFocus)
    made.setAutoDefault(False)
    made.clicked.connect(lambda *_: action())
    return made


def mouse_button(text: str, action: Callable[[], object], tip: str = "") -> QtWidgets.QPushButton:
    """A button that never has the keyboard, so that no stray key can press it."""
    made = button(text, action, tip=tip)
    made.setFocusPolicy(QtCore.Qt.FocusPolicy.NoFocus)
    return made


def scrolling(inner: QtWidgets.QWidget, *, clear: bool = False) -> QtWidgets.QScrollArea:
    """Hold a widget that a screen may be too low for. If `clear`, what lies behind shows."""
    area = QtWidgets.QScrollArea(widgetResizable=True)
    area.setFrameShape(QtWidgets.QFrame.Shape.NoFrame)
    area.setWidget(inner)
    for part in (inner, area.viewport()) if clear else ():
        part.setAutoFillBackground(False)
    return area


def card() -> QtWidgets.QFrame:
    made = QtWidgets.QFrame()
    made.setProperty("role", "card")
    return made


def table(*headers: str) -> QtWidgets.QTreeWidget:
    """A flat list with columns."""
    made = QtWidgets.QTreeWidget()
    made.setHeaderLabels(headers)
    made.setRootIsDecorated(False)
    made.setUniformRowHeights(True)
    made.setSelectionMode(QtWidgets.QAbstractItemView.SelectionMode.NoSelection)
    return made


def row(
    parent: QtWidgets.QWidget | None,
    *items: Item,
    margins: tuple[int, ...] = (0, 0, 0, 0),
    spacing: int = 8,
) -> QtWidgets.QBoxLayout:
    """Lay items out from left to right, in `parent` if there is one."""
    layout = QtWidgets.QHBoxLayout() if parent is None else QtWidgets.QHBoxLayout(parent)
    layout.setContentsMargins(*margins)
    layout.setSpacing(spacing)
    for item in items:
        part, stretch = item if isinstance(item, tuple) else (item, 0)
        if part is None:
            layout.addStretch(1)
        elif isinstance(part, QtWidgets.QLayout):
            layout.addLayout(part, stretch)
        else:
            layout.addWidget(part, stretch)
    return layout


def column(
    parent: QtWidgets.QWidget | None,
    *items: Item,
    margins: tuple[int, ...] = (0, 0, 0, 0),
    spacing: int = 8,
) -> QtWidgets.QBoxLayout:
    """As `row`, from top to bottom."""
    layout = row(parent, *items, margins=margins, spacing=spacing)
    layout.setDirection(QtWidgets.QBoxLayout.Direction.TopToBottom)
    return layout


def pointer(event: QtGui.QMouseEvent | QtGui.QWheelEvent) -> QtCore.QPointF:
    """Where a mouse event happened, in Qt 5 and 6."""
    return event.position() if hasattr(event, "position") else event.localPos()


class ElidedLabel(QtWidgets.QLabel):
    """One line of plain text that never widens the window. Hovering shows it whole."""

    def __init__(self, text: str = "", role: str = "") -> None:
        super().__init__()
        self.setTextFormat(QtCore.Qt.TextFormat.PlainText)
        self.setProperty("role", role)
        self.setText(text)

    def setText(self, text: str) -> None:
        if (line := " ".join(text.splitlines())) != self.text():
            super().setText(line)
            self.setToolTip(plain_tip(text))

    def minimumSizeHint(self) -> QtCore.QSize:
        return QtCore.QSize(0, super().minimumSizeHint().height())

    def paintEvent(self, _event: QtGui.QPaintEvent) -> None:
        shade = self.palette().color(self.foregroundRole()).name()
        with QtGui.QPainter(self) as painter:
            box = QtCore.QRectF(self.rect()).adjusted(0, 0, 1, 0)
            write(painter, box, self.text(), shade, self.alignment())


class Pill(QtWidgets.QLabel):
    """A word in a coloured outline, hidden while it is empty."""

    def __init__(self) -> None:
        super().__init__()
        self.setTextFormat(QtCore.Qt.TextFormat.PlainText)
        self.setSizePolicy(QtWidgets.QSizePolicy.Policy.Fixed, QtWidgets.QSizePolicy.Policy.Fixed)
        self.hide()

    def say(self, text: str, tone: str) -> None:
        self.setText(text)
        set_role(self, f"pill-{tone}")
        self.setVisible(bool(text))
