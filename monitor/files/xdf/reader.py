"""XDF files, ours and LabRecorder's, read through the same assembler as a live night."""

import copy
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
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
from monitor.files.xdf.packets import assemble, read_entries, read_packets, survey
from monitor.files.xdf.steps import Cutter
from monitor.files.xdf.suspends import unlogged_suspends
from monitor.pipeline.batch import Batch
from monitor.pipeline.recording import Recording
from monitor.settings import Settings
from monitor.signals.overrides import Overrides
from monitor.signals.streams import MAX_DURATION_S, Gap, Marker, Stream
from monitor.sleep.events.event import EVENTS, SleepEvent
from monitor.sleep.stages import EPOCH_S, STAGES, Hypnogram, likeliest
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
        log = found.log if found.header.ours else []
        first = next((text for _, kind, text in log if kind == "settings"), None)
        self.settings = None if first is None else Settings.from_toml(first)
        given = {key: value for key, value in msgspec.structs.asdict(overrides).items() if value}
        recorded = self.settings.input if self.settings else NO_OVERRIDES
        self._overrides = msgspec.structs.replace(recorded, **given)
        self._log = log
        self._take_stock()

    def with_early_signal(self) -> "XdfRecording":
        if self.lead_in_s or not self._early_s:
            return self
        whole = copy.copy(self)
        whole.lead_in_s = self._early_s
        whole._take_stock()
        return whole

    def batches(self, step_s: float) -> Iterator[Batch]:
        late = {name for name, runs in self._runs.items() if runs[0][0] > OPENING_S}
        cutter = Cutter(self, step_s, self._runs, awaited=set() if self._foreign else late)
        begun = False
        for batch in self._assembled(self._assembler()):
            if batch.settings and begun:
                yield from cutter.change_settings(batch.settings)
            begun = begun or batch.settings is not None
            yield from cutter.push(batch.chunks)
        yield from cutter.finish()

    def live_probabilities(self) -> np.ndarray | None:
        shown, any_recorded = np.full((round(self.duration_s), len(STAGES)), np.nan), False
        for packet in read_packets(self._survey, self._survey.results(STAGES_TYPE)):
            if isinstance(packet, Samples):
                times = packet.values[:, -1]
                rows = times + np.round(self._stored_times.moves(times) - self.lead_in_s) - 1
                inside = (rows >= 0) & (rows < len(shown))
                shown[rows[inside].astype(int)] = packet.values[inside, :-1]
                any_recorded = True
        return shown if any_recorded else None

    def live_hypnogram(self) -> Hypnogram | None:
        """Return the stages that were shown at the end of each epoch, if any were recorded."""
        if (shown := self.live_probabilities()) is None:
            return None
        count = int((self.duration_s - self.lead_in_s) // EPOCH_S)
        return Hypnogram(likeliest(shown[EPOCH_S - 1 :: EPOCH_S][:count]), self.simulated)

    def live_events(self) -> Iterator[SleepEvent]:
        """Yield the spindles, slow waves, arousals and eye movements that were found live."""
        streams = self._survey.streams
        ids = self._survey.results("Records")
        ids = [id for id in ids if streams[id].description.name.endswith(f" {EVENTS}")]
        for packet in read_packets(self._survey, ids):
            for text in packet.values[:, 0] if isinstance(packet, Samples) else ():
                with suppress(msgspec.DecodeError):  # a damaged chunk, which the survey has told of
                    event = msgspec.json.decode(text, type=SleepEvent)
                    move_s = float(self._stored_times.moves(event.onset_s))
                    yield event.placed(move_s, 0, event.channel)

    def _assembler(self) -> Assembler:
        zero = self._foreign.zero if self._foreign else None
        return Assembler(self._overrides, zero=zero, lead_in_s=self.lead_in_s)

    def _assembled(self, assembler: Assembler) -> Iterator[Batch]:
        yield from assemble(self._foreign or read_entries(self._survey), assembler)
        yield Batch.of(assembler.flush())

    def _take_stock(self) -> None:
        """Go through the night once, for its streams, length, gaps and markers."""
        streams: dict[str, Stream] = {}
        # Each stream's unbroken stretches, as their starts and ends in seconds.
        self._runs: dict[str, list[list[float]]] = {}
        markers: list[Marker] = []
        notices = list(self._survey.notices)
        assembler = self._assembler()
        for batch in self._assembled(assembler):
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
        self._early_s, self._stored_times = assembler.early_s, assembler.stored_times
        self.start_time = night_start(self._log, batch.clock_zero or 0.0) or self.start_time
        self.triggers = tuple(map(self._moved, stored_triggers(self._log)))

    def _moved(self, event: TriggerEvent) -> TriggerEvent:
        """Put a stored event on this timeline. Its sample and time tell the staged rate."""
        move_s = float(self._stored_times.moves(event.time_s))
        rates = (stream.rate for stream in self.streams)
        rate = min(rates, key=lambda rate: abs(rate * event.time_s - event.sample))
        sample = event.sample + round(move_s * rate)
        return replace(event, time_s=event.time_s + move_s, sample=sample)


def night_start(log: list[tuple[float, str, str]], zero: float) -> datetime | None:
    """Return a night's start time from its log, and the assembler's `clock_zero` at its end."""
    readings, unlogged = [], unlogged_suspends(log)
    for stamp, kind, text in reversed(log):
        if kind == "restart":
            zero -= float(text)
        elif kind == "suspend":
            zero += float(text)
        elif kind == "clock":
            zero += unlogged.get(text, 0.0)
            if abs(zero - stamp) < MAX_DURATION_S:
                readings.append((stamp - zero, datetime.fromisoformat(text)))
    return recorded_start(readings[::-1]) if readings else None


def stored_triggers(log: list[tuple[float, str, str]]) -> Iterator[TriggerEvent]:
    """Yield the trigger events of a log."""
    for _, kind, text in log:
        if kind == "trigger":
            with suppress(msgspec.DecodeError):  # a damaged chunk, which the survey has told of
                yield msgspec.json.decode(text, type=TriggerEvent)
