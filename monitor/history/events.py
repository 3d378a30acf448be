"""The night's spindles, slow waves, arousals and eye movements."""

from bisect import bisect_left, bisect_right
from operator import attrgetter

from monitor.history.night import History
from monitor.pipeline.detection import EVENTS
from monitor.sleep.events.arousals import LONGEST_S
from monitor.sleep.events.event import SleepEvent

_TIME = attrgetter("time_s")
_LATEST_S = LONGEST_S + 2  # no event is reported longer than this after its onset


def events_between(
    history: History, start_s: float = 0.0, end_s: float = float("inf")
) -> list[SleepEvent]:
    """Return the events that overlap a span, in the order of their onsets."""
    events = history.records.get(EVENTS, [])
    first = bisect_left(events, start_s, key=_TIME)
    near = events[first : bisect_right(events, end_s + _LATEST_S, key=_TIME)]
    found = (event for event in near if event.onset_s < end_s and event.end_s > start_s)
    return sorted(found, key=attrgetter("onset_s"))
