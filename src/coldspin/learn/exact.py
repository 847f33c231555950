"""Exact inference: enumerate the category and some units, and sum out the rest."""

from functools import lru_cache

import numpy as np

from ..arrays import Array
from .arithmetic import compact, summed_out
from .machine import Machine
from .posterior import Part
from .units import Units
from .wiring import Wiring


def enumerated_units(wiring: Wiring, missing: Array | float) -> Array:
    """Count the units that cannot be summed out when this many bits of input are missing."""
    count = np.round(missing, 9) + wiring.n_linked_hidden
    return count if wiring.has_input_links else np.minimum(count, wiring.n_hidden)


def exact_size(wiring: Wiring, missing: Array | float) -> Array:
    """Count the values in the components of a row."""
    states = np.exp2(np.minimum(enumerated_units(wiring, missing), 64))
    return states * max(wiring.n_categories, 1) * wiring.n


@lru_cache(4)
def _states(units: Units, inputs: int, categories: int, hidden: int, dtype: np.dtype) -> Array:
    """Enumerate the states as [category, state, unit]."""
    n, sizes = inputs + categories + hidden, dict(units.groups)
    states, unit = np.zeros((1, n), dtype), 0
    while unit < n:
        is_category = categories and unit == inputs
        size = categories if is_category else sizes.get(unit, 0)
        values = np.eye(size) if size else np.array([[0], [1]])
        states = np.repeat(states[None], len(values), axis=0)
        states[:, :, unit : unit + values.shape[1]] = values[:, None]
        states, unit = states.reshape(-1, n), unit + values.shape[1]
    if not categories:
        return states[None]
    return np.stack([states[states[:, inputs + k] == 1] for k in range(categories)])


def log_sums_of_pairs(units: Units, first: Array, second: Array) -> Array:
    """Return ln Z of independent units with log-odds first[i] + second[j], for each [i, j]."""
    if not units.groups:
        return summed_out(first, second)
    bits = units.sizes(first.shape[1]) == 0
    logs = summed_out(first[:, bits], second[:, bits])
    for start, size in units.groups:
        a, b = (odds[:, start : start + size].astype(np.float64) for odds in (first, second))
        top_a, top_b = a.max(axis=1, keepdims=True), b.max(axis=1, keepdims=True)
        logs += np.log(np.exp(a - top_a) @ np.exp(b - top_b).T + 1e-300) + top_a + top_b.T
    return logs


def enumerate_rows(machine: Machine, rows: Array, numbers: Array) -> Part:
    """Find the exact posterior of rows that are all NaN in the same places."""
    wiring, free = machine.wiring, np.isnan(rows[0])
    missing, is_summed = int(free[wiring.inputs].sum()), wiring.loose_hidden
    bits = free[wiring.inputs] @ wiring.input_bits
    if enumerated_units(wiring, bits) < bits + wiring.n_linked_hidden - 1e-6:
        is_summed, missing = free & (np.arange(wiring.n) < wiring.n_inputs), 0
    summed, listed = np.flatnonzero(is_summed), np.flatnonzero(free & ~is_summed)
    counts = missing, wiring.n_categories, len(listed) - missing - wiring.n_categories
    shape = (states := _states(wiring.units.among(listed), *counts, rows.dtype)).shape[:2]
    states, kinds = states.reshape(shape[0] * shape[1], len(listed)), wiring.units.among(summed)

    known, first = np.where(free, 0, rows), int(free.argmax())
    earlier = machine.from_earlier(known)
    fields = machine.fields(known, slice(first, None), earlier)
    from_rows, from_states = fields[:, summed - first], states @ machine.between(listed, summed)
    logs = log_sums_of_pairs(kinds, from_rows, from_states) + fields[:, listed - first] @ states.T
    logs += np.einsum("ij,ij->i", states @ machine.between(listed, listed), states) / 2
    logs -= machine.energy(known, earlier)[:, None]

    def values(row: Array, category: Array, state: Array) -> Array:
        made, state = known[row], category * shape[1] + state
        made[:, compact(listed)] = states[state]
        made[:, compact(summed)] = kinds.means(from_rows[row] + from_states[state])
        return made

    return Part(numbers, logs.reshape(len(rows), *shape), values)
