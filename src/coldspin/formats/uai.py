"""UAI Markov networks. The energy is minus the logarithm of the product of their tables."""

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..checks import shown
from ..errors import InputError
from ..expression import Expression, lookup
from ..expression.domains import Kind
from ..expression.variables import labelled
from ..files import PathLike, checked_path
from ..problem import Problem
from ..problem.labels import Labels
from ..problem.polynomial import Terms, check_size
from ..problem.problem import from_pieces
from .output import Output
from .text import Text, open_text
from .words import Words

MAX_SCOPE = 20
MAX_VALUES = 2**20
_KIND = re.compile("MARKOV|BAYES", re.IGNORECASE)


class _Table(NamedTuple):
    name: str
    scope: list[int]
    entries: Array


def _size(words: Words, variable: int) -> int:
    size = words.count(f"the number of values of variable {variable}")
    if not 1 <= size <= MAX_VALUES:
        raise words.error(
            f"variable {variable} has {size} values; it may have 1 to {MAX_VALUES:,}."
        )
    return size


def _scope(words: Words, table: int, n: int) -> list[int]:
    size = words.count(f"the number of variables of table {table}")
    if size > MAX_SCOPE:
        raise words.error(f"table {table} has {size} variables; the limit is {MAX_SCOPE}.")
    scope = [words.count(f"a variable of table {table}") for _ in range(size)]
    if len(set(scope)) < size or max(scope, default=-1) >= n:
        raise words.error(f"table {table} must name different variables below {n}, not {scope}.")
    return scope


def _table(words: Words, name: str, scope: list[int], sizes: list[int]) -> _Table:
    shape, size = [sizes[variable] for variable in scope], words.count(f"the size of {name}")
    if size != math.prod(shape):
        raise words.error(f"{name} must have {math.prod(shape)} entries, but declares {size}.")
    entries = words.numbers(size, name, 0, range(size))  # Their logarithms are rounded anyway.
    return _Table(name, scope, entries.reshape(shape))


def _evidence(path: PathLike, sizes: list[int]) -> list[_Table]:
    """Read each observation as a table that allows one value."""
    with open_text(checked_path(path)) as text:
        words, seen = Words(text), dict[int, int]()
        numbers = [words.count("the number of observed variables")]
        while words.more() and len(numbers) <= 2 * len(sizes) + 2:
            numbers.append(words.count("a variable or its value"))
        # Until 2010 the number of samples came first.
        count, *pairs = numbers[1:] if numbers[0] == 1 and len(numbers) % 2 == 0 else numbers
        if len(pairs) != 2 * count or words.more():
            raise InputError(
                f"it declares {count} observed variables, so {2 * count} numbers must follow: a "
                "variable and its value for each, in one sample."
            )
        for variable, value in zip(pairs[::2], pairs[1::2], strict=True):
            if variable >= len(sizes) or value >= sizes[variable]:
                raise InputError(f"the network has no variable {variable} with a value {value}.")
            if seen.setdefault(variable, value) != value:
                raise InputError(f"it gives variable {variable} two values.")
    return [
        _Table(f"evidence on {variable}", [variable], 1.0 * (np.arange(sizes[variable]) == value))
        for variable, value in seen.items()
    ]


def _as_terms(scopes: Array, energies: Array) -> Iterator[Terms]:
    """Turn tables into coefficients of products of bits, by differences along each variable."""
    count, degree = scopes.shape
    for bit in range(degree):
        halves = energies.reshape(count, -1, 2, 2**bit)
        halves[:, :, 1] -= halves[:, :, 0]
    members = (np.arange(2**degree)[:, None] >> np.arange(degree)[::-1] & 1).astype(bool)
    for size in range(degree + 1):
        subsets = np.flatnonzero(members.sum(axis=1) == size)
        columns = np.nonzero(members[subsets])[1].reshape(len(subsets), size)
        units = scopes[:, columns].reshape(count * len(subsets), size)
        yield Terms(units, energies[:, subsets].ravel())


def _stacks(tables: list[_Table]) -> Iterator[tuple[Array, Array, Array]]:
    """Yield the names, scopes and entries of the tables of each shape."""
    alike: dict[tuple[int, ...], list[_Table]] = {}
    for table in tables:
        alike.setdefault(table.entries.shape, []).append(table)
    for group in alike.values():
        names, scopes, entries = zip(*group, strict=True)
        yield np.array(names), np.array(scopes, np.int64), np.array(entries)


def _looked_up(x: Expression, scopes: Array, tables: Array) -> Expression:
    return lookup(tables, np.arange(len(tables)), *(x[column] for column in scopes.T))


def _problem(sizes: list[int], tables: list[_Table], maximize: bool) -> Problem:
    stacks, labels, bits = list(_stacks(tables)), range(len(sizes)), set(sizes) <= {2}
    if bits and all(entries.all() for _, _, entries in stacks):
        pieces = (_as_terms(scopes, -np.log(e.reshape(len(e), -1))) for _, scopes, e in stacks)
        return from_pieces(Labels(labels), "binary", [t for p in pieces for t in p], maximize)
    x = labelled(labels, Kind.BINARY if bits else Kind.CATEGORY, 0, np.array(sizes) - 1)
    energy, rows = 0 * x.sum(), []
    for names, scopes, entries in stacks:
        axes, zero = tuple(range(1, entries.ndim)), entries == 0
        # A forbidden combination needs some energy. The table's highest keeps its range narrow.
        least = entries.min(axes, keepdims=True, where=~zero, initial=np.inf)
        energies = 0 - np.log(np.where(zero, np.nan_to_num(least, posinf=1), entries))
        if (costly := energies.any(axes)).any():
            energy += _looked_up(x, scopes[costly], energies[costly]).sum()
        if (strict := zero.any(axes)).any():
            allowed = _looked_up(x, scopes[strict], zero[strict]) == 0
            rows.append(allowed.named(names[strict].tolist()))
    return Problem.from_expression(energy, maximize).subject_to(*rows)


def read_uai(text: Text, maximize: bool, evidence: PathLike | None = None) -> Problem:
    words = Words(text)
    words.skip_title(_KIND)
    if not _KIND.fullmatch(kind := words.word("the word MARKOV")):
        raise words.error(f"expected the word MARKOV, but found {shown(kind)}.")
    check_size(n := words.count("the number of variables"))
    sizes = [_size(words, variable) for variable in range(n)]
    check_size(n, count := words.count("the number of tables"))
    scopes = [_scope(words, table, n) for table in range(count)]
    tables = [_table(words, f"table {k}", scope, sizes) for k, scope in enumerate(scopes)]
    words.check_end("the last table")
    observed = [] if evidence is None else _evidence(evidence, sizes)
    return _problem(sizes, tables + observed, maximize)


def write_uai(problem: Problem, out: Output) -> None:
    raise InputError("its tables hold exponentials, which would round the energy. Use qs or bqm.")
