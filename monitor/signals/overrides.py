"""The user's corrections to a source's labels, units, kinds, rate and scoring."""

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
    hypnogram: str | None = None
    """The scoring file, or a folder in which to look for it."""
    legend: str | None = None
    """What a scoring's numbers or unknown words mean, as in `0=W,1=N1`."""
    epoch: float | None = None
    """The seconds in each epoch of a scoring that does not say."""

    def __post_init__(self) -> None:
        require_range("rate", self.rate, 0.001, MAX_RATE)
        require_range("epoch", self.epoch, 0.001, 300)
        if self.unit is not None and not self.unit.strip():
            raise InputError("unit is empty; give nV, uV, mV or V, or leave it out")
