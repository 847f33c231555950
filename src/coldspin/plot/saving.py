"""A run's picture as a file."""

from pathlib import Path

from matplotlib.figure import Figure

from ..checks import printable
from ..errors import InputError
from ..files import replacing
from ..result import Result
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
