"""The triggers' record as CSV."""

from collections.abc import Iterable
from datetime import datetime
from pathlib import Path

from monitor.files.atomic import atomic_path
from monitor.files.spreadsheet import as_text, write_rows
from monitor.report.night_tables import clock_time
from monitor.triggers.event import TriggerEvent

FORMAT_VERSION = 2
COLUMNS = (
    *("time_s", "clock_time", "lsl_time", "sample"),
    *("action", "rule", "stage", "reason", "sham", "dry_run"),
    *("sound", "volume_db", "played", "phase_deg", "channel", "format_version"),
)


def write_trigger_table(
    path: str | Path,
    events: Iterable[TriggerEvent],
    start_time: datetime | None,
    *,
    overwrite: bool = True,
) -> None:
    """Write a row for each event, whole or not at all. What is unknown is left empty."""
    with atomic_path(path, overwrite=overwrite) as partial:
        write_rows(partial, COLUMNS, (_row(event, start_time) for event in events))


def _row(event: TriggerEvent, start_time: datetime | None) -> tuple[object, ...]:
    return (
        f"{event.time_s:.3f}",
        clock_time(start_time, event.time_s, "milliseconds"),
        "" if event.lsl_time is None else f"{event.lsl_time:.6f}",
        event.sample,
        event.action,
        as_text(event.rule),
        event.stage or "?",
        as_text(event.reason),
        str(event.sham).lower(),
        str(event.dry_run).lower(),
        as_text(event.sound),
        "" if event.volume_db is None else f"{event.volume_db:.2f}",
        str(event.played).lower() if event.action == "cue" else "",
        "" if event.phase_deg is None else f"{event.phase_deg:g}",
        as_text(event.channel),
        FORMAT_VERSION,
    )
