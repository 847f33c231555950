"""Replicas of a tour, which move by reversals and exchanges of segments between near cities."""

import math
from functools import cached_property

import numpy as np

from ... import costs
from ...analysis.instance import Instance
from ...analysis.permutations import assignment_of
from ...analysis.points import Points, points_of, spatial_order
from ...analysis.views import cached_view
from ...arrays import LANES, Array
from ...replicas.base import Setup
from ...replicas.dispatch import Call
from .kernels.tours import Roads, sweep
from .neighbours import near_in_space, near_in_table
from .replicas import PermutationReplicas, slots_of


class Settings:
    # Below this, four cuts seldom differ, and swaps reach every tour quickly.
    least_cities = 8
    # Neighbours of a city. One-way roads leave fewer moves, so they get more.
    neighbours, one_way_neighbours = 7, 12
    # For each city in a sweep, either this many Metropolis moves or kicks: they take equally long.
    moves, kicks = 8, 1 / 64
    # The steps between the cuts of a kick. Longer walks gain more from each kick, but less in all.
    walk = 7
    # Kicks mend a tour piece by piece, so long tours gain little from more replicas.
    cities_in_all, timed_share = 2000, 1 / 8


def is_tour(instance: Instance) -> bool:
    if (found := assignment_of(instance)) is None:
        return instance.n >= Settings.least_cities and points_of(instance) is not None
    return len(found.values) >= Settings.least_cities and bool(found.chain)


class TourReplicas(PermutationReplicas):
    name = "tour"

    def __init__(self, setup: Setup, starts: Array) -> None:
        self._roads = roads = _roads(setup.instance)
        if isinstance(roads.table, Points) and setup.moves.loose:
            # Untangling a random tour would take time in proportion to the square of its length.
            own, between = roads.slots.items[starts], roads.table.between
            cities = np.arange(setup.instance.n)
            is_long = (
                between(own, np.roll(own, 1, 1)).sum(axis=1) > between(cities, cities - 1).sum()
            )
            starts = np.where(is_long[:, None], roads.slots.values, starts)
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
        kicks = math.ceil(len(self._roads.near) * Settings.kicks)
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
    if (found := assignment_of(instance)) is None:
        points = points_of(instance)
        assert points is not None
        return _roads_between(points)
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
    near = near_in_table(table, min(count, len(table) - 1))
    lists = near, np.take_along_axis(table, near, 1)
    own = slots_of(found.variables[slots], found.values)
    return Roads(own, table, *lists, symmetric, constant, *_effort(len(table)))


def _roads_between(points: Points) -> Roads:
    """Number the cities so that neighbours share the cache."""
    order = spatial_order(points.coordinates)
    points, cities = points._replace(coordinates=points.coordinates[order]), np.arange(len(order))
    near = near_in_space(points, Settings.neighbours)
    lengths = points.between(cities[:, None], near)
    return Roads(slots_of(cities, order), points, near, lengths, True, 0.0, *_effort(len(order)))


def _effort(cities: int) -> tuple[int, int, int]:
    return math.ceil(Settings.moves * cities / LANES), 0, Settings.walk
