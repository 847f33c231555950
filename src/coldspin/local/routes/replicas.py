"""Replicas of a graph with sequences, which move by ruin and recreate."""

import math
from typing import Any

import numpy as np

from ... import costs
from ...analysis.routes.guide import Guide, routing_of
from ...analysis.routes.probes import alike
from ...arrays import Array
from ...expression.graph import Graph
from ...expression.lists import Role
from ...replicas.base import Setup
from ...replicas.dispatch import Call, Piece
from ..general.beside import RebuildingReplicas, in_turns, unseen
from ..general.replicas import new_journal
from ..kernels import new_ways
from .kernels.insertion import Shortlist
from .kernels.links import DEADLINE, DUE, RATE, Rings
from .kernels.moves import CAREFUL_NEAR, SHORTLIST, WAYS, Plan
from .kernels.sweeps import Habits, sweep_routes


class Settings:
    # A sweep has a move for so many items, within a range.
    items_per_move, moves = 4, (16, 400)
    # So many items get a gap within this range of legs.
    hot_items, hot_legs = 30, (2, 12)
    # Small moves mostly win back what they have just lost, so their wins count for less.
    favour = 20.0, 1.0, 20.0, 1.0, 20.0, 1.0


class RouteReplicas(RebuildingReplicas):
    name, heat = "routes", 1.2

    def __init__(self, setup: Setup, starts: Array) -> None:
        (guides, rest), size = routing_of(setup.instance), len(starts)
        (wiring, movers, rules), first = self._prepare(setup, rest, size)
        if wiring.groups is None:  # This spares a second compilation.
            wiring = wiring._replace(groups=np.empty((0, 4), np.int64))
        plans = [_plan(guide, rest, first) for guide in guides]
        self._fixed = tuple(zip(guides, plans, strict=True)), (wiring, movers, rules)
        self._habits = tuple(
            Habits(np.tile(first * plan.scales, (size, 1)), new_ways(size, WAYS)) for plan in plans
        )
        super().__init__(setup, starts)

    @classmethod
    def cost(cls, setup: Setup, size: int) -> float:
        if (graph := setup.instance.graph) is None or not graph.domains.lists:
            return math.inf
        return size * sum(_moves(lists.n) for lists in graph.domains.lists) * costs.ROUTE_MOVE

    def escape_costs(self) -> Array:
        """Add gaps of several legs. Short lists have the sweeps to spare, and whole routes then
        change their shape, which no single move shows."""
        gaps, guide = super().escape_costs(), self._fixed[0][-1][0]
        before, sites = self.states()[:, guide.lists.of(Role.PREVIOUS)], guide.sites
        leg = np.median(np.abs(guide.arcs[0, sites[before], sites[: guide.lists.n]]))
        if not guide.hint and leg < guide.barred / 2:
            count = min(Settings.hot_items, guide.lists.n // 3)
            gaps[:, guide.lists.offset :][:, :count] = leg * np.geomspace(*Settings.hot_legs, count)
        return gaps

    @property
    def _flips(self) -> Call:
        return Call(_sweep, self._fixed, (self._chains, self._tallies, self._habits, self._gaps))


def _moves(n: int) -> int:
    return int(np.clip(n // Settings.items_per_move, *Settings.moves))


def _plan(guide: Guide, rest: Graph, unit: float) -> Plan:
    (_, n, _, _), domains, windows = guide.lists, rest.domains, guide.windows
    sites = guide.sites[:n]
    far, sizes = guide.arcs[0, n:, sites].min(axis=1), -np.abs(guide.demands).sum(axis=1)
    # The weights of SISR: at random, the largest first, the farthest and the nearest.
    orders = [np.zeros(n)] * 4 + [sizes] * 4 + [-far] * 2 + [far]
    for window, step in zip(windows, guide.steps, strict=True):
        late = window[:, [DUE, DEADLINE]].min(axis=1)
        orders += [late, -late, late - step[0, sites, n, 1]]
    amounts = [*guide.demands.T, *guide.steps[:, 0, sites, sites[guide.neighbours[:, -1]], 0]]
    is_soft = windows[:, :, RATE] > 0
    held = np.flatnonzero(
        (domains.sizes == 1) & (rest.node_upper[: rest.n] > 0) & ~domains.is_plain
    )
    has_rest = len(rest.forms.nodes) and (rest.forms.nodes < guide.lists.columns.stop).any()
    return Plan(
        moves=_moves(n),
        orders=np.array(orders),
        twins=alike(np.column_stack([guide.sites[n:], guide.capacities]))[1],
        scales=np.array([1 / (np.abs(each).mean() or 1) for each in amounts]),
        rates=np.where(is_soft, windows[:, :, RATE], np.inf).min(axis=1),
        favour=np.array(Settings.favour[: WAYS if has_rest or len(held) else CAREFUL_NEAR]),
        held=np.column_stack([held, domains.lower[held]]),
        has_rest=bool(has_rest or len(held)),
        least_rest=float(rest.form_bounds(np.array([rest.objective]))[0][0]),
        unit=unit,
    )


def _new_scratch(guide: Guide) -> tuple[Rings, tuple[Shortlist, ...], Array, Array]:
    (_, n, count, _), clocks, loads = guide.lists, len(guide.steps), guide.demands.shape[1]
    before, after, owners, pool = np.zeros((4, n + count), np.uint32)
    touched, marks, listed = np.zeros((3, count), np.uint32)
    rings = Rings(
        before,
        after,
        owners,
        legs=np.zeros(n + count),
        lengths=np.zeros(count, np.int64),
        over=np.zeros((loads, count)),
        times=np.zeros((clocks, n + count, 4)),
        late=np.zeros((clocks, count, 2)),
        sums=np.zeros(4),
        counts=np.zeros(4, np.int64),
        log=np.zeros((2 * n, 3), np.uint32),
        touched=touched,
        marks=marks,
        open=listed,
        penalties=np.zeros(loads + clocks),
    )
    shared = np.zeros(count + 1, np.uint32), np.zeros(count), np.zeros(clocks)
    own = (np.zeros((2, SHORTLIST, 2), np.uint32), np.zeros((2, SHORTLIST)))
    found = tuple(Shortlist(places, costs, *shared) for places, costs in zip(*own, strict=True))
    return rings, found, pool, np.zeros((2, n + count), np.uint32)


def _sweep(fixed: Any, streams: Any, piece: Piece) -> None:
    """Let each of the sequences take its turn. Only the last sees all terms."""
    (planned, general), (chains, tallies, habits, gaps) = fixed, streams
    (wiring, _, rules), scratch = general, [_new_scratch(guide) for guide, _ in planned]
    journal = new_journal(wiring)
    for sweeps, first, end, _, lowest in in_turns(
        general, chains, tallies, gaps, piece, len(planned) > 1
    ):
        for number, (guide, plan) in enumerate(planned):
            left = len(planned) - 1 - number
            seen, low = (unseen(chains), lowest.copy()) if left else (chains, lowest)
            work = sweeps._replace(key=sweeps.key ^ np.uint64(left)), first, end, journal
            given = guide, plan, wiring, rules, seen, tallies, habits[number], gaps
            sweep_routes.apply(given, work, scratch[number], [low])
