"""Terms of degree three and more for a single replica, which may visit its units in any order.

The replica keeps a count for each term: of its false literals or, with `parity`, of its set bits.
"""

from typing import Any, NamedTuple

import numpy as np

from ...arrays import Array
from ...jit.kernel import inlined

_ONE = np.uint64(1)


class Incidence(NamedTuple):
    """Each unit's long terms. An entry is 2 * term + the unit's value that the term counts."""

    starts: Array
    entries: Array
    values: Array
    counts_at_zero: Array
    parity: bool


@inlined
def _entries(incidence: Incidence, unit: Any) -> range:
    return range(np.uint64(incidence.starts[unit]), np.uint64(incidence.starts[unit + _ONE]))


@inlined
def clear_counts(incidence: Incidence | None, counts: Array) -> None:
    if incidence is not None:
        for term in range(len(incidence.values)):
            counts[term] = incidence.counts_at_zero[term]


@inlined
def long_field(incidence: Incidence | None, counts: Array, unit: Any, bit: int) -> int:
    """Return what the long terms add to the energy if the unit, now `bit`, goes from 0 to 1."""
    field = 0
    if incidence is not None:
        for k in _entries(incidence, unit):
            term, counted = incidence.entries[k] >> _ONE, np.int64(incidence.entries[k] & 1)
            others = counts[term] - (bit == counted)
            sign = 1 - 2 * (others & 1) if incidence.parity else (others == 0) * (1 - 2 * counted)
            field += sign * incidence.values[term]
    return field


@inlined
def recount(incidence: Incidence | None, counts: Array, unit: Any, bit: int) -> None:
    """Update the counts for a unit that leaves the value `bit`."""
    if incidence is not None:
        for k in _entries(incidence, unit):
            entry = incidence.entries[k]
            counts[entry >> _ONE] += 1 - 2 * (bit == np.int64(entry & 1))
