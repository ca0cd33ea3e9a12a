"""Asking each engine for the types of a query's columns, without reading its rows."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any, Final

import polars as pl

from frametree.errors import SourceError
from frametree.frames.columns import describe_dtype
from frametree.sql.reading import type_names as types
from frametree.sql.reading.connections import Connection
from frametree.sql.reading.drivers import comes_from
from frametree.sql.reading.type_names import ColumnType, by_pattern, with_scale
from frametree.sql.writing.literals import text_literal
from frametree.sql.writing.names import identifier, split_table_name

Described = list[tuple[str, ColumnType]]
Entry = Sequence[Any]  # Of a DB-API description: name, type, two sizes, precision and scale.
_MYSQL_BOOLEAN: Final = (1, 1)  # TINYINT, of width 1.
_FLOAT32_DIGITS: Final = (7, 24)  # ODBC gives a precision in decimal or in binary digits.


def column_types(connection: Connection, source: str, items: str = "*") -> Described:
    """The name and type of each of `items`, selected from `source`."""
    return _READERS[connection.dialect.name](connection, source, items)


def _description(connection: Connection, source: str, items: str) -> Sequence[Entry]:
    query = connection.dialect.first_rows.format(body=f"{items} FROM {source}", count=0)
    return connection.run(query).description


def _entry_type(entry: Entry, numbers: Mapping[int, ColumnType]) -> ColumnType:
    """`numbers` are the engine's own codes. Drivers that serve many engines have other ones."""
    name, code, _, _, precision, scale = entry[:6]
    if comes_from(code, "pyarrow"):
        return _arrow_type(name, code)
    if isinstance(code, int):
        return with_scale(numbers.get(code, f"number {code}"), scale)
    if code is float and precision in _FLOAT32_DIGITS:
        return types.FLOAT32
    if isinstance(code, type):
        return with_scale(types.PYTHON_TYPES.get(code, code.__name__), scale)
    if code == "decimal":
        return with_scale(types.DECIMAL, scale)
    return types.UNTYPED if code is None else by_pattern(str(code), types.STANDARD_TYPES)


def _arrow_type(name: str, code: Any) -> ColumnType:
    import pyarrow as pa

    if getattr(code, "type_name", None) == "numeric":  # PostgreSQL's, which comes as text.
        return types.UNSCALED
    try:
        return describe_dtype(name, pl.Series(pa.nulls(0, code)).dtype)
    except (TypeError, pl.exceptions.PolarsError):
        return str(code)


def _by_statement(
    statement: str, patterns: Mapping[str, ColumnType]
) -> Callable[[Connection, str, str], Described]:
    def read(connection: Connection, source: str, items: str) -> Described:
        rows = connection.fetch(statement.format(query=f"SELECT {items} FROM {source}"))
        return [(name, by_pattern(type_name, patterns)) for name, type_name, *_ in rows]

    return read


def _by_cursor(numbers: Mapping[int, ColumnType]) -> Callable[[Connection, str, str], Described]:
    def read(connection: Connection, source: str, items: str) -> Described:
        return [(e[0], _entry_type(e, numbers)) for e in _description(connection, source, items)]

    return read


def _read_bigquery(connection: Connection, source: str, items: str) -> Described:
    return [
        (
            e[0],
            by_pattern(e[1], types.BIGQUERY_TYPES) if isinstance(e[1], str) else _entry_type(e, {}),
        )
        for e in _description(connection, source, items)
    ]


def _read_snowflake(connection: Connection, source: str, items: str) -> Described:
    """Its integers are decimals with no places."""
    described = _by_cursor(types.SNOWFLAKE_TYPES)(connection, source, items)
    return [(name, types.INTEGER if found == types.DECIMAL else found) for name, found in described]


def _read_sqlserver(connection: Connection, source: str, items: str) -> Described:
    """Its cursors do not tell a zone, and pymssql's not even an integer from a float."""
    query = f"SELECT {items} FROM {source}".replace("'", "''")
    with suppress(SourceError):
        rows = connection.fetch(f"EXEC sp_describe_first_result_set N'{query}'")
        return [(row[2], by_pattern(row[5], types.SQLSERVER_TYPES)) for row in rows]
    # The procedure gives up on some views, and its error for a misspelt name does not say which.
    return _by_cursor({})(connection, source, items)


