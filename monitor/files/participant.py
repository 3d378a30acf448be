"""Finds a participant's code in names and texts, so that it can be kept out of what is shared."""

import re

from monitor.signals.streams import Marker

STAND_IN = "participant"
_TOO_SHORT = re.compile(r"\d\d?|.")  # `Room 12` and `a noise` name no one


def without_code(text: str, code: str, *, strict: bool = False) -> str:
    """Replace the code, in any letter case and with any separators: `P07`, `p-07` or `P_07`.

    Unless `strict`, a code of letters must be a whole word, and a very short one stays.
    """
    words = re.findall(r"[^\W_]+", code)
    if not words or (_TOO_SHORT.fullmatch("".join(words)) and not strict):
        return text
    pattern = r"[\W_]*".join("[-_]?".join(re.findall(r"\d+|\D+", word)) for word in words)
    before, after = (r"\d" if edge.isdigit() else r"(?!)" for edge in (words[0][0], words[-1][-1]))
    if "".join(words).isalpha() and not strict:
        before = after = r"[^\W\d_]"
    return re.sub(f"(?<!{before}){pattern}(?!{after})", STAND_IN, text, flags=re.IGNORECASE)


def public_text(marker: Marker, code: str) -> str:
    """Return a marker's text without the code. A device's number stays, even if it is the same."""
    is_number = marker.kind != "note" and marker.text.isdigit()
    return marker.text if is_number else without_code(marker.text, code)
