"""The exact Boltzmann distribution, by enumeration."""

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array, numbered_bits
from ..checks import positive_number, strict_keywords
from ..errors import InputError
from ..exact.chunks import Chunks, check_enumerable, exponents, no_feasible_state
from ..exact.enumerator import Energies
from ..problem import Problem
from ..runtime.session import Session, open_session

MAX_LISTED_UNITS = 24
_MAX_LISTED_VALUES = 2**31


class _Sums(NamedTuple):
    """Sums over some states: their lowest energy and, with weights exp(-x) for x = (E - lowest) /
    T, the total weight, x's mean and variance, and the mean products of 1 and the bits."""

    lowest: float
    weight: float
    mean: float
    variance: float
    products: Array

    def rebased(self, lowest: float, temperature: float) -> "_Sums":
        shift = -float(exponents(float(self.lowest - lowest), temperature))
        return self._replace(
            lowest=lowest, weight=self.weight * math.exp(-shift), mean=self.mean + shift
        )

    def plus(self, other: "_Sums", temperature: float) -> "_Sums":
        lowest = min(self.lowest, other.lowest)
        a, b = self.rebased(lowest, temperature), other.rebased(lowest, temperature)
        if not a.weight or not b.weight:
            return a if a.weight else b
        share, gap = b.weight / (a.weight + b.weight), b.mean - a.mean
        variance = (1 - share) * a.variance + share * b.variance + share * (1 - share) * gap**2
        products = (1 - share) * a.products + share * b.products
        return _Sums(lowest, a.weight + b.weight, a.mean + share * gap, variance, products)


def _sums(chunks: Chunks, temperature: float) -> _Sums:
    # A chunk is a matrix whose column fixes the lowest bits, and whose row fixes the others.
    columns = min(chunks.size, 256)
    low = np.pad(chunks.bits(np.arange(columns)), ((0, 0), (1, 0))).astype(np.float64)

    def of_chunk(first: int) -> _Sums | None:
        lowest, excess = chunks.excess(first)
        if lowest == math.inf:
            return None
        x = np.minimum(-exponents(excess, temperature), 800)
        weights = np.exp(-x)
        total = weights.sum()
        mean = np.einsum("i,i", weights, x) / total
        x -= mean
        variance = np.einsum("i,i", weights, x * x) / total
        grid = weights.reshape(-1, columns)
        high = chunks.bits(np.arange(first, first + chunks.size, columns))
        high = np.pad(high, ((0, 0), (1, 0)), constant_values=((0, 0), (1, 0))).astype(np.float64)
        mixed = high.T @ (grid @ low)
        products = (low.T * grid.sum(axis=0)) @ low + (high.T * grid.sum(axis=1)) @ high
        return _Sums(lowest, total, mean, variance, (products + mixed + mixed.T) / total)

    result = None
    for part in chunks.map(of_chunk):
        if part is not None:
            result = part if result is None else result.plus(part, temperature)
    if result is None:
        raise no_feasible_state()
    return result


@dataclass(frozen=True, eq=False, repr=False)
class Distribution:
    """P(state) = exp(-energy / T) / Z over the feasible states that keep the clamp.

    `means` and `correlations` are the means of s[i] and of s[i] s[j], in the problem's vartype.
    `entropy` is in nats, and `heat_capacity` is the variance of the energy over T squared.
    `states`, `energies` and `probabilities` have a row for each state, in counting order with the
    last variable fastest. They are made on first use, for up to 24 free variables.
    """

    temperature: float
    log_partition: float
    mean_energy: float
    entropy: float
    heat_capacity: float
    _sums: _Sums = field(repr=False)
    _session: Session = field(repr=False)

    @property
    def labels(self) -> tuple[Hashable, ...]:
        return self._session.problem.labels

    @cached_property
    def marginals(self) -> Array:
        """The probability that each variable is 1."""
        low = -1 if self._session.problem.vartype == "spin" else 0
        return np.clip((self.means - low) / (1 - low), 0, 1)

    @cached_property
    def _basis(self) -> Array:
        """Each variable, as a sum of multiples of 1 and of the free bits."""
        n = self._session.instance.n
        basis = self._session.subspace.to_states(np.eye(n + 1, n, -1, np.int8)).astype(np.float64)
        basis[1:] -= basis[0]
        return basis

    @cached_property
    def means(self) -> Array:
        return self._sums.products[0] @ self._basis

    @cached_property
    def correlations(self) -> Array:
        return self._basis.T @ self._sums.products @ self._basis

    @cached_property
    def states(self) -> Array:
        problem, subspace = self._session.problem, self._session.subspace
        n = subspace.instance.n
        if n > MAX_LISTED_UNITS or 2**n * problem.n > _MAX_LISTED_VALUES:
            raise InputError(
                f"Listing 2^{n} states of {problem.n} variables is beyond the limit of "
                f"{MAX_LISTED_UNITS} free variables and 2^31 values. Use the means and "
                "correlations, which need no list, or coldspin.sample."
            )
        counting = numbered_bits(np.arange(2**n), n)[:, ::-1]
        states = subspace.to_states(counting.take(subspace.ranks, axis=1))
        return states[problem.infeasibility(states) == 0] if problem.constraints else states

    @cached_property
    def energies(self) -> Array:
        return self._session.problem.model.evaluate(self.states)

    @cached_property
    def probabilities(self) -> Array:
        instance, energies = self._session.instance, Energies([self.energies], [0])
        if instance.formula and instance.is_wide:
            energies = Energies.of(instance, self._session.subspace.to_bits(self.states))
        if instance.box and self.energies.dtype.kind == "f":  # A failed state has no weight.
            is_finite = np.isfinite(self.energies)
            energies = Energies([np.where(is_finite, self.energies, 1e300)], [0], is_finite)
        weights = np.exp(exponents(energies.excess()[1], self.temperature))
        return weights / weights.sum()

    def __repr__(self) -> str:
        return (
            f"<Distribution: temperature={self.temperature:g}, "
            f"log_partition={self.log_partition:.6g}, mean_energy={self.mean_energy:.6g}>"
        )


@strict_keywords
def distribution(
    problem: Problem,
    temperature: float = 1.0,
    *,
    clamp: Mapping[Any, int] | None = None,
    workers: int | None = None,
    progress: bool = False,
) -> Distribution:
    """Compute the exact Boltzmann distribution of up to 36 free variables, in constant memory."""
    temperature = positive_number("temperature", temperature)
    with open_session("distribution", problem, clamp, workers, progress) as session:
        check_enumerable(session.instance, "The exact distribution", "Use sample or log_partition")
        sums = _sums(Chunks(session, temperature), temperature)
    return Distribution(
        temperature=temperature,
        log_partition=math.log(sums.weight) + float(exponents(sums.lowest, temperature)),
        mean_energy=float(sums.lowest + temperature * sums.mean),
        entropy=float(math.log(sums.weight) + sums.mean),
        heat_capacity=float(sums.variance),
        _sums=sums,
        _session=session,
    )