def _read_postgres(connection: Connection, source: str, items: str) -> Described:
    description = _description(connection, source, items)
    numbers = dict(types.POSTGRES_TYPES)
    # Enums and extensions such as citext have different numbers in each database.
    if others := {entry[1] for entry in description if isinstance(entry[1], int)} - set(numbers):
        numbers |= {
            number: types.TEXT if is_text else name
            for number, name, is_text in connection.fetch(
                "SELECT oid, format_type(oid, NULL), typcategory IN ('S', 'E') FROM pg_type "
                f"WHERE oid IN ({', '.join(map(str, others))})"
            )
        }
    described = [(entry[0], _entry_type(entry, numbers)) for entry in description]
    if _is_table(source, connection) and any(found == types.UNSCALED for _, found in described):
        declared = _declared_decimals(connection, source)
        return [(name, declared.get(name, found)) for name, found in described]
    return described


def _declared_decimals(connection: Connection, table: str) -> dict[str, ColumnType]:
    rows = connection.fetch(
        "SELECT attname::TEXT, format_type(atttypid, atttypmod) FROM pg_attribute "
        f"WHERE attrelid = {text_literal(table, connection.dialect)}::REGCLASS "
        "AND atttypid = 'numeric'::REGTYPE AND atttypmod > 0"
    )
    patterns = {r"numeric\(\d+,(?P<scale>-?\d+)\)": types.DECIMAL}
    return {name: by_pattern(declared, patterns) for name, declared in rows}


def _read_mysql(connection: Connection, source: str, items: str) -> Described:
    described = []
    for entry in _description(connection, source, items):
        name, code, _, width = entry[:4]
        found = _entry_type(entry, types.MYSQL_TYPES)
        if (code, width) == _MYSQL_BOOLEAN:
            found = types.BOOLEAN
        elif found == types.UNSCALED:
            # mysql.connector drops the scale. A zero of the column's type has all its places.
            zero = f"COALESCE(MAX({identifier(name, connection.dialect)}), 0)"
            ((digits,),) = connection.fetch(f"SELECT {zero} FROM {source} WHERE 1 = 0")
            found = with_scale(types.DECIMAL, -int(Decimal(digits).as_tuple().exponent))
        described.append((name, found))
    return described


def _is_table(source: str, connection: Connection) -> bool:
    return source.startswith(connection.dialect.quotes[0])


def _read_sqlite(connection: Connection, source: str, items: str) -> Described:
    """SQLite types values and not columns, so this one reads the rows."""
    dialect = connection.dialect
    names = [entry[0] for entry in _description(connection, source, items)]
    stored = (
        "group_concat(DISTINCT CASE WHEN typeof({x}) <> 'text' THEN typeof({x}) "
        "WHEN {x} GLOB '*:*[+-]??:??' OR {x} GLOB '*:??*Z' THEN 'zoned' ELSE 'text' END)"
    )
    surveys = ", ".join(stored.format(x=identifier(name, dialect)) for name in names)
    (found,) = connection.fetch(f"SELECT {surveys} FROM {source}")
    declared = {}
    if _is_table(source, connection) and (parts := split_table_name(source, dialect)):
        *schema, table = [identifier(part, dialect) for part in parts]
        pragma = ".".join([*schema, f"table_xinfo({table})"])
        declared = {row[1]: row[2] for row in connection.fetch(f"PRAGMA {pragma}")}
    return [
        (name, _sqlite_type(set((held or "").split(",")) - {"", "null"}, declared.get(name)))
        for name, held in zip(names, found, strict=True)
    ]


def _sqlite_type(stored: set[str], declared: str | None) -> ColumnType:
    declared = (declared or "").lower()
    if not stored:
        return types.UNTYPED
    if stored <= {"text", "zoned"}:
        moment = by_pattern(declared, types.SQLITE_MOMENTS)
        if moment == types.DATETIME and "zoned" in stored:
            return types.ZONED
        return types.TEXT if isinstance(moment, str) else moment
    if stored == {"integer"}:
        return types.BOOLEAN if declared.startswith("bool") else types.INTEGER
    return types.FLOAT if stored <= {"integer", "real"} else " mixed with ".join(sorted(stored))


_read_spark: Final = _by_statement("DESCRIBE QUERY {query}", types.SPARK_TYPES)
_READERS: Final[dict[str, Callable[[Connection, str, str], Described]]] = {
    "duckdb": _by_statement("DESCRIBE {query}", types.DUCKDB_TYPES),
    "sqlite": _read_sqlite,
    "postgres": _read_postgres,
    "mysql": _read_mysql,
    "mariadb": _read_mysql,
    "clickhouse": _by_statement("DESCRIBE ({query})", types.CLICKHOUSE_TYPES),
    "spark": _read_spark,
    "trino": _by_cursor({}),
    "databricks": _read_spark,
    "bigquery": _read_bigquery,
    "snowflake": _read_snowflake,
    "redshift": _by_cursor(types.POSTGRES_TYPES),
    "sqlserver": _read_sqlserver,
}
