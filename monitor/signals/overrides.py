"""The user's corrections to a source's labels, units, kinds and rate."""

import msgspec

from monitor.errors import InputError, require_range
from monitor.signals.streams import MAX_RATE, Kind


class Overrides(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Corrections to what a source says about itself."""

    labels: tuple[str, ...] = ()
    """Labels for the first signal stream's channels, in order."""
    unit: str | None = None
    """The unit of every EEG, EOG, EMG and ECG channel."""
    units: dict[str, str] = {}
    """Units by label."""
    kinds: dict[str, Kind] = {}
    """Kinds by label."""
    rate: float | None = None
    """The first signal stream's rate in Hz."""

    def __post_init__(self) -> None:
        require_range("rate", self.rate, 0.001, MAX_RATE)
        if self.unit is not None and not self.unit.strip():
            raise InputError("unit is empty; give nV, uV, mV or V, or leave it out")
