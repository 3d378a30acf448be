"""Cholesky factors of many small Gram matrices at once.

A matrix is stored as its lower triangle, row after row. It is the Gram matrix of ``[G, d]``,
the target last. `factorise` turns it, in place, into ``L⁻¹`` (with ``LLᵀ = GᵀG``), then
``z = L⁻¹Gᵀd``, then the residual sum of squares ``S``. The leading parts of ``L⁻¹`` and ``z``
belong to the model on the leading columns, so one factor holds every smaller model.
"""

import math

import numpy as np
from numba import njit

# A column counts as dependent when the others leave less than this share of its sum of squares.
SINGULAR = 1e-12
# Matrices factorised side by side, so that the innermost loops use vector instructions.
LANES = 64


def packed_size(n_columns: int) -> int:
    """Numbers in the triangle for ``n_columns`` regressors and the target."""
    return (n_columns + 1) * (n_columns + 2) // 2


def workspace(n_columns: int) -> np.ndarray:
    """Scratch memory for `factorise`."""
    return np.empty((packed_size(n_columns) + 2, LANES))


@njit(cache=True, nogil=True, error_model="numpy")
def factorise(packed: np.ndarray, n_columns: int, tile: np.ndarray) -> None:
    """Factorise each row of ``packed`` in place. A singular matrix ends with ``S`` = NaN."""
    size = packed.shape[1]
    total, reciprocal = size, size + 1  # the tile's two spare rows
    for first in range(0, packed.shape[0], LANES):
        lanes = min(LANES, packed.shape[0] - first)
        for lane in range(lanes):
            for p in range(size):
                tile[p, lane] = packed[first + lane, p]

        for j in range(n_columns + 1):  # L by columns, holding 1/L on the diagonal
            row_j = j * (j + 1) // 2
            for i in range(j, n_columns + 1):
                row_i = i * (i + 1) // 2
                for lane in range(lanes):
                    tile[total, lane] = tile[row_i + j, lane]
                for k in range(j):
                    for lane in range(lanes):
                        tile[total, lane] -= tile[row_i + k, lane] * tile[row_j + k, lane]
                if i == j:
                    for lane in range(lanes):
                        pivot = tile[total, lane]
                        if not pivot > SINGULAR * tile[row_j + j, lane]:
                            pivot = math.nan
                        tile[reciprocal, lane] = 1.0 / math.sqrt(pivot)
                        tile[total, lane] = pivot if j == n_columns else tile[reciprocal, lane]
                        tile[row_j + j, lane] = tile[total, lane]
                else:
                    for lane in range(lanes):
                        tile[row_i + j, lane] = tile[total, lane] * tile[reciprocal, lane]

        for i in range(1, n_columns):  # L⁻¹ by rows
            row_i = i * (i + 1) // 2
            for j in range(i):
                for lane in range(lanes):
                    tile[total, lane] = 0.0
                for k in range(j, i):
                    entry = k * (k + 1) // 2 + j
                    for lane in range(lanes):
                        tile[total, lane] -= tile[row_i + k, lane] * tile[entry, lane]
                for lane in range(lanes):
                    tile[row_i + j, lane] = tile[total, lane] * tile[row_i + i, lane]

        for lane in range(lanes):
            for p in range(size):
                packed[first + lane, p] = tile[p, lane]


@njit(cache=True, nogil=True, error_model="numpy")
def summarise(
    factor: np.ndarray,
    rows: np.ndarray,
    order: np.ndarray,
    mean: np.ndarray,
    std: np.ndarray,
    noise_variance: np.ndarray,
) -> None:
    """Fill in the posterior moments of the model on each factor's first ``order`` columns."""
    n_columns = mean.shape[1]
    z = n_columns * (n_columns + 1) // 2
    for fit in range(factor.shape[0]):
        used = order[fit]
        residual = factor[fit, z + n_columns]
        for i in range(used, n_columns):
            residual += factor[fit, z + i] * factor[fit, z + i]
        variance = residual / (rows[fit] - used - 2) if rows[fit] - used > 2 else math.nan
        noise_variance[fit] = variance
        for j in range(n_columns):
            centre = spread = 0.0 * variance  # NaN for an invalid fit
            entry = j * (j + 3) // 2
            for i in range(j, used):
                value = factor[fit, np.uint64(entry)]
                centre += value * factor[fit, np.uint64(z + i)]
                spread += value * value
                entry += i + 1
            mean[fit, j] = centre
            std[fit, j] = math.sqrt(spread * variance)
