"""Tables as they come: real numbers, counts, text, categories and gaps."""

import datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import log_loss
from sklearn.model_selection import KFold, cross_val_score
from sklearn.preprocessing import minmax_scale

import coldspin as cs
from coldspin.learn import RBM, BoltzmannClassifier, BoltzmannMachine, load
from coldspin.learn.linear import Gaussian
from coldspin.learn.scales import Scale

MODELS = RBM(16), BoltzmannMachine(4), BoltzmannClassifier()
BAND = pd.Interval(0, 40)
ROW = {
    "age": [30.5],
    "income": [3e4],
    "job": ["nurse"],
    "children": [1],
    "owns": [1],
    "band": [BAND],
}
each_model = pytest.mark.parametrize("model", MODELS, ids=repr)


def people(count, seed=0):
    generator = np.random.default_rng(seed)
    age, job = generator.uniform(18, 80, count), generator.integers(3, size=count)
    income = np.exp(10 + 0.5 * job - ((age - 50) / 30) ** 2 + 0.15 * generator.normal(size=count))
    table = {
        "age": age,
        "income": income,
        "job": np.array(["clerk", "nurse", "pilot"])[job],
        "children": generator.poisson(age / 30),
        "owns": generator.logistic(size=count) < 3 * (np.log(income) - 10),
    }
    return pd.DataFrame(table), generator.logistic(size=count) < (age - 50) / 8 + 2 * (job == 1)


def holed(table, share):
    table = table.astype({"children": float, "owns": float})
    return table.mask(np.random.default_rng(1).random(table.shape) < share)


def fitted(model, X, y=None, **settings):
    y = np.arange(len(X)) % 2 if y is None else y
    return clone(model).set_params(random_state=0, **settings).fit(X, y)


def answers(model, X):
    return model.predict_proba(X) if hasattr(model, "classes_") else model.transform(X)


@each_model
def test_a_column_is_completed_from_its_copies(model):
    x = np.random.default_rng(0).random(1000)
    found = fitted(model, np.column_stack([x, x, 1 - x])).complete([[0.2, np.nan, 0.8]])
    assert found[0] == pytest.approx([0.2, 0.2, 0.8], abs=0.01)


def test_a_row_of_zeros_is_among_the_least_likely():
    X = minmax_scale(load_breast_cancer().data)
    scores = RBM(16, random_state=0).fit(X).score_samples(np.vstack([np.zeros(30), X]))
    assert scores[0] < np.quantile(scores[1:], 0.02)


def test_scores_are_a_density():
    model = RBM(4, random_state=0).fit(np.random.default_rng(0).lognormal(size=(1000, 1)))
    grid = np.sinh(np.linspace(-8, 8, 20_001))
    total = np.trapezoid(np.exp(model.score_samples(grid[:, None])), grid)
    assert total == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("model", MODELS[:2], ids=repr)
def test_samples_and_completions_are_like_the_table(model):
    X = people(2000)[0]
    gaps = holed(X, 0.2)
    model = fitted(model, gaps)
    drawn, filled = model.sample(2000), model.complete(gaps)
    assert drawn["income"].median() == pytest.approx(X["income"].median(), rel=0.1)
    assert drawn["age"].nunique() > 1000
    assert not (drawn["children"] % 1).any()
    assert set(filled["owns"]) == {0, 1}
    medians = (table.groupby("job")["income"].median() for table in (drawn, X))
    assert next(medians).to_numpy() == pytest.approx(next(medians).to_numpy(), rel=0.2)
    assert filled.mask(gaps.isna()).equals(gaps)
    errors = (filled["income"] - X["income"])[gaps["income"].isna()]
    assert errors.std() < 0.75 * X["income"].std()


def test_a_classifier_beats_boosting_where_test_cells_are_missing():
    (X, y), (rows, truth) = people(2000), people(2000, seed=1)
    X, rows = (table.astype({"job": "category"}) for table in (X, rows))
    peer = HistGradientBoostingClassifier(categorical_features="from_dtype", random_state=0)
    models = fitted(MODELS[2], X, y), peer.fit(X, y)
    for table, most in (rows, 1), (holed(rows, 0.4), 0.9):
        ours, theirs = (log_loss(truth, model.predict_proba(table)) for model in models)
        assert ours < most * theirs


@each_model
def test_units_and_the_order_of_columns_do_not_matter(model):
    X, y = people(300)
    X, model = holed(X, 0.1), clone(model).set_params(n_iter=5)
    other, first = X.assign(income=X["income"] / 2**40), fitted(model, X, y)
    assert answers(fitted(model, other, y), other) == pytest.approx(answers(first, X), abs=1e-3)
    backwards = X[X.columns[::-1]]
    assert np.array_equal(answers(first, backwards), answers(first, X))
    assert first.complete(backwards).equals(first.complete(X)[backwards.columns])
    with pytest.raises(ValueError, match="income"):
        answers(first, X.rename(columns={"income": "pay"}))


