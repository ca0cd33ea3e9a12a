"""A policy's words, figures and SQL, held against the tree."""

import itertools

import duckdb
import numpy as np
import polars as pl
import pytest

from frametree import FrameTreeClassifier, FrameTreeRegressor, FrameTreeWarning

from . import reader
from .test_fitted_trees import VALUES, awkward_rows


@pytest.fixture(scope="module")
def decided(credit):
    tree = FrameTreeClassifier().fit(credit, "Status")
    return tree.decide({"Decline": 0.6, "Refer": 0.35}, otherwise="Approve")


def first_lines(policy, rows):
    """The number and action of the first printed line that each row meets."""
    lines = reader.from_policy(str(policy))
    return [
        next((n, action) for n, (action, *said) in enumerate(lines, 1) if reader.meets(*said, row))
        for row in rows.to_dicts()
    ]


def by_sql(sql, rows):
    found = duckdb.from_arrow(rows.to_arrow()).query("t", f"SELECT {sql} FROM t")
    return [answer for [answer] in found.fetchall()]


@pytest.mark.parametrize("seed", range(12))
def test_the_words_the_sql_and_the_tree_agree_on_awkward_rows(seed):
    rng = np.random.default_rng(seed)
    training = awkward_rows(rng, 1_000, gappy={name for name in VALUES if rng.random() < 0.5})
    tree = FrameTreeClassifier.cart(max_leaf_nodes=8 + 4 * seed, max_features=2, random_state=seed)
    tree.set_params(categorical_features=["code"]).fit(training, rng.integers(2, size=1_000))
    tree = tree.decide({"Decline": 0.65, "Refer": 0.5}, otherwise="Approve")
    policy = tree.policy()

    later = awkward_rows(rng, 300, gappy=set(VALUES), unseen=True)
    expected = tree.predict_frame(later)["action"].to_list()
    assert [action for _, action in first_lines(policy, later)] == expected
    assert by_sql(policy.to_sql("duckdb"), later) == expected


def test_each_line_has_the_rows_that_meet_it_first(decided, credit):
    frame = decided.policy().to_frame()
    numbers = np.array([number for number, _ in first_lines(decided.policy(), credit)])
    bad = (credit["Status"] == "bad").to_numpy()
    assert frame["rows"].to_list() == np.bincount(numbers)[1:].tolist()
    assert frame["rate"].to_list() == pytest.approx(
        [bad[numbers == n].mean() for n in frame["line"]]
    )
    assert frame["share"].sum() == pytest.approx(1)
    assert sorted(frame["rules"].explode()) == list(range(1, decided.get_n_leaves() + 1))


def test_the_printed_policy():
    rows = pl.DataFrame(
        {"record": ["yes", "yes", "no", "no"] * 50, "job": ["none", "fixed"] * 100}
    ).with_columns(risk=(pl.col("record") == "yes") * 2.0 + (pl.col("job") == "none"))
    tree = FrameTreeRegressor().fit(rows, "risk").decide({"Decline": 3, "Refer": 1}, "Approve")
    policy = tree.policy()
    assert policy.to_frame().columns[:5] == ["line", "conditions", "action", "rows", "share"]
    assert str(policy).splitlines()[len(policy) - 1] == "Approve  otherwise"
    assert [action for _, action in first_lines(policy, rows.head(4))] == [
        *("Decline", "Refer", "Refer", "Approve")
    ]


def test_without_actions_the_lines_give_the_predictions(credit):
    for tree in (
        FrameTreeClassifier().fit(credit, "Status"),
        FrameTreeClassifier().fit(credit.drop_nulls("Job"), "Job"),
        FrameTreeRegressor(max_leaf_nodes=12).fit(credit, "Price"),
    ):
        assert by_sql(tree.policy().to_sql("duckdb"), credit) == tree.predict(credit).tolist()


def test_a_constant_prediction_is_one_line_that_says_what_to_do():
    rows = pl.DataFrame({"x": [0.0, 1.0] * 2_000, "y": ([0, 0] * 9 + [0, 1]) * 200})
    policy = FrameTreeClassifier().fit(rows, "y").policy()
    assert str(policy).startswith("y = 0  otherwise") and "decide()" in str(policy)
    with pytest.warns(FrameTreeWarning, match="decide"):
        assert by_sql(policy.to_sql("duckdb"), rows.head(2)) == [0, 0]


def test_markdown_has_the_lines_and_the_totals(decided):
    cells, _ = reader.first_table(reader.rendered(decided.policy().to_markdown()))
    frame = decided.policy().to_frame()
    assert [tuple(row[1:3]) for row in cells[1:]] == frame.select("action", "conditions").rows()
    assert "Totals by action" in decided.policy().to_markdown()


def test_the_sql_takes_the_options_of_the_tree(decided):
    sql = decided.policy().to_sql("bigquery", columns={"Records": "has_record"}, alias="a")
    assert "`a`.`has_record`" in sql and "Records" not in sql


@pytest.mark.parametrize(
    ("flagged", "actions"),
    [
        # "Pass if a and b" is as short, so the strict order is taken.
        (~(pl.col("a") & pl.col("b")), ["Flag", "Flag", "Pass"]),
        # In the strict order, both lines that flag would have to repeat "not a".
        (~pl.col("a") & (pl.col("b") | pl.col("c")), None),
    ],
)
def test_a_list_is_strictest_first_or_says_how_it_is_read(flagged, actions):
    cells = list(itertools.product([False, True], repeat=3))
    rows = pl.DataFrame(cells * 20, list("abc"), orient="row").with_columns(y=flagged)
    tree = FrameTreeClassifier.cart().fit(rows, "y")
    policy = tree.decide({"Flag": 0.5}, otherwise="Pass").policy()
    found = policy.to_frame()["action"].to_list()
    assert found == actions if actions else found != sorted(found)
    assert ("the first line that a row meets" in str(policy)) == (actions is None)
    assert "the first line that a row meets" in policy.to_markdown()
