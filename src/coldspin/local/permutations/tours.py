"""Replicas of a tour, which move by reversals and exchanges of segments between near cities."""

import math
from functools import cached_property

import numpy as np

from ... import costs
from ...analysis.instance import Instance
from ...analysis.permutations import assignment_of
from ...analysis.views import cached_view
from ...arrays import LANES, Array
from ...replicas.base import Setup
from ...replicas.dispatch import Call
from .kernels.tours import Roads, sweep
from .replicas import PermutationReplicas, slots_of


class Settings:
    # Below this, four cuts seldom differ, and swaps reach every tour quickly.
    least_cities = 8
    # Neighbours of a city. One-way roads leave fewer moves, so they get more. Up to `spread` of
    # them lie in different directions: without those, tours of clusters were 20% too long.
    neighbours, one_way_neighbours, spread = 7, 12, 5
    # For each city in a sweep, either this many Metropolis moves or kicks: they take equally long.
    moves, kicks = 8, 1 / 64
    # The steps between the cuts of a kick. Longer walks gain more from each kick, but less in all.
    walk = 7
    # Kicks mend a tour piece by piece, so long tours gain little from more replicas.
    cities_in_all, timed_share = 2000, 1 / 8


def is_tour(instance: Instance) -> bool:
    found = assignment_of(instance)
    return found is not None and len(found.values) >= Settings.least_cities and bool(found.chain)


class TourReplicas(PermutationReplicas):
    name = "tour"

    def __init__(self, setup: Setup, starts: Array) -> None:
        self._roads = _roads(setup.instance)
        super().__init__(setup, starts)

    @classmethod
    def cost(cls, setup: Setup, size: int) -> float:
        return size * costs.tour_sweep(setup.instance.n) if is_tour(setup.instance) else math.inf

    @classmethod
    def default_size(cls, setup: Setup, timed: int | None) -> int:
        if timed is None:
            most = Settings.cities_in_all // setup.instance.n + 2
            return min(super().default_size(setup, None), most)
        return super().default_size(setup, math.ceil(timed * Settings.timed_share))

    @property
    def _flips(self) -> Call:
        return Call(sweep, [self._roads], self._chains)

    @cached_property
    def _kicks(self) -> Call:
        kicks = math.ceil(len(self._roads.table) * Settings.kicks)
        return Call(sweep, [self._roads._replace(kicks=kicks)], self._chains)

    def iterate(self, temperatures: Array) -> Array:
        return self.sweep(temperatures, self._kicks)

    def escape_costs(self) -> Array:
        """Return what a city pays for going to a further neighbour. That needs no descent."""
        lengths, gaps = self._roads.lengths, np.zeros((self.size, self.n))
        variables = self._roads.slots.variables
        gaps[:, variables] = (lengths[:, -2] - lengths[:, 0])[: len(variables)]
        return gaps

    def cross(self, mothers: Array, fathers: Array, from_father: Array) -> Array:
        """Visit the cities at the father's places in his order (Syswerda, 1991)."""
        slots, children = self._roads.slots.variables, mothers.copy()
        ranks = np.empty(self.n, np.intp)
        for child, father, taken in zip(children, fathers, from_father, strict=True):
            ranks[father[slots]], places = np.arange(len(slots)), slots[taken[slots] != 0]
            child[places] = child[places][np.argsort(ranks[child[places]])]
        return children


@cached_view
def _roads(instance: Instance) -> Roads:
    found = assignment_of(instance)
    assert found is not None
    assert found.chain is not None
    (slots, table, symmetric), constant = found.chain, found.constant
    if not symmetric:
        # Every tour enters and leaves each city once. What is left shows better who is near.
        table = table.copy()
        np.fill_diagonal(table, np.inf)
        for axis in 1, 0:
            least = table.min(axis, keepdims=True)
            table -= least
            constant += float(least.sum())
        np.fill_diagonal(table, 0)
    count = Settings.neighbours if symmetric else Settings.one_way_neighbours
    near = _neighbours(table, min(count, len(table) - 1))
    lists = near, np.take_along_axis(table, near, 1)
    effort = math.ceil(Settings.moves * len(table) / LANES), 0, Settings.walk
    return Roads(
        slots_of(found.variables[slots], found.values), table, *lists, symmetric, constant, *effort
    )


def _neighbours(table: Array, count: int) -> Array:
    """List each city's neighbours, nearest first. A city is preferred unless one that is already
    chosen is nearer to it, as in a relative neighbourhood graph (Toussaint, 1980)."""
    near, block = np.empty((len(table), count), np.uint32), 2**15 // len(table) + 1
    for first in range(0, len(table), block):
        rows = table[first : first + block].copy()
        each = np.arange(len(rows))
        rows[each, first + each] = rows[rows == -np.inf] = np.inf
        open_, ranks = rows.copy(), rows.copy()
        for _ in range(Settings.spread):
            chosen = open_.argmin(axis=1)
            if not (found := open_[each, chosen] < np.inf).any():
                break
            ranks[each[found], chosen[found]], open_[each, chosen] = -np.inf, np.inf
            np.putmask(open_, table[chosen] < rows, np.inf)
        kept = np.argpartition(ranks, count - 1, axis=1)[:, :count]
        order = np.take_along_axis(rows, kept, 1).argsort(axis=1, kind="stable")
        near[first : first + block] = np.take_along_axis(kept, order, 1)
    return near
