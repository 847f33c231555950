"""A graph, or bits under constraints, in the form that the kernel of balanced moves takes."""

from functools import reduce
from operator import mul

import numpy as np

from ...analysis.instance import Instance
from ...analysis.tables import needs_of
from ...analysis.wiring import wiring_of
from ...expression.domains import Kind
from ...expression.expression import Expression
from ...expression.forms import Forms
from ...expression.graph import Graph
from ...expression.variables import Layout, Variables
from ...local.general.movers import movers_of
from ..kernels.graph import Pairs
from ..kernels.metropolis import Fellows, Model


class Settings:
    # A row that misses by one typical coefficient counts as this many steps of violation, so that
    # nearer misses can be told apart.
    steps = 16


def balanced_model(instance: Instance) -> tuple[Model, Graph]:
    """Return the model and its graph, less the pairs of bits, which are quicker to sum apart."""
    from scipy.sparse import coo_array  # Slow to import.

    n, graph, ends, weights = instance.n, instance.graph, np.empty((0, 2), int), np.empty(0)
    if graph is None:
        graph = _graph_of_bits(instance)
        ends, weights = instance.terms.split()[0].over("binary").of_degree(2)
    links = coo_array((weights.astype(np.float64), tuple(ends.T)), shape=(n, n))
    links = (links + links.T).tocsr()
    pairs = Pairs(links.indptr.astype(np.int64), links.indices.astype(np.uint32), links.data)
    rows = graph.forms.taken(np.append(graph.objective, graph.rows))
    sizes = rows.totals(np.abs(rows.values)) + (rows.lengths == 0)
    scales = Settings.steps * np.maximum(rows.lengths, 1) / sizes
    return Model(wiring_of(graph), pairs, scales, movers_of(graph), _fellows(graph)), graph


def _graph_of_bits(instance: Instance) -> Graph:
    assert instance.constraints is not None
    block = Variables("x", [range(instance.n)], Kind.BINARY, 0, 1)
    x, (short, long) = block.expression(), instance.terms.split()
    short = short.over("binary")
    (units, linear), constant = short.of_degree(1), short.of_degree(0).coefficients.sum()
    energy = (linear.astype(np.float64) * x[units[:, 0]]).sum() + float(constant)
    spin = instance.terms.vartype == "spin"
    for literals, values in long:
        negated = (literals & 1).astype(np.int64)
        truths = x[(literals >> 1).astype(np.int64)] * (1 - 2 * negated) + negated
        factors = [(2 * truths - 1 if spin else truths)[:, k] for k in range(literals.shape[1])]
        while len(factors) > 2:  # A balanced tree has the shortest paths.
            factors = [*factors[2:], factors[0] * factors[1]]
        energy += (values.astype(np.float64) * reduce(mul, factors)).sum()
    starts, units, values, lower, upper = instance.constraints.rows
    nodes = block.first + units.astype(np.int64)
    forms = Forms(starts, nodes, values.astype(np.float64), np.zeros(len(lower)))
    rows = Expression(forms, (len(lower),), x.blocks)
    return Graph.of(Layout([block]), [energy, rows], lower, upper)


def _fellows(graph: Graph) -> Fellows:
    """Return the variables of each row and of each long sum, such as a count that is squared."""
    long = np.flatnonzero(graph.forms.lengths[: graph.objective] > 2)
    forms = graph.forms.taken(np.append(graph.rows, long))
    if (needs := needs_of(graph, forms)) is None:
        needs = forms.matrix(graph.n + len(graph.ops)).astype(bool)
    movable = (graph.domains.sizes > 1) & (graph.domains.permutations < 0)
    sets = needs[:, : graph.n].multiply(movable).tocsr()
    sets.eliminate_zeros()
    sets = sets[np.flatnonzero(np.diff(sets.indptr) > 1)]
    sets.sort_indices()
    by_variable = sets.tocsc()
    arrays = by_variable.indptr, by_variable.indices, sets.indptr, sets.indices
    return Fellows(*(array.astype(np.int64) for array in arrays))
