"""Tables with text, categories and gaps."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import coldspin as cs
from coldspin.learn import RBM, BoltzmannClassifier, BoltzmannMachine, load

KINDS = pd.DataFrame(
    {
        "animal": ["cat", "dog", "fish"],
        "size": pd.Categorical(
            ["small", "large", "tiny"], ["tiny", "small", "large", "huge"], True
        ),
        "swims": [0.0, 0.0, 1.0],
        "legs": pd.Categorical([4, 4, 0]),
    }
)
NUMBERS = np.arange(90) % 3
WHOLE = KINDS.iloc[NUMBERS].set_axis(np.arange(90) + 100)
GAPPED = WHOLE.mask(np.arange(360).reshape(90, 4) % 7 == 0)
MODELS = [
    RBM(12, n_iter=200),
    RBM(12, n_iter=200, n_chains=50),
    BoltzmannMachine(0, n_iter=200),
    BoltzmannMachine(2, learning="stochastic", n_iter=100),
    BoltzmannMachine(2, learning="deterministic", n_iter=100),
    BoltzmannClassifier(8, generative=1, n_iter=200),
]


@pytest.mark.parametrize("model", MODELS, ids=str)
def test_a_frame_goes_in_and_comes_back(model, tmp_path):
    model = clone(model).set_params(random_state=0).fit(GAPPED, NUMBERS)
    assert model.categories_[0] == ["cat", "dog", "fish"]
    model.save(tmp_path / "model")
    for each in model, load(tmp_path / "model"):
        pd.testing.assert_frame_equal(each.complete(GAPPED), WHOLE)
    assert model.complete(GAPPED, means=True)["animal"].equals(WHOLE["animal"])
    if hasattr(model, "sample"):
        drawn = model.sample(200)
        assert list(drawn) == list(KINDS)
        assert drawn["size"].isin(KINDS["size"].cat.categories).all()
        assert drawn["animal"].isin(KINDS["animal"]).all()
    else:
        assert model.score(GAPPED, NUMBERS) == 1


@pytest.mark.parametrize("chosen", [[0, 1, 3], [-1, 0, 1], [True, True, False, True]])
def test_arrays_name_their_categorical_columns(chosen, tmp_path):
    cells = np.where(GAPPED.isna(), None, GAPPED.to_numpy(object))
    cells[:, 2] = 2 * GAPPED["swims"] - 1
    model = RBM(12, categorical_features=np.array(chosen), n_iter=200, random_state=0).fit(cells)
    model.save(tmp_path / "model")
    model = load(tmp_path / "model")
    assert model.complete([[None, "tiny", None, None]]).tolist() == [["fish", "tiny", 1, 0]]
    assert model.gibbs(cells).shape == cells.shape


def test_an_unseen_category_is_a_gap_to_predict_from_and_as_likely_as_the_rarest():
    new, gap = WHOLE.copy(), WHOLE.copy()
    new.loc[new.index[0], "animal"], gap.loc[gap.index[0], "animal"] = "bird", None
    model = BoltzmannClassifier(3, class_weight={0: 2}, n_iter=5).fit(WHOLE, NUMBERS)
    assert np.array_equal(model.predict_proba(new), model.predict_proba(gap))
    model = RBM(3, n_iter=5).fit(WHOLE)
    rarest = WHOLE["animal"].value_counts(normalize=True).min()
    loss = model.score_samples(gap) - model.score_samples(new)
    assert loss[0] == pytest.approx(-np.log(rarest), abs=0.2)
    assert not loss[1:].any()
    with pytest.raises(cs.InputError, match="Column 'animal' holds 'bird' in row 0"):
        model.complete(new)


@pytest.mark.parametrize("values", ["bird", 1])
def test_a_column_in_which_every_value_is_new_is_named(values):
    model = BoltzmannClassifier(3, n_iter=5).fit(WHOLE, NUMBERS)
    with pytest.raises(cs.InputError, match="Every value in column 'animal' is new"):
        model.predict(WHOLE.assign(animal=values))


@pytest.mark.parametrize(
    ("table", "chosen", "message"),
    [
        (WHOLE, ["colour"], "'colour', which is none"),
        (WHOLE.assign(swims=np.inf), None, "Column 'swims' holds inf"),
        (WHOLE.assign(animal=None), "animal", "has no values"),
        ([["a"], [1]], [0], "mixes values"),
        ([["a", "b"]], [0], "Column 1 holds 'b'"),
        (["a", "b"], [0], "rows and columns"),
    ],
)
def test_bad_columns(table, chosen, message):
    with pytest.raises(cs.InputError, match=message):
        RBM(3, categorical_features=chosen).fit(table)


def test_a_potts_chain_has_its_links_among_the_strongest():
    generator, (length, letters) = np.random.default_rng(0), (12, 8)
    X = generator.integers(letters, size=(1500, length))
    for k in range(1, length):
        X[:, k] = np.where(generator.random(1500) < 0.5, (X[:, k - 1] + 1) % letters, X[:, k])
    model = BoltzmannMachine(0, learning="pseudolikelihood", categorical_features=True).fit(X)
    sizes = np.linalg.norm(model.weights_.reshape(length, letters, length, letters), axis=(1, 3))
    assert np.diag(sizes, 1).min() > 1.5 * np.triu(sizes, 2).max()
    assert model.learning_ == model.learning
    with pytest.raises(cs.InputError, match="needs n_hidden=0"):
        model.set_params(n_hidden=1).fit(X)
