"""Every command with its keys. The menus and the list of shortcuts are both made from it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from math import inf
from typing import TYPE_CHECKING, Any, Literal

from pyqtgraph.Qt import QtCore, QtGui, QtWidgets

from monitor.signals.streams import BACK_IN_BED, LIGHTS_OFF, LIGHTS_ON, OUT_OF_BED
from monitor.ui.kit.theme import THEMES
from monitor.ui.kit.widgets import button, column, plain_label, row
from monitor.ui.night.page import TABS, NightPage
from monitor.ui.review import commands as review

if TYPE_CHECKING:
    from monitor.ui.shell.window import MainWindow

Need = Literal[
    "nothing", "desk", "night", "named night", "night at desk", "running", "marking", "replay",
    "review", "review, once", "live night", "traces",
]  # fmt: skip
MOUSE = (
    ("Zoom the night", "Wheel"),
    ("Pan the night", "Drag"),
    ("See a moment's signal and model", "Click"),
)


@dataclass(frozen=True)
class Command:
    text: str
    keys: str
    """With spaces between alternatives."""
    run: Callable[[Any], object]
    """Takes the window."""
    need: Need = "night at desk"
    """Commands that would show file names need the desk view."""


def _marker(text: str, key: str) -> Command:
    return Command(
        text.capitalize(), key, lambda w: w.page.night.mark(text, _looked_at(w)), "marking"
    )


def _looked_at(window: "MainWindow") -> float | None:
    """A file's markers go where the user is looking. Live, they say what is happening now."""
    page = window.page
    return page.focus.moment_s if page and page.night.replay else None


def _review(text: str, keys: str, run: Callable[[Any], object], repeats: bool) -> Command:
    return Command(
        text, keys, lambda w: run(w.page.review), "review" if repeats else "review, once"
    )


def _tab(index: int) -> Command:
    return Command(TABS[index], f"Ctrl+{index + 1}", lambda w: w.page.tabs.setCurrentIndex(index))


def _theme(name: str) -> Command:
    return Command(f"{name.capitalize()} theme", "", lambda w: w.set_theme(name), "nothing")


MENUS: dict[str, list[Command | None]] = {
    "&File": [
        Command("Start page", "Ctrl+N", lambda w: w.nights.leave(), "named night"),
        Command("Open a recording…", "Ctrl+O", lambda w: w.nights.choose_file(), "desk"),
        Command(
            "Open a night's folder…", "Ctrl+Shift+O", lambda w: w.nights.choose_folder(), "desk"
        ),
        None,
        Command(
            "Save a picture…",
            "Ctrl+P",
            lambda w: w.saver.save_picture(w.page.night, w.page),
            "named night",
        ),
        Command(
            "Save the report…", "Ctrl+R", lambda w: w.saver.save_report(w.page.night), "named night"
        ),
        None,
        Command("Settings…", "Ctrl+,", lambda w: w.remembered.edit(), "desk"),
        None,
        Command("End the night", "Ctrl+E", lambda w: w.nights.end(), "running"),
        Command("Quit", "Ctrl+Q", lambda w: w.close(), "nothing"),
    ],
    "&Night": [
        Command("Hook-up and calibrations", "H", lambda w: w.page.show_hookup(), "live night"),
        Command("Type a note", "M", lambda w: w.page.header.note.setFocus()),
        *map(_marker, (LIGHTS_OFF, LIGHTS_ON, OUT_OF_BED, BACK_IN_BED), ("F5", "F6", "F7", "F8")),
        None,
        Command(
            "Arm or pause the triggers",
            "Ctrl+T",
            lambda w: w.page.header.switch_triggers(),
            "running",
        ),
        Command("Acknowledge alarms", "A", lambda w: w.alarm_bar.acknowledge(), "nothing"),
        Command("Alarm sound…", "", lambda w: w.choose_sound(), "nothing"),
        None,
        Command("Pause or play", "Space", lambda w: w.page.transport.toggle(), "replay"),
        Command("Faster", ".", lambda w: w.page.transport.change_speed(1), "replay"),
        Command("Slower", ",", lambda w: w.page.transport.change_speed(-1), "replay"),
    ],
    "&Signals": [
        Command("Larger", "+ =", lambda w: w.page.traces.change_gain(1), "traces"),
        Command("Smaller", "-", lambda w: w.page.traces.change_gain(-1), "traces"),
        Command("More seconds", "]", lambda w: w.page.traces.change_span(1), "traces"),
        Command("Fewer seconds", "[", lambda w: w.page.traces.change_span(-1), "traces"),
        None,
        Command("Previous channel", "Up", lambda w: w.page.focus.select_next(-1), "night"),
        Command("Next channel", "Down", lambda w: w.page.focus.select_next(1), "night"),
        Command("Scroll up", "PgUp", lambda w: w.page.traces.turn_page(-1), "traces"),
        Command("Scroll down", "PgDown", lambda w: w.page.traces.turn_page(1), "traces"),
    ],
    "&View": [
        Command("Back to now", "N End", lambda w: w.page.back_to_now()),
        Command("Earlier", "Left", lambda w: w.page.step(-1)),
        Command("Later", "Right", lambda w: w.page.step(1)),
        Command("Zoom in", "I", lambda w: w.page.night_view.zoom(0.5)),
        Command("Zoom out", "O", lambda w: w.page.night_view.zoom(2)),
        Command("The whole night", "W", lambda w: w.page.night_view.zoom(inf)),
        None,
        *map(_tab, range(len(TABS))),
        None,
        Command("Bedside view", "B F11", lambda w: w.set_bedside(not w.page.at_bedside), "night"),
        Command("Next theme", "T", lambda w: w.next_theme(), "nothing"),
        *map(_theme, THEMES),
    ],
    "&Review": [
        Command("Review the night", "Ctrl+Return Ctrl+Enter", lambda w: w.start_review()),
    ],
    "&Help": [
        Command(
            "Shortcuts",
            "F1 ?",
            lambda w: ShortcutList(w, reviewing=bool(w.page and w.page.reviewing)).show(),
            "nothing",
        ),
        Command("Tour of the plots", "", lambda w: w.start_tour()),
        Command("About", "", lambda w: w.about(), "nothing"),
    ],
}


