"""`coldspin solve`."""

import sys
from functools import partial
from typing import Annotated

import typer

from .. import search
from ..checks import choice, printable
from ..errors import InputError
from ..formats import read
from ..problem import Problem
from ..result import Result
from ..runtime.run import Method
from .common import (
    INFEASIBLE,
    AsJson,
    File,
    Format,
    Maximize,
    Quiet,
    Seed,
    Workers,
    even_if_interrupted,
    plain_errors,
    show,
)

_LONGEST_SHOWN_STATE = 64
_MOST_NAMED = 10


def solve(
    file: File,
    format: Format = None,
    maximize: Maximize = None,
    method: Annotated[
        str, typer.Option(metavar="NAME", help=f"{', '.join(search.METHODS)}.")
    ] = "auto",
    time_limit: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="Fit the search to this time.")
    ] = None,
    target: Annotated[
        str | None, typer.Option(metavar="NUMBER", help="Stop at an objective this good.")
    ] = None,
    reads: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Independent reads.")
    ] = None,
    sweeps: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="Sweeps in each anneal.")
    ] = None,
    seed: Seed = None,
    workers: Workers = None,
    quiet: Quiet = False,
    as_json: AsJson = False,
) -> None:
    """Search for the best state of a problem."""
    with plain_errors():
        settings, goal = _method(method, sweeps), None if target is None else _number(target)
        problem = read(file, format, maximize)
        run = partial(
            search.solve,
            problem,
            settings,
            time_limit=time_limit,
            target=goal,
            num_reads=reads,
            seed=seed,
            workers=workers,
            progress=not quiet,
        )
        with even_if_interrupted(run) as result:
            show(_facts(problem, result, as_json), as_json)
            if not result.feasible:
                print(f"No feasible state was found. {_broken(result)}", file=sys.stderr)
    if not result.feasible:
        raise typer.Exit(INFEASIBLE)


def _broken(result: Result) -> str:
    names = [printable(str(name)) for name in result.violations]
    rest = len(names) - _MOST_NAMED
    return f"The best breaks {', '.join(names[:_MOST_NAMED])}{f' and {rest} more' * (rest > 0)}."


def _number(text: str) -> float:
    """A whole target stays an int: a float would round it above 2^53."""
    try:
        return int(text) if text.lstrip("+-").isdecimal() else float(text)
    except ValueError:
        raise InputError(f"--target must be a number, not {text!r}.") from None


def _method(name: str, sweeps: int | None) -> Method:
    kind = search.METHODS[choice("method", name, search.METHODS)]
    if sweeps is None:
        return kind()
    if name not in ("auto", "annealing", "mean-field"):
        raise InputError(f"--sweeps applies to annealing and mean-field, not to {name}.")
    return (search.MeanField if name == "mean-field" else search.Annealing)(num_sweeps=sweeps)


def _facts(problem: Problem, result: Result, as_json: bool) -> dict[str, object]:
    facts: dict[str, object] = {
        "objective": result.objective,
        "sense": "maximize" if problem.maximize else "minimize",
        "energy": result.energy,
        "feasible": result.feasible,
        "proven_optimal": result.proven_optimal,
        "method": result.method,
        "stages": result.stages if as_json else ", ".join(result.stages),
        "reads": len(result.states),
        "stop_reason": result.stop_reason,
        "elapsed": result.elapsed if as_json else f"{result.elapsed:.3f} s",
        "seed": result.seed,
    }
    if result.schedule is not None:
        start, stop = result.schedule.temperatures(2).tolist()
        facts["sweeps"] = result.num_sweeps
        facts["temperatures"] = [start, stop] if as_json else f"{start:.3g} to {stop:.3g}"
    if as_json:
        facts["violations"] = {str(name): by for name, by in result.violations.items()}
        facts["state"] = result.state.tolist()
    elif problem.n <= _LONGEST_SHOWN_STATE:
        facts["state"] = " ".join(map(str, result.state))
    else:
        facts["state"] = f"{problem.n} values; --json prints them"
    return facts
