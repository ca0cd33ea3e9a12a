"""How engines differ. Each dialect lists its departures from standard SQL or from a relative.

In a template, `{x}` is an expression. A literal's template may use `{text}` (its digits, or its
ISO form), `{places}` (how many digits follow the point), `{padded}` (`text` with nine places) and
`{seconds}` (a moment as seconds since 1970).
"""

from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Final

from frametree.errors import ParameterError, listing
from frametree.frames.columns import Column, Kind


class NaN(Enum):
    """How NaN compares with a number."""

    UNORDERED = auto()  # Every comparison is false, except "not equal".
    GREATEST = auto()
    ERRATIC = auto()  # Any comparison may be true.


class Escapes(Enum):
    """How an awkward character is written in a string."""

    UNICODE = auto()  # 'a\u000ab'
    BYTES = auto()  # 'a\x0ab'
    PIECES = auto()  # ('a' || chr(10) || 'b')
    HEX = auto()  # x'610a62'


@dataclass(frozen=True, slots=True)
class Spelling:
    """How a dialect writes one type of column."""

    parse: str  # Turns the string `{x}` into this type; may use the column's `{scale}`.
    parsed_text: str = "{text}"  # The string that `parse` expects.
    literal: str = "{text}"
    places: int = 6  # The digits after the point that `literal` and the plain type can hold.
    fine_literal: str | None = None  # For more digits than that.
    operand: str = "{x}"  # The column, ready to be compared with a literal.
    fetch: str = "{x}"  # The column, in a form that a driver delivers without loss.
    parses_faithfully: str | None = None  # A test of `{x}`, where `parse` can change a value.
    span: tuple[int, int] | None = None  # The seconds since 1970 that it holds, if few.


def _cast(type_name: str) -> str:
    return f"CAST({{x}} AS {type_name})"


@dataclass(frozen=True, slots=True)
class Dialect:
    name: str

    # Names.
    quotes: str = '""'
    backslash_in_names: bool = False
    banned_in_names: tuple[str, ...] = ("\0",)
    case_blind_names: bool = False
    upper_case_names: bool = False  # A name created without quotes is stored in upper case.
    name_bytes: int | None = None  # Longer names are silently cut.

    # Text.
    string: str = "'{x}'"
    quote_in_string: str = "''"
    escapes: Escapes = Escapes.PIECES
    escaped_string: str = "'{x}'"
    character: str = "chr({x})"
    concatenate: str = "||"
    exact_text: str = "{x}"  # Compares code points whatever the column's collation.
    text_end: str = ""  # Where `=` ignores trailing spaces, this is put after both sides.

    # Numbers.
    nan_kinds: frozenset[Kind] = frozenset({Kind.FLOAT})
    nan: NaN = NaN.GREATEST
    is_nan: str = "isnan({x})"
    is_not_nan: str = "NOT isnan({x})"
    has_infinity: bool = True
    exponent: str = "e0"  # Makes digits a double rather than a decimal.
    narrows_literals: bool = False  # Bare digits are rounded to match a float32 column.
    misreads_floats: bool = False  # Short digits can be read as the neighbouring double.
    decimals_are_floats: bool = False
    float_result: str = "{x}"
    wide_integer_result: str = "{x}"  # For one that needs more than 32 bits.

    # Booleans.
    is_true: str = "{x}"
    is_false: str = "NOT {x}"
    false_and_true: tuple[str, str] = ("FALSE", "TRUE")

    # Types.
    float32: Spelling = Spelling(_cast("REAL"))
    float64: Spelling = Spelling(_cast("DOUBLE"))
    integer: Spelling = Spelling(_cast("BIGINT"))
    decimal: Spelling = Spelling(_cast("DECIMAL(38, {scale})"), places=38)
    boolean: Spelling = Spelling("({x} = '1')")
    text: Spelling = Spelling("{x}")
    date: Spelling = Spelling(_cast("DATE"), literal="DATE '{text}'")
    datetime: Spelling = Spelling(_cast("TIMESTAMP"), literal="TIMESTAMP '{text}'")
    zoned: Spelling = Spelling(_cast("TIMESTAMPTZ"), "{text}+00:00", "TIMESTAMPTZ '{text}+00:00'")
    time: Spelling = Spelling(_cast("TIME"), literal="TIME '{text}'")

    # Queries.
    max_nesting: int | None = None  # Of CASE. Limits in the hundreds are never reached.
    query_bytes: int = 1_000_000
    first_rows: str = "SELECT {body} LIMIT {count}"
    rows: str = "(VALUES\n{rows}\n) AS v ({names})"
    row: str = "({cells})"
    cell: str = "{x}"
    between_rows: str = ",\n"
    savepoints: bool = True
    catalog: str | None = None  # How it reports column types. None: they are read from values.

    def spelling(self, column: Column) -> Spelling:
        if column.kind is Kind.FLOAT:
            return self.float32 if column.float32 else self.float64
        return self.zoned if column.zoned else getattr(self, column.kind)

    def holds_nan(self, column: Column) -> bool:
        return column.kind in self.nan_kinds


