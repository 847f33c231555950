"""Objectives in order of priority. Each has a search of its own, which holds the earlier ones."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import Interrupted
from ..expression.graph import value_of
from ..problem.formulation import Formulation, Rows
from ..problem.problem import FormulatedProblem
from ..result import Result
from ..runtime.clock import Clock

# A search gets at least these seconds, however late the one before it has ended.
_LEAST_SECONDS = 1e-3
# A real objective may slip by this share, or the state that reached it might not keep it.
_SLACK = 1e-9


def in_order(problem: FormulatedProblem, solve: Callable[..., Result], **options: Any) -> Result:
    """Solve for each objective in turn, with an equal share of the time that is left."""
    stated, clock, limit = problem.formulation, Clock(), options["time_limit"]
    energies, results, held = [stated.energy, *stated.later], list[Result](), list[Rows]()
    for rank, energy in enumerate(energies):
        left, own = len(energies) - rank, dict(options)
        if limit is not None:
            own["time_limit"] = max((limit - clock.elapsed) / left, _LEAST_SECONDS)
        if left > 1:
            own |= {"num_solutions": None, "min_distance": 1}
        if results:
            own |= {"initial_states": results[-1].state, "target": None, "seed": results[0].seed}
            if (path := options["checkpoint"]) is not None:
                own["checkpoint"] = Path(f"{path}.{rank + 1}")
        # The others' variables keep their columns.
        energy = energy + sum(0 * other for other in energies)
        formulation = Formulation(energy, [*stated.rows, *held])
        try:
            results.append(solve(FormulatedProblem(formulation, problem.goal), **own))
        except Interrupted as stopped:
            results += filter(None, [stopped.result])
            stopped.result = _joined(problem, results, clock, False) if results else None
            raise
        if not results[-1].feasible or results[-1].stop_reason == "callback":
            break
        reached = results[-1].energy
        slack = _SLACK * abs(reached) * isinstance(reached, float)
        held.append(Rows(energy, -np.inf, reached + slack, f"objective {rank + 1}"))
    return _joined(problem, results, clock, len(results) == len(energies))


def _joined(
    problem: FormulatedProblem, results: list[Result], clock: Clock, is_all: bool
) -> Result:
    """Return the last feasible result, in terms of the first objective."""
    stated, first = problem.formulation, results[0]
    last = next((result for result in reversed(results) if result.feasible), first)
    states = np.vstack([last.state, last.states])
    values = value_of(stated.energy.reshape(()), stated.layout, states)
    energy, energies = values[0].item(), values[1:]
    return replace(
        last,
        energy=energy,
        objective=problem.goal.of(energy),
        energies=energies,
        objectives=problem.goal.of(energies.copy()),
        stages=tuple(dict.fromkeys(stage for result in results for stage in result.stages)),
        stop_reason=results[-1].stop_reason,
        proven_optimal=is_all and all(result.proven_optimal for result in results),
        bound=first.bound,
        elapsed=clock.elapsed,
        trace=first.trace,
        num_sweeps=sum(result.num_sweeps for result in results),
    )
