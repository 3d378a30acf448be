"""Heart rate, breathing, rhythms, mains and a disagreeing electrode, in a few short rows."""

from functools import partial

from pyqtgraph.Qt import QtWidgets

from monitor.history.night import History
from monitor.insights.unavailable import Unavailable
from monitor.insights.vitals import Vitals, VitalsReader
from monitor.settings import Settings
from monitor.ui.kit.paint import LEFT, RIGHT
from monitor.ui.kit.theme import Theme
from monitor.ui.kit.widgets import ElidedLabel, plain_label, plain_tip
from monitor.ui.views.computed import Computed

_INTERVAL_S = 3.0
_UNKNOWN = "–"
_ROWS = {
    "Heart": "Beats a minute over the last few seconds.",
    "Breathing": "Breaths a minute over the last 30 s, with its 95% interval.",
    "Alpha": "The median frequency of the last hour's alpha bursts, with its 95% interval.",
    "Spindle": "The median frequency of the last hour's spindles, with its 95% interval.",
    "Mains": "Hum in the raw signal, and its amplitude where it stands out most.",
    "Disagrees": "This electrode is far from what the others predict for it: check its contact.",
}


class VitalsLabel(QtWidgets.QWidget):
    """A row appears only where the night has something to say, and a dash means unknown."""

    def __init__(self, history: History, theme: Theme) -> None:
        super().__init__()
        self._reader, self._computed = VitalsReader(history), Computed(history, "vitals")
        self.texts: dict[str, str] = {}
        self._rows: dict[str, tuple[QtWidgets.QLabel, QtWidgets.QLabel]] = {}
        grid = QtWidgets.QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setSpacing(2)
        grid.setColumnStretch(1, 1)
        for index, (name, tip) in enumerate(_ROWS.items()):
            caption = plain_label(name, "muted")
            caption.setToolTip(plain_tip(tip))
            self._rows[name] = caption, ElidedLabel(role="warning" * (name == "Disagrees"))
            for place, label in enumerate(self._rows[name]):
                grid.addWidget(label, index, place, RIGHT if place else LEFT)
                label.hide()

    @property
    def busy(self) -> bool:
        return self._computed.busy

    def refresh(self, time_s: float, label: str, settings: Settings) -> None:
        job = partial(self._reader.at, time_s, label)
        self._computed.request(label, job, self._show, interval_s=_INTERVAL_S, time_s=time_s)

    def apply_theme(self, theme: Theme) -> None:
        """Nothing to do: labels follow the window's style sheet."""

    def shutdown(self) -> None:
        self._computed.shutdown()

    def _show(self, vitals: Vitals | Unavailable) -> None:
        # Faint hum comes and goes; its row stays, so that the panel does not jump.
        kept = {"Mains": "none now"} if "Mains" in self.texts else {}
        self.texts = {} if isinstance(vitals, Unavailable) else kept | _texts(vitals)
        for name, (caption, value) in self._rows.items():
            value.setText(self.texts.get(name, ""))
            for label in (caption, value):
                label.setVisible(name in self.texts)


def _texts(vitals: Vitals) -> dict[str, str]:
    texts = {}
    if vitals.has_heart:
        texts["Heart"] = f"{vitals.heart_rate:.0f}/min" if vitals.heart_rate else _UNKNOWN
    if vitals.has_belt:
        texts["Breathing"] = _UNKNOWN
    if rate := vitals.breathing:
        texts["Breathing"] = f"{_with_error(rate.per_minute, rate.low, rate.high)}/min"
    for rhythm in vitals.rhythms:
        texts[rhythm.name] = f"{_with_error(rhythm.frequency, rhythm.low, rhythm.high)} Hz"
    if hum := vitals.mains:
        size = f"{hum.amplitude:.{int(hum.amplitude < 10)}f}"
        texts["Mains"] = f"{hum.nominal} Hz, {size} {hum.unit}"
    if vitals.suspect:
        texts["Disagrees"] = vitals.suspect
    return texts


def _with_error(value: float, low: float, high: float) -> str:
    return f"{value:.1f} ± {max(0.1, (high - low) / 2):.1f}"
