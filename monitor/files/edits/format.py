"""An edits file: a header, and then a line of JSON for each edit, undo and redo."""

from datetime import datetime
from typing import Annotated, Literal

import msgspec
import numpy as np

from monitor.errors import InputError
from monitor.signals.streams import MAX_DURATION_S, Marker
from monitor.sleep.stages import EPOCH_S

FORMAT, VERSION = "sleep-monitor edits", 1

StageName = Literal["W", "N1", "N2", "N3", "REM", "?"]


class Header(msgspec.Struct):
    """Whose edits they are, and of which night."""

    format: str
    version: int
    scorer: str = ""
    """Empty for the notes that were made while monitoring, which are nobody's scoring."""
    recording_start: datetime | None = None


class Line(msgspec.Struct, tag_field="edit", kw_only=True):
    """Anything after the header."""

    at: str = msgspec.field(
        default_factory=lambda: datetime.now().astimezone().isoformat(timespec="seconds")
    )


class StageEdit(Line, tag="stage"):
    """A person gave the epoch at `onset_s` a stage, or with None took theirs back."""

    onset_s: Annotated[int, msgspec.Meta(ge=0, le=int(MAX_DURATION_S), multiple_of=EPOCH_S)]
    stage: StageName | None
    model: StageName | None = None
    """The model's stage, or None if it was hidden."""
    accepted: bool = False
    """Whether they pressed Accept, and not a stage's key."""


class MarkerEdit(Line, tag="markers"):
    """Moving, resizing or renaming a marker removes it and adds another."""

    removed: tuple[Marker, ...] = ()
    added: tuple[Marker, ...] = ()


class Undo(Line, tag="undo"):
    """Takes back the last edit that stands."""


class Redo(Line, tag="redo"):
    """Restores the edit that was last taken back."""


Edit = StageEdit | MarkerEdit
_LINE = msgspec.json.Decoder(Edit | Undo | Redo)


def encode(line: Header | Line) -> bytes:
    """Return a line as the file holds it."""
    return msgspec.json.encode(line, enc_hook=_plain) + b"\n"


def _plain(value: datetime | np.generic) -> object:
    """Readers give NumPy's numbers, and a kind of time that knows of summer time."""
    return value.isoformat() if isinstance(value, datetime) else value.item()


def decode(data: bytes) -> tuple[Header | None, list[Line], bytes]:
    """Return a file's header, its lines, and its bytes without a last line that was cut short."""
    header: Header | None = None
    lines: list[Line] = []
    texts = data.removeprefix(b"\xef\xbb\xbf").split(b"\n")
    for number, text in enumerate(texts, 1):
        try:
            if text.strip() and header:
                lines.append(_LINE.decode(text))
            elif text.strip():
                header = _header(text)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            if number == len(texts):  # no line break follows: the power failed while it was written
                return header, lines, data.removesuffix(text)
            raise InputError(f"line {number} is damaged ({error}); mend or delete it") from None
    return header, lines, data


def _header(text: bytes) -> Header:
    header = msgspec.json.decode(text, type=Header)
    if header.format != FORMAT:
        raise InputError("it is not an edits file of this program")
    if header.version > VERSION:
        raise InputError(
            f"it has version {header.version}, and this program reads up to {VERSION}; upgrade it"
        )
    return header
