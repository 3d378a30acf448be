"""A bed in words, for its tile and for the terminal."""

from dataclasses import dataclass

from monitor.session.health import armed_words
from monitor.session.ward.watch import Bed
from monitor.ui.kit.clock import duration
from monitor.ui.night.display_status import DisplayStatus, Tone, in_words, recording_in_words

SILENT = "Bed silent"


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
    rule: str
    """What an armed rule is doing: one that runs, if any does."""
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
    others = f"(1 of {len(report.rules)})  " if len(report.rules) > 1 else ""
    asleep = duration(report.asleep_s)
    asleep = asleep.removesuffix(" min") if " h " in asleep else asleep  # to fit beside the rules
    return BedWords(
        title=bed.title,
        about=" · ".join(filter(None, [origin, report.participant, host])),
        display=display,
        alarm=", ".join(dict.fromkeys(alarms)),
        quality=f"{grades.count('good')} of {len(grades)} good" if grades else "",
        recording=recording,
        triggers="Triggers paused" if report.triggers == "paused" else armed_words(report.triggers),
        rule=f"{others}{report.rules[0]}" if report.rules and armed_words(report.triggers) else "",
        asleep=f"Asleep {asleep}" if report.asleep_s else "",
    )
