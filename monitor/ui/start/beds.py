"""Asks whose the ticked streams are, when they could be several sleepers'."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from pyqtgraph.Qt import QtWidgets

from monitor.session.ward.launch import BedPlan
from monitor.ui.kit.widgets import ElidedLabel, button, column, plain_label, row

if TYPE_CHECKING:
    from monitor.lsl.discovery import FoundStream

ONE_SLEEPER, SEVERAL_BEDS = 2, 3
"""What the dialog returns, besides Qt's 0 for Cancel."""
UNCHOSEN, EVERY_BED = -1, -2


def possible_beds(streams: Sequence["FoundStream"]) -> list["FoundStream"]:
    """Return the streams of which each could be another sleeper's EEG."""
    from monitor.lsl.choice import is_eeg

    # A headset has no channels until it is connected.
    if eeg := [stream for stream in streams if is_eeg(stream) or not stream.channels]:
        return eeg
    signals = [stream for stream in streams if stream.rate and stream.format != "string"]
    types = Counter(stream.type for stream in signals)
    return [stream for stream in signals if types[stream.type] > 1]


class BedsDialog(QtWidgets.QDialog):
    """Each of `leads` can have a bed, and the other `streams` are shared out among those."""

    def __init__(
        self,
        parent: QtWidgets.QWidget,
        leads: Sequence["FoundStream"],
        streams: Sequence["FoundStream"],
    ) -> None:
        super().__init__(parent, windowTitle="One sleeper, or several?")
        self._leads, self._others = leads, [each for each in streams if each not in leads]
        self.names = [QtWidgets.QLineEdit(name, maxLength=60) for name in _names(leads)]
        self.codes = [QtWidgets.QLineEdit(placeholderText="optional") for _ in leads]
        self.owners = [self._owner_box(stream) for stream in self._others]
        grid = QtWidgets.QGridLayout()
        for place, text in enumerate(("Stream", "Bed's name", "Participant code")):
            grid.addWidget(plain_label(text, "muted"), 0, place)
            grid.setColumnMinimumWidth(place, 170 if place else 280)
            grid.setColumnStretch(place, 1)
        lines = [*zip(self.names, self.codes, strict=True), *zip(self.owners)]
        for index, (stream, fields) in enumerate(zip([*leads, *self._others], lines, strict=True)):
            for place, field in enumerate([ElidedLabel(stream.selector), *fields]):
                grid.addWidget(field, index + 1, place)
        self.problem = plain_label(role="warning")
        self.one = button("They are one sleeper's", lambda: self.done(ONE_SLEEPER))
        self.several = button(
            f"Start {len(leads)} beds", lambda: self.done(SEVERAL_BEDS), role="primary"
        )
        text = "Each bed gets its own night and recording, and the ward shows them all."
        column(
            self,
            plain_label("Do these streams belong to one sleeper?", "heading"),
            plain_label(text, "muted"),
            grid,
            self.problem,
            row(None, button("Cancel", self.reject), None, self.one, self.several),
            margins=(20, 16, 20, 16),
            spacing=12,
        )
        for field in (*self.names, *self.codes):
            field.textChanged.connect(self._check)
        for box in self.owners:
            box.currentIndexChanged.connect(self._check)
        self._check()

    def plans(self, *, record: bool, publish: bool, settings: str) -> list[BedPlan]:
        plans = []
        for index, (lead, name, code) in enumerate(
            zip(self._leads, self.names, self.codes, strict=True)
        ):
            own = zip(self._others, self.owners, strict=True)
            streams = [
                lead,
                *(each for each, box in own if box.currentData() in (index, EVERY_BED)),
            ]
            selectors = tuple(stream.selector for stream in streams)
            who = (name.text().strip(), selectors, code.text().strip())
            plans.append(BedPlan(*who, record, publish, settings=settings))
        return plans

    def _owner_box(self, stream: "FoundStream") -> QtWidgets.QComboBox:
        """Only a stream of the same device, or the same replay, is given a bed unasked."""
        box = QtWidgets.QComboBox()
        box.addItem("Choose its bed…", UNCHOSEN)
        for index, name in enumerate(self.names):
            box.addItem(name.text(), index)
            name.textChanged.connect(partial(box.setItemText, index + 1))
        if not stream.rate:
            box.addItem("Every bed", EVERY_BED)
        same = [at for at, lead in enumerate(self._leads) if _device(lead) == _device(stream)]
        if stream.source_id and len(same) == 1:
            box.setCurrentIndex(same[0] + 1)
        return box

    def _check(self) -> None:
        names = [field.text().strip().casefold() for field in self.names]
        codes = [code for field in self.codes if (code := field.text().strip().casefold())]
        problem = ""
        if not all(names) or len(set(names)) < len(names):
            problem = "Give each bed a name of its own."
        elif len(set(codes)) < len(codes):
            problem = "Two beds have the same participant."
        elif any(box.currentData() == UNCHOSEN for box in self.owners):
            problem = "Choose a bed for each of the other streams."
        self.problem.setText(problem)
        self.several.setEnabled(not problem)


def _device(stream: "FoundStream") -> tuple[str, str]:
    from monitor.lsl.replay import ReplayPart

    return stream.host, part.token if (part := ReplayPart.of(stream)) else stream.source_id


def _names(leads: Sequence["FoundStream"]) -> list[str]:
    """Offer the streams' own names, unless two are the same."""
    names = [lead.name for lead in leads]
    return names if len(set(names)) == len(names) else [f"Bed {n + 1}" for n in range(len(names))]
