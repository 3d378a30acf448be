"""The annotations, such as `Scored by AB`, that say who staged which epochs."""

import math
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby

from monitor.signals.streams import Marker
from monitor.sleep.stages import EPOCH_S
from monitor.sleep.vocabulary import SCORED_BY


def is_credit(marker: Marker) -> bool:
    """Whether an annotation says who staged the epochs that it spans."""
    return marker.kind == "event" and marker.text.startswith(SCORED_BY)


def credit_markers(names: Mapping[int, str], start_s: float = 0.0) -> Iterator[Marker]:
    """Yield a marker for each run of one person's epochs. Epoch 0 begins at `start_s`."""
    first = 0
    for name, epochs in groupby(map(names.get, range(max(names, default=-1) + 1))):
        count = len(list(epochs))
        if name:
            yield Marker(start_s + first * EPOCH_S, SCORED_BY + name, count * EPOCH_S)
        first += count


def credited_names(markers: Iterable[Marker], epochs: int) -> dict[int, str]:
    """Return the name that spans each epoch's middle, for those of the `epochs` that have one."""
    names: dict[int, str] = {}
    for marker in filter(is_credit, markers):
        edges_s = (marker.time_s, marker.time_s + marker.duration_s)
        first, stop = (math.ceil(edge_s / EPOCH_S - 0.5) for edge_s in edges_s)
        name = marker.text.removeprefix(SCORED_BY)
        names |= dict.fromkeys(range(max(first, 0), min(stop, epochs)), name)
    return names
