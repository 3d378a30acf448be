"""Alarms, which stay until they are acknowledged, however soon their cause passes."""

import logging
from bisect import bisect_right
from dataclasses import dataclass
from operator import attrgetter
from typing import TYPE_CHECKING

from monitor.session.health import ALERT, faults, gist
from monitor.triggers.event import TriggerEvent
from monitor.ui.night.display_status import DisplayStatus
from monitor.ui.night.state import Night

if TYPE_CHECKING:
    from monitor.session.status import Status

log = logging.getLogger(__name__)

RECENT_S = 60.0  # an older alert is one that a replay was moved past


@dataclass(frozen=True)
class Alarm:
    title: str
    """Names no file, stream or person, so that it can be shown at the bedside."""
    detail: str = ""
    when: str = ""
    fault: bool = True


class Alarms:
    """Raises an alarm each time that a condition begins."""

    def __init__(self) -> None:
        self.pending: list[Alarm] = []
        self._display_faults: set[str] = set()
        self.begin_night()

    def begin_night(self) -> None:
        self._holding: set[str] = set()
        self._triggers_seen = 0

    def add(self, alarm: Alarm) -> None:
        """Raise an alarm. It replaces an earlier one that says the same."""
        same = (alarm.title, alarm.detail)
        self.pending = [old for old in self.pending if (old.title, old.detail) != same] + [alarm]

    def add_display_fault(self, error: BaseException, comfort: str) -> None:
        """Log an error of the window's own and raise it as an alarm, the first time only."""
        if (text := f"{type(error).__name__}: {error}") not in self._display_faults:
            self._display_faults.add(text)
            log.error("The window failed to draw", exc_info=error)
            self.add(Alarm("Display fault", f"{text}. {comfort}"))

    def acknowledge(self) -> None:
        self.pending = []

    def watch(self, night: Night, status: "Status", seen: DisplayStatus) -> list[TriggerEvent]:
        """Raise what is new, and return the rules' alerts among it."""
        holding = faults(night.session, status, seen.state)
        for title, detail in sorted(holding):
            if gist(detail) not in self._holding:
                self.add(Alarm(title, detail, night.clock.text(status.time_s)))
        self._holding = {gist(detail) for _, detail in holding}

        triggers = night.history.triggers
        first, self._triggers_seen = (
            self._triggers_seen,
            bisect_right(triggers, status.time_s, key=attrgetter("time_s")),
        )
        alerts = [
            event
            for event in triggers[first : self._triggers_seen]
            if event.action == "alert" and not night.session.source.catching_up
            if status.time_s - event.time_s < RECENT_S
        ]
        for alert in alerts:
            when = night.clock.text(alert.time_s)
            self.add(Alarm(ALERT, f"{alert.rule}: {alert.reason}", when, fault=False))
        return alerts
