"""The `coldspin minizinc` command, which makes coldspin one of MiniZinc's solvers."""

import json
from importlib import metadata
from pathlib import Path
from typing import Annotated

import typer

from ... import __version__
from ...checks import printable
from ...errors import InputError
from ...files import replacing
from ..common import plain_errors


def _program() -> str:
    """Return the installed script. MiniZinc follows links, so Python would lose its environment."""
    for file in metadata.files("coldspin") or ():
        if file.name in ("coldspin", "coldspin.exe"):
            return str(Path(file.locate()).resolve())
    raise InputError("MiniZinc needs the coldspin script. Install the package with pip.")


def minizinc(
    folder: Annotated[
        Path | None, typer.Argument(help="Where to write; ~/.minizinc/solvers by default.")
    ] = None,
) -> None:
    """Register coldspin as a MiniZinc solver."""
    from ..exercises import clause_learning  # It imports Numba, which is slow.

    configuration = {
        "id": "org.coldspin.coldspin",
        "name": "coldspin",
        "description": "Stochastic search with clause learning",
        "version": __version__,
        "mznlib": str(Path(__file__).with_name("library")),
        "tags": ["coldspin", "int", "float"],
        "stdFlags": ["-a", "-f", "-i", "-n", "-p", "-r", "-s", "-t"],
        "supportsMzn": False,
        "supportsFzn": True,
        "needsSolns2Out": True,
    }
    with plain_errors():
        path = (folder or Path.home() / ".minizinc" / "solvers") / "coldspin.msc"
        configuration["executable"] = [_program(), "flatzinc"]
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
    # MiniZinc counts compiling against its limit, and a short run would never get to save a kernel.
    print(
        "Compiling the main kernels. For all the others, run `coldspin compile` once.", flush=True
    )
    with plain_errors():
        clause_learning()
