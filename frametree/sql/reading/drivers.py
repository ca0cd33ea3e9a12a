"""What each driver needs so that a query runs, and how it shows an open transaction."""

import signal
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from importlib import import_module
from operator import attrgetter
from typing import Any, Final

from frametree.sql.dialects.databases import POSTGRES
from frametree.sql.writing.literals import text_literal

_POSTGRES_IDLE: Final = 0
_POSTGRES_NUMERIC: Final = 1700
_MODIFIER_HEADER: Final = 4  # PostgreSQL adds this to a type's modifier.


@dataclass(frozen=True, slots=True)
class Result:
    rows: list[tuple[Any, ...]]
    description: Sequence[Sequence[Any]] = ()  # As in DB-API, where the driver gives one.
    arrow: Any = None  # An Arrow table, in place of the rows.


Run = Callable[[Any, str], Result]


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


def _run_plain(connection: Any, sql: str) -> Result:
    return _on_cursor(connection.cursor(), sql)


def _run_sqlite(connection: Any, sql: str) -> Result:
    cursor = connection.cursor()
    cursor.row_factory = None
    return _on_cursor(cursor, sql)


def _run_chdb(connection: Any, sql: str) -> Result:
    # A chdb Session has no cursor of its own.
    owner = connection if hasattr(connection, "cursor") else connection._conn
    return _run_plain(owner, sql)


def _run_spark(session: Any, sql: str) -> Result:
    frame = session.sql(sql)
    return Result(list(map(tuple, frame.collect())), [(name,) for name in frame.columns])


def _run_spark_by_column(session: Any, sql: str) -> Result:
    return Result([], arrow=session.sql(sql).toArrow())


def _run_duckdb(connection: Any, sql: str) -> Result:
    with _duckdb_relation(connection, sql) as relation:
        return Result(relation.fetchall(), relation.description)


def _run_duckdb_by_column(connection: Any, sql: str) -> Result:
    with _duckdb_relation(connection, sql) as relation:
        return Result([], arrow=relation.to_arrow_table())


@contextmanager
def _duckdb_relation(connection: Any, sql: str) -> Iterator[Any]:
    # Not a cursor, which is a new connection without the user's temporary tables. And not
    # execute(), where even a misspelt name aborts the transaction.
    if hasattr(connection, "complete"):
        # From 2.0, nothing runs while a result is half read. abort() could undo the user's write.
        connection.complete()
    connection.extract_statements(sql)  # Only here does a syntax error leave it usable.
    first, second = (connection.sql("SELECT txid_current()").fetchall() for _ in range(2))
    with _interrupt_held() if first == second else nullcontext():
        yield connection.sql(sql)


def _run_psycopg(connection: Any, sql: str) -> Result:
    cursor = connection.cursor()
    if hasattr(cursor, "_row_factory"):
        cursor.row_factory = import_module("psycopg.rows").tuple_row
    return _on_cursor(cursor, sql)


def _run_pg8000(connection: Any, sql: str) -> Result:
    cursor = connection.cursor()
    result = _on_cursor(cursor, sql)
    return _with_scales(result, cursor._context.columns or ())


def _run_redshift(connection: Any, sql: str) -> Result:
    cursor = connection.cursor()
    result = _on_cursor(cursor, sql)
    return _with_scales(result, cursor.ps["row_desc"])


def _with_scales(result: Result, fields: Sequence[Mapping[str, Any]]) -> Result:
    """Put back the scales of decimals, which the server sent and the description leaves out."""
    description = []
    for entry, field in zip(result.description, fields, strict=True):
        # Its low 16 bits are the scale, and it is negative for a decimal that has none.
        modifier = field["type_modifier"] - _MODIFIER_HEADER
        has_scale = field["type_oid"] == _POSTGRES_NUMERIC and modifier >= 0
        description.append((*entry[:5], modifier % 2**16 if has_scale else None))
    return Result(result.rows, description)


def _run_pymysql(connection: Any, sql: str) -> Result:
    plain_cursor = import_module("pymysql.cursors").Cursor
    with _interrupt_held():  # PyMySQL closes the connection if it is interrupted.
        return _on_cursor(connection.cursor(plain_cursor), sql)


