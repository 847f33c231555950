"""The Boltzmann machine as a classifier."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy.special import log_softmax
from sklearn.base import ClassifierMixin
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, column_or_1d

from ..arrays import LANES, Array
from ..checks import choice, shown, whole_number
from ..errors import InputError
from ..runtime.clock import Clock
from .batches import TrainingSet
from .data import Data, checked_weights
from .dropout import Dropout
from .estimator import LEARNING, MOST_EXACT, Estimator, not_negative, optional
from .exact import exact_size
from .inference import CHEAP, Inference
from .masking import GapWeights, measure_trust, pooled_logs
from .phases import Phases
from .sweeps import RandomKey
from .training import Plan, TrainingState
from .tuning import TUNING
from .wiring import Wiring

_CONNECTIVITY = "auto", "full", "restricted"
_GENERATIVE = 0.1
# Each pattern of missing inputs is enumerated apart, which training affords on tiny machines only.
_TRAINING_BUDGET = 2**11
_QUICK_SIZE = 2**14


class BoltzmannClassifier(ClassifierMixin, Estimator):  # type: ignore[misc]
    """A classifier of input, hidden and category units. A NaN feature is left unclamped.

    Args:
        n_hidden: The number of hidden units. By default it follows from the data.
        learning: "stochastic", "deterministic" or "exact", as for `BoltzmannMachine`. Predictions
            use the same inference. "auto" is exact where that is quick, else deterministic.
        connectivity: "restricted" has no links between hidden units, so that the probabilities
            are exact and cheap at any size. "full" has them. A matrix of booleans gives the links
            over the inputs, categories and hidden units. "auto" is "full" for stochastic and
            deterministic learning, and otherwise "restricted".
        generative: The weight of ln P(inputs | category) beside ln P(category | inputs). It
            teaches the machine what missing inputs are like, and guards against overfitting. 0
            gives the textbook's rule. By default it is 0.1 for bits, and less for fractions.
        dropout: The share of the inputs and of the hidden units that each training row loses at
            random: one number for both, or a pair. It needs a restricted machine. By default `fit`
            has some from 64 inputs up, as far as the machine can still learn the rows.
        class_weight: A weight for each class in a dict, or "balanced" to give all the same total.
        categorical_features: As for `BoltzmannMachine`, like the settings below.
        real_features: The columns that hold real numbers or counts.
        learning_rate: The size of a step.
        batch_size: Rows in a step.
        n_iter: Epochs.
        time_limit: The most seconds for `fit`.
        optimizer: "auto", "adaptive", "centred" or "plain".
        weight_decay: The strength of the L2 penalty on the weights.
        n_chains: Samples for each category in a stochastic step.
        n_sweeps: The length of an anneal.
        verbose: Show progress on standard error.
        random_state: A seed or a NumPy generator.
    """

    _least_epochs, _least_steps = 15, 1500
    _spread = 1.0

    def __init__(
        self,
        n_hidden: int | None = None,
        *,
        learning: str = "auto",
        connectivity: Any = "auto",
        generative: float | None = None,
        dropout: Any = None,
        class_weight: Any = None,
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
        self.n_hidden, self.learning, self.connectivity = n_hidden, learning, connectivity
        self.generative, self.dropout, self.class_weight = generative, dropout, class_weight
        self.learning_rate, self.batch_size, self.n_iter = learning_rate, batch_size, n_iter
        self.time_limit, self.optimizer, self.weight_decay = time_limit, optimizer, weight_decay
        self.n_chains, self.n_sweeps = n_chains, n_sweeps
        self.categorical_features, self.real_features = categorical_features, real_features
        self.verbose, self.random_state = verbose, random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn the categories `y` of the rows of `X`. Ctrl-C leaves a usable model."""
        with self._all_or_nothing():
            data = self._read_first(X, sample_weight)
            self.classes_, labels = np.unique(_targets(y, len(data)), return_inverse=True)
            self._learn(self._weighted(data, labels, sample_weight), afresh=True, whole=True)
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Go once through these rows. The first call needs all the `classes`."""
        afresh = not self.__sklearn_is_fitted__()
        with self._all_or_nothing():
            if afresh and classes is None:
                raise InputError("classes must be passed on the first call to partial_fit.")
            if afresh:
                self.classes_ = np.unique(classes)
            elif classes is not None and not np.array_equal(np.unique(classes), self.classes_):
                raise InputError(f"classes must stay {shown(self.classes_.tolist())}.")
            data = self._read_first(X, sample_weight) if afresh else self._read(X)
            labels = self._numbers(_targets(y, len(data)), "y")
            self._learn(self._weighted(data, labels, sample_weight), afresh, whole=False)
        return self

    def _weighted(self, data: Data, labels: Array, sample_weight: Any) -> TrainingSet:
        weights, by_class = checked_weights(sample_weight, len(data)), self.class_weight
        if isinstance(by_class, dict):
            try:
                factors = compute_class_weight(by_class, classes=self.classes_, y=self.classes_)
            except (ValueError, TypeError) as error:
                raise InputError(f"class_weight does not fit: {error}") from None
            for factor in factors:
                not_negative("class_weight", factor)
            weights = weights * factors[labels]
        elif by_class is not None:
            choice("class_weight", by_class, ("balanced",))
            totals = np.bincount(labels, weights)
            weights = weights * totals[totals > 0].mean() / np.where(totals, totals, 1)[labels]
        return TrainingSet(data, labels, weights)

    def predict(self, X: Any, exclude: Any = None) -> Array:
        """Return the most probable category of each row. See `predict_proba` for `exclude`."""
        best = self.predict_log_proba(X, exclude).argmax(axis=1)
        return self.classes_[best]

    def predict_proba(self, X: Any, exclude: Any = None) -> Array:
        """Return the probability of each of `classes_`.

        `exclude` lists categories that are clamped off, or is a boolean [row, category] array.
        """
        return np.exp(self.predict_log_proba(X, exclude))

    def predict_log_proba(self, X: Any, exclude: Any = None) -> Array:
        """Return the logarithm of `predict_proba`."""
        data = self._read(X, unseen_are_gaps=True)
        excluded = self._excluded(exclude, len(data))
        if (gaps := self._state.gaps) is None:
            logs = self._for_each_row(data, lambda _, posterior: posterior.logs, self._inference(0))
        else:
            parts = (data.take(rows, np.float64) for rows in data.ranges())
            logs = np.concatenate([pooled_logs(self._machine, gaps, part) for part in parts])
        return log_softmax(np.where(excluded, -np.inf, logs), axis=1)

    def _numbers(self, labels: Iterable[Any], source: str) -> Array:
        numbers = {label: number for number, label in enumerate(self.classes_)}
        try:
            return np.fromiter(map(numbers.__getitem__, labels), np.intp)
        except KeyError as error:
            raise InputError(
                f"{source} holds {shown(error.args[0])}, which is not among the classes "
                f"{shown(self.classes_.tolist())}."
            ) from None

    def _excluded(self, exclude: Any, rows: int) -> Array:
        excluded = np.zeros((1, len(self.classes_)), bool)
        if np.ndim(exclude) == 2:
            excluded, shape = np.asarray(exclude), (rows, len(self.classes_))
            if excluded.dtype != bool or excluded.shape != shape:
                raise InputError(f"exclude must be a list of classes, or {shape} booleans.")
        elif exclude is not None:
            many = isinstance(exclude, Iterable) and not isinstance(exclude, str)
            excluded[0, self._numbers(exclude if many else [exclude], "exclude")] = True
        if excluded.all(axis=1).any():
            raise InputError("exclude rules out every class. Leave at least one for each row.")
        return excluded

    @property
    def _may_mask(self) -> bool:
        """Whether the settings allow learning from masked inputs."""
        is_named = isinstance(self.connectivity, str) and self.connectivity != "full"
        return is_named and self.learning == "auto" and self.optimizer != "plain"

    def _takes_levels(self) -> bool:
        """Tell whether real columns get levels, not bins. Levels have no distribution to learn."""
        return self._may_mask and not self.generative

    def _masks(self, inputs: int) -> bool:
        """Tell whether training makes gaps to learn from. A tiny machine sums gaps out instead."""
        if (columns := self._columns) is None:
            return self._may_mask and inputs > TUNING.tiny_bits
        bits = np.log2(np.maximum(columns.widths, 2)).sum()
        return self._may_mask and (bool(columns.scales) or bits > TUNING.tiny_bits)

    def _is_table(self, inputs: int) -> bool:
        """Tell whether the defaults for a table apply, and not those for an image or a puzzle."""
        return self._masks(inputs) and (self._columns is not None or inputs < TUNING.wide_inputs)

    def _is_wide(self, wiring: Wiring) -> bool:
        """Tell whether the defaults for many inputs apply, which suit the default steps only."""
        steps = self.learning_rate is None and self.optimizer in ("auto", "adaptive")
        is_wide = wiring.n_inputs >= TUNING.wide_inputs and not self._is_table(wiring.n_inputs)
        return steps and self._can_drop(wiring) and is_wide

    def _can_drop(self, wiring: Wiring) -> bool:
        restricted = wiring.links.shape == (wiring.n_visible, wiring.n - wiring.n_inputs)
        return restricted and wiring.n_hidden > 0 and self.learning in ("auto", "exact")

    def _layout(self, inputs: int) -> tuple[Any, int, int]:
        links = self.connectivity
        if isinstance(links, str) and choice("connectivity", links, _CONNECTIVITY) == "auto":
            links = "full" if self.learning in ("stochastic", "deterministic") else "restricted"
        hidden = optional(whole_number, "n_hidden", self.n_hidden, 0)
        if hidden is None and not isinstance(links, str):
            hidden = (
                max(np.shape(links)[0] - inputs - len(self.classes_), 0) if np.ndim(links) else 0
            )
        elif hidden is None and self._is_table(inputs):
            hidden = max(TUNING.table_hidden, min(8 * len(self.classes_), 512))
        elif hidden is None:
            most = 8 if self.learning == "exact" else 32
            most = int(np.clip(4 * inputs // 3, 512, 1024)) if links == "restricted" else most
            hidden = min(8 * inputs, most)
        return links, len(self.classes_), hidden

    def _begin(self, rows: TrainingSet) -> TrainingState:
        state = super()._begin(rows)
        if self._masks(rows.data.n_units):
            state.gaps = GapWeights.new(state.machine, rows.data.widths)
        return state

    def _train(self, state: TrainingState, plan: Plan, rows: TrainingSet, clock: Clock) -> None:
        if state.gaps and rows.labels is not None:
            state.gaps.counts[:] += np.bincount(rows.labels, rows.weights, len(self.classes_))
        is_tried = plan.cools and plan.epochs != 0 and not self._is_table(rows.data.n_units)
        if not (state.gaps and is_tried and rows.is_redundant):
            return super()._train(state, plan, rows, clock)
        limit = plan.time_limit and plan.time_limit * (1 - TUNING.balance_time)
        super()._train(state, replace(plan, time_limit=limit), rows, clock)
        work = state.steps * min(plan.batch_size, rows.size) * state.machine.weights.size
        return measure_trust(state.machine, state.gaps, rows, TUNING.trust_work * work)

    def _phases(
        self, wiring: Wiring, rows: TrainingSet, chains: int | None, sweeps: int | None
    ) -> Phases:
        learning = choice("learning", self.learning, LEARNING)
        size = float(exact_size(wiring, 0)) if wiring.n_linked_hidden else 0
        if learning == "auto":
            learning = "exact" if size <= _QUICK_SIZE else "deterministic"
        if learning == "exact" and size > MOST_EXACT / 16:
            raise InputError(
                f"Exact learning would visit 2^{wiring.n_linked_hidden} hidden states for each row "
                'and category. Use connectivity="restricted", or fewer hidden units.'
            )
        budget = max(size, _TRAINING_BUDGET) if learning == "exact" else 0
        share = optional(not_negative, "generative", self.generative)
        if self._columns and self._columns.has_levels:
            share = 0
        elif share is None:
            # Bits vary more than fractions do, so this term would shrink the weights to explain it.
            share = _GENERATIVE * (1 - rows.greyness()) ** 3
        masked = TUNING.masked_shares[not self._is_table(wiring.n_inputs)]
        chains, dropout = chains or TUNING.chains, self._dropout(wiring)
        return Phases(learning, budget, chains, sweeps, share, dropout=dropout, masked_share=masked)

    def _dropout(self, wiring: Wiring) -> Dropout | None:
        if (given := self.dropout) is None:
            return Dropout(*TUNING.dropout, adapts=True) if self._is_wide(wiring) else None
        pair = given if isinstance(given, tuple | list) else (given, given)
        shares = [not_negative("dropout", share) for share in pair]
        if len(shares) != 2 or max(shares) >= 1:
            raise InputError(
                f"dropout must be a share below 1, or a pair of them for the inputs and the hidden "
                f"units, not {shown(given)}."
            )
        if any(shares) and not self._can_drop(wiring):
            raise InputError(
                'dropout needs hidden units, connectivity="restricted" and exact learning.'
            )
        return Dropout(shares[0], shares[1]) if any(shares) else None

    def _hidden_odds(self, wiring: Wiring) -> float:
        return TUNING.hidden_odds * (self._is_wide(wiring) or self._is_table(wiring.n_inputs))

    def _batch_size(self, wiring: Wiring, rows: int) -> int:
        is_long = self._is_wide(wiring) and rows > TUNING.long_epoch
        return TUNING.batch_size * (1 + is_long)

    def _plan(self, wiring: Wiring, rows: TrainingSet, whole: bool) -> Plan:
        plan = super()._plan(wiring, rows, whole)
        # Neither the last steps nor dropout's strength would outlast a call of `partial_fit`.
        if not whole and self.dropout is None:
            return replace(plan, phases=replace(plan.phases, dropout=None))
        if whole and self._is_table(wiring.n_inputs):
            # A changing decay hides whether the loss is flat, so the length is fixed.
            plan = plan.lasting(TUNING.table_steps, TUNING.table_epochs, rows.size)
            if self.weight_decay is None:
                optimizer = replace(plan.optimizer, widths=rows.data.widths)
                return replace(plan, optimizer=optimizer, calibrates=True)
        if whole and self._is_wide(wiring) and self._masks(wiring.n_inputs):
            overfits = rows.size < TUNING.few_rows and not (rows.greyness() or rows.is_redundant)
            plan = replace(plan, calibrates=overfits and self.weight_decay is None)
        momentum = TUNING.momentum * (whole and self._is_wide(wiring))
        return replace(plan, optimizer=replace(plan.optimizer, momentum=momentum))

    def _rate_and_decay(self, wiring: Wiring, rows: int) -> tuple[float, float]:
        if self._is_table(wiring.n_inputs):
            return TUNING.table_rate, min(TUNING.first_decay / rows, 3e-4)
        least = 0 if self._is_wide(wiring) else 1e-5  # Dropout does its work.
        return min(0.8 / wiring.n**0.5, 0.05), min(max(0.15 / rows, least), 1e-4)

    def _inference(self, tolerance: float, patterns: int = 1) -> Inference:
        sweeps = self.n_sweeps or TUNING.sweeps
        if self.learning_ == "exact":
            return Inference(max(CHEAP, float(exact_size(self._machine.wiring, 0))), sweeps=sweeps)
        key = RandomKey(0, LANES) if self.learning_ == "stochastic" else None
        return Inference(0, key, sweeps=sweeps)


def _targets(given: Any, rows: int) -> Array:
    try:
        if given is None:
            raise ValueError("The classifier requires y to be passed, but the target y is None.")
        labels = check_array(given, ensure_2d=False, dtype=None, input_name="y")
        check_classification_targets(labels := column_or_1d(labels, warn=True))
    except ValueError as error:
        raise InputError(str(error)) from None
    if len(labels) != rows:
        raise InputError(f"X has {rows} rows, but y has {len(labels)}.")
    return labels
