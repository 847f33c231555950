"""What the three estimators share: settings, fitting, completing and saving."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from ..arrays import LANES, Array
from ..checks import choice, finite_number, flag, positive_number, whole_number
from ..errors import InputError, Interrupted
from ..files import PathLike
from ..problem import Problem
from ..runtime.clock import Clock
from .batches import TrainingSet
from .cells import is_frame
from .columns import Columns
from .data import Data, first_data, in_fitted_order, later_data
from .inference import Inference, most_probable
from .machine import Machine
from .optimizer import Optimizer
from .phases import Phases
from .posterior import Posterior
from .storage import save
from .training import Plan, TrainingState, train
from .tuning import TUNING
from .units import BITS
from .wiring import MAX_UNITS, Wiring

LEARNING = "auto", "stochastic", "deterministic", "exact"
MOST_EXACT = 2**25
"""The largest `exact_size` that exact learning takes on."""

_COSTLY = {"weights_", "couplings_", "fields_", "filters_", "log_partition_", "h_samples_"}


def optional(check: Callable[..., Any], name: str, value: object, *bounds: int) -> Any:
    return None if value is None else check(name, value, *bounds)


def not_negative(name: str, value: object) -> float:
    if (number := finite_number(name, value)) < 0:
        raise InputError(f"{name} cannot be negative, but it is {number}.")
    return number


class Estimator(BaseEstimator, ABC):  # type: ignore[misc]
    _columns: Columns | None = None
    _least_epochs: int
    _least_steps: int
    _most_epochs = 18
    _spread: float

    categorical_features: Any
    real_features: Any
    learning_rate: float | None
    batch_size: int | None
    n_iter: int | None
    time_limit: float | None
    optimizer: str
    weight_decay: float | None
    n_chains: int | None
    n_sweeps: int | None
    verbose: int
    random_state: Any

    @abstractmethod
    def _layout(self, inputs: int) -> tuple[Any, int, int]:
        """Return the connectivity, and the numbers of category and hidden units."""

    @abstractmethod
    def _phases(
        self, wiring: Wiring, rows: TrainingSet, chains: int | None, sweeps: int | None
    ) -> Phases: ...

    @abstractmethod
    def _rate_and_decay(self, wiring: Wiring, rows: int) -> tuple[float, float]:
        """Return the default learning rate and weight decay."""

    @abstractmethod
    def _inference(self, tolerance: float, patterns: int = 1) -> Inference:
        """Return the fitted model's inference, with about this error and these patterns a row."""

    def __sklearn_is_fitted__(self) -> bool:
        return "_state" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        return tags

    def __dir__(self) -> list[str]:
        """Hide costly attributes, since a notebook evaluates every listed one."""
        names = (name for name in object.__dir__(self) if name not in _COSTLY)
        return [name for name in names if hasattr(self, name)]

    @property
    def _machine(self) -> Machine:
        check_is_fitted(self)
        return self._state.machine

    @property
    def weights_(self) -> Array:
        """The symmetric weights over bits: the inputs, any categories, then the hidden units."""
        return self._machine.symmetric()

    @property
    def biases_(self) -> Array:
        """The biases b in the energy -x'Wx / 2 - b'x over bits x, where W is `weights_`."""
        return self._machine.biases

    @property
    def couplings_(self) -> Array:
        """The weights W in the energy -s'Ws / 2 - h's over spins s, where h is `fields_`."""
        return self.weights_ / 4

    @property
    def fields_(self) -> Array:
        """The biases over spins. `Problem.from_weights` takes them with `couplings_`."""
        middle = np.full((1, self._machine.wiring.n), 0.5)
        return self._machine.fields(middle, slice(None))[0] / 2

    @property
    def categories_(self) -> dict[int, list[Any]]:
        """The values of each categorical column, by its number, in the order of their units."""
        check_is_fitted(self)
        return self._columns.categories if self._columns else {}

    @property
    def n_hidden_(self) -> int:
        """The number of hidden units."""
        return self._machine.wiring.n_hidden

    @property
    def filters_(self) -> Array:
        """The weights between the hidden and the input units, as [hidden unit, input unit]."""
        wiring, units = self._machine.wiring, np.arange(self._machine.wiring.n)
        return self._machine.between(units[wiring.hidden], units[wiring.inputs])

    @property
    def learning_curve_(self) -> Array:
        """The negative log-likelihood of the training rows by epoch, in nats for each row."""
        check_is_fitted(self)
        return np.array(self._state.curve)

    @property
    def n_iter_(self) -> int:
        """The number of epochs so far."""
        return len(self.learning_curve_)

    @contextmanager
    def _all_or_nothing(self) -> Iterator[None]:
        """Restore the estimator if an error occurs."""
        before = vars(self).copy()
        try:
            yield
        except Interrupted:
            raise
        except BaseException:
            self.__dict__ = before
            raise

    def _takes_levels(self) -> bool:
        return False

    def _read_first(self, X: Any, sample_weight: Any) -> Data:
        data = first_data(self, X, sample_weight, self._takes_levels())
        self._columns = data.columns
        return data

    def _read(self, X: Any, unseen_are_gaps: bool = False) -> Data:
        check_is_fitted(self)
        return later_data(self, X, self._columns, unseen_are_gaps)

    def _learn(self, rows: TrainingSet, afresh: bool, whole: bool) -> None:
        """Train for a `whole` run, or for one epoch at a steady rate."""
        clock, self.vartype_ = Clock(), rows.data.vartype
        state = self._begin(rows) if afresh else self._state.working_copy()
        plan, interrupted = self._plan(state.machine.wiring, rows, whole), False
        self.learning_ = plan.phases.learning
        try:
            self._train(state, plan, rows, clock)
        except KeyboardInterrupt:
            interrupted = True
        self._state: TrainingState = replace(state, machine=state.machine.as_type(np.float64))
        if interrupted:
            raise Interrupted(self)

    def _train(self, state: TrainingState, plan: Plan, rows: TrainingSet, clock: Clock) -> None:
        train(state, plan, rows, clock)

    def _begin(self, rows: TrainingSet) -> TrainingState:
        inputs, means = rows.data.n_units, rows.means()
        links, categories, hidden = self._layout(inputs)
        units = self._columns.units if self._columns else BITS
        wiring = Wiring.of(links, inputs, categories, hidden, units)
        if rows.labels is not None:
            counts = np.bincount(rows.labels, rows.weights / rows.weights.sum(), categories)
            means = np.append(means, (counts * rows.size + 0.5) / (rows.size + 1))
        seed = draw_seed(self.random_state)
        # Plain steps are slow to leave the saddle point at zero.
        spread = self._spread * (TUNING.plain_spread if self.optimizer == "plain" else 1)
        spread /= wiring.n_visible**0.5
        machine = Machine.new(wiring, means, spread, seed, self._hidden_odds(wiring))
        return TrainingState.new(machine, seed)

    def _hidden_odds(self, wiring: Wiring) -> float:
        """Return the hidden units' first log-odds."""
        return 0.0

    def _batch_size(self, wiring: Wiring, rows: int) -> int:
        return TUNING.batch_size

    def _plan(self, wiring: Wiring, rows: TrainingSet, whole: bool) -> Plan:
        rate = optional(positive_number, "learning_rate", self.learning_rate)
        kind = choice("optimizer", self.optimizer, ("auto", "adaptive", "centred", "plain"))
        kind = kind if kind != "auto" else "adaptive" if rate is None else "centred"
        own_rate, decay = self._rate_and_decay(wiring, rows.size)
        if self.weight_decay is not None or kind == "plain":
            decay = not_negative("weight_decay", self.weight_decay or 0)
        rate = rate or (own_rate if kind == "adaptive" else TUNING.given_rate) * (
            whole or TUNING.steady_share
        )
        size = optional(whole_number, "batch_size", self.batch_size, 1)
        size = size or self._batch_size(wiring, rows.size)
        epochs = optional(whole_number, "n_iter", self.n_iter, 0)
        limit = optional(positive_number, "time_limit", self.time_limit)
        least, batches = None, -(-rows.size // size)
        if not whole:
            epochs, limit = 1, None
        elif epochs is None and limit is None:
            least = max(self._least_epochs, self._least_steps // batches)
            epochs = max(self._most_epochs, TUNING.most_steps // batches)
        chains = optional(whole_number, "n_chains", self.n_chains, 1, 16 * MAX_UNITS // wiring.n)
        sweeps = optional(whole_number, "n_sweeps", self.n_sweeps, 1, 10**6)
        l1 = not_negative("l1", getattr(self, "l1", 0))
        return Plan(
            replace(self._phases(wiring, rows, chains, sweeps), afresh=kind == "plain"),
            Optimizer(kind, decay, l1, spins=self.vartype_ == "spin"),
            rate,
            cools=whole and kind != "plain",
            batch_size=size,
            epochs=epochs,
            least_epochs=least,
            time_limit=limit,
            verbose=bool(self.verbose),
        )

    def _for_each_row(
        self, data: Data, answer: Callable[[Array, Posterior], Array], inference: Inference
    ) -> Array:
        """Call `answer` on batches of inputs and their posterior, and join the results."""
        machine, answers = self._machine, []
        for rows in data.ranges():
            inputs = data.take(rows, np.float64)
            for piece in inference.pieces(machine.wiring, inputs):
                answers.append(answer(inputs[piece], inference(machine, inputs[piece])))
        return np.concatenate(answers)

    def _in_vartype(self, codes: Array) -> Array:
        if self.vartype_ != "spin":
            return codes
        return np.where(self._columns is None or self._columns.is_plain, 2 * codes - 1, codes)

    def _as_table(self, codes: Array, like: Any = None) -> Any:
        if self._columns is None:
            return codes
        if is_frame(like):
            return self._columns.decode(codes, like.columns, like)
        return self._columns.decode(codes, getattr(self, "feature_names_in_", None))

    def complete(self, X: Any, *, means: bool = False) -> Any:
        """Return a copy of `X` in which each gap has its value in the most probable whole pattern.

        With `means`, each gap has its own mean instead, or its own most probable category. So it
        has in a table with real columns, where bits are rounded unless `means` is set.
        A frame with categories or real columns comes back as a frame.
        """
        ordered, means = in_fitted_order(self, X), flag("means", means)
        data = self._read(ordered)
        codes = data.as_given(slice(None), np.float64).copy()
        if len(rows := np.flatnonzero(np.isnan(codes).any(axis=1))):
            some = replace(data, table=data.table[rows])
            found = self._estimates(some, means) if data.has_reals else self._pattern(some, means)
            codes[rows] = np.where(np.isnan(codes[rows]), self._in_vartype(found), codes[rows])
        table = self._as_table(codes, ordered)
        if ordered is X:
            return table
        return (
            table[X.columns]
            if is_frame(table)
            else table[:, ordered.columns.get_indexer(X.columns)]
        )

    def _input_means(self, data: Data, tolerance: float) -> Array:
        inputs, inference = self._machine.wiring.inputs, self._inference(tolerance)
        return self._for_each_row(
            data, lambda _, found: found.means(1e-9)[:, inputs].clip(0, 1), inference
        )

    def _pattern(self, data: Data, means: bool) -> Array:
        inference = self._inference(TUNING.gap_errors[1], LANES)

        def likeliest(inputs: Array, posterior: Posterior) -> Array:
            mixture = posterior.mixture(posterior.probabilities, 1e-4)
            return most_probable(self._machine, inputs, mixture, inference.key is not None)

        if means:
            values = self._input_means(data, TUNING.gap_errors[0])
        else:
            values = self._for_each_row(data, likeliest, inference)
        return self._columns.collapse(values) if self._columns else values

    def _estimates(self, data: Data, means: bool) -> Array:
        columns = self._columns
        assert columns is not None
        if columns.has_levels:
            centres = self._machine.centres[self._machine.wiring.inputs]
            values = np.broadcast_to(centres, (len(data), len(centres)))
        else:
            values = self._input_means(data, TUNING.gap_errors[1])
        codes = columns.estimates(data.codes(slice(None)), values)
        return codes if means else np.where(columns.is_plain, np.rint(codes), codes)

    def to_problem(self) -> Problem:
        """Return the machine's energy at a temperature of 1, in the vartype of its data.

        The labels count from 0: the features, any categories, then the hidden units.
        """
        problem = self._machine.to_problem()
        return problem.to_spin() if self.vartype_ == "spin" else problem

    def save(self, path: PathLike) -> None:
        """Write the model to a file that `coldspin.learn.load` reads. It holds no code."""
        check_is_fitted(self)
        save(self, path)


def draw_seed(random_state: Any) -> int:
    """Draw a seed. None stands for NumPy's global generator, as in scikit-learn."""
    if random_state is None or isinstance(random_state, np.random.RandomState):
        return int(check_random_state(random_state).randint(2**48, dtype=np.int64))
    if not isinstance(random_state, np.random.Generator):
        random_state = whole_number("random_state", random_state, 0)
    return int(np.random.default_rng(random_state).integers(2**48))
