"""Fill the gaps in a table of houses, and classify rows whose gaps training has not seen."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import log_loss

from coldspin.learn import RBM, BoltzmannClassifier

DISTRICTS = {"centre": "#0072B2", "suburb": "#E69F00", "village": "#009E73"}


def houses(count: int, generator: np.random.Generator) -> tuple[pd.DataFrame, np.ndarray]:
    """Simulated houses, and whether each was sold within a month."""
    district = generator.choice(3, count, p=[0.3, 0.5, 0.2])
    area = np.exp(generator.normal(4.2 + 0.3 * district, 0.35))
    markup = generator.normal(0, 0.12, count)
    table = {
        "district": pd.Categorical.from_codes(district, list(DISTRICTS)),
        "area": area,
        "price": area * np.array([9000, 4000, 1800])[district] * np.exp(markup),
        "rooms": np.rint(area / 28 + generator.normal(0, 0.5, count)).clip(1),
        "commute": generator.gamma(8, 1.5 + 2 * district),
    }
    odds = 2.5 - 2 * district - 4 * np.abs(np.log(area / 90)) - 8 * markup
    return pd.DataFrame(table), generator.logistic(size=count) < odds


def main(rows: int = 4000, picture: str = "table_with_gaps.png") -> None:
    generator = np.random.default_rng(0)
    (whole, sold), (new, truth) = houses(rows, generator), houses(rows, generator)
    table = whole.mask(generator.random(whole.shape) < 0.2)

    model = RBM(32, random_state=0).fit(table)
    filled, drawn, lost = model.complete(table), model.sample(1000), table["price"].isna()
    guesses = filled["price"], table["price"].median()
    errors = [np.median(np.abs(guess / whole["price"] - 1)[lost]) for guess in guesses]
    assert errors[0] < 0.6 * errors[1]
    print("A lost price is typically off by {:.0%}, and by {:.0%} as the median.".format(*errors))

    classifiers = {
        "BoltzmannClassifier": BoltzmannClassifier(random_state=0),
        "gradient boosting": HistGradientBoostingClassifier(early_stopping=True, random_state=0),
    }
    shares, chances, losses = np.linspace(0, 0.8, 5), generator.random(new.shape), {}
    for name, classifier in classifiers.items():
        classifier.fit(whole, sold)
        answers = (classifier.predict_proba(new.mask(chances < share)) for share in shares)
        losses[name] = [log_loss(truth, answer) for answer in answers]
    assert losses["BoltzmannClassifier"][2] < losses["gradient boosting"][2]

    figure, panels = plt.subplots(2, 2, figsize=(9, 7), layout="constrained")
    for ax, title, some in zip(
        panels[0], ("The houses", "The machine's samples"), (whole[:1000], drawn), strict=True
    ):
        for name, own in some.groupby("district", observed=True):
            ax.scatter(own["area"], own["price"] / 1000, 6, DISTRICTS[name], label=name)
        ax.set(title=title, xlabel="area, m²", ylabel="price, thousands")
        ax.set(xlim=(0, 300), ylim=(0, 1500))
    panels[0, 0].legend(markerscale=2)
    left, right = panels[1]
    left.scatter(whole["price"][lost] / 1000, filled["price"][lost] / 1000, 6)
    left.axline((0, 0), slope=1, color="grey", linewidth=1)
    left.set(title="Lost prices, in thousands", xlabel="true", ylabel="filled in")
    for name, own in losses.items():
        right.plot(100 * shares, own, "o-", label=name)
    right.set(title="Sold within a month?", xlabel="cells missing, %", ylabel="log loss")
    right.legend()
    figure.savefig(picture)


if __name__ == "__main__":
    main()
