"""A day's deliveries by two vans and three cargo bikes, with time windows. An order that is left
out goes by a courier, at a price. The orders are generated."""

import itertools

import numpy as np
from scipy.spatial.distance import cdist

import coldspin as cs
from coldspin import plot

# For each vehicle: the parcels that it holds, and its cost for the day and for each minute driven.
CAPACITY, DAY, MINUTE = np.array([[70, 70, 20, 20, 20], [60, 60, 10, 10, 10], [2, 2, 1, 1, 1]])
SERVICE, WINDOW = 5, 120


def main(n: int = 50, seconds: float | None = 3, picture: str = "delivery_round.png") -> None:
    generator = np.random.default_rng(1)
    places = np.vstack([generator.normal(0, 15, (n, 2)), [0, 0]])  # The last is the depot.
    drive = np.rint(cdist(places, places))
    parcels, ready = generator.integers(1, 8, n), 60 * generator.integers(0, 5, n)
    courier = 15 + 6 * parcels

    routes = cs.sequences("routes", n, count=len(CAPACITY), optional=True)
    legs = cs.lookup(drive, routes.previous, np.arange(n))
    minutes = routes.sum(legs) + cs.lookup(drive[:, n], routes.last)
    arrival = routes.accumulate(
        lambda time, before, stop: cs.maximum(
            time + SERVICE + cs.lookup(drive, before, stop), ready
        )
    )
    cost = MINUTE @ minutes + DAY @ (routes.length > 0) + courier @ (1 - routes.included)
    problem = cs.Problem.from_expression(cost).subject_to(
        load=routes.sum(parcels) <= CAPACITY, window=arrival <= ready + WINDOW
    )
    result = cs.solve(problem, time_limit=seconds, seed=1)

    # The rules and the cost, counted again by driving each route.
    counted = courier.sum()
    for vehicle, stops in enumerate(result.value(routes)):
        time = 0
        for before, stop in itertools.pairwise([n, *stops]):
            time = max(time + SERVICE + drive[before, stop], ready[stop])
            assert time <= ready[stop] + WINDOW
        assert parcels[stops].sum() <= CAPACITY[vehicle]
        driven = drive[[n, *stops], [*stops, n]].sum()
        counted += MINUTE[vehicle] * driven + DAY[vehicle] * bool(len(stops)) - courier[stops].sum()
        print(f"Vehicle {vehicle} drives {driven:.0f} minutes:", *stops)
    assert result.objective == counted
    plot.routes(result.value(routes), places).figure.savefig(picture)


if __name__ == "__main__":
    main()
