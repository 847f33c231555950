"""Models that match no pattern, each stated as its user would."""

import lzma
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import coldspin as cs

from . import family_problems
from .instances import Instances

SECONDS = 10


def _sections(path: Path) -> dict[str, list[list[str]]]:
    with lzma.open(path, "rt") as stream:
        _, *parts = re.split(r"SECTION_(\w+)", re.sub(r"#.*", "", stream.read()))
    pairs = zip(parts[::2], parts[1::2], strict=True)
    return {name: [line.split(",") for line in text.split()] for name, text in pairs}


def _runs_of_at_least(bits, least: np.ndarray) -> Iterator:
    """Forbid each shorter run of set bits that lies between two clear ones."""
    days = bits.shape[1]
    for length in range(1, least.max()):
        rows = bits[np.flatnonzero(least > length)]
        inside = sum(rows[:, 1 + k : days - length + k] for k in range(length))
        yield inside - rows[:, : days - length - 1] - rows[:, length + 1 :] <= length - 1


def nurses(path: Path) -> cs.Problem:
    """The rostering problem of Curtois and Qu, with a category for each nurse and day."""
    given = _sections(path)
    days, shifts, staff = int(given["HORIZON"][0][0]), given["SHIFTS"], given["STAFF"]
    codes, people = ({row[0]: k for k, row in enumerate(rows)} for rows in (shifts, staff))
    x = cs.categorical("shift", (len(staff), days), len(shifts) + 1)[:, :, None] == np.arange(
        len(shifts)
    )
    works, minutes = x.sum(axis=2), (x @ [int(row[1]) for row in shifts]).sum(axis=1)
    most, least, longest, shortest, rest, weekends = np.array([row[2:] for row in staff], int).T
    counts = [[int(item.split("=")[1]) for item in row[1].split("|")] for row in staff]
    rules = [x.sum(axis=1) <= counts, minutes <= most, minutes >= least]
    rules += [(cs.maximum(works[:, 5::7], works[:, 6::7])).sum(axis=1) <= weekends]
    rules += [*_runs_of_at_least(works, shortest), *_runs_of_at_least(1 - works, rest)]
    for length in np.unique(longest):
        rows = works[np.flatnonzero(longest == length)]
        rules.append(sum(rows[:, k : days - length + k] for k in range(length + 1)) <= length)
    for name, _, barred in (row for row in shifts if row[2]):
        following = x[:, 1:, [codes[each] for each in barred.split("|")]].sum(axis=2)
        rules.append(x[:, :-1, codes[name]] + following <= 1)
    rules += [works[people[name], list(map(int, free))] == 0 for name, *free in given["DAYS_OFF"]]
    wishes = np.zeros((2, *x.shape))
    for table, name in zip(wishes, ("SHIFT_ON_REQUESTS", "SHIFT_OFF_REQUESTS"), strict=True):
        for person, day, shift, weight in given[name]:
            table[people[person], int(day), codes[shift]] += int(weight)
    needed, under, over = np.array([row[2:] for row in given["COVER"]], int).T
    short = needed - x.sum(axis=0).ravel()
    cost = under @ cs.maximum(short, 0) + over @ cs.maximum(-short, 0)
    cost += (wishes[0] * (1 - x) + wishes[1] * x).sum()
    return cs.Problem.from_expression(cost).subject_to(rules)


def flow_shop(path: Path) -> cs.Problem:
    """A machine ends each job after that job's end on the last machine, and after its own last."""
    given = family_problems.numbers(path).astype(int)
    order, ends = cs.permutation("order", given[0]), [0] * given[0]
    for times in given[5:].reshape(given[1], given[0]):
        end = 0
        for place, time in enumerate(cs.lookup(times, order)):
            ends[place] = end = cs.maximum(end, ends[place]) + time
    return cs.Problem.from_expression(ends[-1])


def triplets(bins: int, seed: int = 0) -> cs.Problem:
    """Items that fill so many bins exactly in threes (Falkenauer, 1996), with spare bins."""
    generator = np.random.default_rng(seed)
    first = generator.integers(380, 491, bins)
    second = generator.integers(250, (1000 - first) // 2 + 1)
    sizes = generator.permutation(np.concatenate([first, second, 1000 - first - second]))
    loads = np.bincount(cs.categorical("place", 3 * bins, bins * 5 // 4), weights=sizes)
    return cs.Problem.from_expression(np.count_nonzero(loads)).subject_to(loads <= 1000)


def problems(instances: Instances) -> Iterator[tuple[str, cs.Problem, float]]:
    yield "120 items in bins", triplets(40, seed=2027), 40
    readers = {"nurse": nurses, "flow-shop": flow_shop, "logic": cs.read, "portfolio": cs.read}
    for name, (path, family, best) in family_problems.references(instances.folder).items():
        if family in readers and (family != "portfolio" or name.endswith("l0.01")):
            yield f"{family}, {name}", readers[family](path), best


def general(instances: Instances) -> Iterator[tuple]:
    yield "problem", "best known", f"coldspin, {SECONDS} s", "above it, %", "seconds"
    for name, problem, best in problems(instances):
        found = cs.solve(problem, time_limit=SECONDS, target=best, seed=1)
        gap = 100 * (found.objective - best) / max(abs(best), 1)
        shown = (f"{found.objective:.0f}", f"{gap:.1f}") if found.feasible else ("infeasible", "")
        yield name, f"{best:.0f}", *shown, f"{found.elapsed:.1f}"
