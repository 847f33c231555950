"""Which variables a search keeps as they are in a good solution (Shaw, 1998).

A neighbourhood ranks the variables, and frees the first of those in one set. Its size follows how
hard the last ones were, and it is chosen by what it has gained for its work.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..analysis.dependence import supports_of
from ..arrays import Array
from ..expression.forms import Forms
from .encoding import Encoding
from .kernels.literals import at_least, at_most, lowest, side_of


class Settings:
    # The share of its variables that a neighbourhood frees at first, and the first and the least
    # factor by which that changes.
    first_share, first_step, least_step = 0.2, 0.4, 0.08
    # What one try leaves of a neighbourhood's record, and the chance of a choice by work alone.
    memory, exploration = 0.9, 0.4
    # A set with a smaller share of the variables is unlikely to settle the rest.
    least_share = 0.05


def _sets(encoding: Encoding, views: Array, circuits: list[Array]) -> list[Array]:
    """Return some sets of decisions that may settle the rest, which is then better left open."""
    domains, columns = encoding.graph.domains, encoding.decisions
    kinds, ranges = domains.kinds[columns], (domains.upper - domains.lower)[columns]
    sets = [np.ones(len(views), bool), encoding.is_discrete[views >> 1]]
    sets += [np.isin(np.arange(len(views)), own) for own in circuits]
    if (
        not circuits
    ):  # Variables of one kind, or those with the range of the first, are often an array.
        sets += [kinds == kind for kind in np.unique(kinds)] + [ranges == ranges[:1]]
    least = max(Settings.least_share * len(views), 1)
    return list({own.tobytes(): np.flatnonzero(own) for own in sets if own.sum() > least}.values())


class Structure:
    """The sets of variables to keep, and the ways to rank them. Both go by `decisions`."""

    def __init__(self, encoding: Encoding) -> None:
        graph, columns = encoding.graph, encoding.decisions
        self._encoding, self.views, n = encoding, encoding.views[columns], len(columns)
        energy = graph.forms.taken(np.array([graph.objective]))
        self._terms, self._weights = encoding.views[energy.nodes], energy.values
        links = Forms.stacked([Forms.of_nodes(energy.nodes), graph.forms.taken(graph.rows)])
        self._links = supports_of(graph, links)[:, columns].astype(np.float32)
        self._strengths = 1 / np.diff(self._links.indptr).clip(1)
        self._back = self._links.T.tocsr()
        places = np.full(graph.n, -1)
        places[columns] = np.arange(n)
        self._circuits = [(encoding.views[own], places[own]) for own in encoding.circuits]
        self.rankings: list[Callable[[np.random.Generator, Array], Array]] = [
            self._random,
            self._near,
            self._run,
            self._alike,
        ]
        self.rankings += [self._costly] * (len(self._terms) > 1) + [self._along] * bool(
            self._circuits
        )
        self.sets = _sets(encoding, self.views, [own for _, own in self._circuits[:1]])
        places = np.full(len(encoding.start.bounds) // 2, -1)
        places[self.views >> 1] = np.arange(n)
        compared = places[side_of(encoding.orders[:, 1:]) >> 1]
        is_plain = (compared >= 0).all(axis=1)
        self.orders, self.compared = encoding.orders[is_plain, 0], compared[is_plain]

    def _random(self, generator: np.random.Generator, _: Array) -> Array:
        return generator.random(len(self.views))

    def _spread(self, generator: np.random.Generator, seeds: Array) -> Array:
        """Rank by a few steps of a random walk from some variables, through shared constraints."""
        weights = np.zeros(len(self.views), np.float32)
        weights[seeds] = 1
        strengths = self._strengths * generator.random(len(self._strengths), np.float32) ** 2
        for _ in range(3):
            reached = self._back @ (strengths * (self._links @ weights))
            weights += 0.5 * reached / max(reached.max(), 1e-30) * weights.max() / 2
        return -(weights + 1e-9) * generator.uniform(0.5, 1, len(weights))

    def _near(self, generator: np.random.Generator, _: Array) -> Array:
        return self._spread(
            generator, generator.integers(len(self.views), size=generator.integers(1, 3))
        )

    def _costly(self, generator: np.random.Generator, bounds: Array) -> Array:
        """Start from some terms of the objective that are far from their best."""
        first = self._encoding.start.bounds
        sides = side_of(self._terms) ^ (self._weights < 0)
        regrets = np.abs(self._weights) * (bounds[sides] - first[sides])
        terms = np.argsort(generator.exponential(size=len(sides)) / (regrets + 1e-9))[
            : generator.integers(1, 4)
        ]
        starts, columns = self._links.indptr, self._links.indices
        return self._spread(
            generator, np.concatenate([columns[starts[k] : starts[k + 1]] for k in terms])
        )

    def _run(self, generator: np.random.Generator, _: Array) -> Array:
        """Rank by the distance from a few columns, as an array's rows and periods lie together."""
        n = len(self.views)
        return np.abs(np.arange(n) - generator.uniform(0, n, (generator.integers(1, 4), 1))).min(
            axis=0
        )

    def _alike(self, generator: np.random.Generator, bounds: Array) -> Array:
        """Rank by the distance from a few values, which gives some bins or some spans of time."""
        values = bounds[self.views]
        chosen = values[generator.integers(len(values), size=(generator.integers(1, 5), 1))]
        return np.abs(values - chosen).min(axis=0) + generator.random(len(values))

    def _along(self, generator: np.random.Generator, bounds: Array) -> Array:
        """Rank by the steps along a circuit from a few of its nodes. Those left out come soon."""
        views, places = self._circuits[0]
        after, steps = lowest(bounds, views), np.full(len(views), np.inf)
        nodes = generator.choice(
            np.flatnonzero(after != np.arange(len(after))).tolist() or [0], generator.integers(2, 5)
        )
        for step in range(len(views)):
            if not len(nodes := nodes[steps[nodes] == np.inf]):
                break
            steps[nodes], nodes = step, after[nodes]
        steps[steps == np.inf] = generator.uniform(0, step + 1, np.count_nonzero(steps == np.inf))
        ranks = generator.uniform(0, step + 1, len(self.views))
        ranks[places[places >= 0]] = steps[places >= 0]
        return ranks


