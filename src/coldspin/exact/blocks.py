"""An energy in the form that the enumeration kernels take."""

import numpy as np

from ..arrays import aligned_zeros, numbered_bits
from ..problem.constraints import Inequalities
from ..problem.polynomial import Terms
from ..problem.problem import Formula
from .kernels.enumeration import BLOCK_BITS, BLOCK_SIZE, WIDTH, BlockRows, BlockTerms

_ROW_BITS = [1 << bit for bit in range(BLOCK_BITS) if 1 << bit >= WIDTH]


def block_terms(model: Formula) -> BlockTerms:
    """Lay out the terms of an int64 model for the enumeration kernels."""
    spin = model.vartype == "spin"
    groups = model.over_literals() or [Terms.constant(np.zeros(1, np.int64))]
    units = [1 << (group.units >> 1).astype(np.int64) for group in groups]
    masks = np.concatenate([bits.sum(axis=1) for bits in units])
    unset = np.concatenate(
        [(bits * (group.units & 1)).sum(axis=1) for bits, group in zip(units, groups, strict=True)]
    )
    # The transform counts a set bit as a factor of -1, which is the opposite of its spin.
    values = np.concatenate([g.coefficients * (-1) ** (g.degree * spin) for g in groups])
    # The transform over rows knows no negation, so there (1 - x) * rest = rest - x * rest.
    for bit in _ROW_BITS if unset.any() else ():
        negated = np.flatnonzero(unset & bit)
        unset &= ~bit
        masks, unset = np.append(masks, masks[negated] ^ bit), np.append(unset, unset[negated])
        values = np.append(values, values[negated])
        values[negated] *= -1

    rows = masks % BLOCK_SIZE // WIDTH
    order = np.argsort(rows, kind="stable")
    row_starts = np.searchsorted(rows[order], np.arange(BLOCK_SIZE // WIDTH + 1)).astype(np.uint64)
    masks, wanted, values = masks[order], (masks ^ unset)[order], values[order, None]
    active = masks[:, None] & np.arange(WIDTH)
    by_lane = aligned_zeros(active.shape, np.int64)
    if spin:
        by_lane[:] = np.where(np.bitwise_count(active) & 1, -values, values)
    else:
        by_lane[:] = np.where(active == wanted[:, None] % WIDTH, values, 0)
    return BlockTerms(row_starts, masks >> BLOCK_BITS, wanted >> BLOCK_BITS, by_lane, spin)


def block_rows(rows: Inequalities, n: int) -> BlockRows:
    matrix = np.zeros((len(rows.lower), max(n, BLOCK_BITS)), np.int64)
    matrix[rows.owners, rows.units] = rows.values
    by_lane, by_row = (
        matrix[:, :BLOCK_BITS] @ numbered_bits(numbers, BLOCK_BITS).T
        for numbers in (np.arange(WIDTH), np.arange(0, BLOCK_SIZE, WIDTH))
    )
    return BlockRows(by_lane, by_row, matrix[:, BLOCK_BITS:].copy(), rows.lower, rows.upper)
