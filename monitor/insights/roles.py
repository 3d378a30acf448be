"""Which channels carry the EEG, the heart and the breath."""

import re

from monitor.history.night import History
from monitor.signals import breathing, heartbeats
from monitor.signals.streams import Kind

_HEART_RATE = re.compile(r"heart.?rate|pulse.?rate|^(hr|h\.r\.?|pulse|bpm)$", re.IGNORECASE)
_FASTEST_HEART_RATE_CHANNEL = 20.0  # a faster "pulse" is a waveform


def labels_of(history: History, kind: Kind, *, min_rate: float = 0.0) -> list[str]:
    return [
        channel.label
        for layout in history.layouts
        for channel in layout.channels
        if channel.kind == kind and layout.rate >= min_rate
    ]


def ecg_label(history: History) -> str | None:
    return next(iter(labels_of(history, "ecg", min_rate=heartbeats.MIN_RATE)), None)


def belt_label(history: History) -> str | None:
    return next(iter(labels_of(history, "resp", min_rate=breathing.MIN_RATE)), None)


def heart_rate_label(history: History) -> str | None:
    """A channel that holds the heart rate itself."""
    for layout in history.layouts:
        for channel in layout.channels:
            slow = layout.stream.rate <= _FASTEST_HEART_RATE_CHANNEL or channel.unit == "bpm"
            if slow and channel.kind == "other" and _HEART_RATE.search(channel.label):
                return channel.label
    return None


def eeg_label(history: History, preferred: str = "") -> str | None:
    """The preferred channel if it is EEG, or else a staged one, or else the first."""
    eeg = labels_of(history, "eeg")
    staged = history.staging.labels if history.staging else ()
    return next((label for label in (preferred, *staged, *eeg) if label in eeg), None)
