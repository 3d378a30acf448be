"""The detected events as a table."""

from collections.abc import Iterator
from datetime import datetime

from monitor.history.event_summary import events_of
from monitor.report.measures import Measures
from monitor.report.night_tables import clock_time
from monitor.sleep.stages import EPOCH_S, stage_name

FORMAT_VERSION = 1
_DECIMALS = {
    "amplitude_uv": 1,
    "peak_s": 3,
    "trough_s": 3,
    "slope_uv_per_s": 1,
    "frequency_hz": 3,
    "frequency_low_hz": 3,
    "frequency_high_hz": 3,
    "slow_wave_phase_deg": 1,
}
EVENT_COLUMNS = (
    *("onset_s", "duration_s", "type", "channel", "stage", *_DECIMALS),
    *("clock_time", "stages_from", "simulated", "format_version"),
)


def event_rows(
    measures: Measures, start_time: datetime | None, *, simulated: bool
) -> Iterator[tuple[object, ...]]:
    """Yield a row of `EVENT_COLUMNS` for each event, with None for a measure that it lacks."""
    night = measures.night
    stages, whose = [stage_name(code) for code in night.stages], night.stages_from
    for event in events_of(measures.history, night):
        values = ((getattr(event, name), decimals) for name, decimals in _DECIMALS.items())
        yield (
            round(event.onset_s, 3),
            round(event.duration_s, 3),
            event.type,
            event.channel,
            stages[int(event.onset_s // EPOCH_S)],
            *(None if value is None else round(value, decimals) for value, decimals in values),
            clock_time(start_time, event.onset_s, "milliseconds"),
            whose,
            simulated,
            FORMAT_VERSION,
        )
