"""The one class for every kind of problem."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from types import MappingProxyType
from typing import Any, Literal

import numpy as np

from ..arrays import Array
from ..checks import choice, flag, shown, strict_keywords, whole_number
from ..errors import InputError
from ..expression.expression import Expression
from ..expression.graph import Graph
from ..expression.sequences import Sequences
from ..expression.variables import MAX_VARIABLES, Variables
from ..extras import require
from . import algebraic
from .accumulation import Accumulated, count_rows
from .algebraic.building import Pieces, parts_of
from .algebraic.stating import model_of
from .blackbox import BlackBox, UserFunction, arguments_in, declared
from .clauses import Clauses, HardClauses, read_clauses, read_weights
from .coefficients import divided
from .conjunctions import Conjunctions
from .constraints import LinearRows, as_constraints
from .dimod_models import constrained_model, model_parts, quadratic_model, vector_parts
from .display import as_html, stated
from .formulation import Formulation
from .frames import by_row
from .graphs import read_graph
from .labels import Labels
from .polynomial import Polynomial, Terms, Vartype
from .states import read_states
from .tables import constant, number_units, read_sum, read_table, read_terms, upper_triangle

Formula = Polynomial | Conjunctions
Model = Formula | BlackBox | Graph
"""An energy over numbered units. All but a graph read a positive value as a set bit or spin."""


@dataclass(frozen=True)
class Objective:
    """The energy itself ("min"), minus the energy ("max"), or a cut of `total_weight` ("cut")."""

    kind: Literal["min", "max", "cut"] = "min"
    total_weight: float = 0

    @property
    def maximize(self) -> bool:
        return self.kind != "min"

    def of(self, energy: Any) -> Any:
        """Return the objective of an energy or an array of them, exact where the energy is."""
        if self.kind == "min":
            return energy
        if self.kind == "max":
            return 0 - energy  # Negation would turn 0.0 into -0.0.
        doubled = self.total_weight - energy
        return doubled / 2 if np.asarray(doubled).dtype.kind == "f" else doubled // 2

    def energy_of(self, objective: float) -> float:
        if self.kind == "cut":
            return self.total_weight - 2 * objective
        return -objective if self.kind == "max" else objective


@dataclass(frozen=True, eq=False, repr=False)
class Problem:
    """An energy over labelled variables, and the objective that it stands for.

    Build one with a `from_...` method or with `coldspin.read`. Coefficients may be dicts with any
    hashable labels, pandas objects, NumPy arrays, SciPy sparse arrays or nested lists.
    """

    model: Model
    variables: Labels
    vartype: Vartype
    """The values of the variables: "spin" for -1 and +1, "binary" for 0 and 1, and otherwise
    "discrete"."""
    goal: Objective = field(default_factory=Objective)
    constraints: Sequence[HardClauses | LinearRows] = ()

    @classmethod
    @strict_keywords
    def from_expression(cls, objective: Any, maximize: bool = False) -> "Problem":
        """Build a problem from one expression, or from a number if only the constraints matter.

        A list has objectives in order of priority. `objective` and `energy` are then the first.
        """
        maximize = flag("maximize", maximize)
        return FormulatedProblem(Formulation.of(objective, maximize), goal_of(maximize))

    @classmethod
    @strict_keywords
    def from_weights(cls, w: Any, bias: Any = None) -> "Problem":
        """Build E = -1/2 s'ws - bias's over spins, for symmetric `w` with a zero diagonal."""
        labels, (weights, biases) = number_units(read_table(w, "w", 2), read_table(bias, "bias", 1))
        return from_symmetric(labels, weights, [biases], maximize=False)

    @classmethod
    @strict_keywords
    def from_ising(cls, h: Any, J: Any, offset: float = 0) -> "Problem":
        """Build E = h's + sum of J[i, j] s[i] s[j] + offset over spins. All of `J` counts."""
        labels, pieces = number_units(read_table(h, "h", 1), *read_sum(J, "J"))
        return from_pieces(labels, "spin", [*pieces, constant(offset, "offset")], maximize=False)

    @classmethod
    @strict_keywords
    def from_qubo(cls, Q: Any, offset: float = 0, maximize: bool = False) -> "Problem":
        """Build the objective x'Qx + offset over bits. Every entry of `Q` counts."""
        labels, pieces = number_units(*read_sum(Q, "Q"))
        pieces.append(constant(offset, "offset"))
        return from_pieces(labels, "binary", pieces, flag("maximize", maximize))

    @classmethod
    @strict_keywords
    def from_maxcut(cls, graph: Any, maximize: bool = True) -> "Problem":
        """Build the max-cut problem of a NetworkX graph, an adjacency matrix or a list of edges.

        The objective is the weight of the cut, and the energy the sum of w s[u] s[v] over edges.
        Without `maximize` it asks for the smallest cut, which is then the energy too.
        """
        return from_edges(*read_graph(graph), flag("maximize", maximize))

    @classmethod
    @strict_keywords
    def from_terms(
        cls, terms: Mapping[Any, float], vartype: Vartype, maximize: bool = False
    ) -> "Problem":
        """Build a sum of products of any degree, as in {("a", "b", "c"): -1, ("a",): 3, (): 2}."""
        labels, pieces = read_terms(terms)
        return from_pieces(labels, checked_vartype(vartype), pieces, flag("maximize", maximize))

    @classmethod
    @strict_keywords
    def from_clauses(cls, clauses: Any, weights: Any = None, hard: Any = ()) -> "Problem":
        """Build a problem that minimises the weight of broken clauses, over bits labelled from 1.

        Args:
            clauses: Lists of DIMACS literals: [1, -3] holds if bit 1 is set or bit 3 is not.
            weights: The cost of breaking each clause; 1 by default.
            hard: Further clauses, which a feasible state must satisfy.
        """
        soft, musts = read_clauses(clauses, "clauses"), read_clauses(hard, "hard")
        n = max(soft.last_variable, musts.last_variable)
        required = HardClauses(n, musts, np.arange(len(musts)))
        weights = read_weights(by_row(weights, clauses, len(soft), "weights"), len(soft))
        return from_formula(soft, weights, required, maximize=False)

    @classmethod
    @strict_keywords
    def from_function(
        cls,
        f: Callable[..., Any],
        n: Any,
        vartype: Vartype | None = None,
        maximize: bool = False,
        vectorized: bool = False,
    ) -> "Problem":
        """Wrap any function of `n` variables. It must give the same number for the same state.

        `f` gets a new int64 vector or, if `vectorized`, rows of states, with a number due for each.

        In place of `n` and `vartype`, give an array of variables or a list of them. `f` then gets
        the values of each as an argument, with categories by name, and `subject_to` takes
        comparisons of them.
        """
        if not callable(f):
            raise InputError(f"f must be a function of a state, not {shown(f)}.")
        sign = -1 if (maximize := flag("maximize", maximize)) else 1
        user = UserFunction(f, "discrete", flag("vectorized", vectorized), sign)
        if isinstance(n, Expression | Sequences | list | tuple):
            if vartype is not None:
                raise InputError("Arrays of variables have their own values. Leave vartype out.")
            blocks = declared(n)
            for block in (block for block in blocks if not block.whole.all()):
                raise InputError(
                    f"{shown(block.name)} is continuous, and a black box takes only discrete "
                    "variables. Use an integer on a grid."
                )
            nothing = sum(0 * block.codes().sum() for block in blocks)
            return FormulatedProblem(
                Formulation.of(nothing, False), goal_of(maximize), (user, blocks)
            )
        n = whole_number("n", n, 0, MAX_VARIABLES)
        user = replace(user, vartype=checked_vartype(vartype))
        return cls(BlackBox(n, user), Labels(range(n)), user.vartype, goal_of(maximize))

    @classmethod
    @strict_keywords
    def from_dimod(cls, model: Any) -> "Problem":
        """Convert a dimod model: binary quadratic, polynomial, quadratic, constrained, discrete."""
        return read_model(model)

    def to_dimod(self) -> Any:
        """Return the energy as dimod's binary quadratic, polynomial or constrained model."""
        return write_model(self)

    @property
    def n(self) -> int:
        """The number of variables."""
        return len(self.variables)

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
        """The energy's non-zero coefficients by their labels; the key () holds the constant.

        Clauses are multiplied out for this alone, and very long ones are refused.
        """
        return MappingProxyType(self._terms)

    @property
    def num_constraints(self) -> int:
        return count_rows(self.constraints)

    def subject_to(self, *constraints: Any, **named: Any) -> "Problem":
        """Return a copy with more constraints: `Constraint`, `one_hot` or SciPy's LinearConstraint.

        A problem from an expression takes comparisons too, and a keyword names one.
        """
        if named:
            raise InputError("Keywords name comparisons. Give a Constraint its own name=.")
        given = enumerate(as_constraints(constraints), self.num_constraints)
        added = [each.bound_to(self.variables, self.vartype, number) for number, each in given]
        return replace(self, constraints=Accumulated(self.constraints, added)) if added else self

    @property
    def has_priorities(self) -> bool:
        """Whether it has several objectives."""
        return False

    def formula(self, purpose: str) -> Formula:
        """Return the model for a `purpose` that needs its terms, or refuse if it has none."""
        if isinstance(self.model, BlackBox):
            raise InputError(f"{purpose} needs the terms of the energy, and a black box has none.")
        if isinstance(self.model, Graph):
            raise InputError(
                f"{purpose} needs a polynomial of bits or of spins, with linear constraints. This "
                "problem has other variables or operations, or is too large to multiply out."
            )
        return self.model

    @cached_property
    def _terms(self) -> dict[tuple[Hashable, ...], float]:
        return {
            tuple(map(self.labels.__getitem__, row)): value
            for units, coefficients in self.formula("problem.terms").over(self.vartype).groups
            for row, value in zip(units.tolist(), coefficients.tolist(), strict=True)
        }

    def energy(self, states: Any) -> Any:
        """Return the energy of one state (a vector or a dict), or an array for several states.

        Whole coefficients give exact integers, and others give float64.
        """
        array = read_states(states, self.variables, self.vartype, "states")
        energies = self.model.evaluate(np.atleast_2d(array))
        return energies.item() if array.ndim == 1 else energies

    def objective(self, states: Any) -> Any:
        """Return the objective, such as the weight of a cut, of states given as for `energy`."""
        return self.goal.of(self.energy(states))

    def violations(self, state: Any) -> dict[Hashable, float]:
        """Return the constraints that one state breaks, by name, and by how much."""
        array = read_states(state, self.variables, self.vartype, "state")
        if array.ndim != 1:
            raise InputError(f"violations takes one state, not {len(array)} rows.")
        return {
            name: by for part in self.constraints for name, by in part.violations(array).items()
        }

    def constraint_names(self, numbers: Sequence[int]) -> tuple[Hashable, ...]:
        """Return the names of the constraints with these numbers."""
        found, first = [], 0
        for part in self.constraints if len(numbers) else ():
            found += [part.names[k - first] for k in numbers if 0 <= k - first < len(part)]
            first += len(part)
        return tuple(found)

    def infeasibility(self, states: Array) -> Array:
        """Count the constraints that each state breaks. The states must be valid already."""
        return sum(
            (part.count_broken(states) for part in self.constraints), np.zeros(len(states), int)
        )

    def to_spin(self) -> "Problem":
        """Return the same problem over spins, with s = 2x - 1."""
        return self._over("spin")

    def to_binary(self) -> "Problem":
        """Return the same problem over bits, with x = (s + 1) / 2."""
        return self._over("binary")

    def _over(self, vartype: Vartype) -> "Problem":
        values = self.model.graph if isinstance(self.model, BlackBox) else self.model
        if isinstance(values, Graph) and vartype != self.vartype:
            self.formula("Changing the vartype")
        # Longer products keep their form: rewriting one of degree d takes 2^d terms.
        if isinstance(self.model, Polynomial) and self.model.degree <= 2:
            return replace(self, model=self.model.over(vartype), vartype=vartype)
        return replace(self, vartype=vartype)

    def _identity(self) -> tuple[object, ...]:
        return self.model, self.vartype, self.goal, tuple(self.constraints), self.labels

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Problem) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash((self.n, self.vartype, self.model.num_terms))

    def __repr__(self) -> str:
        sense = "maximize" if self.maximize else "minimize"
        size = "black box" if isinstance(self.model, BlackBox) else f"{self.model.num_terms} terms"
        limits = f", {self.num_constraints} constraints" if self.constraints else ""
        return f"<Problem: {sense}, {self.n} {self.vartype} variables, {size}{limits}>"

    def _repr_html_(self) -> str:
        box = isinstance(self.model, BlackBox)
        size = "a black box" if box else f"{self.model.num_terms:,} terms"
        rows = [
            ("maximize" if self.maximize else "minimize", size),
            ("variables", f"{self.n:,} {self.vartype}: {shown(list(self.variables.names[:7]))}"),
            ("constraints", [f"{self.num_constraints:,}"] * bool(self.constraints)),
        ]
        return as_html("Problem", rows)


