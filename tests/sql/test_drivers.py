"""Each driver of a server reads exact values, and leaves the transaction as it found it."""

from contextlib import closing
from decimal import Decimal

import polars as pl
import pytest

from frametree.errors import SourceError
from frametree.frames.columns import Column, Kind
from frametree.sql.reading.connections import connect
from frametree.sql.reading.schema import describe
from frametree.tree.splits import InSet, Threshold
from tests.engines import only_on
from tests.random_trees import random_rows, random_tree, stump
from tests.sql.scoring import Model

NORTH = Model(stump(Column("x", Kind.TEXT, categorical=True), InSet("x", frozenset({"n"}), True)))


def open_with(driver: str, engine, autocommit: bool = False):
    module = pytest.importorskip(driver, reason=f"{driver} is not installed")
    folder = str(engine.folder)
    if driver == "adbc_driver_postgresql.dbapi":
        return module.connect(
            f"postgresql://postgres@/postgres?host={folder}", autocommit=autocommit
        )
    if driver in ("pymysql", "mysql.connector"):
        place = {"unix_socket": f"{folder}/socket", "user": "root", "database": "tests"}
        return module.connect(**place, autocommit=autocommit)
    if driver == "pg8000":
        connection = module.connect("postgres", unix_sock=f"{folder}/.s.PGSQL.5432")
    else:
        connection = module.connect(host=folder, user="postgres")
    connection.autocommit = autocommit
    return connection


each_driver = pytest.mark.parametrize(
    ("engine", "driver"),
    [
        ("postgres", "psycopg"),
        ("postgres", "psycopg2"),
        ("postgres", "pg8000"),
        ("postgres", "adbc_driver_postgresql.dbapi"),
        ("mysql", "pymysql"),
        ("mysql", "mysql.connector"),
        ("mariadb", "pymysql"),
        ("mariadb", "mysql.connector"),
    ],
    indirect=["engine"],
)


def execute(connection, sql: str) -> None:
    with closing(connection.cursor()) as cursor:
        cursor.execute(sql)


def is_held_by_a_transaction(engine, table: str) -> bool:
    """As another connection sees it. A transaction keeps a lock on each table that it has read."""
    if engine.name == "postgres":
        return engine.execute("SELECT 1 FROM pg_stat_activity WHERE state LIKE 'idle in%'") != []
    engine.execute("SET lock_wait_timeout = 1")
    try:
        engine.execute(f"LOCK TABLES {table} WRITE")
    except engine.driver.OperationalError:
        return True
    engine.execute("UNLOCK TABLES")
    return False


@each_driver
def test_every_kind_of_column_is_read(engine, driver):
    table = engine.load(random_rows(seed=3, rows=200))
    with closing(open_with(driver, engine)) as connection:
        assert connect(connection).dialect.name == engine.name
        for seed in (0, 4, 6):
            model = Model(random_tree(seed, depth=6))
            assert model.verify_sql(connection).mismatches == 0
            result = model.verify_sql(connection, table)
            assert (result.rows, result.mismatches) == (200, 0)


@each_driver
def test_a_decimal_has_its_declared_scale_whatever_the_values(engine, driver):
    ticks = [Decimal(f"1.{n:018d}") for n in range(400)]
    frame = pl.DataFrame({"x": ticks})
    table = engine.load(frame)
    empty = engine.load(frame.clear())
    with closing(open_with(driver, engine)) as connection:
        found = describe(connect(connection), engine.quoted(empty)).column("x")
        assert found == Column("x", Kind.DECIMAL, scale=18)
        model = Model(stump(found, Threshold("x", 10**18 + 122, True)))
        result = model.verify_sql(connection, table)
        assert (result.mismatches, result.notes) == (0, ())


