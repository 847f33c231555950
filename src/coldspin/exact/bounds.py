"""Lower bounds on the energy."""

import numpy as np

from ..analysis.instance import Instance
from ..arrays import chunks


def termwise_bound(instance: Instance) -> int | None:
    """Return the energy if every term took its lowest value, or None for inexact real sums."""
    if (graph := instance.graph) is not None:
        return int(graph.form_bounds(np.array([graph.objective]))[0][0]) if graph.is_whole else None
    if (model := instance.terms).dtype.kind == "f":
        return None
    bound = 0
    for group in model.groups:
        for values in chunks(group.coefficients):
            if group.degree:
                values = -np.abs(values) if model.vartype == "spin" else np.minimum(values, 0)
            bound += int(values.sum())
    return bound
