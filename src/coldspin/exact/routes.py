"""Choosing between the exact routes and an estimate."""

import math
from types import MappingProxyType
from typing import Literal

import numpy as np

from ..arrays import Array
from ..checks import flag
from ..errors import InputError
from ..runtime.session import Session
from .chunks import most_units
from .elimination import MAX_KEPT_ENTRIES, Elimination
from .ordering import MAX_WIDTH
from .summation import Enumeration


class Settings:
    # Rough seconds on one thread: of an estimate, which an exact route may replace, of the most
    # that a user may ask for, and of a route so quick that looking for another would not pay.
    cheap, most, not_worth_planning = 6.0, 1000.0, 0.01
    # Constraints make estimates slow, so an exact route may then take this long.
    cheap_if_constrained = 24.0
    # A route is taken without a try at an estimate if it needs these seconds, or tables this wide.
    # Past this many variables, looking for one costs little beside an estimate.
    quick, quick_width, most_waiting = 0.05, 14, 1000
    # The cost of elimination beside that of a plain sum. Keeping every table is slow too.
    passes = MappingProxyType({"sum": 1.0, "draws": 2.0, "marginals": 2.5})


Task = Literal["sum", "draws", "marginals"]


class Routes:
    """The choice of a route for one task at some temperatures. `exact` is the user's wish."""

    def __init__(self, session: Session, exact: object, temperatures: Array, task: Task) -> None:
        self._session, self._temperatures, self._task = session, temperatures, task
        self._wanted = None if exact is None else flag("exact", exact)
        self._passes = len(temperatures) * Settings.passes[task]
        is_constrained = session.instance.is_constrained
        allowed = Settings.cheap_if_constrained if is_constrained else Settings.cheap
        if session.budget.time_limit is not None:
            allowed = session.budget.seconds_left / 2
        self._allowed = max(Settings.most if self._wanted else allowed, Settings.not_worth_planning)
        self.elimination: Elimination | None = None
        """The planned elimination, which can guide an estimate even if it is too wide to run."""

    @property
    def may_wait(self) -> bool:
        """Whether an estimate may well be far quicker than an exact route that is within reach.

        That is so for draws of bits, if they are free or only their number is fixed.
        """
        instance = self._session.instance
        if (
            self._wanted is not None
            or instance.formula is None
            or not 0 < instance.n < Settings.most_waiting
        ):
            return False
        if (constraints := instance.constraints) is not None:
            rows = constraints.rows
            is_count = (
                len(rows.lower) == 1 and len(rows.values) == instance.n and not np.ptp(rows.values)
            )
            if not is_count or rows.lower[0] != rows.upper[0]:
                return False
        enumeration = Enumeration.plan(self._session, self._temperatures)
        is_quick = enumeration is not None and enumeration.seconds < Settings.quick
        is_plain = instance.formula.degree <= 2 and not instance.is_wide
        return is_plain and not (is_quick or instance.network.is_narrow(Settings.quick_width))

    def exact(self) -> Enumeration | Elimination | None:
        """Return the cheapest exact route, or None for an estimate."""
        instance, enumeration = self._session.instance, None
        if instance.box and self._wanted is False:
            raise InputError("Only the exact route is open to a black box. Leave exact out.")
        if self._wanted is False and instance.n:
            return None
        seconds = math.inf
        if enumeration := Enumeration.plan(self._session, self._temperatures):
            each = (
                enumeration.marginal_seconds if self._task == "marginals" else enumeration.seconds
            )
            seconds = each * (2 if self._task == "draws" else 1)
        if instance.box:
            if enumeration is None:
                raise InputError(
                    f"Only enumeration is open to a black box, and {instance.n} free variables are "
                    f"too many: the limit is 2^{most_units(instance)} states. Clamp some, or give "
                    "the problem as terms or expressions."
                )
            return enumeration
        allowed = min(self._allowed, seconds)
        if seconds > Settings.not_worth_planning:
            self.elimination = Elimination.plan(
                self._session, self._temperatures, allowed, self._passes
            )
        if (other := self.elimination) is not None:
            fits = self._task == "sum" or other.order.entries <= MAX_KEPT_ENTRIES
            if fits and self._passes * other.order.seconds < allowed:
                return other
        if seconds <= self._allowed:
            return enumeration
        if self._wanted:
            raise InputError(
                f"No exact route can finish on these {instance.n} free variables at "
                f"{len(self._temperatures)} temperature(s). The limits are "
                f"2^{most_units(instance)} states outside an independent set, or tables of "
                f"2^{MAX_WIDTH} entries in variable elimination, with coefficients within ten "
                "digits of each other. Leave exact out to get an estimate."
            )
        return None
