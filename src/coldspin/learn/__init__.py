"""Boltzmann machines as scikit-learn estimators."""

from ..extras import require

require("sklearn")

from .boltzmann import BoltzmannMachine  # noqa: E402
from .classifier import BoltzmannClassifier  # noqa: E402
from .rbm import RBM  # noqa: E402
from .storage import load  # noqa: E402

__all__ = ["RBM", "BoltzmannClassifier", "BoltzmannMachine", "load"]
