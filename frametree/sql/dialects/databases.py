"""The dialects of open-source engines, each as its departures from the standard or a relative."""

from dataclasses import replace
from typing import Final

from frametree.frames.columns import Kind
from frametree.sql.dialects.standard import (
    HASH_RANGE,
    STANDARD,
    Dialect,
    Escapes,
    NaN,
    Spelling,
    cast_to,
    fetched_as,
    rows_by_union,
)

DUCKDB: Final = Dialect(
    "duckdb",
    case_blind_names=True,
    exact_text='CAST({x} AS TEXT) COLLATE "C"',
    encoded_text="decode(unhex('{utf8}'))",
    row_hash=f"hash(hash({{x}})) % {HASH_RANGE}",  # One round does not mix in the last value.
    # Parquet statistics leave NaN out, and the optimiser answers comparisons and even isnan()
    # from them. It does not look inside try().
    nan=NaN.ERRATIC,
    is_nan="isnan(try({x}))",
    is_not_nan="NOT isnan(try({x}))",
    narrows_literals=True,
    text=Spelling("{x}", fetch=cast_to("TEXT")),
    date=fetched_as(STANDARD.date, cast_to("TEXT")),
    datetime=replace(
        STANDARD.datetime, fine_literal="TIMESTAMP_NS '{text}'", fetch=cast_to("TEXT")
    ),
    zoned=replace(STANDARD.zoned, fine_literal="'{text}+00:00'", fetch=cast_to("TEXT")),
    # A bare string suits both TIME and TIME_NS, which cannot be compared with each other.
    time=Spelling(
        cast_to("TIME"), literal="'{text}'", fine_literal="'{text}'", fetch=cast_to("TEXT")
    ),
)

SQLITE: Final = Dialect(
    "sqlite",
    quotes="``",  # An unknown name in double quotes would silently be a string.
    case_blind_names=True,
    character="char({x})",
    exact_text="{x} COLLATE BINARY",
    encoded_text="json_extract('{json}', '$')",  # Bytes would depend on the file's encoding.
    nan_kinds=frozenset(),
    has_infinity=False,
    exponent="",
    misreads_floats=True,
    decimals_are_floats=True,
    float64=Spelling(cast_to("REAL")),
    decimal=Spelling(cast_to("REAL"), places=38),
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
)

_EPOCH: Final = "EXTRACT(EPOCH FROM {x})"
# With extra_float_digits at 0, which is Redshift's default, a double is sent as 15 digits. What
# those leave out is sent after them: the difference of two doubles so close together is exact.
_WITH_REMAINDER: Final = "({x})::VARCHAR || ' ' || ({x} - ({x})::VARCHAR::FLOAT8)::VARCHAR"
POSTGRES_FAMILY: Final = replace(
    STANDARD,
    # Typed, so that the test also runs on a column of integers.
    is_nan="{x} = 'NaN'::FLOAT8",
    is_not_nan="{x} <> 'NaN'::FLOAT8",
    exponent="",
    float_result="{x}::FLOAT8",
    float32=fetched_as(STANDARD.float32, _WITH_REMAINDER),
    float64=Spelling(cast_to("DOUBLE PRECISION"), fetch=_WITH_REMAINDER),
)

POSTGRES: Final = replace(
    POSTGRES_FAMILY,
    name="postgres",
    name_bytes=63,
    escapes=Escapes.UNICODE,
    escaped_string="E'{x}'",
    # Unlike a cast, concat() keeps the padding of CHAR(n), as drivers do.
    exact_text='(CASE WHEN {x} IS NOT NULL THEN concat({x}) END) COLLATE "C"',
    nan_kinds=frozenset({Kind.FLOAT, Kind.DECIMAL}),
    date=fetched_as(STANDARD.date, _EPOCH),
    datetime=fetched_as(STANDARD.datetime, _EPOCH),
    zoned=fetched_as(STANDARD.zoned, _EPOCH),
    time=fetched_as(STANDARD.time, _EPOCH),
    encoded_text="convert_from(decode('{utf8}', 'hex'), 'UTF8')",
    row_hash=f"hashtextextended(ROW({{x}})::TEXT, 0) & {HASH_RANGE - 1}",
    needs_savepoint=True,
)

_MYSQL_TEXT: Final = "CONVERT({x} USING utf8mb4) COLLATE utf8mb4_0900_bin"
_SECONDS: Final = cast_to("DECIMAL(20, 6)")
MYSQL: Final = Dialect(
    "mysql",
    quotes="``",
    case_blind_names=True,
    longest_output=64,
    escapes=Escapes.HEX,  # It reads the same with and without NO_BACKSLASH_ESCAPES.
    escaped_string="_utf8mb4 x'{x}'",
    exact_text=_MYSQL_TEXT,
    nan_kinds=frozenset(),
    has_infinity=False,
    float32=Spelling(cast_to("FLOAT")),
    integer=Spelling(cast_to("SIGNED")),
    text=Spelling("{x}", operand=_MYSQL_TEXT),
    datetime=replace(STANDARD.datetime, parse=cast_to("DATETIME(6)")),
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
    time=replace(STANDARD.time, parse=cast_to("TIME(6)")),
    row="ROW({cells})",
    encoded_text="CONVERT(UNHEX('{utf8}') USING utf8mb4)",
    row_hash="CAST(CONV(LEFT(SHA2(JSON_ARRAY({x}), 256), 12), 16, 10) AS SIGNED)",
    # It is refused inside a transaction. Outside one it lasts only for the query that follows.
    transaction_test="SET TRANSACTION READ ONLY",
)

