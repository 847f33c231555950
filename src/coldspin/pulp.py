"""A solver for PuLP's models."""

import math
from typing import Any

from .errors import InputError, Interrupted, Unbounded
from .expression.variables import MAX_VALUE
from .extras import require
from .files import checked_path, replacing
from .problem import Problem
from .problem.algebraic import Model, Row, Sum, plain
from .problem.algebraic.building import distinct
from .problem.algebraic.model import OrderedSet, ends_of
from .problem.problem import as_problem
from .result import Result
from .search.proving import until_proven

pulp = require("pulp")

# An integer without a bound is held to what a state can have. One that goes this far has no best.
_FAR = MAX_VALUE // 1000
_SENSES = {pulp.LpConstraintLE: "<=", pulp.LpConstraintGE: ">=", pulp.LpConstraintEQ: "=="}


def _number(value: Any, what: str) -> float:
    if not math.isfinite(value):
        raise pulp.PulpSolverError(f"{what} has the number {value}, which is not finite.")
    return plain(value)


def _names(lp: Any) -> dict[Any, str]:
    """Two of PuLP's variables may have one name."""
    variables = lp.variables()
    return dict(zip(variables, distinct([variable.name for variable in variables]), strict=True))


def _terms(expression: Any, names: dict[Any, str], what: str) -> dict[str, float]:
    return {names[variable]: _number(weight, what) for variable, weight in expression.items()}


def _model_of(lp: Any, is_mip: bool) -> Model:
    names, objective = _names(lp), lp.objective
    model = Model(maximize=lp.sense == pulp.LpMaximize, caps_integers=True)
    model.variables = dict.fromkeys(names.values(), 0)
    model.integers = {names[v] for v in names if is_mip and v.cat == pulp.LpInteger}
    model.lower = {names[v]: -math.inf if v.lowBound is None else v.lowBound for v in names}
    model.upper = {names[v]: v.upBound for v in names if v.upBound is not None}
    constant = _number(objective.constant, "The objective")
    model.objective = Sum(_terms(objective, names, "The objective"), [], constant)
    for row in lp.constraints():
        what = f"Constraint {row.name or len(model.rows)}"
        ends = ends_of(_SENSES[row.sense], -_number(row.constant, what))
        model.rows.append(Row(row.name, _terms(row, names, what), *ends))
    for kind, sets in (1, lp.sos1), (2, lp.sos2):
        for weights in sets.values() if is_mip else ():
            members = [names[variable] for variable in sorted(weights, key=weights.get)]
            model.sets.append(OrderedSet(None, kind, members))
    return model


def _has_empty_bounds(model: Model) -> bool:
    try:
        for name in model.variables:
            model.bounds(name)
    except InputError:
        return True
    return False


def _start(lp: Any, problem: Problem, model: Model) -> dict[str, float]:
    """A variable without a value, or with one that it cannot have, gets the nearest."""
    given, start = {name: variable.varValue or 0 for variable, name in _names(lp).items()}, {}
    layout = problem.variables.layout
    for column, name in enumerate(map(str, problem.labels)):
        lower, upper = (
            (layout.domains.lower[column], layout.domains.upper[column]) if layout else (0, 1)
        )
        value = round(given[name]) if name in model.integers else given[name]
        start[name] = min(max(value, lower), upper)
    return start


