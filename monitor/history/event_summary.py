"""How often each type of event occurs in each channel and stage, and its mean measures."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from monitor.history.event_markers import edited_events
from monitor.history.night import History
from monitor.history.review import Review
from monitor.sleep.events.event import AROUSAL, SleepEvent
from monitor.sleep.stages import EPOCH_S, STAGES, WAKE
from monitor.sleep.statistics import arousal_index

MEANS = ("duration_s", "amplitude_uv", "frequency_hz", "slope_uv_per_s", "slow_wave_phase_deg")


@dataclass(frozen=True)
class EventSummary:
    """One type of event, in one channel and stage.

    Arousals and eye movements are the sleeper's: the first have no channel, and the others all the
    eye leads.
    """

    type: str
    channel: str
    stage: str
    minutes: float
    """Those in bed that were searched, and hold no marked artefact."""
    events: list[SleepEvent]

    @property
    def density(self) -> float:
        """Events a minute."""
        return len(self.events) / self.minutes

    def mean(self, measure: str) -> float:
        """Return the mean of one of `MEANS`: a phase's is circular, and a slope's has no sign."""
        values = np.array(
            [v for event in self.events if (v := getattr(event, measure)) is not None]
        )
        if not len(values):
            return math.nan
        if measure.endswith("_deg"):
            return float(np.angle(np.exp(1j * np.radians(values)).sum(), deg=True))
        return float(np.abs(values).mean())


def events_of(history: History, night: Review) -> list[SleepEvent]:
    """Return the events that the night's numbers rest on: those detected, as they were edited."""
    return edited_events(history, night.scoring, len(night.live) * EPOCH_S)


def summarise_events(history: History, night: Review) -> Iterator[EventSummary]:
    """Yield a summary for each type, channel and stage that was searched at all."""
    stages, every = np.repeat(night.stages_in_bed, EPOCH_S), events_of(history, night)
    for kind, channels in history.searched.groups:
        parts = [_searched(history, night, every, kind, channel) for channel in channels]
        searched = np.any([flags for flags, _ in parts], axis=0)
        events = [event for _, own in parts for event in own]
        for code, stage in enumerate(STAGES):
            if seconds := int((searched & (stages == code)).sum()):
                found = [event for event in events if stages[int(event.onset_s)] == code]
                yield EventSummary(kind, ", ".join(channels), stage, seconds / 60, found)


def detected_arousal_index(history: History, night: Review, stages: np.ndarray) -> float:
    """Return the detected arousals in an hour of the sleep that was searched for them."""
    if (AROUSAL, "") not in history.searched.pairs:
        return math.nan
    searched, events = _searched(history, night, events_of(history, night), AROUSAL, "")
    shares = searched.reshape(-1, EPOCH_S).mean(axis=1)[stages > WAKE]
    if not shares.any():
        return math.nan
    return arousal_index(stages, [event.onset_s for event in events]) / float(shares.mean())


def _searched(
    history: History, night: Review, events: list[SleepEvent], kind: str, channel: str
) -> tuple[np.ndarray, list[SleepEvent]]:
    """Mark the seconds that count, and return them with the events that begin outside artefacts."""
    seconds = len(night.live) * EPOCH_S
    marked = night.scoring.artefact_seconds(channel, seconds)
    found = [
        event
        for event in events
        if event.type == kind
        and channel in ("", event.channel)
        and 0 <= event.onset_s < seconds
        and not marked[int(event.onset_s)]
    ]
    return history.searched.between(kind, channel, 0, seconds) & ~marked, found
