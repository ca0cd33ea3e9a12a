"""The kinds of a table's columns, as its engine reports them."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Final

import polars as pl

from frametree.errors import ColumnError, ColumnTypeError
from frametree.frames.columns import Column, Kind, describe_dtype
from frametree.frames.tables import no_such_column
from frametree.sql.dialects import Dialect
from frametree.sql.reading.connections import Connection
from frametree.sql.writing.names import identifier, name_key, split_table_name

Described = tuple[str, Column | str]  # A name, and its column or else the name of its type.

_FLOAT: Final = Column("", Kind.FLOAT)
_FLOAT32: Final = Column("", Kind.FLOAT, float32=True)
_INTEGER: Final = Column("", Kind.INTEGER)
_DECIMAL: Final = Column("", Kind.DECIMAL)
_BOOLEAN: Final = Column("", Kind.BOOLEAN)
_TEXT: Final = Column("", Kind.TEXT, categorical=True)
_DATE: Final = Column("", Kind.DATE)
_DATETIME: Final = Column("", Kind.DATETIME, scale=6)
_ZONED: Final = Column("", Kind.DATETIME, scale=6, zoned=True)
_TIME: Final = Column("", Kind.TIME, scale=9)
_UNTYPED: Final = "untyped"  # Holds nothing but NULL, in an engine that types only values.
_SAMPLE_ROWS: Final = 1_000
_WIDEST_DECIMAL: Final = 38


@dataclass(frozen=True)
class Schema:
    """A table's columns. One that no rule can test is an error only when it is asked for."""

    dialect: Dialect
    names: tuple[str, ...]
    columns: Mapping[str, Column]
    unsupported: Mapping[str, str]  # The name of each other column's type.

    def resolve(self, name: str) -> str:
        """The table's own spelling of a name that the engine would accept."""
        key = name_key(name, self.dialect)
        matches = [own for own in self.names if name_key(own, self.dialect) == key]
        if not matches:
            raise no_such_column(name, self.names)
        if len(matches) > 1:
            raise ColumnError(f"More than one column is named {name!r}. Rename or drop one.")
        return matches[0]

    def column(self, name: str) -> Column:
        own = self.resolve(name)
        if own in self.columns:
            return self.columns[own]
        if self.unsupported[own] == _UNTYPED:
            return replace(_FLOAT, name=own)
        raise ColumnTypeError(
            f"Column {own!r} has type {self.unsupported[own]}, which a rule cannot test. "
            "Cast it to a number, text, boolean, date or time in a view, or leave it out."
        )

    def read_as(self, name: str, trained: Column) -> Column:
        """The column, taken as the trained kind if that is how this engine stores that kind."""
        own = self.resolve(name)
        if self.unsupported.get(own) == _UNTYPED:
            return replace(trained, name=own)
        found = self.column(own)
        if (_kind(trained), _kind(found)) not in _STAND_INS.get(self.dialect.catalog, ()):
            return found
        scale = max(trained.scale, found.scale, 6) if trained.kind is Kind.DATETIME else 0
        return replace(trained, name=own, scale=scale or trained.scale)


def describe(connection: Connection, source: str) -> Schema:
    """The columns of `source`: a quoted table name, or a subquery with its alias."""
    described = list(_READERS[connection.dialect.catalog](connection, source))
    return Schema(
        connection.dialect,
        tuple(name for name, _ in described),
        {name: replace(kind, name=name) for name, kind in described if isinstance(kind, Column)},
        {name: kind for name, kind in described if isinstance(kind, str)},
    )


def _kind(column: Column) -> str:
    return "zoned" if column.zoned else column.kind


# Pairs of a trained kind and the type that an engine keeps it in.
_FLAGS: Final = {("boolean", "integer"), ("integer", "boolean")}
_STAND_INS: Final[dict[str | None, set[tuple[str, str]]]] = {
    "sqlite": {
        *_FLAGS,
        *((kind, "text") for kind in ("date", "datetime", "zoned", "time")),
        *(("text", kind) for kind in ("date", "datetime", "zoned", "time")),
        # Text may have more digits than the declared type suggests, and UTC needs no offset.
        *(("datetime", "datetime"), ("zoned", "zoned"), ("zoned", "datetime")),
    },
    "mysql": _FLAGS,
    "clickhouse": {*_FLAGS, ("datetime", "zoned")},
}


