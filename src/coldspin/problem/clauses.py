"""Clauses of DIMACS literals: v says that variable v is true, and -v that it is false."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from ..arrays import Array
from ..checks import shown
from ..errors import InputError
from .coefficients import as_array, checked
from .conjunctions import Conjunctions
from .constraints import Inequalities
from .polynomial import Terms, by_degree, check_size


@dataclass(frozen=True, eq=False)
class Clauses:
    """The literals of all clauses end to end, and the length of each clause."""

    literals: Array
    lengths: Array

    def __len__(self) -> int:
        return len(self.lengths)

    @property
    def last_variable(self) -> int:
        return int(np.abs(self.literals).max(initial=0))

    def chosen(self, wanted: Array) -> "Clauses":
        return Clauses(self.literals[np.repeat(wanted, self.lengths)], self.lengths[wanted])

    def when_broken(self, weights: Array) -> list[Terms]:
        """Return terms over literals that add a clause's weight when all its literals are false."""
        opposites = 2 * (np.abs(self.literals) - 1) + (self.literals > 0)
        return by_degree(opposites, self.lengths, weights)


@dataclass(frozen=True, eq=False)
class HardClauses:
    """Clauses that a feasible state must satisfy. `numbers` are their places in the input."""

    n: int
    clauses: Clauses
    numbers: Array

    @cached_property
    def broken(self) -> Conjunctions:
        """The number of broken clauses, as a function of the state."""
        ones = np.ones(len(self.clauses), np.int64)
        return Conjunctions.collect(self.n, self.clauses.when_broken(ones))

    def __len__(self) -> int:
        return len(self.clauses)

    @property
    def names(self) -> list[str]:
        return [f"hard clause {number}" for number in self.numbers.tolist()]

    def count_broken(self, states: Array) -> Array:
        return self.broken.evaluate(states)

    def over_bits(self) -> Inequalities:
        """Return a row for each clause, which says that at least one of its literals is true."""
        count, owners = len(self), np.repeat(np.arange(len(self)), self.clauses.lengths)
        distinct = np.unique(np.stack([owners, self.clauses.literals], axis=1), axis=0)
        owners, literals = distinct.T
        keys, slots = np.unique(owners * self.n + np.abs(literals) - 1, return_inverse=True)
        values = np.bincount(slots, np.sign(literals), len(keys)).astype(np.int64)
        rows, units = np.divmod(keys[values != 0], max(self.n, 1))
        lower = 1 - np.bincount(owners[literals < 0], minlength=count)
        starts = np.searchsorted(rows, np.arange(count + 1))
        return Inequalities(starts, units, values[values != 0], lower, lower + self.clauses.lengths)

    def violations(self, state: Array) -> dict[Hashable, float]:
        literals, lengths = self.clauses.literals, self.clauses.lengths
        true = (state[np.abs(literals) - 1] > 0) == (literals > 0)
        owners = np.repeat(np.arange(len(lengths)), lengths)
        broken = np.bincount(owners[true], minlength=len(lengths)) == 0
        return {f"hard clause {number}": 1 for number in self.numbers[broken].tolist()}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, HardClauses) and self.broken == other.broken


def read_clauses(given: Any, name: str) -> Clauses:
    wanted = "a list of clauses, each a list of literals such as [1, -3]"
    if isinstance(given, str | bytes | Mapping) or not isinstance(given, Iterable):
        raise InputError(f"{name} must be {wanted}, not {shown(given)}.")
    rows = []
    for clause in np.asarray(given).tolist() if hasattr(given, "__array__") else given:
        if isinstance(clause, str | bytes | Mapping) or not isinstance(clause, Iterable):
            raise InputError(f"{name} must be {wanted}, but it holds {shown(clause)}.")
        rows.append(list(clause))
    literals = list(chain.from_iterable(rows))
    if not set(map(type, literals)) <= {int} or 0 in literals:
        for number, clause in enumerate(rows):
            for literal in clause:
                is_whole = isinstance(literal, int | np.integer) and not isinstance(literal, bool)
                if not is_whole or not literal:
                    raise InputError(
                        f"{name}[{number}] holds {shown(literal)}, but a literal is a whole number "
                        "other than 0: v if variable v is true, and -v if it is false."
                    )
    check_size(max(int(max(literals, default=0)), -int(min(literals, default=0))))
    return Clauses(np.array(literals, np.int64), np.fromiter(map(len, rows), np.int64))


def read_weights(given: Any, count: int) -> Array:
    if given is None:
        return np.ones(count, np.int64)
    array = as_array(given, "weights")
    if array.shape != (count,):
        raise InputError(
            f"weights must have one number for each of the {count} clauses, not {shown(given)}."
        )
    weights = checked(array, lambda k: f"weights[{k}]")
    if (weights < 0).any():
        k = int((weights < 0).argmax())
        raise InputError(f"weights[{k}] is {shown(weights[k])}, but a weight cannot be negative.")
    return weights
