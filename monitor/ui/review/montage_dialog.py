"""Edits a montage. The page follows each change."""

from collections.abc import Callable
from functools import partial

from msgspec.structs import replace
from pyqtgraph.Qt import QtCore, QtWidgets

from monitor.errors import InputError
from monitor.signals.montage import all_channels
from monitor.signals.streams import Stream
from monitor.ui.kit.widgets import button, column, plain_label, row
from monitor.ui.review.montages import Montage, usual_trace
from monitor.ui.review.rows import Rows

# Each of a trace's fields, with its heading and, for a number, what 0 means.
FIELDS = {
    "channel": ("Channel", ""),
    "reference": ("Reference", ""),
    "scale": ("Scale bar", "automatic"),
    "highpass": ("High-pass, Hz", "off"),
    "lowpass": ("Low-pass, Hz", "off"),
    "notch": ("Mains notch", ""),
    "negative_up": ("Negative up", ""),
}


class _Number(QtWidgets.QDoubleSpinBox):
    def textFromValue(self, value: float) -> str:
        return self.locale().toString(value, "g", 9)


class MontageDialog(QtWidgets.QDialog):
    """Cancelling restores the montage as it was."""

    def __init__(
        self,
        parent: QtWidgets.QWidget,
        rows: Rows,
        streams: tuple[Stream, ...],
        save: Callable[[Montage], None],
    ) -> None:
        super().__init__(parent, windowTitle="Montage")
        self.setAttribute(QtCore.Qt.WidgetAttribute.WA_DeleteOnClose)
        self._rows, self._save, before = rows, save, rows.montage
        self._channels = {item.channel.label: item for item in all_channels(streams)}
        self.table = QtWidgets.QTableWidget(0, len(FIELDS), showGrid=False, tabKeyNavigation=False)
        self.table.setHorizontalHeaderLabels([heading for heading, _ in FIELDS.values()])
        self.table.horizontalHeader().setSectionResizeMode(QtWidgets.QHeaderView.ResizeMode.Stretch)
        self.table.horizontalHeader().setHighlightSections(False)
        self.table.setSelectionBehavior(self.table.SelectionBehavior.SelectRows)
        self.table.setSelectionMode(self.table.SelectionMode.SingleSelection)
        self.table.currentCellChanged.connect(lambda index, *_: rows.choose(index))
        self.name = QtWidgets.QLineEdit(before.name, maxLength=60)
        self.problem = plain_label(role="danger", wrap=True)
        moves = (("Up", partial(self.move_row, -1)), ("Down", partial(self.move_row, 1)))
        actions = (("Add", self.add_row), ("Remove", self.remove_row), *moves)
        closing = (
            button("Save", self.save, tip="Keep it for other nights"),
            button("Cancel", self.reject),
            button("Use", self.accept, role="primary"),
        )
        foot = row(None, *(button(*each) for each in actions), None, plain_label("Name"), self.name)
        for each in closing:
            foot.addWidget(each)
        column(self, (self.table, 1), self.problem, foot, margins=(12, 12, 12, 12))
        self.rejected.connect(partial(rows.use, before))
        self.resize(960, 440)
        self._fill(rows.chosen)

    def add_row(self) -> None:
        traces, place = list(self._rows.traces), self._rows.chosen + 1
        used = {name for trace in traces for name in (trace.channel, trace.reference)}
        label = min(self._channels, key=used.__contains__)
        traces.insert(place, usual_trace(self._channels[label]))
        self._use(traces, place)

    def remove_row(self) -> None:
        traces, place = list(self._rows.traces), self._rows.chosen
        if len(traces) > 1:
            del traces[place]
            self._use(traces, min(place, len(traces) - 1))

    def move_row(self, step: int) -> None:
        traces, place = list(self._rows.traces), self._rows.chosen
        if 0 <= place + step < len(traces):
            traces.insert(place + step, traces.pop(place))
            self._use(traces, place + step)

    def save(self) -> None:
        try:
            self._save(replace(self._rows.montage, name=" ".join(self.name.text().split())))
        except (InputError, OSError) as error:
            self.problem.setText(f"Not saved: {error}")
        else:
            self.accept()

    def _use(self, traces: list, chosen: int) -> None:
        self._rows.use(replace(self._rows.montage, traces=tuple(traces)))
        self._fill(chosen)

    def _fill(self, chosen: int) -> None:
        self.table.setRowCount(len(self._rows.traces))
        for index in range(len(self._rows.traces)):
            for place, field in enumerate(FIELDS):
                self.table.setCellWidget(index, place, self._editor(index, field))
        self.table.selectRow(chosen)
        self._rows.choose(chosen)

    def _editor(self, index: int, field: str) -> QtWidgets.QWidget:
        value, change = getattr(self._rows.traces[index], field), partial(self._set, index, field)
        if isinstance(value, bool):
            editor = QtWidgets.QCheckBox(checked=value)
            editor.setStyleSheet("QCheckBox { margin-left: 48px; }")
            editor.toggled.connect(change)
        elif isinstance(value, str):
            editor = QtWidgets.QComboBox()
            labels = [*[""] * (field == "reference"), *self._channels, value]
            editor.addItems(list(dict.fromkeys(labels)))
            editor.setCurrentText(value)
            editor.currentTextChanged.connect(change)
        else:
            editor = _Number(decimals=6, maximum=1e9, keyboardTracking=False)
            editor.setSpecialValueText(FIELDS[field][1])
            editor.setStepType(editor.StepType.AdaptiveDecimalStepType)
            editor.setValue(value)
            editor.valueChanged.connect(change)
        editor.setAccessibleName(FIELDS[field][0])
        return editor

    def _set(self, index: int, field: str, value: object) -> None:
        traces, before = (
            list(self._rows.traces),
            self._channels.get(self._rows.traces[index].channel),
        )
        traces[index] = trace = replace(traces[index], **{field: value})
        after = self._channels.get(trace.channel)
        if after and not (before and before.channel.kind == after.channel.kind):
            traces[index] = usual_trace(after)  # another kind of signal needs other settings
            QtCore.QTimer.singleShot(0, partial(self._fill, index))
        crossed = 0 < trace.lowpass <= trace.highpass
        self.problem.setText(f"{trace.label}: the filters leave no band between them." * crossed)
        self._rows.use(replace(self._rows.montage, traces=tuple(traces)))
