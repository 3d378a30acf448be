"""The answer of an insight that the night cannot support."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Unavailable:
    reason: str
    """One plain sentence, to show in place of the result. It may hold the user's labels."""


NO_SIGNAL = Unavailable("There is no signal yet.")
