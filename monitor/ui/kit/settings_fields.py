"""Each setting as text in a form, and back."""

import datetime
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from monitor.errors import InputError
from monitor.protocol import CLICK


def _words(text: str) -> list[str]:
    return [word.strip() for word in re.split("[,;]", text) if word.strip()]


def _pairs(text: str) -> dict[str, str]:
    pairs = [word.rpartition("=") for word in _words(text)]
    if not all(label.strip() and value.strip() for label, _, value in pairs):
        raise InputError("write each as label=value, with commas between them")
    return {label.strip(): value.strip() for label, _, value in pairs}


def _number(text: str) -> float:
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
        raise InputError(f"{text} could be a decimal or thousands; write it without the comma")
    try:
        return float(text.replace(",", "."))
    except ValueError:
        raise InputError(f"{text!r} is not a number") from None


def _whole_or(*words: str) -> Callable[[str], int | str]:
    def parse(text: str) -> int | str:
        if text.lower() in words:
            return text.lower()
        if not re.fullmatch(r"-?\d{1,9}", text):
            raise InputError(f"{text!r} is not {' or '.join(['a whole number', *words])}")
        return int(text)

    return parse


def _counts(text: str) -> Any:
    counts = tuple(map(_whole_or(), _words(text)))
    return counts[0] if len(counts) == 1 else counts


def _sounds(text: str) -> list[str]:
    """Only a comma after a whole name ends it, as a file's name may hold one."""
    names = re.split(rf"(?i)(?:(?<=\.wav)|(?<={CLICK}))\s*[,;]\s*", text)
    return [
        CLICK if name.lower() == CLICK else str(Path(name).expanduser().absolute())
        for name in filter(None, names)
    ]


def _moment(text: str) -> float | datetime.time:
    if ":" not in text:
        return _number(text)
    try:
        return datetime.time(*map(int, text.split(":", 2)))  # type: ignore[arg-type]
    except ValueError:
        raise InputError(f"{text!r} is not a time such as 23:30, or a number of seconds") from None


@dataclass(frozen=True)
class Field:
    """Left empty, a field takes its default, which `empty` describes if it is not a value."""

    name: str
    title: str
    parse: Callable[[str], Any]
    hint: str
    empty: str = ""


ANALYSIS = (
    Field("channels", "Channels", _words, "Labels or derivations, such as C3-M2, ECG", "all"),
    Field("stage_channels", "Stage from", _words, "EEG labels or derivations", "the best EEG"),
    Field("order", "Order", _whole_or("auto"), "Past samples in the model, or auto"),
    Field("window", "Window", _number, "Seconds in each fit"),
    Field("hop", "Hop", _number, "Seconds between fits"),
    Field("analysis_rate", "Analysis rate", _number, "Hz; slower signals keep their own"),
    Field("highpass", "High-pass", _number, "Hz; removes offset and drift"),
    Field("mains", "Mains filter", _whole_or("both", "off"), "50, 60, both or off"),
    Field("model", "Stager", str, "A file made by sleep-monitor train", "the shipped one"),
)
CORRECTIONS = (
    Field("labels", "Labels", _words, "For the first stream's channels, in order", "as sent"),
    Field("unit", "Unit", str, "Of every electrode: uV, mV or V", "as sent"),
    Field("units", "Units by label", _pairs, "Such as ECG=mV", "as sent"),
    Field("kinds", "Kinds by label", _pairs, "Such as AUX1=eog, AUX2=ecg", "from the labels"),
    Field("rate", "Rate", _number, "The first stream's true rate, in Hz", "as sent"),
    Field("hypnogram", "Scoring file", str, "Its path, or a folder to look in", "found by name"),
    Field("legend", "Legend", str, "A scoring's numbers or words: 0=W, 1=N1", "from the file"),
    Field("epoch", "Epoch", _number, "Seconds in each epoch of a scoring", "from the file"),
)
RULE = (
    Field("stage", "Stage", str.upper, "W, N1, N2, N3 or REM; or several, as in N2, N3"),
    Field("name", "Name", str, "What its markers are called", "the stage"),
    Field("probability", "Probability", _number, "The least, from 0.5 to 1"),
    Field("hold", "Hold", _number, "Seconds that it must have held, on good signal"),
    Field("pause", "Pause", _number, "Seconds from a stop or an alert to the next"),
    Field("sensitivity", "Sensitivity", str, "To arousals: low, normal or high"),
    Field("max_count", "At most", _whole_or(), "Starts or alerts in a night", "no limit"),
    Field("after", "After", _moment, "A time such as 23:30, or seconds from the start", "any time"),
    Field("before", "Before", _moment, "As above", "any time"),
    Field("episode", "Episode", _whole_or(), "2 means the stage's second period", "any"),
    Field("into_episode", "Into episode", _number, "Seconds from the episode's start"),
    Field("seed", "Seed", _whole_or(), "Fixes the random draws", "new each night"),
)
CUE = (
    Field("sounds", "Sounds", _sounds, "WAV files, or click for pink noise", "none: only send"),
    Field("shuffle", "Shuffle", bool, "Each round of the sounds has a new order"),
    Field("count", "Count", _counts, "The most cues of each sound, or a list", "no limit"),
    Field("interval", "Interval", _number, "The least seconds between cues"),
    Field("jitter", "Jitter", _number, "Up to so many seconds more, at random"),
    Field("phase", "Phase", _number, "Degrees of the slow wave; 0 is its positive peak", "any"),
    Field("confidence", "Confidence", _number, "The least chance of being within 45° of it"),
    Field("channel", "Channel", str, "Whose slow wave", "the first staged"),
    Field("latency", "Latency", _number, "Seconds from the last sample used to the ear"),
    Field("after_spindle", "After a spindle", _number, "Seconds to hold off", "ignore spindles"),
    Field("block_on", "On block", _whole_or(), "Cues that are given, and then…", "no blocks"),
    Field("block_off", "Off block", _whole_or(), "…cues that are only logged, as sham"),
)
VOLUME = (
    Field("volume_db", "Start at", _number, "dB; 0 plays a file as it is, and -20 at a tenth"),
    Field("ceiling_db", "Ceiling", _number, "dB; no cue is ever louder", "the start"),
    Field("ramp_db", "Ramp", _number, "dB more with each cue"),
    Field("step_down_db", "Step down", _number, "dB less after a cue that an arousal follows"),
)
ALERT = (
    Field("alert", "Alert", bool, "Tell the experimenter, and allow no cueing"),
    Field("draw", "Draw", bool, "Wait for one of the stages, drawn at random each time"),
    Field("prompt", "Prompt", str, "A question, whose answer is kept as a note", "none"),
)


def name_fields(message: str) -> str:
    """Reword a remedy that names an option of the commands, for someone who has only the window."""
    message = message.replace("with --stage-channels", "in Settings ▸ Stage from")
    message = message.replace("--sound-on-replay plays it", "turn it off and on again to hear it")
    for field in CORRECTIONS[-3:]:  # a scoring's, whose remedies may give a value
        place = f"in Settings ▸ Corrections ▸ {field.title}"
        message = re.sub(rf'with --{field.name} (?=[\d"])', f"{place}, as ", message)
        message = message.replace(f"with --{field.name}", place)
    return re.sub(r"with --(unit|rate)\b", "in Settings ▸ Corrections", message)


def to_text(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{label}={item}" for label, item in value.items())
    if isinstance(value, tuple):
        return ", ".join(map(str, value))
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return "" if value is None else str(value)
