"""A roster that covers every shift, keeps the rest rules and has few isolated days off.

The dislike of each shift is linear. The cost of a lone day off is of third order.
"""

from itertools import product

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.colors import ListedColormap

import coldspin as cs

SHIFTS = {"E": 3, "L": 3, "N": 2}  # Early, late and night, and the staff that each needs.
LONE_DAY_OFF = 4


def main(
    people: int = 12, days: int = 14, seconds: float | None = 3, picture: str = "shift_roster.png"
) -> None:
    staff, calendar, most = range(people), range(days), -(-5 * days // 7)
    dislike = np.random.default_rng(0).integers(1, 10, (people, days, len(SHIFTS)))
    terms = {((p, d, list(SHIFTS)[s]),): cost for (p, d, s), cost in np.ndenumerate(dislike)}
    for p, d in product(staff, calendar[1:-1]):
        # off(d) * (1 - off(d - 1)) * (1 - off(d + 1)), multiplied out.
        before, day, after = ((p, d + k, "off") for k in (-1, 0, 1))
        for key, sign in {
            (day,): 1,
            (before, day): -1,
            (day, after): -1,
            (before, day, after): 1,
        }.items():
            terms[key] = terms.get(key, 0) + sign * LONE_DAY_OFF

    def count(labels, lower=None, upper=None):
        return cs.Constraint(dict.fromkeys(labels, 1), lower, upper)

    problem = cs.Problem.from_terms(terms, "binary").subject_to(
        [cs.one_hot(product([p], [d], [*SHIFTS, "off"])) for p in staff for d in calendar],
        [count(product(staff, [d], s), need, need) for d in calendar for s, need in SHIFTS.items()],
        [count(product([p], calendar, SHIFTS), upper=most) for p in staff],
        [count([(p, d, "N"), (p, d + 1, "E")], upper=1) for p in staff for d in calendar[:-1]],
    )
    result = cs.solve(problem, time_limit=seconds, seed=1)

    roster = np.full((people, days), ".")
    for (p, d, shift), taken in result.assignment.items():
        if taken and shift != "off":
            roster[p, d] = shift
    rows, working = ["".join(row) for row in roster], roster != "."
    lone = np.sum(working[:, :-2] & ~working[:, 1:-1] & working[:, 2:])
    disliked = sum(dislike[:, :, k][roster == shift].sum() for k, shift in enumerate(SHIFTS))
    assert all(((roster == shift).sum(axis=0) == need).all() for shift, need in SHIFTS.items())
    assert working.sum(axis=1).max() <= most
    assert not any("NE" in row for row in rows)
    assert result.objective == disliked + LONE_DAY_OFF * lone
    print(*rows, f"Dislike {disliked}, with {lone} lone days off.", sep="\n")

    ax = plt.subplots(figsize=(7, 5), layout="constrained")[1]
    colours = ListedColormap(["white", "#F0E442", "#E69F00", "#56B4E9"])
    ax.imshow(np.searchsorted(list(".ELN"), roster), colours, vmin=0, vmax=3)
    for p, d in np.argwhere(working):
        ax.text(d, p, roster[p, d], ha="center", va="center")
    ax.set(xlabel="day", ylabel="person", title="Early, late and night shifts")
    ax.figure.savefig(picture)


if __name__ == "__main__":
    main()
