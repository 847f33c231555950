"""A plan of how much of each product to make in each week, from DataFrames to a DataFrame. Meeting
the orders comes first, and cost second. The orders are generated."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import coldspin as cs

PRODUCTS = pd.DataFrame(
    {
        "hours_per_tonne": [1.0, 0.8, 1.5, 1.2],
        "setup_hours": [6, 4, 8, 5],
        "setup_cost": [300, 200, 500, 250],
        "holding_cost": [2.0, 3.0, 2.5, 1.5],
    },
    index=pd.Index(["white", "rye", "spelt", "semolina"], name="flour"),
)
HOURS = 120


def main(weeks: int = 12, seconds: float | None = 10, picture: str = "production_plan.png") -> None:
    tonnes = np.random.default_rng(3).uniform(0, 38, (len(PRODUCTS), weeks)).round(1)
    orders = pd.DataFrame(tonnes, PRODUCTS.index, pd.RangeIndex(1, weeks + 1, name="week"))

    made = cs.continuous("made", (orders.index, orders.columns))
    missed = cs.continuous("missed", (orders.index, orders.columns), upper=orders)
    stock, is_made = np.cumsum(made + missed - orders, axis=1), made > 0
    hours = made.T @ PRODUCTS.hours_per_tonne + is_made.T @ PRODUCTS.setup_hours
    cost = (stock.T @ PRODUCTS.holding_cost + is_made.T @ PRODUCTS.setup_cost).sum()
    problem = cs.Problem.from_expression([missed.sum(), cost])
    result = cs.solve(problem.subject_to(stock=stock >= 0, mill=hours <= HOURS), time_limit=seconds)
    plan = result.to_frame(made).round(6)
    print(
        plan.round(1),
        f"{result.objective:g} tonnes missed, at a cost of {result.value(cost):g}",
        sep="\n",
    )

    # The rules and the cost, counted again in pandas.
    kept = (plan + result.to_frame(missed) - orders).cumsum(axis=1)
    used = plan.mul(PRODUCTS.hours_per_tonne, axis=0) + (plan > 0).mul(PRODUCTS.setup_hours, axis=0)
    counted = PRODUCTS.holding_cost @ kept.sum(axis=1) + PRODUCTS.setup_cost @ (plan > 0).sum(
        axis=1
    )
    assert kept.min(axis=None) > -1e-4
    assert used.sum().max() < HOURS + 1e-4
    assert np.isclose(counted, result.value(cost))

    ax = plt.subplots(figsize=(7, 4), layout="constrained")[1]
    colours = ["#56B4E9", "#E69F00", "#009E73", "#F0E442"]
    used.T.plot.bar(stacked=True, ax=ax, rot=0, color=colours, edgecolor="black", ylabel="hours")
    ax.set_ylim(0, 1.08 * HOURS)
    ax.axhline(HOURS, color="black", linestyle="--", label="capacity")
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=5, frameon=False)
    ax.figure.savefig(picture)


if __name__ == "__main__":
    main()
