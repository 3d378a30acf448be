"""The detected events as a table."""

from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from monitor.files.spreadsheet import as_text, write_rows
from monitor.history.event_markers import MarkedEvent
from monitor.history.event_summary import events_of
from monitor.history.events import events_between
from monitor.report.measures import Measures
from monitor.report.night_tables import clock_time
from monitor.sleep.stages import EPOCH_S, stage_name

FORMAT_VERSION = 1
_DECIMALS = dict.fromkeys(("amplitude_uv", "slope_uv_per_s", "slow_wave_phase_deg"), 1)
_DECIMALS |= dict.fromkeys(("frequency_hz", "frequency_low_hz", "frequency_high_hz"), 3)
_DECIMALS |= dict.fromkeys(("peak_s", "trough_s"), 3)
EVENT_COLUMNS = (
    *("onset_s", "duration_s", "type", "channel", "stage", *_DECIMALS),
    *("clock_time", "stages_from", "simulated", "format_version", "found_by"),
)


def event_rows(
    measures: Measures, start_time: datetime | None, *, simulated: bool
) -> Iterator[tuple[object, ...]]:
    """Yield a row of `EVENT_COLUMNS` for each event, with None for a measure that it lacks."""
    history, night = measures.history, measures.night
    stages, whose = [stage_name(code) for code in night.stages], night.stages_from
    staged_s = len(stages) * EPOCH_S
    rest = [event for event in events_between(history, staged_s) if event.onset_s >= staged_s]
    for event in (*events_of(history, night), *rest):
        values = ((getattr(event, name), decimals) for name, decimals in _DECIMALS.items())
        yield (
            round(event.onset_s, 3),
            round(event.duration_s, 3),
            event.type,
            event.channel,
            stages[int(event.onset_s // EPOCH_S)] if event.onset_s < staged_s else "?",
            *(None if value is None else round(value, decimals) for value, decimals in values),
            clock_time(start_time, event.onset_s, "milliseconds"),
            whose,
            simulated,
            FORMAT_VERSION,
            "person" if isinstance(event, MarkedEvent) else "detector",
        )


def write_event_table(
    path: Path, measures: Measures, start_time: datetime | None, *, simulated: bool
) -> None:
    """Write a row for each event, in the order of their onsets."""
    rows = event_rows(measures, start_time, simulated=simulated)
    write_rows(path, EVENT_COLUMNS, (map(_cell, row) for row in rows))


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    return as_text(value) if isinstance(value, str) else value
