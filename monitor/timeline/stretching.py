"""Adds or removes single samples, smoothly, so that a device's crystal keeps true time."""

from functools import cache

import numpy as np

LONGEST_PIECE = 24  # samples over which one change is spread
LONGEST_PIECE_S = 0.125  # as a piece is held until it is whole
LEAST_SAMPLES_PER_CHANGE = 8
LOBES = 4  # of the Lanczos kernel


class Stretcher:
    """Passes samples on untouched, except for the short pieces that it stretches."""

    def __init__(self, rate: float, counter: int | None) -> None:
        """`counter` is the column of a sample counter."""
        self._counter = counter
        self.added = 0
        """Samples added so far, less those removed."""
        self._piece = min(LONGEST_PIECE, max(2, round(rate * LONGEST_PIECE_S)))
        self._held: np.ndarray | None = None
        self._to_add = self._step = self._spacing = self._wait = 0

    def plan(self, count: int, length: int) -> None:
        """Add `count` samples, or remove them, evenly over the next `length`."""
        room = max(length // self._piece, 1)
        self._step = min(-(-abs(count) // room), max(self._piece // LEAST_SAMPLES_PER_CHANGE, 1))
        self._to_add, self._wait = count, 0
        if count:
            self._spacing = max(length * self._step // abs(count) - self._piece, 0)

    def push(self, samples: np.ndarray) -> list[np.ndarray]:
        """Return the samples in pieces, but for one that is due to be stretched and not whole."""
        if self._held is not None:
            samples, self._held = np.concatenate([self._held, samples]), None
        pieces = []
        while self._to_add and len(samples) > self._wait:
            pieces.append(samples[: self._wait])
            samples, self._wait = samples[self._wait :], 0
            if len(samples) < self._piece:
                self._held = samples
                return pieces
            change = max(-self._step, min(self._step, self._to_add))
            pieces.append(_stretch(samples[: self._piece], change, self._counter))
            samples, self._wait = samples[self._piece :], self._spacing
            self._to_add -= change
            self.added += change
        self._wait -= len(samples)
        return [*pieces, samples]

    def drain(self) -> list[np.ndarray]:
        """Give up an unfinished piece as it is."""
        held, self._held = self._held, None
        return [] if held is None else [held]


def _stretch(piece: np.ndarray, change: int, counter: int | None) -> np.ndarray:
    values = piece.astype(float)
    finite = np.isfinite(values)
    values[~finite] = 0
    stretched = values[0] + _weights(len(piece), change) @ (values - values[0])
    # Triggers, counters, rails and missing values have no values in between: repeat or skip a
    # sample instead, at a place where they stand still.
    moves = values[1:] != values[:-1]
    stepped = (2 * moves.sum(axis=0) <= len(moves)) | ~finite.all(axis=0)
    if counter is not None:
        stepped[counter] = True
    if stepped.any():
        copies = np.ones(len(piece), int)
        stillest = np.argsort(moves[:, stepped].sum(axis=1), kind="stable")
        copies[1 + stillest[: abs(change)]] += np.sign(change)
        stretched[:, stepped] = np.repeat(piece[:, stepped], copies, axis=0)
    return stretched.astype(piece.dtype) if piece.dtype.kind == "f" else stretched


@cache
def _weights(length: int, change: int) -> np.ndarray:
    """Return the Lanczos resampler whose delay glides from none to `change` samples."""
    progress = np.linspace(0, 1, length + change)
    delay = change * (progress - np.sin(2 * np.pi * progress) / (2 * np.pi))
    distance = (np.arange(length + change) - delay)[:, None] - np.arange(length)
    weights = np.sinc(distance) * np.sinc(distance / LOBES) * (np.abs(distance) < LOBES)
    return weights / weights.sum(axis=1, keepdims=True)
