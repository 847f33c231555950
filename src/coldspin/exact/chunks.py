"""An enumeration in chunks of Boltzmann weights, shared among threads."""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import numpy as np

from ..analysis.instance import Instance
from ..arrays import Array, reuse_freed_memory
from ..errors import InputError
from ..problem.coefficients import WIDE
from ..runtime.session import Session
from .enumerator import Energies, Enumerator, scan_seconds

R = TypeVar("R")

# Each takes a few minutes: with terms, and for a black box or a graph of expressions.
MAX_UNITS, MAX_EVALUATED_UNITS = 36, 26
# Enough to hide Python's part, and few enough to stay in the second-level cache.
_CHUNK_BLOCKS = 16
# Of the temperature: energies this small change no probability in its first twelve digits.
_RESOLUTION = 1e-12


def most_units(instance: Instance) -> int:
    return MAX_UNITS if instance.formula else MAX_EVALUATED_UNITS


def is_enumerable(instance: Instance) -> bool:
    return instance.count <= 2 ** most_units(instance)


def check_enumerable(instance: Instance, what: str, alternative: str) -> None:
    if not (instance.is_bits or is_enumerable(instance)):
        raise InputError(
            f"{what} would visit more than the limit of 2^{most_units(instance)} states, and "
            f"cannot finish. {alternative}, or clamp some variables."
        )
    if not is_enumerable(instance):
        n = instance.n
        raise InputError(
            f"{what} of {n} free variables would visit 2^{n} states and cannot finish; the limit "
            f"is {most_units(instance)} variables. {alternative}, or clamp some variables."
        )


def keeps_digits(instance: Instance, temperature: float, cancelling: bool) -> bool:
    """Return whether float64 sums of log-weights keep the terms that matter at a temperature.

    A huge cost only gives its states no weight. A huge gain, or any huge term if terms are
    `cancelling`, is shared by the likely states and would swamp the rest.
    """
    if instance.graph:
        return instance.graph.is_exact or instance.graph.outputs.size[0] < WIDE * temperature
    groups = instance.terms.groups
    largest = instance.terms.extremes[1]
    if not cancelling:
        largest = -min((float(group.coefficients.min()) for group in groups), default=0)
    return not instance.is_wide or largest < WIDE * temperature


def no_feasible_state() -> InputError:
    return InputError("No state meets all the constraints, so there is no distribution.")


def exponents(excess: Any, temperature: float) -> Array:
    """Return -excess / T, where infinities stand for weights of zero."""
    with np.errstate(over="ignore"):
        return np.asarray(excess, np.float64) / -temperature


class Chunks:
    """The states in chunks of `size`, named by their first number. A graph's last may be short."""

    def __init__(
        self,
        session: Session,
        temperature: float,
        instance: Instance | None = None,
        small: bool = False,
    ) -> None:
        reuse_freed_memory()
        instance = instance or session.instance
        self._session, self._enumerator = session, Enumerator(instance, _RESOLUTION * temperature)
        self._blocks = 1 if small or instance.box else min(_CHUNK_BLOCKS, self._enumerator.blocks)
        self.n, self.size = instance.n, self._blocks * self._enumerator.size
        self.bits, self.state_seconds = instance.numbered, self._enumerator.state_seconds
        self.is_bits, self.count = instance.is_bits, int(instance.count)
        if not self.is_bits:
            self.size = self._enumerator.size
        if instance.graph:
            self.state_seconds = 2 * scan_seconds(instance)

    def numbers(self, first: int) -> Array:
        return np.arange(first, min(first + self.size, self.count))

    def energies(self, first: int) -> Energies:
        if not self.is_bits:
            return self._enumerator.of_states(self.bits(self.numbers(first)))
        return self._enumerator.energies(first // self._enumerator.size + np.arange(self._blocks))

    def excess(self, first: int) -> tuple[Any, Array]:
        return self.energies(first).excess()

    def map(self, work: Callable[[int], R], firsts: list[int] | None = None) -> Iterator[R]:
        """Yield `work(first)` for the chunks in `firsts`, or for all."""
        every = range(0, self.count, self.size)
        return self._session.map(work, firsts or every, self.size * self.state_seconds)