class FormulatedProblem(Problem):
    """A problem from expressions. It builds its model on first use, so `subject_to` stays cheap.

    A `function` and the arrays that it takes stand in for the formulation's energy.
    """

    formulation: Formulation
    function: tuple[UserFunction, list[Variables]] | None

    def __init__(self, formulation: Formulation, goal: Objective, function: Any = None) -> None:
        vars(self).update(formulation=formulation, goal=goal, function=function)

    @cached_property
    def _built(self) -> Problem:
        model: Model
        model, constraints = self.formulation.build()
        if self.function is not None:
            (user, blocks), graph = self.function, model if isinstance(model, Graph) else None
            arguments = arguments_in(self.formulation.layout, blocks)
            user = replace(user, vartype="discrete" if graph else self.vartype, arguments=arguments)
            model = BlackBox(self.n, user, graph)
        return Problem(model, self.variables, self.vartype, self.goal, constraints)  # type: ignore[arg-type]

    variables = property(lambda self: self.formulation.labels)
    num_constraints = property(lambda self: self.formulation.count)
    model = property(lambda self: self._built.model)
    constraints = property(lambda self: self._built.constraints)
    vartype = property(lambda self: self.formulation.layout.domains.vartype)

    has_priorities = property(lambda self: bool(self.formulation.later))

    def subject_to(self, *constraints: Any, **named: Any) -> Problem:
        return FormulatedProblem(
            self.formulation.subject_to(constraints, named), self.goal, self.function
        )

    def _repr_html_(self) -> str:
        return as_html("Problem", stated(self.formulation, self.maximize, bool(self.function)))

    def __reduce__(self) -> tuple[Any, ...]:
        return FormulatedProblem, (self.formulation, self.goal, self.function)

    def _over(self, vartype: Vartype) -> Problem:
        if vartype == self.vartype:
            return self
        # Its expressions would mean something else, so the labels leave them behind.
        return replace(self._built._over(vartype), variables=Labels(self.labels))


