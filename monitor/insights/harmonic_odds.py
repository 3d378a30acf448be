"""The harmonic model's odds for many windows of coloured signal at once."""

import numpy as np

from monitor.bayes.harmonic import harmonic_design
from monitor.bayes.linear import fit_statistics

BACKGROUND_ORDER = 2
"""Of the autoregression that whitens the background. A higher one would absorb the rhythm too."""


def whiten(windows: np.ndarray, background: np.ndarray) -> np.ndarray:
    """Return what coefficients `(..., 2)` fail to predict of windows `(..., samples)`."""
    predicted = background[..., :1] * windows[..., 1:-1] + background[..., 1:] * windows[..., :-2]
    return windows[..., 2:] - predicted


def sinusoid_log_odds(white: np.ndarray, rate: float, frequencies: np.ndarray) -> np.ndarray:
    """Return `(windows, frequencies)`: natural log odds of a sinusoid there, against none.

    Missing samples count as zero, and a window with nothing else gives NaN.
    """
    white, count = np.nan_to_num(white), white.shape[1]
    design = harmonic_design(count, rate, frequencies[:, None])
    cross = np.tensordot(white, design, (1, 1))
    fits = fit_statistics(design.mT @ design, cross, np.vecdot(white, white)[:, None], count)
    evidence = fits.log_evidence(g=count)
    return evidence[..., 2] - evidence[..., 0]
