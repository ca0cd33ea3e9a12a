"""Beam search: the best tree of a size, within every limit, and nothing in noise."""

from functools import cache

import duckdb
import numpy as np
import polars as pl
import pytest

from frametree import FrameTreeClassifier, FrameTreeRegressor, SqlTable
from frametree.counting.nodes import NodeCounter
from frametree.learning.growing import beam
from tests.tables import assert_figures_are_real, classes, numbers, quietly, splits

KINDS = [(FrameTreeClassifier, classes), (FrameTreeRegressor, numbers)]


def squared_error(tree, frame):
    rules = frame.with_columns(rule=tree.apply(frame)).group_by("rule")
    return rules.agg((pl.col("y") - pl.mean("y")).pow(2).sum())["y"].sum()


def least_squared_error(X, y, leaves, depth, leaf_rows):
    """Of every tree within the limits."""

    @cache
    def best(rows, leaves, depth):
        own = np.array(rows)
        least = ((y[own] - y[own].mean()) ** 2).sum()
        if leaves == 1 or not depth:
            return least
        for x in X[own].T:
            for cut in np.unique(x)[:-1]:
                left, right = tuple(own[x <= cut]), tuple(own[x > cut])
                if min(len(left), len(right)) >= leaf_rows:
                    for share in range(1, leaves):
                        both = best(left, share, depth - 1) + best(right, leaves - share, depth - 1)
                        least = min(least, both)
        return least

    return best(tuple(range(len(y))), leaves, depth)


@pytest.mark.parametrize("seed", range(12))
def test_an_unlimited_beam_equals_brute_force(seed, monkeypatch):
    monkeypatch.setattr(beam, "_WIDE", [beam.Width(100, 100, spacing=0)] * 3)
    rng = np.random.default_rng(seed)
    X = rng.integers(0, 3, (40, 3))
    kind, y = (FrameTreeClassifier, rng.integers(0, 2, 40))
    if seed % 2:
        kind, y = FrameTreeRegressor, rng.normal(size=40)
    leaves, depth, leaf_rows = 3 + seed % 3, 3 + seed % 2, 1 + seed % 4
    tree = kind.cart(
        search="beam", max_leaf_nodes=leaves, max_depth=depth, min_samples_leaf=leaf_rows
    )
    frame = pl.DataFrame(X).with_columns(y=y)
    found = squared_error(tree.fit(frame, "y"), frame)
    assert found == pytest.approx(least_squared_error(X, y, leaves, depth, leaf_rows))


@pytest.mark.parametrize("max_bins", [255, None])
def test_it_is_never_worse_than_greedy_growth_and_often_better(max_bins):
    gains = []
    for seed in range(10):
        frame = numbers(seed, 600)
        limits = {"max_leaf_nodes": 3 + seed, "significance": None, "max_bins": max_bins}
        trees = [FrameTreeRegressor(search=s, **limits).fit(frame, "y") for s in ("greedy", "beam")]
        assert trees[1].get_n_leaves() <= 3 + seed
        gains.append(1 - squared_error(trees[1], frame) / squared_error(trees[0], frame))
    assert min(gains) > -1e-9
    assert np.mean(np.array(gains) > 1e-3) >= 0.5


def test_it_passes_over_a_first_split_that_leads_nowhere():
    rng = np.random.default_rng(0)
    a, b, decoy = rng.random((3, 8_000)) < 0.5
    y = 4.0 * (a ^ b) + 0.5 * a + decoy + rng.normal(size=len(a))
    frame = pl.DataFrame({"a": a, "b": b, "decoy": decoy, "y": y})
    greedy, wide = (
        FrameTreeRegressor(max_leaf_nodes=4, search=search).fit(frame, "y")
        for search in ("greedy", "beam")
    )
    assert splits(greedy)[0].column == "decoy"
    assert {split.column for split in splits(wide) if split} == {"a", "b"}
    assert_figures_are_real(wide, frame)


def test_it_finds_a_pair_of_columns_that_hide_from_greedy_growth():
    frame = pl.DataFrame(np.random.default_rng(0).normal(size=(3_000, 5)), list("abcde"))
    frame = frame.with_columns(y=(pl.col("b") > 0.1) ^ (pl.col("d") > -0.1))
    tree = FrameTreeClassifier(search="beam", max_leaf_nodes=4).fit(frame, "y")
    assert tree.score(frame, "y") > 0.99


@pytest.mark.parametrize("leaves", [None, 6])
@pytest.mark.parametrize(("kind", "table"), KINDS)
def test_shuffled_targets_give_one_rule_nine_times_in_ten(kind, table, leaves):
    frame = table(0, 1_000)
    tree = kind(search="beam", max_leaf_nodes=leaves)
    shuffled = (frame.with_columns(pl.col("y").shuffle(seed)) for seed in range(40))
    assert [quietly(tree, each, "y").get_n_leaves() for each in shuffled].count(1) >= 36


