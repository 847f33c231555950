"""Cheap black boxes: coldspin beside the annealer that one writes by hand."""

import math
import random
import time
from collections.abc import Iterator

import numba
import numpy as np

import coldspin as cs

from .instances import Instances

_SECONDS, _SEEDS = 1.0, range(100, 105)


def _reverse(x):
    i, j = sorted((random.randrange(len(x)), random.randrange(len(x))))
    x[i : j + 1] = x[i : j + 1][::-1]


def _swap(x):
    i, j = random.randrange(len(x)), random.randrange(len(x))
    x[i], x[j] = x[j], x[i]


def _insert(x):
    i, j = random.randrange(len(x)), random.randrange(len(x))
    x[min(i, j) : max(i, j) + 1] = np.roll(x[min(i, j) : max(i, j) + 1], 1 if i < j else -1)


def _flip(x):
    x[random.randrange(len(x))] *= -1


def _recolour(x):
    x[random.randrange(len(x))] = random.randrange(5)


def _step(x):
    i = random.randrange(len(x))
    x[i] = min(max(x[i] + random.choice((-10, -1, 1, 10)), 0), 200)


def tour(generator):
    points = generator.random((48, 2))
    distance = 1000 * np.linalg.norm(points[:, None] - points, axis=2)
    following = np.roll(np.arange(48), -1)

    def loop(order):
        total = distance[order[-1], order[0]]
        for k in range(47):
            total += distance[order[k], order[k + 1]]
        return total

    return (
        cs.permutation("order", 48),
        lambda order: distance[order, order[following]].sum(),
        loop,
        _reverse,
    )


def layout(generator):
    flow, distance = generator.integers(10, size=(2, 30, 30))

    def loop(place):
        total = 0
        for i in range(30):
            for j in range(30):
                total += flow[i, j] * distance[place[i], place[j]]
        return total

    return cs.permutation("place", 30), lambda p: np.vdot(flow, distance[p][:, p]), loop, _swap


def lateness(generator):
    length, weight = generator.integers(1, 100, 60), generator.integers(1, 10, 60)
    due = generator.integers(length.sum() * 0.2, length.sum() * 0.7, 60)

    def cost(order):
        return (np.maximum(length[order].cumsum() - due[order], 0) * weight[order]).sum()

    return cs.permutation("order", 60), cost, cost, _insert


def glass(generator):
    (u, v), weight = generator.integers(300, size=(2, 900)), generator.normal(size=900)
    return cs.spin("s", 300), *[lambda s: (s[u] * s[v] * weight).sum()] * 2, _flip


def colouring(generator):
    u, v = generator.integers(100, size=(2, 800))
    colour = cs.categorical("colour", 100, values=5)
    return colour, *[lambda c: np.count_nonzero(c[u] == c[v])] * 2, _recolour


def fit(generator):
    matrix = generator.integers(-9, 10, (40, 25))
    wanted = matrix @ generator.integers(200, size=25) + generator.integers(-30, 30, 40)
    lots = cs.integer("lots", 25, upper=200)
    return lots, *[lambda x: np.abs((matrix * x).sum(axis=1) - wanted).sum()] * 2, _step


CASES = {
    "a tour of 48": tour,
    "a layout of 30": layout,
    "lateness of 60 jobs": lateness,
    "a glass of 300 spins": glass,
    "5 colours for 100 nodes": colouring,
    "a fit of 25 integers": fit,
}


def by_hand(function, state, change, hot, cold):
    """Return the lowest value, and the number of calls."""
    calls, began = 0, time.perf_counter()
    best = energy = function(state)
    while (done := (time.perf_counter() - began) / _SECONDS) < 1:
        change(trial := state.copy())
        value, calls = function(trial), calls + 1
        if value - energy < -hot * (cold / hot) ** done * math.log(1 - random.random()):
            state, energy, best = trial, value, min(best, value)
    return best, calls


def _ends(function, state, change):
    """Return the usual temperatures: from a typical move's cost down to a thousandth of it."""
    trials = [state.copy() for _ in range(100)]
    for trial in trials:
        change(trial)
    hot = np.mean([abs(function(trial) - function(state)) for trial in trials])
    return float(hot), float(hot) / 1000


def functions(_: Instances, seeds=_SEEDS) -> Iterator[tuple]:
    yield (
        "function",
        *("by hand: lowest", "calls a second"),
        *("coldspin: lowest", "calls, % of that"),
        *("with `njit`: lowest", "calls a second"),
    )
    for name, build in CASES.items():
        rows = []
        for seed in seeds:
            variables, function, compilable, change = build(np.random.default_rng(seed))
            plain = cs.Problem.from_function(function, variables)
            start = cs.solve(plain, cs.Annealing(0), num_reads=1, seed=seed).states[0]
            start = start.astype(np.int64)
            random.seed(seed)
            row = [*by_hand(function, start, change, *_ends(function, start, change))]
            for problem in plain, cs.Problem.from_function(numba.njit(compilable), variables):
                result = cs.solve(problem, time_limit=_SECONDS, seed=seed)
                row += [result.objective, result.num_evaluations / result.elapsed]
            rows.append(row)
        hand, calls, own, own_calls, fast, fast_calls = np.mean(rows, axis=0)
        figures = f"{hand:.1f}", f"{calls:,.0f}", f"{own:.1f}", f"{100 * own_calls / calls:.0f}"
        yield name, *figures, f"{fast:.1f}", f"{fast_calls:,.0f}"
