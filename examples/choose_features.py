"""Choose 4 of the 30 features of the Wisconsin breast cancer data by a cross-validated score."""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_breast_cancer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import cross_val_score, train_test_split

import coldspin as cs
from coldspin import plot


def main(generations: int = 40, count: int = 4, picture: str = "choose_features.png") -> None:
    data, model = load_breast_cancer(), LinearDiscriminantAnalysis()
    X, X_test, y, y_test = train_test_split(data.data, data.target, random_state=0)

    def loss(chosen):
        return -cross_val_score(model, X[:, chosen == 1], y, cv=3, scoring="neg_log_loss").mean()

    problem = cs.Problem.from_function(loss, X.shape[1], "binary")
    problem = problem.subject_to(cs.Constraint(np.ones(problem.n), count, count))
    result = cs.solve(problem, cs.Genetic(num_generations=generations), seed=1)

    one_by_one = SelectKBest(k=count).fit(X, y).get_support()
    assert result.state.sum() == count
    assert result.objective == loss(result.state) < loss(one_by_one)
    for name, chosen in ("genetic search", result.state == 1), ("best one by one", one_by_one):
        accuracy = model.fit(X[:, chosen], y).score(X_test[:, chosen], y_test)
        print(f"{name}: loss {loss(chosen):.3f}, held-out accuracy {accuracy:.1%}")
        print("  " + ", ".join(data.feature_names[chosen]))

    ax = plot.run(result, plt.subplots(figsize=(7, 3.5), layout="constrained")[1], x="sweep")
    ax.set(xlabel="generation", ylabel="energy: cross-validated log loss")
    ax.figure.savefig(picture)


if __name__ == "__main__":
    main()
