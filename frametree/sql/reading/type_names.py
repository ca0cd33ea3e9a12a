"""What each engine's names and numbers for types mean."""

import re
from collections.abc import Mapping
from dataclasses import replace
from datetime import date, datetime, time
from decimal import Decimal
from typing import Final

from frametree.frames.columns import Column, Kind

ColumnType = Column | str  # A column with no name, or else the name of a type that has none.

FLOAT: Final = Column("", Kind.FLOAT)
FLOAT32: Final = Column("", Kind.FLOAT, float32=True)
INTEGER: Final = Column("", Kind.INTEGER)
DECIMAL: Final = Column("", Kind.DECIMAL)
BOOLEAN: Final = Column("", Kind.BOOLEAN)
TEXT: Final = Column("", Kind.TEXT, categorical=True)
DATE: Final = Column("", Kind.DATE)
DATETIME: Final = Column("", Kind.DATETIME, scale=6)
ZONED: Final = Column("", Kind.DATETIME, scale=6, zoned=True)
TIME: Final = Column("", Kind.TIME, scale=9)
UNTYPED: Final = "untyped"  # Holds nothing but NULL, in an engine that types only values.
UNSCALED: Final = "unscaled"  # A decimal with no scale that a frame can hold, and so no ticks.
_WIDEST_DECIMAL: Final = 38
_FINEST_SECOND: Final = 9


def by_pattern(type_name: str, patterns: Mapping[str, ColumnType]) -> ColumnType:
    """The first pattern that fits. A group named `scale` sets the column's scale."""
    for pattern, meaning in patterns.items():
        if found := re.fullmatch(pattern, type_name, re.IGNORECASE | re.DOTALL):
            scale = found.groupdict().get("scale")
            return meaning if scale is None else with_scale(meaning, int(scale))
    return type_name


def with_scale(meaning: ColumnType, scale: int | None) -> ColumnType:
    """A decimal or a datetime with this many places. Other types have no scale to set."""
    if isinstance(meaning, str):
        return meaning
    if meaning.kind is Kind.DECIMAL:
        if scale is None or not 0 <= scale < _WIDEST_DECIMAL:
            return UNSCALED
        return replace(meaning, scale=scale)
    if meaning.kind is Kind.DATETIME and scale is not None:
        unit = next((places for places in (3, 6) if scale <= places), _FINEST_SECOND)
        return replace(meaning, scale=unit)  # Frames count in ms, us or ns.
    return meaning


