"""What a fit asks of a database, and what it does when the database lets it down."""

import gc
import sqlite3

import numpy as np
import polars as pl
import pytest

from frametree import FrameTreeClassifier, FrameTreeRegressor, SqlTable
from frametree.counting import progress
from frametree.errors import ColumnError, ColumnTypeError, ParameterError, SourceError
from frametree.sql.reading.connections import Connection
from tests.counting.sources import assert_same_tree, few_valued, smooth
from tests.engines import only_on

SMALL = few_valued(600).select("integer", "region", "flag", "y")


@pytest.fixture
def scans(monkeypatch):
    """The answer to each query that aggregates rows. `before` maps a scan's number to an action."""

    class Scans(list):
        before = {}  # noqa: RUF012

    answers, run = Scans(), Connection.run

    def noting(connection, sql):
        if "COUNT(" not in sql and "group_concat(" not in sql:
            return run(connection, sql)
        answers.before.get(len(answers), lambda: None)()
        result = run(connection, sql)
        answers.append(result.rows)
        return result

    monkeypatch.setattr(Connection, "run", noting)
    return answers


def twenty_columns(rows):
    x = np.random.default_rng(0).normal(size=(21, rows))
    return pl.DataFrame({f"x{at}": x[at] for at in range(20)}).with_columns(y=x[:4].sum(0) + x[20])


@only_on("duckdb", "postgres", "mysql", "clickhouse")
@pytest.mark.parametrize("numeric", [False, True])
def test_a_default_fit_scans_at_most_twice_a_level_and_three_more(engine, scans, numeric):
    frame = twenty_columns(3_000).with_columns(pl.col("y") if numeric else pl.col("y") > 0)
    table = SqlTable(engine.connection, engine.load(frame))
    tree = (FrameTreeRegressor if numeric else FrameTreeClassifier)(max_depth=3).fit(table, "y")
    assert tree.get_depth() == 3
    assert len(scans) <= 2 * 3 + 3
    assert (
        len(scans)
        <= tree.explain(SqlTable(engine.connection, table.name), "y").scans
        == (12 if numeric else 8)  # A wild target would take three of them.
    )
    assert len(table.queries) == len(scans) + 1  # The one more asks for the columns' types.


@only_on("duckdb", "sqlite")
@pytest.mark.parametrize(
    "options",
    [{}, {"pruning": "validation"}, {"ccp_alpha": "cv"}, {"lookahead": True}, {"max_bins": None}],
    ids=str,
)
def test_explain_bounds_the_scans_and_makes_none(engine, scans, options):
    table = SqlTable(
        engine.connection, engine.load(smooth(1_000).select("normal", "far", pl.col("y") * 1))
    )
    estimator = FrameTreeClassifier(max_depth=2, **options)
    explained = estimator.explain(table, "y")
    assert all(q.startswith("DESCRIBE") or "LIMIT" in q for q in table.queries)
    scans.clear()
    estimator.fit(table, "y")
    assert len(scans) <= explained.scans
    first = next(iter(explained.queries.values()))
    assert first in table.queries
    assert first in str(explained)


def test_the_explained_queries_can_be_run(engine):
    frame = few_valued(100).select("float", "date", "region", "flag", "weight", "y")
    table = SqlTable(engine.connection, engine.load(frame))
    explained = FrameTreeClassifier(cuts={"float": [0]}).explain(table, "y", "weight")
    assert [bool(engine.execute(query)) for query in explained.queries.values()] == [True] * 3


@only_on("duckdb", "sqlite")
def test_identifiers_stay_in_the_database(engine, scans):
    ids = pl.int_range(20_000, eager=True)
    frame = pl.DataFrame({"name": "n" + ids.cast(pl.String), "flag": ids % 2, "y": ids % 2})
    FrameTreeClassifier().fit(SqlTable(engine.connection, engine.load(frame)), "y")
    assert sum(map(len, scans)) < 1_100


