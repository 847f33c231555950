"""The `coldspin convert` command."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from ..formats import format_of, read, write
from .source import Source


def convert(
    source: Source,
    output: Annotated[Path, typer.Argument(metavar="OUTPUT", readable=False)],
    to: Annotated[
        str | None,
        typer.Option("--to", metavar="NAME", help="OUTPUT's format; by default its extension's."),
    ] = None,
) -> None:
    """Write a problem in another format, with the same energy for every state."""
    name, problem = format_of(output, to, "--to"), source.read()
    write(problem, output, name)
    written = read(output, name)
    notes = {
        f"The variables are now {written.vartype}, with s = 2x - 1.": (
            written.vartype != problem.vartype
        ),
        "The labels or their order have changed.": written.labels != problem.labels,
        "The energy is the same, but the objective is not: this format has another sense.": (
            written.goal != problem.goal
        ),
    }
    for note in filter(notes.get, notes):
        print(note, file=sys.stderr)
