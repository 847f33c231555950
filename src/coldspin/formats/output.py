"""What the writers share. Their errors finish the sentence "the format cannot hold it: ..."."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import BinaryIO

import numpy as np

from ..errors import InputError
from ..problem import Problem
from ..problem.polynomial import Polynomial, Terms, Vartype
from .text import MAX_BYTES

_LINES_AT_ONCE = 2**10
_ENTRIES_AT_ONCE = 2**16


class Output:
    def __init__(self, stream: BinaryIO, extension: str) -> None:
        self._stream, self.extension, self._size = stream, extension, 0

    def write(self, content: bytes) -> None:
        self._size += len(content)
        if self._size > MAX_BYTES:
            raise InputError(f"the file would be above the limit of {MAX_BYTES:,} bytes.")
        self._stream.write(content)

    def lines(self, *groups: Iterable[str]) -> None:
        lines = chain(*groups)
        while some := list(islice(lines, _LINES_AT_ONCE)):
            self.write(("\n".join(some) + "\n").encode(errors="backslashreplace"))


def decimal(value: float) -> str:
    """Format with every digit and no exponent: dimod's coo reader drops a line that has one."""
    text = repr(int(value) if abs(value) >= 2**53 else value)
    return np.format_float_positional(value, trim="-") if "e" in text else text.removesuffix(".0")


def entry_lines(entries: Terms, base: int) -> Iterator[str]:
    for first in range(0, len(entries.units), _ENTRIES_AT_ONCE):
        units, values = (array[first : first + _ENTRIES_AT_ONCE] for array in entries)
        starts, ends = (units.T.astype(np.int64) + base).tolist()
        yield from map("{} {} {}".format, starts, ends, map(decimal, values.tolist()))


def pairwise(problem: Problem, vartype: Vartype) -> Polynomial:
    """Return the energy over a vartype, refusing constraints and longer terms."""
    model = problem.formula("it")
    if problem.constraints:
        raise InputError("it has no constraints. Use .lp or .cqm, or .wcnf for hard clauses.")
    if model.degree > 2:
        raise InputError(f"it has no terms of degree {model.degree}. Only clauses do, in wcnf.")
    return model.over(vartype)


def check_floats(energy: Polynomial) -> None:
    for _, values in energy.groups:
        if any(float(value) != value for value in values[np.abs(values) > 2**53].tolist()):
            raise InputError("it holds float64, which would round the larger integers. Use qs.")


def without_constant(energy: Polynomial) -> Polynomial:
    for value in energy.of_degree(0).coefficients.tolist():
        raise InputError(
            f"it has no constant, and the energy over {energy.vartype} variables has {value}. "
            "Use qs, bqm or lp."
        )
    return energy


def as_entries(energy: Polynomial) -> Terms:
    """List the energy as the diagonal of a matrix, and then its upper triangle."""
    (units, linear), (pairs, couplings) = energy.of_degree(1), energy.of_degree(2)
    return Terms(np.vstack([np.hstack([units, units]), pairs]), np.append(linear, couplings))


def qubo_entries(problem: Problem) -> Terms:
    return as_entries(without_constant(pairwise(problem, "binary")))


def cut_edges(problem: Problem) -> Terms:
    energy = without_constant(pairwise(problem, "spin"))
    if len(energy.of_degree(1).units):
        raise InputError("a graph has no linear terms, and the energy over spins does. Use coo.")
    return energy.of_degree(2)
