"""Turns the bytes of users' files into text."""

import ftfy

from monitor.errors import InputError

DAMAGED_TEXT = "its text is damaged or cut short; save it again"


def decode(data: bytes) -> str:
    """Return text that is in UTF-8, Windows-1252, or UTF-16 with its byte-order mark."""
    return decode_and_name(data)[0].removeprefix("\ufeff")


def decode_and_name(data: bytes) -> tuple[str, str]:
    """Return the text, and the name of its encoding."""
    try:
        return ftfy.guess_bytes(data)
    except UnicodeDecodeError:
        raise InputError(DAMAGED_TEXT) from None
