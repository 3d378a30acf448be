"""Dresses Qt's own widgets in a theme."""

from dataclasses import asdict
from string import Template

from pyqtgraph.Qt import QtGui, QtWidgets

from monitor.ui.kit.theme import Theme

SHEET = Template("""
QToolTip { color: $text; background: $raised; border: 1px solid $grid; padding: 4px; }
QMenuBar { background: $background; color: $muted; padding: 2px 4px 0 4px; }
QMenuBar::item { padding: 3px 8px; border-radius: 4px; }
QMenuBar::item:selected, QMenu::item:selected { background: $grid; color: $text; }
QMenu { background: $raised; color: $text; border: 1px solid $grid; padding: 4px; }
QMenu::item:disabled { color: $muted; }
QMenu::separator { height: 1px; background: $grid; margin: 4px; }

QFrame[role=card] { background: $panel; border-radius: 8px; }
QFrame[role=offer] { background: $raised; }
QFrame[role=tour] { background: $panel; border: 1px solid $accent; border-radius: 8px; }
QFrame[role=fault] { background: $danger; }
QFrame[role=notice] { background: $warning; }
QFrame[role=drop] { border: 1px dashed $muted; border-radius: 8px; }
QFrame[role=fault] QLabel, QFrame[role=notice] QLabel { color: $panel; }

QLabel[role=muted] { color: $muted; }
QLabel[role=warning] { color: $warning; }
QLabel[role=danger] { color: $danger; }
QLabel[role=strong] { font-weight: bold; }
QLabel[role=heading] { font-weight: bold; font-size: ${heading}pt; }
QLabel[role=title] { font-weight: bold; font-size: ${title}pt; }
VitalsLabel ElidedLabel { qproperty-alignment: 'AlignRight | AlignVCenter'; }
Pill { border: 1px solid; border-radius: 10px; padding: 3px 6px; font-weight: bold; }
QLabel[role=pill-good] { color: $good; border-color: $good; }
QLabel[role=pill-warning] { color: $warning; border-color: $warning; }
QLabel[role=pill-muted] { color: $muted; border-color: $muted; }
QLabel[role=pill-danger] { color: $panel; background: $danger; border-color: $danger; }
QLabel[role=pill-accent] { color: $panel; background: $accent; border-color: $accent; }

QPushButton {
    color: $text; background: $raised; border: 1px solid $grid; border-radius: 5px;
    padding: 5px 12px;
}
QPushButton:hover, QPushButton:focus { border-color: $accent; outline: none; }
QPushButton:pressed { background: $grid; }
QPushButton[role=primary] { color: $panel; background: $accent; font-weight: bold; }
QPushButton[role=primary]:hover, QPushButton[role=primary]:focus { border-color: $text; }
QPushButton[role=armed] { color: $panel; background: $warning; font-weight: bold; }
QPushButton:disabled { color: $muted; background: transparent; font-weight: normal; }
QPushButton::menu-indicator { width: 0; }
QLineEdit {
    color: $text; background: $panel; border: 1px solid $grid; border-radius: 5px; padding: 5px;
}
QLineEdit:focus { border-color: $accent; }
QLineEdit:disabled { color: $muted; background: transparent; }
QLineEdit[role=wrong] { border-color: $danger; }
QCheckBox::indicator:unchecked, QTreeView::indicator:unchecked {
    width: 12px; height: 12px; border: 1px solid $muted; border-radius: 3px;
}

QTabWidget::pane { background: $panel; border: none; }
QTabBar { qproperty-drawBase: 0; }
QTabBar::tab { color: $muted; padding: 6px 14px; border-bottom: 2px solid transparent; }
QTabBar::tab:hover { color: $text; }
QTabBar::tab:selected { color: $text; border-bottom-color: $accent; }
QSplitter::handle { background: $background; }
QTreeView { background: transparent; border: none; outline: none; }
QTreeView::item { padding: 3px 2px; }
SidePanel QTreeView::item { padding: 1px 2px; }
QTreeView::item:focus, QTreeView::item:hover { background: $raised; }
QHeaderView { background: transparent; }
QHeaderView::section {
    color: $muted; background: $panel; border: none; border-bottom: 1px solid $grid; padding: 4px;
}
QScrollBar { background: transparent; }
QScrollBar:vertical { width: 10px; }
QScrollBar:horizontal { height: 10px; }
QScrollBar::handle {
    background: $grid; border-radius: 3px; margin: 2px; min-height: 24px; min-width: 6px;
}
QScrollBar::handle:hover { background: $muted; }
QScrollBar::add-line, QScrollBar::sub-line { width: 0; height: 0; }
QScrollBar::add-page, QScrollBar::sub-page { background: none; }
QSlider::groove:horizontal { height: 4px; background: $grid; border-radius: 2px; }
QSlider::sub-page:horizontal { background: $accent; border-radius: 2px; }
QSlider::handle:horizontal { background: $text; width: 12px; margin: -4px 0; border-radius: 6px; }
""")


def apply_style(window: QtWidgets.QWidget, theme: Theme) -> None:
    """Style a window and its dialogs. Styling the application is several times slower."""
    app = QtWidgets.QApplication.instance()
    size = app.font().pointSizeF()
    sheet = SHEET.substitute(asdict(theme), heading=f"{size * 1.3:g}", title=f"{size * 2.4:g}")
    if app.style().objectName().lower() != "fusion":
        app.setStyle("Fusion")
    palette = QtGui.QPalette(QtGui.QColor(theme.raised), QtGui.QColor(theme.background))
    for shade, roles in (
        (theme.text, ("WindowText", "Text", "ButtonText", "ToolTipText", "BrightText")),
        (theme.panel, ("Base", "HighlightedText")),
        (theme.raised, ("AlternateBase", "ToolTipBase")),
        (theme.accent, ("Highlight", "Link")),
        (theme.muted, ("PlaceholderText",)),
    ):
        for role in roles:
            palette.setColor(getattr(QtGui.QPalette.ColorRole, role), QtGui.QColor(shade))
    app.setPalette(palette)
    window.setStyleSheet(sheet)
