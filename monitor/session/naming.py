"""A recording's name, which holds the participant's code, and a name without it for LSL."""

import re
from datetime import datetime

from monitor.files.participant import without_code
from monitor.pipeline.recording import Recording

_DATED = re.compile(r"(night-\d{4}-\d\d-\d\d-\d{6})-.*?(\.\w+)?")
_LONGEST_PART = 24  # two parts of four bytes a character fit a file system's 255 bytes


def dated_stem(bed: str, participant: str) -> str:
    """Return `night-DATE-TIME`, and then whichever of the two is given."""
    parts = (f"night-{datetime.now():%Y-%m-%d-%H%M%S}", _in_name(bed), _in_name(participant))
    return "-".join(filter(None, parts))


def public_name(recording: Recording) -> str:
    """Return a file's name without the participant's code, even if it is an export's."""
    if dated := _DATED.fullmatch(recording.name):
        return dated[1] + (dated[2] or "")
    return without_code(recording.name, recording.participant, strict=True)


def _in_name(text: str) -> str:
    return re.sub(r"\W+", "-", text)[:_LONGEST_PART].strip("-")
