"""Extreme tables, at sizes that are quick to test."""

import copy
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest

import frametree
from frametree import FrameTreeClassifier, FrameTreeError, FrameTreeRegressor, FrameTreeWarning
from frametree.counting.categories import MOST_LEVELS
from frametree.counting.plan import MAX_COLUMNS
from frametree.counting.role_checks import MAX_CLASSES
from frametree.tree.model import MAX_DEPTH
from tests.tables import assert_figures_are_real, classes, quietly

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def assert_whole(tree, frame, folder):
    """It predicts, exports, saves and pickles."""
    expected = tree.predict(frame)
    tree.save(folder / "tree.json")
    twins = (
        frametree.load(folder / "tree.json"),
        pickle.loads(pickle.dumps(tree)),
        copy.deepcopy(tree),
    )
    assert all((twin.predict(frame) == expected).all() for twin in twins)
    assert frame.select(tree.to_expr()).to_series().to_list() == expected.tolist()
    assert twins[0].to_select("duckdb", "t") == tree.to_select("duckdb", "t")
    assert str(twins[0].rules()) == str(tree.rules())
    assert twins[0].to_text() == tree.to_text()


def alternating(rows):
    """Each split can only peel off one end."""
    return pl.DataFrame({"x": np.arange(rows), "y": np.arange(rows) % 2})


@pytest.mark.parametrize(
    "make", [FrameTreeClassifier, lambda: FrameTreeClassifier.cart(max_depth=2)]
)
def test_a_column_of_all_different_texts_is_harmless(make):
    frame = classes(rows=50_000).with_columns(key=pl.format("key {}", pl.int_range(pl.len())))
    tree = make().fit(frame, "y")
    assert tree.to_sql("duckdb") == make().fit(frame.drop("key"), "y").to_sql("duckdb")


def test_past_the_limit_on_categories_the_commonest_are_named():
    codes = np.arange(MOST_LEVELS + 200)
    codes = codes.repeat(np.where(codes < 300, 60, 40))
    frame = pl.DataFrame({"x": np.char.add("c", codes.astype(str)), "y": codes < 100})
    tree = FrameTreeClassifier().fit(frame, "y")
    assert (tree.get_n_leaves(), tree.score(frame, "y")) == (2, 1)
    assert len(tree._tree().columns[0].levels) <= MOST_LEVELS


@pytest.mark.parametrize("kind", [FrameTreeClassifier, FrameTreeRegressor, FrameTreeRegressor.cart])
@pytest.mark.parametrize(
    ("frame", "limit"),
    [
        (alternating(1), "pure"),
        (alternating(50).with_columns(y=1), "pure"),
        (alternating(50).with_columns(x=7, z=pl.lit("same"), b=True), "no_cut"),
        (alternating(50).with_columns(x=None, z=pl.lit(None, pl.String), f=np.nan), "no_cut"),
        (
            alternating(50).with_columns(x=pl.lit(None, pl.Date), z=pl.lit(None, pl.Categorical)),
            "no_cut",
        ),
    ],
    ids=["one row", "one class", "constant", "null", "typed null"],
)
def test_nothing_to_learn_gives_one_working_rule(kind, frame, limit, tmp_path):
    with pytest.warns(FrameTreeWarning, match=f"stopped by {limit}"):
        tree = kind().fit(frame, "y")
    assert_figures_are_real(tree, frame)
    assert_whole(tree, frame, tmp_path)
    assert not tree.feature_importances_.any()


def test_a_tree_500_deep_is_whole(tmp_path):
    frame = alternating(501)
    tree = FrameTreeClassifier.cart().fit(frame, "y")
    assert (tree.get_depth(), tree.score(frame, "y")) == (500, 1)
    assert_whole(tree, frame, tmp_path)
    assert tree.prune(400).get_n_leaves() == 400


def test_growth_stops_at_the_limit_on_depth_and_says_so():
    with pytest.warns(FrameTreeWarning, match="depth of 1,000"):
        tree = FrameTreeClassifier.cart().fit(alternating(MAX_DEPTH + 9), "y")
    assert tree.get_depth() == MAX_DEPTH


