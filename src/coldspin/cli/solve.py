"""The `coldspin solve` command."""

import os
import sys
from collections.abc import Hashable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from .. import search
from ..checks import choice, printable
from ..errors import InputError
from ..extras import require
from ..files import check_writable
from ..formats.results import check_result_name, read_state, result_facts, state_facts, write_result
from ..problem import Problem
from ..result import Result
from ..runtime.run import Method
from ..signals import postponed_signals
from .common import INFEASIBLE, AsJson, Quiet, Seed, Workers, even_if_interrupted, show
from .source import Source

_LONGEST_SHOWN_STATE = 64
_MOST_NAMED = 10
_CONNECT_SECONDS = 10


def _file(*names: str, help: str) -> Any:
    return typer.Option(*names, metavar="FILE", help=help, readable=False)


def solve(
    source: Source,
    method: Annotated[
        str, typer.Option(metavar="NAME", help=f"{', '.join(search.METHODS)}.")
    ] = "auto",
    time_limit: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="Fit the search to this time.")
    ] = None,
    target: Annotated[
        str | None, typer.Option(metavar="NUMBER", help="Stop at an objective this good.")
    ] = None,
    gap: Annotated[
        float | None, typer.Option(metavar="SHARE", help="Stop this near a bound, as in 0.01.")
    ] = None,
    reads: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Independent reads.")
    ] = None,
    solutions: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="List the best N distinct states.")
    ] = None,
    min_distance: Annotated[
        int, typer.Option(min=1, metavar="N", help="Solutions differ in N variables or more.")
    ] = 1,
    sweeps: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="Sweeps in each anneal.")
    ] = None,
    start: Annotated[
        Path | None, _file("--start", "--initial-state", help="Begin from an earlier --output.")
    ] = None,
    output: Annotated[
        Path | None, _file("--output", "-o", help="Save the result as .json or .csv.")
    ] = None,
    plot: Annotated[Path | None, _file(help="Save a picture of the run, such as run.png.")] = None,
    checkpoint: Annotated[
        Path | None, _file(help="Save the run as it goes, and carry on if the file is there.")
    ] = None,
    seed: Seed = None,
    workers: Workers = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Work on this Dask cluster.")
    ] = None,
    quiet: Quiet = False,
    as_json: AsJson = False,
) -> None:
    """Search for the best state of a problem."""
    settings, goal = _method(method, sweeps), None if target is None else _number(target)
    if min_distance > 1 and solutions is None:
        raise InputError("--min-distance keeps solutions apart, so it needs --solutions.")
    check_outputs(source.path, output, plot, checkpoint)
    problem = source.read()
    starts = None if start is None else read_state(start, problem)
    with _connection(scheduler) as client:
        run = partial(
            search.solve,
            problem,
            settings,
            time_limit=time_limit,
            target=goal,
            gap=gap,
            num_reads=reads,
            num_solutions=solutions,
            min_distance=min_distance,
            initial_states=starts,
            seed=seed,
            workers=workers,
            executor=client,
            progress=not quiet,
            checkpoint=checkpoint,
        )
        with even_if_interrupted(run) as result:
            try:
                if output is not None:
                    with postponed_signals():
                        write_result(result, output)
            finally:
                show(_facts(problem, result, as_json), as_json)
            if plot is not None:
                from ..plot.saving import save_run

                save_run(result, plot, source.path.name)
            if not result.feasible:
                print(_why_infeasible(result), file=sys.stderr)
    if not result.feasible:
        raise typer.Exit(INFEASIBLE)


def check_outputs(
    problem: Path, output: Path | None, plot: Path | None, checkpoint: Path | None
) -> None:
    paths = [path for path in (output, plot, checkpoint) if path is not None]
    if len(set(map(os.path.realpath, paths))) < len(paths):
        raise InputError("--output, --plot and --checkpoint need a file each.")
    for path in paths:
        if path.exists() and problem.exists() and path.samefile(problem):
            raise InputError(printable(f"{path} holds the problem. Give the output another name."))
    if output is not None:
        check_result_name(output)
    if plot is not None:
        from ..plot.saving import check_picture_name  # Matplotlib is optional, and slow to import.

        check_picture_name(plot)
    for path in paths:
        check_writable(path)


@contextmanager
def _connection(address: str | None) -> Iterator[Any]:
    if address is None:
        yield None
        return
    try:
        client = require("distributed").Client(
            address, timeout=_CONNECT_SECONDS, set_as_default=False
        )
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(printable(f"No Dask scheduler answers at {address}: {error}")) from None
    with client:
        yield client


def _why_infeasible(result: Result) -> str:
    names = [printable(str(name)) for name in result.conflict or result.violations]
    rest = len(names) - _MOST_NAMED
    listed = f"{', '.join(names[:_MOST_NAMED])}{f' and {rest} more' * (rest > 0)}"
    verdict = "exists" if result.proven_infeasible else "was found"
    cause = "These cannot all hold:" if result.conflict else "The best breaks"
    caveat = " This conflict is unfinished: fewer may be enough." * result.conflict_unfinished
    return f"No feasible state {verdict}. {cause} {listed}.{caveat}"


def _number(text: str) -> float:
    """Parse a target, keeping a whole one as an int: a float would round it above 2^53."""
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


def _facts(problem: Problem, result: Result, as_json: bool) -> dict[str, Any]:
    sense = "maximize" if problem.maximize else "minimize"
    facts: dict[str, Any] = {"objective": result.objective, "sense": sense} | result_facts(result)
    if as_json:
        return facts | state_facts(result)
    facts |= {"stages": ", ".join(result.stages), "elapsed": f"{result.elapsed:.3f} s"}
    if result.gap is not None:
        facts["gap"] = f"{result.gap:.2%}"
    if "temperatures" in facts:
        facts["temperatures"] = "{:.3g} to {:.3g}".format(*facts["temperatures"])
    is_long = problem.n > _LONGEST_SHOWN_STATE
    elsewhere = f"{problem.n} values; --output saves them, and --json prints them"
    facts["state"] = elsewhere if is_long else _listed(result, result.assignment)
    for lists in result.lists.values():
        for number, items in enumerate(filter(None, lists), 1):
            facts[f"route {number}"] = printable(" ".join(map(str, items)))
    for number, objective in enumerate(result.objectives.tolist() if result.has_solutions else ()):
        listed = "" if is_long else _listed(result, result.assignments[number])
        facts[f"solution {number + 1}"] = f"{objective}  {listed}".rstrip()
    return facts


def _listed(result: Result, values: Mapping[Hashable, Any]) -> str:
    if isinstance(result.labels, range):
        return " ".join(map(str, values.values()))
    return printable(" ".join(f"{k}={v}" for k, v in values.items()))
