"""Every kind of connection is recognised, only read from, and left as it was."""

import os
import signal
import sqlite3
import threading
from contextlib import closing

import duckdb
import polars as pl
import pytest
import sqlalchemy

from frametree import FrameTreeClassifier, SqlTable
from frametree.errors import ParameterError, SourceError
from frametree.frames.columns import Column, Kind
from frametree.sql.reading.connections import connect
from frametree.tree.splits import InSet
from tests.engines import on_every_engine, only_on
from tests.random_trees import TEXTS, stump
from tests.sql.scoring import Model

NAME = "50% :off"
MODEL = Model(
    stump(Column(NAME, Kind.TEXT, categorical=True), InSet(NAME, frozenset(TEXTS[::2]), True))
)


@on_every_engine
def test_the_dialect_is_worked_out(engine):
    connection = connect(engine.connection)
    assert connection.dialect.name == engine.name
    if engine.name != "bigquery":  # Its driver always halves %%, so we never write that.
        assert connection.fetch("SELECT 1 AS a, '5%% :b' AS b") == [(1, "5%% :b")]


@only_on("clickhouse")
def test_each_kind_of_chdb_connection(engine):
    from chdb import dbapi, session

    for connection in (dbapi.connect(), session.Session()):
        with closing(connection):
            assert MODEL.verify_sql(connection).mismatches == 0


def test_an_unknown_driver_must_be_told_its_dialect():
    class Wrapped:
        def __init__(self, connection):
            self.cursor = connection.cursor

    with closing(sqlite3.connect(":memory:")) as connection:
        with pytest.raises(ParameterError, match="Pass dialect= one of 'duckdb', 'sqlite'"):
            MODEL.verify_sql(Wrapped(connection))
        assert MODEL.verify_sql(Wrapped(connection), dialect="sqlite").mismatches == 0


@pytest.mark.parametrize("given", ["duckdb", None, pl.DataFrame()])
def test_what_is_not_a_connection(given):
    with pytest.raises(ParameterError, match="is not a connection"):
        MODEL.verify_sql(given)


def test_a_closed_connection():
    connection = sqlite3.connect(":memory:")
    connection.close()
    with pytest.raises(SourceError, match="closed database"):
        MODEL.verify_sql(connection)


def test_it_only_reads():
    reads = {sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION}
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute(f"CREATE TABLE t AS SELECT 'north' AS `{NAME}`")
        connection.row_factory = lambda _, row: {"same": row[0]}
        connection.set_authorizer(
            lambda action, first, *_: (
                sqlite3.SQLITE_OK
                if action in reads or first == "table_xinfo"
                else sqlite3.SQLITE_DENY
            )
        )
        assert MODEL.verify_sql(connection).mismatches == 0
        assert MODEL.verify_sql(connection, "t").rows == 1


@only_on("sqlite", "postgres", "mysql", "mariadb")
def test_sqlalchemy_engines_and_connections(engine, tmp_path):
    pool = sqlalchemy.create_engine(getattr(engine, "url", f"sqlite:///{tmp_path}/test.db"))
    assert MODEL.verify_sql(pool).mismatches == 0
    assert pool.pool.checkedout() == 0
    with pool.connect() as connection:
        assert MODEL.verify_sql(connection).mismatches == 0
        assert not connection.in_transaction()
        connection.exec_driver_sql("CREATE TEMPORARY TABLE mine AS SELECT 'e' AS x")
        assert MODEL.verify_sql(connection, "mine", columns={NAME: "x"}).rows == 1
        assert connection.in_transaction()
    pool.dispose()


@only_on("postgres", "mysql")
def test_no_transaction_is_left_open_and_dictionary_rows_are_read(engine):
    table = engine.load(pl.DataFrame({NAME: ["e"]}))
    dictionaries = (
        {"row_factory": engine.driver.rows.dict_row}
        if engine.name == "postgres"
        else {"cursorclass": engine.driver.cursors.DictCursor}
    )
    with closing(engine.connect(autocommit=False, **dictionaries)) as connection:
        assert MODEL.verify_sql(connection, table).rows == 1
        with pytest.raises(SourceError):
            MODEL.verify_sql(connection, "nowhere")
        assert connect(connection).fetch("SELECT 1 AS a, 2 AS a, 3 AS a") == [(1, 2, 3)]
        if engine.name == "postgres":
            assert connection.info.transaction_status.name == "IDLE"
        else:
            connection.query("DO 0")
            assert not connection.server_status & 1