def test_grey_levels_stay_one_unit_each():
    X = load_digits().data / 16
    assert RBM(4, n_iter=1).fit(X).components_.shape == (4, 64)
    assert RBM(4, n_iter=1, real_features=[]).fit(X[:, 20:23]).components_.shape == (4, 3)
    assert RBM(4, n_iter=1, real_features=[0]).fit(X[:, 20:23]).components_.shape[1] > 3


@each_model
def test_a_column_of_codes_is_named(model):
    X, y = people(100)
    with pytest.raises(cs.InputError, match="column 'job' is new"):
        answers(fitted(model, X, y, n_iter=1), X.assign(job=pd.factorize(X["job"])[0]))


@each_model
def test_a_rare_category_leaves_every_fold_a_score(model):
    X, y = people(150)
    X.loc[7, "job"] = "poet"
    model = clone(model).set_params(n_iter=2, random_state=0)
    assert np.isfinite(cross_val_score(model, X, y, cv=KFold(3), error_score="raise")).all()


@each_model
def test_a_saved_table_model_answers_and_carries_on_alike(model, tmp_path):
    X, y = people(300)
    X = holed(X, 0.1).assign(band=pd.cut(X["age"], 4))
    (model := fitted(model, X, y, n_iter=3)).save(tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert loaded.complete(X).equals(model.complete(X))
    assert np.array_equal(answers(loaded.partial_fit(X, y), X), answers(model.partial_fit(X, y), X))


@pytest.mark.parametrize(
    "values",
    [
        pd.date_range("2020-03-01", periods=2, freq="MS", tz="Europe/Paris"),
        pd.period_range("2020", periods=2, freq="Q"),
        pd.to_timedelta([1, 10**15 + 1]),
        pd.interval_range(pd.Timestamp("2020"), periods=2),
        pd.IntervalIndex.from_breaks([-np.inf, 0.1, np.inf], closed="left"),
        [datetime.date(2020, 1, 1), datetime.date(2020, 1, 2)],
        pd.Index([(0, "a"), (1, "b")], tupleize_cols=False),
    ],
)
def test_categories_of_any_common_type_are_saved(values, tmp_path):
    X = pd.DataFrame({"when": pd.Categorical.from_codes([0, 1, 1], values)})
    RBM(1, n_iter=1).fit(X).save(tmp_path / "model")
    assert load(tmp_path / "model").categories_ == {0: list(values)}


@pytest.mark.parametrize("name", ["edges_0", "gaussian_means", "gap_weights"])
def test_a_file_whose_arrays_do_not_fit_is_refused(name, tmp_path):
    fitted(MODELS[2], *people(100), n_iter=1).save(path := tmp_path / "model.npz")
    with np.load(path) as archive:
        arrays = dict(archive)
    for changed in arrays[name][1:], arrays[name] * np.nan:
        np.savez(path, **arrays | {name: changed})
        with pytest.raises(cs.InputError, match="not fit"):
            load(path)


@settings(max_examples=60)
@given(st.lists(st.floats(-1e12, 1e12) | st.integers(0, 3), min_size=1), st.integers(2, 12))
def test_each_bin_has_its_own_rows_and_draws(values, bins):
    values = np.array(values, float).round(6)
    scale = Scale.of(values, np.ones(len(values)), bins)
    assert scale.bins(values).mean(axis=0) == pytest.approx(scale.shares)
    assert scale.mean == pytest.approx(values.mean(), abs=1e-9 * np.abs(values).max())
    drawn = scale.drawn(np.arange(scale.size), np.random.default_rng(0))
    assert values.min() <= drawn.min() <= drawn.max() <= values.max()
    assert np.isfinite(scale.log_densities(values)).all()


def test_the_gaussian_is_found_through_gaps():
    generator, covariance = np.random.default_rng(0), np.array([[1, 0.8], [0.8, 2]])
    rows = generator.multivariate_normal([1, -1], covariance, 20_000)
    rows[rows[:, 0] > 1.7, 1] = np.nan
    model = Gaussian.fitted(rows, np.ones(len(rows)), np.zeros(2))
    # Where only one column has gaps, the maximum likelihood is the regression on the whole rows.
    x, y = rows[~np.isnan(rows[:, 1])].T
    line = np.polynomial.Polynomial.fit(x, y, 1)
    means, variances = model.filled(np.array([[2, np.nan]]))
    assert (means[0, 1], variances[0, 1]) == pytest.approx((line(2), np.var(y - line(x))), abs=0.01)


@pytest.mark.parametrize("name", ["machine", "classifier", "rbm"])
def test_stored_files_of_version_3_still_open(name, request):
    folder, X = request.path.parents[1] / "stored", pd.DataFrame(ROW)
    with np.load(folder / "answers.npz") as stored:
        found = answers(load(folder / f"{name}-3.npz"), X)
        assert found == pytest.approx(stored[f"{name}-3"], abs=1e-6)
