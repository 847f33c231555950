"""An energy over free bits with its constraints, and the forms of it that are made on demand."""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from ..arrays import Array, numbered_bits
from ..errors import InputError
from ..expression.graph import Graph
from ..problem.blackbox import BlackBox
from ..problem.coefficients import times
from ..problem.conjunctions import Conjunctions
from ..problem.polynomial import Terms
from ..problem.problem import Formula, Model
from .constraints import Constraints
from .network import Network


class Instance:
    """One of three is set: the `formula` of terms over bits, a black `box` of bits, or a `graph` of
    expressions, which holds its own constraints."""

    def __init__(
        self, model: Model, constraints: Constraints | None = None, ceiling: float = math.inf
    ) -> None:
        self.model, self.n, self.constraints, self._ceiling = model, model.n, constraints, ceiling
        self.box: BlackBox | None = None
        self.formula: Formula | None = None
        self.graph: Graph | None = None
        if isinstance(model, BlackBox):
            self.box = model
        elif isinstance(model, Graph):
            self.graph = model
        else:
            self.formula = model

    @property
    def frame(self) -> Graph | None:
        """What has the domains and the constraints, if states are values and not bits."""
        return self.box.graph if self.box else self.graph

    @property
    def judge(self) -> Constraints | Graph | None:
        """What gives the `distances` of states from feasible, if there are constraints."""
        return self.frame if self.frame and len(self.frame.lower) else self.constraints

    @property
    def num_constraints(self) -> int:
        judge = self.judge
        return (
            len(judge.rows.lower if isinstance(judge, Constraints) else judge.lower) if judge else 0
        )

    def ranks(self, states: Array) -> list[tuple[float, float]]:
        """How far each state is from feasible, and its energy."""
        distances = np.zeros(len(states)) if self.judge is None else self.judge.distances(states)
        return list(zip(distances.tolist(), self.model.evaluate(states).tolist(), strict=True))

    @property
    def count(self) -> float:
        """The number of states, or infinity if that is beyond 2^62."""
        return self.frame.domains.count if self.frame else 2**self.n if self.n < 62 else math.inf

    def numbered(self, numbers: Array) -> Array:
        return (
            self.frame.domains.numbered(numbers) if self.frame else numbered_bits(numbers, self.n)
        )

    @property
    def terms(self) -> Formula:
        """For callers that have turned black boxes away."""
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
        """With no constraints: each broken hard clause costs more than all the rest can."""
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