def checked_problem(given: object) -> Problem:
    if not isinstance(given, Problem):
        raise InputError(
            f"problem must be a Problem, not {shown(given)}. Build one with Problem.from_qubo, "
            "from_ising, from_terms or the like, or load one with coldspin.read."
        )
    return given


def checked_vartype(given: object) -> Vartype:
    """Return "spin" or "binary". dimod's spellings, such as "SPIN" and dimod.BINARY, work too."""
    name = getattr(given, "name", given)
    name = choice("vartype", name.lower() if isinstance(name, str) else name, ("spin", "binary"))
    return "spin" if name == "spin" else "binary"


def goal_of(maximize: bool) -> Objective:
    return Objective("max" if maximize else "min")


def _negated(pieces: Iterable[Terms]) -> list[Terms]:
    return [piece._replace(coefficients=-piece.coefficients) for piece in pieces]


def from_pieces(labels: Labels, vartype: Vartype, pieces: list[Terms], maximize: bool) -> Problem:
    """Build the problem whose objective is the sum of the pieces."""
    model = Polynomial.collect(len(labels), vartype, _negated(pieces) if maximize else pieces)
    return Problem(model, labels, vartype, goal_of(maximize))


def from_symmetric(labels: Labels, weights: Terms, biases: list[Terms], maximize: bool) -> Problem:
    """Build the problem whose objective is -1/2 s'ws - bias's."""
    for k in np.flatnonzero(np.equal(*weights.units.T) & (weights.coefficients != 0))[:1]:
        name = shown(labels.names[weights.units[k, 0]])
        raise InputError(
            f"w must have a zero diagonal, but w[{name}, {name}] is "
            f"{shown(weights.coefficients[k])}. Linear terms belong in bias."
        )
    remedy = "Give each weight both ways round, or use from_ising, where the triangles add up."
    pieces = upper_triangle(weights, labels, "w", remedy), *biases
    return from_pieces(labels, "spin", _negated(pieces), maximize)


