"""The kinds of column that a tree can test, and the numbers that stand for their values.

Every ordered value is held as a `Cut`: a float for a float column, and a whole number of ticks for
all others, so that no exact value passes through a float. A tick is one day for a date, and
10**-scale of a unit (or of a second) otherwise.
"""

import math
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from enum import StrEnum
from fractions import Fraction
from numbers import Integral, Real
from typing import Final

import numpy as np
import polars as pl

from frametree.errors import ColumnError, ColumnTypeError, ParameterError

Cut = int | float
Level = str | int | float

SCALE_OF_UNIT: Final = {"ms": 3, "us": 6, "ns": 9}
_EPOCH: Final = datetime(1970, 1, 1)
SECONDS_A_DAY: Final = 86_400
MOST_VALUES: Final = 20  # With more, numbers are hardly codes that a rule could name.


class Kind(StrEnum):
    FLOAT = "float"
    INTEGER = "integer"
    DECIMAL = "decimal"
    BOOLEAN = "boolean"
    TEXT = "text"
    DATE = "date"
    DATETIME = "datetime"
    TIME = "time"


NUMBERS: Final = frozenset({Kind.FLOAT, Kind.INTEGER, Kind.DECIMAL})
_FEW_NUMBERS: Final = 5  # A column with more values than this is a quantity, not a code.
_LARGEST_CODE: Final = 100_000


