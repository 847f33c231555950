"""The command line."""

import gc
from typing import Annotated

import typer

from .. import __version__
from .compile import compile
from .convert import convert
from .equilibrium import logz, marginals, sample
from .info import info
from .minizinc import minizinc
from .minizinc.protocol import flatzinc
from .process import stop_on_signals, survive_lost_output
from .solve import solve
from .source import command

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for function in solve, sample, marginals, logz, info, convert:
    app.command()(command(function))
for plain in compile, minizinc, flatzinc:
    app.command()(plain)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"coldspin {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Run fast stochastic search on Ising, QUBO and max-cut problems."""


def main() -> None:
    # Numba makes many long-lived objects as it loads. Scanning them for garbage, meanwhile and at
    # exit, would take a fifth of a small run's time.
    gc.freeze()
    gc.set_threshold(200_000)
    survive_lost_output()
    stop_on_signals()
    try:
        app(prog_name="coldspin")
    finally:
        gc.freeze()
