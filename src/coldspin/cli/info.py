"""The `coldspin info` command."""

import numpy as np

from ..analysis.recovery.signs import may_have_penalties
from ..analysis.subspace import subspace_of
from ..expression.domains import Kind
from ..expression.graph import Graph
from ..expression.nodes import Op
from ..problem import Problem
from .common import AsJson, show
from .source import Source

_VARIABLES = "bits", "spins", "integers", "categories", "permuted"
_OPERATIONS = {
    "products": [Op.PRODUCT],
    "comparisons": [Op.EQUAL, Op.AT_MOST],
    "lookups": [Op.LOOKUP],
    "tasks_on_resources": [Op.LOAD],
    "other_operations": [Op.MAXIMUM, Op.ABS, Op.POWER, Op.QUOTIENT, Op.REMAINDER],
}


def info(source: Source, as_json: AsJson = False) -> None:
    """Describe a problem without solving it."""
    problem = source.read()
    facts: dict[str, object] = {
        "format": source.format_name,
        "sense": "maximize" if problem.maximize else "minimize",
        "vartype": problem.vartype,
        "variables": problem.n,
    }
    graph = problem.model
    facts |= _of_graph(graph) if isinstance(graph, Graph) else _of_terms(problem)
    show(facts | _of_structure(problem), as_json)


def _of_structure(problem: Problem) -> dict[str, object]:
    instance = subspace_of(problem, None).instance
    if instance.domains.has_real or not (instance.is_constrained or may_have_penalties(instance)):
        return {}
    from ..analysis.recovery.structure import structure_of  # It imports much of SciPy.

    found = structure_of(instance).found
    return {"recovered": ", ".join(found)} if found else {}


def _of_graph(graph: Graph) -> dict[str, object]:
    counts = {
        name: graph.domains.kinds == kind for name, kind in zip(_VARIABLES, Kind, strict=False)
    }
    counts["continuous"] = graph.domains.is_real
    counts["lists"] = np.array([lists.count for lists in graph.domains.lists])
    counts["items"] = np.array([lists.n for lists in graph.domains.lists])
    counts |= {name: np.isin(graph.ops, ops) for name, ops in _OPERATIONS.items()}
    return {
        **{name: int(found.sum()) for name, found in counts.items() if found.any()},
        "most_values": int(graph.domains.sizes[~graph.domains.is_real].max(initial=0)),
        "terms": graph.num_terms,
        "constraints": len(graph.rows),
        "whole_numbers": bool(graph.outputs.whole.all()),
    }


def _of_terms(problem: Problem) -> dict[str, object]:
    groups = problem.formula("info").over_literals()
    counts = {group.degree: len(group.units) for group in groups}
    varying = [group for group in groups if group.degree]
    sizes = np.abs(np.concatenate([np.empty(0, int), *(g.coefficients for g in varying)]))
    linked = [group.units.ravel() >> 1 for group in varying if group.degree > 1]
    degrees = np.bincount(np.concatenate([np.empty(0, int), *linked]))
    couplings = counts.get(2, 0)
    return {
        "linear_terms": counts.get(1, 0),
        "couplings": couplings,
        "longer_terms": sum(count for degree, count in counts.items() if degree > 2),
        "longest_term": max(counts, default=0),
        "constraints": problem.num_constraints,
        "density": float(f"{2 * couplings / max(problem.n * (problem.n - 1), 1):.3g}"),
        "largest_degree": int(degrees.max(initial=0)),
        "whole_numbers": sizes.dtype.kind != "f",
        "smallest_magnitude": sizes.min(keepdims=True).item() if len(sizes) else None,
        "largest_magnitude": sizes.max(keepdims=True).item() if len(sizes) else None,
        "energy_offset": groups[0].coefficients.item() if 0 in counts else 0,
    }