@each_driver
@pytest.mark.parametrize("autocommit", [False, True])
def test_no_transaction_is_left_open(engine, driver, autocommit):
    table = engine.load(pl.DataFrame({"x": ["n"]}))
    with closing(open_with(driver, engine, autocommit)) as connection:
        with pytest.raises(SourceError, match="nowhere"):
            NORTH.verify_sql(connection, "nowhere")
        assert NORTH.verify_sql(connection, table).rows == 1
        assert not is_held_by_a_transaction(engine, table)
        assert NORTH.verify_sql(connection).mismatches == 0  # This reads no table.
        execute(connection, f"INSERT INTO {table} VALUES ('still writable')")
    assert len(engine.execute(f"SELECT * FROM {table}")) == (2 if autocommit else 1)


@each_driver
def test_an_open_transaction_is_neither_aborted_nor_committed(engine, driver):
    table = engine.load(pl.DataFrame(schema={"x": pl.String}))
    with closing(open_with(driver, engine)) as connection:
        execute(connection, f"INSERT INTO {table} VALUES ('n')")
        for options in ({"table": "nowhere"}, {"sql": "CASE WHEN"}):
            with pytest.raises(SourceError):
                NORTH.verify_sql(connection, **options)
        assert NORTH.verify_sql(connection, table).rows == 1
        assert is_held_by_a_transaction(engine, table)
        assert engine.execute(f"SELECT * FROM {table}") == []
        connection.commit()
    assert engine.execute(f"SELECT * FROM {table}") == [("n",)]


@only_on("postgres")
@pytest.mark.parametrize("driver", ["psycopg2", "pg8000", "adbc_driver_postgresql.dbapi"])
def test_an_enum_inside_a_transaction(engine, driver):
    engine.execute("DROP TYPE IF EXISTS pole; CREATE TYPE pole AS ENUM ('n', 's')")
    with closing(open_with(driver, engine)) as connection:
        execute(connection, "CREATE TABLE poles AS SELECT 'n'::pole AS x")
        result = NORTH.verify_sql(connection, "poles")
        assert (result.rows, result.mismatches) == (1, 0)


@only_on("postgres")
@pytest.mark.parametrize("dialect", ["postgres", "redshift"])
def test_floats_from_a_server_that_sends_fifteen_digits(engine, dialect):
    """That is Redshift's default (r_extra_float_digits in its developer guide)."""
    model = Model(stump(Column("x", Kind.FLOAT), Threshold("x", 0.1 + 0.2, True), (1 / 3, 2 / 3)))
    with closing(open_with("psycopg2", engine, autocommit=True)) as connection:
        execute(connection, "SET extra_float_digits = 0")
        result = model.verify_sql(connection, dialect=dialect)
        assert (result.rows, result.mismatches) == (8, 0)
        broken = model.to_sql(dialect).replace(" > ", " >= ")
        found = model.verify_sql(connection, dialect=dialect, sql=broken)
        assert found.differences.rows() == [(0.1 + 0.2, 1 / 3, 2 / 3)]


def test_adbc_on_another_engine():
    adbc = pytest.importorskip("adbc_driver_sqlite.dbapi", reason="ADBC is not installed")
    with adbc.connect() as connection:
        execute(connection, "CREATE TABLE t AS SELECT 'n' AS x")
        assert NORTH.verify_sql(connection).mismatches == 0
        assert NORTH.verify_sql(connection, "t").rows == 1


@only_on("trino")
def test_trino_transactions(engine):
    table = engine.load(pl.DataFrame({"x": ["n"]}))
    level = pytest.importorskip("trino.transaction").IsolationLevel.READ_UNCOMMITTED
    with closing(engine.connect(isolation_level=level)) as connection:
        with pytest.raises(SourceError):
            NORTH.verify_sql(connection, "nowhere")
        assert NORTH.verify_sql(connection, table).rows == 1
        assert connection.transaction is None
        begun = connection.start_transaction()
        assert NORTH.verify_sql(connection, table).rows == 1
        assert connection.transaction is begun
        connection.commit()
