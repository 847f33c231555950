"""The options that say which problem to read, which every command takes."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from ..errors import InputError
from ..formats import FORMATS, format_of, read
from ..formats.deliveries import ROUNDINGS
from ..formats.graph import KINDS as GRAPH_KINDS
from ..formats.matrix import KINDS
from ..problem import Problem
from .common import plain_errors


def _option(*names: str, **settings: Any) -> Any:
    return typer.Option(*names, show_default=False, **settings)


@dataclass(frozen=True)
class Source:
    path: Annotated[
        Path,
        typer.Argument(
            metavar="FILE", help="The problem; may be .gz, .bz2 or .xz.", readable=False
        ),
    ]
    format: Annotated[
        str | None,
        _option(metavar="NAME", help=f"{', '.join(FORMATS)}. By default the extension decides."),
    ] = None
    maximize: Annotated[
        bool | None, _option("--maximize/--minimize", help="Override the format's own sense.")
    ] = None
    index: Annotated[int | None, _option(metavar="N", help="Which orlib problem, from 0.")] = None
    kind: Annotated[
        str | None,
        _option(
            metavar="NAME",
            help=f"What a matrix holds: {', '.join(KINDS)}. What to solve on a graph: "
            f"{', '.join(GRAPH_KINDS)}.",
        ),
    ] = None
    parts: Annotated[
        int | None,
        _option(metavar="N", help="The colours of a colouring, or parts of a partition."),
    ] = None
    evidence: Annotated[
        Path | None, _option(metavar="FILE", help="A uai network's .evid file.", readable=False)
    ] = None
    rounding: Annotated[
        str | None, _option(metavar="NAME", help=f"Of a route's legs: {', '.join(ROUNDINGS)}.")
    ] = None
    vartype: Annotated[
        str | None, _option(metavar="NAME", help="spin or binary, if a coo file does not say.")
    ] = None
    header: Annotated[
        bool | None, _option("--header/--no-header", help="Whether an edge list has one.")
    ] = None

    @property
    def format_name(self) -> str:
        return format_of(self.path, self.format)

    def read(self) -> Problem:
        return read(**asdict(self))


def command(function: Callable[..., None]) -> Callable[..., None]:
    """Replace a command's first parameter with the fields of `Source`, and make errors plain."""
    fields = inspect.signature(Source).parameters
    own = list(inspect.signature(function).parameters.values())[1:]
    parameters = [p.replace(kind=p.KEYWORD_ONLY) for p in (*fields.values(), *own)]

    @functools.wraps(function)
    def run(**given: Any) -> None:
        with plain_errors():
            for p in parameters:  # Typer 0.16 with Click 8.3 passes None for a missing argument.
                if p.default is p.empty and given[p.name] is None:
                    raise InputError(f"Missing argument {p.annotation.__metadata__[0].metavar!r}.")
            function(Source(**{name: given.pop(name) for name in fields}), **given)

    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
