"""`coldspin info`."""

import numpy as np

from ..formats import format_of, read
from .common import AsJson, File, Format, Maximize, plain_errors, show


def info(
    file: File, format: Format = None, maximize: Maximize = None, as_json: AsJson = False
) -> None:
    """Describe a problem without solving it."""
    with plain_errors():
        problem = read(file, format, maximize)
        constant, linear, pairs = map(problem.model.of_degree, range(3))
        degrees = np.bincount(pairs.units.ravel())
        sizes = np.abs(np.concatenate([linear.coefficients, pairs.coefficients]))
        offset = sum(constant.coefficients.tolist())
        facts = {
            "format": format_of(file, format),
            "sense": "maximize" if problem.maximize else "minimize",
            "vartype": problem.vartype,
            "variables": problem.n,
            "linear_terms": len(linear.units),
            "couplings": len(pairs.units),
            "density": float(f"{2 * len(pairs.units) / max(problem.n * (problem.n - 1), 1):.3g}"),
            "largest_degree": int(degrees.max(initial=0)),
            "whole_numbers": problem.model.dtype.kind != "f",
            "smallest_magnitude": sizes.min(keepdims=True).item() if len(sizes) else None,
            "largest_magnitude": sizes.max(keepdims=True).item() if len(sizes) else None,
            "energy_offset": offset,
        }
        show(facts, as_json)
