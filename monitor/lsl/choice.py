"""Decides which streams the user means. It never guesses between two devices."""

import re
from collections.abc import Sequence

from monitor.errors import InputError
from monitor.lsl.discovery import FoundStream
from monitor.lsl.replay import ReplayPart
from monitor.signals.kinds import UNICORN_WIDTHS

_DERIVED = re.compile(r"fft|psd|spectr|band.?power", re.IGNORECASE)
_OPENBCI = re.compile(r"obci|openbci", re.IGNORECASE)
# The GUI's FFT, band-power, focus and motion streams have 125, 5 or 6, 1 and 3 channels.
_OPENBCI_BOARD_WIDTHS = (4, 8, 16, 24)


def is_eeg(stream: FoundStream) -> bool:
    """Whether a stream holds raw EEG, as far as can be told without connecting."""
    if part := ReplayPart.of(stream):
        return part.index == 0
    if stream.is_result or stream.format == "string" or _DERIVED.search(stream.name):
        return False
    if _OPENBCI.search(stream.name + stream.source_id) and (
        stream.channels not in _OPENBCI_BOARD_WIDTHS
    ):
        return False
    kind = stream.type.strip().casefold()
    return kind in ("eeg", "exg") or (kind == "data" and stream.channels in UNICORN_WIDTHS)


def default_streams(found: Sequence[FoundStream]) -> list[FoundStream]:
    """Return this computer's one EEG stream, or nothing if there is no EEG yet."""
    eeg = [stream for stream in found if is_eeg(stream)]
    local = [stream for stream in eeg if stream.local]
    local = [stream for stream in local if stream.rate] or local
    if len(local) > 1:
        raise must_choose("this computer has several EEG streams", local)
    if eeg and not local:
        raise must_choose("the only EEG is from another computer, and may be another bed's", eeg)
    return with_replay_parts(local, found)


def named_streams(name: str, found: Sequence[FoundStream]) -> list[FoundStream]:
    """Return the streams of the one device that `name` spells, EEG first, or nothing."""
    offered = [stream for stream in found if not stream.is_result]
    matches = [stream for stream in offered if name in stream.spellings] or [
        stream for stream in offered if spells(name, stream)
    ]
    one_of_each_type = len({stream.type for stream in matches}) == len(matches)
    if not one_of_each_type or len({stream.host for stream in matches}) > 1:
        raise must_choose(f"several devices answer to {name!r}", matches)
    return with_replay_parts(sorted(matches, key=lambda stream: not is_eeg(stream)), found)


def another_sleepers(stream: FoundStream, taken: Sequence[FoundStream]) -> str:
    """Say why a stream may be another sleeper's than those taken, or nothing."""
    for other in filter(is_eeg, taken if is_eeg(stream) else ()):
        if (other.host, other.name) != (stream.host, stream.name) or other.type == stream.type:
            return (
                f"{other.selector!r} and {stream.selector!r} are both EEG, and may be two "
                "sleepers'; start a `live` for each, or give --one-sleeper"
            )
    return ""


def spells(name: str, stream: FoundStream) -> bool:
    """Whether `name` is one of a stream's spellings, in any letter case."""
    return _folded(name) in map(_folded, stream.spellings)


def replay_parts(part: ReplayPart, found: Sequence[FoundStream]) -> list[FoundStream]:
    """Return all the outlets of a replay in order, or nothing until all have been found."""
    by_id = {stream.source_id: stream for stream in found}
    wanted = [ReplayPart(part.token, index, part.count).source_id for index in range(part.count)]
    return [by_id[source_id] for source_id in wanted] if by_id.keys() >= set(wanted) else []


def with_replay_parts(chosen: list[FoundStream], found: Sequence[FoundStream]) -> list[FoundStream]:
    """Return `chosen`, or all the outlets of the replay that it begins."""
    part = ReplayPart.of(chosen[0]) if chosen else None
    return replay_parts(part, found) if part else chosen


def _folded(text: str) -> str:
    return text.strip().casefold()


def must_choose(problem: str, streams: Sequence[FoundStream]) -> InputError:
    """Return the error that offers each of these streams."""
    choices = " or ".join(
        f"--stream {stream.selector!r} ({stream.channels} channels at {stream.rate:g} Hz)"
        for stream in streams
    )
    return InputError(f"{problem}; choose with {choices}")
