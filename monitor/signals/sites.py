"""Reads the electrodes of the 10-20 system out of a channel's label."""

import re

_ROWS = "fp|af|fc|ft|cp|tp|po|aff|afp|ffc|fft|fcc|ftt|ccp|ttp|cpp|tpp|ppo|poo|[fctpoin]"
SCALP = rf"(?:{_ROWS})(?:z|10|\d)h?"
MASTOID = "[am][12]"  # the earlobes, A1 and A2, serve alike

_KNOWN_PREFIX = re.compile(rf"^(?:(?:eeg|psg|raw|pol)(?:[\W_]+|(?={SCALP})))+", re.IGNORECASE)
_ELECTRODE = re.compile(
    # After a dash, a mastoid is the reference of whatever came before, as in `LOC-M2`.
    rf"(?<![a-z\d])({SCALP}|e[12]|(?<![-:/])(?<![-:/] ){MASTOID})"
    rf"(?=(?:{SCALP}|{MASTOID})?(?![a-z\d]))",
    re.IGNORECASE,
)
_NO_REFERENCE = re.compile(r"(?:^|[\W_]+)(?:ref|le|eeg)$")
_SEPARATORS = " -:_/.()[]"


def split_label(label: str) -> tuple[str, str, str]:
    """Return an unknown prefix, the electrode as it is spelt, and its reference in lower case.

    `EEG C4:A1` gives `("", "C4", "m1")`, and `Bed2_C4-Ref` gives `("Bed2_", "C4", "")`. A label
    with no electrode is all prefix.
    """
    text = _KNOWN_PREFIX.sub("", label.strip())
    found = _ELECTRODE.search(text)
    if found is None:
        return text, "", ""
    reference = _NO_REFERENCE.sub("", text[found.end() :].casefold()).strip(_SEPARATORS)
    return text[: found.start()], found[1], re.sub("^a(?=[12])", "m", reference)
