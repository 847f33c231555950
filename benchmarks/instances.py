"""The problems to measure: those in a data folder, and generated ones."""

import csv
import itertools
import math
from collections import Counter
from pathlib import Path

import numba
import numpy as np
import scipy.sparse

import coldspin as cs
from coldspin.formats import FORMATS

PAIRWISE = "gset-small", "gset-large", "dense", "weighted", "penalty"


class Instances:
    """The files that `reference.csv` lists, or else every file in the folder."""

    def __init__(self, folder: Path, format: str | None) -> None:
        self.folder, index, rows = folder, folder / "reference.csv", []
        if index.exists():
            with index.open() as stream:
                rows = [row for row in csv.DictReader(stream) if row["format"] in FORMATS]
            files = [(folder / row["path"], row["format"], row["sense"] == "max") for row in rows]
        else:
            files = [(path, format, None) for path in sorted(folder.iterdir()) if path.is_file()]
        self._files = {_name(file[0]): file for file in files}
        self._groups = {_name(Path(row["path"])): row["group"] for row in rows}
        self.references = {_name(Path(row["path"])): float(row["reference"]) for row in rows}

    def names(self, preferred: tuple[str, ...] = ()) -> list[str]:
        """The preferred instances that the folder has, or else all of its pairwise ones."""
        pairwise = [name for name in self._files if self._groups.get(name) in (None, *PAIRWISE)]
        return [name for name in preferred if name in self._files] or pairwise

    def in_group(self, group: str) -> list[str]:
        return [name for name, own in self._groups.items() if own == group]

    def gap(self, name: str, objective: float) -> float:
        """How far short of the best known value an objective is, in percent. NaN if none is."""
        best = self.references.get(name, math.nan)
        return (
            100 * (best - objective if self._files[name][2] else objective - best) / abs(best) + 0
        )

    def path(self, name: str) -> Path:
        return self._files[name][0]

    def __getitem__(self, name: str) -> cs.Problem:
        return cs.read(*self._files[name])


def _name(path: Path) -> str:
    name = path.name
    for suffix in ".xz", ".gz", ".bz2", ".qs", ".qubo", ".sparse", ".cnf", ".wcnf", ".uai", ".lp":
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


def lattice(size: int) -> cs.Problem:
    """A periodic cubic lattice with weights from a normal distribution."""
    sites = np.arange(size**3).reshape(size, size, size)
    pairs = np.tile(sites.ravel(), 3), np.ravel([np.roll(sites, -1, axis) for axis in range(3)])
    weights = np.random.default_rng(0).normal(size=3 * sites.size)
    return cs.Problem.from_ising({}, scipy.sparse.coo_array((weights, pairs), (sites.size,) * 2))


def palubeckis(n: int, density: int, seed: int) -> cs.Problem:
    """Palubeckis' generator, which gives problems such as p3000.1."""
    return cs.Problem.from_qubo(_palubeckis(n, density, seed), maximize=True)


@numba.njit
def _palubeckis(n, density, seed):
    matrix = np.zeros((n, n), np.int8)
    for i in range(n):
        for j in range(i, n):
            seed = seed * 16807 % (2**31 - 1)
            if i != j:
                if 100 * seed > density * 2**31:
                    continue
                seed = seed * 16807 % (2**31 - 1)
            matrix[i, j] = matrix[j, i] = 201 * seed // 2**31 - 100
    return matrix


def random_products(n: int, count: int, degrees: tuple[int, ...]) -> cs.Problem:
    """Products of random spins, with weights of +-1."""
    generator = np.random.default_rng(n)
    keys = (
        generator.choice(n, d, replace=False).tolist() for d in generator.choice(degrees, count)
    )
    return cs.Problem.from_terms({tuple(key): generator.choice([-1, 1]) for key in keys}, "spin")


def low_autocorrelation(n: int) -> cs.Problem:
    shifts = ((k, itertools.product(range(n - k), repeat=2)) for k in range(1, n))
    terms = Counter((i, i + k, j, j + k) for k, pairs in shifts for i, j in pairs)
    return cs.Problem.from_terms(terms, "spin")
