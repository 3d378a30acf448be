"""The two keyed outputs that any processor may emit, and that every sink takes as they are."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np

from monitor.errors import InputError

TRIGGERS = "triggers"
# Fields of a JSON line, and roles of the built-in outlets and recorded streams.
_RESERVED = frozenset(
    {"time_s", "status", "stage", "stages", "probabilities", "reason", "staged_from", "channels"}
    | {"markers", "outputs", "coefficients", "noise", "heartbeat", "cues", "log"}
)
_ENCODER = msgspec.json.Encoder(enc_hook=lambda value: value.tolist())  # NumPy's values


@dataclass(frozen=True)
class Series:
    """Numbers over time: `values` has a row for each of `time_s`, and a column for each label.

    A row's time is when it became known, in seconds from the first sample.
    """

    key: str
    time_s: np.ndarray
    values: np.ndarray
    labels: Sequence[str]
    unit: str = ""

    def __post_init__(self) -> None:
        _check_key(self.key, _RESERVED | {TRIGGERS})
        time_s, values = np.array(self.time_s, float, ndmin=1), np.array(self.values, float)
        shape = (len(time_s), len(self.labels))
        if values.size != shape[0] * shape[1] or (values.ndim == 2 and values.shape != shape):
            raise InputError(
                f"{self.key} has values of shape {values.shape}; its times and labels need {shape}"
            )
        vars(self).update(time_s=time_s, values=values.reshape(shape), labels=tuple(self.labels))


@dataclass(frozen=True)
class Records:
    """Things that happened: dataclasses, in the order of their `time_s`, when each became known."""

    key: str
    items: Sequence[Any]

    def __post_init__(self) -> None:
        _check_key(self.key, _RESERVED)


def to_json(value: Any) -> bytes:
    """Encode a record or an update."""
    return _ENCODER.encode(value)


def _check_key(key: str, reserved: frozenset[str]) -> None:
    if key in reserved or not key.isidentifier():
        raise InputError(f"{key!r} cannot be an output's key; use a word that the monitor does not")
