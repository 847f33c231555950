"""The two phases of Boltzmann learning, as one mixture with signed weights.

The slope of a weight is the weighted sum of the products of its two units.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from .arithmetic import logistic
from .chains import Chains
from .dropout import Dropout
from .inference import Inference, free_rows
from .machine import Machine
from .masking import GapWeights
from .modes import rough_log_partition
from .posterior import Mixture
from .sweeps import RandomKey, sweep
from .tuning import TUNING


class Contrast(NamedTuple):
    mixture: Mixture
    clamped_means: Array
    loss: float | None
    gap_errors: tuple[Array, Mixture] | None = None
    """The arguments of `GapWeights.step`."""
    logs: Array | None = None


@dataclass(frozen=True)
class Phases:
    """The phases' settings. `learning` may also be "persistent" (restricted, with no anneals).

    `sweeps` is None for defaults. A classifier's `generative` weighs ln P(inputs | category). The
    textbook's free phase anneals `afresh` in each step, where others carry their chains on. If it
    `is_brief`, the clamped phase has one short chain for each row, as with "persistent".
    """

    learning: str
    budget: float
    chains: int
    sweeps: int | None
    generative: float | None = None
    afresh: bool = False
    dropout: Dropout | None = None
    masked_share: float = 0.0
    is_brief: bool = False

    @property
    def samples(self) -> bool:
        """Whether the free phase has chains."""
        return self.learning in ("stochastic", "persistent") and self.generative is None

    def _inference(self, rows: int, key: RandomKey) -> Inference:
        sampled = key.branch(1) if self.learning == "stochastic" else None
        return Inference(
            self.budget, sampled, max(self.chains // rows, 4), self.sweeps or TUNING.sweeps
        )

    def of_labelled(
        self, machine: Machine, inputs: Array, labels: Array, key: RandomKey
    ) -> Contrast:
        """Contrast phases that both clamp the inputs, where the first also clamps the category."""
        count, posterior = len(inputs), self._inference(len(inputs), key)(machine, inputs)
        truth = labels[:, None] == np.arange(machine.wiring.n_categories)
        clamped = posterior.mixture(truth, TUNING.negligible)
        errors = posterior.mixture(truth - posterior.probabilities, 10 * TUNING.negligible)
        parts = [errors, *_dreamt(machine, clamped, count, self.generative, key)]
        loss = float(np.mean(np.logaddexp.reduce(posterior.logs, axis=1) - posterior.logs[truth]))
        return _contrast(parts, clamped, count, loss)

    def with_dropout(
        self,
        machine: Machine,
        gaps: GapWeights | None,
        inputs: Array,
        labels: Array,
        counted: Array | bool,
        strength: float,
        step: int,
        key: RandomKey,
    ) -> Contrast:
        """Do `of_labelled` with dropout. The generative term sees all units, in some steps only."""
        count, generator, spacing = len(inputs), key.generator(), TUNING.generative_spacing
        seen, is_masked, marks = inputs, np.zeros(count, bool), None
        if gaps is not None:
            seen, is_masked = gaps.masked(inputs, self.masked_share, generator)
            marks = gaps.marks(seen)
        shifts = 0.0 if gaps is None else marks @ gaps.weights
        errors, means, logs = (self.dropout or Dropout(0, 0)).errors(
            machine, seen, labels, strength, generator, shifts, counted
        )
        parts = [errors]
        if self.generative and step % spacing == 0:
            truth = labels[:, None] == np.arange(machine.wiring.n_categories)
            clamped = self._inference(count, key)(machine, inputs).mixture(truth, TUNING.negligible)
            parts += _dreamt(machine, clamped, count, spacing * self.generative, key)
        is_plain = ~is_masked & counted
        loss = -float(logs[range(count), labels][is_plain | ~is_plain.any()].mean())
        gap_errors = None if marks is None else (marks, _averaged([errors], count))
        return Contrast(_averaged(parts, count), means, loss, gap_errors, logs)

    def of_unlabelled(
        self, machine: Machine, inputs: Array, chains: Chains, due: list[int], key: RandomKey
    ) -> Contrast:
        """Contrast the clamped and free phases. `due` lists the layers of the chains that jump."""
        count, loss, inference = len(inputs), None, self._inference(len(inputs), key)
        if self.learning == "persistent" or (self.is_brief and self.samples):
            clamped = Mixture.even(_filled(machine, inputs, key.branch(1)), count)
        else:
            posterior = inference(machine, inputs)
            clamped = posterior.mixture(np.ones((count, 1)), TUNING.negligible)
        if due and self.samples:
            chains.observe(machine, _row_means(clamped, count), key.branch(4))
        elif due:
            chains.modes.follow(machine, _row_means(clamped, count))
        if self.learning == "exact":
            prior = inference(machine, np.full_like(inputs[:1], np.nan))
            free = prior.mixture(np.ones((1, 1)), TUNING.negligible)
            loss = float(prior.logs.item() - posterior.logs.mean())
        elif self.learning == "deterministic":
            # From the data: annealed from nothing, mean field would find one mode and no other.
            values = _row_means(clamped, count).copy()
            sweep(machine, values, np.ones(values.shape, bool), inference.sweeps, None)
            free = Mixture.even(values, 1)
        else:
            anneals = self.learning == "stochastic"
            if len(chains.states) != self.chains or (anneals and self.afresh):
                chains.anneal(
                    machine, self.chains, 2 * inference.sweeps if anneals else 1, key.branch(2)
                )
            sweeps = (1 if self.is_brief else None) if anneals else self.sweeps
            free = Mixture.even(chains.move(machine, due, sweeps, key.branch(3)), 1)
        parts = [clamped, free._replace(weights=-count * free.weights)]
        return _contrast(parts, clamped, count, loss)

    def loss(self, machine: Machine, inputs: Array, chains: Chains, key: RandomKey) -> float:
        """Quickly estimate the negative log-likelihood of these rows."""
        if machine.wiring.layered and not np.isnan(inputs).any():
            logs = -machine.free_energy(machine.wiring.inputs, inputs)
        else:
            logs = Inference(0, sweeps=4)(machine, inputs).logs
        if not len(chains.states):
            chains.modes.scout(machine, key)
        return rough_log_partition(machine, chains.modes, chains.states, key) - float(logs.mean())


def _contrast(parts: list[Mixture], clamped: Mixture, count: int, loss: float | None) -> Contrast:
    means = (clamped.weights / count).astype(np.float32) @ clamped.values
    return Contrast(_averaged(parts, count), means, loss)


def _averaged(parts: list[Mixture], count: int) -> Mixture:
    mixture = Mixture.joined(parts)
    return mixture._replace(weights=(mixture.weights / count).astype(np.float32))


def _dreamt(
    machine: Machine, clamped: Mixture, count: int, weight: float | None, key: RandomKey
) -> list[Mixture]:
    """Run contrastive divergence, which sets the inputs free for a moment from the data."""
    if not weight:
        return []
    dreams = _hardened(machine, _row_means(clamped, count).copy(), key.branch(2))
    free = np.ones(dreams.shape, bool)
    free[:, machine.wiring.categories] = False
    sweep(machine, dreams, free, 1, key.branch(3))
    awake = clamped._replace(weights=weight * clamped.weights)
    return [awake, Mixture.even(_softened(machine, dreams), -weight * count)]


def _softened(machine: Machine, values: Array) -> Array:
    """Set hidden units to their means where those are known, which is less noisy than samples."""
    if machine.wiring.layered:
        values[:, machine.wiring.hidden] = logistic(machine.fields(values, machine.wiring.hidden))
    return values


def _filled(machine: Machine, inputs: Array, key: RandomKey) -> Array:
    """Return the clamped rows, with samples in their gaps."""
    wiring, values = machine.wiring, free_rows(machine.wiring, inputs)
    free = np.isnan(values)
    np.copyto(values, machine.centres, where=free)
    values[:, wiring.hidden] = logistic(machine.fields(values, wiring.hidden))
    if not wiring.layered:
        sweep(machine, values, free, TUNING.gap_sweeps, key)
    elif (gaps := free[:, wiring.inputs]).any():
        for step in range(TUNING.gap_sweeps):
            if step:
                _hardened(machine, values, key.branch(step))
            drawn = key.draw(wiring.units, machine.fields(values, wiring.inputs), step)
            np.copyto(values[:, wiring.inputs], drawn, where=gaps)
            _softened(machine, values)
    return values


def _row_means(clamped: Mixture, count: int) -> Array:
    single = np.array_equal(clamped.owners, np.arange(count))
    return clamped.values if single else clamped.means(count).astype(np.float32)


def _hardened(machine: Machine, values: Array, key: RandomKey) -> Array:
    """Reverse `_softened`: draw the hidden units from their means, in place."""
    hidden = values[:, machine.wiring.hidden]
    hidden[:] = key.generator().random(hidden.shape, np.float32) < hidden
    return values
