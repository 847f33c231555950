"""The loop over epochs and batches."""

import itertools
import math
from contextlib import nullcontext
from copy import deepcopy
from dataclasses import dataclass, field, replace

import numpy as np

from ..arrays import Array, reuse_freed_memory
from ..errors import Diverged
from ..runtime.clock import Clock
from ..runtime.progress import show_progress
from .balance import are_stuck, balance
from .batches import TrainingSet
from .calibration import Calibration
from .chains import Chains
from .machine import Machine
from .masking import GapWeights
from .optimizer import Optimizer, new_squares
from .phases import Phases
from .sweeps import RandomKey
from .tuning import TUNING

_CHECK_STEPS = 64


@dataclass
class TrainingState:
    """All that a further `partial_fit` needs."""

    machine: Machine
    seed: int
    squares: Array
    chains: Chains
    steps: int = 0
    curve: list[float] = field(default_factory=list)
    gaps: GapWeights | None = None

    @classmethod
    def new(cls, machine: Machine, seed: int) -> "TrainingState":
        return cls(machine, seed, new_squares(machine), Chains.none(machine.wiring.n))

    def working_copy(self) -> "TrainingState":
        machine, chains = self.machine.as_type(np.float32), deepcopy(self.chains)
        squares, gaps = self.squares.copy(), deepcopy(self.gaps)
        return replace(
            self, machine=machine, squares=squares, chains=chains, curve=self.curve[:], gaps=gaps
        )


@dataclass(frozen=True)
class Plan:
    """A run that ends after `epochs` or `time_limit`. If it `cools`, its rate falls to 0 by then.

    With `least_epochs`, it ends sooner once the loss has stopped falling.
    """

    phases: Phases
    optimizer: Optimizer
    rate: float
    cools: bool
    batch_size: int
    epochs: int | None
    least_epochs: int | None
    time_limit: float | None
    verbose: bool
    calibrates: bool = False

    def lasting(self, steps: int, epochs: int, rows: int) -> "Plan":
        """Plan for the longer of `steps` and `epochs`, unless the user has set the length."""
        epochs = max(math.ceil(steps / math.ceil(rows / self.batch_size)), epochs)
        return replace(self, epochs=epochs, least_epochs=None) if self.least_epochs else self

    @property
    def balances(self) -> bool:
        return self.cools and self.phases.samples

    def rate_at(self, fraction: float) -> float:
        if not self.cools:
            return self.rate
        start, (high, low) = TUNING.tail_start, TUNING.tail_rates
        if fraction < start:
            return self.rate * float(np.interp(fraction, [TUNING.cooling_start, start], [1, high]))
        return self.rate * high * (low / high) ** ((fraction - start) / (1 - start))


@dataclass
class _Passing:
    """What lasts for one run only: the last steps, and the strengths of decay and dropout."""

    last_steps: Array
    calibration: Calibration | None
    strength: float = 0.0


