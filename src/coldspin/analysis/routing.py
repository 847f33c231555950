"""Choosing between a problem's terms and its graph, where it has both."""

import numpy as np

from ..problem import Problem
from ..problem.blackbox import BlackBox
from ..problem.constraints import LinearRows

# Smaller problems may be enumerated, which is far quicker on terms.
_FEW_VARIABLES = 40


def for_annealing(problem: Problem) -> Problem:
    """Return the problem as a graph if its equalities cross. Swaps of bits then keep one family
    and break another, unless the two make a permutation, and only chains can keep both."""
    formulation = getattr(problem, "formulation", None)
    if formulation is None or problem.n <= _FEW_VARIABLES or not problem.constraints:
        return problem
    if isinstance(problem.model, BlackBox):
        return problem
    if not isinstance(part := problem.constraints[0], LinearRows):
        return problem
    rows = part.rows
    # A row that is not one-hot counts as two, since no permutation has one.
    weights = np.where(rows.lower == rows.upper, np.where(rows.upper == 1, 1, 2), 0)
    if np.bincount(rows.units, weights[rows.owners]).max(initial=0) <= 2:
        return problem
    graph, constraints = formulation.build(keeps_form=True)
    return Problem(graph, problem.variables, problem.vartype, problem.goal, constraints)
