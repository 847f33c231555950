"""A black box's scale of temperatures, from the uphill moves that a quick anneal makes.

A value has many moves, and a few tries at a local minimum would find only the costly ones.
"""

import math

import numpy as np

from ..arrays import Array
from ..runtime.oracle import Oracle
from .replicas import FunctionReplicas
from .replicas import Settings as Sweeps


class Settings:
    # The walk cools by a factor of ten in about this many visits, within this range of sweeps.
    decade_visits, decade_sweeps = 1500, (4, 40)
    # It hurries so as to cool by this many factors of ten within its share of the run, and it
    # never cools by more than so many.
    decades, most_decades = 4, 16
    # It has frozen once it has not climbed for this many factors of ten.
    frozen = 0.5
    # While more than this share of the uphill moves are made, little is decided.
    molten = 0.1
    # A move counts as at least this many times its temperature. Smaller ones are mere jitter, and
    # would stretch the schedule far below freezing.
    heat = 3.0


def climbs(replicas: FunctionReplicas, oracle: Oracle) -> Array:
    """Return the sizes of the uphill moves that are made between melting and freezing."""
    sizes = np.abs(first := replicas.changes(0))
    if not sizes.any():
        return np.ones(1)
    hottest, found = float(sizes[sizes > 0].mean()), [np.empty(0)]
    step = 1 / float(np.clip(Settings.decade_visits / len(first), *Settings.decade_sweeps))
    fallen = last_climb = 0.0
    while fallen < min(last_climb + Settings.frozen, Settings.most_decades):
        if oracle.is_done(Sweeps.probe_share):
            break
        changes = replicas.changes(temperature := hottest * math.pow(10, -fallen))
        made, refused = -changes[changes < 0], np.count_nonzero(changes > 0)
        if len(made):
            last_climb = fallen
        if len(made) <= Settings.molten * (len(made) + refused):
            found.append(np.maximum(made, Settings.heat * temperature))
        fallen = max(fallen + step, Settings.decades * oracle.spent(Sweeps.probe_share))
    gaps = np.concatenate(found)
    return gaps if len(gaps) else sizes[sizes > 0]
