"""Turns the codes on a stream's trigger channels into markers."""

import numpy as np

from monitor.signals.streams import Chunk, Marker, Stream


class TriggerDecoder:
    """Marks each change to a code other than zero, from one that held for two samples or more.

    A channel that changes with every sample carries a signal, and not codes.
    """

    def __init__(self, stream: Stream) -> None:
        channels = stream.channels
        self._columns = [i for i, channel in enumerate(channels) if channel.kind == "trigger"]
        # BioSemi keeps the amplifier's state in the upper bits of Status.
        statuses = [channels[column].label.casefold() == "status" for column in self._columns]
        self._masks = np.where(statuses, 0xFFFF, -1)
        self._recent: np.ndarray | None = None

    def push(self, chunk: Chunk) -> list[Marker]:
        if not self._columns:
            return []
        values = np.nan_to_num(chunk.samples[:, self._columns].astype(float), posinf=0, neginf=0)
        codes = np.rint(np.clip(values, -(2**53), 2**53)).astype(np.int64) & self._masks
        if self._recent is None:
            self._recent = np.repeat(codes[:1], 2, axis=0)
        codes = np.concatenate([self._recent, codes])
        self._recent = codes[-2:]
        now, before, earlier = codes[2:], codes[1:-1], codes[:-2]
        rows, columns = np.nonzero((now != before) & (now != 0) & (before == earlier))
        return [
            Marker((chunk.start + row) / chunk.stream.rate, str(now[row, column]))
            for row, column in zip(rows.tolist(), columns.tolist(), strict=True)
        ]
