"""Alarms, which stay until they are acknowledged, however soon their cause passes."""

import re
from bisect import bisect_right
from dataclasses import dataclass
from operator import attrgetter
from typing import TYPE_CHECKING

import numpy as np

from monitor.ui.night.display_status import DisplayStatus
from monitor.ui.night.state import Night

if TYPE_CHECKING:
    from monitor.session.status import Status

UNUSABLE_S = 60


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
        holding = self._conditions(night, status, seen)
        for title, detail in sorted(holding):
            if _gist(detail) not in self._holding:
                self.add(Alarm(title, detail, night.clock.text(status.time_s)))
        self._holding = {_gist(detail) for _, detail in holding}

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

    def _conditions(
        self, night: Night, status: "Status", seen: DisplayStatus
    ) -> set[tuple[str, str]]:
        session = night.session
        found = {
            ("Recording fault" if text == session.source.alarm else "Analysis fault", text)
            for text in status.alarms
        }
        if session.error is not None:
            found.add(("Monitoring stopped", str(session.error) or repr(session.error)))
        if night.replay is None and seen.state in ("not responding", "behind"):
            found.add(("Analysis fault", seen.detail))
        if night.replay is not None or seen.ended or session.source.catching_up:
            return found
        found |= {("Signal lost", f"{name} went silent") for name in status.stalled}
        now_s = int(status.time_s)
        if seen.headline == "Unknown" and night.history.staging and now_s >= 2 * UNUSABLE_S:
            recent = night.history.probabilities(now_s - UNUSABLE_S, now_s)
            if np.isnan(recent).all():
                found.add(("Signal lost", "no usable EEG for a minute; check the electrodes"))
        return found


def _gist(detail: str) -> str:
    """Leave out amounts, so that a filling disk is one alarm and not one for each megabyte."""
    return re.sub(r"[\d.,]+ (MB|samples)", "", detail)
