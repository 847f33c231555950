"""Tables on plans with amounts, beside HiGHS alone on the textbook rows."""

import math
import multiprocessing
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.spatial.distance import cdist

import coldspin as cs

from .family_problems import numbers, references
from .instances import Instances

_of = cs.Problem.from_expression


def lots(
    products: int, kind=cs.continuous, as_rows: bool = False, room: float = 0.92, seed: int = 1
) -> cs.Problem:
    """By the recipe of Trigeiro, Thomas and McClain, for 26 weeks. With a `room` of 1, the
    capacity is the mean need if each product were made in every week."""
    generator, shape = np.random.default_rng([products, seed]), (products, 26)
    demand = generator.integers(0, 181, shape)
    demand[:, :4] *= generator.random((products, 4)) < 0.75
    holding, fixed, setup = generator.integers(
        [[1], [200], [10]], [[6], [1001], [51]], (3, products)
    )
    capacity = int((demand.sum() / 26 + setup.sum()) * room)
    left = demand[:, ::-1].cumsum(axis=1)[:, ::-1]
    made = kind("made", shape, upper=left)
    if as_rows:
        is_on, stock = cs.binary("on", shape), kind("stock", shape, upper=left)
        before = np.concatenate([0 * stock[:, :1], stock[:, :-1]], axis=1)
        rows = [before + made - stock == demand, made <= np.minimum(left, capacity) * is_on]
    else:
        is_on, stock = made > 0, np.cumsum(made - demand, axis=1)
        rows = [stock >= 0]
    cost = (holding @ stock + fixed @ is_on).sum()
    return _of(cost).subject_to(*rows, made.sum(axis=0) + setup @ is_on <= capacity)


def _warehouses(fixed, capacity, demand, costs, is_split: bool = True) -> cs.Problem:
    is_open = cs.binary("open", len(fixed))
    share = (
        cs.continuous("share", costs.shape, upper=1)
        if is_split
        else cs.binary("share", costs.shape)
    )
    return _of(fixed @ is_open + (costs * share).sum()).subject_to(
        share.sum(axis=1) == 1, demand @ share <= capacity * is_open, share <= is_open
    )


def warehouses(sites: int, customers: int, is_split: bool, seed: int = 1) -> cs.Problem:
    """By the recipe of Cornuéjols, Sridharan and Thizy, with five times the capacity needed."""
    generator = np.random.default_rng([sites, seed])
    demand, sizes = generator.integers(5, 36, customers), generator.uniform(10, 160, sites)
    fixed = np.rint(
        generator.uniform(0, 90, sites) + generator.uniform(100, 110, sites) * sizes**0.5
    )
    costs = 10 * cdist(generator.random((customers, 2)), generator.random((sites, 2)))
    capacity = np.rint(5 * sizes * demand.sum() / sizes.sum())
    return _warehouses(fixed, capacity, demand, np.rint(costs * demand[:, None]), is_split)


def _highs(path: str, seconds: float, seed: int) -> tuple[float, float]:
    import highspy

    solver = highspy.Highs()
    options = {"output_flag": False, "threads": 1, "mip_rel_gap": 0.0, "random_seed": seed}
    for name, value in (options | {"time_limit": float(seconds)}).items():
        solver.setOptionValue(name, value)
    solver.readModel(path)
    solver.run()
    return solver.getInfo().objective_function_value, solver.getInfo().mip_dual_bound


def by_highs(problem: cs.Problem, seconds: float) -> tuple[float, float]:
    """The better objective and the better bound of a seed on each core."""
    with (
        tempfile.TemporaryDirectory() as folder,
        multiprocessing.get_context("fork").Pool(2) as pool,
    ):
        cs.write(problem, path := Path(folder) / "rows.lp")
        values, bounds = zip(
            *pool.starmap(_highs, [(str(path), seconds, k) for k in (0, 1)]), strict=True
        )
    return min(values), max(bounds)


def _row(name: str, problem: cs.Problem, seconds: float, theirs: tuple[float, float]) -> tuple:
    result = cs.solve(problem, time_limit=seconds, seed=0)
    ours = (
        result.objective if result.feasible else math.inf,
        -math.inf if result.bound is None else result.bound,
    )
    shown = (f"{value:.7g}" if math.isfinite(value) else "none" for value in (*ours, *theirs))
    return name, seconds, *shown


_HEADER = "problem", "seconds", "coldspin", "its bound", "HiGHS", "its bound"


def amounts(_: Instances) -> Iterator[tuple]:
    yield _HEADER
    small = (30, cs.continuous, 0.92), (30, cs.integer, 0.92)
    for products, kind, room in *small, (300, cs.continuous, 0.92), (300, cs.continuous, 1.1):
        seconds = 5 if products == 30 else 10
        name = f"{products} products{' with room' * (room > 1)}, {kind.__name__}"
        theirs = by_highs(rows := lots(products, kind, True, room, seed=2), seconds)
        yield _row(f"{name}, as rows", rows, seconds, theirs)
        yield _row(f"{name}, as `made > 0`", lots(products, kind, False, room, 2), seconds, theirs)
    for name, is_split in ("split", True), ("unsplit", False):
        problem = warehouses(100, 1000, is_split, seed=2)
        yield _row(f"100 warehouses, 1,000 customers, {name}", problem, 10, by_highs(problem, 10))


def mixed(instances: Instances) -> Iterator[tuple]:
    yield _HEADER
    for name, (path, family, _) in references(instances.folder).items():
        if family == "facility":
            sites, rest = int((given := numbers(path))[0]), given[2:]
            (capacity, fixed), table = rest[: 2 * sites].reshape(-1, 2).T, rest[2 * sites :]
            table = table.reshape(-1, sites + 1)
            problem = _warehouses(fixed, capacity, table[:, 0], table[:, 1:])
        elif family == "mixed":
            problem = cs.read(path)
        else:
            continue
        yield _row(name, problem, 10, by_highs(problem, 10))


def portfolio(assets: int, factors: int, is_dense: bool, seed: int = 1) -> cs.Problem:
    """The best return from lots of a tenth of the assets, within a budget and a cap on the risk."""
    generator = np.random.default_rng([assets, seed])
    price, gain = generator.integers(20, 200, assets), generator.uniform(0.02, 0.15, assets)
    loads = generator.normal(0.03, 0.05, (assets, factors)) * price[:, None]
    own, budget = (generator.uniform(0.1, 0.3, assets) * price) ** 2, 100_000
    q = cs.integer("q", assets, upper=budget // 10 // price)
    if is_dense:
        risk = q @ (loads @ loads.T + np.diag(own)) @ q
    else:
        risk = ((q @ loads) ** 2).sum() + own @ q**2
    return _of((gain * price) @ q, maximize=True).subject_to(
        price @ q <= budget, risk <= (0.05 * budget) ** 2, (q > 0).sum() <= assets // 10
    )


def risks(_: Instances) -> Iterator[tuple]:
    yield "assets", "factors", "as `q @ cov @ q`", "in factors"
    for assets, factors in (300, 5), (300, 20), (1000, 10):
        forms = (portfolio(assets, factors, is_dense, seed=2) for is_dense in (True, False))
        results = (cs.solve(problem, time_limit=5, seed=0) for problem in forms)
        yield assets, factors, *(f"{result.objective:.1f}" for result in results)
