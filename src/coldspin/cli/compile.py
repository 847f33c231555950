"""The `coldspin compile` command."""

import multiprocessing
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Annotated

import typer

from ..errors import ConvergenceWarning, InputError, MissingExtra
from ..jit.cache import writable_folder
from ..runtime.workers import thread_count
from .common import Quiet, plain_errors


def run_exercise(exercise: Callable[[], None]) -> str:
    began, name = time.perf_counter(), exercise.__name__.replace("_", " ")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            exercise()
    except MissingExtra:
        return f"{name}: skipped, as its extra is not installed"
    return f"{name}: {time.perf_counter() - began:.1f} s"


def compile(
    workers: Annotated[
        int | None, typer.Option(metavar="N", help="Processes; one for each core by default.")
    ] = None,
    quiet: Quiet = False,
) -> None:
    """Compile every kernel for this CPU, so that no later run has to."""
    from .exercises import EXERCISES

    with plain_errors():
        count, folder = min(thread_count(workers), len(EXERCISES)), writable_folder()
        if folder is None:
            raise InputError("No folder for kernels can be written. Set NUMBA_CACHE_DIR to one.")
        with ProcessPoolExecutor(count, multiprocessing.get_context("spawn")) as pool:
            for line in pool.map(run_exercise, EXERCISES):
                if not quiet:
                    typer.echo(line, err=True)
    print(f"The kernels are in {folder}")
