"""The estimators' methods that write SQL and check it."""

from collections.abc import Mapping
from typing import Any

from frametree.estimators.fitted import FittedTree
from frametree.sql.reading.connections import connect
from frametree.sql.verifying.check_query import check_query
from frametree.sql.verifying.verification import (
    MAX_ROWS,
    Check,
    Verification,
    verify_probes,
    verify_table,
)
from frametree.sql.writing.case import CaseWriter
from frametree.sql.writing.names import TableName, table_name
from frametree.sql.writing.statements import dbt_model, select_statement
from frametree.targets.summary import Label
from frametree.tree.outputs import choose_output, decisions, warn_if_constant


class SqlExports(FittedTree):
    def to_sql(
        self,
        dialect: str,
        output: str = "prediction",
        positive: Label | None = None,
        *,
        columns: Mapping[str, str] | None = None,
        flat: bool = False,
        exact_text: bool = False,
        alias: str | None = None,
    ) -> str:
        """The tree as one SQL `CASE` expression.

        Args:
            dialect: "duckdb", "sqlite", "postgres", "mysql", "mariadb", "clickhouse", "spark",
                "trino", "databricks", "bigquery", "snowflake", "redshift" or "sqlserver".
            output: "prediction", "rule", "probability", "action" (after `decide`), or "reason",
                which is the conditions of the row's rule in words.
            positive: The class whose probability is wanted, unless the target is boolean or 0
                and 1.
            columns: The warehouse's exact name for each column that is named otherwise in the
                frame.
            flat: One `WHEN` for each rule, in the order of the rule table, in place of nesting.
            exact_text: Compare text exactly even in a column whose collation ignores case or
                accents.
            alias: The table's alias in your query, to put before every column.

        >>> import duckdb
        >>> case = tree.to_sql("duckdb", output="rule")
        >>> scored = duckdb.sql(f"SELECT {case} AS rule FROM loans").pl()
        >>> scored["rule"].to_list() == tree.apply(loans).tolist()
        True
        """
        writer = self._sql_writer(dialect, columns, flat, exact_text, alias)
        chosen = choose_output(writer.tree, output, positive)
        warn_if_constant(chosen, writer.tree)
        return writer.write(chosen)

    def to_select(
        self,
        dialect: str,
        table: TableName,
        *,
        prefix: str = "",
        columns: Mapping[str, str] | None = None,
        flat: bool = False,
        exact_text: bool = False,
    ) -> str:
        """A `SELECT` of the table's columns and those that `predict_frame` adds.

        Args:
            dialect: As in `to_sql`.
            table: A name, which may be qualified as in "risk.loans", or a tuple of its parts.
            prefix: Goes before the name of each new column.
            columns: As in `to_sql`.
            flat: As in `to_sql`.
            exact_text: As in `to_sql`.

        >>> import duckdb
        >>> duckdb.sql(tree.to_select("duckdb", "loans")).columns[-4:]
        ['rule', 'prediction', 'probability_bad', 'probability_good']
        """
        writer = self._sql_writer(dialect, columns, flat, exact_text)
        warn_if_constant(decisions(writer.tree), writer.tree)
        return select_statement(writer, table_name(table, writer.dialect), prefix)

    def to_dbt(
        self,
        dialect: str,
        ref: str | None = None,
        *,
        source: tuple[str, str] | None = None,
        prefix: str = "",
        columns: Mapping[str, str] | None = None,
        flat: bool = False,
        exact_text: bool = False,
    ) -> str:
        """The text of a dbt model: `to_select`, reading from a `ref` or a `source`.

        Args:
            dialect: As in `to_sql`.
            ref: The name of the dbt model to read.
            source: In place of `ref`, the names of a dbt source and of its table.
            prefix: Goes before the name of each new column.
            columns: As in `to_sql`.
            flat: As in `to_sql`.
            exact_text: As in `to_sql`.

        >>> tree.to_dbt("snowflake", source=("risk", "loans")).splitlines()[-1]
        "FROM {{ source('risk', 'loans') }}"
        """
        writer = self._sql_writer(dialect, columns, flat, exact_text)
        warn_if_constant(decisions(writer.tree), writer.tree)
        return dbt_model(writer, ref, source, prefix)

    def verify_sql(
        self,
        connection: Any,
        table: TableName | None = None,
        *,
        dialect: str | None = None,
        max_rows: int | None = MAX_ROWS,
        output: str | None = None,
        positive: Label | None = None,
        sql: str | None = None,
        columns: Mapping[str, str] | None = None,
        flat: bool = False,
        exact_text: bool = False,
    ) -> Verification:
        """Have an engine run the SQL, and compare its answers with `predict`. It only reads.

        Args:
            connection: A DB-API connection, a SQLAlchemy engine or connection, or a Spark session.
            table: Check this table's column types and rows. Without it, the rows most likely to
                go wrong are made up: on and beside each threshold, missing, and near each
                category.
            dialect: Needed only if the connection does not show it.
            max_rows: The most rows to read from `table`. `None` reads all.
            output: Check one output, as named in `to_sql`. By default all are checked.
            positive: As in `to_sql`.
            sql: Check this expression, such as the one deployed, in place of a newly written one.
                It is taken to give the prediction, unless `output` names another.
            columns: As in `to_sql`.
            flat: As in `to_sql`.
            exact_text: As in `to_sql`.

        Returns:
            A `Verification`, with `rows`, `mismatches`, the frame `differences`, and `notes`.

        >>> import sqlite3
        >>> tree.verify_sql(sqlite3.connect(":memory:")).mismatches
        0
        """
        wrapped = connect(connection, dialect)
        writer = self._sql_writer(wrapped.dialect.name, columns, flat, exact_text)
        check = Check.of(writer, output, positive, sql)
        if table is None:
            return verify_probes(check, wrapped)
        return verify_table(check, wrapped, table, max_rows)

    def to_check_query(
        self,
        dialect: str,
        *,
        output: str | None = None,
        positive: Label | None = None,
        sql: str | None = None,
        columns: Mapping[str, str] | None = None,
        flat: bool = False,
        exact_text: bool = False,
    ) -> str:
        """The check of `verify_sql` as one query to paste. It returns the rows that differ.

        The query carries its own made-up rows and needs no table.

        Args:
            dialect: As in `to_sql`.
            output: As in `verify_sql`.
            positive: As in `to_sql`.
            sql: As in `verify_sql`.
            columns: As in `to_sql`.
            flat: As in `to_sql`.
            exact_text: As in `to_sql`.

        >>> import duckdb
        >>> duckdb.sql(tree.to_check_query("duckdb")).fetchall()
        []
        """
        writer = self._sql_writer(dialect, columns, flat, exact_text)
        return check_query(Check.of(writer, output, positive, sql))

    def _sql_writer(
        self,
        dialect: str,
        columns: Mapping[str, str] | None,
        flat: bool,
        exact_text: bool,
        alias: str | None = None,
    ) -> CaseWriter:
        return CaseWriter.of(self._tree(), dialect, columns, flat, exact_text, alias)
