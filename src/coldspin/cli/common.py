"""The options, output and exit codes that the commands share."""

import json
import math
import sys
import traceback
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Annotated, TypeVar

import typer

from ..errors import ConvergenceWarning, InputError, Interrupted, MissingExtra

INFEASIBLE = 1
BAD_INPUT = 2
CRASHED = 70  # EX_SOFTWARE
INTERRUPTED = 130

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
Seed = Annotated[int | None, typer.Option(metavar="N", help="Makes an untimed run repeatable.")]
Workers = Annotated[int | None, typer.Option(metavar="N", help="Threads; all cores by default.")]
Quiet = Annotated[bool, typer.Option("--quiet", "-q", help="Show no progress.")]

R = TypeVar("R")


@contextmanager
def plain_errors() -> Iterator[None]:
    """Give bad input, Ctrl-C and a crash an exit code each. Python's own 1 means infeasible."""
    try:
        yield
    except (InputError, MissingExtra) as error:
        print(f"Error: {error}", file=sys.stderr)
        raise typer.Exit(BAD_INPUT) from None
    except MemoryError:
        print("Error: the problem does not fit in memory. Try fewer reads.", file=sys.stderr)
        raise typer.Exit(BAD_INPUT) from None
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        raise typer.Exit(INTERRUPTED) from None
    except typer.Exit:
        raise
    except Exception:
        traceback.print_exc()
        print("Error: coldspin failed unexpectedly.", file=sys.stderr)
        raise typer.Exit(CRASHED) from None


@contextmanager
def even_if_interrupted(run: Callable[[], R]) -> Iterator[R]:
    """Yield the result of a run, or what Ctrl-C left of it. Warnings become plain lines."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ConvergenceWarning)
        try:
            result, interrupted = run(), False
        except Interrupted as interrupt:
            if interrupt.result is None:
                raise
            result, interrupted = interrupt.result, True
    yield result
    for warning in caught:
        print(f"Warning: {warning.message}", file=sys.stderr)
    if interrupted:
        raise typer.Exit(INTERRUPTED)


def _for_json(value: object) -> object:
    """Replace NaN and infinity, which JSON lacks, with None."""
    if isinstance(value, dict):
        return {name: _for_json(part) for name, part in value.items()}
    if isinstance(value, list) and value and isinstance(value[0], float | dict):
        return list(map(_for_json, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value


def show(facts: Mapping[str, object], as_json: bool) -> None:
    if as_json:
        print(json.dumps(_for_json(dict(facts)), default=str), flush=True)
        return
    width = max(map(len, facts))
    for name, value in facts.items():
        if isinstance(value, bool):
            value = "yes" if value else "no"
        text = "none" if value is None else value
        print(f"{name.replace('_', ' '):<{width}}  {text}", flush=True)
