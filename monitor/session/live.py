"""LSL streams as a source, recorded as they arrive."""

import logging
import math
import threading
import time
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from monitor.clock import local_start, resumed_start
from monitor.errors import InputError
from monitor.lsl.acquisition import Acquisition
from monitor.lsl.device import Receipt
from monitor.lsl.discovery import Discovery
from monitor.lsl.headsets.bridge import Headsets
from monitor.lsl.library import lsl_clock
from monitor.pipeline.batch import Batch
from monitor.pipeline.processor import MakeProcessor
from monitor.pipeline.resumed import ResumedCueing
from monitor.session.awake import KeepAwake
from monitor.session.backlog import Backlog, Entry
from monitor.session.presence import Presence
from monitor.session.sinks.recorder import BED, Recorder
from monitor.session.source import Source
from monitor.session.suspend import SuspendWatch
from monitor.settings import Settings
from monitor.signals.streams import PAUSE, Marker, MarkerKind
from monitor.sleep.staging.model import load_model
from monitor.timeline.assembler import Assembler
from monitor.timeline.description import Description, parse_description
from monitor.timeline.packets import Header, Packet, Samples, Suspend

log = logging.getLogger(__name__)

OTHER_MODEL = "The model in use differs from the one that this night began with; see --model."

_IDLE_S = 0.05
_RECONNECT_S = 15.0  # a resumed night finds, opens and measures its streams well within this
_LAST_ANALYSIS_S = 5.0  # after `stop`; whatever is left then is in the recording


