"""Exact mode against brute force, at every node."""

import numpy as np
import polars as pl
import pytest

from frametree import FrameTreeClassifier, FrameTreeRegressor
from frametree.learning.splitting import refining
from tests.learning import oracle
from tests.tables import AWKWARD, awkward, with_nulls


def assert_best_at_every_node(tree, frame, weights):
    criterion, reached = tree.criterion, tree.apply(frame)
    by_row = oracle.amounts(frame["y"].to_numpy(), weights, criterion)

    def mass_of(node):
        rows = np.isin(reached, oracle.rules_below(node))
        return rows, oracle.mass(by_row[rows].sum(axis=0), criterion)

    for node, depth in oracle.walk(oracle.nested(tree)):
        rows, own = mass_of(node)
        assert rows.sum() >= tree.min_samples_leaf
        if depth == tree.max_depth:
            continue
        features = frame.drop("y").filter(rows)
        best = oracle.least_mass(features, by_row[rows], criterion, tree.min_samples_leaf)
        if isinstance(node, int):
            assert best == np.inf or rows.sum() == 1 or own < 1e-9
        else:
            after = sum(mass_of(child)[1] for child in node)
            assert after == pytest.approx(best, abs=1e-8 * own + 1e-9)


def mixed(rng, rows, strength, classes):
    """With a weak signal many bins are nearly as good as the best, so the bounds decide."""
    a, b, c = rng.normal(size=rows), rng.lognormal(0, 2, rows), rng.integers(0, 900, rows)
    kind = rng.integers(0, 6, rows)
    y = strength * (np.sin(3 * a) + (b > 4) + (kind % 3 == 1)) + rng.standard_t(3, rows)
    if classes:
        y = np.digitize(y, np.quantile(y, np.sort(rng.uniform(0.1, 0.9, classes - 1))))
    return pl.DataFrame(
        {
            "a": a,
            "b": with_nulls(pl.Series(b), rng),
            "c": c,
            "kind": with_nulls(pl.Series(np.array(list("uvwxyz"))[kind]), rng),
            "y": y,
        }
    )


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize(
    ("criterion", "classes"),
    [("gini", 2), ("gini", 4), ("entropy", 2), ("entropy", 3), ("squared_error", 0)],
)
def test_no_split_beats_the_chosen_one(criterion, classes, seed):
    rng = np.random.default_rng([seed, classes])
    rows = (60, 900, 4_000)[seed % 3]
    frame = mixed(rng, rows, rng.choice([0, 0.2, 1]), classes)
    weights = rng.lognormal(0, 1.5, rows) if seed % 2 else np.ones(rows)
    limits = {"max_depth": 4, "min_samples_leaf": int(rng.choice([1, 1, 7, rows // 9]))}
    tree = (FrameTreeClassifier if classes else FrameTreeRegressor).cart(
        criterion=criterion, **limits
    )
    by_class = rng.uniform(0.2, 8, classes) if classes and seed % 4 > 1 else None
    if by_class is not None:
        tree.set_params(class_weight=dict(enumerate(by_class)))
    tree.fit(frame, "y", weights)
    scale = 1 if by_class is None else by_class[frame["y"].to_numpy()]
    assert_best_at_every_node(tree, frame, weights * scale)


@pytest.mark.parametrize("kind", AWKWARD)
def test_no_cut_of_an_awkward_column_beats_the_chosen_one(kind):
    frame = awkward(kind, 1, 2_500, nulls=len(kind) % 2)
    tree = FrameTreeClassifier.cart(max_depth=3).fit(frame, "y")
    assert_best_at_every_node(tree, frame, np.ones(frame.height))


@pytest.mark.parametrize("seed", range(4))
def test_an_outlier_hidden_in_a_bin_is_found(seed):
    rng = np.random.default_rng(seed)
    x, y = rng.random((2, 5_000))
    # Two neighbours cancel out, so their bin's sum gives no sign of them.
    y[x.argsort()[[1_500 + seed, 1_501 + seed]]] = 1e4, -1e4
    frame = pl.DataFrame({"x": x, "y": y})
    tree = FrameTreeRegressor.cart(max_depth=2).fit(frame, "y")
    assert_best_at_every_node(tree, frame, np.ones(len(x)))


@pytest.mark.parametrize("significance", [None, 0.5])
@pytest.mark.parametrize("classes", [2, 5])
def test_opening_bins_in_portions_gives_the_same_tree(classes, significance, monkeypatch):
    rng = np.random.default_rng(classes)
    x = rng.normal(size=(3, 3_000))
    y = (rng.integers(classes, size=3_000) + (x[0] > 0.3) * (rng.random(3_000) < 0.5)) % classes
    y[(x[1] > 1) & (rng.random(3_000) < 0.6)] = 0
    gappy = np.where(x[2] > 1, np.nan, x[1])
    frame = pl.DataFrame(
        {"a": x[0], "b": gappy, "c": x[2], "d": (x[2] * 2).astype(int).astype(str)}
    )
    tree = FrameTreeClassifier.cart(
        max_depth=5, significance=significance, categorical_features="d"
    )
    at_once = tree.fit(frame, y).to_sql("duckdb")
    assert tree.get_n_leaves() > 1
    monkeypatch.setattr(refining, "_MOST_AT_ONCE", 1_000)
    assert tree.fit(frame, y).to_sql("duckdb") == at_once


@pytest.mark.parametrize("leaf", range(50, 66, 3))
def test_a_bin_of_one_class_is_opened_where_the_least_leaf_ends_inside_it(leaf):
    """The flag is ahead of `x` at its bins' edges, and behind it at exactly `leaf` rows."""
    x = np.arange(4_000)
    y = (x < 21) | (x >= 3_980)
    flag = (x >= 3_980) | ((x >= 2_000) & (x < 2_000 + leaf - 20))
    frame = pl.DataFrame({"flag": flag.astype(int), "x": x, "y": y.astype(int)})
    frame = frame.with_columns(x=pl.when(pl.col("x") >= 3_980).then(2_000).otherwise("x"))
    tree = FrameTreeClassifier.cart(min_samples_leaf=leaf, max_depth=1).fit(frame, "y")
    assert_best_at_every_node(tree, frame, np.ones(len(frame)))
