"""A table of physicists' and statisticians' jobs on large lattices, with default settings."""

import decimal
import functools
import math
import time
from collections.abc import Iterator

import numpy as np

import coldspin as cs

from .instances import Instances

_SEED = 7
_of = cs.Problem.from_expression


def _torus(sites: np.ndarray) -> list[tuple]:
    return [(sites, np.roll(sites, 1, axis)) for axis in range(sites.ndim)]


def beale(side: int) -> np.ndarray:
    """Return ln g of a square ferromagnet whose side is a power of two (Beale, 1996)."""

    def product(*factors: np.ndarray) -> np.ndarray:
        return functools.reduce(np.convolve, factors)

    def polynomial(*coefficients: int) -> np.ndarray:
        return np.array([decimal.Decimal(c) for c in coefficients])

    with decimal.localcontext(prec=side * side):
        cosines = [decimal.Decimal(1), decimal.Decimal(-1)]
        for _ in range(int(math.log2(side))):
            cosines[1] = ((1 + cosines[1]) / 2).sqrt()
        for _ in range(side):
            cosines.append(2 * cosines[1] * cosines[-1] - cosines[-2])
        beta, squares = polynomial(0, 2, 0, -2, 0), {}
        for k in range(1, side):
            a = polynomial(1, 0, 2, 0, 1) - cosines[k] * beta
            before, now = polynomial(2), 2 * a
            for _ in range(side - 1):
                before, now = now, 2 * product(a, now) - product(beta, beta, before)
            for sign in 1, -1:
                squares[k, sign] = (now + 2 * sign * product(*[beta] * side)) / 2**side
        less, more = (product(*[polynomial(1, sign)] * side) for sign in (-1, 1))
        total = 0
        for sign in 1, -1:
            ends = [
                np.pad(u, (0, side)) + sign * np.pad(v, (side, 0))
                for u, v in ((less, more), (more, less))
            ]
            total += product(*(squares[k, sign] for k in range(1, side, 2)))
            total += product(*ends, *(squares[k, sign] for k in range(2, side, 2)))
    return np.array([math.log(round(count / 2)) for count in total if count > 1])


def _image() -> tuple[cs.Problem, np.ndarray]:
    """Forty regions with 8 labels, seen through unit noise."""
    generator, (rows, columns) = np.random.default_rng(_SEED), np.mgrid[:200, :200, :1][:2]
    across, down = 200 * generator.random((2, 40))
    truth = generator.integers(8, size=40)[np.hypot(rows - down, columns - across).argmin(-1)]
    seen, x = truth + generator.normal(size=truth.shape), cs.categorical("x", truth.shape, 8)
    borders = (x[1:] != x[:-1]).sum() + (x[:, 1:] != x[:, :-1]).sum()
    return _of(((x - seen) ** 2).sum() / 2 + 1.5 * borders), truth


def _drawn(problem: cs.Problem, temperature: float) -> tuple:
    found = cs.sample(problem, temperature, num_samples=1000, seed=_SEED)
    value, error = np.array(found.mean_energy) / problem.n
    return f"{found.elapsed:.2f}", found.converged, f"{value:.3f} ± {error:.3f} a site"


def lattices(_: Instances) -> Iterator[tuple]:
    yield "job", "seconds", "converged", "result"
    x = cs.categorical("x", (20, 20), 10)
    potts = _of(-sum((u == v).sum() for u, v in _torus(x)))
    _drawn(potts, 9)  # Loads the kernels.
    yield "ten-state Potts, 20 × 20, at its transition", *_drawn(potts, 1 / math.log(1 + 10**0.5))
    image, truth = _image()
    found = cs.marginals(image, 1, time_limit=2, seed=_SEED)
    wrong = np.mean([chances.argmax() for chances in found.probabilities.values()] != truth.ravel())
    yield (
        "marginals of a 200 × 200 image",
        f"{found.elapsed:.2f}",
        found.converged,
        f"{wrong:.2%} of pixels wrong",
    )
    s, exact = cs.spin("s", (32, 32)), beale(32)
    magnet, began = _of(-sum((u * v).sum() for u, v in _torus(s))), time.perf_counter()
    density = cs.density_of_states(magnet, time_limit=10, seed=_SEED)
    seconds, misses = time.perf_counter() - began, np.abs(density.log_counts - exact)
    result = f"ln g is off by {misses.max():.3f} at worst, and {misses.mean():.3f} on average"
    yield "density of states, 32 × 32 ferromagnet", f"{seconds:.2f}", density.converged, result