def test_very_long_names_and_values_are_kept_whole(tmp_path):
    name, values = "n" * 5_000, ["(" + " " * 20_000 + end for end in "ab"]
    frame = pl.DataFrame({name: values * 30, "y": values * 30})
    tree = FrameTreeClassifier().fit(frame, "y")
    assert tree.predict(frame[:2]).tolist() == values
    assert_whole(tree, frame, tmp_path)


@pytest.mark.parametrize("name", ["", "*", "^x.*$", "value", "rows", "count", "0", "y_", " "])
@pytest.mark.parametrize("values", [[1.5, 2.5], ["a", "b"]])
def test_any_name_can_be_a_column(name, values):
    frame = pl.DataFrame({name: values * 60, "y": [0, 1] * 60})
    for rows in (frame, frame.to_pandas(), frame.to_arrow()):
        tree = FrameTreeClassifier(pruning="validation").fit(rows, "y")
        assert tree.score(rows, "y") == 1
    assert frame.select(tree.to_expr())["prediction"].equals(frame["y"])
    assert tree.predict_frame(frame).columns[:2] == frame.columns


@pytest.mark.parametrize("spread", [1e-300, 1e-100, 1e60])
def test_targets_and_weights_of_any_size_give_the_same_rules(spread):
    frame = classes(rows=1_000)
    X, y, weights = frame.drop("y"), (frame["y"] == "bad").to_numpy() * 1.0, frame["age"].to_numpy()
    expected = FrameTreeRegressor().fit(X, y, weights).apply(X)
    assert (FrameTreeRegressor().fit(X, y, weights * spread).apply(X) == expected).all()
    if spread < 1e-70:
        with pytest.raises(FrameTreeError, match="rescale"):
            FrameTreeRegressor().fit(X, y * spread, weights)
    else:
        assert (FrameTreeRegressor().fit(X, y * spread, weights).apply(X) == expected).all()


@pytest.mark.parametrize("kind", [FrameTreeClassifier, FrameTreeRegressor])
def test_weights_that_vanish_beside_others_still_give_a_whole_tree(kind, tmp_path):
    frame = classes(rows=600).with_columns(y=pl.col("y") == "bad")
    weights = 10.0 ** np.random.default_rng(0).choice([-200, -30, 0, 199, 200], 600)
    tree = quietly(kind.cart(max_depth=5), frame, "y", weights)
    assert_whole(tree, frame, tmp_path)
    assert tree.get_n_leaves() > 5


def test_threads_can_share_one_tree():
    frame = classes()
    tree = FrameTreeClassifier().fit(frame, "y")
    fresh, parts = pickle.loads(pickle.dumps(tree)), list(frame.iter_slices(100))
    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(fresh.predict, parts))
    assert (np.concatenate(found) == tree.predict(frame)).all()


def test_too_many_columns_or_classes_are_refused():
    with pytest.raises(FrameTreeError, match=f"limit is {MAX_COLUMNS:,}"):
        FrameTreeClassifier().fit(np.zeros((2, MAX_COLUMNS + 1)), [0, 1])
    y = np.arange(MAX_CLASSES + 1)
    with pytest.raises(FrameTreeError, match=f"more than {MAX_CLASSES:,} classes"):
        FrameTreeClassifier().fit(y[:, None], y)
    assert len(quietly(FrameTreeClassifier(), y[1:, None], y[1:]).classes_) == MAX_CLASSES


def test_too_many_counts_are_refused_before_they_are_made():
    X = np.random.default_rng(0).random((2_000, 60))
    with pytest.raises(FrameTreeError, match="Lower max_bins"):
        FrameTreeClassifier(max_bins=2_000).fit(X, np.arange(2_000) // 2)


@pytest.mark.parametrize("make", [FrameTreeClassifier, FrameTreeClassifier.cart])
def test_values_that_no_finite_threshold_can_divide_are_refused(make):
    frame = pl.DataFrame({"x": [-np.inf, -sys.float_info.max] * 60, "y": [0, 1] * 60})
    with pytest.raises(FrameTreeError, match="'x' holds both -inf"):
        make().fit(frame, "y")


def test_the_highest_finite_number_is_told_from_infinity():
    frame = pl.DataFrame({"x": [sys.float_info.max, np.inf] * 60, "y": [0, 1] * 60})
    assert FrameTreeClassifier().fit(frame, "y").score(frame, "y") == 1