@only_on("duckdb", "sqlite", "clickhouse", "postgres")
def test_more_columns_than_one_query_takes(engine):
    codes = np.random.default_rng(0).integers(0, 3, (210, 300))
    frame = pl.DataFrame({f"x{at}": own for at, own in enumerate(codes)})
    frame = frame.with_columns(y=codes[5] + codes[99] > 2)
    tree = FrameTreeClassifier(max_depth=2).fit(
        SqlTable(engine.connection, engine.load(frame)), "y"
    )
    assert_same_tree(tree, FrameTreeClassifier(max_depth=2).fit(frame, "y"))


@only_on("duckdb", "sqlite")
def test_a_tree_deeper_than_case_can_nest(engine):
    frame = pl.DataFrame({"x": range(30), "y": [0, 1] * 15})
    tree = FrameTreeClassifier.cart().fit(SqlTable(engine.connection, engine.load(frame)), "y")
    assert tree.get_depth() > 20
    assert_same_tree(tree, FrameTreeClassifier.cart().fit(frame, "y"))


def test_a_query_chosen_columns_and_names_like_our_own(engine):
    frame = SMALL.cast({"flag": pl.Int64})  # In a query, SQLite's booleans are only integers.
    frame = frame.rename({"integer": "c1", "region": "cell", "flag": "a b's", "y": "label"})
    name = engine.load(frame.with_columns(leak="label"))
    query = f"SELECT * FROM {name} WHERE c1 > 0 -- a comment\n;"
    table = SqlTable(engine.connection, query=query, columns=frame.columns)
    expected = FrameTreeClassifier(max_depth=2, significance=None)
    got = FrameTreeClassifier(**expected.get_params()).fit(table, "label")
    assert_same_tree(got, expected.fit(frame.filter(pl.col("c1") > 0), "label"))


@only_on("duckdb", "sqlite")
@pytest.mark.parametrize(
    "change",
    [
        "INSERT INTO {0} SELECT * FROM {0} WHERE normal > 2",
        "DELETE FROM {0} WHERE normal > 2",
        "UPDATE {0} SET y = 'new' WHERE normal > 2",
    ],
    ids=["insert", "delete", "class"],
)
@pytest.mark.parametrize("scan", [2, 3, 4, 5])
def test_a_table_that_changes_is_an_error(engine, scans, change, scan):
    name = engine.load(smooth(1_000).select("normal", pl.col("y").cast(pl.String)))
    scans.before = {scan + (engine.name == "sqlite"): lambda: engine.execute(change.format(name))}
    with pytest.raises(SourceError, match="changed between two scans"):
        FrameTreeClassifier(max_depth=2).fit(SqlTable(engine.connection, name), "y")


@only_on("duckdb")
def test_a_value_that_the_survey_never_saw_is_an_error(engine, scans):
    name = engine.load(SMALL)
    scans.before = {2: lambda: engine.execute(f"UPDATE {name} SET integer = integer + 1")}
    with pytest.raises(SourceError, match="changed between two scans"):
        FrameTreeClassifier().fit(SqlTable(engine.connection, name), "y")


def test_a_missing_table_leaves_an_earlier_fit(engine):
    tree = FrameTreeClassifier().fit(SMALL, "y")
    before = tree.to_text()
    with pytest.raises(SourceError, match="no_such_table"):
        tree.fit(SqlTable(engine.connection, "no_such_table"), "y")
    assert tree.to_text() == before


@only_on("postgres", "mysql")
def test_a_connection_lost_midway_leaves_an_earlier_fit(engine, scans):
    tree, connection = FrameTreeClassifier().fit(SMALL, "y"), engine.connect()
    before, scans.before = tree.to_text(), {3: connection.close}
    with pytest.raises(SourceError, match="connection is open"):
        tree.fit(SqlTable(connection, engine.load(SMALL)), "y")
    assert tree.to_text() == before


@only_on("duckdb")
def test_an_interrupt_leaves_an_earlier_fit(engine, scans):
    def interrupt():
        raise KeyboardInterrupt

    tree = FrameTreeClassifier(max_depth=1).fit(SMALL, "y")
    before, scans.before = tree.to_text(), {3: interrupt}
    with pytest.raises(KeyboardInterrupt):
        tree.set_params(max_depth=3).fit(SqlTable(engine.connection, engine.load(SMALL)), "y")
    assert tree.to_text() == before