class LiveSource(Source):
    """Takes the streams that `names` spell, or with none this computer's one EEG stream.

    Acquisition and recording begin at once, on threads that never wait for the analysis, and last
    until `close`. `record` is a file, True for a dated one in the data folder, or False. It ends by
    itself if every signal is silent once the night's clock has passed `duration_s`.
    """

    def __init__(
        self,
        names: Sequence[str],
        settings: Settings,
        *,
        record: Path | bool = True,
        participant: str = "",
        bed: str = "",
        resume: bool = False,
        one_sleeper: bool = False,
        duration_s: float | None = None,
    ) -> None:
        if not all(name.strip() for name in names):
            raise InputError("a stream's name is empty; `sleep-monitor list` shows the names")
        self._notices: deque[str] = deque()
        self._headsets = Headsets(names, self._notices.append)
        names = [self._headsets.stream_name(name) for name in names]
        self.name, self.origin = ", ".join(names) or "LSL", "live"
        self.catching_up = resume
        self._end_s = math.inf if duration_s is None else duration_s
        self._overrides = settings.input
        self._assembler = Assembler(settings.input)
        self._backlog = Backlog()
        self._suspends = SuspendWatch(lsl_clock)
        self._order = threading.Lock()  # the recording and the analysis see one order of events
        self._early_marks: list[tuple[float, str, MarkerKind]] = []
        self._failure: str | None = None
        self._stopped = self._finishing = False
        discovery, self._began = Discovery(), lsl_clock()
        if record:
            self.recorder = Recorder(
                None if record is True else record,
                settings,
                model_hash=load_model(settings.model).sha256,
                participant=participant,
                bed=bed,
                resume=resume,
            )
            self.recorded, self.recording_path = True, self.recorder.path
            self._notices.append(
                f"{'Resuming' if resume else 'Recording to'} {self.recording_path}"
            )
        self.earlier = self.recorder.earlier if self.recorder else None
        """The past of a resumed night."""
        self.participant = self.earlier.survey.header.participant if self.earlier else participant
        self._bed = next(iter(self.earlier.texts(BED)), "") if self.earlier else bed
        self.name = self._bed or self.name
        self._lead: Description | None = None
        self._excluded: frozenset[str] = frozenset()
        if self.earlier:
            self._excluded = self.earlier.streams.excluded
            self._take_description(self.earlier.streams.lead)
            if self.earlier.survey.header.model_hash != load_model(settings.model).sha256:
                self._notices.append(OTHER_MODEL)
        self._awake = KeepAwake(self._notices.append)
        self._acquisition = Acquisition(
            names,
            discovery,
            self._receive,
            self._notices.append,
            first_connection=max(self.recorder.next_connection if self.recorder else 0, 1),
            earlier=self.earlier.streams if self.earlier else None,
            one_sleeper=one_sleeper,
        )
        self._presence = Presence(self._acquisition, self._assembler)
        self._acquisition.start()
        earlier = self.earlier.streams.by_label.values() if self.earlier else ()
        self._headsets.start(description.source_id for description in earlier)

    @property
    def triggers(self) -> MakeProcessor:
        return partial(ResumedCueing, self.earlier.triggers) if self.earlier else super().triggers

    @property
    def alarm(self) -> str | None:
        return (self.recorder.alarm if self.recorder else None) or self._failure

    def batches(self) -> Iterator[Batch]:
        yield self._with_status(Batch())
        yield from self._past()
        yield from map(self._with_status, self._presence.levelled(self._present()))

    def stop(self) -> None:
        self._stopped = True

    def mark(self, text: str, kind: MarkerKind = "note") -> None:
        with self._order:
            self._early_marks.append((lsl_clock(), text, kind))
            self._place_marks()

    def change_settings(self, settings: Settings) -> None:
        if settings.input != self._overrides:
            raise InputError(
                "labels, units and rate are fixed for the night; restart to change them"
            )
        with self._order:
            if self.recorder:
                self.recorder.write_settings(settings)
            self._backlog.put([settings])

    def close(self) -> None:
        try:
            self._acquisition.close()
        finally:
            if self.recorder:
                self.recorder.close()
                self.recording_path = None if self.recorder.empty else self.recorder.path
            self._headsets.close()
            self._awake.close()

    def _receive(self, packets: Sequence[Packet], receipt: Receipt | None) -> float:
        with self._order:
            packets = [*self._suspends.poll(), *packets]
            if self.recorder:
                self.recorder.write_packets(packets)
            return self._backlog.put([*packets, receipt] if receipt else packets)

    def _place_marks(self) -> None:
        """A resumed night's timeline is known only once its past has been read."""
        while self._early_marks and not self.catching_up:
            marker = self._assembler.note(*self._early_marks.pop(0))
            if self.recorder:
                self.recorder.write_marker(marker)
            self._backlog.put([marker])

    def _past(self) -> Iterator[Batch]:
        if earlier := self.earlier:
            if earlier.texts("control"):
                # Whatever the night's past did, the triggers start disarmed.
                self._early_marks.insert(0, (self._began, PAUSE, "control"))
            for batch in earlier.batches(self._assembler):
                if self._stopped:
                    return
                yield batch
            if batch.clock_zero is not None and (start := earlier.start_time(batch.clock_zero)):
                self.start_time = resumed_start(start, time.time())
            self._presence.stall_all(batch)
            self.reconnect_by = time.monotonic() + _RECONNECT_S
        with self._order:
            self.catching_up = False
            self._place_marks()

    def _present(self) -> Iterator[Batch]:
        acquisition = self._acquisition
        while not (self._stopped or acquisition.ended or self._silent_at_end()):
            if acquisition.error:
                raise acquisition.error
            self._receive([], None)  # a suspend must show even if no sample follows it
            yield from self._analysed(self._backlog.take(_IDLE_S, self.wanted_samples))
        self._finishing = True
        acquisition.close()
        deadline = time.monotonic() + _LAST_ANALYSIS_S
        while self._backlog and not self.catching_up:
            if self._stopped and time.monotonic() > deadline:
                return
            yield from self._analysed(self._backlog.take(0))
        yield Batch.of(self._assembler.flush())

    def _silent_at_end(self) -> bool:
        signals = self._acquisition.signals
        if self._backlog or not signals or not all(device.stalled for device in signals):
            return False
        return self._assembler.note(lsl_clock(), "").time_s >= self._end_s

    def _analysed(self, entries: list[Entry]) -> Iterator[Batch]:
        """Yield the entries as a batch, and give their receipts once it has been dealt with."""
        try:
            batch = Batch.of(self._assembler.push(e for e in entries if isinstance(e, Packet)))
        except Exception as error:
            if not self.recorded or (isinstance(error, InputError) and not self.start_time):
                raise
            log.debug("Samples could not be placed", exc_info=error)
            self._failure = f"Some samples could not be analysed ({error}). Recording goes on."
            batch = Batch()
        if self.recorder:
            self.recorder.write_shifts(self._assembler.shifts())
        for entry in entries:
            if isinstance(entry, Marker):
                batch = replace(batch, markers=(*batch.markers, entry))
            elif isinstance(entry, Settings):
                batch = replace(batch, settings=entry)
            elif isinstance(entry, Header):
                self._take_description(parse_description(entry.xml))
        yield replace(batch, arrival=_arrival(entries))
        if any(isinstance(entry, Suspend) and entry.seconds for entry in entries):
            self._presence.stall_all(batch)
        for entry in entries:
            if callable(entry):
                entry()

    def _take_description(self, stream: Description | None) -> None:
        """Unless the bed has a name, the first signal names the night, and so its outlets."""
        if stream is None or stream.is_markers:
            return
        if not self._lead:
            self._lead, self.name = stream, self._bed or stream.name
            self.device = (stream.hostname, stream.source_id)
        if self.origin == "live":  # any signal may be the staged one, so all must be live
            self.origin = "simulated" if stream.simulated else "replay" if stream.replay else "live"

    def _with_status(self, batch: Batch) -> Batch:
        awaited = self._acquisition.awaited
        if batch.streams and batch.clock_zero is not None and self.start_time is None:
            self.start_time = local_start(time.time() - (lsl_clock() - batch.clock_zero))
            awaited += self._presence.unsettled(batch)
        if skipped := self._backlog.skipped:
            self._failure = (
                f"The analysis fell behind and skipped {skipped} samples; choose fewer channels."
            )
        notices = [self._notices.popleft() for _ in range(len(self._notices))]
        if self.recorder:
            notices += self.recorder.take_notices()
            self.recording_path = self.recorder.path
            for identifier in sorted(self._acquisition.excluded - self._excluded):
                self._excluded |= {identifier}
                self.recorder.write_other_device(identifier)
        stalled = self._presence.stalled(batch, caught_up=not (self._backlog or self._finishing))
        return replace(batch, notices=(*notices, *batch.notices), stalled=stalled, awaited=awaited)


def _arrival(entries: list[Entry]) -> float | None:
    """Return when the newest samples came, by `time.monotonic`."""
    for entry in reversed(entries):
        if isinstance(entry, Samples) and entry.arrival is not None:
            return time.monotonic() - (lsl_clock() - float(entry.arrival))
    return None