@pytest.fixture
def uncommitted(engine):
    """A table whose one row is in an open transaction, which must still be open at the end."""
    table = engine.load(pl.DataFrame(schema={NAME: pl.String}))
    engine.execute("BEGIN")
    engine.execute(f"INSERT INTO {table} VALUES ('e')")
    try:
        yield table
    finally:
        engine.execute("ROLLBACK")
    assert engine.execute(f"SELECT count(*) FROM {table}") == [(0,)]


@only_on("duckdb", "sqlite", "postgres", "mysql")
def test_an_open_transaction_survives_checks_and_errors(engine, uncommitted):
    assert MODEL.verify_sql(engine.connection, uncommitted).rows == 1
    for options in ({"table": "nowhere"}, {"sql": "CASE WHEN"}, {"sql": "no_such_function(1)"}):
        with pytest.raises(SourceError):
            MODEL.verify_sql(engine.connection, **options)
    assert engine.execute(f"SELECT count(*) FROM {uncommitted}") == [(1,)]


@only_on("mysql")
def test_a_snapshot_begun_by_a_select_survives(engine):
    table = engine.load(pl.DataFrame({NAME: ["e"]}))
    with closing(engine.connect(autocommit=False)) as connection:
        connection.cursor().execute(f"SELECT * FROM {table}")
        engine.execute(f"INSERT INTO {table} VALUES ('later')")
        assert [MODEL.verify_sql(connection, table).rows for _ in range(2)] == [1, 1]


@only_on("duckdb", "postgres", "mysql")
def test_an_open_transaction_survives_ctrl_c(engine, uncommitted):
    slow = {
        "duckdb": "SELECT sum(hash(range)) FROM range(200000000)",
        "postgres": "SELECT pg_sleep(60)",
        "mysql": "SELECT sleep(1)",
    }
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    press = threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT))
    try:
        with pytest.raises(KeyboardInterrupt):
            press.start()
            connect(engine.connection).fetch(slow[engine.name])
            press.join()  # On a machine that finishes first, the signal still lands in here.
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        signal.signal(signal.SIGINT, usual)
    assert engine.execute(f"SELECT count(*) FROM {uncommitted}") == [(1,)]


@pytest.mark.parametrize("opening", ["SELECT 1", "BEGIN"])
@pytest.mark.parametrize(
    ("half_read", "rows"),
    [
        ("SELECT count(*) FROM t", 5_000),
        ("SELECT * FROM t", 5_000),
        ("INSERT INTO t SELECT * FROM t RETURNING x", 10_000),
    ],
)
def test_a_duckdb_connection_with_a_result_half_read(opening, half_read, rows):
    with duckdb.connect() as connection:
        connection.execute("CREATE TEMP TABLE t AS SELECT range x, x > 99 AS y FROM range(5000)")
        connection.execute(opening)
        connection.execute(half_read).fetchone()
        tree = FrameTreeClassifier().fit(SqlTable(connection, "t"), "y")
        assert tree.get_n_leaves() == 2
        connection.execute("SELECT * FROM t").fetchone()
        assert tree.verify_sql(connection, "t").rows == rows


@pytest.mark.parametrize("type_name", ["ENUM ('{0}', '{1}')", "UUID"])
def test_a_duckdb_transaction_survives_a_column_that_takes_no_made_up_text(type_name):
    values = [f"00000000-0000-0000-0000-00000000000{digit}" for digit in (1, 2)]
    with duckdb.connect() as connection:
        connection.execute(f"BEGIN; CREATE TABLE t (x {type_name.format(*values)}, y BOOLEAN)")
        connection.executemany("INSERT INTO t VALUES (?, ?)", [(values[0], 0), (values[1], 1)] * 30)
        tree = FrameTreeClassifier().fit(SqlTable(connection, "t"), "y")
        assert tree.get_n_leaves() == 2
        assert tree.verify_sql(connection, "t").rows == 60
