"""Tables on shops and projects, beside CP-SAT."""

import lzma
import math
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

import coldspin as cs

from .family_problems import numbers, references
from .instances import Instances

SECONDS = 10
FORMATS = {"job-shop": "jobshop", "flexible-shop": "fjs", "project": "psplib"}


@dataclass(frozen=True)
class Work:
    """Each mode of a task has a duration, and then a machine or else demands on the `capacities`.
    With a `budget`, the last demand is a cost. Without `due` times, the makespan counts."""

    modes: list[np.ndarray]
    order: np.ndarray
    capacities: tuple[int, ...] = ()
    budget: int | None = None
    windows: np.ndarray | None = None
    due: np.ndarray | None = None
    """For each task: a time, and the costs of each unit before it and after it."""

    @property
    def horizon(self) -> int:
        waits = (part[0].max() for part in (self.windows, self.due) if part is not None)
        return int(sum(own[:, 0].max() for own in self.modes) + sum(waits))


def model(work: Work, pairwise: bool = False) -> tuple[cs.Expression, list, cs.Expression]:
    counts, table = np.array(list(map(len, work.modes))), np.vstack(work.modes)
    start = cs.integer("start", len(counts), upper=work.horizon)
    if counts.max() > 1:
        picks = counts.cumsum() - counts + cs.integer("mode", len(counts), upper=counts - 1)
        table = cs.lookup(table, picks[:, None], np.arange(table.shape[1]))
    end = start + table[:, 0]
    rows = [end[work.order[:, 0]] <= start[work.order[:, 1]]]
    if work.capacities:
        demands = table[:, 1 : 1 + len(work.capacities)]
        rows.append(cs.cumulative(start, table[:, 0], demands, work.capacities))
    elif pairwise:
        a, b = np.nonzero(np.tril(table[:, 1:] == table[:, 1], -1))
        rows.append((end[a] <= start[b]) | (end[b] <= start[a]))
    else:
        rows.append(cs.no_overlap(start, table[:, 0], table[:, 1]))
    if work.budget is not None:
        rows.append(table[:, -1].sum() <= work.budget)
    if work.windows is not None:
        rows += [start >= work.windows[0], end <= work.windows[1]]
    if work.due is None:
        return end.max(), rows, start
    due, early, late = work.due
    return early @ cs.maximum(due - end, 0) + late @ cs.maximum(end - due, 0), rows, start


def problem_of(work: Work, pairwise: bool = False) -> cs.Problem:
    cost, rows, _ = model(work, pairwise)
    return cs.Problem.from_expression(cost).subject_to(*rows)


def solved(problem: cs.Problem) -> float:
    result = cs.solve(problem, time_limit=SECONDS, seed=0)
    return result.objective if result.feasible else math.inf


def by_cp_sat(stated) -> float:
    """The better of 2 and 8 workers."""
    from ortools.sat.python import cp_model

    best = math.inf
    for workers in 2, 8:
        solver = cp_model.CpSolver()
        solver.parameters.num_workers, solver.parameters.max_time_in_seconds = workers, SECONDS
        if (status := solver.solve(stated)) == cp_model.OPTIMAL:
            return solver.objective_value
        best = min(best, solver.objective_value if status == cp_model.FEASIBLE else math.inf)
    return best


def _intervals(work: Work):
    from ortools.sat.python.cp_model import CpModel

    m, top, n = CpModel(), work.horizon, len(work.modes)
    low, high = ([0] * n, [top] * n) if work.windows is None else work.windows.tolist()
    starts, ends = (
        [m.new_int_var(*pair, "") for pair in zip(low, high, strict=True)] for _ in "se"
    )
    uses = []
    for start, end, modes in zip(starts, ends, work.modes, strict=True):
        picks = [m.new_bool_var("") for _ in modes] if len(modes) > 1 else [1]
        m.add_exactly_one(picks)
        m.add(
            end == start + sum(int(mode[0]) * pick for mode, pick in zip(modes, picks, strict=True))
        )
        for mode, pick in zip(modes.tolist(), picks, strict=True):
            uses.append(
                (m.new_optional_fixed_size_interval_var(start, mode[0], pick, ""), mode, pick)
            )
    for a, b in work.order.tolist():
        m.add(ends[a] <= starts[b])
    for k, capacity in enumerate(work.capacities, 1):
        m.add_cumulative([use[0] for use in uses], [use[1][k] for use in uses], capacity)
    for machine in () if work.capacities else {use[1][1] for use in uses}:
        m.add_no_overlap(use[0] for use in uses if use[1][1] == machine)
    if work.budget is not None:
        m.add(sum(mode[-1] * pick for _, mode, pick in uses) <= work.budget)
    if work.due is None:
        m.add_max_equality(cost := m.new_int_var(0, top, ""), ends)
    else:
        cost = 0
        for end, (due, early, late) in zip(ends, work.due.T.tolist(), strict=True):
            for weight, miss in (early, due - end), (late, end - due):
                if weight:
                    m.add_max_equality(over := m.new_int_var(0, top, ""), [miss, 0])
                    cost += weight * over
    m.minimize(cost)
    return m