@dataclass
class Neighbourhood:
    ranking: Callable[[np.random.Generator, Array], Array]
    members: Array
    keeps_order: bool
    """Whether it keeps only the order of its variables, and not their values."""
    share: float = Settings.first_share
    step: float = Settings.first_step
    gain: float = 0.0
    work: float = 0.0
    total_work: float = 0.0

    def record(self, is_easy: bool, gain: float, work: float) -> None:
        self.share = min(self.share * (1 + self.step) ** (1 if is_easy else -1), 1)
        self.share, self.step = (
            max(self.share, 1 / len(self.members)),
            max(0.9 * self.step, Settings.least_step),
        )
        self.gain, self.work = (
            Settings.memory * self.gain + gain,
            Settings.memory * self.work + work,
        )
        self.total_work += work

    def literals(
        self, structure: Structure, generator: np.random.Generator, bounds: Array
    ) -> tuple[Array, Array]:
        """Return what to assume, and the views of the variables that are free."""
        order = self.members[self.ranking(generator, bounds)[self.members].argsort()]
        freed, kept = np.split(order, [int(self.share * len(order)) + 1])
        views = structure.views[kept]
        if self.keeps_order:
            views = structure.orders[~np.isin(structure.compared, freed).any(axis=1)]
        values = lowest(bounds, views)
        return np.column_stack(
            [at_least(views, values), at_most(views, values)]
        ).ravel(), structure.views[freed]


def neighbourhoods_of(structure: Structure) -> list[Neighbourhood]:
    sets = [(members, False) for members in structure.sets]
    sets += [(np.unique(structure.compared), True)] * (len(structure.orders) > 2)
    return [Neighbourhood(ranking, *each) for each in sets for ranking in structure.rankings]


def choose(options: list[Neighbourhood], generator: np.random.Generator) -> Neighbourhood:
    rates = np.array([each.gain / (each.work + 1) for each in options])
    if not rates.any() or generator.random() < Settings.exploration:
        return min(options, key=lambda each: each.total_work)
    return options[int((rates / generator.exponential(size=len(rates))).argmax())]
