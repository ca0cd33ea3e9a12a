"""A table or query in a database, as a user names it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from frametree.errors import ParameterError
from frametree.sql.reading.connections import Connection, connect
from frametree.sql.reading.drivers import Result
from frametree.sql.writing.names import TableName, table_name


@dataclass(frozen=True, slots=True)
class _Logged(Connection):
    log: list[str]

    def send(self, sql: str, by_column: bool) -> Result:
        self.log.append(sql)
        return Connection.send(self, sql, by_column)


class SqlTable:
    """Rows that stay in a database. Pass it wherever a frame would go.

    The database does the counting, and only counts come back, unless you set `max_samples`.
    Nothing is written to it.

    Args:
        connection: An open DB-API connection, a SQLAlchemy engine or connection, or a Spark
            session. A tree can be measured in every dialect. To fit one in Snowflake, BigQuery,
            Redshift, SQL Server or Databricks, set the estimator's `max_samples`.
        name: A table or view, such as `"loans"` or `"risk.loans"`, or a tuple of its parts.
        query: A `SELECT` to read instead. It runs again for each scan.
        dialect: The engine's name, if the connection does not reveal it.
        columns: The only columns to use, the target and any weights among them.

    Attributes:
        queries: The text of every query run so far, oldest first.
    """

    def __init__(
        self,
        connection: Any,
        name: TableName | None = None,
        *,
        query: str | None = None,
        dialect: str | None = None,
        columns: Sequence[str] | None = None,
    ) -> None:
        if (name is None) == (query is None):
            raise ParameterError(
                "A SqlTable reads from one place. Pass either a table's name or query='SELECT ...'."
            )
        if isinstance(name, str) and name.upper().split()[:1] == ["SELECT"] and " " in name:
            raise ParameterError(f"{name!r} looks like a query. Pass it as query=.")
        if query is not None and not (isinstance(query, str) and query.strip()):
            raise ParameterError(f"query={query!r} is not a query. Pass the text of a SELECT.")
        listed = None if columns is None else tuple(columns)
        if isinstance(columns, str) or listed == () or not all(map(_is_text, listed or ())):
            raise ParameterError(f"columns={columns!r} is not a list of column names. Pass one.")
        self.name, self.columns = name, listed
        self.query = None if query is None else query.strip().rstrip("; \t\r\n")
        self.queries: list[str] = []
        opened = connect(connection, dialect)
        self.connection: Connection = _Logged(opened.given, opened.dialect, self.queries)
        # A query's last line may be a comment, so its bracket goes on the next.
        self._relation = f"(\n{self.query}\n)" if name is None else table_name(name, opened.dialect)

    def as_sql(self, alias: str | None = None) -> str:
        """What follows FROM. A query always gets an alias, which some engines insist on."""
        if alias is None and self.query is None:
            return self._relation
        return f"{self._relation} AS {alias or 'src'}"

    def __repr__(self) -> str:
        place = repr(self.name) if self.query is None else f"query={self.query!r}"
        return f"SqlTable(<{self.connection.dialect.name}>, {place})"


def _is_text(value: object) -> bool:
    return isinstance(value, str)
