"""Random variants of a night, as another start, recorder or sleeper might have given it."""

from typing import NamedTuple

import numpy as np

from monitor.sleep.stages import WAKE
from monitor.sleep.staging.features import FULL_ENTROPY, N_SCALED, scaled_measures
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

# These, and the sizes of the random changes below, were chosen on a third of the cassette subjects.
_UNCALIBRATED_SHARE, _NAP_SHARE, _SLEEPLESS_SHARE, _GAIN_STEP_SHARE = 0.3, 0.25, 0.25, 0.15
_LEAST_WAKE_EPOCHS = 15
_NAP_EPOCHS = (20, 120)
_MARGIN_EPOCHS = 60
_GAIN_ERROR = 0.35  # in log power
_DRIFT_EPOCHS = 200


class Variant(NamedTuple):
    """A stretch of one channel, to be staged from a fresh start."""

    values: np.ndarray
    """Its scaled measures."""
    epochs: np.ndarray
    """Where in the night each row came from."""
    calibrated: bool


def vary(
    measures: np.ndarray,
    stages: np.ndarray,
    calibrated: bool,
    spread: np.ndarray,
    random: np.random.Generator,
) -> list[Variant]:
    """Return a variant of a night, whole, cut into naps or sleepless.

    `spread` is each scaled measure's usual deviation. A variant whose amplitude is withheld
    stands for an unusual device or site, and so is changed more.
    """
    calibrated = calibrated and random.random() > _UNCALIBRATED_SHARE
    naps = random.random() < _NAP_SHARE
    epochs = _another_span(stages, random, longer=not naps)
    if random.random() < _SLEEPLESS_SHARE and len(awake := _sleepless(stages, random)):
        epochs, naps = awake, False
    strength = random.uniform(0, 1) if calibrated else 1.0
    original = scaled_measures(measures[epochs[::8]])
    changed = _another_recorder(measures[epochs], strength, random)
    if not calibrated and random.random() < _GAIN_STEP_SHARE:
        changed[random.integers(len(epochs)) :, VARIANCES] *= random.lognormal(sigma=1.5)
    values = _another_sleeper(scaled_measures(changed), spread, strength, random)
    # Scorers judge N3 by the slow waves' size, so that is kept but for a small error in gain.
    values[:, 0] += _slow_power(original) - _slow_power(values[::8]) + random.normal(0, _GAIN_ERROR)

    cuts = np.cumsum(random.integers(*_NAP_EPOCHS, len(epochs) // _NAP_EPOCHS[0] if naps else 0))
    cuts = cuts[cuts < len(epochs)]
    pieces = zip(np.split(values, cuts), np.split(epochs, cuts), strict=True)
    return [Variant(*piece, calibrated) for piece in pieces]


def vary_leads(leads: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Stretch and shift the leads' measures `(epochs, 2, 8)` for a whole night."""
    present = np.isfinite(leads)
    mean = np.where(present, leads, 0).sum(axis=0) / present.sum(axis=0).clip(min=1)
    stretch = random.lognormal(0, 0.2, (len(mean), 1))
    return mean + (leads - mean) * stretch + random.normal(0, 0.12, mean.shape)


def _slow_power(values: np.ndarray) -> float:
    """The mean log power of the two slowest wavelet levels."""
    return values[:, 0].mean() + values[:, 1:3].mean()


def _another_span(stages: np.ndarray, random: np.random.Generator, *, longer: bool) -> np.ndarray:
    """Choose the epochs: perhaps a part of the night, perhaps after up to two hours of wake.

    Both ends always move a little, so that no network can count on when sleep begins or ends.
    """
    count = len(stages)
    margin = min(_MARGIN_EPOCHS, count / 10)
    first = int(random.uniform(0, 0.75 * count if random.random() < 0.6 else margin))
    cut = int(random.uniform(0, (count - first) / 2 if random.random() < 0.4 else margin))
    epochs = np.arange(first, count - cut)
    awake = np.flatnonzero(stages == WAKE)
    if longer and random.random() < 0.25 and len(awake) >= _LEAST_WAKE_EPOCHS:
        epochs = np.concatenate([_repeated(awake, random.integers(30, 240), random), epochs])
    return epochs


def _sleepless(stages: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Hours of the quiet wake from within the night, or nothing if there is too little of it."""
    awake = _MARGIN_EPOCHS + np.flatnonzero(stages[_MARGIN_EPOCHS:-_MARGIN_EPOCHS] == WAKE)
    if len(awake) < _LEAST_WAKE_EPOCHS:
        return awake[:0]
    return _repeated(awake, random.integers(100, 400), random)


def _repeated(epochs: np.ndarray, count: np.integer, random: np.random.Generator) -> np.ndarray:
    return epochs[(random.integers(len(epochs)) + np.arange(count)) % len(epochs)]


def _another_recorder(
    measures: np.ndarray, strength: float, random: np.random.Generator
) -> np.ndarray:
    """Change these measures in place, by a filter and added noise."""
    tilt, roll_off, low_cut = strength * random.normal(scale=[0.4, 0.8, 0.8])
    bumps = strength * random.normal(scale=0.1, size=len(_LEVEL_HZ))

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
    values: np.ndarray, spread: np.ndarray, strength: float, random: np.random.Generator
) -> np.ndarray:
    """Bend, stretch and shift the measures for the whole night, and add slow drift and noise."""
    count, mean = len(values), values.mean(axis=0)
    scores = (values - mean) / spread
    bends = scores[:, 1:] @ random.normal(0, 0.3, (N_SCALED - 1, 4)) + random.normal(0, 0.5, 4)
    scores += np.tanh(bends) @ random.normal(0, 0.15, (4, N_SCALED))
    scores *= random.lognormal(0, 0.15) * random.lognormal(0, 0.075, N_SCALED)
    scores += random.normal(0, 0.6 * strength, N_SCALED)

    knots = random.normal(0, 0.15, (count // _DRIFT_EPOCHS + 2, N_SCALED))
    knot, part = np.divmod(np.arange(count), _DRIFT_EPOCHS)
    scores += knots[knot] + np.diff(knots, axis=0)[knot] * (part / _DRIFT_EPOCHS)[:, None]
    scores += 0.05 * random.standard_normal(scores.shape, dtype=np.float32)
    return mean + scores * spread