_DECIMAL_PATTERN: Final = r"decimal\(\d+, ?(?P<scale>\d+)\)"
DUCKDB_TYPES: Final = {
    "double": FLOAT,
    "float": FLOAT32,
    "u?(tiny|small|big|huge)int|u?integer": INTEGER,
    _DECIMAL_PATTERN: DECIMAL,
    "boolean": BOOLEAN,
    r"varchar( collate \S+)?|uuid|enum\(.*\)": TEXT,
    "date": DATE,
    "timestamp": DATETIME,
    "timestamp_m?s": replace(DATETIME, scale=3),
    "timestamp_ns": replace(DATETIME, scale=9),
    "timestamp with time zone": ZONED,
    "timestamptz_ns": replace(ZONED, scale=9),
    "time(_ns)?": TIME,
}
SPARK_TYPES: Final = {
    "double": FLOAT,
    "float": FLOAT32,
    "(tiny|small|big)?int": INTEGER,
    _DECIMAL_PATTERN: DECIMAL,
    "boolean": BOOLEAN,
    r"(string|(var)?char\(\d+\))( collate \S+)?": TEXT,
    "date": DATE,
    "timestamp_ntz": DATETIME,
    "timestamp": ZONED,
    r"time(\(\d\))?": TIME,
}
CLICKHOUSE_TYPES: Final = {
    rf"(LowCardinality\()?(Nullable\()?({pattern})\)*": column
    for pattern, column in {
        "Float64": FLOAT,
        "Float32": FLOAT32,
        r"U?Int\d+": INTEGER,
        _DECIMAL_PATTERN: DECIMAL,
        "Bool": BOOLEAN,
        r"String|UUID|FixedString\(\d+\)|Enum\d+\(.*\)": TEXT,
        "Date(32)?": DATE,
        r"DateTime(\('[^']*'\))?": replace(ZONED, scale=3),
        r"DateTime64\((?P<scale>\d)(, '[^']*')?\)": ZONED,
        r"Time(64\(\d\))?": TIME,
    }.items()
}
SQLSERVER_TYPES: Final = {
    "float": FLOAT,
    "real": FLOAT32,
    "(tiny|small|big)?int": INTEGER,
    r"(decimal|numeric)\(\d+, ?(?P<scale>\d+)\)": DECIMAL,
    "(small)?money": replace(DECIMAL, scale=4),
    "bit": BOOLEAN,
    r"n?(var)?char\(\w+\)|sysname": TEXT,
    "date": DATE,
    "(small)?datetime": replace(DATETIME, scale=3),
    r"datetime2\((?P<scale>\d)\)": DATETIME,
    r"datetimeoffset\((?P<scale>\d)\)": ZONED,
    r"time\(\d\)": TIME,
}
# As in the cursors of Trino's client, and of PyAthena, which gives a decimal's scale apart.
STANDARD_TYPES: Final[dict[str, ColumnType]] = {
    "double": FLOAT,
    "real|float": FLOAT32,
    "(tiny|small|big)?int|integer": INTEGER,
    r"decimal(\(\d+, ?(?P<scale>\d+)\))?": DECIMAL,
    "boolean": BOOLEAN,
    r"(var)?char(\(\d+\))?|string": TEXT,
    "date": DATE,
    r"timestamp(\((?P<scale>\d+)\))?": DATETIME,
    r"timestamp(\((?P<scale>\d+)\))? with time zone": ZONED,
    r"time(\(\d+\))?": TIME,
    "unknown": UNTYPED,
}
# Its driver gives the `field_type` of the result's schema, and no scale.
BIGQUERY_TYPES: Final[dict[str, ColumnType]] = {
    "float(64)?": FLOAT,
    "integer|int64": INTEGER,
    "numeric": replace(DECIMAL, scale=9),
    "bignumeric": UNSCALED,
    "bool(ean)?": BOOLEAN,
    "string": TEXT,
    "date": DATE,
    "datetime": DATETIME,
    "timestamp": ZONED,
    "time": TIME,
}
SQLITE_MOMENTS: Final = {
    "date": DATE,
    "(datetime|timestamp).*": DATETIME,
    r"time(\(\d\))?": TIME,
}

# ODBC drivers describe a column by the class of its values.
PYTHON_TYPES: Final = {
    float: FLOAT,
    int: INTEGER,
    Decimal: DECIMAL,
    bool: BOOLEAN,
    str: TEXT,
    date: DATE,
    datetime: DATETIME,
    time: TIME,
}
POSTGRES_TYPES: Final[dict[int, ColumnType]] = {
    701: FLOAT,
    700: FLOAT32,
    **dict.fromkeys((20, 21, 23), INTEGER),
    1700: DECIMAL,
    16: BOOLEAN,
    **dict.fromkeys((19, 25, 1042, 1043, 2950), TEXT),
    1082: DATE,
    1114: DATETIME,
    1184: ZONED,
    1083: TIME,
}
MYSQL_TYPES: Final[dict[int, ColumnType]] = {
    5: FLOAT,
    4: FLOAT32,
    **dict.fromkeys((1, 2, 3, 8, 9, 13), INTEGER),
    246: DECIMAL,
    **dict.fromkeys((15, 247, 248, 249, 250, 251, 252, 253, 254), TEXT),
    10: DATE,
    12: DATETIME,
    7: ZONED,
    11: TIME,
    6: UNTYPED,
    16: "BIT",
    245: "JSON",
    255: "GEOMETRY",
}
# The positions in FIELD_TYPES, in snowflake/connector/constants.py.
SNOWFLAKE_TYPES: Final[dict[int, ColumnType]] = {
    0: DECIMAL,
    1: FLOAT,
    2: TEXT,
    3: DATE,
    **dict.fromkeys((4, 8), DATETIME),
    **dict.fromkeys((6, 7), ZONED),
    12: TIME,
    13: BOOLEAN,
    5: "VARIANT",
    9: "OBJECT",
    10: "ARRAY",
    11: "BINARY",
}
