"""Values that pay only if many variables take them together, which chance would never hit on."""

import numpy as np

from ..analysis.instance import Instance
from ..arrays import Array
from ..expression.graph import Graph
from ..expression.nodes import Op
from ..problem.polynomial import Polynomial, symmetric_matrix
from ..problem.problem import Formula


class Settings:
    # A term with fewer variables is met by some replica anyway.
    least_variables = 6
    # Of the terms that pay most, so many are followed, each through so many nodes.
    most_terms, most_nodes = 40, 5000
    # A planted mode stands out so far that few steps of the power method find it.
    eigenvectors, power_steps, most_couplings = 3, 16, 10**6


PartialState = tuple[Array, Array]
"""Some variables, and a value for each."""


def planted_states(instance: Instance) -> list[PartialState]:
    if instance.graph is not None:
        return _of_graph(instance.graph)
    return _of_couplings(instance.terms.split()[0]) + _of_products(instance.terms)


def _of_couplings(model: Polynomial) -> list[PartialState]:
    """Return the leading eigenvectors' signs, where those are not small, and their opposites."""
    (ends, weights), n = model.of_degree(2), model.n
    if n < Settings.least_variables or not 0 < len(weights) <= Settings.most_couplings:
        return []
    weights = weights.astype(np.float64)
    matrix = symmetric_matrix(n, ends, weights / -np.abs(weights).max())
    vectors = np.random.default_rng(0).normal(size=(n, Settings.eigenvectors))
    for _ in range(Settings.power_steps):
        images = matrix @ vectors
        # Without the shift, the most negative eigenvalue would compete.
        shift = np.sqrt((images**2).sum(axis=0) / (vectors**2).sum(axis=0)).max()
        vectors = np.linalg.qr(images + shift * vectors)[0]
    large = [np.flatnonzero(vector**2 > 0.1 / n) for vector in vectors.T]
    pairs = zip(large, vectors.T, strict=True)
    return [(some, (sign * v[some] > 0).astype(np.int64)) for some, v in pairs for sign in (1, -1)]


def _of_products(model: Formula) -> list[PartialState]:
    if model.vartype == "spin":  # A product of spins pays in half of all states.
        return []
    found = [
        (-values[k], literals[k].astype(np.int64))
        for literals, values in model.over_literals()
        if literals.shape[1] >= Settings.least_variables
        for k in np.argsort(values)[: Settings.most_terms]
        if values[k] < 0
    ]
    found.sort(key=lambda term: -term[0])
    return [(literals >> 1, 1 - (literals & 1)) for _, literals in found[: Settings.most_terms]]


def _of_graph(graph: Graph) -> list[PartialState]:
    terms, found = graph.forms.taken(np.array([graph.objective])), []
    gains = np.abs(terms.values) * (graph.node_upper - graph.node_lower)[terms.nodes]
    # Few terms have many variables, so those whose operands are deepest or longest come first.
    depths = np.searchsorted(graph.levels, np.arange(len(graph.ops)), "right")
    sizes = np.append(
        np.zeros(graph.n), 2.0 ** depths.clip(0, 9) * graph.forms.lengths[graph.first]
    )
    for k in np.lexsort((-gains, sizes[terms.nodes] < Settings.least_variables))[
        : Settings.most_terms
    ]:
        values = _followed(graph, int(terms.nodes[k]), terms.values[k] < 0)
        if len(values) >= Settings.least_variables:
            found.append((np.array(list(values)), np.array(list(values.values()))))
    return found


def _followed(graph: Graph, root: int, rises: bool) -> dict[int, int]:
    """Return the values of variables that push a node up or down, by following its operands."""
    domains, values, waiting, seen = graph.domains, dict[int, int](), [(root, rises)], {root}
    while waiting and len(seen) < Settings.most_nodes:
        node, rises = waiting.pop()
        if node < graph.n:
            values[node] = (domains.upper if rises else domains.lower)[node]
            continue
        k = node - graph.n
        for number in {graph.first[k], graph.second[k]}:
            form, up = graph.forms.taken(np.array([number])), rises != (graph.ops[k] == Op.AT_MOST)
            if graph.ops[k] == Op.LOOKUP:
                continue
            if graph.ops[k] == Op.EQUAL:
                if rises and len(form.nodes) == 1 and (only := form.nodes[0]) < graph.n:
                    value = -form.constants[0] / form.values[0]
                    if (value - domains.lower[only]) % domains.strides[only] == 0:
                        values[only] = np.clip(value, domains.lower[only], domains.upper[only])
                    continue
                # The sum goes to zero from the side that most of its range lies on.
                up = rises == (np.sum(graph.form_bounds(np.array([number]))) < 0)
            for other, value in zip(form.nodes.tolist(), form.values, strict=True):
                if other not in seen:
                    seen.add(other)
                    waiting.append((other, up == (value > 0)))
    return {v: int(value) for v, value in values.items() if domains.permutations[v] < 0}
