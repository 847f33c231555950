"""Evaluating a graph in many states at once, with NumPy."""

from itertools import pairwise
from typing import Any

import numpy as np

from ..arrays import Array, row_sums
from .constants import EXACT
from .groups import loads, received, totals
from .nodes import Op, apply
from .tolerance import ROUNDING, amount_errors, is_real, rounding_errors

# States are evaluated in batches of about this many node values, which stay in the cache.
_BATCH_VALUES = 2**19


class Evaluator:
    def __init__(self, graph: Any) -> None:
        """Prepare for a `Graph`, whose module imports this one."""
        self._graph, self._nodes = graph, graph.n + len(graph.ops)
        firsts = np.append(graph.first, graph.objective)[graph.levels[:-1]].tolist()
        self._cuts = [*firsts, graph.objective, graph.forms.size]
        self._matrices = [
            graph.forms.taken(np.arange(a, b)).matrix(self._nodes) for a, b in pairwise(self._cuts)
        ]
        self._steps = [list(graph.alike(level)) for level in range(len(graph.levels) - 1)] + [[]]
        self._loops: dict[int, list[tuple[slice, int]]] = {}
        """By level, the sources that it sends back, and the level that receives them."""
        for source, target, n in graph.groups:
            late, early = np.searchsorted(graph.n + graph.levels, [source, target], "right") - 1
            if late > early:
                self._loops.setdefault(late, []).append((slice(source, source + n), early))

    def outputs(self, states: Array) -> tuple[Array, Array]:
        """Return the values [state, output], and their rounding where least tolerances miss it."""
        batch = max(_BATCH_VALUES // (self._graph.n + self._graph.forms.size + 1), 1)
        parts = [self._batch(states[k : k + batch]) for k in range(0, max(len(states), 1), batch)]
        values, errors = map(np.concatenate, zip(*parts, strict=True))
        return values, errors

    def _batch(self, states: Array) -> tuple[Array, Array]:
        sums, errors, is_huge = self._walk(states, np.float64)
        if is_huge.any():
            sums[:, is_huge], errors[:, is_huge], _ = self._walk(states[is_huge], object)
        return sums.T, errors.T

    def _walk(self, states: Array, dtype: type) -> tuple[Array, Array, Array]:
        """Evaluate level by level, in floats or else in Python's integers wherever those serve.

        It also returns whether each state has a number that floats may have rounded to a whole one.
        """
        graph, is_huge = self._graph, np.zeros(len(states), bool)
        values: Array = np.zeros((self._nodes, len(states)), dtype)
        values[: graph.n] = _unrounded(states.T.astype(float)) if dtype is object else states.T
        floats = values.astype(np.float64, copy=False)
        errors = np.zeros(values.shape) if graph.is_wide else None
        if errors is not None and len(real := np.flatnonzero(graph.domains.is_real)):
            errors[real] = amount_errors(
                floats[real], (graph.node_upper - graph.node_lower)[real, None]
            )
        level = 0
        while level < len(self._matrices):
            base, matrix = self._cuts[level], self._matrices[level]
            sent = [(own, values[own].copy(), back) for own, back in self._loops.get(level, ())]
            constants = graph.forms.constants[base : self._cuts[level + 1]]
            if dtype is object:
                terms = _unrounded(matrix.data) * values[matrix.indices].T
                sums = row_sums(matrix.indptr, terms).T + _unrounded(constants)[:, None]
            else:
                sums = matrix @ values + constants[:, None]
            blur = np.zeros((len(sums), 1))
            if errors is not None:
                blur, sizes = rounding_errors(matrix, constants, floats, errors)
                is_huge |= (sizes >= EXACT).any(axis=0)
            for op, k in self._steps[level]:
                sides, p = (graph.first[k] - base, graph.second[k] - base), graph.params[k, None]
                a, b = sums[sides[0]], sums[sides[1]]
                if op in (Op.EQUAL, Op.AT_MOST):
                    p = np.maximum(p, blur[sides[0]])
                if op >= Op.RECEIVE:
                    found = self._targets(op, k, (a, b), floats, errors)
                    found = _unrounded(found) if dtype is object else found
                else:
                    found = a if op >= Op.SEND else _applied(op, a, b, p, graph.tables)
                values[graph.n + k] = found
                if dtype is object:
                    floats[graph.n + k] = found
                if errors is not None and op < Op.RECEIVE:
                    errors[graph.n + k] = _error(
                        op, (a, b, found), blur[sides[0]], blur[sides[1]], p
                    )
            # Each pass through a loop settles one more item of every list.
            unsettled = (back for own, old, back in sent if not np.array_equal(old, values[own]))
            level = min(unsettled, default=level + 1)
        return sums.astype(np.float64, copy=False), blur + np.zeros(sums.shape), is_huge

    def _targets(
        self,
        op: Op,
        steps: Array,
        operands: tuple[Array, Array],
        values: Array,
        errors: Array | None,
    ) -> Array:
        """Return the values of some whole groups' targets, and note their errors."""
        graph, parts = self._graph, []
        for number in dict.fromkeys(graph.params[steps].astype(int).tolist()):
            (source, _, n), own = graph.groups[number], graph.params[steps] == number
            nodes, (a, b) = graph.n + steps[own], (each[own].astype(float) for each in operands)
            given = np.split(values[source : source + 4 * n], [n, 2 * n, 3 * n])
            error: Any = 0.0 if errors is None else errors[source : source + n]
            if op == Op.RECEIVE:
                ends = graph.node_lower[nodes, None], graph.node_upper[nodes, None]
                parts.append(np.clip(received(given[0], a, b), *ends))
            else:
                parts.append(
                    loads(*given) if op == Op.LOAD else totals(given[0], given[1], len(nodes))
                )
            if errors is not None and op == Op.TOTAL:
                error = error + ROUNDING * np.abs(given[0]) * is_real(given[0])
                errors[nodes] = totals(error, given[1], len(nodes))
            elif errors is not None:
                errors[nodes] = received(error, a, 0 * b) if op == Op.RECEIVE else 0
                errors[nodes] += (op == Op.LOAD) * ROUNDING * parts[-1] * is_real(parts[-1])
        return np.concatenate(parts)


def _unrounded(values: Array) -> Array:
    """Turn the whole numbers into Python's integers, whose sums and products are exact."""
    return np.frompyfunc(lambda value: value if value % 1 else int(value), 1, 1)(values)


def _applied(op: Op, a: Array, b: Array, p: Array, tables: Array) -> Array:
    if a.dtype != object or op in (Op.PRODUCT, Op.MAXIMUM, Op.ABS):
        return apply(op, a, b, p, tables)
    return _unrounded(apply(op, a.astype(np.float64), b, p, tables))


def _error(op: Op, numbers: tuple[Array, ...], of_a: Array, of_b: Array, p: Array) -> Any:
    """Bound the error of an operation, given its operands and value and the operands' errors."""
    a, b, value = (each.astype(np.float64, copy=False) for each in numbers)
    if op == Op.PRODUCT:
        return np.abs(a) * of_b + np.abs(b) * of_a + of_a * of_b
    if op == Op.MAXIMUM:
        return np.maximum(a - value + of_a, b - value + of_b)
    if op == Op.ABS or op >= Op.SEND:
        return of_a
    own = ROUNDING * np.abs(value) * is_real(value)
    return own + np.abs(np.maximum(a + of_a, 0) ** p - value) if op == Op.POWER else own
