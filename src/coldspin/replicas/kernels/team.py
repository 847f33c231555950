"""Several threads in one sweep.

A sweep is a series of turns, and a turn has a share for each member of the team. A member does its
own share, and then any that nobody has begun. So nobody waits for a thread that is late, asleep or
absent, and a team is safe on a busy machine. Random numbers belong to tiles and not to threads, so
the result is that of one thread.
"""

from typing import NamedTuple

from ...arrays import LANES, Array
from ...jit.kernel import inlined
from ...jit.simd.atomics import advance, pause, read, write
from .chains import copy_units

# The row of a share on the board: counts of the turns begun and ended, the change that it has made
# to the energies, and a flag. Each has its own cache lines.
_BEGUN, _ENDED, _CHANGE, _FLAG = 0, 16, 32, 32 + LANES
ROW = _FLAG + 16


class Team(NamedTuple):
    """A thread's place as `member` of `size`, and the flat board: a row each, zero at first."""

    member: int
    size: int
    board: Array


class Tiling(NamedTuple):
    """The first unit of each tile and the first tile of each phase, each followed by the end.

    Where there are several phases, the units of one share no weight.
    """

    tiles: Array
    phases: Array


@inlined
def next_share(team: Team, turn: int, ended: int) -> int:
    """End share `ended`, unless it is -1. Return the next share, or -1 once the turn is done."""
    member, size, board = team
    if size == 1:
        return -1 - ended
    if ended >= 0:
        write(board, ended * ROW + _ENDED, turn + 1)
    for k in range(member, member + size):
        at = k % size * ROW + _BEGUN
        if read(board, at) == turn and advance(board, at, turn):
            return k % size
    for share in range(size):
        while read(board, share * ROW + _ENDED) <= turn:
            pause()
    return -1


@inlined
def tiles_of(tiling: Tiling, phase: int, team: Team, share: int) -> range:
    first = tiling.phases[phase]
    count = tiling.phases[phase + 1] - first
    return range(first + count * share // team.size, first + count * (share + 1) // team.size)


@inlined
def change_at(share: int) -> int:
    """Return where on the board a share adds up its changes to the energies."""
    return share * ROW + _CHANGE


@inlined
def keep_share(tiling: Tiling, team: Team, share: int, state: Array, best: Array) -> None:
    """Copy a share's units, if the flag says that this is the best state so far."""
    if team.board[_FLAG]:
        for phase in range(len(tiling.phases) - 1):
            tiles = tiles_of(tiling, phase, team, share)
            copy_units(state, best, tiling.tiles[tiles.start], tiling.tiles[tiles.stop])


@inlined
def set_flag(team: Team, is_best: bool) -> None:
    team.board[_FLAG] = is_best
