"""Every source against the same rows in memory."""

from datetime import date

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.base import clone

from frametree import FrameTreeClassifier, FrameTreeRegressor, FrameTreeWarning
from frametree.counting.measuring import EVERYTHING
from frametree.counting.opening import SqlTable, open_source
from frametree.counting.plan import Plan
from frametree.errors import ColumnError
from frametree.tree.roles import Roles
from frametree.tree.splits import Threshold
from tests.counting.sources import (
    assert_same_tree,
    few_valued,
    of_every_kind,
    smooth,
    with_holes,
)

FEW = few_valued()
CLASSES = FEW.drop("amount", "weight")
NARROW = FEW.select("float", "integer", "date", "region", "flag", "y")
SEEDS = (0, 2, 3, 4, 5)  # Seed 1 makes the rows that skill is measured on.


def fit_both(home, frame, estimator, target="y", **options):
    frame, held = home.hold(frame)
    return tuple(clone(estimator).fit(rows, target, **options) for rows in (held, frame))


def test_every_bin_of_every_kind_holds_the_same_counts(home):
    frame, held = home.hold(CLASSES)
    plan = Plan(tuple(frame.drop("y").columns), Roles("y"), categorical=frozenset({"label"}))
    ours, theirs = (open_source(rows).prepare(plan) for rows in (held, frame))
    assert not ours.in_memory

    def filled_bins(source):
        counts = source.count([source.root(EVERYTHING)], np.zeros(1), 1).histograms[:, 0].T.tolist()
        values = [
            (bins.column, value)
            for bins in source.survey.bins
            for value in [*(bins.highs.tolist() or [*bins.column.levels, "other"]), None]
        ]
        return [(value, own) for value, own in zip(values, counts, strict=True) if own[0]]

    assert filled_bins(ours) == filled_bins(theirs)


def test_few_valued_columns_give_the_same_tree(home):
    estimator = FrameTreeClassifier(max_depth=4, significance=None, categorical_features=["label"])
    assert_same_tree(*fit_both(home, CLASSES, estimator))


def test_weighted_classes_give_the_same_tree(home):
    frame, estimator = NARROW.with_columns(FEW["weight"]), FrameTreeClassifier(max_depth=3)
    assert_same_tree(*fit_both(home, frame, estimator, sample_weight="weight"))


@pytest.mark.parametrize("weight", [None, "weight"])
def test_regression_gives_the_same_tree(home, weight):
    frame = FEW.select("decimal", "region", "flag", "amount", *filter(None, [weight]))
    estimator = FrameTreeRegressor(max_depth=3)
    assert_same_tree(*fit_both(home, frame, estimator, "amount", sample_weight=weight))


def test_given_cuts_and_orders_give_the_same_tree(home):
    frame = smooth(2_000).select("normal", "far", "y")
    frame = frame.with_columns(
        day=(pl.col("far") % 1_000).cast(pl.Date),
        grade=pl.Series(["b", "c", "a"]).gather(np.digitize(smooth(2_000)["amount"], [0, 2])),
    )
    cuts = {
        "normal": np.linspace(-2, 2, 41).round(1).tolist(),
        "far": [1_700_000_000],
        "day": [date(1971, 1, 1), date(1972, 1, 1)],
    }
    estimator = FrameTreeClassifier(max_depth=3, cuts=cuts, ordered={"grade": ["b", "c", "a"]})
    assert_same_tree(*fit_both(home, frame, estimator))


@pytest.mark.parametrize(
    "pruning",
    [{"pruning": "validation"}, {"pruning": "reduced_error"}, {"ccp_alpha": "cv", "max_depth": 2}],
    ids=["validation", "reduced_error", "cv"],
)
def test_pruning_holds_out_the_same_rows(home, pruning):
    estimator = FrameTreeClassifier(**{"max_depth": 3, "significance": None, **pruning})
    got, expected = fit_both(home, NARROW, estimator)
    if home.can_sort:
        assert_same_tree(got, expected)
        return
    # A stream or Spark holds out other rows, but always the same ones.
    assert_same_tree(got, FrameTreeClassifier(**got.get_params()).fit(home.hold(NARROW)[1], "y"))
    assert got._tree().nodes[0].summary == expected._tree().nodes[0].summary


def test_validation_rows_can_stay_where_they_are(home):
    (frame, held), (later, later_held) = home.hold(NARROW[:1_200]), home.hold(NARROW[1_200:])
    options = {"max_depth": 3, "significance": None, "pruning": "reduced_error"}
    assert_same_tree(
        FrameTreeClassifier(**options).fit(held, "y", validation=later_held),
        FrameTreeClassifier(**options).fit(frame, "y", validation=later),
    )


def test_lookahead_finds_the_same_pair(home):
    a, b = np.tile([0, 0, 1, 1], 100), np.tile([0, 1, 0, 1], 100)
    frame = pl.DataFrame({"a": a, "b": b * 0.5, "y": a ^ b})
    assert_same_tree(*fit_both(home, frame, FrameTreeClassifier(lookahead=True)))


def test_exact_cuts_give_the_same_tree(home):
    frame = smooth(1_500).select("normal", "tails", "far", "y")
    assert_same_tree(*fit_both(home, frame, FrameTreeClassifier.cart(max_depth=3)))


