"""The hook-up check: the electrodes before a night, and the calibrations at its start."""