@pytest.mark.parametrize(("kind", "table"), KINDS)
def test_it_keeps_every_limit(kind, table):
    frame = table().with_columns(w=1.0 + pl.col("age") % 3)
    sign = 1 if kind is FrameTreeClassifier else -1
    tree = kind(
        search="beam",
        max_depth=4,
        max_leaf_nodes=9,
        min_samples_leaf=0.05,
        monotonic_cst={"income": sign},
        cuts={"age": [25, 30, 50]},
    ).fit(frame, "y", "w")
    assert_figures_are_real(tree, frame, "w")
    assert 4 < tree.get_n_leaves() <= 9
    assert tree.get_depth() <= 4
    assert tree.rules().to_frame()["rows"].min() >= 150
    assert {split.cut for split in splits(tree) if split and split.column == "age"} <= {25, 30, 50}
    assert tree.stop_reasons().to_frame()["stopped_by"].is_in(["edited"]).sum() == 0
    means = getattr(tree, "predict_proba", tree.predict)
    rising = [means(frame.with_columns(income=x)) for x in np.geomspace(3e3, 2e5, 30)]
    assert (
        sign * np.diff(np.array(rising).reshape(30, len(frame), -1)[..., -1], axis=0) >= 0
    ).all()


@pytest.mark.parametrize("criterion", ["squared_error", "poisson"])
def test_every_source_and_order_gives_one_tree_within_the_scans_explained(criterion):
    frame = numbers(1, 2_000).drop("income", "noise").with_columns(pl.col("y").abs().round())
    frame = frame.with_columns(n=1 + pl.col("age") % 2)
    tree = FrameTreeRegressor(search="beam", criterion=criterion, max_leaf_nodes=4)
    expected = tree.fit(frame, "y", frequency="n").to_sql("duckdb", "rule")
    assert tree.fit(frame.reverse(), "y", frequency="n").to_sql("duckdb", "rule") == expected
    with duckdb.connect() as connection:
        connection.register("t", frame.to_arrow())
        table = SqlTable(connection, "t")
        assert tree.fit(table, "y", frequency="n").to_sql("duckdb", "rule") == expected
        scans = len(table.queries)
        assert scans <= tree.explain(table, "y", frequency="n").scans


@pytest.mark.parametrize(
    "options",
    [
        {"search": "beam"},
        {"search": "beam", "max_leaf_nodes": 7},
        {"search": "beam", "max_leaf_nodes": 5, "max_features": 2},
        {"lookahead": True, "significance": 0.5},
    ],
    ids=str,
)
@pytest.mark.parametrize(("kind", "table"), KINDS)
def test_rollouts_side_by_side_give_the_tree_of_one_at_a_time(kind, table, options, monkeypatch):
    frame = table(2, 1_500)
    together = splits(kind(**options).fit(frame, "y"))
    monkeypatch.setattr(NodeCounter, "copies_at_once", lambda *_: 1)
    assert splits(kind(**options).fit(frame, "y")) == together


def test_a_draft_grows_by_beam_search_too():
    rng = np.random.default_rng(0)
    channel, a, b = rng.random((3, 4_000)) < 0.5
    frame = pl.DataFrame({"channel": channel, "a": a, "b": b, "y": channel & (a ^ b)})
    draft = FrameTreeClassifier(search="beam").draft(frame, "y").split(1, "channel")
    assert draft.grow().finish().score(frame, "y") == 1


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("kind", "table"), KINDS)
def test_with_no_size_asked_for_it_takes_no_more_rules_than_greedy_growth(kind, table, seed):
    frame = table(seed, 1_000)
    greedy, wide = (kind(search=search).fit(frame, "y") for search in ("greedy", "beam"))
    assert wide.get_n_leaves() <= greedy.get_n_leaves()
    assert "max_leaf_nodes" not in wide.stop_reasons().to_frame()["stopped_by"]


@pytest.mark.parametrize("kind", [FrameTreeClassifier, FrameTreeRegressor])
def test_noise_does_not_hide_above_a_real_split(kind):
    sizes = []
    for seed in range(100, 130):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(1_500, 8))
        y = rng.random(len(X)) < 0.25 + 0.25 * (X[:, 0] > 0)
        sizes.append(kind(search="beam", max_leaf_nodes=8).fit(X, y).get_n_leaves())
    assert sizes.count(2) >= 24


def pair_below_a_decoy(seed):
    rng = np.random.default_rng(seed)
    X = rng.random((2_000, 3))
    signal = 0.5 * (X[:, 0] > 0.5) + 2.0 * ((X[:, 1] > 0.5) ^ (X[:, 2] > 0.5))
    return X, signal + rng.normal(size=len(X)) / 10


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(
    ("limits", "least_r2"), [({"max_leaf_nodes": 4}, 0.92), ({"max_depth": 2}, 0.92), ({}, 0.98)]
)
def test_a_hidden_pair_is_found_with_both_its_thresholds(limits, least_r2, seed):
    X, y = pair_below_a_decoy(seed)
    assert FrameTreeRegressor(search="beam", **limits).fit(X, y).score(X, y) > least_r2


@pytest.mark.parametrize("floor", [{"min_gain": 0.02}, {"min_impurity_decrease": 0.02}])
def test_only_lookahead_lets_a_split_fall_below_a_given_floor(floor):
    X, y = pair_below_a_decoy(0)
    assert FrameTreeRegressor(search="beam", **floor).fit(X, y).get_n_leaves() == 2
    assert FrameTreeRegressor(search="beam", lookahead=True, **floor).fit(X, y).score(X, y) > 0.9
