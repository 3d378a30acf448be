"""The channel and the moment that the user is looking at."""

from pyqtgraph.Qt import QtCore

from monitor.ui.night.state import Night


class Focus(QtCore.QObject):
    """Shared by the panels of one night."""

    changed = QtCore.Signal()

    def __init__(self, night: Night) -> None:
        super().__init__()
        self._history = night.history
        self._label: str | None = None
        self.moment_s: float | None = None
        """A moment in the past, or None for now."""

    @property
    def time_s(self) -> float:
        now_s = self._history.now_s
        return now_s if self.moment_s is None else min(self.moment_s, now_s)

    @property
    def label(self) -> str | None:
        """The chosen channel; or else a staged one, an EEG, or the first."""
        channels, staging = self._history.channels, self._history.staging
        eeg = (label for label, channel in channels.items() if channel.kind == "eeg")
        wishes = (self._label, *(staging.labels if staging else ()), *eeg, *channels)
        return next((label for label in wishes if label in channels), None)

    def select(self, label: str) -> None:
        self._label = label
        self.changed.emit()

    def select_next(self, step: int) -> None:
        labels, label = list(self._history.channels), self.label
        if label in labels:
            self.select(labels[min(max(labels.index(label) + step, 0), len(labels) - 1)])

    def look_at(self, time_s: float | None) -> None:
        """Look at a moment. None, or one that is still to come, means now."""
        past = time_s is not None and time_s < self._history.now_s
        self.moment_s = max(time_s or 0.0, 0.0) if past else None
        self.changed.emit()