def train(state: TrainingState, plan: Plan, rows: TrainingSet, clock: Clock) -> None:
    reuse_freed_memory()
    batches, epochs, note = -(-rows.size // plan.batch_size), plan.epochs or np.inf, ""
    passing = _Passing(
        new_squares(state.machine), Calibration.of(rows) if plan.calibrates else None
    )
    nats = TUNING.flat_nats[rows.labels is not None]
    spacing = int(np.clip(batches // TUNING.jumps_in_epoch, *TUNING.jump_spacing))
    spacing = TUNING.brief_spacing if plan.phases.is_brief else spacing
    seconds = (plan.time_limit or np.inf) * (1 - TUNING.balance_time * plan.balances)
    if rows.labels is None:
        probe = seed_modes(state, rows)[: TUNING.probe_rows // (8 if plan.phases.is_brief else 1)]
    bar = show_progress("training") if plan.verbose else nullcontext()
    with bar as report, np.errstate(over="ignore", invalid="ignore"):
        for epoch in itertools.count() if plan.epochs is None else range(plan.epochs):
            order, losses = rows.epoch(np.random.default_rng([state.seed, state.steps])), []
            for number, batch in enumerate(np.array_split(order, batches)):
                by_time = clock.elapsed / seconds
                fraction = max(by_time, (epoch + number / batches) / epochs)
                if fraction >= 1 and (epoch or number):
                    break
                losses.append(_step(state, passing, plan, rows, batch, fraction, spacing))
                # A step at such a rate can overflow before the next regular check.
                if number % _CHECK_STEPS == 0 or plan.rate > 1:
                    _check(state, plan)
                if report is not None:
                    report(min(fraction, 0.999), clock.elapsed, note)
            if not losses:
                break
            if losses[0] is None:
                key = RandomKey(state.seed).branch(-state.steps)
                losses = [plan.phases.loss(state.machine, probe, state.chains, key)]
            state.curve.append(float(np.mean(np.array(losses))))
            note = f"epoch {len(state.curve)}, loss {state.curve[-1]:.4g}"
            ending = round((epoch + 1) / TUNING.cooling_start)
            if (
                plan.least_epochs
                and plan.least_epochs <= ending < epochs
                and _is_flat(state.curve, nats)
            ):
                epochs = ending
        _check(state, plan)
        if plan.optimizer.l1 and plan.cools:
            weights = state.machine.weights
            change = np.where(np.abs(weights) < TUNING.pruned_weight, -weights, 0)
            weights += change
            state.machine.keep_fields_at(state.machine.centres, change)
        if plan.balances and state.steps >= (
            TUNING.bin_steps[0] if plan.phases.is_brief else TUNING.balance_steps
        ):
            _balance(state, plan, min(plan.batch_size, rows.size), clock)
        if report is not None:
            report(1, clock.elapsed, note)


def _balance(state: TrainingState, plan: Plan, batch: int, clock: Clock) -> None:
    machine, chains, key = state.machine, state.chains, RandomKey(state.seed)
    # A table's chains mostly mix by themselves, and else short anneals can weigh its modes.
    if are_stuck(machine, chains, key) if plan.phases.is_brief else chains.have_jumped(machine):
        work = TUNING.balance_work * state.steps * batch
        work *= min(((plan.time_limit or np.inf) - clock.elapsed) / clock.elapsed, 1)
        balance(machine, chains.modes, key, lambda sweeps: sweeps <= work, not plan.phases.is_brief)


def seed_modes(state: TrainingState, rows: TrainingSet) -> Array:
    """Seed the modes, and return the rows used, which are fewer if they are long."""
    count = min(TUNING.opening_rows, 2**20 // rows.data.n_units + TUNING.components)
    inputs = rows.data.take(rows.some(count))
    most = TUNING.brief_components if rows.data.has_reals else TUNING.components
    state.chains.modes.seed(state.machine, inputs, RandomKey(state.seed), most)
    return inputs


def _is_flat(curve: list[float], nats: float) -> bool:
    """Tell whether the last doubling of the epochs gained next to nothing."""
    if (count := len(curve)) < 2:
        return False
    before, now = (np.median(curve[3 * end // 4 : end]) for end in (count // 2, count))
    return bool(before - now < TUNING.flat_share * abs(now) + nats)


def _step(
    state: TrainingState,
    passing: _Passing,
    plan: Plan,
    rows: TrainingSet,
    batch: Array,
    fraction: float,
    spacing: int,
) -> float | None:
    machine, step = state.machine, state.steps
    rate, optimizer = plan.rate_at(fraction), plan.optimizer
    key, inputs = RandomKey(state.seed).branch(step), rows.data.take(batch)
    if passing.calibration:
        optimizer = replace(optimizer, decay=passing.calibration.decay)
    if rows.labels is None:
        due = state.chains.due(machine, step, spacing)
        contrast = plan.phases.of_unlabelled(machine, inputs, state.chains, due, key)
    elif plan.phases.dropout or state.gaps:
        labels, held = rows.labels[batch], np.zeros(len(batch), bool)
        if passing.calibration and fraction < TUNING.held_until:
            held = passing.calibration.is_held[batch]
        contrast = plan.phases.with_dropout(
            machine, state.gaps, inputs, labels, ~held, passing.strength, step, key
        )
        if passing.calibration and contrast.logs is not None:
            passing.calibration.observe(contrast.logs, labels, held)
        if dropout := plan.phases.dropout:
            classes = machine.wiring.n_categories
            passing.strength = dropout.next_strength(passing.strength, contrast.loss or 0, classes)
        if state.gaps and contrast.gap_errors:
            state.gaps.step(*contrast.gap_errors, optimizer.pace(step + 1, rate, optimizer.decay))
    else:
        contrast = plan.phases.of_labelled(machine, inputs, rows.labels[batch], key)
    optimizer.step(machine, contrast, (state.squares, passing.last_steps), step, rate)
    state.steps += 1
    return contrast.loss


def _check(state: TrainingState, plan: Plan) -> None:
    machine = state.machine
    largest = np.abs(machine.weights).max(initial=0)
    if not (largest <= TUNING.largest_weight and np.abs(machine.biases).max() < 1e6):
        raise Diverged(
            f"Training diverged within {state.steps} steps: the weights have reached "
            f"{largest:.3g}. Lower learning_rate from {plan.rate:g}, or leave it out."
        )
