"""What the stager measured at each epoch's end, kept so that the night can be read in hindsight."""

from collections.abc import Sequence

import numpy as np

from monitor.sleep.stages import EPOCH_S
from monitor.sleep.staging.leads import no_leads
from monitor.sleep.staging.measured import Measured
from monitor.sleep.staging.measures import MEASURES
from monitor.sleep.staging.stager import Stages


class EpochMeasures:
    """Has a column for each channel that was staged at any time."""

    def __init__(self) -> None:
        self._columns: dict[tuple[str, bool], int] = {}
        self._parts: list[tuple[np.ndarray, list[int], np.ndarray, np.ndarray]] = []

    def write(self, labels: Sequence[str], stages: Stages) -> None:
        """Keep those of the answers that end an epoch. `labels` names their channels."""
        rows = (stages.time_s % EPOCH_S == 0) & stages.used.any(axis=1)
        if rows.any():
            keys = zip(labels, stages.calibrated[0].tolist(), strict=True)
            columns = [self._columns.setdefault(key, len(self._columns)) for key in keys]
            epochs = stages.time_s[rows].astype(int) // EPOCH_S - 1
            self._parts.append((epochs, columns, stages.measures[rows], stages.leads[rows]))

    def read(self, count: int) -> Measured:
        """Return the night's first `count` epochs."""
        calibrated = np.array([flag for _, flag in self._columns] or [False])
        eeg, leads = np.full((count, len(calibrated), len(MEASURES)), np.nan), no_leads(count)
        for epochs, columns, its_eeg, its_leads in self._parts:
            kept = epochs < count
            eeg[epochs[kept, None], columns], leads[epochs[kept]] = its_eeg[kept], its_leads[kept]
        return Measured(eeg, calibrated, leads)
