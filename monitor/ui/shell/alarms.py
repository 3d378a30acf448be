"""Alarms, which stay until they are acknowledged, however soon their cause passes."""

from bisect import bisect_right
from dataclasses import dataclass
from operator import attrgetter
from typing import TYPE_CHECKING

from monitor.session.health import faults, gist
from monitor.ui.night.display_status import DisplayStatus
from monitor.ui.night.state import Night

if TYPE_CHECKING:
    from monitor.session.status import Status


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
        self.begin_night()

    def begin_night(self) -> None:
        self._holding: set[str] = set()
        self._triggers_seen = 0

    def add(self, alarm: Alarm) -> None:
        """Raise an alarm. It replaces an earlier one that says the same."""
        same = (alarm.title, alarm.detail)
        self.pending = [old for old in self.pending if (old.title, old.detail) != same] + [alarm]

    def acknowledge(self) -> None:
        self.pending = []

    def watch(self, night: Night, status: "Status", seen: DisplayStatus) -> None:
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
        for event in triggers[first : self._triggers_seen]:
            if (
                event.action == "start"
                and (event.sham or event.rule in status.cueing)
                and seen.flowing
            ):
                title = "Sham trigger" if event.sham else "Trigger"
                when = night.clock.text(event.time_s)
                self.add(Alarm(title, f"rule {event.rule} fired", when, fault=False))
