"""The general Boltzmann machine."""

from dataclasses import replace
from typing import Any

from ..checks import choice, whole_number
from ..errors import InputError
from ..runtime.clock import Clock
from .batches import TrainingSet
from .estimator import LEARNING, MOST_EXACT
from .exact import enumerated_units, exact_size
from .generative import Generative
from .inference import Inference
from .phases import Phases
from .pseudolikelihood import Patterns, fit_visible
from .training import Plan, TrainingState
from .tuning import TUNING
from .wiring import Wiring

_QUICK_SIZE, _QUICK_HIDDEN = 2**18, 8
_MOST_EXACT_HIDDEN = 15
_PSEUDO = "pseudolikelihood"


class BoltzmannMachine(Generative):
    """Visible and hidden units that learn a distribution. NaN marks a missing value.

    Args:
        n_hidden: The number of hidden units.
        learning: "stochastic" takes means from annealed samples, "deterministic" from mean field,
            and "exact" from enumeration. "pseudolikelihood" needs no hidden units and whole rows.
            "auto" is exact where that is quick, else that one if it fits well, else stochastic.
        connectivity: "full", "restricted" (visible to hidden only), or a matrix of booleans over
            the visible and then the hidden units.
        categorical_features: The columns that hold categories: their names, their numbers, or a
            boolean for each. A frame's text and category columns need no mention, which
            scikit-learn spells "from_dtype".
        real_features: The columns that hold real numbers or counts, given in the same way. By
            default they are those with values other than bits, spins or grey levels.
        learning_rate: The size of a step. By default it follows from the machine.
        batch_size: Rows in a step; 100 by default.
        n_iter: Epochs. By default they fill the time limit, or else go on until the loss is flat.
        time_limit: The most seconds for `fit`.
        optimizer: "plain" is the textbook's rule, at a steady rate. "centred" measures units from
            their means, and its rate falls to zero by the end of `fit`. "adaptive" also scales each
            step. "auto" is "centred" if there is a learning rate, else "adaptive".
        weight_decay: The strength of the L2 penalty on the weights.
        l1: The strength of the L1 penalty on `couplings_`, which sets weak ones to zero.
        n_chains: Samples in each phase of a stochastic step.
        n_sweeps: The length of an anneal.
        verbose: Show progress on standard error.
        random_state: A seed or a NumPy generator.
    """

    _least_epochs, _least_steps = 6, 2000

    def __init__(
        self,
        n_hidden: int = 8,
        *,
        learning: str = "auto",
        connectivity: Any = "full",
        categorical_features: Any = None,
        real_features: Any = None,
        learning_rate: float | None = None,
        batch_size: int | None = None,
        n_iter: int | None = None,
        time_limit: float | None = None,
        optimizer: str = "auto",
        weight_decay: float | None = None,
        l1: float = 0.0,
        n_chains: int | None = None,
        n_sweeps: int | None = None,
        verbose: int = 0,
        random_state: Any = None,
    ) -> None:
        self.n_hidden, self.learning, self.connectivity = n_hidden, learning, connectivity
        self.learning_rate, self.batch_size, self.n_iter = learning_rate, batch_size, n_iter
        self.time_limit, self.optimizer, self.weight_decay = time_limit, optimizer, weight_decay
        self.l1, self.n_chains, self.n_sweeps = l1, n_chains, n_sweeps
        self.categorical_features, self.real_features = categorical_features, real_features
        self.verbose, self.random_state = verbose, random_state

    def _layout(self, inputs: int) -> tuple[Any, int, int]:
        return self.connectivity, 0, whole_number("n_hidden", self.n_hidden, 0)

    def _phases(
        self, wiring: Wiring, rows: TrainingSet, chains: int | None, sweeps: int | None
    ) -> Phases:
        learning = choice("learning", self.learning, (*LEARNING, _PSEUDO))
        size, hidden = exact_size(wiring, wiring.n_input_bits), wiring.n_linked_hidden
        if learning in ("auto", _PSEUDO):
            learning = "exact" if size <= _QUICK_SIZE and hidden <= _QUICK_HIDDEN else "stochastic"
        if learning == "exact" and (size > MOST_EXACT or hidden > _MOST_EXACT_HIDDEN):
            bits = enumerated_units(wiring, wiring.n_input_bits)
            raise InputError(
                f"Exact learning would visit 2^{bits:.0f} states at every step. The limit is about "
                "21 fully connected units, 16 of them hidden. "
                'Use learning="stochastic".'
            )
        return Phases(learning, MOST_EXACT * (learning == "exact"), chains or TUNING.chains, sweeps)

    def _rate_and_decay(self, wiring: Wiring, rows: int) -> tuple[float, float]:
        return min(0.6 / wiring.n**0.75, 0.1), 1e-4

    def _train(self, state: TrainingState, plan: Plan, rows: TrainingSet, clock: Clock) -> None:
        """Train the machine, by default trying the pseudo-likelihood first if no unit is hidden."""
        is_asked = self.learning == _PSEUDO
        by_default = self.learning == self.optimizer == "auto" and self.learning_rate is None
        suits = plan.cools and plan.epochs != 0 and (self.learning_ != "exact" or self.l1)
        tries = (is_asked or (by_default and suits)) and not state.machine.wiring.n_hidden
        patterns = Patterns.of(rows) if tries else None
        if is_asked and not (patterns and plan.cools):
            raise InputError(
                f'learning="{_PSEUDO}" needs n_hidden=0, rows with no gaps or grey levels, the '
                'default optimizer, and fit rather than partial_fit. Use learning="auto".'
            )
        if patterns:
            fresh, self.learning_ = state.working_copy(), _PSEUDO
            penalties = self.l1, self.weight_decay
            if fit_visible(state, rows, patterns, *penalties, plan.time_limit, clock) or is_asked:
                return
            self.learning_ = plan.phases.learning
            vars(state).update(vars(fresh))
        super()._train(state, plan, rows, clock)

    def _inference(self, tolerance: float, patterns: int = 1) -> Inference:
        if self.learning_ == "deterministic":
            return Inference(0, sweeps=self.n_sweeps or TUNING.sweeps)
        inference = super()._inference(tolerance, patterns)
        return replace(inference, budget=MOST_EXACT) if self.learning_ == "exact" else inference
