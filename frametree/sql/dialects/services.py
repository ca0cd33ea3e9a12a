"""The dialects of proprietary warehouses, written from their vendors' documents."""

from dataclasses import replace
from typing import Final

from frametree.sql.dialects.databases import POSTGRES_FAMILY, SPARK
from frametree.sql.dialects.standard import (
    HASH_RANGE,
    Dialect,
    Escapes,
    NaN,
    Spelling,
    cast_to,
    fetched_as,
    rows_by_union,
)

REDSHIFT: Final = replace(
    rows_by_union(POSTGRES_FAMILY),
    name="redshift",
    case_blind_names=True,
    name_bytes=127,
    text=Spelling(cast_to("VARCHAR(65535)"), operand="{x} || '|'"),
    exact_text="COLLATE({x}, 'case_sensitive') || '|'",
    text_end="|",
    highest_escaped="\x7f",  # CHR() gives NULL for anything but ASCII.
    encoded_text="FROM_VARBYTE(FROM_HEX('{utf8}'), 'utf8')",
    row_hash="STRTOL(LEFT(MD5({x}), 12), 16)",
    hashed_value="COALESCE(CAST({x} AS VARCHAR(256)), '')",
    between_hashed=" || '|' || ",
)

DATABRICKS: Final = replace(SPARK, name="databricks")

BIGQUERY: Final = Dialect(
    "bigquery",
    longest_output=300,
    illegal_in_outputs=r"[^\w &%=+:'<>#|-]",  # See "flexible column names" in its page on schemas.
    table_hides_column=True,
    quotes="``",
    backslash_in_names=True,
    case_blind_names=True,
    quote_in_string="\\'",
    escapes=Escapes.UNICODE,
    exact_text="CAST(CAST({x} AS BYTES) AS STRING)",  # Bytes have no collation.
    encoded_text="CAST(FROM_HEX('{utf8}') AS STRING)",
    nan=NaN.UNORDERED,
    is_nan="IS_NAN({x})",
    is_not_nan="NOT IS_NAN({x})",
    exponent="",
    float32=Spelling(cast_to("FLOAT64")),
    float64=Spelling(cast_to("FLOAT64")),
    integer=Spelling(cast_to("INT64")),
    decimal=Spelling(
        cast_to("BIGNUMERIC"),
        literal="NUMERIC '{text}'",
        places=9,
        fine_literal="BIGNUMERIC '{text}'",
    ),
    datetime=Spelling(cast_to("DATETIME"), literal="DATETIME '{text}'"),
    zoned=fetched_as(SPARK.zoned, "{x}"),
    query_bytes=1_024_000,
    refuses_longer=True,
    # A long UNION ALL is refused as too complex, and would type a column of NULLs as integers.
    rows="UNNEST(ARRAY<STRUCT<{typed_names}>>[\n{rows}\n]) AS v",
    row="STRUCT({cells})",
    bills_by_column=True,
    row_hash=f"FARM_FINGERPRINT(FORMAT('%T', STRUCT({{x}}))) & {HASH_RANGE - 1}",
)


def _cast_from_text(type_name: str, places: int, fetch: str = "{x}", zone: str = "") -> Spelling:
    literal = f"CAST('{{text}}{zone}' AS {type_name})"
    return Spelling(cast_to(type_name), f"{{text}}{zone}", literal, places, fetch=fetch)


SNOWFLAKE: Final = Dialect(
    "snowflake",
    upper_case_names=True,
    longest_output=255,
    escapes=Escapes.UNICODE,
    exact_text="COLLATE({x}, 'utf8')",
    encoded_text="HEX_DECODE_STRING('{utf8}')",
    is_nan="{x} = 'NaN'::FLOAT",
    is_not_nan="{x} <> 'NaN'::FLOAT",
    float_result="{x}::FLOAT",
    datetime=_cast_from_text("TIMESTAMP_NTZ", 9, "TO_CHAR({x}, 'YYYY-MM-DD HH24:MI:SS.FF9')"),
    zoned=_cast_from_text(
        "TIMESTAMP_TZ", 9, "TO_CHAR({x}, 'YYYY-MM-DD HH24:MI:SS.FF9TZH:TZM')", "+00:00"
    ),
    time=_cast_from_text("TIME", 9, "TO_CHAR({x}, 'HH24:MI:SS.FF9')"),
    row_hash=f"BITAND(HASH({{x}}), {HASH_RANGE - 1})",
    transaction_test="SELECT CURRENT_TRANSACTION()",
)

_SQLSERVER_TEXT: Final = "({x} + N'|') COLLATE Latin1_General_100_BIN2"
_SQLSERVER_ISO: Final = "CONVERT(VARCHAR(40), {x}, 121)"
SQLSERVER: Final = Dialect(
    "sqlserver",
    quotes="[]",
    case_blind_names=True,
    longest_output=128,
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
    float64=Spelling(cast_to("FLOAT")),
    boolean=Spelling(cast_to("BIT")),
    text=Spelling("{x}", operand=_SQLSERVER_TEXT),
    date=_cast_from_text("DATE", 0),
    # The old DATETIME type counts 300ths of a second: it shows .003 and compares as .0033333.
    # Its text is what a frame holds, and that of the newer types loses nothing.
    datetime=replace(
        _cast_from_text("DATETIME2", 7, _SQLSERVER_ISO),
        fine_operand=f"CAST({_SQLSERVER_ISO} AS DATETIME2)",
    ),
    zoned=_cast_from_text("DATETIMEOFFSET", 7, _SQLSERVER_ISO, "+00:00"),
    time=_cast_from_text("TIME", 7, _SQLSERVER_ISO),
    max_nesting=10,
    first_rows="SELECT TOP {count} {body}",
    encoded_text="CAST(0x{utf16} AS NVARCHAR(MAX))",
    row_hash="CAST(SUBSTRING(HASHBYTES('SHA2_256', CONCAT({x})), 1, 6) AS BIGINT)",
    between_hashed=", '|', ",
    transaction_test="SELECT @@TRANCOUNT",
)
