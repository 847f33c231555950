"""Boltzmann machines as scikit-learn estimators."""

# ruff: noqa: E402
from ..extras import require

require("sklearn")

from .boltzmann import BoltzmannMachine
from .classifier import BoltzmannClassifier
from .rbm import RBM
from .storage import load

__all__ = ["RBM", "BoltzmannClassifier", "BoltzmannMachine", "load"]
