"""The response that a marker evokes, trial by trial, from the matrix-normal model."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from monitor.bayes.evoked import EvokedModel
from monitor.history.night import History
from monitor.insights.common_rate import FAST_FROM_HZ, FASTEST_RATE, SETTLING_SAMPLES, read_at
from monitor.insights.unavailable import NO_SIGNAL, Unavailable
from monitor.pipeline.results import Layout
from monitor.signals.quality import FLAT, LOOSE, RAILED

MOST_SITES = 32
CUES, SHAM_CUES = "cue (rules)", "sham cue (rules)"
"""What the rules' cues are called among the markers."""
NO_MARKERS = Unavailable("There are no markers yet. They come from the source, or your notes.")

_FAST_S, _SLOW_S = (-0.2, 1.0), (-5.0, 20.0)
_CUE_S = (-1.0, 2.5)  # the slow wave that a cue met, and the two after it
_SLOW_RATE = 4.0
_TRIAL_WAIT_S = 2.0  # a trial waits this long for its signal and its grades
_SPOILT_SHARE = 0.2


@dataclass(frozen=True)
class Response:
    """Each trial has its mean before the marker removed."""

    marker: str
    labels: tuple[str, ...]
    """The sites, the chosen channel first."""
    unit: str
    time_s: np.ndarray
    mean: np.ndarray
    """`(sites, times)`, with its pointwise 95% band from `low` to `high`."""
    low: np.ndarray
    high: np.ndarray
    trials: int
    skipped: int
    """Trials left out, because a site was missing, flat, railed or loose."""


def marker_counts(history: History) -> dict[str, int]:
    """How often each text has been marked, the rules' cues and then the commonest first."""
    texts = (marker.text for marker in list(history.markers) if marker.kind != "control")
    cues = {name: len(times) for name in (CUES, SHAM_CUES) if (times := _times(history, name))}
    return cues | dict(Counter(texts).most_common())


def _times(history: History, text: str) -> set[float]:
    if text in (CUES, SHAM_CUES):
        cues = (event for event in list(history.triggers) if event.action == "cue")
        return {cue.time_s for cue in cues if cue.sham == (text == SHAM_CUES)}
    return {marker.time_s for marker in list(history.markers) if marker.text == text}


class Responses:
    """Gathers one marker's trials, on a channel and up to 31 more of its kind and stream."""

    def __init__(self, history: History, marker: str, label: str) -> None:
        self._history, self.marker, self.label = history, marker, label
        self._source: tuple[int, int, Layout] | None = None

    def update(self) -> Response | Unavailable:
        history = self._history
        if self.label not in history.channels:
            return NO_SIGNAL
        source = (history.generation, history.revision, history.layout_of(self.label))
        if source != self._source:
            self._source = source
            self._plan(source[-1])
        ready_s = (
            history.duration_s - self._time_s[-1] - SETTLING_SAMPLES / self._rate - _TRIAL_WAIT_S
        )
        marked = _times(history, self.marker)
        while due := sorted(time_s for time_s in marked - self._seen if time_s <= ready_s):
            for time_s in due:
                self._add(time_s)
            # A site that spoils trial after trial is dropped, and the trials are taken again.
            kept = self._spoilt <= _SPOILT_SHARE * len(self._seen)
            if not kept.all():
                self._restart([site for site, keep in zip(self._sites, kept, strict=True) if keep])

        if (trials := self._model.n_trials) < 2:
            return Unavailable(f"A response needs two clean trials of “{self.marker}”.")
        posterior = self._model.posterior()
        return Response(
            self.marker,
            tuple(self._sites),
            history.channels[self.label].shown_unit,
            self._time_s,
            posterior.mean,
            *posterior.interval(),
            trials,
            len(self._seen) - trials,
        )

    def _plan(self, layout: Layout) -> None:
        chosen = self._history.channels[self.label]
        fast = layout.rate >= FAST_FROM_HZ and chosen.kind not in ("resp", "other")
        self._rate = min(layout.rate, FASTEST_RATE if fast else _SLOW_RATE)
        fast_s = _CUE_S if self.marker in (CUES, SHAM_CUES) else _FAST_S
        before, after = (round(edge * self._rate) for edge in (fast_s if fast else _SLOW_S))
        self._time_s = np.arange(min(before, -1), max(after, 1) + 1) / self._rate
        alike = [
            channel.label
            for channel in layout.channels
            if (channel.kind, channel.shown_unit) == (chosen.kind, chosen.shown_unit)
            and channel.label != self.label
            and chosen.kind != "other"
        ]
        self._restart([self.label, *alike[:: 1 + len(alike) // MOST_SITES][: MOST_SITES - 1]])

    def _restart(self, sites: list[str]) -> None:
        self._sites, self._spoilt = sites, np.zeros(len(sites))
        self._seen: set[float] = set()
        self._model = EvokedModel(len(sites), len(self._time_s))

    def _add(self, marked_s: float) -> None:
        self._seen.add(marked_s)
        start_s, end_s = marked_s + self._time_s[[0, -1]]
        trial = read_at(self._history, self._sites, start_s, len(self._time_s), self._rate).T
        grades = self._history.quality(self._sites, int(start_s), int(end_s) + 1)
        bad = np.isnan(trial).any(axis=1) | np.isin(grades, (FLAT, RAILED, LOOSE)).any(axis=0)
        if not bad.any():
            self._model.add(trial - trial[:, self._time_s < 0].mean(axis=1, keepdims=True))
        elif not bad[0]:
            self._spoilt += bad
