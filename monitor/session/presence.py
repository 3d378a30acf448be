"""Which of a live night's signals have not begun or are silent, and a start with all of them."""

import time
from collections.abc import Iterator
from dataclasses import replace

from monitor.files.xdf.reader import OPENING_S
from monitor.lsl.acquisition import Acquisition
from monitor.lsl.device import Device
from monitor.pipeline.batch import Batch
from monitor.timeline.assembler import Assembler

_OPENING_SIGNAL_S = 120.0  # the first stream waits `OPENING_S` for the others, or this much signal


class Presence:
    """Compares the devices that are connected with the streams that have reached the timeline."""

    def __init__(self, acquisition: Acquisition, assembler: Assembler) -> None:
        self._acquisition, self._assembler = acquisition, assembler
        self._stalled: set[str] = set()

    def levelled(self, batches: Iterator[Batch]) -> Iterator[Batch]:
        """Begin with every connected stream at once, so that none leads by settling first."""
        held: list[Batch] = []
        deadline = 0.0
        for batch in batches:
            if not (batch.streams or held):
                yield batch
                continue
            deadline = deadline or time.monotonic() + OPENING_S
            held.append(batch)
            far = any(chunk.end_s > _OPENING_SIGNAL_S for chunk in batch.chunks)
            if far or time.monotonic() > deadline or not self.unsettled(batch):
                break
            yield Batch()
        if held:
            yield _joined(held)
        yield from batches

    def unsettled(self, batch: Batch) -> tuple[str, ...]:
        """The connected signals that have not yet given enough samples to be described."""
        names = (name for device in self._acquisition.signals for name in self._names(device))
        return tuple(set(names) - {stream.name for stream in batch.streams})

    def stall_all(self, batch: Batch) -> None:
        """Count each of a batch's streams as stalled until it gives more."""
        self._stalled.update(stream.name for stream in batch.streams)

    def stalled(self, batch: Batch, *, caught_up: bool) -> tuple[str, ...]:
        """A stream is stalled from when all that it sent has been analysed until it gives more."""
        self._stalled -= {chunk.stream.name for chunk in batch.chunks}
        for device in self._acquisition.signals if caught_up else ():
            self._stalled.update(self._names(device) if device.stalled else ())
        return tuple(sorted(self._stalled))

    def _names(self, device: Device) -> list[str]:
        signals = (inlet for inlet in device.link.recorded if not inlet.description.is_markers)
        return [self._assembler.stream_name(each.number) or each.stream.name for each in signals]


def _joined(batches: list[Batch]) -> Batch:
    return replace(
        batches[-1],
        chunks=tuple(chunk for batch in batches for chunk in batch.chunks),
        markers=tuple(marker for batch in batches for marker in batch.markers),
        notices=tuple(notice for batch in batches for notice in batch.notices),
        settings=next((batch.settings for batch in reversed(batches) if batch.settings), None),
    )
