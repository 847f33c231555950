"""Mixed tables with gaps, beside scikit-learn's classifiers and imputers."""

import time
import warnings
from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer, KNNImputer, SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from coldspin.learn import RBM, BoltzmannClassifier, BoltzmannMachine

from .instances import Instances

CLASSES = "class", "Status", "churn"
MOST_ROWS = 5000


def _tables(instances: Instances) -> Iterator[tuple[str, pd.DataFrame, str]]:
    for path in sorted((instances.folder / "tables").glob("*.csv")):
        table = pd.read_csv(path).drop(columns="rownames", errors="ignore")
        table = table.sample(min(len(table), MOST_ROWS), random_state=1)
        numbers = table.select_dtypes(["number", "bool"]).columns
        table = table.astype({name: float if name in numbers else "category" for name in table})
        label = f"{path.stem}, {len(table):,} × {table.shape[1] - 1}"
        yield label, table, next(name for name in CLASSES if name in table)


def _holed(table: pd.DataFrame, share: float) -> pd.DataFrame:
    return table.mask(np.random.default_rng(1).random(table.shape) < share)


def classifying(instances: Instances) -> Iterator[tuple]:
    yield "table", "whole rows", "boosting", "logistic", "40% missing", "boosting", "logistic", "s"
    BoltzmannClassifier(n_iter=1).fit(np.eye(30) * 2, np.arange(30) % 2)  # Compiles.
    for name, table, target in _tables(instances):
        X, y = table.drop(columns=target), table[target].astype(str).to_numpy(object)
        encoder = make_column_transformer(
            (OneHotEncoder(handle_unknown="ignore"), X.select_dtypes("category").columns),
            remainder=make_pipeline(SimpleImputer(), StandardScaler()),
        )
        models = (
            BoltzmannClassifier(random_state=0),
            HistGradientBoostingClassifier(early_stopping=True, random_state=0),
            make_pipeline(encoder, LogisticRegression(max_iter=2000)),
        )
        losses, seconds = np.zeros((2, len(models))), np.zeros(len(models))
        for train, test in StratifiedKFold(5, shuffle=True, random_state=1).split(X, y):
            for number, model in enumerate(models):
                began = time.perf_counter()
                model.fit(X.iloc[train], y[train])
                seconds[number] += time.perf_counter() - began
                for kind, rows in enumerate((X.iloc[test], _holed(X.iloc[test], 0.4))):
                    found = model.predict_proba(rows)
                    losses[kind, number] += log_loss(y[test], found, labels=model.classes_)
        yield name, *(f"{loss / 5:.3f}" for loss in losses.ravel()), f"{seconds[0] / 5:.1f}"


def _imputed(imputer, gaps: pd.DataFrame) -> pd.DataFrame:
    """With standardised numbers, and a column for each category but the first."""
    numbers, filled = gaps.select_dtypes("number"), gaps.copy()
    means, spreads = numbers.mean(), numbers.std()
    parts = {
        name: pd.get_dummies(column, dtype=float).mask(column.isna(), axis=0)
        for name, column in gaps.select_dtypes("category").items()
    }
    blocks = [(numbers - means) / spreads, *(part.iloc[:, 1:] for part in parts.values())]
    with warnings.catch_warnings(action="ignore"):  # IterativeImputer seldom meets its tolerance.
        found = imputer.fit_transform(np.hstack(blocks))
    first, *rest = np.split(found, np.cumsum([block.shape[1] for block in blocks])[:-1], axis=1)
    filled[numbers.columns] = first * spreads.to_numpy() + means.to_numpy()
    for (name, part), own in zip(parts.items(), rest, strict=True):
        filled[name] = part.columns[np.column_stack([1 - own.sum(axis=1), own]).argmax(axis=1)]
    return filled


def imputing(instances: Instances) -> Iterator[tuple]:
    fillers = {
        "RBM": lambda gaps: RBM(random_state=0).fit(gaps).complete(gaps, means=True),
        "BoltzmannMachine": lambda gaps: (
            BoltzmannMachine(random_state=0).fit(gaps).complete(gaps, means=True)
        ),
        "IterativeImputer": lambda gaps: _imputed(IterativeImputer(random_state=0), gaps),
        "KNNImputer": lambda gaps: _imputed(KNNImputer(n_neighbors=10), gaps),
    }
    yield "table", *fillers
    for name, table, _ in _tables(instances):
        gaps, numbers, cells = _holed(table, 0.2), table.select_dtypes("number").columns, []
        lost, others = gaps.isna() & table.notna(), table.columns.difference(numbers)
        for fill in fillers.values():
            began = time.perf_counter()
            filled, seconds = fill(gaps), time.perf_counter() - began
            errors = ((filled[numbers] - table[numbers]) / table[numbers].std()).to_numpy()
            wrong = filled[others].to_numpy(object) != table[others].to_numpy(object)
            error = np.sqrt(np.mean(errors[lost[numbers]] ** 2))
            cells.append(f"{error:.3f}, {wrong[lost[others]].mean():.1%}, {seconds:.0f} s")
        yield name, *cells
