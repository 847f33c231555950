"""The one class for every kind of problem."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from types import MappingProxyType
from typing import Any

import numpy as np

from ..checks import flag, shown, strict_keywords
from ..errors import InputError
from .coefficients import divided
from .graphs import read_graph
from .labels import Labels
from .objective import Objective
from .polynomial import Polynomial, Terms, Vartype
from .states import read_states
from .tables import constant, number_units, read_table, upper_triangle


@dataclass(frozen=True, eq=False, repr=False)
class Problem:
    """An energy over labelled spins or bits, and the objective that it stands for.

    Build one with a `from_...` method or with `coldspin.read`. Coefficients may be dicts with any
    hashable labels, NumPy arrays, SciPy sparse arrays or nested lists.
    """

    model: Polynomial
    variables: Labels
    goal: Objective = field(default_factory=Objective)

    @classmethod
    @strict_keywords
    def from_weights(cls, w: Any, bias: Any = None) -> "Problem":
        """E = -1/2 s'ws - bias's over spins, for symmetric `w` with a zero diagonal."""
        labels, (weights, biases) = number_units(read_table(w, "w", 2), read_table(bias, "bias", 1))
        loops = (weights.units[:, 0] == weights.units[:, 1]) & (weights.coefficients != 0)
        if loops.any():
            k = int(loops.argmax())
            name = shown(labels.names[weights.units[k, 0]])
            raise InputError(
                f"w must have a zero diagonal, but w[{name}, {name}] is "
                f"{shown(weights.coefficients[k])}. Linear terms belong in bias."
            )
        remedy = "Give each weight both ways round, or use from_ising, where the triangles add up."
        pieces = upper_triangle(weights, labels, "w", remedy), biases
        return cls(Polynomial.collect(len(labels), "spin", _negated(pieces)), labels)

    @classmethod
    @strict_keywords
    def from_ising(cls, h: Any, J: Any, offset: float = 0) -> "Problem":
        """E = h's + sum of J[i, j] s[i] s[j] + offset over spins. Every entry of `J` counts."""
        labels, pieces = number_units(read_table(h, "h", 1), read_table(J, "J", 2))
        return from_pieces(labels, "spin", [*pieces, constant(offset, "offset")], maximize=False)

    @classmethod
    @strict_keywords
    def from_qubo(cls, Q: Any, offset: float = 0, maximize: bool = False) -> "Problem":
        """x'Qx + offset over bits. Every entry of `Q` counts."""
        labels, pieces = number_units(read_table(Q, "Q", 2))
        pieces.append(constant(offset, "offset"))
        return from_pieces(labels, "binary", pieces, flag("maximize", maximize))

    @classmethod
    @strict_keywords
    def from_maxcut(cls, graph: Any) -> "Problem":
        """The largest cut of a NetworkX graph, an adjacency matrix or a list of edges.

        The objective is the weight of the cut, and the energy the sum of w s[u] s[v] over edges.
        """
        return from_edges(*read_graph(graph), maximize=True)

    @property
    def n(self) -> int:
        """The number of variables."""
        return self.model.n

    @property
    def vartype(self) -> Vartype:
        """ "spin" for values -1 and +1, "binary" for 0 and 1."""
        return self.model.vartype

    @property
    def maximize(self) -> bool:
        """Whether a larger objective is better. The energy is always minimised."""
        return self.goal.maximize

    @cached_property
    def labels(self) -> tuple[Hashable, ...]:
        """The variable in each column of a state."""
        return tuple(self.variables.names)

    @property
    def terms(self) -> Mapping[tuple[Hashable, ...], float]:
        """The energy's non-zero coefficients by their labels; the key () holds the constant."""
        return MappingProxyType(self._terms)

    @cached_property
    def _terms(self) -> dict[tuple[Hashable, ...], float]:
        return {
            tuple(map(self.labels.__getitem__, row)): value
            for units, coefficients in self.model.groups
            for row, value in zip(units.tolist(), coefficients.tolist(), strict=True)
        }

    def energy(self, states: Any) -> Any:
        """The energy of one state (a vector or a dict), or an array of the energies of several.

        Whole coefficients give exact integers, and others give float64.
        """
        array = read_states(states, self.variables, self.vartype, "states")
        energies = self.model.evaluate(np.atleast_2d(array))
        return energies.item() if array.ndim == 1 else energies

    def objective(self, states: Any) -> Any:
        """Like `energy`, but the number that was asked about, such as the weight of a cut."""
        return self.goal.of(self.energy(states))

    def to_spin(self) -> "Problem":
        """The same problem over spins, with s = 2x - 1."""
        return replace(self, model=self.model.over("spin"))

    def to_binary(self) -> "Problem":
        """The same problem over bits, with x = (s + 1) / 2."""
        return replace(self, model=self.model.over("binary"))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Problem) and (
            (self.model, self.goal, self.labels) == (other.model, other.goal, other.labels)
        )

    def __hash__(self) -> int:
        return hash((self.n, self.vartype, self.model.num_terms))

    def __repr__(self) -> str:
        sense = "maximize" if self.maximize else "minimize"
        return (
            f"<Problem: {sense}, {self.n} {self.vartype} variables, {self.model.num_terms} terms>"
        )


def _negated(pieces: Iterable[Terms]) -> list[Terms]:
    return [Terms(units, -coefficients) for units, coefficients in pieces]


def from_pieces(labels: Labels, vartype: Vartype, pieces: list[Terms], maximize: bool) -> Problem:
    """The problem whose objective is the sum of the pieces."""
    model = Polynomial.collect(len(labels), vartype, _negated(pieces) if maximize else pieces)
    return Problem(model, labels, Objective("max" if maximize else "min"))


def from_edges(labels: Labels, edges: Terms, maximize: bool) -> Problem:
    """The problem whose objective is the weight of a cut. Loops are never cut."""
    proper = edges.units[:, 0] != edges.units[:, 1]
    if not proper.all():
        edges = Terms(edges.units[proper], edges.coefficients[proper])
    model = Polynomial.collect(len(labels), "spin", [edges])
    units, weights = model.of_degree(2)
    total = weights.sum(keepdims=True)
    if maximize:
        return Problem(model, labels, Objective("cut", total.item()))
    halves = [Terms(units, divided(-weights, 2)), Terms.constant(divided(total, 2))]
    return from_pieces(labels, "spin", halves, maximize=False)
