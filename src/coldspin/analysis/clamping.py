"""The states of a graph's problem as a method sees them: all columns, with the clamped ones
fixed."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..arrays import Array
from ..checks import shown
from ..errors import InputError
from ..expression.graph import Graph
from ..problem import Problem
from ..problem.blackbox import BlackBox
from ..problem.states import read_assignment
from .instance import Instance
from .subspace import Subspace


class GraphSubspace(Subspace):
    def __init__(self, problem: Problem, graph: Graph, clamp: Any) -> None:
        given = {} if clamp is None else clamp
        self.clamped, self._held = read_assignment(
            given, problem.variables, problem.vartype, "clamp"
        )
        clamped = graph.clamped(self.clamped, self._held)
        box = problem.model
        model = replace(box, graph=clamped) if isinstance(box, BlackBox) else clamped
        self.instance, self._domains = Instance(model), graph.domains
        for part in problem.constraints if len(self.clamped) else ():
            for row in np.flatnonzero(clamped.out_of_reach & ~graph.out_of_reach)[:1]:
                name = shown(part.names[row])
                raise InputError(f"The clamp breaks {name}, whatever the other variables are.")

    def to_bits(self, states: Array) -> Array:
        values, orders = states.astype(np.int32), self._domains.permutations
        ordered = orders[self.clamped] >= 0
        for column, held in zip(self.clamped[ordered], self._held[ordered], strict=True):
            # The variable that had this value takes the one given up.
            first, end = orders[column], orders[column] + self._domains.sizes[column]
            rows, others = np.nonzero(values[:, first:end] == held)
            values[rows, first + others] = values[rows, column]
            values[:, column] = held
        values[:, self.clamped] = self._held
        return values

    def to_states(self, bits: Array) -> Array:
        return bits.astype(self._domains.dtype)

    def to_means(self, means: Array | None) -> Array | None:
        return means


def subspace_of(problem: Problem, clamp: Any) -> Subspace:
    graph = problem.model.graph if isinstance(problem.model, BlackBox) else problem.model
    if isinstance(graph, Graph):
        return GraphSubspace(problem, graph, clamp)
    return Subspace(problem, clamp)
