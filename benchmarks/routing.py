"""Tables on routes, beside PyVRP or, where that cannot state a variant, CP-SAT."""

import lzma
import math
import multiprocessing
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.spatial.distance import cdist

import coldspin as cs

from .family_problems import references
from .instances import Instances
from .scheduling import SECONDS, by_cp_sat, solved, with_means


@dataclass(frozen=True)
class Round:
    """The sites are the stops and then the depots. Each of the `fleet` has a count, a capacity, a
    depot, a fixed cost and a cost for each unit of distance."""

    d: np.ndarray
    demand: np.ndarray
    fleet: list[tuple[int, ...]]
    windows: np.ndarray | None = None
    """For each site: when it is ready, when it is due, and how long its service takes."""
    prize: np.ndarray | None = None
    late_cost: int | np.ndarray = 0
    uneven_cost: int = 0
    is_paired: bool = False
    """Whether each even stop is the pickup for the next."""
    length_cost: int = 1


def model(given: Round) -> tuple[cs.Expression, list, cs.Sequences]:
    d, n = given.d, len(given.demand)
    capacity, depot, fixed, rate = np.repeat(given.fleet, [f[0] for f in given.fleet], 0).T[1:]
    routes = cs.sequences("routes", n, len(depot), optional=given.prize is not None)
    before = routes.previous
    if depot.any():
        before = np.where(before == n, n + cs.lookup(depot, routes.owner), before)
    back = cs.lookup(d[:, n:], routes.last, depot) * (routes.length > 0)
    lengths = routes.sum(cs.lookup(d, before, np.arange(n))) + back
    cost, rows = given.length_cost * rate @ lengths + fixed @ (routes.length > 0), []
    if given.is_paired:
        rows += [
            routes.owner[::2] == routes.owner[1::2],
            routes.position[::2] < routes.position[1::2],
        ]
        rows += [routes.accumulate(lambda load, *_: load + given.demand) <= capacity[0]]
    else:
        rows += [routes.sum(given.demand) <= capacity]
    if given.windows is not None:
        ready, due, service = given.windows
        trip = d + service[:, None]
        begin = routes.accumulate(lambda t, a, b: cs.maximum(t + cs.lookup(trip, a, b), ready[:n]))
        cost += (given.late_cost * cs.maximum(begin - due[:n], 0)).sum()
        rows += [begin <= np.minimum(due[:n], due[n] - trip[:n, n])] * (not np.any(given.late_cost))
    if given.prize is not None:
        cost += given.prize @ (1 - routes.included)
    if given.uneven_cost:
        cost += given.uneven_cost * (lengths.max() - lengths.min())
    return cost, rows, routes


def problem_of(given: Round) -> cs.Problem:
    cost, rows, _ = model(given)
    return cs.Problem.from_expression(cost).subject_to(*rows)


def _pyvrp(given: Round, seed: int) -> float:
    import pyvrp
    from pyvrp.stop import MaxRuntime

    d, n, demand = given.d.astype(int), len(given.demand), given.demand.astype(int).tolist()
    times = [{}] * len(d)
    if given.windows is not None:
        names = "tw_early", "tw_late", "service_duration"
        times = [dict(zip(names, row, strict=True)) for row in given.windows.T.astype(int).tolist()]
    prizes = (
        [{}] * n if given.prize is None else [{"prize": p, "required": False} for p in given.prize]
    )
    clients = [pyvrp.Client(k, [abs(demand[k])], **times[k], **prizes[k]) for k in range(n)]
    pairs = [pyvrp.Shipment(k, k + 1, amount=[demand[k]]) for k in range(0, n * given.is_paired, 2)]
    shift = {key: times[n][key] for key in ["tw_late"] * bool(times[n])}
    fleet = [
        pyvrp.VehicleType(count, [size], depot, depot, fixed, unit_distance_cost=rate, **shift)
        for count, size, depot, fixed, rate in given.fleet
    ]
    sites, depots = [pyvrp.Location(0, 0)] * len(d), list(map(pyvrp.Depot, range(n, len(d))))
    tables = [d], [d * (given.windows is not None)]
    data = pyvrp.ProblemData(sites, [] if pairs else clients, depots, fleet, *tables, [], pairs)
    return pyvrp.solve(data, MaxRuntime(SECONDS), seed, collect_stats=False).cost()


