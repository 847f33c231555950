"""Replicas of a graph with tasks, whose moves keep the precedences and the resources."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from ... import costs
from ...analysis.dependence import sole_of, sources_of
from ...analysis.subgraph import needed
from ...analysis.tasks.project import Project, Times, project_of
from ...analysis.tasks.shop import shop_of
from ...analysis.wiring import wiring_of
from ...arrays import Array
from ...replicas.base import Setup
from ...replicas.dispatch import Call, Piece
from ..general.beside import RebuildingReplicas, in_turns
from ..general.movers import movers_of
from ..general.replicas import new_journal
from ..kernels import new_ways
from .kernels.machines import Paths
from .kernels.orders import Ordering
from .kernels.passes import Timelines
from .kernels.sweeps import JUSTIFIED, WAYS, Draft, Habits, Plan, sweep_tasks
from .kernels.tabu import MEMORY, Tabu, Walks, sweep_shop


class Settings:
    # A sweep has so many moves, or fewer if they would place more times than these.
    moves, most_placed = 24, 30_000
    # A move takes as long as so many iterations of tabu search.
    iterations_per_move = 12
    # Shorter tenures cycle on large job shops. Without thrift, tasks drift to slow machines.
    tenure, thrift = 6, 0.3
    # Moves with one pass mostly win back what they have just lost.
    favour = 0.2, 1.0, 1.0, 1.0


class TaskReplicas(RebuildingReplicas):
    name, heat = "tasks", 0.4

    def __init__(self, setup: Setup, starts: Array) -> None:
        project, size = project_of(setup.instance), len(starts)
        assert project is not None
        times, graph, rest = project
        is_mode = needed(graph, graph.forms.nodes, np.arange(len(graph.node_lower)) < graph.n)
        modes = np.flatnonzero(is_mode[: graph.n] & (graph.domains.sizes > 1))
        self._columns = times.columns[times.columns >= 0]
        held = np.append(self._columns, modes)
        others = rest.clamped(held, rest.domains.lower[held])
        self._general, first = self._prepare(setup, others, size)
        wirings, rules = (wiring_of(graph), wiring_of(rest)), self._general[2]
        self._fixed = times, _plan(project, modes, first), *wirings, movers_of(rest), rules
        self._habits = Habits(np.full(size, first), new_ways(size, WAYS))
        self._shop, self._ages = shop_of(setup.instance), np.zeros(size, np.int64)
        if self._shop is not None:
            self.name = "shop" if self._shop.is_pure else "mixed shop"
        super().__init__(setup, starts)

    @classmethod
    def cost(cls, setup: Setup, size: int) -> float:
        if (project := project_of(setup.instance)) is None:
            return math.inf
        times, _, rest = project
        placed = len(times.columns) + times.uses[-1]
        return (
            size
            * _moves(times)
            * costs.task_move(placed, int(np.diff(times.lines).max()), rest.num_terms)
        )

    def _start(self) -> None:
        self._ages[:] = 0
        super()._start()

    @property
    def _flips(self) -> Call:
        streams = self._chains, self._tallies, self._habits, self._gaps
        return Call(_sweep, (self._fixed, self._general), streams)

    @cached_property
    def _walks(self) -> Call:
        (times, plan, _, wiring, _, rules), size = self._fixed, self.size
        tabu = Tabu(plan.moves * Settings.iterations_per_move, Settings.tenure, Settings.thrift)
        until = np.zeros((size, MEMORY), np.int32)
        walks = Walks(np.zeros_like(self._chains.states), until, self._ages, np.zeros(size))
        fixed = (times, self._shop, tabu, wiring, rules), self._general
        return Call(_walk, fixed, (self._chains, self._tallies, walks))

    def iterate(self, temperatures: Array) -> Array:
        """Sweep by tabu search, which has no use for the temperatures."""
        return self.sweep(temperatures, self._walks)

    def cross(self, mothers: Array, fathers: Array, from_father: Array) -> Array:
        """Give each task the mean of its parents' times, which keeps all orders that they share."""
        children, own = super().cross(mothers, fathers, from_father), self._columns
        children[:, own] = (
            mothers[:, own] + (fathers[:, own] - mothers[:, own].astype(np.int64)) // 2
        )
        return children


def _moves(times: Times) -> int:
    return int(np.clip(Settings.most_placed // len(times.columns), 2, Settings.moves))


def _plan(project: Project, modes: Array, unit: float) -> Plan:
    times, graph, _ = project
    is_free, counts = (times.lower < times.upper) & (times.columns >= 0), np.diff(times.uses)
    uses = graph.forms.taken(graph.rows[times.arcs.others.shape[1] :]).grouped(times.uses[-1])
    bearing, owners = (
        sole_of(uses, sources_of(graph, graph.domains.sizes > 1)),
        np.zeros(graph.n + 2, np.int64),
    )
    owners[bearing] = np.repeat(np.arange(len(counts)) * is_free, counts)
    movable = np.flatnonzero(is_free & ((counts > 0) | ~times.is_regular))
    favour = np.array(Settings.favour[: JUSTIFIED + 1 if times.is_regular.all() else WAYS])
    # Where nothing can move, time 0 stands for a move that changes nothing.
    movable = movable if len(movable) + len(modes) else np.zeros(1, np.int64)
    return Plan(_moves(times), movable, modes, owners[modes], favour, unit)


def _new_ordering(times: Times) -> Ordering:
    size, nodes = len(times.columns), len(times.columns) + len(times.lines)
    links, (order, spare) = np.full((2, nodes), size, np.uint32), np.zeros((2, size), np.uint32)
    return Ordering(order, links, np.zeros(nodes, bool), spare, np.zeros(size))


def _sweep(fixed: Any, streams: Any, piece: Piece) -> None:
    (own, general), (chains, tallies, _, gaps) = fixed, streams
    times, _, modes, *_ = own
    steps, (kept, tried) = times.lines[-1], np.zeros((2, len(times.columns)))
    lines = Timelines(
        np.zeros(steps), np.zeros((steps, times.width)), np.zeros(len(times.lines) - 1, np.uint64)
    )
    memory, free = np.zeros((2, len(modes.readers)))
    draft = Draft(kept, tried, memory, free, np.zeros((2, 2)))
    scratch = new_journal(modes), lines, _new_ordering(times), draft
    for turn in in_turns(general, chains, tallies, gaps, piece):
        sweep_tasks.apply(own, streams, turn[:3], scratch, [turn.lowest])


def _walk(fixed: Any, streams: Any, piece: Piece) -> None:
    (own, general), (chains, tallies, _) = fixed, streams
    ordering, size = _new_ordering(own[0]), len(own[0].columns)
    reach, (options, places) = (
        np.full(ordering.links.shape, -math.inf),
        np.zeros((2, size), np.int64),
    )
    paths = Paths(
        options, np.zeros(size), reach, np.zeros((2, size)), places, np.zeros(size, np.uint32)
    )
    for turn in in_turns(general, chains, tallies, np.empty((0, 0)), piece):
        sweep_shop.apply(own, streams, turn[:3], (ordering, paths, turn.lowest))
