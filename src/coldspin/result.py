"""What a run reports, on the way and at the end."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np

from .arrays import Array
from .checks import shown, whole_number
from .errors import InputError
from .expression.expression import Expression, as_expression
from .expression.graph import value_of
from .expression.sequences import ListVariables, Sequences
from .extras import require
from .problem.display import as_html, lines_of
from .problem.frames import frame_of_states, frame_of_values, series_of_values
from .problem.labels import Labels
from .schedule import Schedule

StopReason = Literal[
    "completed",
    "time_limit",
    "target",
    "gap",
    "max_evaluations",
    "callback",
    "interrupted",
    "error",
]


def gap_of(objective: float, bound: float | None) -> float | None:
    if bound is None or not np.isfinite(float(objective)):
        return None
    return abs(objective - bound) / abs(objective) if objective else np.inf if bound else 0.0


@dataclass(frozen=True, eq=False)
class Trace:
    """A run's history: a point for each sweep, thinned evenly to at most 4,000.

    `energy` is the lowest among the current states, and `best_energy` the lowest so far. Methods
    without a temperature report 0.
    """

    sweep: Array
    time: Array
    temperature: Array
    energy: Array
    best_energy: Array


@dataclass(frozen=True, eq=False)
class Snapshot:
    """What a callback gets: the figures of `Trace` at one moment, and a copy of the states."""

    sweep: int
    time: float
    temperature: float
    energy: float
    best_energy: float
    best_objective: float
    states: Array
    means: Array | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Evaluations:
    """The `states` that a black box was asked about, in order, and their `objectives`.

    Where the function gave NaN or infinity, the objective is the worst there is.
    """

    states: Array
    objectives: Array
    variables: Labels

    def __len__(self) -> int:
        return len(self.states)

    def to_frame(self) -> Any:
        """Return a pandas DataFrame with a column for each variable, and "objective"."""
        return frame_of_states(self.states, self.variables, objective=self.objectives)

    def __repr__(self) -> str:
        return f"<Evaluations: {len(self)} states of {len(self.variables)} variables>"


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """The outcome of `solve`.

    `state`, `energy` and `objective` describe the best state seen. `states`, `energies` and
    `objectives` have one row for each read, best first, and `read_numbers` says which read it is.
    `feasible_rows` marks the rows that break no constraint, which come before all others.
    `schedule` and `num_sweeps` give the temperatures that were used, with nothing left open.
    `means` holds the continuous values that `MeanField` rounded to get each row. `stages` names
    what was done, which "auto" decides.
    """

    state: Array
    energy: float
    objective: float
    states: Array
    energies: Array
    objectives: Array
    read_numbers: Array
    feasible_rows: Array
    labels: Sequence[Hashable]
    method: str
    stages: tuple[str, ...]
    stop_reason: StopReason
    proven_optimal: bool
    elapsed: float
    seed: int
    trace: Trace
    schedule: Schedule | None
    num_sweeps: int
    violations: Mapping[Hashable, float] = field(default_factory=dict)
    means: Array | None = None
    variables: Labels | None = None
    eliminated: Mapping[Hashable, float] = field(default_factory=dict)
    """The values of a model file's fixed variables and slacks, which `state` leaves out."""
    bound: float | None = None
    """An objective that no feasible state can beat, or None if none is known."""
    proven_infeasible: bool = False
    conflict: tuple[Hashable, ...] = ()
    """The names of a few constraints that cannot all hold, if the problem is proven infeasible."""
    conflict_unfinished: bool = False
    """Whether the search for a smaller conflict was cut short, so that some may not be needed."""
    has_solutions: bool = False
    """Whether the rows are distinct solutions, as `num_solutions` asks, and not reads."""
    num_evaluations: int | None = None
    """How many states a black box was asked about."""
    evaluations: Evaluations | None = None
    """The black box's answers. A vectorised one's are kept only if `max_evaluations` is set."""

    @property
    def feasible(self) -> bool:
        """Whether `state` breaks no constraint."""
        return not self.violations

    @property
    def gap(self) -> float | None:
        """How far `bound` is from `objective`, as a share of that, if `state` is feasible."""
        return gap_of(self.objective, self.bound) if self.feasible else None

    def value(self, expression: Any, row: int | None = None) -> Any:
        """Evaluate an expression at `state`, or at a `row` of `states`, as an array in its shape.

        Categories come as their values if those are numbers, and otherwise as their codes.
        Sequences come as a list of arrays of items.
        """
        if self.variables is None or (layout := self.variables.layout) is None:
            raise InputError("value needs a problem from Problem.from_expression. Use assignment.")
        last = len(self.states) - 1
        state = self.state if row is None else self.states[whole_number("row", row, 0, last)]
        if isinstance(expression, Sequences):
            block = expression.block
            return block.lists.items(state[layout.offset_of(block) :])
        return value_of(as_expression(expression), layout, state[None])[0]

    def _named_value(self, expression: Expression, row: int | None) -> Array:
        """Evaluate an expression, and give categories by name."""
        if (names := expression.categories) is None:
            return np.asarray(self.value(expression, row))
        is_numeric = all(isinstance(name, int | float) for name in names)
        table = np.array(names) if is_numeric else np.fromiter(names, object)
        return table[np.atleast_1d(self.value(expression.codes, row))]

    def to_series(self, expression: Any, row: int | None = None) -> Any:
        """Return an expression's value as a pandas Series on its labels, with categories named."""
        expression = as_expression(expression)
        return series_of_values(expression, self._named_value(expression, row))

    def to_frame(self, expression: Any = None) -> Any:
        """Return a pandas DataFrame with a row for each read: its variables, "objective", "energy"
        and "feasible". Given an expression, return `value(expression)` along its axes. Given
        sequences, return the "owner" and "position" of the items, in the order of their lists."""
        if isinstance(expression, Sequences):
            columns = {name: getattr(expression, name) for name in ("owner", "position")}
            frame = require("pandas").DataFrame({k: self.to_series(v) for k, v in columns.items()})
            return frame.iloc[np.concatenate(self.value(expression))]
        if expression is not None:
            expression = as_expression(expression)
            return frame_of_values(expression, self._named_value(expression, None))
        figures = {"objective": self.objectives, "energy": self.energies}
        variables = Labels(self.labels) if self.variables is None else self.variables
        return frame_of_states(self.states, variables, **figures, feasible=self.feasible_rows)

    @cached_property
    def assignment(self) -> dict[Hashable, Any]:
        """The value of each label in `state`, with categories by name, and of each eliminated
        variable."""
        return self._assigned(self.state)

    @property
    def lists(self) -> dict[str, list[list[Hashable]]]:
        """For the name of each of the sequences, the labels of each list's items in `state`."""
        layout = self.variables.layout if self.variables else None
        return {
            str(block.name): block.listed(self.state[offset:])
            for block, offset in (
                zip(layout.blocks, layout.offsets, strict=False) if layout else ()
            )
            if isinstance(block, ListVariables)
        }

    @cached_property
    def assignments(self) -> list[dict[Hashable, Any]]:
        """The `assignment` of each row of `states`."""
        return list(map(self._assigned, self.states))

    def _assigned(self, state: Array) -> dict[Hashable, Any]:
        variables = Labels(self.labels) if self.variables is None else self.variables
        named = dict(zip(self.labels, variables.named_values(state), strict=True))
        return named | variables.eliminated_values(state)

    def __repr__(self) -> str:
        broken = len(self.violations)
        warning = f"infeasible, {broken} broken constraint{'s' * (broken > 1)}, " * (broken > 0)
        warning += "conflict unfinished, " * self.conflict_unfinished
        return (
            f"<Result: {warning}objective={self.objective}, energy={self.energy}, "
            f"{'solutions' if self.has_solutions else 'reads'}={len(self.states)}, "
            f"stop_reason={self.stop_reason!r}, "
            f"proven_optimal={self.proven_optimal}, elapsed={self.elapsed:.3g}, seed={self.seed}>"
        )

    def _repr_html_(self) -> str:
        broken = lines_of([*self.violations.items()], lambda each: f"{each[0]} by {each[1]:g}")
        work = f"{self.num_sweeps:,} sweeps"
        if self.num_evaluations is not None:
            work = f"{self.num_evaluations:,} evaluations"
        rows = [
            ("objective", f"{self.objective}" + ", proven optimal" * self.proven_optimal),
            ("bound", [self.bound] * (self.bound is not None and not self.proven_optimal)),
            ("gap", [f"{self.gap:.2%}"] if self.gap else []),
            ("infeasible; it breaks", broken),
            ("these cannot all hold", lines_of(self.conflict, str)),
            ("unfinished", ["fewer of these may be enough"] * self.conflict_unfinished),
            ("state", np.array2string(self.state, threshold=24, edgeitems=8, max_line_width=999)),
            ("solutions" if self.has_solutions else "reads", f"{len(self.states):,}"),
            ("method", ", ".join(dict.fromkeys([self.method, *self.stages]))),
            ("stopped", f"{self.stop_reason}, after {work} in {self.elapsed:.3g} s"),
            ("seed", self.seed),
        ]
        return as_html("Result", rows)


def checked_result(given: object) -> Result:
    if not isinstance(given, Result):
        raise InputError(f"result must come from solve, not be {shown(given)}.")
    return given
