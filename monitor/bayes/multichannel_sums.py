"""The loops of `SlidingMultichannelAR`: from samples to each window's solution.

A row is ``[1, x[t − order], …, x[t]]``. Matrices keep their upper triangle, and are padded on
the right to whole vectors. The sums are kept by hop as in `monitor.bayes.lag_sums`, but in full.
"""

import math
from typing import Any

import numpy as np
from numba import njit

from monitor.bayes.factor import SINGULAR
from monitor.bayes.lag_sums import EARLY, RECENT, SLOTS, stack
from monitor.bayes.vectors import SIMD_WIDTH, load, minus, plus, spread, store, times


@njit(cache=True, nogil=True, forceinline=True)
def _product(left: np.ndarray, column: int, right: np.ndarray, slot: int, n_rows: int) -> Any:
    """Entries ``[column, slot …]`` of ``leftᵀ right``, over the first ``n_rows`` of both."""
    total = spread(0.0)
    for row in range(n_rows):
        factor = spread(left[row, np.uint64(column)])
        total = plus(total, times(factor, load(right, (row, slot))))
    return total


@njit(cache=True, nogil=True)
def _add_rows(
    held: np.ndarray, n_channels: int, start: int, stop: int, rows: np.ndarray, sums: np.ndarray
) -> None:
    """Add to the early sums the complete rows that begin at samples ``start`` … ``stop``."""
    size, count = len(sums), 0
    for first in range(start, stop):
        complete, offset = True, np.uint64(first * n_channels)
        for column in range(np.uint64(size - 1)):
            value = held[offset + column]
            rows[count, column + np.uint64(1)] = value
            complete &= abs(value) < math.inf
        rows[count, 0] = 1.0
        count += complete
        if count == len(rows) or first == stop - 1:
            for i in range(size):
                for slot in range(i - i % SIMD_WIDTH, size, SIMD_WIDTH):
                    total = _product(rows, i, rows, slot, count)
                    store(sums, (i, EARLY, slot), plus(total, load(sums, (i, EARLY, slot))))
            count = 0


@njit(cache=True, nogil=True, error_model="numpy")
def _solve(
    sums: np.ndarray, oldest: int, intercept: bool, root: np.ndarray, inverse: np.ndarray
) -> bool:
    """Make ``root`` the window's upper Cholesky factor, and ``inverse`` its inverse, transposed.

    Returns False if the Gram matrix is singular. Without an intercept, row 0 of both stays zero.
    """
    for i in range(0 if intercept else 1, len(sums)):
        diagonal = i - i % SIMD_WIDTH
        for slot in range(diagonal, len(sums), SIMD_WIDTH):
            total = plus(load(sums, (i, oldest, slot)), load(sums, (i, RECENT, slot)))
            total = plus(total, load(sums, (i, EARLY, slot)))
            store(root, (i, slot), minus(total, _product(root, i, root, slot, i)))
        if not root[i, i] > SINGULAR * (
            sums[i, oldest, i] + sums[i, RECENT, i] + sums[i, EARLY, i]
        ):
            return False
        scale = 1 / math.sqrt(root[i, i])
        for slot in range(diagonal, len(sums), SIMD_WIDTH):
            store(root, (i, slot), times(spread(scale), load(root, (i, slot))))
        for slot in range(0, i, SIMD_WIDTH):
            store(inverse, (i, slot), times(spread(-scale), _product(root, i, inverse, slot, i)))
        inverse[i, i] = scale
    return True


@njit(cache=True, nogil=True)
def advance(
    held: np.ndarray,
    held_from: int,
    first_window: int,
    window_rows: int,
    hop: int,
    least_rows: int,
    intercept: bool,
    sums: np.ndarray,
    scratch: np.ndarray,
    root: np.ndarray,
    inverse: np.ndarray,
    rows: np.ndarray,
    weights: np.ndarray,
    inverse_root: np.ndarray,
    residual: np.ndarray,
) -> None:
    """Solve the next windows. ``held`` is the flattened samples from number ``held_from`` on."""
    size, n_channels = len(sums), residual.shape[1]
    targets, skip = size - n_channels, 0 if intercept else 1
    whole_hops, early = window_rows // hop, window_rows % hop
    for k in range(len(rows)):
        last_hop = first_window + k + whole_hops
        for part in range(2 * last_hop - 1 if first_window + k else 0, 2 * last_hop + 1):
            low = part // 2 * hop - held_from
            if part % 2 == 0:
                for i in range(size):
                    for slot in range(i - i % SIMD_WIDTH, size, SIMD_WIDTH):
                        store(sums, (i, EARLY, slot), spread(0.0))
                _add_rows(held, n_channels, low, low + early, scratch, sums)
            elif whole_hops:
                _add_rows(held, n_channels, low + early, low + hop, scratch, sums)
                for i in range(size):
                    stack(sums, i, part // 2 % whole_hops)

        oldest = SLOTS + last_hop % (sums.shape[1] - SLOTS)
        rows[k] = sums[0, oldest, 0] + sums[0, RECENT, 0] + sums[0, EARLY, 0]
        valid = rows[k] >= least_rows and _solve(sums, oldest, intercept, root, inverse)
        for i in range(targets - skip):
            for j in range(targets - skip):
                inverse_root[k, i, j] = (
                    inverse[i + skip, np.uint64(j + skip)] if valid else math.nan
                )
        for i in range(n_channels):
            for slot in range(0, targets, SIMD_WIDTH):
                store(scratch, (0, slot), _product(root, targets + i, inverse, slot, targets))
            for j in range(targets - skip):
                weights[k, i, j] = scratch[0, np.uint64(j + skip)] if valid else math.nan
            for j in range(i + 1):
                total = 0.0 if valid else math.nan
                for row in range(targets, targets + j + 1):
                    total += root[row, targets + i] * root[row, targets + j]
                residual[k, i, j] = residual[k, j, i] = total
