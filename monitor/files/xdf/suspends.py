"""Finds the suspends that a recording does not log, as one of version 1 does not.

The wall clock of its `clock` rows then runs ahead of their stamps. The rows are a minute apart, so
the suspend is put at the clearest break in the signal between them.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from typing import TypeVar

import numpy as np

from monitor.signals.streams import MAX_DURATION_S
from monitor.timeline.packets import SHORTEST_SUSPEND_S, Samples, Suspend

T = TypeVar("T")


def unlogged_suspends(log: Sequence[tuple[float, str, str]]) -> dict[str, float]:
    """Return the seconds slept after a `clock` row, by its text, where that is not logged."""
    spells: list[list[tuple[str, float]]] = [[]]
    for stamp, kind, text in log:
        if kind == "clock":
            spells[-1].append((text, datetime.fromisoformat(text).timestamp() - stamp))
        elif kind in ("restart", "suspend"):
            spells.append([])
    found = {}
    for rows in spells:
        for index, (text, lead) in enumerate(rows[:-1]):
            # A row that was written late is ahead too, but then the one after it is not.
            slept_s = min(later for _, later in rows[index + 1 : index + 3]) - lead
            if SHORTEST_SUSPEND_S < slept_s < MAX_DURATION_S:
                found[text] = slept_s
    return found


def with_suspend(
    entries: Sequence[T], since: float, seconds: float
) -> Iterator[T | Samples | Suspend]:
    """Yield the entries that follow a `clock` row stamped `since`, with a suspend among them."""
    samples: list[Samples] = [each for each in entries if isinstance(each, Samples)]
    packets = [each for each in samples if each.arrival is not None]
    woke = _time_of_waking(packets, since, seconds)
    early: list[T | Samples] = []
    late: list[T | Samples] = []
    undecided: list[T] = []  # a new clock offset comes just before the first samples after waking
    for entry in entries:
        if not isinstance(entry, Samples):
            undecided.append(entry)
            continue
        count = int(np.searchsorted(_arrivals(entry), woke))
        (early if count else late).extend(undecided)
        undecided = []
        early += _part(entry, slice(count))
        late += _part(entry, slice(count, None))
    yield from (*early, Suspend(seconds, unnoticed_at=woke), *late, *undecided)


def _time_of_waking(packets: list[Samples], since: float, seconds: float) -> float:
    """Go by a sender whose stamps leap, as its clock ran on, or else by the longest silence."""
    for connection in sorted({packet.connection for packet in packets}):
        own = [packet for packet in packets if packet.connection == connection]
        arrivals = np.concatenate([_arrivals(packet) for packet in own])
        leads = np.concatenate([packet.stamps for packet in own]) - arrivals
        if (leaps := np.abs(np.diff(leads) - seconds) < seconds / 4).any():
            return float(arrivals[leaps.argmax() + 1])
    times = np.unique(np.concatenate([[since], *map(_arrivals, packets)]))
    times = times[times >= since]
    return float(times[np.diff(times, prepend=since).argmax()])


def _arrivals(packet: Samples) -> np.ndarray:
    return np.broadcast_to(np.nan if packet.arrival is None else packet.arrival, len(packet.stamps))


def _part(packet: Samples, rows: slice) -> list[Samples]:
    stamps, values, arrivals = packet.stamps[rows], packet.values[rows], _arrivals(packet)[rows]
    return [replace(packet, stamps=stamps, values=values, arrival=arrivals)] if len(stamps) else []
