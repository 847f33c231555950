"""Mean-field dynamics with momentum, in which a unit feels the signs of its neighbours.

Each value x in [-1, 1] is a particle between two walls. Its field l pushes it, and the temperature
pulls it to zero, so it would rest at l / T. This is discrete simulated bifurcation, but unit by
unit, which stays stable at twice the step and needs no second copy of the state.
"""

from typing import Any, NamedTuple

import numpy as np

from ...analysis.kernels.circuit import Circuit
from ...analysis.kernels.incidence import Incidence
from ...analysis.kernels.rows import Rows
from ...arrays import LANES, Array
from ...jit.kernel import Kernel, inlined
from ...jit.simd.vectors import Vector, below, clip, convert, load, select, splat, store
from ...replicas.kernels.chains import Chains, keep_if_best
from .lanes import field_of, record_lanes, set_word
from .scalar import Replica, delta_of, flip

_STEP = 1.5
_STRONGEST_PUSH = 1.3
# A spring stiffer than 4 / step^2 would make the integration diverge.
_STIFFEST = 1.3


class Particles(NamedTuple):
    """`motion[stream, unit]` holds positions and then velocities.

    A unit's push is its field times its gain, and the pull to zero is T times `stiffness`.
    """

    motion: Array
    gains: Array
    stiffness: float


@inlined
def forces(particles: Particles, temperature: float) -> tuple[np.float32, np.float32]:
    """Return the factors that multiply the pushes and the positions."""
    pull = temperature * particles.stiffness
    softening = _STIFFEST / max(pull, _STIFFEST)
    return np.float32(softening), np.float32(pull * softening)


@inlined
def move(push: Vector, pull: Any, x: Vector, velocity: Vector) -> tuple[Vector, Vector]:
    velocity = velocity + (clip(push, _STRONGEST_PUSH) - x * pull) * _STEP
    x = x + velocity * _STEP
    return clip(x, 1.0), select(below(1.0, x * x), 0.0, velocity)


@inlined
def flip_limits(gains: Vector, pull: Any, x: Vector, velocity: Vector, bits: Any) -> Vector:
    """Return the energy change below which `move` takes a unit to the other side."""
    needed = x * pull - (x * (1 / _STEP) + velocity) * (1 / _STEP)
    needed = select(bits, 0 - needed, needed)
    unbounded = below(_STRONGEST_PUSH**2, needed * needed)
    return select(unbounded, needed * 1e30, needed) / gains


@inlined
def _sweep_block(
    rows: Rows,
    circuit: Circuit | None,
    words: Array,
    motion: Array,
    particles: Particles,
    temperature: float,
    dtype: Any,
) -> Vector:
    softening, pull = forces(particles, temperature)
    change = splat(0, np.int64, LANES)
    for unit in range(np.uint64(len(rows.biases))):
        field, at = field_of(rows, circuit, words, unit, dtype), unit * np.uint64(2 * LANES)
        push = convert(field, np.float32) * (particles.gains[unit] * softening)
        after = at + np.uint64(LANES)
        x, velocity = move(push, pull, load(motion, at, LANES), load(motion, after, LANES))
        store(motion, at, x)
        store(motion, after, velocity)
        signs, old = below(0.0, x), words[unit]
        change = change + convert(select(signs ^ old, select(old, 0 - field, field), 0), np.int64)
        set_word(rows, words, unit, signs)
    return change


@Kernel
def drive_lanes(
    rows: Rows,
    circuit: Circuit | None,
    narrow: bool,
    chains: Chains,
    best_lanes: Array,
    particles: Particles,
    temperatures: Array,
    first_block: int,
    end_block: int,
    lowest: Array,
) -> None:
    """Sweep some blocks of 64 reads. `narrow` says that every field fits int16."""
    for block in range(first_block, end_block):
        words, motion = chains.states[block], particles.motion[block]
        energies = load(chains.energies, block * LANES, LANES)
        for step in range(len(temperatures)):
            heat, wide = temperatures[step], rows.biases.dtype
            if narrow:
                change = _sweep_block(rows, circuit, words, motion, particles, heat, np.int16)
            else:
                change = _sweep_block(rows, circuit, words, motion, particles, heat, wide)
            energies = energies + change
            lowest[step] = min(lowest[step], record_lanes(chains, best_lanes, block, energies))


@Kernel
def drive_replicas(
    rows: Rows,
    matrix: Array,
    incidence: Incidence | None,
    chains: Chains,
    all_fields: Array,
    all_counts: Array,
    particles: Particles,
    temperatures: Array,
    first_replica: int,
    end_replica: int,
    lowest: Array,
) -> None:
    for number in range(first_replica, end_replica):
        replica = Replica(chains.states[number], all_fields[number], all_counts[number])
        motion, energy = particles.motion[number], chains.energies[number, 0]
        for step in range(len(temperatures)):
            softening, pull = forces(particles, temperatures[step])
            for unit in range(np.uint64(len(rows.biases))):
                bit, delta, at = replica.state[unit], delta_of(incidence, replica, unit), 2 * unit
                push = splat((1 - 2 * bit) * delta, np.float32, 1) * (
                    particles.gains[unit] * softening
                )
                x, velocity = move(push, pull, load(motion, at, 1), load(motion, at + 1, 1))
                store(motion, at, x)
                store(motion, at + 1, velocity)
                if np.int64(below(0.0, x)) != bit:
                    energy += delta
                    flip(rows, matrix, incidence, replica, unit)
            keep_if_best(chains, number, energy)
            lowest[step] = min(lowest[step], energy)
        chains.energies[number, 0] = energy
