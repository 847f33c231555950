"""The last step of a fit: shift the biases so that each mode has its share of the data.

Noisy steps leave the shape of each mode right, but its weight hangs on the sum of all their errors.
"""

from collections.abc import Callable

import numpy as np
import scipy.optimize
from scipy.special import log_softmax, softmax

from ..arrays import LANES, Array
from ..replicas.resampling import copy_counts
from .chains import Chains
from .machine import Machine
from .modes import Modes
from .population import weighed
from .posterior import Mixture
from .sweeps import RandomKey
from .tuning import TUNING


def chain_count(modes: Modes) -> int:
    return LANES * (len(modes.clusters) + TUNING.peaks)


def balance(
    machine: Machine,
    modes: Modes,
    key: RandomKey,
    affordable: Callable[[int], bool],
    jumps: bool = True,
) -> Mixture | None:
    """Match the inputs' means to the centres, along the axes on which the modes differ.

    Anneals from every mode weigh even those that are far too light for a chain to visit. Chains
    then correct what the anneals missed, if `jumps` succeed. `affordable` gets the sweeps of all
    chains in a stage. The result is weighted samples, or None if their weights stayed too uneven.
    """
    inputs, found, (least, enough) = machine.wiring.inputs, None, TUNING.balance_samples
    least = least if jumps else TUNING.population_sizes[0]
    count, centres = chain_count(modes), machine.centres[inputs]

    for sweeps in TUNING.balance_sweeps if jumps else [TUNING.lone_sweeps]:
        if not affordable(sweeps * count):
            break
        modes.scout(machine, key.branch(-sweeps))
        starts, directions = modes.proposal(machine, slice(0, None)), modes.directions(inputs)
        values, logs = weighed(machine, starts, sweeps, key.branch(sweeps))
        logs = logs.ravel()
        change, weights = _shift((values[:, inputs] - centres) @ directions, logs)
        if (size := 1 / (weights @ weights)) < least:
            continue
        found = Mixture(values, weights, np.zeros(len(values), np.intp))
        # From few samples, only a gross error is worth correcting before the chains have tried.
        gain = weights @ (np.log(weights + 1e-300) - log_softmax(logs))
        is_clear = size >= enough or gain * size > TUNING.clear_gain * len(change)
        if is_clear or not jumps or sweeps == TUNING.balance_sweeps[-1]:
            machine.biases[inputs] += directions @ change
        if not (directions.size and jumps and affordable(2 * TUNING.balance_jumps * count)):
            break
        states = _resampled(values, weights, count, key)
        if _refine(machine, modes, states, directions, key.branch(sweeps)) or size >= enough:
            break
    return found


def _resampled(values: Array, weights: Array, count: int, key: RandomKey) -> Array:
    copies = copy_counts(np.log(weights + 1e-300), count, key.generator())
    return np.repeat(values, copies, axis=0)


def _refine(
    machine: Machine, modes: Modes, first: Array, directions: Array, key: RandomKey
) -> bool:
    """Shift the biases by jumping chains until the shift is slight, and tell whether they mixed."""
    inputs = machine.wiring.inputs
    for number in range(TUNING.balance_walks):
        visited = _walk(machine, Chains(first.copy(), modes), key.branch(-1 - number))
        states = np.vstack(visited)
        # Modes that are blurred or too sharp would otherwise make up for it with their shares.
        target = machine.centres[inputs] + modes.residual(machine, states)
        change, weights = _shift((states[:, inputs] - target) @ directions, np.zeros(len(states)))
        machine.biases[inputs] += directions @ change
        has_mixed = _have_mixed(first[:, inputs] @ directions, visited[0][:, inputs] @ directions)
        if len(weights) * (weights @ weights) < 1 + TUNING.slight_shift:
            break
        first = _resampled(states, weights, len(first), key)
    return has_mixed


def are_stuck(machine: Machine, chains: Chains, key: RandomKey) -> bool:
    """Tell whether the chains still remember their modes after a walk."""
    inputs, moving = machine.wiring.inputs, Chains(chains.states.copy(), chains.modes)
    directions = chains.modes.directions(inputs)
    for step in range(TUNING.balance_jumps):
        moving.move(machine, [], None, key.branch(step))
    return not _have_mixed(*(each.states[:, inputs] @ directions for each in (chains, moving)))


def _have_mixed(before: Array, after: Array) -> bool:
    # This is 1 if the chains have forgotten where they began.
    moved = (after - before).var(axis=0) / (before.var(axis=0) + after.var(axis=0) + 1e-9)
    return bool(moved.min(initial=1) > TUNING.least_mixing)


def _walk(machine: Machine, chains: Chains, key: RandomKey) -> list[Array]:
    """Return some of the states in the second half of a run in which every step jumps."""
    visited = []
    for step in range(TUNING.balance_jumps):
        values = chains.move(machine, [0], None, key.branch(step))
        if 2 * step >= TUNING.balance_jumps and step % 4 == 3:
            visited.append(values.copy())
    return visited


def _shift(features: Array, logs: Array) -> tuple[Array, Array]:
    """Return the tilt that brings the features' means to zero, and the weights under it.

    This is Geyer and Thompson's Monte Carlo maximum likelihood.
    """

    def loss(shift: Array) -> tuple[float, Array]:
        tilted, pull = logs + features @ shift, TUNING.balance_ridge * shift
        return np.logaddexp.reduce(tilted) + pull @ shift / 2, softmax(tilted) @ features + pull

    shift, logs = np.zeros(features.shape[1]), logs - logs.max()
    if len(shift):
        shift = scipy.optimize.minimize(loss, shift, jac=True, method="L-BFGS-B").x
    return shift, softmax(logs + features @ shift)
