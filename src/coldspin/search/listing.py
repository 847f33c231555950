"""Listing every feasible state of a problem that is too large to enumerate."""

from collections.abc import Iterator

import numpy as np

from ..arrays import Array
from ..lcg.encoder import TooLarge
from ..lcg.encoding import Encoding, can_encode
from ..lcg.kernels.literals import TRUE, at_least, at_most
from ..lcg.kernels.trail import EXHAUSTED, RUNNING, SOLVED
from ..lcg.solver import Solver
from ..problem.problem import FormulatedProblem

# The most literals, and the work between two chances for Ctrl-C.
_ALLOWANCE, _PIECE = 1e8, 10**7


def feasible_states(problem: FormulatedProblem) -> Iterator[Array] | None:
    """Return an iterator of them, or None if clause learning cannot take the problem."""
    if not can_encode(graph := problem.formulation.graph()):
        return None
    try:
        return _states(Encoding(graph, _ALLOWANCE))
    except TooLarge:
        return None


def _states(encoding: Encoding) -> Iterator[Array]:
    """After each state, what is left of its box is cut by the first variable that differs."""
    solver, views = Solver(encoding), encoding.views[encoding.decisions]
    waiting: list[Iterator[tuple[Array, int]]] = [iter([(np.array([TRUE]), 0)])]

    def rest(box: Array, first: int, values: Array, is_open: Array) -> Iterator[tuple[Array, int]]:
        held = np.column_stack([at_least(views, values), at_most(views, values)])
        for k in np.flatnonzero(is_open)[::-1].tolist():
            for other in at_most(views[k], values[k] - 1), at_least(views[k], values[k] + 1):
                yield np.concatenate([box, held[first:k].ravel(), [other]]), k

    while waiting:
        if (part := next(waiting[-1], None)) is None:
            waiting.pop()
            continue
        solver.begin(part[0], 1)
        while (status := solver.run(_PIECE)) == RUNNING:
            pass
        if status == SOLVED:
            yield (state := encoding.state(solver.bounds))
            is_open = solver.facts[views] + solver.facts[views ^ 1] < 0
            waiting.append(rest(*part, state[encoding.decisions].astype(np.int64), is_open))
        elif status != EXHAUSTED:
            raise MemoryError
