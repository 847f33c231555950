"""Looking for more solutions: among the neighbours of those at hand, and on excursions from them.

Each of the lowest states is a local minimum or lies next to a lower one. So the excursions, which
reheat a solution and cool it again, need only find the minima.
"""

from bisect import bisect_left
from dataclasses import replace
from functools import partial

import numpy as np

from ..arrays import Array
from ..replicas.cooling import Cooling
from ..replicas.population import Population
from ..runtime.run import Job, Method, Run
from ..runtime.solutions import Solutions
from ..runtime.steps import NO_PROGRESS, Once, Stepper, Work
from .closure import Closure
from .populations import new_population


class Settings:
    # An untimed search has these sweeps for every 20 solutions, up to ten times as many.
    sweeps, solutions, most_sweeps = 1000, 20, 10_000
    # Excursions reheat to this many temperatures, from the schedule's cold end to its hot one,
    # and also to these multiples of that, for solutions that lie far above the best.
    rungs, overheats = 12, (4, 64, 1e9)
    # The hottest has a sweep for each unit, but no fewer than these, and at most this share of all.
    least_sweeps, largest_share = 24, 1 / 12
    # The coldest has these sweeps. Each stays at its peak for this share of its own, up to these.
    shortest, held_share, most_held = 6, 1 / 3, 16
    # Scoring states costs about this many sweeps. So an excursion stops for it only a few times,
    # or as often as yields this many values.
    stop_sweeps, least_stops, stop_values = 20, 3, 2**18
    # How much a rung's past gains still count after each of its excursions, and the share of
    # excursions that take no notice of gains.
    memory, exploring = 0.5, 0.3


def _gain(before: Array, after: Array, unit: float) -> float:
    """Return by how much the solutions' energies fell. One more solution is worth a `unit`."""
    both = min(len(before), len(after))
    fall = float((before[:both] - after[:both]).sum()) + unit * (len(after) - len(before))
    return max(fall, 0.0)


class Excursions(Method):
    name = "alternatives"

    def __init__(self, solutions: Solutions, timed: bool) -> None:
        self._solutions, self._timed = solutions, timed

    def start(self, job: Job) -> tuple[Run, Stepper]:
        count = -(-self._solutions.count // Settings.solutions)
        sweeps = None if self._timed else min(count * Settings.sweeps, Settings.most_sweeps)
        starts = self._solutions.candidates
        job = replace(job, num_reads=None, starts=starts if len(starts) else None)
        population = new_population(job, None, sweeps)
        return population, Once(partial(self._work, population))

    def _work(self, population: Population) -> Work:
        budget, generator, solutions = population.budget, population.generator, self._solutions
        cooling, replicas = population.cooling, population.replicas
        peaks = np.geomspace(cooling.stop, cooling.start, Settings.rungs)
        peaks = np.append(peaks, np.multiply(cooling.start, Settings.overheats))
        begins = np.searchsorted(-cooling.values, -peaks) / len(cooling.values)
        longest = min(replicas.n, Settings.largest_share * budget.steps_until())
        lengths = Settings.shortest + (1 - begins) * max(longest, Settings.least_sweeps)
        gains, untried = np.zeros(len(peaks)), list(generator.permutation(len(peaks)))
        efforts = lengths + Settings.stop_sweeps * Settings.least_stops
        closure = Closure(population.job, solutions)
        yield from closure.work()
        while (left := budget.steps_until()) and (budget.fits_clock or not self._all_tie):
            is_blind = generator.random() < Settings.exploring or not gains.any()
            chances = (1 if is_blind else gains) / efforts
            rung = (
                untried.pop() if untried else generator.choice(len(peaks), p=chances / sum(chances))
            )
            sweeps = min(int(lengths[rung]), left)
            held = min(int(Settings.held_share * sweeps), Settings.most_held)
            falling = Cooling(cooling, max(sweeps - held, 2), begin=begins[rung])
            temperatures = np.append(np.full(held, peaks[rung]), falling.take(sweeps - held))
            if len(starts := solutions.candidates):
                replicas.load(starts[generator.integers(len(starts), size=replicas.size)])
            before = solutions.energies
            yield from self._wander(population, temperatures)
            gain = _gain(before, solutions.energies, cooling.start)
            gains[rung] = Settings.memory * gains[rung] + gain
            yield from closure.work()

    @property
    def _all_tie(self) -> bool:
        energies = self._solutions.energies
        return len(energies) == self._solutions.count and energies[0] == energies[-1]

    def _wander(self, population: Population, temperatures: Array) -> Work:
        """Offer the states at the end, and at some random stops on the way."""
        replicas, solutions, budget = population.replicas, self._solutions, population.budget
        count = max(Settings.stop_values // (replicas.size * replicas.n + 1), Settings.least_stops)
        stops = 1 + np.sort(population.generator.permutation(len(temperatures) - 1)[: count - 1])
        # Whole energies have to be lower by one.
        bar = solutions.bar + replicas.rounding - (solutions.energies.dtype.kind != "f") / 2
        seen = []
        for due in np.split(temperatures, stops):
            while len(due) and not budget.is_overdrawn:
                piece, due = np.split(due, [budget.piece])
                yield population.sweep(piece)
            order = np.argsort(scores := replicas.scores, kind="stable")
            if len(low := order[: bisect_left(scores[order], bar, key=replicas.energy_of)]):
                seen.append(replicas.states()[low])
            if budget.is_overdrawn:
                break
        solutions.offer(np.concatenate([population.best()[None], *seen]))
        yield NO_PROGRESS
