"""Classify and complete handwritten digits that have lost 30% of their pixels."""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_digits
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline

from coldspin import plot
from coldspin.learn import BoltzmannClassifier


def main(epochs: int | None = None, picture: str = "damaged_digits.png") -> None:
    digits = load_digits()
    X, X_test, y, y_test = train_test_split(digits.data > 7, digits.target, random_state=0)
    lost = np.random.default_rng(0).random(X_test.shape) < 0.3
    damaged = np.where(lost, np.nan, X_test)

    model = BoltzmannClassifier(n_iter=epochs, random_state=0).fit(X, y)
    guesses, completed = model.predict(damaged), model.complete(damaged)

    usual = make_pipeline(SimpleImputer(), LogisticRegression(max_iter=1000)).fit(X * 1.0, y)
    right = np.mean(guesses == y_test), usual.score(damaged, y_test)
    filled = [np.mean((f == X_test)[lost]) for f in (completed, usual[0].transform(damaged) > 0.5)]
    assert right[0] > right[1]
    assert filled[0] > filled[1]
    print(
        "Digits right: {:.1%}, and {:.1%} by mean imputation and logistic regression.".format(
            *right
        )
    )
    print("Lost pixels right: {:.1%}, and {:.1%} by each pixel's usual value.".format(*filled))

    figure = plt.figure(figsize=(9, 6.5), layout="constrained")
    top, bottom = figure.subfigures(2, height_ratios=(1, 1.2))
    panels, ink = top.subplots(3, 10), plt.colormaps["binary"].with_extremes(bad="#E69F00")
    rows = {"original": X_test, "damaged": damaged, "completed": completed}
    for row, (name, images) in zip(panels, rows.items(), strict=True):
        row[0].set_ylabel(name)
        for ax, image in zip(row, images, strict=False):
            ax.imshow(image.reshape(8, 8), ink, vmin=0, vmax=1)
            ax.set(xticks=[], yticks=[])
    for ax, guess in zip(panels[-1], guesses, strict=False):
        ax.set_xlabel(f"read as {guess}")
    left, right = bottom.subplots(1, 2)
    plot.learning_curve(model, left)
    plot.filters(model, ax=right, count=36)
    figure.savefig(picture)


if __name__ == "__main__":
    main()
