"""The ways to pass rows, and what is said when they cannot be used."""

from datetime import date, timedelta
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from frametree import FrameTreeClassifier, FrameTreeError, FrameTreeRegressor
from tests.tables import classes, numbers, splits

FRAME = classes(rows=600)
X, Y = FRAME.drop("y"), FRAME["y"]


@pytest.fixture(scope="module")
def tree():
    return FrameTreeClassifier().fit(FRAME, "y")


@pytest.mark.parametrize(
    "y",
    [
        Y,
        Y.to_frame(),
        Y.to_list(),
        Y.to_numpy(),
        Y.to_numpy().astype(str),
        Y.to_arrow(),
        Y.to_pandas(),
        pd.Categorical(Y.to_list()),
        Y.to_pandas().array,
        pd.Index(Y.to_list()),
    ],
    ids=lambda y: type(y).__name__,
)
def test_the_target_can_come_in_any_form(tree, y):
    assert splits(FrameTreeClassifier().fit(X, y)) == splits(tree)
    assert tree.score(X, y) == (tree.predict(X) == Y.to_numpy()).mean()


@pytest.mark.parametrize(
    "labels",
    [
        (False, True),
        (-1, 2**53 + 1),
        (1.0, 2.0),
        ("", "a"),
        (Decimal(1), Decimal(3)),
        (5, 2**63 + 1),
    ],
    ids=str,
)
def test_classes_keep_their_values(labels):
    dtype = pl.UInt64 if labels[0] == 5 else None
    frame = pl.DataFrame({"x": [0, 1] * 60, "y": pl.Series(labels * 60, dtype=dtype)})
    tree = FrameTreeClassifier().fit(frame, "y")
    assert tree.classes_.tolist() == tree.predict(frame[:2]).tolist() == list(labels)
    assert tree.predict_frame(frame[:2])["prediction"].to_list() == list(labels)
    assert frame[:2].select(tree.to_expr()).to_series().to_list() == list(labels)
    assert tree.score(frame, "y") == 1


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"criterion": "Gini"}, "criterion='Gini'.*'gini' or 'entropy'"),
        ({"max_depth": 0}, "max_depth=0.*from 1"),
        ({"max_depth": True}, "max_depth=True"),
        ({"min_samples_leaf": float("nan")}, "min_samples_leaf=nan"),
        ({"min_gain": 10**400}, "min_gain="),
        ({"significance": 5}, "significance=5.*fraction"),
        ({"max_bins": 10**6}, "max_bins=.*65,535"),
        ({"pruning": "reduced-error"}, "'reduced_error'"),
        ({"cuts": {"agee": [1]}}, "Did you mean 'age'"),
        ({"cuts": {"age": 5}}, "a dict such as"),
        ({"cuts": {"age": ["old"]}}, "'old' cannot be a threshold for column 'age'"),
        ({"cuts": {"region": [1]}}, "'region', which holds categories"),
        ({"categorical_features": ["y"]}, "not one of the columns to learn from"),
        ({"categorical_features": [["age"]]}, "a list of columns"),
        ({"ordered": {"region": ["north"]}}, "'east', 'south', 'west', which its order does not"),
        ({"ordered": {"region": ["north", "north"]}}, "each category once"),
        ({"ordered": {"region": {"north", "south", "east", "west"}}}, "a dict such as"),
        ({"ordered": {"age": [None, *range(99)]}}, "each category once"),
        ({"ordered": {"age": [0.5, *range(99)]}}, "each category once"),
        ({"class_weight": {"Bad": 2}}, "Did you mean 'bad'"),
        ({"class_weight": {"bad": 0, "good": 0}}, "no mistake matters"),
        ({"costs": {"bad": 2}}, "the price of calling a bad row good"),
        ({"costs": {("bad", "fine"): 2}}, "'fine', which is not a class"),
        ({"monotonic_cst": {"region": 1}}, "'region', whose categories have no order"),
        ({"monotonic_cst": [1]}, "1 values for 6 columns"),
    ],
    ids=lambda value: str(value)[:30] if isinstance(value, str) else "-".join(value),
)
def test_a_bad_parameter_is_named(parameters, message):
    with pytest.raises(FrameTreeError, match=message):
        FrameTreeClassifier(**parameters).fit(FRAME, "y")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((FRAME,), "Name the target column"),
        (("loans.csv", "y"), "not a table.*read_csv"),
        ((Y.to_frame(), "y"), "Pass some columns"),
        ((X, Y[:5]), "5 values, but the table has 600 rows"),
        ((X, FRAME.select("y", "shop")), "A tree predicts one column"),
        ((FRAME, ["y"]), "1 values, but the table has 600 rows"),
        ((X, ["a", 1] * 300), "holds 'int', 'str'"),
        ((X, [1.0, np.nan] * 300), "missing .* 300 of 600"),
        ((X, [date(2024, 1, 1)] * 600), "date, which cannot be a class"),
        ((FRAME.with_columns(wait=timedelta(1)), "y"), "'wait'.*total_seconds"),
        ((FRAME, "y", "y"), "both the target and the sample weights"),
        ((FRAME, "y", "shop"), "'shop' are text"),
        ((FRAME, "y", "noise"), "'noise' are missing, negative or infinite"),
        ((FRAME, "y", "income"), "'income' are missing, negative or infinite"),
        ((FRAME, "y", np.zeros(600)), "all zero"),
    ],
)
def test_bad_rows_are_refused_and_an_earlier_fit_stays(arguments, message):
    tree = FrameTreeClassifier(max_depth=1).fit(FRAME, "y")
    before = tree.to_text()
    with pytest.raises(FrameTreeError, match=message):
        tree.fit(*arguments)
    assert tree.to_text() == before