def _by_pattern(type_name: str, patterns: Mapping[str, Column]) -> Column | str:
    """The first pattern that fits. A group named `scale` sets the column's scale."""
    for pattern, column in patterns.items():
        if found := re.fullmatch(pattern, type_name, re.IGNORECASE | re.DOTALL):
            scale = int(found.groupdict().get("scale") or column.scale)
            if column.kind is Kind.DATETIME:
                scale = max(3, -(-scale // 3) * 3)  # Frames count in ms, us or ns.
            return replace(column, scale=scale)
    return type_name


_DECIMAL_PATTERN: Final = r"decimal\(\d+, ?(?P<scale>\d+)\)"
_DUCKDB_TYPES: Final = {
    "double": _FLOAT,
    "float": _FLOAT32,
    "u?(tiny|small|big|huge)int|u?integer": _INTEGER,
    _DECIMAL_PATTERN: _DECIMAL,
    "boolean": _BOOLEAN,
    r"varchar( collate \S+)?|uuid|enum\(.*\)": _TEXT,
    "date": _DATE,
    "timestamp": _DATETIME,
    "timestamp_m?s": replace(_DATETIME, scale=3),
    "timestamp_ns": replace(_DATETIME, scale=9),
    "timestamp with time zone": _ZONED,
    "timestamptz_ns": replace(_ZONED, scale=9),
    "time(_ns)?": _TIME,
}
_SPARK_TYPES: Final = {
    "double": _FLOAT,
    "float": _FLOAT32,
    "(tiny|small|big)?int": _INTEGER,
    _DECIMAL_PATTERN: _DECIMAL,
    "boolean": _BOOLEAN,
    r"(string|(var)?char\(\d+\))( collate \S+)?": _TEXT,
    "date": _DATE,
    "timestamp_ntz": _DATETIME,
    "timestamp": _ZONED,
    r"time(\(\d\))?": _TIME,
}
_CLICKHOUSE_TYPES: Final = {
    rf"(LowCardinality\()?(Nullable\()?({pattern})\)*": column
    for pattern, column in {
        "Float64": _FLOAT,
        "Float32": _FLOAT32,
        r"U?Int\d+": _INTEGER,
        _DECIMAL_PATTERN: _DECIMAL,
        "Bool": _BOOLEAN,
        r"String|UUID|FixedString\(\d+\)|Enum\d+\(.*\)": _TEXT,
        "Date(32)?": _DATE,
        r"DateTime(\('[^']*'\))?": replace(_ZONED, scale=3),
        r"DateTime64\((?P<scale>\d)(, '[^']*')?\)": _ZONED,
        r"Time(64\(\d\))?": _TIME,
    }.items()
}


def _by_statement(
    statement: str, patterns: Mapping[str, Column]
) -> Callable[[Connection, str], Iterable[Described]]:
    def read(connection: Connection, source: str) -> Iterable[Described]:
        rows = connection.fetch(statement.format(query=f"SELECT * FROM {source}"))
        return [(name, _by_pattern(type_name, patterns)) for name, type_name, *_ in rows]

    return read


def _decimal(scale: int | None) -> Column:
    """With no fixed scale there are no ticks to count in."""
    fixed = scale is not None and 0 <= scale <= _WIDEST_DECIMAL
    return replace(_DECIMAL, scale=scale or 0) if fixed else _FLOAT


_POSTGRES_TYPES: Final = {
    701: _FLOAT,
    700: _FLOAT32,
    **dict.fromkeys((20, 21, 23), _INTEGER),
    1700: _DECIMAL,
    16: _BOOLEAN,
    **dict.fromkeys((19, 25, 1042, 1043, 2950), _TEXT),
    1082: _DATE,
    1114: _DATETIME,
    1184: _ZONED,
    1083: _TIME,
}


def _read_postgres(connection: Connection, source: str) -> Iterable[Described]:
    description = connection.run(f"SELECT * FROM {source} LIMIT 0").description
    types: dict[int, Column | str] = {**_POSTGRES_TYPES}
    # Enums and extensions such as citext have different numbers in each database.
    if others := {int(entry[1]) for entry in description} - set(types):
        types |= {
            number: _TEXT if is_text else name
            for number, name, is_text in connection.fetch(
                "SELECT oid, format_type(oid, NULL), typcategory IN ('S', 'E') FROM pg_type "
                f"WHERE oid IN ({', '.join(map(str, others))})"
            )
        }
    for name, number, _, _, _, scale, *_ in description:
        yield name, _decimal(scale) if types[number] is _DECIMAL else types[number]


_MYSQL_TINYINT: Final = 1
_MYSQL_TYPES: Final[dict[int, Column | str]] = {
    5: _FLOAT,
    4: _FLOAT32,
    **dict.fromkeys((1, 2, 3, 8, 9, 13), _INTEGER),
    246: _DECIMAL,
    **dict.fromkeys((15, 247, 248, 249, 250, 251, 252, 253, 254), _TEXT),
    10: _DATE,
    12: _DATETIME,
    7: _ZONED,
    11: _TIME,
    6: _UNTYPED,
    16: "BIT",
    245: "JSON",
    255: "GEOMETRY",
}


def _read_mysql(connection: Connection, source: str) -> Iterable[Described]:
    description = connection.run(f"SELECT * FROM {source} LIMIT 0").description
    for name, number, _, width, _, scale, *_ in description:
        kind = _MYSQL_TYPES.get(number, f"number {number}")
        if (number, width) == (_MYSQL_TINYINT, 1):  # What BOOLEAN is stored as.
            kind = _BOOLEAN
        yield name, _decimal(scale) if kind is _DECIMAL else kind


_SQLITE_MOMENTS: Final = {
    "date": _DATE,
    "(datetime|timestamp).*": _DATETIME,
    r"time(\(\d\))?": _TIME,
}


def _read_sqlite(connection: Connection, source: str) -> Iterable[Described]:
    """SQLite types values and not columns, so this one reads the rows."""
    dialect = connection.dialect
    names = [entry[0] for entry in connection.run(f"SELECT * FROM {source} LIMIT 0").description]
    stored = (
        "group_concat(DISTINCT CASE WHEN typeof({x}) <> 'text' THEN typeof({x}) "
        "WHEN {x} GLOB '*:*[+-]??:??' OR {x} GLOB '*:??*Z' THEN 'zoned' ELSE 'text' END)"
    )
    items = ", ".join(stored.format(x=identifier(name, dialect)) for name in names)
    (found,) = connection.fetch(f"SELECT {items} FROM {source}")
    declared = {}
    if source.startswith(dialect.quotes[0]) and (parts := split_table_name(source, dialect)):
        *schema, table = [identifier(part, dialect) for part in parts]
        pragma = ".".join([*schema, f"table_xinfo({table})"])
        declared = {row[1]: row[2] for row in connection.fetch(f"PRAGMA {pragma}")}
    for name, types in zip(names, found, strict=True):
        yield name, _sqlite_type(set((types or "").split(",")) - {"", "null"}, declared.get(name))


def _sqlite_type(stored: set[str], declared: str | None) -> Column | str:
    declared = (declared or "").lower()
    if not stored:
        return _UNTYPED
    if stored <= {"text", "zoned"}:
        moment = _by_pattern(declared, _SQLITE_MOMENTS)
        if moment == _DATETIME and "zoned" in stored:
            return _ZONED
        return moment if isinstance(moment, Column) else _TEXT
    if stored == {"integer"}:
        return _BOOLEAN if declared.startswith("bool") else _INTEGER
    return _FLOAT if stored <= {"integer", "real"} else " mixed with ".join(sorted(stored))


def _read_sample(connection: Connection, source: str) -> Iterable[Described]:
    """For other engines, the Python values that the driver gives for the first rows."""
    query = connection.dialect.first_rows.format(body=f"* FROM {source}", count=_SAMPLE_ROWS)
    result = connection.run(query)
    for position, (name, *_) in enumerate(result.description):
        values = [row[position] for row in result.rows if row[position] is not None]
        try:
            column = describe_dtype(name, pl.Series(values, strict=False).dtype)
        except (TypeError, ValueError):
            yield name, type(values[0]).__name__
        else:
            yield name, column if values else _UNTYPED


_READERS: Final[dict[str | None, Callable[[Connection, str], Iterable[Described]]]] = {
    "duckdb": _by_statement("DESCRIBE {query}", _DUCKDB_TYPES),
    "spark": _by_statement("DESCRIBE QUERY {query}", _SPARK_TYPES),
    "clickhouse": _by_statement("DESCRIBE ({query})", _CLICKHOUSE_TYPES),
    "postgres": _read_postgres,
    "mysql": _read_mysql,
    "sqlite": _read_sqlite,
    None: _read_sample,
}