def from_formula(soft: Clauses, weights: Array, hard: HardClauses, maximize: bool) -> Problem:
    """Build the problem whose objective is the weight of the broken soft clauses."""
    model = Conjunctions.collect(hard.n, soft.when_broken(-weights if maximize else weights))
    labels = Labels(range(1, hard.n + 1))
    return Problem(model, labels, "binary", goal_of(maximize), (hard,) if len(hard) else ())


def from_edges(labels: Labels, edges: Terms, maximize: bool) -> Problem:
    """Build the problem whose objective is the weight of a cut. Loops are never cut."""
    proper = edges.units[:, 0] != edges.units[:, 1]
    if not proper.all():
        edges = Terms(edges.units[proper], edges.coefficients[proper])
    model = Polynomial.collect(len(labels), "spin", [edges])
    units, weights = model.of_degree(2)
    total = weights.sum(keepdims=True)
    if maximize:
        return Problem(model, labels, "spin", Objective("cut", total.item()))
    halves = [Terms(units, divided(-weights, 2)), Terms.constant(divided(total, 2))]
    return from_pieces(labels, "spin", halves, maximize=False)


def _from_parts(parts: Pieces | Formulation, maximize: bool) -> Problem:
    if isinstance(parts, Formulation):
        return FormulatedProblem(parts, goal_of(maximize))
    return replace(from_pieces(*parts[:3], maximize), constraints=parts.constraints)


