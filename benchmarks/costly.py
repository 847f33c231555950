"""Black boxes with few calls, beside Optuna's TPE and a hill climber."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from sklearn.datasets import make_classification

import coldspin as cs

from .instances import Instances

CALLS, SEEDS = 300, 10


class Task(NamedTuple):
    """A function of bits, categories and integers to minimise. `sizes` counts their values."""

    function: Callable[[np.ndarray], float]
    bits: int
    sizes: tuple[int, ...] = ()
    integers: tuple[int, ...] = ()

    @property
    def all_sizes(self) -> list[int]:
        return [2] * self.bits + [*self.sizes, *self.integers]


def features(seed: int) -> Task:
    X, y = make_classification(200, 60, n_informative=8, n_redundant=4, random_state=seed)

    def error(chosen):
        kept = X[:, chosen > 0]
        distances = (kept**2).sum(axis=1) - 2 * kept @ kept.T + 1e9 * np.eye(len(X))
        votes = y[np.argpartition(distances, 5, axis=1)[:, :5]].mean(axis=1) > 0.5
        return 100 * np.mean(votes != y)

    return Task(error, 60)


def qubo(seed: int) -> Task:
    generator = np.random.default_rng(seed)
    weights = np.triu(generator.normal(size=(50, 50)) * (generator.random((50, 50)) < 0.1), 1)
    weights += np.diag(generator.normal(size=50))
    return Task(lambda x: float(x @ weights @ x), 50)


def mixed(seed: int) -> Task:
    """Tables of categories and of pairs of them, and bowls whose centres the categories move."""
    generator = np.random.default_rng(seed)
    own, tables = generator.normal(size=(12, 6)), generator.normal(size=(8, 6, 6))
    first, second = generator.permutation(12)[:8], generator.permutation(12)[:8]
    centres, prices = generator.integers(21, size=(4, 6)), generator.normal(size=8)

    def cost(state):
        bits, kinds, levels = np.split(state, [8, 20])
        total = own[range(12), kinds].sum() + tables[range(8), kinds[first], kinds[second]].sum()
        misses = (levels - centres[range(4), kinds[:4]]) / 5
        return float(total + np.log1p(misses**2).sum() + prices @ (bits ^ (kinds[4:] > 2)))

    return Task(cost, 8, (6,) * 12, (21,) * 4)


def by_coldspin(task: Task, seed: int, method: str = "auto") -> float:
    arrays = [cs.binary("bit", task.bits)]
    arrays += [cs.categorical(f"kind {k}", 1, size) for k, size in enumerate(task.sizes)]
    arrays += [cs.integer(f"level {k}", 1, 0, size - 1) for k, size in enumerate(task.integers)]
    problem = cs.Problem.from_function(lambda *parts: task.function(np.concatenate(parts)), arrays)
    return cs.solve(problem, method, max_evaluations=CALLS, seed=seed).objective


def by_climbing(task: Task, seed: int) -> float:
    """It changes one variable at random, keeps ties, and pays for no state twice."""
    generator, sizes, seen = np.random.default_rng(seed), task.all_sizes, {}
    state, best, idle = generator.integers(sizes), np.inf, 0
    while len(seen) < CALLS:
        moved, unit = state.copy(), generator.integers(len(sizes))
        moved[unit] = (moved[unit] + generator.integers(1, sizes[unit])) % sizes[unit]
        if idle > 10 * sum(sizes):  # A local minimum.
            moved, best = generator.integers(sizes), np.inf
        idle = (idle + 1) * ((key := moved.tobytes()) in seen)
        if not idle:
            seen[key] = task.function(moved)
        if seen[key] <= best:
            state, best = moved, seen[key]
    return min(seen.values())


def by_tpe(task: Task, seed: int, jointly: bool) -> float:
    import optuna

    def objective(trial):
        choices = [*[2] * task.bits, *task.sizes]
        state = [trial.suggest_categorical(f"c{k}", range(size)) for k, size in enumerate(choices)]
        state += [trial.suggest_int(f"i{k}", 0, size - 1) for k, size in enumerate(task.integers)]
        return task.function(np.array(state))

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed, multivariate=jointly))
    study.optimize(objective, CALLS)
    return study.best_value


def costly(_: Instances) -> Iterator[tuple]:
    solvers = {"coldspin": by_coldspin, "hill climber": by_climbing}
    solvers["Optuna's TPE"] = partial(by_tpe, jointly=False)
    solvers["its multivariate TPE"] = partial(by_tpe, jointly=True)
    yield f"lowest of {CALLS} calls", *solvers
    tasks = {
        "error of five neighbours on a choice of 60 features, %": features,
        "hidden QUBO, 50 bits, a tenth of the pairs": qubo,
        "8 bits, 12 categories of 6 and 4 integers": mixed,
    }
    spent = dict.fromkeys(solvers, 0.0)
    for title, make in tasks.items():
        found = []
        for name, solver in solvers.items():
            began = time.process_time()
            found.append(np.array([solver(make(seed), seed) for seed in range(SEEDS)]))
            spent[name] += time.process_time() - began
        ours, *others = found
        cells = (f"{each.mean():.2f} (worse on {(each > ours).sum()})" for each in others)
        yield title, f"{ours.mean():.2f}", *cells
    calls = len(tasks) * SEEDS * CALLS
    yield (
        "ms of CPU for a call, with the function",
        *(f"{s / calls * 1e3:.1f}" for s in spent.values()),
    )
