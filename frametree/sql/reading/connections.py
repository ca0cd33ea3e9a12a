"""One way to read from a DB-API connection, a SQLAlchemy engine or connection, or Spark."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any, Final

from frametree.errors import ParameterError, SourceError, listing
from frametree.sql.dialects import DIALECTS, OTHER_NAMES, Dialect, dialect_named
from frametree.sql.reading.drivers import Result, can_run_queries, comes_from, driver_of

_LONGEST_CAUSE: Final = 600  # Engines often quote the whole query after the cause.


@dataclass(frozen=True, slots=True)
class Connection:
    """The user's connection and its dialect. It is never committed or closed."""

    given: Any
    dialect: Dialect

    def fetch(self, sql: str) -> list[tuple[Any, ...]]:
        return self.run(sql).rows

    def run(self, sql: str) -> Result:
        try:
            with _driver_connection(self.given) as connection:
                return driver_of(connection).run(connection, sql, self.dialect)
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
        name = connection.dialect.name
        found = name if name in DIALECTS or name in OTHER_NAMES else None
    elif can_run_queries(connection):
        found = driver_of(connection).dialect
    else:
        raise ParameterError(
            f"A {type(connection).__name__} is not a connection. Pass an open DB-API connection, "
            "a SQLAlchemy engine or connection, or a Spark session."
        )
    if dialect is None and found is None:
        kind = type(connection)
        raise ParameterError(
            f"Cannot tell which SQL a {kind.__module__}.{kind.__name__} speaks. "
            f"Pass dialect= one of {listing(DIALECTS)}."
        )
    return Connection(connection, dialect_named(str(found) if dialect is None else dialect))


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
