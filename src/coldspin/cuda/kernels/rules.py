"""When a unit flips: by Metropolis or Gibbs, or as its particle crosses zero in bifurcation.

Each rule gives a limit, and the flip is made if its energy change is below that.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ...arrays import Array
from ...ising.kernels.bifurcation import STEP, STIFFEST, STRONGEST_PUSH
from . import block
from .chains import Chains, Piece
from .compiling import inlined, kernel
from .packed import THREADS, Packed, bit_of, row_of
from .random import draw, seeded

_f32, _u32 = np.float32, np.uint32
_STEP, _STRONGEST_PUSH = _f32(STEP), _f32(STRONGEST_PUSH)


class Particles(NamedTuple):
    """As on the processor, but `motion` is [block, unit, position or velocity, lane]."""

    motion: Array
    gains: Array
    stiffness: float


class Tilting(NamedTuple):
    """Setting a bit costs `lean` times its tilt more. Every `share` replicas have the next row."""

    tilts: Array
    share: int
    lean: float


class Heat(NamedTuple):
    """What the decisions of one sweep have in common."""

    temperature: np.float32
    gibbs: bool
    damping: np.float32
    seed: np.uint64


@inlined
def heat_of(chains: Chains, piece: Piece, sweep: int) -> Heat:
    seed = seeded(piece.key, block.number(), piece.first + sweep)
    return Heat(_f32(chains.ledger.temperatures[sweep]), piece.gibbs, _f32(piece.damping), seed)


@inlined
def threshold(heat: Heat, counter: Any) -> Any:
    """Draw the limit of the rule that `jit.simd.acceptance.Rule` describes."""
    odd = _u32(draw(heat.seed, counter) | _u32(1))
    if heat.gibbs:
        return _f32(math.log(_f32(_u32(~odd) | _u32(1)) / _f32(odd))) * heat.temperature
    x = -_f32(math.log(_f32(odd) * _f32(2.0**-32)))
    return (x - heat.damping if x < heat.damping else x) * heat.temperature


@inlined
def _forces(particles: Particles, heat: Heat, unit: Any) -> tuple[Any, Any]:
    """Return the factors that multiply a unit's field and its position."""
    pull = heat.temperature * _f32(particles.stiffness)
    softening = _f32(STIFFEST) / max(pull, _f32(STIFFEST))
    return particles.gains[unit] * softening, pull * softening


@inlined
def limit_of(
    heat: Heat,
    particles: Particles | None,
    tilting: Tilting | None,
    lanes: int,
    lane: Any,
    unit: Any,
    bit: Any,
) -> Any:
    if particles is None:
        limit = threshold(heat, _u32(unit) * _u32(lanes) + _u32(lane))
        if tilting is not None:
            row = (np.int64(block.number()) * lanes + np.int64(lane)) // tilting.share
            shift = _f32(tilting.lean * tilting.tilts[row, unit])
            limit += shift if bit else -shift
        return limit
    else:
        (gain, pull), motion = _forces(particles, heat, unit), particles.motion[block.number()]
        x, velocity = motion[unit, 0, lane], motion[unit, 1, lane]
        needed = x * pull - (x / _STEP + velocity) / _STEP
        needed *= _f32(1e12) if abs(needed) > _STRONGEST_PUSH else _f32(1)
        return (-needed if bit else needed) / gain


@inlined
def move(heat: Heat, particles: Particles | None, lane: Any, unit: Any, field: Any) -> None:
    """Move a unit's particle in its field, if it has one."""
    if particles is not None:
        (gain, pull), motion = _forces(particles, heat, unit), particles.motion[block.number()]
        push, x = (
            min(max(_f32(field) * gain, -_STRONGEST_PUSH), _STRONGEST_PUSH),
            motion[unit, 0, lane],
        )
        velocity = motion[unit, 1, lane] + (push - x * pull) * _STEP
        x += velocity * _STEP
        motion[unit, 0, lane] = min(max(x, _f32(-1)), _f32(1))
        motion[unit, 1, lane] = _f32(0) if abs(x) > _f32(1) else velocity


@kernel(THREADS)
def start_particles(states: Packed, motion: Array, spread: float, key: np.uint64) -> None:
    """Put each particle near zero, on the side of its bit, with a small random velocity."""
    lanes, scale = motion.shape[3], _f32(spread * 2.0**-32)
    for lane in range(lanes):
        replica = min(np.int64(block.number()) * lanes + lane, states.size - 1)
        row, seed, own = row_of(states, replica), seeded(key, replica, 0), motion[block.number()]
        for unit in range(block.thread(), _u32(states.n), block.threads()):
            x = _f32(draw(seed, unit + unit) | _u32(1)) * scale
            own[unit, 0, lane] = x if bit_of(row, unit) else -x
            own[unit, 1, lane] = _f32(draw(seed, unit + unit + _u32(1))) * scale - _f32(spread / 2)


@kernel(THREADS)
def read_positions(motion: Array, positions: Array) -> None:
    """Copy the positions of the first replicas into rows."""
    lanes = motion.shape[3]
    for replica in range(np.int64(block.number()), len(positions), np.int64(block.count())):
        for unit in range(block.thread(), _u32(motion.shape[1]), block.threads()):
            positions[replica, unit] = motion[replica // lanes, unit, 0, replica % lanes]
