"""The triggers' record as CSV."""

import csv
from collections.abc import Iterable
from datetime import datetime, timedelta
from pathlib import Path

from monitor.files.atomic import atomic_path
from monitor.files.night_tables import as_text
from monitor.sleep.trigger_event import TriggerEvent

FORMAT_VERSION = 1
COLUMNS = (
    *("time_s", "clock_time", "lsl_time", "sample"),
    *("action", "rule", "stage", "reason", "sham", "format_version"),
)


def write_trigger_table(
    path: str | Path,
    events: Iterable[TriggerEvent],
    start_time: datetime | None,
    *,
    overwrite: bool = True,
) -> None:
    """Write a row for each event, whole or not at all. What is unknown is left empty."""
    with (
        atomic_path(path, overwrite=overwrite) as partial,
        partial.open("w", encoding="utf-8", newline="") as file,
    ):
        writer = csv.writer(file)
        writer.writerow(COLUMNS)
        writer.writerows(_row(event, start_time) for event in events)


def _row(event: TriggerEvent, start_time: datetime | None) -> tuple[object, ...]:
    clock = start_time + timedelta(seconds=event.time_s) if start_time else None
    return (
        f"{event.time_s:.3f}",
        clock.isoformat(timespec="milliseconds") if clock else "",
        "" if event.lsl_time is None else f"{event.lsl_time:.6f}",
        event.sample,
        event.action,
        as_text(event.rule),
        event.stage or "?",
        as_text(event.reason),
        str(event.sham).lower(),
        FORMAT_VERSION,
    )