class COLDSPIN(pulp.LpSolver):  # type: ignore[misc, name-defined]
    """A solver to pass to `LpProblem.solve`. Afterwards, `lp.solverModel` is the `Result`.

    Args:
        mip: If False, integers are taken as continuous.
        msg: Show progress on standard error.
        timeLimit: Seconds. Without it, the search goes on until it has a proof.
        gapRel: Stop once a bound shows that no solution is better by more than this share.
        gapAbs: Likewise by this amount. It is checked only between the searches of an open run.
        threads: The number of threads; all cores by default.
        warmStart: Begin from the values that the variables have.
        logPath: A file for a line on the result.
        options: Other solvers take their own flags here. There are none.
        seed: Any whole number from 0.
    """

    name = "COLDSPIN"

    def __init__(
        self,
        mip: bool = True,
        msg: bool = True,
        timeLimit: float | None = None,
        gapRel: float | None = None,
        gapAbs: float | None = None,
        threads: int | None = None,
        warmStart: bool = False,
        logPath: str | None = None,
        options: list[str] | None = None,
        seed: int | None = None,
    ) -> None:
        if options:
            raise pulp.PulpSolverError(f"COLDSPIN has no options, but it is given {options}.")
        own = {"gapRel": gapRel, "gapAbs": gapAbs, "threads": threads, "logPath": logPath}
        super().__init__(mip, msg, None, timeLimit, warmStart=warmStart, seed=seed, **own)

    def available(self) -> bool:
        return True

    def copy(self) -> "COLDSPIN":
        return type(self)(self.mip, self.msg, self.timeLimit, **self.optionsDict)

    def actualSolve(self, lp: Any, **_: Any) -> int:
        """Solve `lp`, set its variables and slacks, and return its status."""
        model, lp.solverModel = _model_of(lp, self.mip), None
        lp.assignStatus(pulp.LpStatusNotSolved)
        try:
            if _has_empty_bounds(model):
                lp.assignStatus(pulp.LpStatusInfeasible)
            else:
                self._search(lp, model)
        except Unbounded:
            lp.assignStatus(pulp.LpStatusUnbounded)
        except InputError as error:
            raise pulp.PulpSolverError(str(error)) from error
        if lp.status != pulp.LpStatusOptimal:
            _assign(lp, None)
        if (path := self.optionsDict.get("logPath")) is not None:
            with replacing(checked_path(path)) as draft:
                draft.write_text(f"{pulp.LpSolution[lp.sol_status]}: {lp.solverModel}\n")
        return int(lp.status)

    def actualResolve(self, lp: Any, **_: Any) -> int:
        return self.actualSolve(lp)

    def _search(self, lp: Any, model: Model) -> None:
        problem, given = as_problem(model, None), self.optionsDict
        options = {
            "time_limit": self.timeLimit,
            "gap": given.get("gapRel"),
            "seed": given.get("seed"),
        }
        options |= {"workers": given.get("threads") or None, "progress": bool(self.msg)}
        if given.get("warmStart") and problem.n:
            options["initial_states"] = _start(lp, problem, model)
        try:
            for result in until_proven(problem, **options):
                is_near = result.gap is not None and abs(
                    result.objective - (result.bound or 0)
                ) <= given.get("gapAbs", -1)
                _report(lp, result, model, is_near)
                if is_near:
                    return
        except Interrupted as stopped:
            if stopped.result is not None:
                _report(lp, stopped.result, model, False)
            raise


# PuLP has no other way to make a solver known to `getSolver` and `getSolverFromJson`.
pulp.apis._all_solvers.append(COLDSPIN)


def _report(lp: Any, result: Result, model: Model, is_near: bool) -> None:
    """PuLP calls any solution optimal, and tells in `sol_status` whether that is known."""
    lp.solverModel = result
    if not result.feasible:
        lp.assignStatus(
            pulp.LpStatusInfeasible if result.proven_infeasible else pulp.LpStatusNotSolved
        )
        return
    _assign(lp, values := result.assignment)
    is_proven = result.proven_optimal or result.stop_reason == "gap" or is_near
    ends = ((model.bounds(name)[values[name] > 0], values[name]) for name in model.integers)
    if is_proven and any(abs(value) > _FAR and math.isinf(end) for end, value in ends):
        raise Unbounded
    lp.assignStatus(
        pulp.LpStatusOptimal,
        pulp.LpSolutionOptimal if is_proven else pulp.LpSolutionIntegerFeasible,
    )


def _assign(lp: Any, values: dict[Any, Any] | None) -> None:
    for variable, name in _names(lp).items():
        variable.varValue = None if values is None else float(values[name])
    for row in lp.constraints():
        row.slack = None if values is None else -row.value()