@pytest.mark.parametrize(
    ("y", "message"), [(Y, "use FrameTreeClassifier"), ([np.inf] * 600, "infinity")]
)
def test_a_regressor_needs_finite_numbers(y, message):
    with pytest.raises(FrameTreeError, match=message):
        FrameTreeRegressor().fit(X, y)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (X.rename({"age": "Age"}), "'age'.*Did you mean 'Age'"),
        (X.cast({"age": pl.String}), "'age' was integer.*text here"),
        (np.zeros((3, 2)), "X has 2 features.*expecting 6"),
    ],
)
def test_rows_that_cannot_be_scored_are_refused(tree, rows, message):
    with pytest.raises(FrameTreeError, match=message):
        tree.predict(rows)


def test_scoring_needs_a_whole_target_and_usable_weights(tree):
    with pytest.raises(FrameTreeError, match="'y' is missing"):
        tree.score(FRAME.with_columns(y=pl.when("owner").then("y")), "y")
    with pytest.raises(FrameTreeError, match="'noise' are missing, negative"):
        tree.score(FRAME, "y", "noise")
    assert tree.score(X, ["unheard of"] * 600) == 0


def test_unused_columns_may_be_absent_and_no_rows_give_no_answers(tree):
    used = {split.column for split in splits(tree) if split}
    assert (tree.predict(X.select(used)) == tree.predict(X)).all()
    assert tree.predict_proba(X.clear()).shape == (0, 2)
    assert tree.predict_frame(X.clear().to_pandas()).shape == (0, 10)


@pytest.mark.parametrize("kind", ["polars", "lazy", "pandas", "arrow"])
def test_predict_frame_gives_back_the_same_kind_of_frame(tree, kind):
    given = {
        "polars": X,
        "lazy": X.lazy(),
        "pandas": X.to_pandas().set_axis(pd.Index([9, 3] * 300, name="key")),
        "arrow": X.to_arrow(),
    }[kind]
    scored = tree.predict_frame(given)
    assert type(scored) is type(given)
    if kind == "pandas":
        pd.testing.assert_frame_equal(scored[X.columns], given)
    scored = scored.collect() if kind == "lazy" else pl.DataFrame(scored)
    assert scored.columns == [
        *X.columns,
        "rule",
        "prediction",
        "probability_bad",
        "probability_good",
    ]
    assert scored["rule"].to_list() == tree.apply(X).tolist()
    assert scored["prediction"].to_list() == tree.predict(given).tolist()
    assert (scored[:, -2:].to_numpy() == tree.predict_proba(X)).all()


def test_predict_frame_of_a_matrix_is_a_polars_frame():
    frame = numbers(rows=600)
    matrix = frame.select("age", "income").to_numpy()
    tree = FrameTreeRegressor().fit(matrix, frame["y"])
    scored = tree.predict_frame(matrix)
    assert scored.columns == ["x0", "x1", "rule", "prediction"]
    assert scored["prediction"].to_list() == tree.predict(matrix).tolist()


def test_predict_frame_overwrites_nothing(tree):
    scored = tree.predict_frame(X)
    with pytest.raises(FrameTreeError, match=r"already has .*prefix="):
        tree.predict_frame(scored)
    assert tree.predict_frame(scored, prefix="new_")["new_rule"].equals(scored["rule"])


def test_pandas_columns_with_numbers_for_names_are_matched_by_name():
    frame = X.to_pandas().set_axis([50, 40, 30, 20, 10, 0], axis=1)
    tree = FrameTreeClassifier().fit(frame, Y)
    assert (tree.apply(frame.iloc[:, ::-1]) == tree.apply(frame)).all()


def test_a_frame_with_a_misspelt_name_is_never_matched_by_position():
    frame = X.to_pandas().rename(columns={"noise": 7})
    tree = FrameTreeClassifier().fit(frame, Y)
    with pytest.raises(FrameTreeError, match="Did you mean 'Age'"):
        tree.predict(frame.rename(columns={"age": "Age"}).iloc[:, ::-1])
    assert (tree.apply(frame.drop(columns="shop")) == tree.apply(frame)).all()


@pytest.mark.parametrize("options", [{}, {"max_bins": None, "pruning": "reduced_error"}], ids=str)
def test_the_users_rows_are_never_changed(options):
    rng = np.random.default_rng(0)
    matrix, weights = np.asfortranarray(rng.normal(size=(3_000, 3))), rng.random(3_000)
    matrix[::7, 1] = np.nan
    y = matrix[:, 0] + rng.normal(size=3_000)
    frame = pd.DataFrame(matrix, columns=list("abc"), copy=False)
    before = [each.copy() for each in (matrix, y, weights)]
    for rows in (matrix, frame, pa.table(frame), pl.DataFrame(matrix)):
        FrameTreeRegressor(**options).fit(rows, y, weights).predict_frame(rows)
    for now, then in zip((matrix, y, weights), before, strict=True):
        np.testing.assert_array_equal(now, then)
    assert list(frame.columns) == list("abc")


def test_any_table_that_streams_arrow_is_read_by_name():
    relation = duckdb.sql("SELECT i AS amount, i >= 60 AS large FROM range(120) AS t(i)")
    tree = FrameTreeClassifier().fit(relation, "large")
    assert tree.predict(relation).tolist() == [False] * 60 + [True] * 60
