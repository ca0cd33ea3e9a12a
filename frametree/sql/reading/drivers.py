"""What each driver needs so that a query leaves the user's transaction as it found it."""

import signal
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from importlib import import_module
from typing import Any, Final

from frametree.sql.dialects import Dialect

_POSTGRES_IDLE: Final = 0
_MYSQL_IN_TRANSACTION: Final = 1


@dataclass(frozen=True, slots=True)
class Result:
    rows: list[tuple[Any, ...]]
    description: Sequence[Sequence[Any]] = ()  # As in DB-API, where the driver gives one.


Run = Callable[[Any, str, Dialect], Result]


def _on_cursor(cursor: Any, sql: str) -> Result:
    with closing(cursor):
        # With no parameters at all, drivers leave a % in the text alone.
        cursor.execute(sql)
        description = cursor.description or ()
        rows = cursor.fetchall() if description else []
    if rows and isinstance(rows[0], Mapping):
        if len(rows[0]) < len(description):
            raise TypeError("its rows are dictionaries that lose columns; use a plain cursor")
        return Result([tuple(row.values()) for row in rows], description)
    return Result(list(map(tuple, rows)), description)


def _run_plain(connection: Any, sql: str, _: Dialect) -> Result:
    return _on_cursor(connection.cursor(), sql)


def _run_sqlite(connection: Any, sql: str, _: Dialect) -> Result:
    cursor = connection.cursor()
    cursor.row_factory = None
    return _on_cursor(cursor, sql)


def _run_chdb(connection: Any, sql: str, dialect: Dialect) -> Result:
    # A chdb Session has no cursor of its own.
    owner = connection if hasattr(connection, "cursor") else connection._conn
    return _run_plain(owner, sql, dialect)


def _run_spark(session: Any, sql: str, _: Dialect) -> Result:
    frame = session.sql(sql)
    return Result(list(map(tuple, frame.collect())), [(name,) for name in frame.columns])


def _run_duckdb(connection: Any, sql: str, _: Dialect) -> Result:
    # Not a cursor, which is a new connection without the user's temporary tables. And not
    # execute(), where even a misspelt name aborts the transaction.
    if hasattr(connection, "complete"):
        # From 2.0, nothing runs while a result is half read. abort() could undo the user's write.
        connection.complete()
    connection.extract_statements(sql)  # Only here does a syntax error leave it usable.
    first, second = (connection.sql("SELECT txid_current()").fetchall() for _ in range(2))
    with _interrupt_held() if first == second else nullcontext():
        relation = connection.sql(sql)
        return Result(relation.fetchall(), relation.description)


def _run_psycopg(connection: Any, sql: str, dialect: Dialect) -> Result:
    def run(statement: str) -> Result:
        cursor = connection.cursor()
        if hasattr(cursor, "_row_factory"):
            cursor.row_factory = import_module("psycopg.rows").tuple_row
        return _on_cursor(cursor, statement)

    if connection.info.transaction_status == _POSTGRES_IDLE:
        with _undone(connection.rollback):
            return run(sql)
    if not dialect.savepoints:
        return run(sql)
    run("SAVEPOINT frametree")
    with _undone(lambda: run("ROLLBACK TO SAVEPOINT frametree; RELEASE SAVEPOINT frametree")):
        return run(sql)


def _run_pymysql(connection: Any, sql: str, _: Dialect) -> Result:
    plain_cursor = import_module("pymysql.cursors").Cursor
    with _interrupt_held():  # PyMySQL closes the connection if it is interrupted.
        # The status is not updated by queries that return rows, so ask with one that does not.
        _on_cursor(connection.cursor(plain_cursor), "DO 0")
        is_open = connection.server_status & _MYSQL_IN_TRANSACTION
        with nullcontext() if is_open else _undone(connection.rollback):
            return _on_cursor(connection.cursor(plain_cursor), sql)


@contextmanager
def _undone(undo: Callable[[], object]) -> Iterator[None]:
    try:
        yield
    except BaseException:
        with suppress(Exception):  # If the connection is lost, the first error says why.
            undo()
        raise
    undo()


@contextmanager
def _interrupt_held() -> Iterator[None]:
    """Put off a first Ctrl-C until the query ends. A second one acts at once."""
    usual = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(usual):
        yield
        return
    held = []

    def hold(*arguments: Any) -> None:
        held.append(arguments)
        signal.signal(signal.SIGINT, usual)

    signal.signal(signal.SIGINT, hold)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, usual)
        if held:
            usual(*held[0])


@dataclass(frozen=True, slots=True)
class Driver:
    dialect: str | None = None
    run: Run = _run_plain


_BY_MODULE: Final = {
    "duckdb": Driver("duckdb", _run_duckdb),
    "_duckdb": Driver("duckdb", _run_duckdb),
    "duckdb_engine": Driver("duckdb", _run_duckdb),
    "sqlite3": Driver("sqlite", _run_sqlite),
    "psycopg": Driver("postgres", _run_psycopg),
    "psycopg2": Driver("postgres", _run_psycopg),
    "pg8000": Driver("postgres"),
    "pymysql": Driver("mysql", _run_pymysql),
    "MySQLdb": Driver("mysql"),
    "mysql.connector": Driver("mysql"),
    "chdb": Driver("clickhouse", _run_chdb),
    "clickhouse_connect": Driver("clickhouse"),
    "clickhouse_driver": Driver("clickhouse"),
    "pyspark.sql.session": Driver("spark", _run_spark),
    "pyspark.sql.connect.session": Driver("spark", _run_spark),
    "databricks.sql": Driver("databricks"),
    "google.cloud.bigquery": Driver("bigquery"),
    "snowflake.connector": Driver("snowflake"),
    "redshift_connector": Driver("redshift"),
    "pymssql": Driver("sqlserver"),
    "mssql_python": Driver("sqlserver"),
    "trino": Driver("trino"),
    "pyathena": Driver("trino"),
}


def comes_from(value: object, module: str) -> bool:
    """Whether the value's class, or one that it inherits from, is defined within `module`."""
    return any(f"{base.__module__}.".startswith(f"{module}.") for base in type(value).__mro__)


def driver_of(connection: object) -> Driver:
    known = (driver for module, driver in _BY_MODULE.items() if comes_from(connection, module))
    return next(known, Driver())


def can_run_queries(connection: object) -> bool:
    return hasattr(connection, "cursor") or driver_of(connection).run is not _run_plain
