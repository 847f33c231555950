"""What the estimators that learn a distribution share."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from ..arrays import LANES, Array
from ..checks import whole_number
from ..runtime.run import MAX_READS, check_reads
from .batches import TrainingSet
from .cells import SLACK
from .data import Data, checked_weights
from .equilibrium import draw, estimate
from .estimator import Estimator, draw_seed
from .gaps import GapInference
from .inference import CHEAP, Inference
from .sweeps import RandomKey
from .training import Plan
from .tuning import TUNING
from .wiring import Wiring


class Generative(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):  # type: ignore[misc]
    _spread = 0.3

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Learn the distribution of the rows of `X`. Ctrl-C leaves a usable model."""
        return self._fit(X, sample_weight, afresh=True, whole=True)

    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Go once through these rows, from the weights so far."""
        return self._fit(X, sample_weight, not self.__sklearn_is_fitted__(), whole=False)

    def _fit(self, X: Any, sample_weight: Any, afresh: bool, whole: bool) -> Self:
        with self._all_or_nothing():
            data = self._read_first(X, sample_weight) if afresh else self._read(X)
            weights = checked_weights(sample_weight, len(data))
            self._learn(TrainingSet(data, None, weights), afresh, whole)
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    @property
    def _n_features_out(self) -> int:
        return self.n_hidden_

    def transform(self, X: Any) -> Array:
        """Return the probability that each hidden unit is on."""
        data = self._read(X, unseen_are_gaps=True)
        return self._hidden_means(data).astype(data.float_type, copy=False)

    @property
    def _has_reals(self) -> bool:
        return bool(self._columns and self._columns.scales)

    def _plan(self, wiring: Wiring, rows: TrainingSet, whole: bool) -> Plan:
        plan = super()._plan(wiring, rows, whole)
        if not self._has_reals:
            return plan
        if self.weight_decay is None and plan.optimizer.kind != "plain":
            decay = TUNING.bin_decay * wiring.n_inputs / rows.size
            plan = replace(plan, optimizer=replace(plan.optimizer, decay=decay))
        chains = plan.phases.chains if self.n_chains else min(plan.phases.chains, 2 * LANES)
        plan = replace(plan, phases=replace(plan.phases, chains=chains, is_brief=True))
        steps = int(np.clip(TUNING.bin_work / wiring.sweep_cost, *TUNING.bin_steps))
        return plan.lasting(steps, TUNING.bin_epochs, rows.size)

    def _inference(self, tolerance: float, patterns: int = 1) -> Inference:
        return self._sampler(tolerance, patterns)

    def _sampler(self, tolerance: float, patterns: int = 1) -> GapInference:
        # Rows of a real table seldom share their gaps, and each pattern is enumerated apart.
        budget, is_rough = CHEAP / 32 if self._has_reals else CHEAP, self._has_reals
        common = budget, RandomKey(0, LANES), LANES, 4 * TUNING.sweeps, self._state.chains
        return GapInference(*common, tolerance, patterns, is_rough=is_rough)

    def _hidden_means(self, data: Data) -> Array:
        hidden, inference = self._machine.wiring.hidden, self._inference(TUNING.gap_errors[1])
        return self._for_each_row(data, lambda _, found: found.means()[:, hidden], inference).clip(
            0, 1
        )

    def score_samples(self, X: Any) -> Array:
        """Return each row's ln P, with hidden units and NaN summed out: a density in real columns.

        It is exact where that is cheap, and otherwise a repeatable estimate.
        """
        data, columns = self._read(X, unseen_are_gaps=True), self._columns
        usual = self._sampler(TUNING.gap_errors[1])
        inference = replace(usual, budget=4 * usual.budget, sweeps=2 * usual.sweeps, weighs=True)
        known = [~np.isnan(data.as_given(rows, np.float64)).all(axis=1) for rows in data.ranges()]
        logs, rows = np.zeros(len(data)), np.flatnonzero(np.concatenate(known))
        if len(rows):
            some = data if len(rows) == len(data) else replace(data, table=data.table[rows])
            found = self._for_each_row(some, lambda _, found: found.logs[:, 0], inference)
            # A row that holds all the weight could pass 1 by the error of an estimate.
            logs[rows] = np.minimum(found - self.log_partition_[0], 0)
        if columns is None or data.unseen is None:
            return logs
        # A new category is taken to be as likely as the rarest known one.
        rarest = np.minimum.reduceat(self._machine.centres[: data.n_units], columns.firsts)
        codes = data.codes(slice(None))
        strays = (np.abs(codes[:, columns.is_plain] - 0.5) > 0.5 + SLACK).sum(axis=1)
        logs += data.unseen @ np.log(rarest) + strays * np.log(TUNING.rarest)
        return logs + columns.log_densities(codes)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Return the mean of `score_samples`."""
        scores = self.score_samples(X)
        return float(np.average(scores, weights=checked_weights(sample_weight, len(scores))))

    @property
    def log_partition_(self) -> tuple[float, float]:
        """The pair of ln Z and its standard error, which is 0 if exact, computed on first use."""
        return estimate(self._machine, self._state.chains)

    def sample(self, n_samples: int = 1, *, random_state: Any = None) -> Any:
        """Draw rows like the data. For more control, give `to_problem()` to `coldspin.sample`."""
        machine, count = self._machine, whole_number("n_samples", n_samples, 1, MAX_READS)
        check_reads(count, machine.wiring.n)
        seed = draw_seed(self.random_state if random_state is None else random_state)
        bits = draw(machine, self._state.chains, count, seed)
        return self._as_rows(
            bits[:, machine.wiring.inputs].astype(np.int8), np.random.default_rng(seed)
        )

    def _as_rows(self, bits: Array, generator: np.random.Generator, like: Any = None) -> Any:
        """Make a table like the data, from states of the input units."""
        if (columns := self._columns) is None:
            return self._in_vartype(bits)
        codes = columns.with_drawn_values(columns.collapse(bits), generator)
        return self._as_table(self._in_vartype(codes), like)
