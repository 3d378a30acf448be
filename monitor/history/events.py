"""The night's spindles, slow waves, arousals and eye movements."""

from bisect import bisect_left, bisect_right
from operator import attrgetter

import numpy as np

from monitor.history.night import History
from monitor.sleep.events.arousals import LONGEST_S
from monitor.sleep.events.event import EVENT_TYPES, EVENTS, SleepEvent

_TIME = attrgetter("time_s")
_LATEST_S = LONGEST_S + 2  # no event is reported longer than this after its onset
_LEAST_SEARCHED = 0.25  # of a bin, for its density to be known


def events_between(
    history: History, start_s: float = 0.0, end_s: float = float("inf")
) -> list[SleepEvent]:
    """Return the events that overlap a span, in the order of their onsets."""
    events = history.records.get(EVENTS, [])
    first = bisect_left(events, start_s, key=_TIME)
    near = events[first : bisect_right(events, end_s + _LATEST_S, key=_TIME)]
    found = (event for event in near if event.onset_s < end_s and event.end_s > start_s)
    return sorted(found, key=attrgetter("onset_s"))


def densities(history: History, edges_s: np.ndarray) -> dict[str, np.ndarray]:
    """Return each searched type's events a minute and channel, between rising whole seconds.

    The eye leads count as one channel. A bin that was hardly searched is NaN.
    """
    start_s, end_s = int(edges_s[0]), int(edges_s[-1])
    events, searched, found = events_between(history, start_s, end_s), history.searched, {}
    for kind in EVENT_TYPES:
        flags = [
            np.any([searched.between(kind, each, start_s, end_s) for each in channels], axis=0)
            for of_kind, channels in searched.groups
            if of_kind == kind
        ]
        if flags:
            seconds = np.add.reduceat(np.sum(flags, axis=0), edges_s[:-1] - start_s)
            counts = np.histogram([e.onset_s for e in events if e.type == kind], edges_s)[0]
            enough = seconds >= _LEAST_SEARCHED * np.diff(edges_s)
            found[kind] = 60 * counts / np.where(enough, seconds, np.nan)
    return found
