"""The same problem in other variables, and the way back."""

from collections.abc import Callable
from typing import NamedTuple

from ...arrays import Array
from ..instance import Instance


def _same(states: Array) -> Array:
    return states


class Reformulation(NamedTuple):
    """A guide for a search: its states are lifted to the original, and scored there."""

    instance: Instance
    found: tuple[str, ...] = ()
    """What was recognised on the way, in words."""
    lift: Callable[[Array], Array] = _same
    project: Callable[[Array], Array] = _same
    """A map from rows of the original's states to nearby ones of `instance`."""
    is_exact: bool = False
    """Whether feasible states, energies and first rows are the same, so that proofs carry over."""
    rounding: float = 0.0
    """The most by which the energy of a state may differ from that of its lifted one."""
    has_energy: bool = True
    """Whether the energy has been carried over, and not only the constraints."""

    def then(self, step: "Reformulation | None") -> "Reformulation":
        """Put a reformulation of `instance` on top, if there is one."""
        if step is None:
            return self
        return Reformulation(
            step.instance,
            self.found + step.found,
            lambda states: self.lift(step.lift(states)),
            lambda states: step.project(self.project(states)),
        )


def counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'s' * (count != 1)}"
