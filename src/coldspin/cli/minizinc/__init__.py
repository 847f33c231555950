"""The `coldspin minizinc` command, which makes coldspin one of MiniZinc's solvers."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from ... import __version__
from ...checks import printable
from ...errors import InputError
from ...files import replacing
from ..common import plain_errors


def _usual_folder() -> Path:
    return Path.home() / ".minizinc" / "solvers"


def minizinc(
    folder: Annotated[
        Path | None, typer.Argument(help="Where to write; ~/.minizinc/solvers by default.")
    ] = None,
) -> None:
    """Register coldspin as a MiniZinc solver."""
    configuration = {
        "id": "org.coldspin.coldspin",
        "name": "coldspin",
        "description": "Stochastic search with clause learning",
        "version": __version__,
        "mznlib": str(Path(__file__).with_name("library")),
        # Without -P, a Python file beside the model could take the place of a module.
        "executable": [sys.executable, "-P", "-m", "coldspin", "flatzinc"],
        "tags": ["coldspin", "int", "float"],
        "stdFlags": ["-a", "-f", "-i", "-n", "-p", "-r", "-s", "-t"],
        "supportsMzn": False,
        "supportsFzn": True,
        "needsSolns2Out": True,
    }
    with plain_errors():
        path = (folder or _usual_folder()) / "coldspin.msc"
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(
                printable(f"{path.parent}: cannot be made: {error.strerror}.")
            ) from None
        with replacing(path) as draft:
            draft.write_text(json.dumps(configuration, indent=2) + "\n")
    print(printable(f"Wrote {path}"))
    if folder is not None:
        print(printable(f"MiniZinc finds it with MZN_SOLVER_PATH={folder.resolve()}"))
    print("Run `coldspin compile` once, as MiniZinc counts compiling against a time limit.")
