"""One way to read from a DB-API connection, a SQLAlchemy engine or connection, or Spark."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from typing import Any, Final

import polars as pl

from frametree.errors import ParameterError, SourceError
from frametree.sql.dialects import CHOICES, DIALECTS, OTHER_NAMES, Dialect, dialect_named
from frametree.sql.reading.drivers import Result, can_run_queries, comes_from, dialect_of, driver_of
from frametree.sql.reading.transactions import run_without_trace

_LONGEST_CAUSE: Final = 600  # Engines often quote the whole query after the cause.
_TWINS: Final = {"mysql": "mariadb", "postgres": "redshift"}


@dataclass(frozen=True, slots=True)
class Connection:
    """The user's connection and its dialect. It is never committed or closed."""

    given: Any
    dialect: Dialect

    def fetch(self, sql: str) -> list[tuple[Any, ...]]:
        return self.run(sql).rows

    def fetch_columns(self, sql: str) -> list[pl.Series | Sequence[Any]]:
        """For many rows. It may give no columns if there are none."""
        result = self.send(sql, by_column=True)
        if result.arrow is None:
            return list(zip(*result.rows, strict=True))
        return list(map(pl.Series, result.arrow.columns))

    def run(self, sql: str) -> Result:
        return self.send(sql, by_column=False)

    def send(self, sql: str, by_column: bool) -> Result:
        """Every query passes through here."""
        try:
            with _driver_connection(self.given) as connection:
                driver = driver_of(connection)
                if by_column and driver.run_by_column:
                    driver = replace(driver, run=driver.run_by_column)
                return run_without_trace(connection, driver, self.dialect, sql)
        except Exception as error:
            # DuckDB reports Ctrl-C as an error of its own.
            if isinstance(error.__cause__ or error.__context__, KeyboardInterrupt):
                raise KeyboardInterrupt from error
            cause = (str(error).strip() or type(error).__name__)[:_LONGEST_CAUSE]
            raise SourceError(
                f"{self.dialect.name} could not run the query. Check that the connection is open, "
                f"and that the table and its columns exist and can be read. It said: {cause}"
            ) from error


def connect(connection: Any, dialect: str | None = None) -> Connection:
    """Wrap what a user passes, working out its dialect unless one is named."""
    if isinstance(connection, Connection):
        connection, dialect = connection.given, dialect or connection.dialect.name
    if comes_from(connection, "sqlalchemy.engine.base"):
        found = connection.dialect.name
    elif can_run_queries(connection):
        found = dialect_of(connection)
    else:
        raise ParameterError(
            f"A {type(connection).__name__} is not a connection. Pass an open DB-API connection, "
            "a SQLAlchemy engine or connection, or a Spark session."
        )
    if dialect is not None:
        return Connection(connection, dialect_named(dialect))
    if found not in DIALECTS | OTHER_NAMES:
        kind = type(connection)
        raise ParameterError(
            f"Cannot tell which SQL a {kind.__module__}.{kind.__name__} speaks. "
            f"Pass dialect= one of {CHOICES}."
        )
    return _told_from_its_twin(Connection(connection, dialect_named(found)))


def _told_from_its_twin(connection: Connection) -> Connection:
    """Only the server knows which of two engines is behind a driver that serves both."""
    twin = _TWINS.get(connection.dialect.name)
    if twin and twin in str(connection.fetch("SELECT version()")).lower():
        return Connection(connection.given, dialect_named(twin))
    return connection


@contextmanager
def _driver_connection(given: Any) -> Iterator[Any]:
    """Go beneath SQLAlchemy, which would read `:name` and `%` and begin a transaction."""
    if not comes_from(given, "sqlalchemy.engine.base"):
        yield given
    elif hasattr(given, "raw_connection"):
        with closing(given.raw_connection()) as pooled:
            yield pooled.dbapi_connection
    else:
        yield given.connection.dbapi_connection
