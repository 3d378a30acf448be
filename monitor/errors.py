"""The error that users are meant to read."""

import math


class InputError(ValueError):
    """A mistake in a file, stream or setting. The message names the cause and the remedy."""


def require_range(name: str, value: float | None, low: float, high: float = math.inf) -> None:
    """Raise `InputError` unless a setting is absent or within its limits."""
    if value is not None and not (low <= value <= high and math.isfinite(value)):
        allowed = f"at least {low:g}" if high == math.inf else f"from {low:g} to {high:g}"
        raise InputError(f"{name} is {value:g}; it must be {allowed}")
