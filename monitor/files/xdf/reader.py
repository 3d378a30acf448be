"""XDF files, ours and LabRecorder's, read through the same assembler as a live night."""

import math
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from itertools import pairwise
from pathlib import Path

import msgspec
import numpy as np

from monitor.clock import recorded_start
from monitor.errors import InputError
from monitor.files.blocks import NO_OVERRIDES
from monitor.files.xdf.foreign import ForeignPackets
from monitor.files.xdf.format import STAGES_TYPE
from monitor.files.xdf.packets import assemble, read_entries, read_log, read_packets, survey
from monitor.pipeline.batch import Batch
from monitor.pipeline.recording import Recording
from monitor.settings import Settings
from monitor.signals.overrides import Overrides
from monitor.signals.streams import MAX_DURATION_S, Chunk, Gap, Marker, Stream
from monitor.sleep.stages import EPOCH_S, UNKNOWN, Hypnogram, likeliest
from monitor.timeline.assembler import Assembler
from monitor.timeline.packets import Samples
from monitor.triggers.event import TriggerEvent

OPENING_S = 5.0  # a live night begins with all the streams that start within this time


class XdfRecording(Recording):
    """One of our recordings is read with its own overrides, but for the keys that are given."""

    def __init__(self, path: str | Path, overrides: Overrides = NO_OVERRIDES) -> None:
        self._survey = found = survey(Path(path))
        self.name = found.path.name
        self.participant = found.header.participant
        self.model_hash = found.header.model_hash
        self.start_time = found.header.created
        self.simulated = any(found.streams[id].description.simulated for id in found.senders())
        self._foreign = None if found.header.ours else ForeignPackets(found)
        log = list(read_log(found)) if found.header.ours else []
        first = next((text for _, kind, text in log if kind == "settings"), None)
        self.settings = None if first is None else Settings.from_toml(first)
        given = {key: value for key, value in msgspec.structs.asdict(overrides).items() if value}
        recorded = self.settings.input if self.settings else NO_OVERRIDES
        self._overrides = msgspec.structs.replace(recorded, **given)
        self.triggers = tuple(_triggers(log))
        self._take_stock(log)

    def batches(self, step_s: float) -> Iterator[Batch]:
        cutter = _Cutter(self, step_s, self._runs, all_known=self._foreign is not None)
        begun = False
        for batch in self._assembled():
            if batch.settings and begun:
                yield from cutter.change_settings(batch.settings)
            begun = begun or batch.settings is not None
            yield from cutter.push(batch.chunks)
        yield from cutter.finish()

    def live_hypnogram(self) -> Hypnogram | None:
        """Return the stages that were shown at the end of each epoch, if any were recorded."""
        stages, any_recorded = np.full(int(self.duration_s // EPOCH_S), UNKNOWN), False
        for packet in read_packets(self._survey, self._survey.results(STAGES_TYPE)):
            if isinstance(packet, Samples):
                epochs = packet.values[:, -1] / EPOCH_S - 1
                whole = (epochs % 1 == 0) & (epochs >= 0) & (epochs < len(stages))
                stages[epochs[whole].astype(int)] = likeliest(packet.values[whole, :-1])
                any_recorded = True
        return Hypnogram(stages, self.simulated) if any_recorded else None

    def _assembled(self) -> Iterator[Batch]:
        foreign = self._foreign
        assembler = Assembler(self._overrides, zero=foreign.zero if foreign else None)
        yield from assemble(foreign or read_entries(self._survey), assembler)
        yield Batch.of(assembler.flush())

    def _take_stock(self, log: list[tuple[float, str, str]]) -> None:
        """Go through the night once, for its streams, length, gaps and markers."""
        streams: dict[str, Stream] = {}
        # Each stream's unbroken stretches, as their starts and ends in seconds.
        self._runs: dict[str, list[list[float]]] = {}
        markers: list[Marker] = []
        notices = list(self._survey.notices)
        for batch in self._assembled():
            markers += batch.markers
            notices += batch.notices
            for chunk in batch.chunks:
                streams.setdefault(chunk.stream.name, chunk.stream)
                runs = self._runs.setdefault(chunk.stream.name, [])
                start_s = chunk.start / chunk.stream.rate
                if runs and start_s - runs[-1][1] < 0.5 / chunk.stream.rate:
                    runs[-1][1] = chunk.end_s
                else:
                    runs.append([start_s, chunk.end_s])
        if not streams:
            raise InputError("; ".join(["it holds no samples of any signal", *notices[:1]]))
        self.streams = tuple(streams[each.name] for each in batch.streams if each.name in streams)
        self.duration_s = max(runs[-1][1] for runs in self._runs.values())
        if self.duration_s > MAX_DURATION_S:
            raise InputError(
                f"its time stamps span {self.duration_s / 86_400:.0f} days; "
                f"at most {MAX_DURATION_S / 86_400:.0f} can be read"
            )
        gaps = (
            Gap(before[1], after[0] - before[1], name)
            for name, runs in self._runs.items()
            for before, after in pairwise(runs)
        )
        self.gaps = tuple(sorted(gaps, key=lambda gap: gap.start_s))
        self.markers = tuple(sorted(markers, key=lambda marker: marker.time_s))
        self.notices = tuple(dict.fromkeys(notices))
        zero, readings = batch.clock_zero or 0.0, []
        for stamp, kind, text in reversed(log):
            if kind == "restart":
                zero -= float(text)
            elif kind == "clock" and abs(zero - stamp) < MAX_DURATION_S:
                readings.append((stamp - zero, datetime.fromisoformat(text)))
        if readings:
            self.start_time = recorded_start(readings[::-1])


def _triggers(log: list[tuple[float, str, str]]) -> Iterator[TriggerEvent]:
    for _, kind, text in log:
        if kind == "trigger":
            with suppress(msgspec.DecodeError):  # a damaged chunk, which the survey has told of
                yield msgspec.json.decode(text, type=TriggerEvent)


class _Cutter:
    """Regroups chunks, which come in the file's order, into steps of time."""

    def __init__(
        self,
        recording: Recording,
        step_s: float,
        runs: dict[str, list[list[float]]],
        *,
        all_known: bool,
    ) -> None:
        self._step_s = step_s
        self._markers = deque(recording.markers)
        self._streams = {stream.name: stream for stream in recording.streams}
        self._awaited = {name for name in runs if not all_known and runs[name][0][0] > OPENING_S}
        self._to_come = {name: deque(stretches) for name, stretches in runs.items()}
        self._complete_s = {name: stretches[0][0] for name, stretches in runs.items()}
        self._queues: dict[str, deque[Chunk]] = {name: deque() for name in self._streams}
        self._settings: Settings | None = None

    def push(self, chunks: tuple[Chunk, ...]) -> Iterator[Batch]:
        for chunk in chunks:
            name = chunk.stream.name
            if name in self._awaited or chunk.stream != self._streams[name]:
                yield from self._steps(math.inf)  # a change of streams begins a batch
                self._streams[name] = chunk.stream
                self._awaited.discard(name)
            self._queues[name].append(chunk)
            stretches, reached_s = self._to_come[name], chunk.end_s
            if reached_s >= stretches[0][1]:
                stretches.popleft()
                reached_s = stretches[0][0] if stretches else math.inf
            self._complete_s[name] = reached_s
        yield from self._steps(min(self._complete_s.values()))

    def change_settings(self, settings: Settings) -> Iterator[Batch]:
        """All that came before the change goes before it."""
        yield from self._steps(math.inf)
        if self._settings:
            yield self._batch([], -math.inf)
        self._settings = settings

    def finish(self) -> Iterator[Batch]:
        yield from self._steps(math.inf)
        if self._markers or self._settings:
            yield self._batch([], math.inf)

    def _steps(self, complete_s: float) -> Iterator[Batch]:
        while heads := [queue[0] for queue in self._queues.values() if queue]:
            first_s = min((head.start + 1) / head.stream.rate for head in heads)
            until_s = max(first_s, math.ceil(first_s / self._step_s) * self._step_s)
            if until_s > complete_s:
                return
            chunks: list[Chunk] = []
            for queue in self._queues.values():
                while queue and queue[0].end_s <= until_s:
                    chunks.append(queue.popleft())
                if queue:
                    early, late = Batch(chunks=(queue.popleft(),)).split(until_s)
                    chunks += early.chunks
                    queue.extendleft(late.chunks)
            yield self._batch(chunks, max(chunk.end_s for chunk in chunks))

    def _batch(self, chunks: list[Chunk], until_s: float) -> Batch:
        markers = []
        while self._markers and self._markers[0].time_s <= until_s:
            markers.append(self._markers.popleft())
        settings, self._settings = self._settings, None
        return Batch(
            tuple(stream for name, stream in self._streams.items() if name not in self._awaited),
            tuple(chunks),
            tuple(markers),
            settings=settings,
            awaited=tuple(name for name in self._streams if name in self._awaited),
        )
