"""The claims that a result may make, judged against the problem as the user stated it.

Searches, HiGHS and checkpoints work on other forms of a problem, and only propose states, bounds
and proofs. `expression/tolerance.py` says when a row of real numbers holds.
"""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array
from ..expression.domains import Domains
from .problem import Problem

# A bound and an energy that were added up in different ways may differ by this share.
_AGREEMENT = 1e-9


class Conflict(NamedTuple):
    """The numbers of some constraints that cannot all hold."""

    rows: tuple[int, ...]
    is_finished: bool
    """Whether each constraint was left out in turn and found to be needed."""


class Claims(NamedTuple):
    """The proofs that a search believes that it has. The bound is on the energy."""

    proven_optimal: bool = False
    proven_infeasible: bool = False
    bound: float | None = None
    conflict: Sequence[int] = ()
    conflict_unfinished: bool = False


class Verdict(NamedTuple):
    """The fields of a `Result` that speak of feasibility and proof."""

    violations: Mapping[Hashable, float]
    proven_optimal: bool = False
    bound: float | None = None
    proven_infeasible: bool = False
    conflict: tuple[Hashable, ...] = ()
    conflict_unfinished: bool = False


def states_in(domains: Domains | None, states: Array) -> Array:
    """Keep the states in which each variable has a value in its domain, and orders hold."""
    if domains is None:
        return states
    fits = domains.holds(states).all(axis=1)
    for columns, values in domains.orders:
        fits &= (np.sort(states[:, columns], axis=1) == values).all(axis=1)
    states = states[fits]
    for lists in domains.lists:
        states = states[(lists.rearranged(states) == states[:, lists.columns]).all(axis=1)]
    return states


def verdict(
    problem: Problem, state: Array, energy: Any, claims: Claims, seemed_feasible: bool
) -> Verdict:
    """Keep the claims that the best state bears out.

    `seemed_feasible` is the search's own view of that state. If the problem disagrees, the search
    has solved another problem, and none of its claims stand.
    """
    violations = problem.violations(state) if problem.constraints else {}
    is_refuted = claims.bound is not None and claims.bound - energy > _AGREEMENT * abs(energy)
    if seemed_feasible == bool(violations):
        return Verdict(violations)
    if not violations and (claims.proven_infeasible or is_refuted):
        return Verdict(violations)
    # A search that has seen every state calls the least infeasible one optimal.
    if violations and (claims.proven_infeasible or claims.proven_optimal):
        names = problem.constraint_names(claims.conflict)
        return Verdict(violations, False, None, True, names, claims.conflict_unfinished)
    bound = energy if claims.proven_optimal else claims.bound
    if bound is not None:
        bound = problem.goal.of(bound if violations else min(bound, energy))
    return Verdict(violations, bool(claims.proven_optimal), bound)