@only_on("duckdb")
def test_an_unsupported_type_is_named_and_can_be_left_out(engine):
    query = f"SELECT *, [1, 2] AS basket FROM {engine.load(SMALL)}"
    with pytest.raises(ColumnTypeError, match=r"'basket' has type INTEGER\[\]"):
        FrameTreeClassifier().fit(SqlTable(engine.connection, query=query), "y")
    table = SqlTable(engine.connection, query=query, columns=SMALL.columns)
    assert_same_tree(FrameTreeClassifier().fit(table, "y"), FrameTreeClassifier().fit(SMALL, "y"))


@only_on("duckdb")
def test_infinite_dates_and_nan_in_parquet(engine, tmp_path):
    x = np.random.default_rng(0).normal(size=2_000)
    frame = pl.DataFrame({"x": np.where(x > 1, np.nan, x), "y": x > 0.5})
    frame.write_parquet(tmp_path / "t.parquet")
    day = "CASE WHEN y THEN DATE 'infinity' ELSE DATE '2020-01-01' + CAST(x * 900 AS INT) END"
    for column in ("x", f"{day} AS day"):
        table = SqlTable(engine.connection, query=f"SELECT {column}, y FROM '{tmp_path}/t.parquet'")
        assert FrameTreeClassifier(max_depth=1).fit(table, "y").score(table, "y") == 1


@only_on("postgres")
def test_a_read_only_transaction_is_enough(engine):
    name, estimator = engine.load(SMALL), FrameTreeClassifier(pruning="validation")
    with engine.connect(options="-c default_transaction_read_only=on") as connection:
        tree = FrameTreeClassifier(pruning="validation").fit(SqlTable(connection, name), "y")
    assert_same_tree(tree, estimator.fit(SMALL, "y"))


def test_a_read_only_file_is_enough(tmp_path):
    writer = sqlite3.connect(tmp_path / "t.db")
    writer.executescript("CREATE TABLE t (x, y); INSERT INTO t VALUES (1, 'a'), (2, 'b')")
    writer.close()
    reader = sqlite3.connect(f"file:{tmp_path / 't.db'}?mode=ro", uri=True)
    assert FrameTreeClassifier.cart().fit(SqlTable(reader, "t"), "y").get_n_leaves() == 2
    reader.close()


@only_on("spark")
def test_spark_keeps_its_cache_and_is_left_no_view(engine):
    frame = engine.connection.table(engine.load(SMALL)).cache()
    FrameTreeClassifier(max_depth=1).fit(frame, "y")
    gc.collect()
    assert frame.storageLevel.useMemory
    assert not [row for row in engine.execute("SHOW VIEWS") if row[1].startswith("frametree")]


@only_on("duckdb")
def test_progress_shows_only_on_a_terminal_in_a_long_fit(engine, monkeypatch, capsys):
    table = SqlTable(engine.connection, engine.load(SMALL))

    def shown(is_terminal, quiet_seconds):
        monkeypatch.setattr("sys.stderr.isatty", lambda: is_terminal)
        monkeypatch.setattr(progress, "QUIET_SECONDS", quiet_seconds)
        FrameTreeClassifier(max_depth=1).fit(table, "y")
        return capsys.readouterr().err

    assert "Scan 3" in shown(True, 0)
    assert shown(False, 0) == shown(True, 1e6) == ""


@only_on("duckdb")
def test_a_table_must_be_named_in_one_way(engine):
    for options in ({}, {"name": "t", "query": "SELECT 1"}, {"name": "SELECT * FROM t"}):
        with pytest.raises(ParameterError, match="query="):
            SqlTable(engine.connection, **options)
    name = engine.load(SMALL)
    with pytest.raises(ColumnError, match="Did you mean 'region'"):
        FrameTreeClassifier().fit(SqlTable(engine.connection, name, columns=["regoin", "y"]), "y")
    with pytest.raises(SourceError, match="cannot be counted inside snowflake"):
        FrameTreeClassifier().fit(SqlTable(engine.connection, name, dialect="snowflake"), "y")