_STANDARD: Final = Dialect("standard")


def _fetched(spelling: Spelling, fetch: str) -> Spelling:
    return replace(spelling, fetch=fetch)


def _rows_by_union(dialect: Dialect) -> Dialect:
    return replace(
        dialect,
        rows="(\n{rows}\n) AS v",
        row="SELECT {cells}",
        cell="{x} AS {name}",
        between_rows=" UNION ALL\n",
    )


DUCKDB: Final = Dialect(
    "duckdb",
    case_blind_names=True,
    exact_text='CAST({x} AS TEXT) COLLATE "C"',
    # Parquet statistics leave NaN out, and the optimiser answers comparisons and even isnan()
    # from them. It does not look inside try().
    nan=NaN.ERRATIC,
    is_nan="isnan(try({x}))",
    is_not_nan="NOT isnan(try({x}))",
    narrows_literals=True,
    text=Spelling("{x}", fetch=_cast("TEXT")),
    date=_fetched(_STANDARD.date, _cast("TEXT")),
    datetime=replace(_STANDARD.datetime, fine_literal="TIMESTAMP_NS '{text}'", fetch=_cast("TEXT")),
    zoned=replace(_STANDARD.zoned, fine_literal="'{text}+00:00'", fetch=_cast("TEXT")),
    # A bare string suits both TIME and TIME_NS, which cannot be compared with each other.
    time=Spelling(_cast("TIME"), literal="'{text}'", fine_literal="'{text}'", fetch=_cast("TEXT")),
    catalog="duckdb",
)

SQLITE: Final = Dialect(
    "sqlite",
    quotes="``",  # An unknown name in double quotes would silently be a string.
    case_blind_names=True,
    character="char({x})",
    exact_text="{x} COLLATE BINARY",
    nan_kinds=frozenset(),
    has_infinity=False,
    exponent="",
    misreads_floats=True,
    decimals_are_floats=True,
    float64=Spelling(_cast("REAL")),
    decimal=Spelling(_cast("REAL"), places=38),
    # Moments are ISO text. The date functions keep only milliseconds, so the text is compared.
    date=Spelling("{x}", literal="'{text}'", operand="date({x})"),
    datetime=Spelling("{x}", literal="'{padded}'", places=9, operand="replace({x}, 'T', ' ')"),
    zoned=Spelling(
        "{x}",
        "{text}+00:00",
        "'{padded}'",
        places=9,
        operand="datetime(substr({x}, 1, 19) || ltrim(substr({x}, 20), '.0123456789'))"
        " || substr(printf('%.9f', '0' || substr({x}, 20)), 2)",
    ),
    time=Spelling("{x}", literal="'{padded}'", places=9),
    max_nesting=12,  # Older parsers overflow at 18, and the query around the CASE counts too.
    # Without the OFFSET, the planner copies the whole outer query into every row.
    rows="(WITH v ({names}) AS (VALUES\n{rows}\n) SELECT * FROM v LIMIT -1 OFFSET 0) AS v",
    catalog="sqlite",
)

_EPOCH: Final = "EXTRACT(EPOCH FROM {x})"
_POSTGRES_FAMILY: Final = replace(
    _STANDARD,
    # Typed, so that the test also runs on a column of integers.
    is_nan="{x} = 'NaN'::FLOAT8",
    is_not_nan="{x} <> 'NaN'::FLOAT8",
    exponent="",
    float_result="{x}::FLOAT8",
    float64=Spelling(_cast("DOUBLE PRECISION")),
)

POSTGRES: Final = replace(
    _POSTGRES_FAMILY,
    name="postgres",
    name_bytes=63,
    escapes=Escapes.UNICODE,
    escaped_string="E'{x}'",
    # Unlike a cast, concat() keeps the padding of CHAR(n), as drivers do.
    exact_text='(CASE WHEN {x} IS NOT NULL THEN concat({x}) END) COLLATE "C"',
    nan_kinds=frozenset({Kind.FLOAT, Kind.DECIMAL}),
    date=_fetched(_STANDARD.date, _EPOCH),
    datetime=_fetched(_STANDARD.datetime, _EPOCH),
    zoned=_fetched(_STANDARD.zoned, _EPOCH),
    time=_fetched(_STANDARD.time, _EPOCH),
    catalog="postgres",
)

REDSHIFT: Final = replace(
    _rows_by_union(_POSTGRES_FAMILY),
    name="redshift",
    case_blind_names=True,
    name_bytes=127,
    text=Spelling(_cast("VARCHAR(65535)"), operand="{x} || '|'"),
    exact_text="COLLATE({x}, 'case_sensitive') || '|'",
    text_end="|",
    savepoints=False,
)

