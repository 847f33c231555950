"""Choosing between the exact routes and an estimate."""

from ..checks import flag
from ..errors import InputError
from ..problem.blackbox import BlackBox
from .elimination import MAX_KEPT_ENTRIES, Elimination
from .enumeration import Enumeration
from .levels import most_units
from .ordering import MAX_WIDTH
from .session import Session

# Rough costs on one thread: of what counts as cheap, and of what a user may ask for.
_CHEAP_SECONDS = 6.0
_MOST_SECONDS = 1000.0
_NOT_WORTH_PLANNING = 0.01


def exact_route(
    session: Session, exact: object, passes: int, keeps_tables: bool = False
) -> Enumeration | Elimination | None:
    """The cheapest route for this many passes, or None if an estimate should be made."""
    model, wanted = session.subspace.model, None if exact is None else flag("exact", exact)
    obstacle = "a black box" if isinstance(model, BlackBox) else None
    obstacle = "a problem with constraints" if session.problem.constraints else obstacle
    if wanted is False:
        if obstacle:
            raise InputError(f"Only the exact route is open to {obstacle}. Leave exact out.")
        return None
    budget = _MOST_SECONDS
    if not wanted and not obstacle:
        budget = _CHEAP_SECONDS if session.time_limit is None else session.seconds_left / 2
    budget /= passes

    routes: list[Enumeration | Elimination] = []
    if (enumeration := Enumeration.plan(session)) is not None:
        routes.append(enumeration)
    best = min([budget, *(route.seconds for route in routes)])
    if best > _NOT_WORTH_PLANNING and (elimination := Elimination.plan(session, best)):
        routes += [elimination] * (not keeps_tables or elimination.entries <= MAX_KEPT_ENTRIES)
    route = min(routes, key=lambda route: route.seconds, default=None)
    if route is not None and route.seconds <= max(budget, _NOT_WORTH_PLANNING):
        return route
    if obstacle:
        raise InputError(
            f"Only enumeration is open to {obstacle}, and {model.n} free variables are too many: "
            f"the limit is {most_units(model)}. Clamp some, or give the problem as plain terms."
        )
    if wanted:
        raise InputError(
            f"No exact route can finish on these {model.n} free variables. The limits are "
            f"{most_units(model)} variables outside an independent set, or a treewidth of "
            f"{MAX_WIDTH}. Leave exact out to get an estimate."
        )
    return None
