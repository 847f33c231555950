"""The restricted Boltzmann machine."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..arrays import Array
from ..checks import whole_number
from ..errors import InputError
from ..problem.coefficients import finite_array
from .arithmetic import logistic, product
from .batches import TrainingSet
from .data import Data, in_fitted_order
from .equilibrium import draw
from .estimator import draw_seed
from .exact import exact_size
from .generative import Generative
from .machine import Machine
from .phases import Phases
from .training import TrainingState
from .tuning import TUNING
from .wiring import Wiring

_TINY = 2**15


class RBM(Generative):
    """A drop-in for scikit-learn's BernoulliRBM, trained by persistent contrastive divergence.

    A tiny one learns exactly. `score_samples` is the log-likelihood, not a pseudo-likelihood.

    Args:
        n_components: The number of hidden units.
        categorical_features: As for `BoltzmannMachine`.
        real_features: As for `BoltzmannMachine`.
        learning_rate: As in BernoulliRBM, but it falls to zero by the end of `fit`. By default
            the steps are scaled to the problem.
        batch_size: Rows in a step; 100 by default.
        n_iter: Epochs. By default they fill the time limit, or else go on until the loss is flat.
        time_limit: The most seconds for `fit`.
        optimizer: As for `BoltzmannMachine`.
        weight_decay: The strength of the L2 penalty on the weights.
        n_chains: The number of persistent chains; by default the batch size.
        n_sweeps: Gibbs sweeps of the chains in a step; 1 by default.
        verbose: Show progress on standard error.
        random_state: A seed or a NumPy generator.
    """

    _least_epochs, _least_steps, _most_epochs = 15, 2000, 12

    def __init__(
        self,
        n_components: int = 256,
        *,
        categorical_features: Any = None,
        real_features: Any = None,
        learning_rate: float | None = None,
        batch_size: int | None = None,
        n_iter: int | None = None,
        time_limit: float | None = None,
        optimizer: str = "auto",
        weight_decay: float | None = None,
        n_chains: int | None = None,
        n_sweeps: int | None = None,
        verbose: int = 0,
        random_state: Any = None,
    ) -> None:
        self.n_components = n_components
        self.learning_rate, self.batch_size, self.n_iter = learning_rate, batch_size, n_iter
        self.time_limit, self.optimizer, self.weight_decay = time_limit, optimizer, weight_decay
        self.n_chains, self.n_sweeps = n_chains, n_sweeps
        self.categorical_features, self.real_features = categorical_features, real_features
        self.verbose, self.random_state = verbose, random_state

    def _layout(self, inputs: int) -> tuple[Any, int, int]:
        return "restricted", 0, whole_number("n_components", self.n_components, 0)

    def _phases(
        self, wiring: Wiring, rows: TrainingSet, chains: int | None, sweeps: int | None
    ) -> Phases:
        exact = (
            chains is None and sweeps is None and exact_size(wiring, wiring.n_input_bits) <= _TINY
        )
        chains = chains or self.batch_size or TUNING.batch_size
        return Phases("exact" if exact else "persistent", _TINY, chains, sweeps)

    def _rate_and_decay(self, wiring: Wiring, rows: int) -> tuple[float, float]:
        return min(0.7 / wiring.n_inputs**0.5 / (wiring.n_hidden + 1) ** 0.3, 0.1), 1e-4

    def _hidden_means(self, data: Data) -> Array:
        """Find the hidden means by one product if nothing is missing."""
        weights: Array = self._machine.weights.astype(data.float_type)
        means: Array = np.empty((len(data), self.n_hidden_), data.float_type)
        for rows in data.ranges():
            means[rows] = product(data.take(rows, data.float_type), weights)
        means += self.intercept_hidden_
        if np.isnan(means).any():
            return super()._hidden_means(data)
        return logistic(means)

    def _assign(self, name: str, values: Any) -> None:
        """Put a new machine in place. Without a fit, biases wait for the weights' shape."""
        values = finite_array(values, name)
        if name == "components_" and (values.ndim != 2 or not values.shape[1]):
            raise InputError(f"components_ must be [hidden unit, feature], not {values.shape}.")
        fitted = self.__sklearn_is_fitted__()
        if name == "components_" and not (fitted and values.shape == self.components_.shape):
            if self._columns is not None:
                raise InputError(f"components_ must keep the shape {self.components_.shape}.")
            hidden, inputs = values.shape
            machine = Machine.new(
                Wiring.of("restricted", inputs, 0, hidden), np.full(inputs, 0.5), 0, 0
            )
            self._state = TrainingState.new(machine, draw_seed(self.random_state))
            self.n_features_in_, self.learning_ = inputs, "persistent"
            self.vartype_ = self.vartype_ if fitted else "binary"
        elif not fitted:
            self._waiting = {**getattr(self, "_waiting", {}), name: values}
            return
        for part, array in (self.__dict__.pop("_waiting", {}) | {name: values}).items():
            if array.shape != (shape := getattr(self, part).shape):
                raise InputError(f"{part} must have shape {shape}, not {array.shape}.")
            self._state = replace(self._state, machine=self._machine.as_type(np.float64))
            getattr(self, part)[:] = array

    @property
    def components_(self) -> Array:
        """The weights, as [hidden unit, feature]."""
        return self._machine.weights.T

    @components_.setter
    def components_(self, values: Array) -> None:
        self._assign("components_", values)

    @property
    def intercept_visible_(self) -> Array:
        """The biases of the features."""
        return self._machine.biases[self._machine.wiring.inputs]

    @intercept_visible_.setter
    def intercept_visible_(self, values: Array) -> None:
        self._assign("intercept_visible_", values)

    @property
    def intercept_hidden_(self) -> Array:
        """The biases of the hidden units."""
        return self._machine.biases[self._machine.wiring.hidden]

    @intercept_hidden_.setter
    def intercept_hidden_(self, values: Array) -> None:
        self._assign("intercept_hidden_", values)

    @property
    def h_samples_(self) -> Array:
        """The hidden units of the persistent chains, or of exact samples if there are none."""
        hidden, chains = self._machine.wiring.hidden, self._state.chains.states
        if self.learning_ == "exact":
            count = self.batch_size or TUNING.batch_size
            chains = draw(self._machine, self._state.chains, count, 0)
        return chains[:, hidden].astype(np.float64)

    def gibbs(self, v: Any) -> Any:
        """Take one step of Gibbs sampling from a row or rows of visible values."""
        single = np.ndim(v) == 1
        rows = [v] if single else in_fitted_order(self, v)
        means = self._hidden_means(self._read(rows))
        if not hasattr(self, "random_state_"):
            self.random_state_ = np.random.default_rng(draw_seed(self.random_state))
        hidden = self.random_state_.random(means.shape) < means
        odds = hidden @ self.components_ + self.intercept_visible_
        bits = self._machine.wiring.units.draw(odds, self.random_state_.logistic(size=odds.shape))
        table = self._as_rows(bits, self.random_state_, rows)
        return np.asarray(table)[0] if single else table
