"""Turns the bytes of users' files into text."""

from monitor.errors import InputError


def decode(data: bytes) -> str:
    """Return text that is in UTF-8, Windows-1252, or UTF-16 with its byte-order mark."""
    return decode_and_name(data)[0]


def decode_and_name(data: bytes) -> tuple[str, str]:
    """Return the text, and the name of its encoding."""
    if data.isascii():  # which spares most runs the import
        return data.decode(), "utf-8"
    import ftfy

    try:
        text, encoding = ftfy.guess_bytes(data)
    except UnicodeDecodeError:
        raise InputError("its UTF-16 text is damaged or cut short; save it again") from None
    return text.removeprefix("\ufeff"), encoding
