"""Random variants of a night, as another start, recorder or sleeper might have given it."""

import numpy as np

from monitor.sleep.stages import WAKE
from monitor.sleep.staging.features import FULL_ENTROPY, N_TRAITS, traits
from monitor.sleep.staging.measures import (
    BANDS,
    EDGE,
    ENTROPIES,
    RATE,
    SHARES,
    SPECTRAL_ENTROPY,
    VARIANCES,
)

# A coarse spectrum stands in for the true one: the five bands, and what lies below and above.
_EDGES = np.array([0, *(low for low, _ in BANDS.values()), BANDS["gamma"][1], RATE / 2])
_WIDTHS = np.diff(_EDGES)
_PIECE_HZ = np.array([0.25, 1.5, 5.5, 10, 18, 36, 47])
_LEVEL_HZ = np.array([0.7, 2.2, 4.4, 8.8, 17, 35])
_LEVEL_SHARES = 1 / np.array([32, 32, 16, 8, 4, 2])  # of the signal's variance, for each level
_NOISE_ENTROPY = FULL_ENTROPY - 0.73  # of squared Gaussian coefficients
_DRIFT_EPOCHS = 200


def vary(
    measures: np.ndarray, stages: np.ndarray, spread: np.ndarray, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return a variant's traits and stages. `spread` is each trait's usual deviation."""
    epochs = _another_start(stages, random)
    measures = _another_recorder(measures[epochs], random)
    return _another_sleeper(traits(measures), spread, random), stages[epochs]


def _another_start(stages: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Choose the epochs: perhaps from a later start, perhaps after up to two hours of wake."""
    first = int(random.uniform(0, 0.75) * len(stages)) if random.random() < 0.7 else 0
    epochs = np.arange(first, len(stages))
    awake = np.flatnonzero(stages == WAKE)
    if random.random() < 0.2 and len(awake) > 20:
        places = random.integers(len(awake)) + np.arange(random.integers(30, 240))
        epochs = np.concatenate([awake[places % len(awake)], epochs])
    return epochs


def _another_recorder(measures: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Change these measures in place, by a filter, added noise and a step in gain."""
    tilt, roll_off, low_cut = random.normal(scale=[0.4, 0.8, 0.8])
    bumps = random.normal(scale=0.1, size=len(_LEVEL_HZ))

    def gain(hertz: np.ndarray) -> np.ndarray:
        ripple = np.interp(np.log(hertz), np.log(_LEVEL_HZ), bumps)
        return np.exp(tilt * np.log(hertz / 6) + roll_off * (hertz / 35) ** 2 + ripple)

    shares = measures[:, SHARES]
    below = np.maximum(1 - shares.sum(axis=1), 0.1 * shares[:, 0])
    before = np.column_stack([below, shares, 0.2 * shares[:, -1]]) + 1e-9
    before /= before.sum(axis=1, keepdims=True)
    after = before * gain(_PIECE_HZ)
    after[:, :2] *= np.exp([low_cut, 0.3 * low_cut])
    variances = measures[:, VARIANCES]
    variances[:, 0] *= (after[:, :2] @ [1, 0.6]) / (before[:, :2] @ [1, 0.6])
    variances[:, 1:] *= gain(_LEVEL_HZ[1:])
    after /= after.sum(axis=1, keepdims=True)

    if random.random() < 0.3:  # white noise, which also hides bursts
        noise = np.median(variances[:, -1]) * random.lognormal(-0.5)
        after += np.outer(noise / (variances @ _LEVEL_SHARES), _WIDTHS / _EDGES[-1])
        after /= after.sum(axis=1, keepdims=True)
        hidden = 1 - (variances / (variances + noise)) ** 1.5
        measures[:, ENTROPIES] += hidden * (_NOISE_ENTROPY - measures[:, ENTROPIES])
        variances += noise
    if random.random() < 0.15:
        variances[random.integers(len(measures)) :] *= random.lognormal(sigma=1.5)

    shares *= (after / before)[:, 1:-1]
    measures[:, SPECTRAL_ENTROPY] += _entropy(after) - _entropy(before)
    measures[:, EDGE] = (measures[:, EDGE] * _edge(after) / _edge(before)).clip(max=_EDGES[-1])
    return measures


def _entropy(pieces: np.ndarray) -> np.ndarray:
    return -np.vecdot(pieces, np.log(pieces / _WIDTHS))


def _edge(pieces: np.ndarray) -> np.ndarray:
    """The frequency below which 95% of a coarse spectrum lies."""
    return ((0.95 - pieces.cumsum(axis=1) + pieces) / pieces).clip(0, 1) @ _WIDTHS


def _another_sleeper(
    values: np.ndarray, spread: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """Bend, stretch and shift the traits for the whole night, and add slow drift and noise."""
    count, mean = len(values), values.mean(axis=0)
    scores = (values - mean) / spread
    bends = scores[:, 1:] @ random.normal(0, 0.3, (N_TRAITS - 1, 4)) + random.normal(0, 0.5, 4)
    scores += np.tanh(bends) @ random.normal(0, 0.15, (4, N_TRAITS))
    scores *= random.lognormal(0, 0.15) * random.lognormal(0, 0.075, N_TRAITS)
    scores += random.normal(0, 0.5, N_TRAITS)

    knots = random.normal(0, 0.15, (count // _DRIFT_EPOCHS + 2, N_TRAITS))
    knot, part = np.divmod(np.arange(count), _DRIFT_EPOCHS)
    scores += knots[knot] + np.diff(knots, axis=0)[knot] * (part / _DRIFT_EPOCHS)[:, None]
    scores += 0.12 * random.standard_normal(scores.shape, dtype=np.float32)
    return mean + scores * spread
