"""Array operations that learning spends its time in."""

from collections.abc import Callable

import numpy as np
import scipy.sparse
from scipy.special import expit

from ..arrays import LANES, Array, aligned_zeros
from ..exact.summation import softplus_sums
from .kernels.conditional import fill_logistic
from .kernels.descent import PANEL, multiply, sum_listed

# With more non-zeros than this, BLAS is faster.
_SPARSE = 0.5
# With fewer than this, lists of the non-zeros beat masks, once they are made.
_VERY_SPARSE = 0.2
_LEAST_WORK, _LEAST_ROWS = 2**21, 16


def product(rows: Array, matrix: Array) -> Array:
    """Compute rows @ matrix, skipping the many zeros of bits, which BLAS cannot."""
    (count, depth), width = rows.shape, matrix.shape[1]
    large = width >= PANEL and count >= _LEAST_ROWS and count * matrix.size >= _LEAST_WORK
    if not (large and rows.dtype == matrix.dtype == np.float32 and matrix.flags.forc):
        return rows @ matrix
    used = np.zeros((count, -(-depth // LANES) * LANES), bool)
    used[:, :depth] = rows != 0
    if np.count_nonzero(used) > _SPARSE * rows.size:
        return rows @ matrix
    masks, flipped = np.packbits(used, axis=1, bitorder="little").view("<u8"), matrix.flags.fnc
    block, sums = np.split(aligned_zeros((LANES + count, PANEL), np.float32), [LANES])
    out = np.empty((count, width), np.float32)
    multiply(rows, masks, matrix.T if flipped else matrix, flipped, block, sums, out)
    return out


def multiplier(bits: Array, width: int) -> Callable[[Array], Array]:
    """Prepare `product` of fixed booleans with many float32 matrices of this width."""
    if width < LANES or np.count_nonzero(bits) > _VERY_SPARSE * bits.size:
        return lambda matrix: product(bits.astype(np.float32), matrix)
    lists = scipy.sparse.csr_array(bits)

    def times(matrix: Array) -> Array:
        panel = aligned_zeros((len(matrix), LANES), np.float32)
        out = np.empty((len(bits), width), np.float32)
        sum_listed(lists.indptr, lists.indices, np.ascontiguousarray(matrix), panel, out)
        return out

    return times


def logistic(odds: Array) -> Array:
    """Overwrite log-odds with their probabilities."""
    if odds.dtype != np.float32:
        return expit(odds, out=odds)
    odds *= 0.5  # NumPy's tanh is vectorised, and expit is not.
    np.tanh(odds, out=odds)
    odds += 1
    odds *= 0.5
    return odds


def softplus(odds: Array) -> Array:
    """Compute ln(1 + exp(odds)), many times faster than `logaddexp`."""
    logs = np.negative(np.abs(odds))
    np.exp(np.maximum(logs, -80, out=logs), out=logs)  # Subnormal numbers are slow.
    logs += 1
    np.log(logs, out=logs)
    logs += np.maximum(odds, 0)
    return logs


def log_sum(logs: Array) -> Array:
    """Take logsumexp of finite values over the last axis. SciPy's is slower than a small step."""
    top = logs.max(axis=-1)
    return top + np.log(np.exp(logs - top[..., None]).sum(axis=-1))


def noise(key: int, stream: int, rows: int, columns: int) -> Array:
    out = np.empty(-(-rows * columns // LANES) * LANES, np.float32)
    fill_logistic(np.uint64(key), stream, out)
    return out[: rows * columns].reshape(rows, columns)


def summed_out(first: Array, second: Array) -> Array:
    """Return `softplus_sums`, with the longer array in the kernel's lanes."""
    if len(first) > len(second):
        return softplus_sums(second, first).T
    return softplus_sums(first, second)


def row_keys(bits: Array, groups: Array | None = None) -> Array:
    """Return one value for each row of booleans, which sorts by group first."""
    octets = np.packbits(bits, axis=1)
    if groups is not None:
        octets = np.hstack([groups.astype(">u4")[:, None].view(np.uint8), octets])
    return np.ascontiguousarray(octets).view(f"V{octets.shape[1]}").ravel()


def compact(units: Array) -> Array | slice:
    """Return a slice if the units are a run: writing to listed columns is many times slower."""
    is_run = len(units) and units[-1] - units[0] == len(units) - 1
    return slice(units[0], units[-1] + 1) if is_run else units
