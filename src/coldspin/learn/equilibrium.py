"""The partition function of a trained machine, and samples from it.

`coldspin.equilibrium` has the larger exact routes, and takes over where a `Population` falls short.
"""

import hashlib
import warnings
from collections.abc import Callable
from typing import TypeVar, cast

import numpy as np
import scipy.sparse

from ..arrays import Array
from ..equilibrium import log_partition, sample
from ..errors import ConvergenceWarning
from ..problem import Problem
from .chains import Chains
from .exact import enumerated_units, exact_size
from .inference import CHEAP, Inference
from .machine import Machine
from .population import Population
from .posterior import Posterior
from .sweeps import RandomKey
from .tuning import TUNING

T = TypeVar("T")

# In nats: a state with two values in one group is less probable than this allows to see.
_MARGIN = 30.0
# With fewer links for each unit, elimination may be exact, and sparse sweeps are quick.
_FEW_LINKS = 4


class FreeBits:
    """The units that are NaN in `row` as a problem without constraints, which the samplers need.

    A softmax group loses its commonest unit, which is on when the rest are off. A penalty keeps
    any two of the rest from being on together.
    """

    def __init__(self, machine: Machine, row: Array) -> None:
        wiring, self._kept = machine.wiring, np.isnan(row)
        groups = [
            first + np.arange(size) for first, size in wiring.units.groups if self._kept[first]
        ]
        usual = [group[machine.centres[group].argmax()] for group in groups]
        self._base, self.offset = np.nan_to_num(row.astype(np.float64)), 0.0
        self._base[usual], self._kept[usual] = 1, False
        lift = scipy.sparse.eye_array(wiring.n, dtype=np.int8, format="lil")
        for unit, group in zip(usual, groups, strict=True):
            lift[unit, group] = -1
        self._lift = lift.tocsr()[:, self._kept]
        self.problem = machine.to_problem() if self._kept.all() else self._problem(machine, groups)

    def _problem(self, machine: Machine, groups: list[Array]) -> Problem:
        base, lift, kept = self._base[None], self._lift, self._kept
        self.offset = -float(machine.energy(base)[0])
        weights = lift.T @ (lift.T @ machine.symmetric()).T
        biases = lift.T @ machine.fields(base, slice(None))[0]
        reach, places = (biases + weights.clip(0).sum(axis=1)).clip(0), kept.cumsum() - 1
        for group in groups:
            members = places[group[kept[group]]]
            weights[np.ix_(members, members)] = -_MARGIN - reach[members].max(initial=0)
        return Problem.from_qubo(-np.triu(weights, 1) - np.diag(biases))

    def _odds(self, means: Array) -> Array:
        means = means[:, self._kept]
        return np.log(means + TUNING.surest) - np.log(1 - means + TUNING.surest)

    def log_partition(self, modes: Array, tolerance: float) -> tuple[float, float]:
        """Return ln Z and its standard error. `modes` has the units' means in each mode."""
        found = log_partition(self.problem, starts=self._odds(modes), tolerance=tolerance, seed=0)
        return found.value + self.offset, found.stderr

    def draw(self, modes: Array, count: int, seed: int) -> Array:
        found = sample(self.problem, num_samples=count, starts=self._odds(modes), seed=seed)
        return self._base + (self._lift @ found.states.T).T


def _remembered(machine: Machine, name: bytes, find: Callable[[], T]) -> T:
    digest = hashlib.sha256(name + machine.weights.tobytes() + machine.biases.tobytes()).digest()
    if digest not in machine.known:
        machine.known[digest] = find()
    return cast("T", machine.known[digest])


def mode_means(machine: Machine, chains: Chains) -> Array:
    return _remembered(
        machine, b"modes", lambda: chains.modes.starts(machine.as_type(np.float32), chains.states)
    )


def _population(machine: Machine, chains: Chains, size: float, seed: int) -> Population | None:
    """Anneal a population, or return None if the general samplers will do better."""
    wiring, least = machine.wiring, TUNING.population_sizes[0]
    is_small = enumerated_units(wiring, wiring.n_input_bits) <= TUNING.most_enumerated
    is_sparse = wiring.links.sum() < _FEW_LINKS * wiring.n
    # The penalties that stand for softmax groups slow those samplers, and close their exact routes.
    if (is_small or is_sparse) and not wiring.units.groups:
        return None
    means = mode_means(machine, chains)
    found = Population.of(
        machine.as_type(np.float32), means, max(size, TUNING.z_error**-2), RandomKey(seed)
    )
    if found.size < least and not wiring.units.groups:
        return None
    if found.size < least:
        message = (
            f"The machine's anneals are worth only {found.size:.0f} independent ones, so its "
            "samples and scores may be off. Fewer hidden units or more weight_decay would help."
        )
        warnings.warn(message, ConvergenceWarning, stacklevel=4)
    return found


def _enumerated(machine: Machine) -> Posterior | None:
    """Return the exact distribution if it is cheap, or else None."""
    if exact_size(machine.wiring, machine.wiring.n_input_bits) > CHEAP:
        return None
    return Inference(CHEAP)(machine, np.full((1, machine.wiring.n_inputs), np.nan))


def _whole(machine: Machine) -> FreeBits:
    return FreeBits(machine, np.full(machine.wiring.n, np.nan))


def estimate(machine: Machine, chains: Chains) -> tuple[float, float]:
    """Return ln Z and its standard error."""

    def find() -> tuple[float, float]:
        if exact := _enumerated(machine):
            return float(exact.logs.item()), 0.0
        if found := _population(machine, chains, 0, 0):
            return found.log_partition
        return _whole(machine).log_partition(mode_means(machine, chains), TUNING.z_error)

    return _remembered(machine, b"ln Z", find)


def draw(machine: Machine, chains: Chains, count: int, seed: int) -> Array:
    key, units = RandomKey(seed), machine.wiring.units
    if exact := _enumerated(machine):
        means, weights, _ = exact.mixture(np.ones((1, 1)), 0)
        picks = key.generator().choice(len(weights), count, p=weights / weights.sum())
        return key.draw(units, units.odds(means, 1e-15).astype(np.float32)[picks])
    if found := _population(machine, chains, min(count, TUNING.population_sizes[1]), seed):
        return found.draw(machine.as_type(np.float32), chains.modes, count, key)
    return _whole(machine).draw(mode_means(machine, chains), count, seed)
