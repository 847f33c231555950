"""The posterior of rows in which NaN marks the free units."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..arrays import LANES, Array
from .arithmetic import row_keys
from .exact import enumerate_rows, enumerated_units, exact_size
from .machine import Machine
from .posterior import Mixture, Part, Posterior
from .sweeps import RandomKey, anneal, opening_odds, sweep
from .tuning import TUNING
from .wiring import Wiring

CHEAP = 2**20
"""An `exact_size` that takes some milliseconds."""

_VALUES_AT_ONCE = 2**22


def free_rows(wiring: Wiring, inputs: Array) -> Array:
    """Return rows in which only these inputs are clamped."""
    rows = np.full((len(inputs), wiring.n), np.nan, inputs.dtype)
    rows[:, wiring.inputs] = inputs
    return rows


@dataclass(frozen=True)
class Inference:
    """A way to find posteriors: exact with a closed form or an `exact_size` up to `budget`.

    Other rows get `chains` annealed samples for each category or, without `key`, mean field.
    """

    budget: float
    key: RandomKey | None = None
    chains: int = LANES
    sweeps: int = TUNING.sweeps

    def is_exact(self, wiring: Wiring, missing: Array | float) -> Array:
        return (exact_size(wiring, missing) <= self.budget) | (
            enumerated_units(wiring, missing) == 0
        )

    def pieces(self, wiring: Wiring, inputs: Array) -> Iterator[slice]:
        """Return ranges of rows whose components fit in memory."""
        missing = np.isnan(inputs) @ wiring.input_bits
        estimated = max(wiring.n_categories, 1) * wiring.n * (self.chains if self.key else 1)
        sizes = np.where(self.is_exact(wiring, missing), exact_size(wiring, missing), estimated)
        starts = np.flatnonzero(np.diff(sizes.cumsum() // _VALUES_AT_ONCE, prepend=-1)).tolist()
        return map(slice, starts, [*starts[1:], len(inputs)])

    def __call__(self, machine: Machine, inputs: Array) -> Posterior:
        rows, missing = free_rows(machine.wiring, inputs), np.isnan(inputs)
        exact = self.is_exact(machine.wiring, missing @ machine.wiring.input_bits)
        alike: dict[bytes, list[int]] = {}
        for number in np.flatnonzero(exact).tolist():
            alike.setdefault(missing[number].tobytes(), []).append(number)
        parts = [enumerate_rows(machine, rows[group], np.array(group)) for group in alike.values()]
        if not exact.all():
            parts += self.estimate(machine, rows[~exact], np.flatnonzero(~exact))
        return Posterior(parts)

    def estimate(self, machine: Machine, rows: Array, numbers: Array) -> list[Part]:
        """Estimate with each category clamped in turn, as no single flip changes a one-hot one."""
        wiring, kinds = machine.wiring, max(machine.wiring.n_categories, 1)
        rows = np.repeat(rows, kinds, axis=0)
        if wiring.n_categories:
            rows[:, wiring.categories] = np.tile(np.eye(kinds), (len(numbers), 1))
        if self.key is None:
            values, logs = mean_field(machine, rows, self.sweeps)
        else:
            values, logs = annealed(machine, rows, self.chains, self.sweeps, self.key)
        logs = logs.reshape(len(numbers), kinds, -1)
        values = values.reshape(*logs.shape, wiring.n)
        return [Part(numbers, logs, lambda *places: values[places])]


def mean_field(machine: Machine, rows: Array, sweeps: int) -> tuple[Array, Array]:
    """Anneal deterministically, and return the means and their lower bound on each row's ln Z."""
    free, odds = np.isnan(rows), opening_odds(machine, rows)
    values = np.where(free, machine.wiring.units.means(odds.copy()), rows)
    anneal(machine, values, free, odds, np.minimum(np.linspace(0, 2, sweeps + 1), 1), None)
    return values, variational_bound(machine, values, free)


def variational_bound(machine: Machine, means: Array, free: Array) -> Array:
    """Return the entropy less the energy of independent units, which is at most ln Z."""
    varying = free.any(axis=0)
    kinds = machine.wiring.units.among(np.flatnonzero(varying))
    entropies = kinds.entropies(means[:, varying].clip(0, 1)) * free[:, varying]
    return entropies.sum(axis=1) - machine.energy(means)


def annealed(
    machine: Machine,
    rows: Array,
    chains: int,
    sweeps: int,
    key: RandomKey,
    odds: Array | None = None,
) -> tuple[Array, Array]:
    """Run annealed importance sampling from independent units, which may be given `odds`.

    The weights of a row's chains add up to an estimate of its Z.
    """
    free, odds = np.isnan(rows), opening_odds(machine, rows) if odds is None else odds
    units = machine.wiring.units
    opening = (units.log_sums(odds.astype(np.float64)) * free).sum(axis=1) - np.log(chains)
    rows, free, odds, opening = (np.repeat(a, chains, axis=0) for a in (rows, free, odds, opening))
    values = np.where(free, key.branch(0).draw(units, odds), rows)
    logs = opening - machine.energy(values) - np.einsum("ij,ij->i", values * free, odds)
    return values, logs + anneal(machine, values, free, odds, np.linspace(0, 1, sweeps + 1), key)


def most_probable(machine: Machine, inputs: Array, mixture: Mixture, sampled: bool) -> Array:
    """Return the heaviest pattern of inputs. Rounding the means could blend two patterns."""
    values, weights, owners = mixture
    if sampled and (large := np.isnan(inputs).sum(axis=1)[owners] > 8).any():
        # Samples of many units never agree until their noise is gone.
        free, settled = np.isnan(free_rows(machine.wiring, inputs))[owners[large]], values[large]
        free[:, machine.wiring.categories] = False
        sweep(machine, settled, free, TUNING.sweeps, None)
        values[large] = settled
    bits = machine.wiring.units.rounded(values[:, machine.wiring.inputs])
    _, firsts, numbers = np.unique(row_keys(bits, owners), return_index=True, return_inverse=True)
    ranked = firsts[np.lexsort((-np.bincount(numbers, weights), owners[firsts]))]
    return bits[ranked[np.searchsorted(owners[ranked], np.arange(len(inputs)))]].astype(np.float64)
