"""A look at a few local minima: what it costs to leave them, by one flip or by two.

Coefficients alone would mislead, because penalty terms are large yet cancel in every good state.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from ..analysis.instance import Instance
from ..analysis.network import Network
from ..arrays import Array
from ..blackbox.climbs import climbs
from ..blackbox.replicas import FunctionReplicas
from ..ising.descent import descended
from ..ising.scalar import PROBE_SWEEPS
from ..replicas.base import Setup
from ..runtime.oracle import Oracle
from ..runtime.workers import Workers
from .kinds import cheapest


class Settings:
    # Small problems get more pairs of minima, until they give about this many gaps.
    wanted_gaps, most_couples = 500, 8
    # More gaps than these would take time and leave the schedule as it is.
    most_gaps, most_pairs = 50_000, 20_000
    # A look at this many pairs rules most problems out.
    first_pairs = 2000
    # A gap this far below the median is lost in the rounding of a float64 energy.
    negligible = 1e-13
    # A unit is locked if it is this much cheaper to flip with some neighbour than alone, and a
    # problem is if this share of its contested units are.
    locked_ratio, locked_share = 16, 0.5


@dataclass(frozen=True)
class Gaps:
    """Positive energy changes, in multiples of `unit`."""

    every: Array
    contested: Array
    """The gaps of the hard units, on which two minima disagree, each by its cheaper side."""
    paired: Array
    """The gaps of flips in pairs if many contested units can only move that way, or else none."""
    unit: float = 1.0
    is_rough: bool = False


def probe(instance: Instance, oracle: Oracle | None = None, limit: float | None = None) -> Gaps:
    """Measure the gaps. The probe has a seed of its own, so they depend on the instance alone.

    That does not hold if a time `limit` hurries it. A black box's calls are part of the search, so
    those follow the run's seed.
    """
    gaps: Gaps = instance.views.get(probe) or _probe(instance, oracle, limit)
    if not (instance.box or gaps.is_rough):
        instance.views[probe] = gaps
    return gaps


def _probe(instance: Instance, oracle: Oracle | None, limit: float | None) -> Gaps:
    own = np.random.Generator(np.random.SFC64(0))
    setup = Setup(instance, oracle.generator if oracle and instance.box else own, Workers(1))
    setup = replace(setup, purpose="probe", oracle=oracle, time_limit=limit)
    couples = np.clip(Settings.wanted_gaps // max(instance.n, 1), 1, Settings.most_couples)
    starts = setup.random_starts(2 if instance.box else 2 * int(couples))
    if instance.formula and instance.constraints is None and instance.network.products is None:
        states, deltas = descended(instance.network, starts, PROBE_SWEEPS)
    else:
        replicas = cheapest(setup, len(starts))(setup, starts)
        if oracle and isinstance(replicas, FunctionReplicas) and not instance.is_bits:
            return Gaps(climbs(replicas, oracle), np.empty(0), np.empty(0))
        deltas, states = replicas.escape_costs(), replicas.states()
    deltas, states = deltas.reshape(2, -1), states.reshape(2, -1)
    if instance.formula is None:
        return replace(_gaps_between(states, deltas, 1.0)[0], is_rough=replicas.is_hurried)
    network = instance.network
    gaps, places = _gaps_between(states, deltas, max(network.max_reach, 1.0))
    paired = gaps.paired
    if instance.constraints is None:
        given = network, states[0], deltas[0], places, gaps.contested
        if len(_pair_gaps(*given, Settings.first_pairs, Settings.locked_share / 2)):
            paired = _pair_gaps(*given, Settings.most_pairs, Settings.locked_share)
    return replace(gaps, paired=paired[paired > _floor(gaps.every)], unit=network.quantum)


def _gaps_between(states: Array, deltas: Array, fallback: float) -> tuple[Gaps, Array]:
    """Return two minima's single-flip gaps, or else the `fallback`, and the contested units."""
    every, none = _thinned(deltas[deltas > 0], Settings.most_gaps).astype(np.float64), np.empty(0)
    if len(every) == 0:
        return Gaps(np.array([fallback], np.float64), none, none), np.empty(0, np.intp)
    floor = _floor(every)
    places = _thinned(np.flatnonzero(states[0] != states[1]), Settings.most_gaps)
    gaps = np.where(deltas[:, places] > floor, deltas[:, places], math.inf).min(axis=0)
    return Gaps(every[every > floor], gaps[gaps < math.inf], none), places[gaps < math.inf]


def _floor(gaps: Array) -> float:
    return Settings.negligible * float(np.partition(gaps, len(gaps) // 2)[len(gaps) // 2])


def _thinned(values: Array, most: int) -> Array:
    return values[:: len(values) // most + 1]


def _pair_gaps(
    network: Network,
    states: Array,
    deltas: Array,
    places: Array,
    gaps: Array,
    pairs: int,
    share: float,
) -> Array:
    """Return the gaps among about so many `pairs`, if this `share` of the units are locked.

    `states` and `deltas` hold several minima end to end, and `places` points into them.
    """
    if np.count_nonzero(gaps > Settings.locked_ratio) <= share * len(gaps):
        return np.empty(0)
    starts, neighbours, weights, _ = network.rows
    most = max(pairs * network.n // max(len(weights), 1), 32)
    places, gaps = _thinned(places, most), _thinned(gaps, most)
    units = places % network.n
    firsts = starts[units].astype(np.int64)
    degrees = starts[units + 1] - firsts
    owners = np.repeat(np.arange(len(units)), degrees)
    entries = np.arange(len(owners)) + (firsts + degrees - np.cumsum(degrees))[owners]
    own, other = places[owners], (places - units)[owners] + neighbours[entries]
    shared = np.where(states[own] == states[other], 1, -1) * weights[entries]
    changes = np.abs(shared + deltas[own] + deltas[other])
    cheap = (
        (weights[entries] != 0) & (changes > 0) & (changes < gaps[owners] / Settings.locked_ratio)
    )
    cheap &= deltas[other] >= 0  # Among many neighbours, one that is unsettled may fit by chance.
    locked = np.count_nonzero(np.bincount(owners[cheap]))
    return changes[cheap].astype(np.float64) if locked > share * len(units) else np.empty(0)