def _shop(jobs: list[list[np.ndarray]]) -> Work:
    early = np.flatnonzero([k + 1 < len(job) for job in jobs for k in range(len(job))])
    return Work([task for job in jobs for task in job], np.column_stack([early, early + 1]))


def _read(path: Path, family: str) -> Work:
    if family == "project":
        from psplib import parse_psplib

        with tempfile.NamedTemporaryFile() as plain:
            Path(plain.name).write_bytes(lzma.decompress(path.read_bytes()))
            found = parse_psplib(plain.name)
        modes = [np.array([[m.duration, *m.demands] for m in a.modes]) for a in found.activities]
        order = [(k, later) for k, a in enumerate(found.activities) for later in a.successors]
        return Work(modes, np.array(order), tuple(r.capacity for r in found.resources))
    given = numbers(path).astype(int)
    if family == "job-shop":
        return _shop(given[2:].reshape(*given[:2], 1, 2)[..., ::-1])
    words = iter(given[3:])

    def task() -> np.ndarray:
        return np.array([(next(words), next(words))[::-1] for _ in range(next(words))])

    return _shop([[task() for _ in range(count)] for count in words])


def with_means(rows: Iterable[tuple]) -> Iterator[tuple]:
    """Show values as percent above the best known, and then their means."""
    gaps = []
    for name, best, *values in rows:
        gaps.append(np.round(100 * (np.array(values) / best - 1), 6) + 0.0)
        yield name, f"{best:.9g}", *(f"{gap:.2f}" for gap in gaps[-1])
    if gaps:
        yield "**mean**", "", *(f"**{gap:.2f}**" for gap in np.mean(gaps, axis=0))


def schedules(instances: Instances) -> Iterator[tuple]:
    yield "instance", "best known", "coldspin", "CP-SAT"
    for wanted, format in FORMATS.items():
        yield from with_means(
            (name, best, solved(cs.read(path, format)), by_cp_sat(_intervals(_read(path, family))))
            for name, (path, family, best) in references(instances.folder).items()
            if family == wanted
        )


def job_shop(jobs: int, machines: int, seed: int = 1) -> Work:
    """By Taillard's recipe."""
    generator = np.random.default_rng([jobs, machines, seed])
    routes = generator.permuted(np.tile(np.arange(machines), (jobs, 1)), axis=1)
    return _shop(np.stack([generator.integers(1, 100, routes.shape), routes], -1)[:, :, None])


def variants(seed: int = 1) -> dict[str, Work]:
    generator, shop = np.random.default_rng(seed), job_shop(20, 10, seed)
    sums = np.vstack(shop.modes)[:, 0].reshape(20, 10).cumsum(axis=1)
    release = generator.integers(0, 800, (20, 1))
    windows = np.array([release + 0 * sums, release + 0 * sums + 1300]).reshape(2, -1)
    due, weights = (release + 1.5 * sums).astype(int).ravel(), generator.integers(1, 10, (2, 200))
    lateness = np.array([due, 0 * due, weights[1] * (np.arange(200) % 10 == 9)])
    single = np.column_stack([generator.integers(1, 100, 100), np.zeros(100, int)])[:, None]
    wishes = np.vstack([generator.integers(1000, 5000, 100), weights[:, :100]])
    lengths, demands = (
        np.sort(generator.integers(1, 11, (100, 3, 1)), 1),
        generator.integers(1, 11, (100, 3, 3)),
    )
    modes = np.concatenate([lengths, -np.sort(-demands, 1)], 2)
    later = np.repeat(np.arange(8, 100), 2)
    order = np.column_stack([later - generator.integers(1, np.minimum(later, 30) + 1), later])
    return {
        "release dates and deadlines, 20 × 10": replace(shop, windows=windows),
        "those with weighted lateness": replace(shop, windows=windows, due=lateness),
        "early and late, 20 × 10": replace(shop, due=np.vstack([due, weights])),
        "early and late, 100 on one machine": Work(list(single), order[:0], due=wishes),
        "three modes and a budget, 100 tasks": Work(list(modes), order, (25, 25), 480),
        "a job shop of 30 × 15": job_shop(30, 15, seed),
        'the same with an "or" for each pair': job_shop(30, 15, seed),
    }


def schedule_variants(_: Instances) -> Iterator[tuple]:
    yield "variant", "coldspin", "CP-SAT", "coldspin over CP-SAT"
    for name, work in variants(seed=2).items():
        ours, theirs = solved(problem_of(work, "pair" in name)), by_cp_sat(_intervals(work))
        yield name, f"{ours:.0f}", f"{theirs:.0f}", f"{ours / theirs:.3f}"


def additions() -> Iterator[tuple]:
    (cost, rows, start), of = model(job_shop(20, 20)), cs.Problem.from_expression
    yield "a job shop of 20 × 20", (plain := of(cost).subject_to(*rows))
    yield "`start[0] + start[20] <= 3000`", plain.subject_to(start[0] + start[20] <= 3000)
    yield "a lateness that never comes", of(cost + cs.maximum(start[5] - 3000, 0)).subject_to(*rows)