_MARIADB_TEXT: Final = "CONVERT({x} USING utf8mb4) COLLATE utf8mb4_nopad_bin"
MARIADB: Final = replace(
    rows_by_union(MYSQL),
    name="mariadb",
    exact_text=_MARIADB_TEXT,
    text=Spelling("{x}", operand=_MARIADB_TEXT),
)

_CLICKHOUSE_MOMENT: Final = Spelling(
    cast_to("Nullable(DateTime64({scale}, 'UTC'))"),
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
    float32=Spelling(cast_to("Nullable(Float32)")),
    float64=Spelling(cast_to("Nullable(Float64)")),
    integer=Spelling(cast_to("Nullable(Int64)")),
    decimal=Spelling(
        cast_to("Nullable(Decimal(38, {scale}))"),
        literal="toDecimal128('{text}', {places})",
        places=38,
        fetch="toString({x})",
    ),
    text=Spelling(cast_to("Nullable(String)"), fetch="toString({x})"),
    date=Spelling(cast_to("Nullable(Date32)"), literal="toDate32('{text}')", fetch="toString({x})"),
    datetime=_CLICKHOUSE_MOMENT,
    zoned=_CLICKHOUSE_MOMENT,
    time=Spelling(
        cast_to("Nullable(Time64(9))"),
        literal="toTime64('{text}', {places})",
        places=9,
        fetch="toString({x})",
    ),
    query_bytes=262_144,
    refuses_longer=True,
    rows="values(\n{rows}\n) AS v",
    encoded_text="unhex('{utf8}')",
    row_hash=f"sipHash64(toString(tuple({{x}}))) % {HASH_RANGE}",
)

SPARK: Final = Dialect(
    "spark",
    quotes="``",
    banned_in_names=("\0", "${"),  # Replaced as a variable before the query is parsed.
    case_blind_names=True,
    quote_in_string="\\'",  # Spark 3 reads 'it''s' as two strings, and joins them.
    escapes=Escapes.UNICODE,
    exact_text="{x} COLLATE UTF8_BINARY",
    float32=Spelling(cast_to("FLOAT")),
    date=fetched_as(STANDARD.date, cast_to("STRING")),
    datetime=Spelling(
        cast_to("TIMESTAMP_NTZ"), literal="TIMESTAMP_NTZ '{text}'", fetch=cast_to("STRING")
    ),
    zoned=Spelling(
        cast_to("TIMESTAMP"),
        "{text}+00:00",
        "TIMESTAMP '{text}+00:00'",
        fetch="unix_micros({x}) * 0.000001",
    ),
    time=fetched_as(STANDARD.time, cast_to("STRING")),
    encoded_text="CAST(unhex('{utf8}') AS STRING)",
    row_hash=f"pmod(xxhash64({{x}}), {HASH_RANGE})",
)

TRINO: Final = Dialect(
    "trino",
    case_blind_names=True,
    # Trino's own NaN is unordered, but a test may be handed to a source in which it is greatest.
    is_nan="is_nan({x})",
    is_not_nan="NOT is_nan({x})",
    narrows_literals=True,
    lists_miss_negative_zero=True,
    exact_text=cast_to("VARCHAR"),  # CHAR(n) ignores trailing spaces.
    # Its client drops nanoseconds, and cannot tell the two passes of a repeated hour apart.
    date=fetched_as(STANDARD.date, cast_to("VARCHAR")),
    datetime=replace(
        STANDARD.datetime,
        parse=cast_to("TIMESTAMP(6)"),
        fine_literal="TIMESTAMP '{text}'",
        fetch=cast_to("VARCHAR"),
    ),
    zoned=Spelling(
        cast_to("TIMESTAMP(6) WITH TIME ZONE"),
        "{text} UTC",
        "TIMESTAMP '{text} UTC'",
        fine_literal="TIMESTAMP '{text} UTC'",
        fetch="CAST({x} AT TIME ZONE 'UTC' AS VARCHAR)",
    ),
    time=replace(
        STANDARD.time,
        parse=cast_to("TIME(6)"),
        fine_literal="TIME '{text}'",
        fetch=cast_to("VARCHAR"),
    ),
    row_hash="bitwise_and(from_big_endian_64(xxhash64(to_utf8(array_join(ARRAY[{x}], '|', '')))), "
    f"{HASH_RANGE - 1})",
    hashed_value=cast_to("VARCHAR"),
    most_tests=100,  # About 250 have been seen to compile, and 500 to fail.
    query_bytes=262_144,  # Athena's limit.
    refuses_longer=True,
)
