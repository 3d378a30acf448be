"""The stages that a recorded night showed live, which stand in for those worked out again."""

from dataclasses import replace

import numpy as np

from monitor.pipeline.results import Staged

NOT_STAGED_LIVE = "no stage was shown live"
"""The reason for a second that could be staged now, but was not then."""


def as_recorded(staged: Staged, recorded: np.ndarray) -> Staged:
    """Put in the `(seconds, 5)` probabilities of `Recording.live_probabilities`."""
    rows = np.rint(staged.stages.time_s).astype(int) - 1
    inside = rows < len(recorded)
    probabilities = np.full_like(staged.stages.probabilities, np.nan)
    probabilities[inside] = recorded[rows[inside]]
    unknown = np.isnan(probabilities[:, 0]).tolist()
    reasons = tuple(
        (reason or NOT_STAGED_LIVE) if lacking else ""
        for reason, lacking in zip(staged.reasons, unknown, strict=True)
    )
    return replace(
        staged, stages=replace(staged.stages, probabilities=probabilities), reasons=reasons
    )
