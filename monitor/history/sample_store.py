"""Every sample of a night as it came, in temporary files, so that any stretch can be read back."""

import math
import shutil
import threading

from monitor.folders import user_folder
from monitor.history.block_store import BlockStore
from monitor.signals.streams import Chunk, Stream

BLOCK_VALUES = 1 << 18  # a megabyte, which is all that a stream holds in memory
MOST_OF_FREE_SPACE = 0.25  # the recording may share the disk, and matters more


class SampleStore:
    """Written by the pipeline's thread, and read by any other."""

    def __init__(self, expected: tuple[Stream, ...] = ()) -> None:
        self._expected = expected
        self.problem = ""
        """Why later samples are not kept."""
        self.end_s = 0.0
        self._lock = threading.Lock()
        self._stores: dict[Stream, tuple[int, BlockStore]] = {}
        self._folder = user_folder("cache")  # the temporary folder may be held in memory
        self._bytes = self._room = 0

    @property
    def streams(self) -> tuple[Stream, ...]:
        """Each stream as it was last described."""
        with self._lock:
            return tuple(
                {stream.name: stream for stream in (*self._expected, *self._stores)}.values()
            )

    def write(self, chunk: Chunk) -> None:
        """Keep a chunk, unless it is here from an earlier pass or the disk is short of room."""
        with self._lock:
            try:
                if not self.problem:
                    self._write(chunk)
            except OSError as error:
                self.problem = f"the temporary copy failed ({error.strerror})"

    def excerpt(self, start_s: float, end_s: float) -> list[Chunk]:
        """Return the chunks between two times. Gaps inside them are NaN."""
        chunks = []
        with self._lock:
            for stream, (first, store) in self._stores.items():
                start = max(math.floor(start_s * stream.rate), first)
                stop = min(math.ceil(end_s * stream.rate), store.end_row)
                if start < stop:
                    samples = store.read(start, stop, range(len(stream.channels)))
                    chunks.append(Chunk(stream, start, samples))
        return chunks

    def _write(self, chunk: Chunk) -> None:
        folder, width = self._folder, len(chunk.stream.channels)
        if chunk.stream not in self._stores:
            folder.mkdir(parents=True, exist_ok=True)
            store = BlockStore(width, BLOCK_VALUES // width, folder=folder)
            self._stores[chunk.stream] = (chunk.start, store)
        store = self._stores[chunk.stream][1]
        if chunk.start + len(chunk.samples) <= store.end_row:
            return
        self._bytes += 4 * chunk.samples.size
        if self._bytes > self._room:  # looks again after each further megabyte
            if self._bytes > MOST_OF_FREE_SPACE * (shutil.disk_usage(folder).free + self._bytes):
                self.problem = f"the disk of {folder} has too little room for a temporary copy"
                return
            self._room = self._bytes + 4 * BLOCK_VALUES
        store.write(chunk.start, chunk.samples)
        self.end_s = max(self.end_s, chunk.end_s)
