"""A stand-in for warehouses that cannot be run: sqlglot parses each query, and DuckDB answers it.

That shows that a query parses and that its answer is read rightly. It says nothing about how the
real engine would compare values.
"""

import re

import duckdb
import polars as pl
import sqlglot
from sqlglot import exp

STOOD_IN = ("snowflake", "redshift", "sqlserver", "databricks")
_SNOWFLAKE_CODES = {"BIGINT": 0, "DECIMAL": 0, "DOUBLE": 1, "VARCHAR": 2, "DATE": 3, "BOOLEAN": 13}
_REDSHIFT_CODES = {
    "BIGINT": 20,
    "DECIMAL": 1700,
    "DOUBLE": 701,
    "VARCHAR": 1043,
    "DATE": 1082,
    "BOOLEAN": 16,
}
_SQLSERVER_NAMES = {"DOUBLE": "float", "VARCHAR": "nvarchar(50)", "BOOLEAN": "bit"}


def parse(sql: str, dialect: str) -> exp.Expression:
    return sqlglot.parse_one(sql, read={"sqlserver": "tsql"}.get(dialect, dialect))


class StandIn:
    """A connection, and its own cursor, to one table named `loans`."""

    def __init__(self, dialect: str, frame: pl.DataFrame) -> None:
        self.dialect = dialect
        self.engine = duckdb.connect()
        # These store no NaN, or have their own test for it.
        frame = frame.fill_nan(None)
        stored = {"snowflake": str.upper, "redshift": str.lower}.get(dialect, str)
        self.engine.from_arrow(frame.rename(stored).to_arrow()).create("loans")

    def cursor(self) -> "StandIn":
        return self

    def execute(self, sql: str) -> None:
        types = [row[:2] for row in self.engine.execute("DESCRIBE loans").fetchall()]
        self.description = [("answer", None)]
        if "TRAN" in sql and "\n" not in sql:
            self.rows = [(1,)]
        elif sql.startswith("EXEC sp_describe"):
            self.rows = [(0, 0, name, 1, 0, _SQLSERVER_NAMES.get(t, t)) for name, t in types]
        elif sql.startswith("DESCRIBE QUERY"):
            self.rows = [
                (name, type_name.replace("VARCHAR", "string")) for name, type_name in types
            ]
        elif sql.endswith("LIMIT 0"):
            self.description = [self._described(*column) for column in types]
            self.rows = []
        else:
            query = parse(sql, self.dialect).transform(self._for_duckdb)
            self.rows = self.engine.execute(query.sql("duckdb")).fetchall()

    def _described(self, name: str, type_name: str) -> tuple:
        codes = _SNOWFLAKE_CODES if self.dialect == "snowflake" else _REDSHIFT_CODES
        scale = re.search(r"(\d+)\)", type_name)
        return name, codes[type_name.split("(")[0]], None, None, 38, int(scale[1]) if scale else 0

    def _for_duckdb(self, node: exp.Expression) -> exp.Expression:
        """DuckDB compares text exactly as it is, and has a hash of its own."""
        if isinstance(node, exp.Collate):
            return node.this.transform(self._for_duckdb)
        if isinstance(node, exp.Add) and isinstance(node.right, exp.National):
            return exp.DPipe(this=node.left, expression=exp.Literal.string(node.right.name))
        if isinstance(node, exp.Cast) and node.to.is_type("float"):
            return exp.cast(node.this.transform(self._for_duckdb), "DOUBLE")
        is_hash = isinstance(node, exp.Func | exp.BitwiseAnd) and not isinstance(node, exp.Floor)
        if is_hash and re.match(r"(CAST\(SUBSTRING\(|STRTOL|PMOD|BITAND)", self._text(node)):
            columns = ", ".join(column.sql("duckdb") for column in node.find_all(exp.Column))
            return sqlglot.parse_one(f"(hash(hash({columns})) % {2**48})", read="duckdb")
        return node

    def _text(self, node: exp.Expression) -> str:
        return node.sql({"sqlserver": "tsql"}.get(self.dialect, self.dialect)).upper()

    def fetchall(self) -> list[tuple]:
        return self.rows

    def close(self) -> None:
        self.rows = []