def by_pyvrp(given: Round) -> float:
    with multiprocessing.get_context("fork").Pool(2) as pool:
        return min(pool.starmap(_pyvrp, [(given, 1), (given, 2)]))


def _circuits(given: Round):
    """A model for CP-SAT with one kind of vehicle, a bit for each arc and running totals."""
    from ortools.sat.python.cp_model import CpModel

    m, d, n = CpModel(), given.d.astype(int).tolist(), len(given.demand)
    (count, capacity, *_), top = given.fleet[0], int(given.d.max()) * n * 2
    arcs = {(a, b): m.new_bool_var("") for a in range(n + 1) for b in range(n + 1) if a != b}
    m.add_multiple_circuit(
        [((a + 1) % (n + 1), (b + 1) % (n + 1), x) for (a, b), x in arcs.items()]
    )
    used, cost = sum(arcs[n, b] for b in range(n)), sum(d[a][b] * x for (a, b), x in arcs.items())
    m.add(used == count if given.uneven_cost else used <= count)
    cost *= given.length_cost

    def running(step, least, most, is_exact=False):
        totals = [*(m.new_int_var(int(low), most, "") for low in least), 0]
        for (a, b), x in arcs.items():
            if b < n:
                reached = totals[a] + int(step(a, b))
                m.add(totals[b] == reached if is_exact else totals[b] >= reached).only_enforce_if(x)
        return totals

    if given.demand.sum() > capacity:
        running(lambda _, b: given.demand[b], given.demand, capacity)
    if given.windows is not None:
        ready, due, service = given.windows.astype(int)
        begins = running(lambda a, b: d[a][b] + service[a], ready[:n], top + int(ready.max()))
        for k, weight in enumerate(np.broadcast_to(given.late_cost, n).tolist()):
            m.add((late := m.new_int_var(0, top, "")) >= begins[k] - due[k])
            cost += weight * late
    if given.uneven_cost:
        lengths = running(lambda a, b: d[a][b], [0] * n, top, is_exact=True)
        least, most = m.new_int_var(0, top, ""), m.new_int_var(0, top, "")
        for a in range(n):
            m.add(least <= lengths[a] + d[a][n]).only_enforce_if(arcs[a, n])
            m.add(most >= lengths[a] + d[a][n]).only_enforce_if(arcs[a, n])
        m.add(least <= most)
        cost += given.uneven_cost * (most - least)
    m.minimize(cost)
    return m


def _read(path: Path, family: str) -> Round:
    """Times and distances with one decimal come in tenths."""
    with lzma.open(path, "rt") as stream:
        lines = [line.split() for line in stream if line.strip()]
    if family == "routing":
        n, capacity = int(lines[3][-1]), int(lines[5][-1])
        points, demand = (
            np.roll(np.array(lines[k : k + n], float)[:, 1:], -1, 0) for k in (7, 8 + n)
        )
        return Round(
            np.floor(cdist(points, points) + 0.5), demand[:-1, 0], [(n, capacity, 0, 0, 1)]
        )
    table, fleet = np.roll(np.array(lines[6:], float), -1, 0), (*map(int, lines[3]), 0, 0, 1)
    d = np.floor(10 * cdist(table[:, 1:3], table[:, 1:3]))
    return Round(d, table[:-1, 3], [fleet], 10 * table[:, 4:].T)


