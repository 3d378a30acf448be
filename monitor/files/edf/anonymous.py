"""Which texts an anonymous export may keep."""

import re

from monitor.files.arrays import ArrayRecording
from monitor.files.participant import without_code
from monitor.files.skips import CHANNEL_SIGN
from monitor.files.text.cells import CLOCK
from monitor.files.xdf.reader import XdfRecording
from monitor.pipeline.recording import Recording
from monitor.signals.sites import MASTOID, SCALP
from monitor.signals.streams import Marker
from monitor.sleep.vocabulary import MODEL_STAGES, stage_code

_USUAL_WORD = re.compile(
    r"lights?|on|off|out|of|back|in|bed|arm|pause|start|stop|end|recording|new|segment|bad"
    r"|stimulus|response|trigger|event|cue|tone|sham|eeg|arousal|spindle|complex|artefact|artifact"
    r"|obstructive|central|mixed|(a|hypo)pno?ea|desaturation|snore|limb|leg|movement"
    r"|eyes?|open|closed|blink|jaw|clench|muse|elements|slow|wave|scored|by|a|person"
    r"|events|corrected"
)
_DERIVATION = re.compile(rf"(?i)({SCALP}|e[12])(-({SCALP}|{MASTOID}))?")
_CODE = re.compile(r"(?<![a-z\d])([a-z] *)?\d{1,3}(?!\d)")
_DATE = re.compile(r"\d+[-/.]\d+[-/.]\d|\d{8}|\b(19|20)\d\d\b")
_FILTER = re.compile(
    r"\b(hp|lp|bp|n|notch|(high|low).?pass)\W*(dc|off|none|[\d.-]+ ?(k?hz|s\b)?)", re.IGNORECASE
)


def anonymous_prefilter(text: str) -> str:
    """Return the filters that a prefilter field names, such as `HP:0.1Hz`, and no other words."""
    return " ".join(found[0].strip() for found in _FILTER.finditer(text))


def anonymous_markers(recording: Recording, participant: str) -> list[Marker]:
    """Return the markers that were not typed, and give no date, time or participant.

    Most formats do not tell typed notes from a device's events, so of their annotations only
    stages, short codes and the usual words of a sleep study stay.
    """
    tells_notes = isinstance(recording, XdfRecording | ArrayRecording)

    def is_safe(text: str) -> bool:
        is_stage = text == MODEL_STAGES or ("|" not in text and stage_code(text) is not None)
        if is_stage and not tells_notes:
            return True
        if without_code(text, participant, strict=True) != text:
            return False
        name, _, channel = text.partition(CHANNEL_SIGN)
        folded = (name if _DERIVATION.fullmatch(channel) else text).casefold()
        if not tells_notes:
            words = re.findall(r"[^\W_]+", _CODE.sub("", folded, count=1))
            return all(map(_USUAL_WORD.fullmatch, words))
        return not (_DATE.search(text) or CLOCK.search(text))

    safe = set(filter(is_safe, {marker.text for marker in recording.markers}))
    return [marker for marker in recording.markers if marker.kind != "note" and marker.text in safe]
