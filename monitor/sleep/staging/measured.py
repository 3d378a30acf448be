"""A night as the stager sees it."""

from dataclasses import dataclass

import numpy as np

from monitor.sleep.staging.leads import no_leads


@dataclass(frozen=True, eq=False)
class Measured:
    """Measures of consecutive epochs, NaN where a channel or a lead could not be used."""

    eeg: np.ndarray
    """`(epochs, channels, 19)`."""
    calibrated: np.ndarray
    """`(channels,)`: whether a channel's amplitude may be used."""
    leads: np.ndarray
    """`(epochs, 2, 8)`: of the eye lead and the chin lead."""

    @property
    def used(self) -> np.ndarray:
        """`(epochs, channels)`: where a channel has measures."""
        return np.isfinite(self.eeg).all(axis=2)

    @staticmethod
    def of_eeg(eeg: np.ndarray, *, calibrated: bool = True) -> "Measured":
        """A night with no eye or chin lead."""
        return Measured(eeg, np.full(eeg.shape[1], calibrated), no_leads(len(eeg)))
