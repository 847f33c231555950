"""Low states from the methods of `solve`, which reach valleys that a fair anneal passes by."""

from collections import Counter
from contextlib import closing

import numpy as np

from ..analysis.instance import Instance
from ..arrays import LANES, Array
from ..runtime.budget import Budget
from ..runtime.clock import Clock
from ..runtime.run import Job, Method
from ..search import Annealing, Auto, Greedy
from .branches import branch_graphs
from .rounds import Rounds


class Settings:
    # An untimed "auto" costs about this many sweeps of a block. It runs if that takes at most these
    # rough seconds, and this share of the time left. Otherwise a short anneal stands in for it.
    auto_sweeps, most_seconds, time_share = 2000, 0.5, 0.1
    least_sweeps, short_sweeps = 10, 100
    # A search that keeps a composition is far slower than the sampler's swaps, so it has few reads.
    swapping_reads = 8
    # Descents from random states find valleys with small mouths. A block of them takes at most the
    # first number of sweeps, and is counted as the second.
    descent_sweeps, descent_cost, most_blocks = 128, 8000, 16


def low_states(rounds: Rounds) -> tuple[Array, Array]:
    """Return up to a block of states from different valleys, and one in each branch of a graph."""
    instance, search = rounds.session.instance, _Search(rounds)
    left = search.seconds / rounds.seconds(rounds.kind.block_seconds)
    sweeps = min(Settings.most_seconds / rounds.kind.block_seconds, left)
    none = np.empty((0, instance.n), np.int8)
    if rounds.kind.swaps and left > Settings.auto_sweeps:
        found = search.run(instance, Annealing(Settings.short_sweeps), Settings.swapping_reads)
        return _varied(found, instance), none
    if sweeps < Settings.auto_sweeps:
        sweeps = min(max(sweeps / 2, Settings.short_sweeps), left)
        if sweeps < Settings.least_sweeps:
            return none, none
        return _varied(search.run(instance, Annealing(int(sweeps))), instance), none
    reads = LANES * int(np.clip(sweeps / Settings.descent_cost, 1, Settings.most_blocks))
    found = np.vstack([search.run(instance, Auto()), search.run(instance, Greedy(), reads)])
    graphs = branch_graphs(instance.graph) if instance.graph else ()
    ends = [search.run(Instance(graph), Greedy(), 1)[:1] for graph in graphs if search.has_time]
    return _varied(found, instance), np.vstack([none, *ends])


def _varied(states: Array, instance: Instance) -> Array:
    """Return the best block of distinct states. Those of one energy are often images of each other,
    so each energy comes once before any comes again."""
    states = np.array(list({state.tobytes(): state for state in states}.values()))
    seen, keys = Counter[tuple[float, float]](), []
    for rank in instance.ranks(states):
        keys.append((seen[rank], rank))
        seen[rank] += 1
    return states[sorted(range(len(states)), key=keys.__getitem__)[:LANES]]


class _Search:
    """A series of searches, each of which does fixed work unless their share of the time ends."""

    def __init__(self, rounds: Rounds) -> None:
        self._rounds, self._clock = rounds, Clock()
        self.seconds = Settings.time_share * rounds.seconds_left

    @property
    def has_time(self) -> bool:
        return self._clock.elapsed < self.seconds

    def run(self, instance: Instance, method: Method, reads: int | None = None) -> Array:
        """Run a method, and return its best state followed by its reads."""
        session, seed = self._rounds.session, int(self._rounds.generator.integers(2**62))
        budget = Budget(None, Clock(), session.budget.workers)
        run, stepper = method.start(Job(instance, budget, reads, LANES, None, seed, None))
        with closing(run):
            budget.record(0)
            for steps in stepper.work():
                budget.record(len(steps.energies))
                session.report(None, "looking for low states")
                is_long = isinstance(method, Greedy) and budget.steps >= Settings.descent_sweeps
                if is_long or not self.has_time:
                    break
            return np.vstack([run.best(), run.states()])