@dataclass(frozen=True, slots=True)
class Column:
    """A column's name and type, and what training saw in it."""

    name: str
    kind: Kind
    scale: int = 0  # Decimal places: of the value for a decimal, of a second for times.
    zoned: bool = False  # Zoned datetimes are counted and shown in UTC.
    float32: bool = False
    categorical: bool = False  # Split as sets. True of all text, and of numeric codes on request.
    ordered: bool = False  # `levels` are in their own order, not merely sorted.
    levels: tuple[Level, ...] = ()  # The categories common enough to be named in a rule.
    rare_rows: int = 0  # Training rows with any other category.
    missing_rows: int = 0
    values: tuple[Cut, ...] = ()  # All that a column of numbers held, in order, if they are few.
    collated: bool = False  # The database that it came from takes different texts for equal.

    @property
    def type_name(self) -> str:
        return "datetime with a time zone" if self.zoned else str(self.kind)

    @property
    def coded_values(self) -> tuple[int, ...]:
        """Its numbers if they are few, small and whole, as terms of 36 and 60 months are."""
        unit = 10**self.scale
        are_codes = len(self.values) <= _FEW_NUMBERS and all(
            value % unit == 0 and abs(value) < _LARGEST_CODE * unit for value in self.values
        )
        return tuple(int(value // unit) for value in self.values) if are_codes else ()

    @property
    def has_names(self) -> bool:
        """Whether rules name its values, so that a new one is worth noticing."""
        return self.categorical or bool(self.coded_values)


def describe_dtype(name: str, dtype: pl.DataType) -> Column:
    """The column that a Polars type stands for."""
    if isinstance(dtype, pl.Float64 | pl.Null):
        return Column(name, Kind.FLOAT)
    if dtype.is_float():
        return Column(name, Kind.FLOAT, float32=True)
    if dtype.is_integer():
        return Column(name, Kind.INTEGER)
    if isinstance(dtype, pl.String | pl.Categorical | pl.Enum):
        return Column(name, Kind.TEXT, categorical=True)
    if isinstance(dtype, pl.Decimal):
        return Column(name, Kind.DECIMAL, scale=dtype.scale)
    if isinstance(dtype, pl.Datetime):
        scale = SCALE_OF_UNIT[dtype.time_unit]
        return Column(name, Kind.DATETIME, scale=scale, zoned=dtype.time_zone is not None)
    if dtype == pl.Boolean:
        return Column(name, Kind.BOOLEAN)
    if dtype == pl.Date:
        return Column(name, Kind.DATE)
    if dtype == pl.Time:
        return Column(name, Kind.TIME, scale=9)
    if dtype == pl.Duration:
        fix = "Turn it into a number, for example with .dt.total_seconds()"
    elif dtype == pl.Binary:
        fix = "Decode it with .cast(pl.String)"
    else:
        fix = "Derive a number, text, boolean, date or time from it"
    raise ColumnTypeError(
        f"Column {name!r} has type {dtype}, which a rule cannot test. {fix}, or drop it."
    )


def check_same_kind(trained: Column, found: Column) -> None:
    """Numbers may change between types, as may dates and plain datetimes; nothing else may."""
    kinds = {trained.kind, found.kind}
    alike = len(kinds) == 1 or kinds <= NUMBERS or kinds == {Kind.DATE, Kind.DATETIME}
    if not alike or trained.zoned != found.zoned:
        raise changed_kind(trained, found)


def changed_kind(trained: Column, found: Column) -> ColumnError:
    return ColumnError(
        f"Column {trained.name!r} was {trained.type_name} when the tree was fitted, and is "
        f"{found.type_name} here. Cast it back to {trained.type_name}."
    )


def _tick(column: Column) -> Fraction:
    return Fraction(SECONDS_A_DAY) if column.kind is Kind.DATE else Fraction(1, 10**column.scale)


def _cut_at(amount: Fraction, column: Column) -> Cut:
    return float(amount) if column.kind is Kind.FLOAT else math.floor(amount / _tick(column))


def restate_cut(cut: Cut, trained: Column, found: Column) -> Cut:
    """The cut that divides `found` where `cut` divides `trained`."""
    if trained.kind is found.kind and trained.scale == found.scale:
        return cut
    # A decimal column is compared with the digits that the rule prints.
    amount = Fraction(repr(cut)) if found.kind is Kind.DECIMAL else Fraction(cut)
    return _cut_at(amount * _tick(trained), found)


def parse_cut(value: object, column: Column) -> Cut:
    """The cut for a value that a user gives, such as `18`, `date(2024, 1, 1)` or "2024-01-01"."""
    try:
        amount = _amount(value, column)
        if column.kind is Kind.DATETIME and len(str(value)) <= len("2024-01-01"):
            # A date with no time stands for the whole of that day.
            return _cut_at(amount + SECONDS_A_DAY, column) - 1
        return _cut_at(amount, column)
    except (TypeError, ValueError, OverflowError) as error:
        raise ParameterError(
            f"{value!r} cannot be a threshold for column {column.name!r}. "
            f"Give a finite value of its type, which is {column.type_name}."
        ) from error


def _amount(value: object, column: Column) -> Fraction:
    """A number as itself, a moment as seconds since 1970, a time as seconds since midnight."""
    if column.kind in NUMBERS or column.kind is Kind.BOOLEAN:
        if not isinstance(value, Real | Decimal):
            raise TypeError(value)
        return Fraction(int(value)) if isinstance(value, Integral) else Fraction(str(value))
    if column.kind is Kind.TIME:
        moment = datetime.combine(_EPOCH, time.fromisoformat(str(value)))
    else:
        moment = datetime.fromisoformat(str(value))
    if (moment.tzinfo is not None) != column.zoned:
        raise TypeError(value)
    since = moment - (_EPOCH.replace(tzinfo=UTC) if column.zoned else _EPOCH)
    return Fraction(since // timedelta(microseconds=1), 10**6)


def format_cut(cut: Cut, column: Column) -> str:
    """Every digit of a cut and no more. Moments are ISO text with whole seconds, and no zone."""
    match column.kind:
        case Kind.DECIMAL:
            whole, fraction = _divide_ticks(abs(int(cut)), column.scale)
            return f"{'-' if cut < 0 else ''}{whole}{fraction}"
        case Kind.DATE:
            return str(np.datetime64(int(cut), "D"))
        case Kind.DATETIME | Kind.TIME:
            seconds, fraction = _divide_ticks(int(cut), column.scale)
            day, clock = str(np.datetime64(seconds, "s")).split("T")
            return clock + fraction if column.kind is Kind.TIME else f"{day} {clock}{fraction}"
        case _:
            return repr(cut).removesuffix(".0")


def _divide_ticks(ticks: int, scale: int) -> tuple[int, str]:
    whole, rest = divmod(ticks, 10**scale)
    return whole, f".{rest:0{scale}d}".rstrip("0") if rest else ""


def days_since_epoch(day: date) -> int:
    return (day - _EPOCH.date()).days
