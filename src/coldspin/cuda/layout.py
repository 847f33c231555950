"""Laying the rows of a sparse network out as tasks for warps."""

from typing import NamedTuple

import numpy as np

from ..analysis.network import Network
from ..arrays import Array
from ..ising.classes import colour_keys
from ..ising.kernels.classes import COLOUR_AT
from .kernels import block
from .kernels.tasks import Tasks


class Settings:
    # A longer row is shared by a team, so that a hub does not hold up its colour class.
    longest = 16


class Layout(NamedTuple):
    tasks: Tasks
    places: Array
    """Where each entry of the rows goes."""
    owners: Array
    """The unit of the thread that reads each place, for those that no entry fills."""

    @property
    def threads(self) -> int:
        """The most threads that a colour class can keep busy."""
        return block.WARP * int(np.diff(self.tasks.phases).max())


def colours_of(network: Network) -> Array:
    return (colour_keys(network)[0] >> COLOUR_AT) - 1


def _ranks(lengths: Array) -> Array:
    """Number the items of each of some lists that lie end to end."""
    return np.arange(lengths.sum()) - np.repeat(np.cumsum(lengths) - lengths, lengths)


def lay_out(colours: Array, lengths: Array, n: int, chunk: int) -> Layout:
    """Arrange rows of these lengths by colour. A thread's entries are a multiple of `chunk`."""
    warp, lengths = block.WARP, lengths.astype(np.int64)
    teams = np.minimum(1 << np.frexp((lengths.clip(1) - 1) // Settings.longest)[1], warp)
    rounds = -(-lengths // (teams * chunk)) * chunk
    order = np.lexsort((-lengths, colours))
    # A group is the units of one colour with one size of team. It has tasks of its own.
    is_first = np.append(True, (np.diff(colours[order]) != 0) | (np.diff(teams[order]) != 0))
    leaders, sizes = order[is_first], np.diff(np.flatnonzero(is_first), append=len(order))
    counts = -(-sizes * teams[leaders] // warp)
    seats = np.empty(len(order), np.int64)
    seats[order] = (
        np.repeat((np.cumsum(counts) - counts) * warp, sizes) + _ranks(sizes) * teams[order]
    )
    units, depths = np.full(counts.sum() * warp, n, np.uint32), np.zeros(counts.sum(), np.int64)
    units[np.repeat(seats, teams) + _ranks(teams)] = np.repeat(np.arange(len(order)), teams)
    np.maximum.at(depths, seats // warp, rounds)
    starts = np.append(0, np.cumsum(depths * warp))
    phases = np.searchsorted(np.repeat(colours[leaders], counts), np.arange(colours.max() + 2))
    turns, members = np.divmod(_ranks(lengths), np.repeat(teams, lengths))
    places = np.repeat(starts[seats // warp] + seats % warp, lengths) + turns * warp + members
    by_task = np.repeat(teams[leaders], counts).astype(np.uint8)
    tasks = Tasks(phases.astype(np.uint32), starts.astype(np.uint32), by_task, units)
    return Layout(tasks, places, np.repeat(units.reshape(-1, warp), depths, axis=0).ravel())
