"""Dense quadratic forms, such as q @ cov @ q, whose change is one dot product.

As a sum of products, such a form has a change of one variable rewrite a sum for every other.
"""

import numpy as np

from ..arrays import Array
from ..expression.graph import Graph
from ..expression.nodes import Op
from .kernels.propagation import DOT_WIDTH, DenseForms, Wiring


class Settings:
    # With fewer variables, the sums are soon rewritten. The matrix must be at least this full.
    least_variables, least_density = 16, 0.2
    # Each change of a node looks at every dense form.
    most_forms = 8


def with_dense_forms(graph: Graph, wiring: Wiring) -> Wiring:
    """Cut such products off from their sums, which then follow the variables directly.

    The products keep rough values, which still guide moves, until the graph is recomputed.
    """
    forms, n, nodes = graph.forms, graph.n, graph.n + len(graph.ops)
    is_linear = forms.totals(forms.nodes >= n) == 0
    is_product = (graph.ops == Op.PRODUCT) & is_linear[graph.first] & is_linear[graph.second]
    is_product &= np.diff(wiring.use_starts)[n:] == 1
    sizes = is_product * (forms.lengths[graph.first] + forms.lengths[graph.second])
    sizes = np.append(np.zeros(n), sizes)
    totals, places, parts, filled = forms.totals(sizes[forms.nodes]), [], [], 0
    is_cut, is_idle = np.zeros(nodes, bool), np.zeros(nodes + forms.size, bool)
    large = np.flatnonzero(totals >= Settings.least_variables**2)
    for form in large[np.argsort(-totals[large], kind="stable")][: Settings.most_forms]:
        own = forms.taken(np.array([form]))
        steps, weights = own.nodes[sizes[own.nodes] > 0] - n, own.values[sizes[own.nodes] > 0]
        sides = np.append(graph.first[steps], graph.second[steps])
        variables = forms.taken(sides).nodes
        first, end = variables.min(), variables.max() + 1
        count = end - first
        is_dense = totals[form] >= Settings.least_density * count**2
        if not is_dense or count < Settings.least_variables or end + DOT_WIDTH > len(is_idle):
            continue
        places.append((nodes + form, first, count, filled))
        parts.append(_table(graph, steps, weights, slice(first, end)).ravel())
        filled += len(parts[-1])
        is_cut[n + steps], is_idle[nodes + sides[forms.lengths[sides] > 1]] = True, True
    if not places:
        return wiring
    kept = np.flatnonzero(
        ~np.repeat(is_cut, np.diff(wiring.use_starts)) & ~is_idle[wiring.use_slots]
    )
    return wiring._replace(
        use_starts=np.searchsorted(kept, wiring.use_starts),
        use_slots=wiring.use_slots[kept],
        use_values=wiring.use_values[kept],
        dense=DenseForms(np.array(places), np.concatenate(parts)),
    )


def _table(graph: Graph, steps: Array, weights: Array, columns: slice) -> Array:
    """Return a row for each variable: its second derivatives, zeros, and its slope at 0."""
    a, b = (
        graph.forms.taken(graph.first[steps]).scaled(weights),
        graph.forms.taken(graph.second[steps]),
    )
    left, right = (side.matrix(graph.n)[:, columns].toarray() for side in (a, b))
    square, slopes = left.T @ right, a.constants @ right + b.constants @ left
    return np.column_stack(
        [square + square.T, np.zeros((len(slopes), -len(slopes) % DOT_WIDTH)), slopes]
    )