_MYSQL_TEXT: Final = "CONVERT({x} USING utf8mb4) COLLATE utf8mb4_0900_bin"
_SECONDS: Final = _cast("DECIMAL(20, 6)")
MYSQL: Final = Dialect(
    "mysql",
    quotes="``",
    case_blind_names=True,
    escapes=Escapes.HEX,  # It reads the same with and without NO_BACKSLASH_ESCAPES.
    escaped_string="_utf8mb4 x'{x}'",
    exact_text=_MYSQL_TEXT,
    nan_kinds=frozenset(),
    has_infinity=False,
    float32=Spelling(_cast("FLOAT")),
    integer=Spelling(_cast("SIGNED")),
    text=Spelling("{x}", operand=_MYSQL_TEXT),
    datetime=replace(_STANDARD.datetime, parse=_cast("DATETIME(6)")),
    # TIMESTAMP columns are compared in local time, which repeats an hour each autumn.
    zoned=Spelling(
        f"FROM_UNIXTIME({_SECONDS})",
        "{seconds}",
        "{seconds}",
        operand="UNIX_TIMESTAMP({x})",
        fetch="UNIX_TIMESTAMP({x})",
        parses_faithfully=f"UNIX_TIMESTAMP(FROM_UNIXTIME({_SECONDS})) = {_SECONDS}",
        span=(1, 2**31 - 1),
    ),
    time=replace(_STANDARD.time, parse=_cast("TIME(6)")),
    row="ROW({cells})",
    catalog="mysql",
)

_CLICKHOUSE_MOMENT: Final = Spelling(
    _cast("Nullable(DateTime64({scale}, 'UTC'))"),
    literal="toDateTime64('{text}', {places}, 'UTC')",
    places=9,
    fetch="toString({x}, 'UTC')",
)
CLICKHOUSE: Final = Dialect(
    "clickhouse",
    quotes="``",
    backslash_in_names=True,
    escapes=Escapes.BYTES,
    exact_text="toString({x})",
    nan=NaN.UNORDERED,
    is_nan="{x} <> {x}",  # isNaN() refuses a Decimal column.
    is_not_nan="{x} = {x}",
    wide_integer_result="toInt64({x})",  # It would be unsigned, and not mix with a negative one.
    exponent="",
    float32=Spelling(_cast("Nullable(Float32)")),
    float64=Spelling(_cast("Nullable(Float64)")),
    integer=Spelling(_cast("Nullable(Int64)")),
    decimal=Spelling(
        _cast("Nullable(Decimal(38, {scale}))"),
        literal="toDecimal128('{text}', {places})",
        places=38,
        fetch="toString({x})",
    ),
    text=Spelling(_cast("Nullable(String)"), fetch="toString({x})"),
    date=Spelling(_cast("Nullable(Date32)"), literal="toDate32('{text}')", fetch="toString({x})"),
    datetime=_CLICKHOUSE_MOMENT,
    zoned=_CLICKHOUSE_MOMENT,
    time=Spelling(
        _cast("Nullable(Time64(9))"),
        literal="toTime64('{text}', {places})",
        places=9,
        fetch="toString({x})",
    ),
    query_bytes=262_144,
    rows="values(\n{rows}\n) AS v",
    catalog="clickhouse",
)

SPARK: Final = Dialect(
    "spark",
    quotes="``",
    banned_in_names=("\0", "${"),  # Replaced as a variable before the query is parsed.
    case_blind_names=True,
    quote_in_string="\\'",  # Spark 3 reads 'it''s' as two strings, and joins them.
    escapes=Escapes.UNICODE,
    exact_text="{x} COLLATE UTF8_BINARY",
    float32=Spelling(_cast("FLOAT")),
    date=_fetched(_STANDARD.date, _cast("STRING")),
    datetime=Spelling(
        _cast("TIMESTAMP_NTZ"), literal="TIMESTAMP_NTZ '{text}'", fetch=_cast("STRING")
    ),
    zoned=Spelling(
        _cast("TIMESTAMP"),
        "{text}+00:00",
        "TIMESTAMP '{text}+00:00'",
        fetch="unix_micros({x}) * 0.000001",
    ),
    time=_fetched(_STANDARD.time, _cast("STRING")),
    catalog="spark",
)

DATABRICKS: Final = replace(SPARK, name="databricks")

