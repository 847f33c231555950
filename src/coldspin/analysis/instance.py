"""The model that searches and samplers work on: a problem with its clamp applied."""

import math
from dataclasses import replace
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from .. import costs
from ..arrays import Array, numbered_bits
from ..errors import InputError
from ..expression.domains import Domains
from ..expression.graph import Graph
from ..problem.blackbox import BlackBox
from ..problem.coefficients import times
from ..problem.conjunctions import Conjunctions
from ..problem.polynomial import Terms
from ..problem.problem import Formula, Model
from .constraints import Constraints
from .network import Network


class Described(Protocol):
    """An energy over values that a view has found within another model."""

    @property
    def n(self) -> int: ...
    @property
    def num_terms(self) -> int: ...
    @property
    def domains(self) -> Domains: ...
    def evaluate(self, states: Array) -> Array: ...


class Instance:
    """Variables, an energy and constraints, with the views that have been derived from them.

    A `formula` of terms over bits has its `constraints` beside it, and a `graph` of expressions
    holds its own. A black `box` may have either kind. Code that needs one of the three asks for it,
    and all other code uses `domains`, `distances` and `ranks`.
    """

    def __init__(
        self,
        model: Model | Described,
        constraints: Constraints | None = None,
        ceiling: float = math.inf,
    ) -> None:
        self.model, self.n, self.constraints, self._ceiling = model, model.n, constraints, ceiling
        self.box = model if isinstance(model, BlackBox) else None
        self.graph = model if isinstance(model, Graph) else None
        self.formula = model if isinstance(model, Formula) else None
        graph = self.box.graph if self.box else self.graph
        self._values: Domains | None = getattr(graph or model, "domains", None)
        self.is_bits = self._values is None
        """Whether states are rows of int8 bits. Otherwise they are the variables' int32 values."""
        self.constraint_graph = graph if graph and len(graph.lower) else None
        self.is_constrained = bool(self.constraint_graph or constraints)
        self.views: dict[object, Any] = {}

    def __getstate__(self) -> dict[str, Any]:
        """Leave the views behind when the instance goes to a worker, which derives its own."""
        return vars(self) | {"views": {}}

    @cached_property
    def domains(self) -> Domains:
        zeros = np.zeros(self.n, np.int64)
        return self._values or Domains(zeros, zeros, zeros + 1, zeros - 1)

    @property
    def dtype(self) -> type[np.number[Any]]:
        return np.int8 if self.is_bits else self.domains.search_dtype

    @property
    def num_constraints(self) -> int:
        rows = self.constraints.rows if self.constraints else self.constraint_graph
        return len(rows.lower) if rows else 0

    def distances(self, states: Array) -> Array:
        """Return how far each state is from feasible."""
        rows = self.constraint_graph or self.constraints
        return rows.distances(states) if rows else np.zeros(len(states))

    def ranks(self, states: Array) -> list[tuple[float, float]]:
        """Return how far each state is from feasible, and its energy."""
        pairs = self.distances(states).tolist(), self.model.evaluate(states).tolist()
        return list(zip(*pairs, strict=True))

    def ranking_seconds(self, reads: int) -> float:
        """Estimate ranking and returning so many reads."""
        levels = len(self.graph.levels) - 1 if self.graph else 0
        return costs.results(reads, self.n, self.model.num_terms) + levels * costs.GRAPH_LEVEL

    @property
    def count(self) -> float:
        """The number of states, or infinity if that is beyond 2^62."""
        return self._values.count if self._values else 2**self.n if self.n < 62 else math.inf

    def numbered(self, numbers: Array) -> Array:
        return self._values.numbered(numbers) if self._values else numbered_bits(numbers, self.n)

    @property
    def terms(self) -> Formula:
        """The formula, for callers that know that there is one."""
        assert self.formula is not None
        return self.formula

    @cached_property
    def network(self) -> Network:
        return replace(Network.of(self.terms), ceiling=self._ceiling)

    @cached_property
    def is_wide(self) -> bool:
        """Whether float64 would lose small coefficients. A clamp may set this, and `limbs`."""
        return self.terms.is_wide

    @cached_property
    def limbs(self) -> list[tuple[Formula, int]]:
        return list(self.terms.limbs)

    def with_penalties(self, purpose: str) -> "Instance":
        """Return an instance with no constraints, in which a broken hard clause outweighs all."""
        if self.constraints is None:
            return self
        if self.constraints.clauses is None:
            raise InputError(
                f"{purpose} cannot honour linear constraints: it has no moves that keep them. Use "
                '"auto", annealing, greedy, genetic or exhaustive search.'
            )
        soft, broken = self.terms.over_literals(), self.constraints.clauses.over_literals()
        values = [value for group in soft for value in group.coefficients.tolist()]
        margin = max(map(abs, values), default=1)
        hard = [Terms(units, times(k, sum(map(abs, values)) + margin)) for units, k in broken]
        ceiling = sum(value for value in values if value > 0) + margin / 2
        return Instance(Conjunctions.collect(self.n, [*soft, *hard]), ceiling=ceiling)