def as_problem(model: algebraic.Model, maximize: bool | None) -> Problem:
    """Build the problem of an algebraic model. `maximize` overrides the model's own sense."""
    maximize = model.maximize if maximize is None else maximize
    return _from_parts(parts_of(model, maximize), maximize)


def as_model(problem: Problem, vartype: Vartype) -> algebraic.Model:
    energy = problem.model if isinstance(problem.model, Graph) else problem.formula("it")
    return model_of(energy, problem.constraints, problem.variables, vartype)


def read_model(model: Any, maximize: bool = False, order: Iterable[Hashable] = ()) -> Problem:
    return _from_parts(model_parts(model, maximize, order), maximize)


def read_vectors(bqm: Any, vectors: Any) -> Problem:
    return _from_parts(vector_parts(bqm, vectors), maximize=False)


def write_model(problem: Problem, constrained: bool = False) -> Any:
    """Return the simplest dimod model that holds the problem or, if asked, a constrained one."""
    dimod, labels = require("dimod"), problem.labels
    if problem.has_priorities:
        raise InputError("dimod's models have one objective, and this problem has several.")
    if constrained or problem.constraints or isinstance(problem.model, Graph):
        try:
            return constrained_model(dimod, as_model(problem, problem.vartype), labels)
        except InputError as error:
            raise InputError(
                f"dimod's constrained model cannot hold this problem: {error}"
            ) from None
    energy = problem.formula("to_dimod").over(problem.vartype)
    if energy.degree > 2:
        terms = {(label,): 0 for label in labels} | dict(problem.terms)
        return dimod.BinaryPolynomial(terms, problem.vartype.upper())
    return quadratic_model(dimod, energy, labels)
