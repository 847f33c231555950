"""A black box's answers as the user sees them: given to a run, and kept when it fails."""

from contextlib import suppress
from typing import Any

import numpy as np

from ..arrays import Array, repeated
from ..checks import shown, whole_number
from ..errors import InputError
from ..problem.blackbox import answers_of
from ..problem.coefficients import as_array
from ..problem.labels import Labels
from ..problem.states import read_states
from ..result import Evaluations, Result
from .oracle import Allowance, Answers
from .run import Job, Run
from .session import Session


def allowance_of(session: Session, calls: Any, known: Any) -> Allowance:
    """Check `solve`'s arguments for a black box. Drop known states that the clamp rules out."""
    problem, subspace = session.problem, session.subspace
    for name, given in ("max_evaluations", calls), ("known", known):
        if given is not None and not session.instance.box:
            raise InputError(
                f"{name} is for the calls of a black box, but this energy is known. Leave it out, "
                "and use time_limit to bound the run."
            )
    calls = None if calls is None else whole_number("max_evaluations", calls, 1)
    if known is None:
        return Allowance(calls)
    if isinstance(known, Evaluations):
        known = _translated(known, problem.variables), known.objectives
    if not isinstance(known, tuple | list) or len(known) != 2:
        raise InputError(
            "known must be a result's evaluations, or a pair of states and their objectives, not "
            f"{shown(known)}."
        )
    states = np.atleast_2d(read_states(known[0], problem.variables, problem.vartype, "known"))
    given = as_array(known[1], "known").ravel()
    objectives = answers_of(given, lambda k: f"Objective {k} of known", "objectives")
    for k in np.flatnonzero(objectives != objectives)[:1]:
        raise InputError(f"Objective {k} of known is nan. Give infinity for a state that failed.")
    if len(objectives) != len(states):
        raise InputError(f"known has {len(states)} states, but {len(objectives)} objectives.")
    bits = subspace.to_bits(states)
    kept = (subspace.to_states(bits.copy()) == states).all(axis=1)
    energies = problem.goal.of(objectives[kept])
    if energies.dtype.kind == "f":
        energies = np.where(np.isinf(energies), np.inf, energies)
    return Allowance(calls, Answers(bits[kept], energies))


def _translated(known: Evaluations, variables: Labels) -> Any:
    """Return the states by label, as the variables may have been declared in another order."""
    before = known.variables
    if before is variables or not len(known):
        return known.states if len(known) else np.empty((0, len(variables)), np.int8)
    return [dict(zip(before.names, before.named_values(row), strict=True)) for row in known.states]


def evaluations_of(session: Session, job: Job) -> Evaluations | None:
    if not (job.instance.box and job.oracle.remembers):
        return None
    (rows, energies), problem = job.oracle.answers(), session.problem
    states = session.subspace.to_states(rows)
    return Evaluations(states, problem.goal.of(energies), problem.variables)


class Asked(Run):
    """A run whose reads are the best states that the function has been asked about."""

    def __init__(self, job: Job) -> None:
        self.job, self.start_energy = job, float(job.oracle.best_energy)

    def states(self) -> Array:
        rows, energies = self.job.oracle.answers()
        order = np.argsort(energies, kind="stable")
        rows = rows[order[self.job.oracle.ranks(rows[order]) == 0]]
        rows = rows if len(rows) else self.best()[None]
        return repeated(rows, self.job.num_reads or 1)

    def best(self) -> Array:
        return self.job.oracle.best.copy()


def attach_result(error: Exception, result: Result | None) -> None:
    """Give an exception from a black box's run the best so far as its `result`."""
    if result is not None and not hasattr(error, "result"):
        with suppress(AttributeError):  # An exception may be frozen.
            error.result = result  # type: ignore[attr-defined]
            error.add_note(
                f"This exception's `result` has the best objective so far, {result.objective}. "
                "To carry on, give solve known=result.evaluations."
            )
