"""Whether a relaxation of the problem is worth a place in the race."""

import numpy as np

from ...analysis.instance import Instance
from ...analysis.recovery.reformulation import Reformulation
from ...analysis.recovery.relaxation import relaxation_of
from ...replicas.base import Replicas, Setup
from ...runtime.workers import Workers
from ..kinds import cheapest


class Settings:
    # Some of these many descents, of so many sweeps, must end where the parts left out are idle.
    descents, sweeps = 8, 4
    # The sweeps of the descent that guesses the few variables that are not bits.
    guess_sweeps = 48


def _descended(instance: Instance, count: int, sweeps: int) -> Replicas:
    setup = Setup(instance, np.random.Generator(np.random.SFC64(0)), Workers(1), purpose="probe")
    replicas = cheapest(setup, count)(setup, setup.random_starts(count))
    replicas.sweep(np.zeros(sweeps))
    return replicas


def promising_relaxation(instance: Instance) -> tuple[Reformulation, bool] | None:
    """Return a relaxation, and whether a descent of it has shown that the whole is feasible."""
    found = relaxation_of(instance, lambda: _descended(instance, 1, Settings.guess_sweeps).best())
    if found is None:
        return None
    replicas = _descended(found.form.instance, Settings.descents, Settings.sweeps)
    if not found.spares(states := found.form.lift(replicas.states())).any():
        return None
    return found.form, not instance.distances(states).all()
