"""What the crossovers do when the states are on the card. Only a number per row comes back."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..analysis.kernels.rows import Rows
from ..arrays import Array
from ..replicas import crossover
from ..replicas.base import Replicas
from .driver import read
from .kernels import clusters, packed
from .replicas import CardReplicas
from .rows import CardRows, drawn_key


@crossover.differences.register
def _(states: CardRows, others: CardRows) -> Array:
    totals = states.card.posted(np.zeros(len(states), np.int64))
    states.launch(packed.count_differences, states.packed, others.packed, totals)
    return read(totals, len(states))


@crossover.mirrored.register
def _(states: CardRows, chosen: Array) -> Any:
    return states.taken(np.arange(len(states)), chosen)


@crossover.blended.register
def _(
    mothers: CardRows, fathers: CardRows, kind: str, _: Replicas, generator: np.random.Generator
) -> Any:
    children, cuts = CardRows(mothers.card, *mothers.shape), crossover.CUTS.get(kind, 0)
    given = mothers.packed, fathers.packed, children.packed, cuts, drawn_key(generator)
    children.launch(packed.blend, *given)
    return children


@crossover.cross_clusters.register
def _(
    offered: CardRows, kept: tuple[CardRows, Array], rule: crossover.Rule, replicas: CardReplicas
) -> Iterator[Array]:
    (states, scores), count, card = kept, len(offered), offered.card
    rows: Rows = replicas.rows
    scratch, key = replicas.cluster_scratch, drawn_key(rule.generator)
    report = card.posted(np.zeros(2 * count, np.int64))
    given = rows, rule.weak, states.packed, offered.packed, rule.mirrored, key, scratch, report
    clusters.recombine(min(count, len(scratch[0])), clusters.THREADS, clusters.SHARED_BYTES, *given)
    changes, sizes = read(report, 2 * count).reshape(count, 2).T
    scores += changes
    yield -sizes
