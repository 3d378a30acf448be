"""The stages of a simulated night."""

import numpy as np

from monitor.sleep.stages import N1, N2, N3, REM, WAKE

_CYCLES_A_NIGHT = 5
_WHOLE_NIGHT = 480  # epochs; a shorter recording ends before the sleeper wakes
_FINAL_WAKE = 10


def sleep_cycles(epochs: int, random: np.random.Generator) -> np.ndarray:
    """Return a stage for each epoch: cycles of about 90 minutes, in which N3 gives way to REM."""
    stages = [WAKE] * int(random.integers(8, 16))
    cycle = 0
    while len(stages) < epochs:
        late = cycle % _CYCLES_A_NIGHT / (_CYCLES_A_NIGHT - 1)
        minutes = (
            (N1, 3),
            (N2, 14 + 12 * late),
            (N3, 38 * (1 - late) ** 1.5),
            (N2, 10 + 6 * late),
            (WAKE, 1),
            (N1, 1.5),
            (N2, 8 + 4 * late),
            (REM, 12 + 18 * late),
            (WAKE, 2),
        )
        for stage, length in minutes:
            stages += [stage] * round(2 * length * random.lognormal(sigma=0.2))
        cycle += 1
    if epochs >= _WHOLE_NIGHT:
        stages[epochs - _FINAL_WAKE :] = [WAKE] * _FINAL_WAKE
    return np.array(stages[:epochs])
