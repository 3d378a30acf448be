"""The ward's two pages: all the beds, and one bed."""

import math
import textwrap
from collections.abc import Callable, Sequence
from functools import partial

from pyqtgraph.Qt import QtCore, QtGui, QtWidgets

from monitor.session.ward.watch import Bed
from monitor.ui.kit.paint import CENTRE
from monitor.ui.kit.theme import Theme
from monitor.ui.kit.widgets import (
    ElidedLabel,
    button,
    card,
    column,
    plain_label,
    plain_tip,
    row,
    table,
)
from monitor.ui.ward.tile import HEIGHT_UNITS, LEAST_UNIT_PX, WIDTH_UNITS, Tile
from monitor.ui.ward.wording import SILENT

GAP_PX = 8
SIDE_PX, LINE_LETTERS = 320, 40
EMPTY = (
    "No beds yet\n\nEvery night that is monitored on this computer appears here.\n"
    "Another computer's appears if it was started with --publish."
)


class Grid(QtWidgets.QScrollArea):
    """Makes the tiles as large as they can be. It scrolls only if the smallest do not fit."""

    def __init__(self, open_bed: Callable[[Bed], object]) -> None:
        super().__init__(widgetResizable=True)
        self._open_bed = open_bed
        self.tiles: dict[str, Tile] = {}
        self._arranged: object = None
        self.setFrameShape(QtWidgets.QFrame.Shape.NoFrame)
        self.setWidget(sheet := QtWidgets.QWidget())
        self._layout = QtWidgets.QGridLayout()
        self._layout.setSpacing(GAP_PX)
        self.empty = plain_label(EMPTY, "muted", wrap=True)
        self.empty.setAlignment(CENTRE)
        column(sheet, (self.empty, 1), (self._layout, 1), spacing=0)

    def show_beds(self, beds: Sequence[Bed], theme: Theme) -> None:
        old, self.tiles = self.tiles, {}
        for bed in beds:
            if (tile := old.pop(bed.report.id, None)) is None:
                tile = Tile(bed, theme)
                tile.setCursor(QtCore.Qt.CursorShape.PointingHandCursor)
                tile.clicked.connect(partial(self._open, bed.report.id))
            tile.show_bed(bed, theme)
            self.tiles[bed.report.id] = tile
        for tile in old.values():
            self._layout.removeWidget(tile)
            tile.hide()
            tile.deleteLater()
        self.empty.setVisible(not beds)
        self._arrange()

    def resizeEvent(self, event: QtGui.QResizeEvent) -> None:
        super().resizeEvent(event)
        self._arrange()

    def _open(self, bed_id: str, *_: object) -> None:
        self._open_bed(self.tiles[bed_id].bed)

    def _arrange(self) -> None:
        count, width = len(self.tiles), self.width() - self.verticalScrollBar().sizeHint().width()
        most = max(1, int((width + GAP_PX) // (LEAST_UNIT_PX * WIDTH_UNITS + GAP_PX)))

        def unit(columns: int) -> float:
            rows = max(1, math.ceil(count / columns))
            return min(width / columns / WIDTH_UNITS, self.height() / rows / HEIGHT_UNITS)

        columns = max(range(1, most + 1), key=unit)
        if self._arranged != (arranged := (columns, list(self.tiles))):
            self._arranged = arranged
            for tile in self.tiles.values():
                self._layout.removeWidget(tile)
            for index, tile in enumerate(self.tiles.values()):
                self._layout.addWidget(tile, *divmod(index, columns))


class BedPage(QtWidgets.QWidget):
    """All that the ward knows of a bed that has no window on this computer."""

    def __init__(
        self,
        bed: Bed,
        theme: Theme,
        *,
        back: Callable[[], object],
        resume: Callable[[Bed], object],
        remove: Callable[[Bed], object],
    ) -> None:
        super().__init__()
        self.tile, self.note = Tile(bed, theme), ElidedLabel(role="muted")
        self.tile.setFocusPolicy(QtCore.Qt.FocusPolicy.NoFocus)
        self.back = button("All beds (Esc)", back)
        self.resume = button("Resume the night", lambda: resume(self.tile.bed), role="primary")
        self.remove = button("Remove from the ward", lambda: remove(self.tile.bed))
        self.channels, self.rules = table("Channel", "Signal"), table("Rules")
        self.alarms = table("Alarms tonight")
        for listing in (self.rules, self.alarms):
            listing.setUniformRowHeights(False)
        self._listed: dict[QtWidgets.QTreeWidget, object] = {}
        side = card()
        side.setFixedWidth(SIDE_PX)
        column(side, (self.channels, 3), (self.rules, 1), (self.alarms, 2), margins=(8, 8, 8, 8))
        top = row(None, self.back, (self.note, 1), self.resume, self.remove, spacing=12)
        column(self, top, (row(None, (self.tile, 1), side), 1))

    def show_bed(self, bed: Bed, theme: Theme) -> None:
        report = bed.report
        self.tile.show_bed(bed, theme)
        where = report.path if bed.file else f"On {report.host}, and only watched from here"
        self.note.setText("  ·  ".join(filter(None, [report.participant, where])))
        self.remove.setVisible(bed.over)
        self.resume.setVisible(bed.over and report.state != "ended" and bool(report.path))
        grades = [(*each, theme.grade_colour(each[1])) for each in report.quality.items()]
        self._fill(self.channels, grades)
        self._fill(
            self.rules, [(textwrap.fill(line, LINE_LETTERS), theme.text) for line in report.rules]
        )
        self.rules.setVisible(bool(report.rules))
        alarms = [
            (
                f"{each.when}  {each.title}\n{textwrap.fill(each.detail, LINE_LETTERS)}".strip(),
                each.holds,
            )
            for each in reversed(report.alarms)
        ]
        alarms = [(SILENT, True)] * (report.state == "silent") + alarms or [("None", False)]
        self._fill(
            self.alarms, [(text, theme.danger if on else theme.muted) for text, on in alarms]
        )

    def _fill(self, listing: QtWidgets.QTreeWidget, rows: Sequence[Sequence[str]]) -> None:
        """Each row is its texts, and then the colour of the last."""
        if self._listed.get(listing) == rows:
            return
        self._listed[listing] = rows
        while listing.topLevelItemCount() > len(rows):
            listing.takeTopLevelItem(len(rows))
        for index, (*texts, shade) in enumerate(rows):  # items are kept, and so is the scrolling
            item = listing.topLevelItem(index) or QtWidgets.QTreeWidgetItem(listing)
            for place, text in enumerate(texts):
                item.setText(place, text)
                item.setToolTip(place, plain_tip(text))
            item.setForeground(len(texts) - 1, QtGui.QColor(shade))