BIGQUERY: Final = replace(
    _rows_by_union(_STANDARD),
    name="bigquery",
    quotes="``",
    backslash_in_names=True,
    case_blind_names=True,
    quote_in_string="\\'",
    escapes=Escapes.UNICODE,
    exact_text="COLLATE({x}, '')",
    nan=NaN.UNORDERED,
    is_nan="IS_NAN({x})",
    is_not_nan="NOT IS_NAN({x})",
    exponent="",
    float32=Spelling(_cast("FLOAT64")),
    float64=Spelling(_cast("FLOAT64")),
    integer=Spelling(_cast("INT64")),
    decimal=Spelling(
        _cast("BIGNUMERIC"),
        literal="NUMERIC '{text}'",
        places=9,
        fine_literal="BIGNUMERIC '{text}'",
    ),
    datetime=Spelling(_cast("DATETIME"), literal="DATETIME '{text}'"),
    zoned=_fetched(SPARK.zoned, "{x}"),
)


def _cast_from_text(type_name: str, places: int, fetch: str = "{x}", zone: str = "") -> Spelling:
    literal = f"CAST('{{text}}{zone}' AS {type_name})"
    return Spelling(_cast(type_name), f"{{text}}{zone}", literal, places, fetch=fetch)


SNOWFLAKE: Final = Dialect(
    "snowflake",
    upper_case_names=True,
    escapes=Escapes.UNICODE,
    exact_text="COLLATE({x}, 'utf8')",
    is_nan="{x} = 'NaN'::FLOAT",
    is_not_nan="{x} <> 'NaN'::FLOAT",
    float_result="{x}::FLOAT",
    datetime=_cast_from_text("TIMESTAMP_NTZ", 9, "TO_CHAR({x}, 'YYYY-MM-DD HH24:MI:SS.FF9')"),
    zoned=_cast_from_text(
        "TIMESTAMP_TZ", 9, "TO_CHAR({x}, 'YYYY-MM-DD HH24:MI:SS.FF9TZH:TZM')", "+00:00"
    ),
    time=_cast_from_text("TIME", 9, "TO_CHAR({x}, 'HH24:MI:SS.FF9')"),
)

_SQLSERVER_TEXT: Final = "({x} + N'|') COLLATE Latin1_General_100_BIN2"
SQLSERVER: Final = Dialect(
    "sqlserver",
    quotes="[]",
    case_blind_names=True,
    string="N'{x}'",
    character="NCHAR({x})",
    concatenate="+",
    exact_text=_SQLSERVER_TEXT,
    text_end="|",
    nan_kinds=frozenset(),
    has_infinity=False,
    narrows_literals=True,
    is_true="{x} = 1",
    is_false="{x} = 0",
    false_and_true=("CAST(0 AS BIT)", "CAST(1 AS BIT)"),
    float64=Spelling(_cast("FLOAT")),
    boolean=Spelling(_cast("BIT")),
    text=Spelling("{x}", operand=_SQLSERVER_TEXT),
    date=_cast_from_text("DATE", 0),
    datetime=_cast_from_text("DATETIME2", 7, "CONVERT(VARCHAR(40), {x}, 121)"),
    zoned=_cast_from_text("DATETIMEOFFSET", 7, "CONVERT(VARCHAR(40), {x}, 121)", "+00:00"),
    time=_cast_from_text("TIME", 7, "CONVERT(VARCHAR(40), {x}, 121)"),
    max_nesting=10,
    first_rows="SELECT TOP {count} {body}",
)

TRINO: Final = Dialect(
    "trino",
    case_blind_names=True,
    # Trino's own NaN is unordered, but a test may be handed to a source in which it is greatest.
    is_nan="is_nan({x})",
    is_not_nan="NOT is_nan({x})",
    narrows_literals=True,
    datetime=replace(
        _STANDARD.datetime, parse=_cast("TIMESTAMP(6)"), fine_literal="TIMESTAMP '{text}'"
    ),
    zoned=Spelling(
        _cast("TIMESTAMP(6) WITH TIME ZONE"),
        "{text} UTC",
        "TIMESTAMP '{text} UTC'",
        fine_literal="TIMESTAMP '{text} UTC'",
    ),
    time=replace(_STANDARD.time, parse=_cast("TIME(6)"), fine_literal="TIME '{text}'"),
    query_bytes=262_144,  # Athena's limit.
)

DIALECTS: Final = {
    dialect.name: dialect
    for dialect in (
        *(DUCKDB, SQLITE, POSTGRES, MYSQL, CLICKHOUSE, SPARK),
        *(DATABRICKS, BIGQUERY, SNOWFLAKE, REDSHIFT, SQLSERVER, TRINO),
    )
}
# What SQLAlchemy and people also call them.
OTHER_NAMES: Final = {
    "postgresql": POSTGRES,
    "mssql": SQLSERVER,
    "tsql": SQLSERVER,
    "athena": TRINO,
    "awsathena": TRINO,
}


def dialect_named(name: str) -> Dialect:
    known = DIALECTS | OTHER_NAMES
    if not isinstance(name, str) or name.lower() not in known:
        raise ParameterError(f"{name!r} is not a known dialect. Choose from {listing(DIALECTS)}.")
    return known[name.lower()]
