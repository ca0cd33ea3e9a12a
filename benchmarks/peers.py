"""Each tool growing one tree of depth 6 with leaves of at least 1%, from the user's frame.

A tool is a function of the features, target and weights. It returns the fitted tree's number of
leaves, and a function that predicts.
"""

import math
import warnings

import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import polars.selectors as cs
import xgboost
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from frametree import FrameTreeClassifier, FrameTreeRegressor, FrameTreeWarning

warnings.simplefilter("ignore", FrameTreeWarning)
DEPTH = 6


def _leaf(y):
    return math.ceil(len(y) / 100)


def _is_numeric(y):
    return y.dtype.kind == "f"


def _coded(X):
    """The peers need text as categories, and LightGBM and XGBoost take those only from pandas."""
    if isinstance(X, pd.DataFrame):
        return X.astype(dict.fromkeys(X.select_dtypes("string"), "category"))
    texts = X.select(cs.string()).columns
    if not texts:
        return X
    return X.cast(
        {name: pl.Enum(X[name].drop_nulls().unique().sort()) for name in texts}
    ).to_pandas()


def _as_numbers(X):
    X = _coded(X)
    if isinstance(X, pl.DataFrame):
        return X
    return X.assign(**{name: X[name].cat.codes for name in X.select_dtypes("category")})


def _labels(raw, y):
    if _is_numeric(y):
        return raw
    return raw.argmax(axis=1) if raw.ndim == 2 else (raw > 0.5).astype(int)


def frametree(X, y, weights, **params):
    kind = FrameTreeRegressor if _is_numeric(y) else FrameTreeClassifier
    params = {"max_depth": DEPTH, "min_samples_leaf": 0.01, "min_impurity_decrease": 0} | params
    tree = kind(**params).fit(X, y, weights)
    return tree.get_n_leaves, tree.predict


def scikit_learn(X, y, weights):
    kind = DecisionTreeRegressor if _is_numeric(y) else DecisionTreeClassifier
    tree = kind(max_depth=DEPTH, min_samples_leaf=0.01, random_state=0)
    tree.fit(_as_numbers(X), y, weights)
    return tree.get_n_leaves, lambda rows: tree.predict(_as_numbers(rows))


def histogram_booster(X, y, weights):
    kind = HistGradientBoostingRegressor if _is_numeric(y) else HistGradientBoostingClassifier
    model = kind(
        max_iter=1,
        learning_rate=1.0,
        max_depth=DEPTH,
        max_leaf_nodes=None,
        min_samples_leaf=_leaf(y),
        early_stopping=False,
    ).fit(_coded(X), y, weights)
    return (
        lambda: sum(tree.get_n_leaf_nodes() for tree in model._predictors[0]),
        lambda rows: model.predict(_coded(rows)),
    )


def light_gbm(X, y, weights):
    params = {"learning_rate": 1.0, "max_depth": DEPTH, "num_leaves": 2**DEPTH, "verbose": -1}
    params |= {"min_data_in_leaf": _leaf(y), "objective": "regression"}
    if not _is_numeric(y):
        classes = int(y.max()) + 1
        many = {"objective": "multiclass", "num_class": classes}
        params |= many if classes > 2 else {"objective": "binary"}
    model = lightgbm.train(params, lightgbm.Dataset(_coded(X), y, weight=weights), 1)
    return (
        lambda: sum(tree["num_leaves"] for tree in model.dump_model()["tree_info"]),
        lambda rows: _labels(model.predict(_coded(rows)), y),
    )


def xg_boost(X, y, weights):
    params, hessian = {"eta": 1.0, "max_depth": DEPTH, "lambda": 0, "tree_method": "hist"}, 1.0
    if not _is_numeric(y):
        classes, rate = int(y.max()) + 1, np.mean(y == y.max())
        many = {"objective": "multi:softprob", "num_class": classes}
        many["multi_strategy"] = "multi_output_tree"
        params |= many if classes > 2 else {"objective": "binary:logistic"}
        hessian = rate * (1 - rate)
    params["min_child_weight"] = _leaf(y) * hessian
    rows = xgboost.QuantileDMatrix(_coded(X), y, weight=weights, enable_categorical=True)
    model = xgboost.train(params, rows, 1)
    return (
        lambda: sum(tree.count("leaf") for tree in model.get_dump()),
        lambda rows: _labels(model.inplace_predict(_coded(rows)), y),
    )


ONE_TREE_PEERS = {
    "LightGBM": light_gbm,
    "XGBoost": xg_boost,
    "histogram booster": histogram_booster,
}
