"""Proposing moves for a Python function, and whole sweeps for a compiled one."""

import math
from typing import Any, NamedTuple

import numpy as np

from ..analysis.kernels.moves import move, move_by_code
from ..arrays import Array
from ..jit.kernel import Kernel, inlined
from ..jit.pointers import call_at
from ..jit.simd.random import draw, scalar_seed
from ..replicas.kernels.chains import Chains, Sweeps, copy_units, keep_if_best

SOURCE, SCALE, OFFSET = range(3)
"""The rows of a table that makes the function's values from a state, each by a linear map."""

RAISED = -math.inf
"""What a compiled function's wrapper returns if the function has raised an exception."""


@inlined
def _convert(conversion: Array, state: Array, values: Array) -> None:
    for k in range(np.uint64(len(values))):
        source = state[np.uint64(conversion[SOURCE, k])]
        values[k] = conversion[OFFSET, k] + conversion[SCALE, k] * source


@Kernel
def propose(
    moves: Array, conversion: Array, state: Array, trial: Array, values: Array, code: int
) -> None:
    """Make `trial` a neighbour of `state`, and `values` what the function gets for it."""
    copy_units(state, trial, 0, len(state))
    move_by_code(moves, trial, code)
    _convert(conversion, trial, values)


class Function(NamedTuple):
    """A compiled energy, the variables that move, and the score of a state on which it fails."""

    address: int
    moves: Array
    conversion: Array
    free: Array
    unscored: float
    at_random: bool


@inlined
def _threshold(sweeps: Sweeps, sweep: int, seed: Any) -> tuple[Any, float]:
    seed, bits = draw(seed, 2**31)
    uniform = (bits + 0.5) / 2**31
    x = -math.log(uniform / (1 - uniform * sweeps.rule.gibbs))
    is_damped = x < sweeps.rule.damping and not sweeps.rule.gibbs
    return seed, float(sweeps.temperatures[sweep] * (x - sweeps.rule.damping * is_damped))


@Kernel
def visit_function(
    function: Function,
    chains: Chains,
    sweeps: Sweeps,
    visits: tuple[int, int],
    replicas: tuple[int, int],
    trial: Array,
    values: Array,
    lowest: Array,
) -> bool:
    """Make a range of the visits that the sweeps have, since a whole sweep may take too long.

    Return False, with the state in `trial`, if the function raises an exception.
    """
    count, n = len(function.free), len(trial)
    for replica in range(replicas[0], replicas[1]):
        state, energy = chains.states[replica], chains.energies[replica, 0]
        sweep, place = visits[0] // count, visits[0] % count
        for visit in range(visits[0], visits[1]):
            seed = scalar_seed(sweeps.key, replica, sweeps.first * count + visit)
            seed, anywhere = draw(seed, count)
            seed, threshold = _threshold(sweeps, sweep, seed)
            copy_units(state, trial, 0, n)
            move(
                function.moves,
                trial,
                function.free[anywhere if function.at_random else place],
                seed,
            )
            _convert(function.conversion, trial, values)
            score = call_at(function.address, values)
            if score == RAISED:
                return False
            if min(score, function.unscored) - energy < threshold:
                copy_units(trial, state, 0, n)
                chains.energies[replica, 0] = energy = min(score, function.unscored)
                keep_if_best(chains, replica, energy)
            place += 1
            if place == count:
                lowest[sweep] = min(lowest[sweep], energy)
                sweep, place = sweep + 1, 0
    return True
