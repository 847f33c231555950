"""The options, output and exit codes that the commands share."""

import json
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from ..errors import InputError
from ..formats import FORMATS

INFEASIBLE = 1
BAD_INPUT = 2
INTERRUPTED = 130

File = Annotated[
    Path,
    typer.Argument(metavar="FILE", help="The problem; may be .gz, .bz2 or .xz.", readable=False),
]
Format = Annotated[
    str | None,
    typer.Option(metavar="NAME", help=f"{', '.join(FORMATS)}. By default the extension decides."),
]
Maximize = Annotated[
    bool | None,
    typer.Option(
        "--maximize/--minimize", help="Override the format's own sense.", show_default=False
    ),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]


@contextmanager
def plain_errors() -> Iterator[None]:
    """Turn bad input and Ctrl-C into one message and an exit code."""
    try:
        yield
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        raise typer.Exit(BAD_INPUT) from None
    except MemoryError:
        print("Error: the problem does not fit in memory. Try fewer reads.", file=sys.stderr)
        raise typer.Exit(BAD_INPUT) from None
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        raise typer.Exit(INTERRUPTED) from None


def show(facts: Mapping[str, object], as_json: bool) -> None:
    if as_json:
        print(json.dumps(facts))
        return
    width = max(map(len, facts))
    for name, value in facts.items():
        if isinstance(value, bool):
            value = "yes" if value else "no"
        print(f"{name.replace('_', ' '):<{width}}  {'none' if value is None else value}")
