"""Equilibrium draws against the samplers that a physicist writes in Numba."""

import time
from collections.abc import Callable, Iterator

import numba
import numpy as np
from arviz_stats.base import array_stats

import coldspin as cs

from .instances import Instances

DRAWS, _INSTANCES, _PEER_SECONDS = 1000, 5, 2.0


@numba.njit
def _field(spins, site, neighbours, couplings):
    total = 0
    for k in range(neighbours.shape[1]):
        total += couplings[site, k] * spins[neighbours[site, k]]
    return total


@numba.njit
def _tempering(generator, neighbours, couplings, betas, draws, gap):
    """Parallel tempering by Metropolis sweeps, with a table of the chances."""
    n, order = len(neighbours), np.arange(len(betas))
    spins, kept = np.ones((len(betas), n), np.int8), np.empty((draws, n), np.int8)
    energies = np.full(len(betas), couplings.sum() // 2)
    chances = np.exp(-2.0 * np.outer(betas, np.arange(neighbours.shape[1] + 1)))
    for step in range(draws * gap):
        for rung, replica in enumerate(order):
            own = spins[replica]
            for site in range(n):
                cost = -own[site] * _field(own, site, neighbours, couplings)
                if cost <= 0 or generator.random() < chances[rung, cost]:
                    own[site] = -own[site]
                    energies[replica] += 2 * cost
        for rung in range(len(betas) - 1):
            a, b = order[rung], order[rung + 1]
            gain = (betas[rung] - betas[rung + 1]) * (energies[a] - energies[b])
            if generator.random() < np.exp(gain):
                order[rung], order[rung + 1] = b, a
        if step % gap == 0:
            kept[step // gap] = spins[order[0]]
    return kept


@numba.njit
def _swaps(generator, neighbours, couplings, betas, draws, gap):
    """Swaps of any up spin with any down spin. The first half of `sites` is up."""
    n = len(neighbours)
    sites, spins, kept = np.arange(n), np.ones(n, np.int8), np.empty((draws, n), np.int8)
    spins[n // 2 :] = -1
    chances = np.exp(-2.0 * betas[0] * np.arange(2 * neighbours.shape[1] + 1))
    for draw in range(draws):
        for _ in range(gap * n // 2):
            i, j = int(generator.random() * (n // 2)), int((1 + generator.random()) * (n // 2))
            up, down = sites[i], sites[j]
            cost = -_field(spins, up, neighbours, couplings)
            spins[up] = -1
            cost += _field(spins, down, neighbours, couplings)
            if cost <= 0 or generator.random() < chances[cost]:
                spins[down], sites[i], sites[j] = 1, down, up
            else:
                spins[up] = 1
        kept[draw] = spins
    return kept


def _torus(bonds: np.ndarray) -> tuple[np.ndarray, np.ndarray, cs.Expression, cs.Expression]:
    """Return each site's neighbours and couplings, the spins, and the energy."""
    s, sites = cs.spin("s", bonds.shape[1:]), np.arange(bonds[0].size).reshape(bonds.shape[1:])
    neighbours = [np.roll(sites, way, axis) for way in (1, -1) for axis in range(len(bonds))]
    couplings = [*bonds, *(np.roll(own, -1, axis) for axis, own in enumerate(bonds))]
    energy = sum((own * s * np.roll(s, 1, axis)).sum() for axis, own in enumerate(bonds))
    return *(np.stack(a, -1).reshape(sites.size, -1) for a in (neighbours, couplings)), s, energy


def _peer_seconds(sampler: Callable, lattice: list, betas: np.ndarray, draws: cs.Samples) -> float:
    """Return its seconds for as many effective draws, by the slower of the energy and the overlap
    with a draw. Its start and the checks that it has converged are free."""
    generator, (neighbours, couplings), kept = np.random.default_rng(1), lattice, 8000
    sampler(generator, *lattice, betas, 1, 1)  # Compiles.
    began = time.perf_counter()
    sampler(generator, *lattice, betas, 200, 1)
    gap = max(int(_PEER_SECONDS / (time.perf_counter() - began) * 200 / kept), 1)
    while True:
        began = time.perf_counter()
        states = sampler(generator, *lattice, betas, kept, gap)[kept // 10 :].astype(int)
        seconds = 0.9 * (time.perf_counter() - began)
        energies = (states * (states[:, neighbours] * couplings).sum(axis=2)).sum(axis=1)
        series = energies, np.abs(states @ draws.states[0])
        ess = min(array_stats.ess(own[None].astype(float), method="mean") for own in series)
        if ess < kept / 5 or gap == 1:  # Draws that lie too far apart would waste its time.
            return seconds * draws.ess / ess
        gap = max(gap // 3, 1)


def _row(name: str, pairs: list[tuple[cs.Samples, float]]) -> tuple:
    ours, theirs = np.array([(draws.elapsed, seconds) for draws, seconds in pairs]).T
    converged = f"{sum(draws.converged for draws, _ in pairs)} of {len(pairs)}"
    return (
        name,
        f"{ours.mean():.3f}",
        converged,
        f"{theirs.mean():.3f}",
        f"{theirs.sum() / ours.sum():.1f}",
    )


def plain_samplers(_: Instances) -> Iterator[tuple]:
    yield "1,000 draws", "coldspin, s", "converged", "plain Numba, s", "times faster"
    *lattice, s, energy = _torus(np.full((2, 16, 16), -1))
    alloy = cs.Problem.from_expression(energy).subject_to(s.sum() == 0)
    for heat in 3.0, 2.3, 1.8:
        runs = [cs.sample(alloy, heat, num_samples=DRAWS, seed=seed) for seed in range(4)][1:]
        pairs = [(own, _peer_seconds(_swaps, lattice, np.array([1 / heat]), own)) for own in runs]
        yield _row(f"an even alloy, 16 × 16, at T = {heat}", pairs)
    for side in 4, 6, 8:
        pairs, betas = [], 1 / np.geomspace(1.1, 1.8, side)
        for seed in range(_INSTANCES + 1):
            bonds = np.random.default_rng([2027, seed]).choice([-1, 1], (3, side, side, side))
            *lattice, _, energy = _torus(bonds)
            own = cs.sample(cs.Problem.from_expression(energy), 1.1, num_samples=DRAWS, seed=seed)
            if seed:  # The first loads the kernels.
                pairs.append((own, _peer_seconds(_tempering, lattice, betas, own)))
        yield _row(f"±1 glasses, {side} × {side} × {side}, at T = 1.1", pairs)
