"""A workshop in which each order is cut, turned, welded and painted. Some steps have two machines,
and every step needs one of too few people. The orders are generated."""

import numpy as np

import coldspin as cs
from coldspin import plot

MACHINES = ["saw", "old lathe", "new lathe", "welder 1", "welder 2", "paint booth"]
CHOICES = np.array([[0, 0], [1, 2], [3, 4], [5, 5]])  # The machines that can do each step.
SLOWNESS, PEOPLE, LATE_COST = np.array([2, 5, 3, 5, 5, 2]), 4, 3


def main(orders: int = 10, seconds: float | None = 3, picture: str = "workshop.png") -> None:
    generator, steps = np.random.default_rng(2), np.arange(len(CHOICES))
    work = generator.integers(2, 10, (orders, len(steps)))
    release = generator.integers(0, 8 * orders, orders)
    due = release + 5 * work.sum(axis=1)

    start = cs.integer("start", work.shape, upper=due.max() + 5 * work.sum())
    machine = cs.lookup(CHOICES, steps, cs.binary("choice", work.shape))
    duration = work * cs.lookup(SLOWNESS, machine)
    end = start + duration
    cost = end.max() + LATE_COST * cs.maximum(end[:, -1] - due, 0).sum()
    problem = cs.Problem.from_expression(cost).subject_to(
        release=start[:, 0] >= release,
        order=end[:, :-1] <= start[:, 1:],
        machines=cs.no_overlap(start, duration, resource=machine),
        people=cs.cumulative(start, duration, 1, PEOPLE),
    )
    result = cs.solve(problem, time_limit=seconds, seed=1)

    # The rules and the cost, counted again minute by minute.
    begins, used = result.value(start), result.value(machine).astype(int)
    ends = begins + work * SLOWNESS[used]
    for minute in range(ends.max()):
        busy = used[(begins <= minute) & (minute < ends)]
        assert len(set(busy)) == len(busy) <= PEOPLE
    assert (np.column_stack([release, ends[:, :-1]]) <= begins).all()
    late = np.maximum(ends[:, -1] - due, 0).sum()
    assert result.objective == ends.max() + LATE_COST * late
    print(f"All is done after {ends.max()} minutes, with {late} minutes of lateness.")

    rows, jobs = np.take(MACHINES, used).T, np.arange(orders)
    plot.gantt(begins.T, (ends - begins).T, rows, job=jobs).figure.savefig(picture)


if __name__ == "__main__":
    main()
