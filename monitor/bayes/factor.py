"""Cholesky factors of many small Gram matrices at once.

A matrix is stored as its lower triangle, row after row. It is the Gram matrix of ``[G, d]``,
the target last. `factorise` turns it, in place, into ``L⁻¹`` (with ``LLᵀ = GᵀG``), then
``z = L⁻¹Gᵀd``, then the residual sum of squares ``S``. The leading parts of ``L⁻¹`` and ``z``
belong to the model on the leading columns, so one factor holds every smaller model.
"""

import math
from typing import Any

import numpy as np
from numba import njit
from numba.extending import register_jitable

from monitor.bayes.vectors import SIMD_WIDTH, aligned_zeros, load, minus, spread, store, times

# A column counts as dependent when the others leave less than this share of its sum of squares.
SINGULAR = 1e-12


def packed_size(n_columns: int) -> int:
    """Numbers in the triangle for ``n_columns`` regressors and the target."""
    return (n_columns + 1) * (n_columns + 2) // 2


def workspace(n_columns: int) -> np.ndarray:
    """Scratch memory for `factorise`."""
    return aligned_zeros(packed_size(n_columns) + 1, SIMD_WIDTH)


@njit(cache=True, nogil=True, error_model="numpy")
def factorise(packed: np.ndarray, n_columns: int, tile: np.ndarray) -> None:
    """Factorise each row of ``packed`` in place. A singular matrix ends with ``S`` = NaN.

    ``tile`` holds `SIMD_WIDTH` matrices side by side, one in each slot of the vector instructions.
    """
    size = packed.shape[1]
    for first in range(0, len(packed), SIMD_WIDTH):
        slots = SIMD_WIDTH if first + SIMD_WIDTH < len(packed) else len(packed) - first
        if slots < SIMD_WIDTH:
            for p in range(size):
                store(tile, (p, 0), spread(0.0))
        for slot in range(slots):
            for p in range(size):
                tile[p, slot] = packed[np.uint64(first + slot), p]

        for j in range(n_columns + 1):  # L by columns, holding 1/L on the diagonal
            row_j = row_i = j * (j + 1) // 2
            for i in range(j, n_columns + 1):
                total = load(tile, (row_i + j, 0))
                for k in range(j):
                    term = times(load(tile, (row_i + k, 0)), load(tile, (row_j + k, 0)))
                    total = minus(total, term)
                if i > j:
                    store(tile, (row_i + j, 0), times(total, load(tile, (row_j + j, 0))))
                else:
                    store(tile, (size, 0), total)
                    for slot in range(slots):
                        pivot = tile[size, slot]
                        pivot = pivot if pivot > SINGULAR * tile[row_j + j, slot] else math.nan
                        tile[row_j + j, slot] = pivot if j == n_columns else 1 / math.sqrt(pivot)
                row_i += i + 1

        for i in range(1, n_columns):  # L⁻¹ by rows
            row_i = i * (i + 1) // 2
            for j in range(i):
                total, entry = spread(0.0), j * (j + 3) // 2
                for k in range(j, i):
                    total = minus(total, times(load(tile, (row_i + k, 0)), load(tile, (entry, 0))))
                    entry += k + 1
                store(tile, (row_i + j, 0), times(total, load(tile, (row_i + i, 0))))

        for slot in range(slots):
            for p in range(size):
                packed[np.uint64(first + slot), p] = tile[p, slot]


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


@register_jitable
def zellner_log_evidence(explained: Any, residual: Any, rows: Any, columns: Any, g: Any) -> Any:
    """Log evidence from the explained and residual sums of squares, up to a constant."""
    return -0.5 * (columns * np.log(1 + g) + rows * np.log(residual + explained / (1 + g)))


@njit(cache=True, nogil=True, error_model="numpy")
def weigh_orders(factor: np.ndarray, rows: np.ndarray, g: float, evidence: np.ndarray) -> None:
    """Fill in the log evidence of every order. A ``g`` of NaN is estimated, order by order."""
    n_columns = evidence.shape[1] - 1
    z = n_columns * (n_columns + 1) // 2
    for fit in range(len(factor)):
        n = float(rows[fit])
        evidence[fit, n_columns] = factor[fit, z + n_columns]  # the residuals, for now
        for order in range(n_columns - 1, -1, -1):
            evidence[fit, order] = (
                evidence[fit, order + 1] + factor[fit, z + order] * factor[fit, z + order]
            )
        explained = 0.0
        for order in range(n_columns + 1):
            residual = evidence[fit, order]
            likeliest = explained / residual * (n - order) / order - 1  # F − 1
            used = g if g >= 0 else likeliest if likeliest > n else n
            evidence[fit, order] = zellner_log_evidence(explained, residual, n, order, used)
            explained += factor[fit, z + order] * factor[fit, z + order]
