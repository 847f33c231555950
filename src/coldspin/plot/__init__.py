"""Pictures on Matplotlib. Each function draws on `ax`, or on new axes, and returns them."""

# ruff: noqa: E402
from ..extras import require

require("matplotlib")

from .equilibrium import density_of_states, observable, probabilities
from .learning import filters, learning_curve
from .networks import cut, network
from .plans import gantt, routes
from .runs import mean_field, run

__all__ = [
    "cut",
    "density_of_states",
    "filters",
    "gantt",
    "learning_curve",
    "mean_field",
    "network",
    "observable",
    "probabilities",
    "routes",
    "run",
]
