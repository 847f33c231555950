"""Path inequalities for fixed charges (Van Roy and Wolsey, 1985).

Along some balances that pass a stock on, the demand up to the first charge that is paid must come
from elsewhere. With those rows, the relaxation of a plan is nearly whole.
"""

from typing import Any

import numpy as np
import scipy

from ..analysis.quadratic import owners_of
from ..arrays import Array
from .program import Program

# The most balances in a path. Few plans keep a stock for longer.
_LONGEST = 10


def with_paths(program: Program) -> Program:
    """Return the program with further rows, which every state keeps."""
    matrix, is_amount, lower = program.matrix, program.is_amount, _least(program)
    owners, columns, values = owners_of(matrix), matrix.indices, matrix.data
    is_odd = (np.abs(values) != 1) | ~is_amount[columns] | (lower[columns] < -1e15)
    is_balance = (program.floors == program.ceilings) & (abs(matrix) @ np.ones(len(lower)) > 0)
    is_balance[owners[is_odd]] = False
    # A balance is turned so that what has a charge flows in.
    charges, offs = _charges(program, lower)
    signs = np.sign(matrix @ (charges >= 0)) * is_balance
    if not len(rows := np.flatnonzero(signs)):
        return program
    flows = scipy.sparse.diags_array(signs[rows]) @ matrix[rows]
    demands = signs[rows] * program.floors[rows] - flows @ lower
    flows, demands = flows[demands >= 0].tocoo(), demands[demands >= 0]
    (own, column), size = flows.coords, len(demands)
    is_in, is_charged = flows.data > 0, charges[column] >= 0
    sinks = np.full(len(lower), -1)
    sinks[column[is_in & ~is_charged]] = own[is_in & ~is_charged]
    onward, stocks = np.full((2, size), -1)
    passes = ~is_in & (sinks[column] >= 0)
    if not passes.any():
        return program
    onward[own[passes]], stocks[own[passes]] = sinks[column[passes]], column[passes]

    def ones(
        chosen: Array, tails: Array, heads: Array, values: Any = 1.0
    ) -> scipy.sparse.csr_array:
        entries = (np.zeros(len(chosen)) + values)[chosen], (tails[chosen], heads[chosen])
        return scipy.sparse.csr_array(entries, (size, len(lower) + 1))

    # A charge is paid by a bit, or by one less a bit. That one goes in a last column.
    free, is_paid = ones(is_in & ~is_charged, own, column), is_in & is_charged
    bits = ones(is_paid, own, charges[column], 1 - 2 * offs[column])
    bits += ones(is_paid, own, 0 * column + len(lower), offs[column])
    passed = ones(onward >= 0, np.arange(size), stocks)
    ends, totals, paid, sides = np.arange(size), np.zeros(size), 0 * bits, free
    parts, floors = [matrix], [program.floors]
    visited = ends[:, None]
    for _ in range(_LONGEST):
        paid, totals = paid + bits[ends], totals + demands[ends]
        sides = sides + scipy.sparse.diags_array(demands[ends]) @ paid
        useful = np.flatnonzero(demands[ends] > 0)
        parts.append(sides[useful][:, :-1])
        floors.append((totals + sides @ np.append(lower * is_amount, -1))[useful])
        goes = np.flatnonzero((onward[ends] >= 0) & (visited != onward[ends, None]).all(axis=1))
        last, ends = ends[goes], onward[ends[goes]]
        sides, paid, totals = sides[goes] + free[ends] - passed[last], paid[goes], totals[goes]
        visited = np.column_stack([visited[goes], ends])
    floor = np.concatenate(floors)
    ceilings = np.append(program.ceilings, np.full(len(floor) - len(program.floors), np.inf))
    return program._replace(
        matrix=scipy.sparse.vstack(parts, "csr"), floors=floor, ceilings=ceilings
    )


def _least(program: Program) -> Array:
    """Return each column's lower bound, raised by the rows that have no other."""
    matrix, lower = program.matrix, program.lower.copy()
    rows = np.flatnonzero(np.diff(matrix.indptr) == 1)
    columns, values = matrix.indices[matrix.indptr[rows]], matrix.data[matrix.indptr[rows]]
    np.maximum.at(
        lower, columns, np.where(values > 0, program.floors[rows], program.ceilings[rows]) / values
    )
    return lower


def _charges(program: Program, lower: Array) -> tuple[Array, Array]:
    """Return for each amount a bit or -1, and the bit's value that holds it at its lower bound."""
    matrix, (bits, offs) = program.matrix, np.full((2, len(lower)), -1)
    is_bit = ~np.array(program.is_real) & (program.lower == 0) & (program.upper == 1)
    rows = np.flatnonzero(np.diff(matrix.indptr) == 2)
    for own, other in (0, 1), (1, 0):
        amount, bit = (matrix.indices[matrix.indptr[rows] + k] for k in (own, other))
        slope, step = (matrix.data[matrix.indptr[rows] + k] for k in (own, other))
        ends = np.where(slope > 0, program.ceilings[rows], program.floors[rows])
        for off in 0, 1:
            holds = (
                is_bit[bit]
                & program.is_amount[amount]
                & ((ends - off * step) / slope <= lower[amount])
            )
            bits[amount[holds]], offs[amount[holds]] = bit[holds], off
    return bits, offs
