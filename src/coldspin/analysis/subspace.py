"""The free units of a problem, as a method sees them."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ..arrays import Array
from ..checks import shown
from ..errors import InputError
from ..expression.graph import Graph
from ..problem import Problem
from ..problem.blackbox import BlackBox
from ..problem.clauses import HardClauses
from ..problem.constraints import Inequalities, stacked
from ..problem.problem import FormulatedProblem
from ..problem.states import read_assignment
from .constraints import Constraints
from .instance import Instance
from .recovery.reformulation import Reformulation


class Subspace:
    """A translation between a problem's states and the bits of its unclamped units."""

    def __init__(self, problem: Problem, clamp: Any) -> None:
        self._spin = problem.vartype == "spin"
        self._free = problem.variables.search_order()
        self._values = np.zeros(problem.n, np.int8)
        self.clamped = np.empty(0, np.int64)
        if clamp is not None:
            self.clamped, held = read_assignment(clamp, problem.variables, problem.vartype, "clamp")
            self._values[self.clamped] = held
        if len(self.clamped):
            order = np.arange(problem.n) if self._free is None else self._free
            self._free = order[~np.isin(order, self.clamped)]
        self._problem = problem
        rows, parts = self._restricted_rows(), problem.constraints
        model, constraints = self._restricted(problem.model), None
        if rows is not None:
            only = parts[0] if len(parts) == 1 else None
            clauses = self._restricted(only.broken) if isinstance(only, HardClauses) else None
            constraints = Constraints(model.n, rows, clauses)
        self.instance = Instance(model, constraints)
        if len(self.clamped) and self.instance.formula and problem.formula("").is_wide:
            # Clamping adds coefficients up, which would round the small ones away.
            limbs, self.instance.is_wide = problem.formula("").limbs, True
            self.instance.limbs = [(self._restricted(limb), exponent) for limb, exponent in limbs]
        # In several parts, the rows would not have the numbers that they have in the graph.
        if isinstance(problem, FormulatedProblem) and self.instance.formula and len(parts) == 1:
            self.instance.views[as_written] = partial(self._as_written, problem)

    def _as_written(self, problem: FormulatedProblem) -> Reformulation:
        graph = problem.formulation.graph().clamped(self.clamped, self._values[self.clamped])

        def project(bits: Array) -> Array:
            return self.to_states(bits.copy()).astype(np.int32)

        return Reformulation(Instance(graph), (), self.to_bits, project, is_exact=True)

    def _restricted(self, whole: Any) -> Any:
        return whole if self._free is None else whole.restricted(self._free, self._values)

    def _restricted_rows(self) -> Inequalities | None:
        """Return the constraints over the free bits. A clamp must leave each within reach."""
        parts = self._problem.constraints
        rows = stacked([part.over_bits() for part in parts]) if parts else None
        if rows is None or self._free is None:
            return rows
        left = rows.restricted(self._free, self._values)
        for row in np.flatnonzero(left.out_of_reach & ~rows.out_of_reach)[:1]:
            (name,) = self._problem.constraint_names([row])
            raise InputError(f"The clamp breaks {shown(name)}, whatever the other variables are.")
        return left

    @property
    def ranks(self) -> Array:
        """The place of each free unit among the free columns."""
        return np.arange(self.instance.n) if self._free is None else self._free.argsort().argsort()

    def to_bits(self, states: Array) -> Array:
        return ((states if self._free is None else states[:, self._free]) > 0).view(np.int8)

    def to_states(self, bits: Array) -> Array:
        """Turn rows of bits into whole states. `bits` is used up, which saves a large copy."""
        if self._spin:
            bits += bits
            bits -= 1
        return self._with_clamped(bits)

    def to_means(self, means: Array | None) -> Array | None:
        """Turn values from -1 to 1 into whole rows, in the range of the problem's own values."""
        if means is None:
            return None
        return self._with_clamped(means if self._spin else (means + 1) / 2)

    def _with_clamped(self, rows: Array) -> Array:
        if self._free is None:
            return rows
        states = np.tile(self._values.astype(rows.dtype), (len(rows), 1))
        for state, row in zip(states, rows, strict=True):
            state[self._free] = row
        return states


class GraphSubspace(Subspace):
    """The states of a graph as a method sees them: all columns, with the clamped ones fixed."""

    def __init__(self, problem: Problem, graph: Graph, clamp: Any) -> None:
        given = {} if clamp is None else clamp
        self.clamped, held = read_assignment(given, problem.variables, problem.vartype, "clamp")
        clamped = graph.clamped(self.clamped, held)
        box = problem.model
        model = replace(box, graph=clamped) if isinstance(box, BlackBox) else clamped
        self.instance, self._domains = Instance(model), graph.domains
        _ = clamped.domains.pins  # A clamp that no lists can honour is refused now.
        for part in problem.constraints if len(self.clamped) else ():
            for row in np.flatnonzero(clamped.out_of_reach & ~graph.out_of_reach)[:1]:
                name = shown(part.names[row])
                raise InputError(f"The clamp breaks {name}, whatever the other variables are.")

    def to_bits(self, states: Array) -> Array:
        return self.instance.domains.conformed(states)

    def to_states(self, bits: Array) -> Array:
        # A search treats the clamps of sequences as constraints, which it may not have met.
        return self.instance.domains.pinned(bits.astype(self._domains.dtype))

    def to_means(self, means: Array | None) -> Array | None:
        return means


def as_written(instance: Instance) -> Reformulation | None:
    """Return the instance as a graph, if it is one or has been multiplied out from one."""
    if instance.graph:
        return Reformulation(instance, is_exact=True)
    return instance.views[as_written]() if as_written in instance.views else None


def subspace_of(problem: Problem, clamp: Any) -> Subspace:
    graph = problem.model.graph if isinstance(problem.model, BlackBox) else problem.model
    if isinstance(graph, Graph):
        return GraphSubspace(problem, graph, clamp)
    return Subspace(problem, clamp)