def routes(instances: Instances) -> Iterator[tuple]:
    yield "instance", "best known", "coldspin", "PyVRP"
    for wanted, format, scale in ("routing", "vrplib", 1), ("time-windows", "solomon", 10):
        yield from with_means(
            (name, best, solved(cs.read(path, format)), by_pyvrp(_read(path, family)) / scale)
            for name, (path, family, best) in references(instances.folder).items()
            if family == wanted
        )


def generated(n: int, depots: int = 1, seed: int = 1) -> Round:
    generator = np.random.default_rng([n, seed])
    points = np.vstack(
        [generator.integers(0, 1000, (n, 2)), generator.integers(250, 750, (depots, 2))]
    )
    return Round(
        np.rint(cdist(points, points)), generator.integers(1, 20, n), [(n // 10, 150, 0, 0, 1)]
    )


def _with_windows(given: Round) -> Round:
    ready = np.append(np.random.default_rng(0).integers(0, 3000, len(given.demand)), 0)
    due = np.append(np.maximum(ready, given.d[-1])[:-1] + 400, 10**5)
    return replace(given, windows=np.array([ready, due, 30 * (due < 10**5)]))


def variants(seed: int = 1) -> dict[str, Round]:
    generator, plain = np.random.default_rng(seed), generated(300, seed=seed)
    fleet = [(20, 80, 0, 300, 2), (10, 160, 0, 900, 3), (4, 320, 0, 2000, 4)]
    pairs, depots = generated(200, seed=seed), [(10, 150, depot, 0, 1) for depot in range(4)]
    # A set-up and the next job's duration are a leg, and its end is an arrival.
    legs = generator.integers(1, 50, (61, 61)) + np.append(generator.integers(1, 100, 60), 0)
    due = np.array([np.zeros(61), generator.integers(50, 600, 61), np.zeros(61)])
    jobs = Round(legs, np.zeros(60), [(5, 0, 0, 0, 1)], due, length_cost=0)
    return {
        "prizes, 300 stops": replace(plain, prize=generator.integers(1, 200, 300)),
        "a mixed fleet, 300": replace(plain, fleet=fleet),
        "four depots, 300": replace(generated(300, 4, seed), fleet=depots),
        "pickup and delivery, 200": replace(
            pairs,
            demand=np.outer(pairs.demand[::2], [1, -1]).ravel(),
            fleet=[(5, 50, 0, 0, 1)],
            is_paired=True,
        ),
        "soft windows, 100": replace(_with_windows(generated(100, seed=seed)), late_cost=2),
        "uneven routes, 100": replace(
            generated(100, seed=seed), fleet=[(8, 150, 0, 0, 1)], uneven_cost=2
        ),
        "set-ups and weighted lateness, 60 jobs": replace(
            jobs, late_cost=generator.integers(1, 10, 60)
        ),
    }


def route_variants(_: Instances) -> Iterator[tuple]:
    yield "variant", "coldspin", "peer", "", "coldspin over peer"
    for name, given in variants(seed=2).items():
        is_beyond = np.any(given.late_cost) or given.uneven_cost
        ours, theirs = (
            solved(problem_of(given)),
            by_cp_sat(_circuits(given)) if is_beyond else by_pyvrp(given),
        )
        shown = (f"{theirs:.0f}", f"{ours / theirs:.3f}") if theirs < math.inf else ("none", "")
        yield name, f"{ours:.0f}", shown[0], "CP-SAT" if is_beyond else "PyVRP", shown[1]


def additions() -> Iterator[tuple]:
    cost, rows, lists = model(given := generated(500))
    of, spare = cs.Problem.from_expression, cs.integer("spare", upper=9)
    yield "routes of 500 stops", (plain := of(cost).subject_to(*rows))
    yield "two stops kept apart", plain.subject_to(lists.owner[0] != lists.owner[1])
    yield (
        "a range that never binds",
        plain.subject_to(lists.sum(cs.lookup(given.d, lists.previous, np.arange(500))) <= 9000),
    )
    yield "one unrelated integer", of(cost + (spare - 4) ** 2).subject_to(*rows)
