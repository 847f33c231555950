"""Offering the neighbours of each solution, until those are no new solutions themselves."""

import math

import numpy as np

from .. import costs
from ..analysis.subspace import as_written
from ..arrays import Array
from ..local.general.neighbours import Neighbourhood
from ..runtime.run import Job
from ..runtime.solutions import Solutions
from ..runtime.steps import NO_PROGRESS, Work
from .neighbours import count_neighbours, neighbours


class Settings:
    # All neighbours are listed if those of one solution take fewer seconds than this, and for at
    # most this many seconds at a time.
    neighbour_seconds, closure_seconds = 0.01, 0.05
    # Of sorting and sifting one state, and of checking it against each entry of a graph.
    offer_seconds, entry_seconds = 3e-7, 4e-9
    # The changes that a graph may try around one solution: at most, and for each second that is
    # left. An untimed search has so many in all.
    most_tries, tries_per_second, total_tries = 1_000_000, 2_000_000, 100_000_000


class Closure:
    """Simple changes are listed whole where they are few. A graph also has compound ones, of which
    only the best are listed. Anywhere else, cold excursions have to find the neighbours."""

    def __init__(self, job: Job, solutions: Solutions) -> None:
        self._instance, self._budget, self._solutions = job.instance, job.budget, solutions
        instance, count = job.instance, count_neighbours(job.instance)
        self._seconds = costs.results(count, instance.n, instance.model.num_terms)
        self._each = Settings.offer_seconds
        self._each += Settings.entry_seconds * (instance.graph.num_terms if instance.graph else 0)
        self._seconds += (count + 1) * self._each
        self._is_small = self._seconds <= Settings.neighbour_seconds
        self._listed, self._mended, self._tries = set[bytes](), set[bytes](), 0
        is_needed = instance.is_constrained or not self._is_small
        self._form = as_written(instance) if is_needed and job.budget.seconds_left > 0 else None
        if self._form and (graph := self._form.instance.graph):
            tries = min(Settings.most_tries, Settings.tries_per_second * job.budget.seconds_left)
            self._neighbourhood = Neighbourhood(graph, solutions.count, int(tries))

    def work(self) -> Work:
        yield from self._list()
        yield from self._mend()

    def _list(self) -> Work:
        allowed = int(Settings.closure_seconds / self._seconds) * self._is_small
        while allowed and self._budget.steps_until():
            most = min(allowed, int(Settings.neighbour_seconds / self._seconds))
            if not (rows := _new(self._solutions.candidates, self._listed, most)):
                return
            self._solutions.offer(np.concatenate([neighbours(self._instance, row) for row in rows]))
            allowed -= len(rows)
            yield NO_PROGRESS

    def _mend(self) -> Work:
        solutions, budget, form = self._solutions, self._budget, self._form
        while form and budget.seconds_left > 0 and self._tries < Settings.total_tries:
            if not (rows := _new(solutions.rows, self._mended, 1)):
                return
            state = form.project(np.array(rows))[0]
            found, energies, tries = self._neighbourhood.best(state, self._ceiling)
            self._tries += tries * (not budget.fits_clock)
            batch = int(Settings.neighbour_seconds / self._each) + 1
            for first in range(0, len(found), batch):
                if energies[first] < self._ceiling and budget.seconds_left > 0:
                    solutions.offer(form.lift(found[first : first + batch]))
            yield NO_PROGRESS

    @property
    def _ceiling(self) -> float:
        """The energy that a state has to be below to become a solution."""
        energies = self._solutions.energies
        return float(energies[-1]) if len(energies) == self._solutions.count else math.inf


def _new(rows: Array, seen: set[bytes], most: int) -> list[Array]:
    """Return the first rows that are not among those `seen`, and add them."""
    new = [row for row in rows if row.tobytes() not in seen][:most]
    seen.update(row.tobytes() for row in new)
    return new
