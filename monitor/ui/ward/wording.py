"""A bed in words, for its tile and for the terminal."""

from dataclasses import dataclass

from monitor.session.ward.watch import Bed
from monitor.ui.kit.clock import duration
from monitor.ui.night.display_status import DisplayStatus, Tone, in_words, recording_in_words

SILENT = "Bed silent"
_TRIGGERS = {
    "none": "",
    "paused": "Triggers paused",
    "armed": "ARMED",
    "sham": "ARMED · SHAM",
    "cueing": "ARMED · CUEING",
}


@dataclass(frozen=True)
class BedWords:
    title: str
    about: str
    """Who it is or where, and whether the signal is real."""
    display: DisplayStatus
    alarm: str
    quality: str
    recording: tuple[str, Tone]
    triggers: str
    asleep: str


def bed_words(bed: Bed) -> BedWords:
    report, display = bed.report, in_words(bed.report.state, bed.report)
    recording = recording_in_words(report.recording, report.time_s)
    alarms = [alarm.title for alarm in report.alarms if alarm.holds]
    if report.state == "silent":
        detail = f"nothing heard for {duration(bed.quiet_s)}"
        display = DisplayStatus(display.state, display.tone, display.headline, detail)
        recording, alarms = ("may not be recording", "danger"), [SILENT]
    elif report.state in ("preparing", "end of file"):  # the window's hints are for its own user
        display = DisplayStatus(display.state, display.tone, display.headline)
    grades = list(report.quality.values())
    host = "" if bed.file or bed.title.endswith(f"· {report.host}") else f"on {report.host}"
    origin = "" if report.origin == "live" else report.origin.upper()
    return BedWords(
        title=bed.title,
        about=" · ".join(filter(None, [origin, report.participant, host])),
        display=display,
        alarm=", ".join(dict.fromkeys(alarms)),
        quality=f"{grades.count('good')} of {len(grades)} good" if grades else "",
        recording=recording,
        triggers=_TRIGGERS[report.triggers],
        asleep=f"Asleep {duration(report.asleep_s)}" if report.asleep_s else "",
    )
