"""The problems to measure: those in a data folder, and generated ones."""

import csv
from pathlib import Path

import numpy as np
import scipy.sparse

import coldspin as cs
from coldspin.formats import FORMATS


class Instances:
    """The files that `reference.csv` lists, or else every file in the folder."""

    def __init__(self, folder: Path, format: str | None) -> None:
        index = folder / "reference.csv"
        if index.exists():
            with index.open() as stream:
                rows = [row for row in csv.DictReader(stream) if row["format"] in FORMATS]
            files = [(folder / row["path"], row["format"], row["sense"] == "max") for row in rows]
        else:
            files = [(path, format, None) for path in sorted(folder.iterdir()) if path.is_file()]
        self._files = {_name(file[0]): file for file in files}

    def names(self, preferred: tuple[str, ...] = ()) -> list[str]:
        """The preferred instances that the folder has, or all if it has none of them."""
        return [name for name in preferred if name in self._files] or list(self._files)

    def __getitem__(self, name: str) -> cs.Problem:
        return cs.read(*self._files[name])


def _name(path: Path) -> str:
    name = path.name
    for suffix in ".xz", ".gz", ".bz2", ".qs", ".qubo", ".sparse":
        name = name.removesuffix(suffix)
    return name


def with_gaussian_weights(problem: cs.Problem) -> cs.Problem:
    generator = np.random.default_rng(1)
    return cs.Problem.from_ising({}, {k: generator.normal() for k in problem.terms if len(k) == 2})


def spin_glass(n: int, couplings: int, gaussian: bool = False) -> cs.Problem:
    """Random pairs of spins, with weights of +-1 or from a normal distribution."""
    generator = np.random.default_rng(n)
    pairs = generator.integers(n, size=(2, couplings))
    weights = generator.normal(size=couplings)
    weights = weights if gaussian else np.sign(weights)
    return cs.Problem.from_ising({}, scipy.sparse.coo_array((weights, tuple(pairs)), shape=(n, n)))
