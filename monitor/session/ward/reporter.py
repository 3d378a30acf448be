"""Tells the wards how a night is going."""

import logging
import math
import sys
import threading
import time
from collections import deque
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

import msgspec
import numpy as np

from monitor.clock import HOUR_S, clock_text, clock_ticks
from monitor.lsl.beds import BedOutlet
from monitor.pipeline.results import Results, Sink
from monitor.session import health
from monitor.session.ward.files import BedFile, bed_files
from monitor.session.ward.report import (
    EPOCH_LETTERS,
    REPORT_S,
    BedAlarm,
    BedReport,
    encode,
)
from monitor.sleep.stages import EPOCH_S, UNKNOWN, likeliest
from monitor.triggers.event import TriggerEvent

if TYPE_CHECKING:
    from monitor.session.session import Session

log = logging.getLogger(__name__)

MOST_ALARMS = 20
_MOST_TICKS = 9
_LAST_REPORT_S = 2.0  # how long a night's end waits for a disk that hangs


class BedReporter(Sink):
    """Reports to this computer's ward through `file`, and with `publish` to others over LSL.

    It has its own thread, so it can hold up no night, and can tell of an analysis that hangs.
    """

    def __init__(self, session: "Session", file: BedFile, *, publish: bool) -> None:
        self._session, self._file, self._publish = session, file, publish
        self._first = file.first_report("", published=publish)
        self._outlet: BedOutlet | None = None
        self._hypnogram = bytearray()
        self._alarms: list[BedAlarm] = []
        self._alerts: deque[TriggerEvent] = deque(maxlen=MOST_ALARMS)
        self._holding: dict[str, int] = {}  # the number of each fault that holds, by its gist
        self._alarm_count = 0
        self._has_window = False
        self._told: set[str] = set()
        self._error: BaseException | None = None
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._run, name="ward", daemon=True)

    def asked_to_open(self) -> bool:
        """Whether a ward has asked for the bed's window. Only that window calls this."""
        self._has_window = True
        return self._file.asked_to_open()

    def write(self, results: Results) -> None:
        for staged in results.staged:
            stages = staged.stages
            seconds = np.rint(stages.time_s).astype(int)
            for row in np.flatnonzero((seconds % EPOCH_S == 0) & (seconds > 0)):
                code = int(likeliest(stages.probabilities[row]))
                self._keep(seconds[row] // EPOCH_S - 1, code)
        if not results.source.past:
            self._alerts.extend(event for event in results.triggers if event.action == "alert")
        self._start()

    def close(self) -> None:
        self._error = sys.exception()  # the session notes it only after closing its sinks
        self._closed.set()
        self._start()
        self._thread.join(_LAST_REPORT_S)

    def _keep(self, epoch: int, code: int) -> None:
        missing = epoch + 1 - len(self._hypnogram)
        self._hypnogram.extend(EPOCH_LETTERS[UNKNOWN].encode() * missing)
        self._hypnogram[epoch] = ord(EPOCH_LETTERS[code])

    def _start(self) -> None:
        if self._thread.ident is None:
            self._thread.start()

    def _run(self) -> None:
        with suppress(OSError):
            bed_files(self._file.folder)
        while not self._closed.is_set():
            self._send(last=False)
            self._closed.wait(REPORT_S)
        self._send(last=True)
        if self._outlet:
            self._outlet.close()

    def _send(self, *, last: bool) -> None:
        report = self._report(last=last)
        for send in (self._send_over_lsl, self._file.write):
            try:
                send(report)
            except Exception as error:
                if (text := str(error)) not in self._told:
                    self._told.add(text)
                    log.warning("A ward may not show this bed: %s", text)

    def _send_over_lsl(self, report: BedReport) -> None:
        if self._publish:
            self._outlet = self._outlet or BedOutlet(report.id)
            self._outlet.send(encode(report.public()))

    def _report(self, *, last: bool) -> BedReport:
        session, source = self._session, self._session.source
        status = replace(session.status, state="finished") if last else session.status
        state = health.night_state(session, status)
        faults = health.faults(session, status, state)
        if last and isinstance(error := self._error, Exception):
            state = "failed"
            faults.add((health.STOPPED, str(error) or repr(error)))
        while self._alerts:
            alert = self._alerts.popleft()
            self._log(health.ALERT, f"{alert.rule}: {alert.reason}", alert.time_s)
        self._note(faults, status.time_s)
        current, time_s = state in health.CURRENT, max(status.time_s, 0.0)
        span_s = HOUR_S * math.ceil(max(time_s, 1) / HOUR_S)
        holding, answering = self._holding.values(), current or state == "stalled"
        rules = sorted(status.rules, key=lambda rule: not rule.running)
        return msgspec.structs.replace(
            self._first,
            name=source.about(past=False).name,
            device=source.device,
            origin=source.origin,
            sent=time.time(),
            state=state,
            time_s=float(time_s),
            stage=status.stage if current else None,
            probabilities=status.probabilities if current else None,
            reason=status.reason,
            in_stage_s=status.in_stage_s,
            asleep_s=status.asleep_s,
            hypnogram=self._hypnogram[: int(time_s + 1e-6) // EPOCH_S].decode(),
            ticks=tuple(clock_ticks(source.start_time, 0, span_s, _MOST_TICKS)),
            quality=status.quality if answering else {},
            recording=health.recording_state(session, status),
            triggers=health.trigger_mode(session, status, state),
            rules=tuple(map(str, rules)) if answering else (),
            alarms=tuple(
                msgspec.structs.replace(alarm, holds=alarm.number in holding)
                for alarm in self._alarms
            ),
            participant=source.participant,
            path=str(source.recording_path or ""),
            has_window=self._has_window and not last,
        )

    def _log(self, title: str, detail: str, time_s: float) -> int:
        self._alarm_count += 1
        when = clock_text(self._session.source.start_time, time_s)
        self._alarms.append(BedAlarm(self._alarm_count, title, detail, when))
        return self._alarm_count

    def _note(self, faults: set[tuple[str, str]], time_s: float) -> None:
        """Log each fault that has begun, and keep those that hold and the latest of the others."""
        before, self._holding = self._holding, {}
        for title, detail in sorted(faults):
            gist = health.gist(detail)
            self._holding[gist] = before.get(gist) or self._log(title, detail, time_s)
        self._alarms = [
            alarm
            for alarm in self._alarms
            if alarm.number in self._holding.values()
            or alarm.number > self._alarm_count - MOST_ALARMS
        ]
