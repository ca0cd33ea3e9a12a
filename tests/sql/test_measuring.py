"""Every dialect measures a tree by one plain GROUP BY, and finds what a frame does."""

from datetime import date
from decimal import Decimal

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sqlglot import exp

from frametree import FrameTreeClassifier, FrameTreeRegressor, SqlTable
from frametree.errors import ColumnError
from tests.engines import on_every_engine, only_on
from tests.sql.stand_in import STOOD_IN, StandIn, parse


@pytest.fixture(scope="module")
def loans():
    rng = np.random.default_rng(0)
    rows = 600
    frame = pl.DataFrame(
        {
            "Income": np.where(rng.random(rows) < 0.1, np.nan, rng.normal(50, 15, rows)),
            "job": rng.choice(["fixed", "Fixed", "part-time", "part-time "], rows),
            "owner": rng.random(rows) < 0.5,
            "month": [date(2024, int(month), 1) for month in rng.integers(1, 4, rows)],
            "balance": [Decimal(int(cents)) / 100 for cents in rng.integers(0, 10**6, rows)],
            "w": rng.integers(0, 4, rows) / 2,
            "n": rng.integers(1, 4, rows),
            "years": rng.uniform(0.5, 2, rows),
            "secret": "never read",
        }
    )
    risk = (
        0.1
        + 0.5 * (pl.col("Income") < 40).cast(pl.Float64)
        + 0.3 * pl.col("job").is_in(["Fixed", "part-time"]).cast(pl.Float64)
    )
    is_bad = pl.Series(rng.random(rows)) < risk
    return frame.with_columns(
        Status=pl.when(is_bad).then(pl.lit("bad")).otherwise(pl.lit("good")),
        claims=is_bad.cast(pl.Int64) * 2,
    )


@pytest.fixture(scope="module")
def tree(loans):
    roles = {"features": ["Income", "job"], "frequency": "n", "amounts": ["balance"]}
    fitted = FrameTreeClassifier(max_depth=2).fit(loans, "Status", "w", **roles)
    assert {"Income", "job"} <= set(" ".join(fitted.rules().to_frame()["conditions"]).split())
    return fitted


def assert_measures_alike(table, loans, tree):
    other = FrameTreeClassifier.cart(max_depth=2).fit(loans, "Status", features=["owner", "Income"])
    calls = {
        "rules": lambda rows: tree.rules(rows).to_frame(),
        "gains": lambda rows: tree.gains(rows).to_frame(),
        "drift": lambda rows: tree.drift(rows, by="month").to_frame(),
        "refit": lambda rows: other.refit(rows).rules().to_frame(),
        "compare": lambda rows: tree.compare(other, rows).to_frame(),
        "score": lambda rows: pl.DataFrame([[tree.score(rows, "Status")]]),
    }
    for name, call in calls.items():
        table.queries.clear()
        assert_frame_equal(call(table), call(loans))
        assert sum("GROUP BY" in query for query in table.queries) == 1, name
        assert "secret" not in table.queries[-1].lower()
        assert "*" not in table.queries[-1].replace("COUNT(*)", "").replace(" * ", "")


@on_every_engine
def test_each_call_finds_what_a_frame_does(engine, loans, tree):
    table = SqlTable(engine.connection, engine.load(loans))
    assert_measures_alike(table, loans, tree)
    scored = tree.predict_frame(table)
    counts = engine.execute(
        f"SELECT {engine.quoted('rule')}, count(*) FROM {scored.as_sql()} GROUP BY 1"
    )
    assert dict(counts) == dict(pl.Series(tree.apply(loans)).value_counts().rows())


@on_every_engine
def test_counts_over_exposure_and_outcomes_not_yet_known(engine, loans):
    tree = FrameTreeRegressor(criterion="poisson", max_depth=2).fit(
        loans, "claims", features=["Income", "job"], exposure="years", groups="month"
    )
    later = loans.with_columns(claims=pl.when(pl.col("owner")).then("claims"))
    table = SqlTable(engine.connection, engine.load(later))
    for by in ("job", "owner"):
        assert_frame_equal(tree.drift(table, by=by).to_frame(), tree.drift(later, by=by).to_frame())


@pytest.mark.parametrize("dialect", STOOD_IN)
def test_the_queries_parse_where_no_engine_can_run_them(dialect, loans, tree):
    connection = StandIn(dialect, loans)
    table = SqlTable(connection, "loans", dialect=dialect)
    assert_measures_alike(table, loans, tree)
    grouped = parse(table.queries[-1], dialect)
    assert all(isinstance(key, exp.Column) for key in grouped.args["group"].expressions)
    assert (
        parse(tree.predict_frame(table).query, dialect).named_selects[-1].lower()
        == "probability_good"
    )


@only_on("bigquery", "trino")
def test_scoring_gives_names_that_the_engine_accepts(engine):
    frame = pl.DataFrame({"x": range(40), "y": ["a.b"] * 20 + ["A.B"] * 20})
    tree = FrameTreeClassifier().fit(frame, "y")
    scored = tree.predict_frame(SqlTable(engine.connection, engine.load(frame)))
    names = parse(scored.query, engine.name).named_selects[-2:]
    assert [name.replace(".", "_") for name in names] == ["probability_A_B", "probability_a_b_2"]
    assert engine.name == "trino" or "." not in "".join(names)
    assert len(engine.execute(f"SELECT * FROM {scored.as_sql()}")) == 40


def test_exported_sql_is_not_passed_for_a_name_that_only_measuring_can_find(loans, tree):
    with pytest.raises(ColumnError, match=r"no column 'Income'. Did you mean 'INCOME'.*columns="):
        tree.verify_sql(StandIn("snowflake", loans), "loans", dialect="snowflake")


@on_every_engine
def test_actions_reasons_and_the_policy(engine, loans, tree):
    decided = tree.decide({"Don't lend": 0.6, "Refer": 0.3}, otherwise="Approve", positive="bad")
    table = engine.load(loans)
    policy = decided.policy().to_sql(engine.name)
    for options in ({}, {"output": "reason"}, {"output": "action", "sql": policy}):
        result = decided.verify_sql(engine.connection, table, **options)
        assert (result.rows, result.mismatches) == (loans.height, 0)