REVIEW_MENUS: dict[str, list[Command | None]] = {
    title: [_review(*command) for command in commands] for title, commands in review.KEYS.items()
}


def build_menus(window: "MainWindow") -> dict[str, tuple[QtGui.QAction, Need]]:
    """Fill the menu bar, and return each command's action and need by its text."""
    actions = {}
    menus = {title: window.menuBar().addMenu(title) for title in MENUS}
    menus |= {title: QtWidgets.QMenu(title, window) for title in REVIEW_MENUS}
    for title, commands in (MENUS | REVIEW_MENUS).items():
        if title in REVIEW_MENUS:
            menus["&Review"].addMenu(menus[title])
        for command in commands:
            if command is None:
                menus[title].addSeparator()
                continue
            action = menus[title].addAction(command.text)
            action.setShortcuts([QtGui.QKeySequence(key) for key in command.keys.split()])
            action.setAutoRepeat(command.need in ("night at desk", "traces", "review"))
            action.triggered.connect(partial(_run, command, window))
            window.addAction(action)  # so that its keys work while the menu bar is hidden
            actions[command.text] = (action, command.need)
    return actions


def met_needs(page: NightPage | None) -> dict[Need, bool]:
    """Say which commands are in force. Review has its own keys, and shares few of the desk's."""
    desk = page is None or not page.at_bedside
    reviewing = page is not None and page.reviewing
    begun = page is not None and page.night.begin is None  # a hook-up check offers no more
    monitoring = begun and not reviewing
    running = begun and page is not None and page.night.session.running
    at_desk = monitoring and desk and page is not None and not page.at_hookup
    return {
        "nothing": True,
        "desk": desk,
        "night": monitoring,
        "named night": page is not None and desk,
        "night at desk": at_desk,
        "live night": at_desk and running and page is not None and page.night.replay is None,
        "traces": at_desk or (page is not None and page.at_hookup),
        "running": running,
        "marking": running and monitoring,
        "replay": monitoring and page is not None and page.transport is not None,
        "review": reviewing,
        "review, once": reviewing,  # a key that is held down must not score a run of epochs unseen
    }


def _run(command: Command, window: "MainWindow", *_: object) -> None:
    command.run(window)


class ShortcutList(QtWidgets.QDialog):
    def __init__(self, parent: QtWidgets.QWidget, *, reviewing: bool = False) -> None:
        super().__init__(parent, windowTitle="Shortcuts")
        self.setAttribute(QtCore.Qt.WidgetAttribute.WA_DeleteOnClose)
        native = QtGui.QKeySequence.SequenceFormat.NativeText
        groups = {
            title.lstrip("&"): [
                (command.text, QtGui.QKeySequence(command.keys.split()[0]).toString(native))
                for command in commands
                if command and command.keys
            ]
            for title, commands in (MENUS | REVIEW_MENUS).items()
        } | {"Mouse": list(review.MOUSE if reviewing else MOUSE)}
        columns = []
        desk = (("File", "Signals"), ("Night", "Mouse", "Help"), ("View", "Review"))
        for titles in review.COLUMNS if reviewing else desk:
            lines = []
            for title in titles:
                lines.append(row(None, plain_label(title, "heading"), margins=(0, 10, 0, 2)))
                for text, key in groups[title]:
                    name = plain_label(text.rstrip("…"), "muted")
                    lines.append(row(None, name, None, plain_label(key, "strong"), spacing=24))
            columns.append(column(None, *lines, None, spacing=4))
        closing = row(None, None, button("Close", self.accept))
        column(self, row(None, *columns, spacing=44), closing, margins=(24, 8, 24, 16))
