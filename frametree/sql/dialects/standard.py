"""The ways in which engines differ, with standard SQL as the default of each.

In a template, `{x}` is an expression. A literal's template may use `{text}` (its digits, or its
ISO form), `{places}` (how many digits follow the point), `{padded}` (`text` with nine places) and
`{seconds}` (a moment as seconds since 1970).
"""

from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Final

from frametree.frames.columns import Column, Kind

HASH_RANGE: Final = 2**48  # Few rows share a hash by chance, and a double holds each exactly.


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
    fine_operand: str | None = None  # The same, for a cut finer than hundredths of a second.
    fetch: str = "{x}"  # The column, in a form that a driver delivers without loss.
    parses_faithfully: str | None = None  # A test of `{x}`, where `parse` can change a value.
    span: tuple[int, int] | None = None  # The seconds since 1970 that it holds, if few.


def cast_to(type_name: str) -> str:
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
    longest_output: int | None = None  # The bytes of a new column's name, if more are refused.
    illegal_in_outputs: str | None = None  # A pattern of what a result's column name cannot hold.
    table_hides_column: bool = False  # A name that both of them have means the whole row.

    # Text.
    string: str = "'{x}'"
    quote_in_string: str = "''"
    escapes: Escapes = Escapes.PIECES
    escaped_string: str = "'{x}'"
    character: str = "chr({x})"
    highest_escaped: str = "\uffff"  # Beyond it engines disagree, and nothing has a meaning in SQL.
    concatenate: str = "||"
    # Text from the hex digits of its `{utf8}` or `{utf16}` bytes, or from `{json}`. Made-up rows
    # are written so, which has nothing in common with a literal.
    encoded_text: str = "from_utf8(from_hex('{utf8}'))"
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
    lists_miss_negative_zero: bool = False  # -0.0 equals 0, but is not IN (0, 1).
    decimals_are_floats: bool = False
    float_result: str = "{x}"
    wide_integer_result: str = "{x}"  # For one that needs more than 32 bits.

    # Booleans.
    is_true: str = "{x}"
    is_false: str = "NOT {x}"
    false_and_true: tuple[str, str] = ("FALSE", "TRUE")

    # Types.
    float32: Spelling = Spelling(cast_to("REAL"))
    float64: Spelling = Spelling(cast_to("DOUBLE"))
    integer: Spelling = Spelling(cast_to("BIGINT"))
    decimal: Spelling = Spelling(cast_to("DECIMAL(38, {scale})"), places=38)
    boolean: Spelling = Spelling("({x} = '1')")
    text: Spelling = Spelling("{x}")
    date: Spelling = Spelling(cast_to("DATE"), literal="DATE '{text}'")
    datetime: Spelling = Spelling(cast_to("TIMESTAMP"), literal="TIMESTAMP '{text}'")
    zoned: Spelling = Spelling(cast_to("TIMESTAMPTZ"), "{text}+00:00", "TIMESTAMPTZ '{text}+00:00'")
    time: Spelling = Spelling(cast_to("TIME"), literal="TIME '{text}'")

    # Queries.
    max_nesting: int | None = None  # Of CASE. Limits in the hundreds are never reached.
    most_tests: int | None = None  # That it can compile in one piece. See `writing/parts.py`.
    query_bytes: int = 1_000_000  # Work is sent in queries no longer than this.
    refuses_longer: bool = False
    first_rows: str = "SELECT {body} LIMIT {count}"
    rows: str = "(VALUES\n{rows}\n) AS v ({names})"
    row: str = "({cells})"
    cell: str = "{x}"
    between_rows: str = ",\n"
    bills_by_column: bool = False

    # Sampling: a whole number below HASH_RANGE, from some values that are listed in `{x}`.
    row_hash: str | None = None
    hashed_value: str = "{x}"
    between_hashed: str = ", "

    # Transactions.
    needs_savepoint: bool = False  # Without one, a query that fails aborts the transaction.
    # For drivers that do not tell: a statement that gives a true value, or fails, inside one.
    transaction_test: str | None = None

    def spelling(self, column: Column) -> Spelling:
        if column.kind is Kind.FLOAT:
            return self.float32 if column.float32 else self.float64
        return self.zoned if column.zoned else getattr(self, column.kind)

    def holds_nan(self, column: Column) -> bool:
        return column.kind in self.nan_kinds


STANDARD: Final = Dialect("standard")


def fetched_as(spelling: Spelling, fetch: str) -> Spelling:
    return replace(spelling, fetch=fetch)


def rows_by_union(dialect: Dialect) -> Dialect:
    return replace(
        dialect,
        rows="(\n{rows}\n) AS v",
        row="SELECT {cells}",
        cell="{x} AS {name}",
        between_rows=" UNION ALL\n",
    )
