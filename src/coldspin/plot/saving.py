"""Pictures as files."""

from pathlib import Path

from matplotlib.figure import Figure

from ..checks import printable
from ..equilibrium import Samples
from ..errors import InputError
from ..files import replacing
from ..result import Result
from .equilibrium import observable
from .runs import run
from .style import plain

_SUFFIXES = ".png", ".svg", ".pdf", ".jpg", ".jpeg"


def check_picture_name(path: Path) -> None:
    if path.suffix.lower() not in _SUFFIXES:
        raise InputError(printable(f"{path}: a picture's name must end in {', '.join(_SUFFIXES)}."))


def save_run(result: Result, path: Path, name: str) -> None:
    figure = Figure((7, 4), layout="constrained")
    run(result, figure.subplots())
    figure.suptitle(f"{plain(name, 40)}: objective {result.objective:.12g}", parse_math=False)
    with replacing(path) as draft:
        figure.savefig(draft, dpi=130)


def save_observables(samples: list[Samples], path: Path, name: str) -> None:
    figure = Figure((9, 4), layout="constrained")
    for what, ax in zip(("mean_energy", "heat_capacity"), figure.subplots(1, 2), strict=True):
        observable(samples, what, ax)
    figure.suptitle(plain(name, 40), parse_math=False)
    with replacing(path) as draft:
        figure.savefig(draft, dpi=130)
