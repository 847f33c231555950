"""A graph as a tape, which scores a batch of moves in one pass."""

from typing import Any

import numpy as np

from ...analysis.instance import Instance
from ...analysis.kernels.propagation import Wiring
from ...analysis.views import cached_view
from ...arrays import Array, aligned_zeros
from ...expression.forms import Forms
from ...expression.graph import Graph
from ...expression.nodes import Op
from ...expression.tolerance import is_real
from ...replicas.dispatch import Call, Piece
from ...replicas.kernels.chains import Chains
from .kernels.batches import BATCH, Scratch, Tape, sweep_batches
from .kernels.moves import Movers

# Single precision holds each whole number below this.
_EXACT = 2**24
# A shorter form is added up afresh.
_LEAST_SHARED = 6


@cached_view
def tape_of(instance: Instance) -> Tape:
    graph = instance.graph
    assert graph is not None
    forms, nodes = graph.forms, graph.n + len(graph.ops)
    bases = _bases(graph)
    (built,), kept = np.nonzero(bases >= 0), np.unique(bases[bases >= 0])
    targets = np.full(forms.size, nodes + len(kept))
    targets[kept] = nodes + np.arange(len(kept))
    starts = np.append(0, np.cumsum(bases >= 0))
    links = Forms(starts, targets[bases[built]], np.ones(len(built)), np.zeros(forms.size))
    short = Forms.added(
        [forms, forms.taken(bases.clip(0)).scaled(-1.0 * (bases >= 0)), links]
    ).merged()
    reach = np.maximum(-graph.node_lower, graph.node_upper)
    sizes = np.abs(forms.constants) + forms.totals(np.abs(forms.values) * reach[forms.nodes])
    numbers = np.concatenate([forms.values, forms.constants, graph.tables, graph.params])
    is_whole = not (is_real(numbers).any() or (graph.ops == Op.POWER).any())
    # The difference of two forms, and then its base, may add up to three times their size.
    real = np.float32 if is_whole and 3 * max(sizes.max(), reach.max()) < _EXACT else np.float64
    return Tape(
        short.starts,
        short.nodes.astype(np.uint32),
        short.values.astype(real),
        short.constants.astype(real),
        targets.astype(np.uint32),
        graph.first.astype(np.uint32),
        graph.second.astype(np.uint32),
        graph.tables.astype(real),
    )


def _bases(graph: Graph) -> Array:
    """Return for each form an earlier one that it differs little from, as a running sum does."""
    forms, bases = graph.forms, np.full(graph.forms.size, -1)
    turns = np.append(np.column_stack([graph.first, graph.second]), graph.objective)
    turns = turns[np.sort(np.unique(turns, return_index=True)[1])]
    long = turns[forms.lengths[turns] >= _LEAST_SHARED]
    long = long[np.argsort(forms.nodes[forms.starts[long]], kind="stable")]
    is_next = np.diff(forms.nodes[forms.starts[long]]) == 0
    earlier, later = long[:-1][is_next], long[1:][is_next]
    if len(later):
        differences = forms.taken(later).plus(forms.taken(earlier).scaled(-np.ones(len(later))))
        pays = differences.merged().lengths + 1 < forms.lengths[later]
        bases[later[pays]] = earlier[pays]
    return bases


def batch_call(fixed: tuple[Wiring, Movers, Tape, int], chains: Chains, records: Array) -> Call:
    return Call(_sweep, fixed, (chains, records))


def _sweep(fixed: Any, streams: Any, piece: Piece) -> None:
    n, tape = fixed[0].n, fixed[2]
    lanes = aligned_zeros(((int(tape.targets.max()) + 1) * BATCH,), tape.values.dtype)
    scratch = Scratch(lanes, np.empty(n), np.empty((n + 2, 2)), np.empty(BATCH, np.int64))
    sweep_batches.apply(fixed, streams, piece[:3], (scratch, piece.lowest))