def _run_adbc_postgres(connection: Any, sql: str) -> Result:
    """After an error this driver refuses even ROLLBACK TO SAVEPOINT.

    So inside a transaction the query is first planned where the server itself catches errors.
    """
    if sql.startswith("SELECT") and _adbc_postgres_in_transaction(connection):
        note = "PERFORM set_config('frametree.error', {}, true);"
        trial = (
            f"BEGIN {note.format(repr(''))} EXECUTE {text_literal(f'EXPLAIN {sql}', POSTGRES)}; "
            f"EXCEPTION WHEN OTHERS THEN {note.format('SQLERRM')} END"
        )
        _run_plain(connection, f"DO {text_literal(trial, POSTGRES)}")
        if cause := _run_plain(connection, "SELECT current_setting('frametree.error')").rows[0][0]:
            raise ValueError(cause)
    return _run_plain(connection, sql)


def _psycopg_in_transaction(connection: Any) -> bool:
    return bool(connection.info.transaction_status != _POSTGRES_IDLE)


def _adbc_postgres_in_transaction(connection: Any) -> bool:
    status = connection.adbc_connection.get_option("adbc.postgresql.transaction_status")
    return bool(status != "idle")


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
    in_transaction: Callable[[Any], object] | None = None  # Where the driver keeps track.
    run_by_column: Run | None = None  # Where Arrow is much quicker than Python's own values.


_DUCKDB: Final = Driver("duckdb", _run_duckdb, run_by_column=_run_duckdb_by_column)
_SPARK: Final = Driver("spark", _run_spark, run_by_column=_run_spark_by_column)
_BY_MODULE: Final = {
    "duckdb": _DUCKDB,
    "_duckdb": _DUCKDB,
    "duckdb_engine": _DUCKDB,
    "sqlite3": Driver("sqlite", _run_sqlite),
    "psycopg": Driver("postgres", _run_psycopg, _psycopg_in_transaction),
    "psycopg2": Driver("postgres", _run_psycopg, _psycopg_in_transaction),
    "pg8000": Driver("postgres", _run_pg8000, attrgetter("_in_transaction")),
    "pymysql": Driver("mysql", _run_pymysql),
    "MySQLdb": Driver("mysql"),
    "mysql.connector": Driver("mysql"),
    "mariadb": Driver("mariadb"),
    "chdb": Driver("clickhouse", _run_chdb),
    "clickhouse_connect": Driver("clickhouse"),
    "clickhouse_driver": Driver("clickhouse"),
    "pyspark.sql.session": _SPARK,
    "pyspark.sql.connect.session": _SPARK,
    "databricks.sql": Driver("databricks"),
    "google.cloud.bigquery": Driver("bigquery"),
    "snowflake.connector": Driver("snowflake"),
    "redshift_connector": Driver("redshift", _run_redshift, attrgetter("in_transaction")),
    "pymssql": Driver("sqlserver"),
    "mssql_python": Driver("sqlserver"),
    "trino": Driver("trino", in_transaction=attrgetter("transaction")),
    "pyathena": Driver("trino"),
}


def comes_from(value: object, module: str) -> bool:
    """Whether the value's class, or one that it inherits from, is defined within `module`."""
    return any(f"{base.__module__}.".startswith(f"{module}.") for base in type(value).__mro__)


def driver_of(connection: Any) -> Driver:
    if comes_from(connection, "adbc_driver_manager"):
        return _adbc_driver(connection)
    known = (driver for module, driver in _BY_MODULE.items() if comes_from(connection, module))
    return next(known, Driver())


def _adbc_driver(connection: Any) -> Driver:
    """One class of connection serves every engine."""
    # Asking PostgreSQL's driver for its vendor would open a transaction.
    with suppress(connection.Error):
        _adbc_postgres_in_transaction(connection)
        return Driver("postgres", _run_adbc_postgres, _adbc_postgres_in_transaction)
    return Driver()


def dialect_of(connection: Any) -> str | None:
    """What the driver calls its engine, if it shows that."""
    named = driver_of(connection).dialect
    if named is None and comes_from(connection, "adbc_driver_manager"):
        return str(connection.adbc_get_info()["vendor_name"]).lower()
    return named


def can_run_queries(connection: object) -> bool:
    return hasattr(connection, "cursor") or driver_of(connection).run is not _run_plain