@pytest.mark.parametrize("target", ["y", "amount"])
def test_many_valued_columns_give_the_same_skill(home, target):
    other = "amount" if target == "y" else "y"
    estimator = (FrameTreeClassifier if target == "y" else FrameTreeRegressor)(max_depth=3)
    later = smooth(100_000, seed=1)
    truth = later[target].cast(pl.Float64).to_numpy()

    def skill(tree):
        guess = tree.predict_proba(later)[:, 1] if target == "y" else tree.predict(later)
        return 1 - np.mean((guess - truth) ** 2) / truth.var()

    # Between two columns that are nearly as good, a few rows can tip which one a tree takes. So one
    # table's gap may be several times the mean, in either direction.
    fits = [fit_both(home, smooth(20_000, seed).drop(other), estimator, target) for seed in SEEDS]
    got, expected = np.mean([[skill(tree) for tree in pair] for pair in fits], axis=0)
    assert expected > 0.2
    assert got == pytest.approx(expected, abs=0.002)


@pytest.mark.parametrize("name", of_every_kind(np.zeros((9, 1), int)).columns)
def test_a_sharp_boundary_inside_a_bin_is_hit_exactly(home, name):
    rng = np.random.default_rng(0)
    codes = rng.permutation(3_000)
    frame = with_holes(of_every_kind(np.tile(codes, (9, 1))).select(name), rng)
    present = frame[name].is_not_null() & frame[name].to_physical().cast(pl.Float64).is_not_nan()
    frame = frame.with_columns(y=present & pl.Series(codes > 1_234))
    got, expected = fit_both(home, frame, FrameTreeClassifier(max_depth=1))
    assert got._tree().nodes[0].split == expected._tree().nodes[0].split
    assert [node.summary.variance for node in got._tree().nodes[1:]] == [0, 0]


def test_a_step_in_dense_values_is_hit_exactly_among_infinities(home):
    x = np.random.default_rng(0).uniform(0, 1, 20_000)
    x[:4] = np.inf, -np.inf, 1e305, -0.0
    frame, held = home.hold(pl.DataFrame({"x": x}).with_columns(y=(pl.col("x") > 0.61803) * 5.0))
    tree = FrameTreeRegressor(max_depth=1).fit(held, "y")
    assert isinstance(tree._tree().nodes[0].split, Threshold)
    frame = frame.drop_nulls()
    np.testing.assert_allclose(tree.predict(frame), frame["y"], atol=0.01)


def test_holdout_drift_and_edit_agree(home):
    frame, held = home.hold(few_valued(seed=1).select(NARROW.columns))
    tree = FrameTreeClassifier(max_depth=3).fit(home.hold(NARROW)[0], "y")
    assert_frame_equal(tree.rules(held).to_frame(), tree.rules(frame).to_frame())
    assert str(tree.drift(held)) == str(tree.drift(frame))

    def edited(rows):
        draft = tree.edit(rows)
        draft.split(1, "date")
        return draft.finish()

    frame, held = home.hold(NARROW)
    assert edited(held).get_n_leaves() == tree.get_n_leaves() + 1
    assert_same_tree(edited(held), edited(frame))


def test_scoring_stays_where_the_rows_are(home):
    frame, held = home.hold(CLASSES.with_row_index("id").cast({"id": pl.Int64}))
    is_high = frame["y"] == "high"
    tree = FrameTreeClassifier(significance=None).fit(frame.drop("id", "y"), is_high)
    got = tree.predict_frame(held)
    assert type(got) is type(held)
    if isinstance(got, SqlTable):
        rows = home.engine.execute(f"SELECT id, rule, prediction FROM {got.as_sql()}")
    else:
        rows = got.select("id", "rule", "prediction").collect()
        rows = rows.rows() if home.engine is None else map(tuple, rows)
    assert sorted(rows) == tree.predict_frame(frame).select("id", "rule", "prediction").rows()


def test_codes_and_cuts_follow_a_column_that_changed_type(home):
    frame = FEW.select("label", "integer", "y")
    tree = FrameTreeClassifier(max_depth=3, categorical_features=["label"]).fit(frame, "y")
    _, held = home.hold(frame.cast({"label": pl.Decimal(38, 1), "integer": pl.Float64}))
    assert len(tree._tree().used_columns) == 2
    assert_frame_equal(tree.rules(held).to_frame(), tree.rules(frame).to_frame())


def test_equal_weights_are_no_weights_and_amounts_as_text_are_noticed(home):
    frame = NARROW.select("flag", "y", price="$" + pl.col("integer").abs().cast(pl.String), w=2.5)
    with pytest.warns(FrameTreeWarning, match="'price' is text that looks like amounts"):
        tree = FrameTreeClassifier(max_depth=1).fit(home.hold(frame)[1], "y", sample_weight="w")
    assert tree._tree().nodes[0].summary.weight == len(frame)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (pl.when(pl.col("x") > 2).then("y").alias("y"), "'y' is missing .* in 3 of 400 rows"),
        ((pl.col("x") - 2.0).alias("w"), "'w' are missing, negative or infinite in 2 of 400"),
        (pl.lit(0.0).alias("w"), "'w' are all zero"),
        (pl.lit("1").alias("w"), "'w' are text"),
        ((pl.col("x") / 3).alias("y"), "continuous numbers"),
    ],
    ids=["missing", "negative", "zero", "text", "continuous"],
)
def test_an_unusable_target_or_weight_is_named(home, change, message):
    frame = pl.DataFrame({"x": range(400), "y": [0, 1] * 200, "w": 1.0}).with_columns(change)
    with pytest.raises(ColumnError, match=message):
        FrameTreeClassifier().fit(home.hold(frame)[1], "y", sample_weight="w")


def test_no_rows_is_an_error(home):
    with pytest.raises(ColumnError, match="no rows"):
        FrameTreeClassifier().fit(home.hold(NARROW.select("float", "y").clear())[1], "y")
