"""Fetching a column's values without loss: floats as doubles, and all else as ticks or text."""

import math
import re
from collections.abc import Iterable, Sequence
from datetime import date, timedelta
from decimal import Decimal
from fractions import Fraction
from typing import Any, Final

import polars as pl

from frametree.errors import ColumnError
from frametree.frames.columns import (
    SCALE_OF_UNIT,
    SECONDS_A_DAY,
    Column,
    Kind,
    Level,
    days_since_epoch,
    format_cut,
)
from frametree.sql.dialects import Dialect
from frametree.sql.writing.conditions import as_double

_MOMENT: Final = re.compile(
    r"(?:(?P<day>\d{4}-\d\d-\d\d)[ T]?)?"
    r"(?:(?P<hours>\d\d):(?P<minutes>\d\d)(?::(?P<seconds>\d\d(?:\.\d+)?))?)?"
    r" ?(?:Z|UTC|(?P<sign>[+-])(?P<offset>\d\d(?::\d\d){0,2}))?"
)
_PLAIN_NUMBER: Final = re.compile(r"-?\d+\.\d+|-?\d+")


def fetch_expression(x: str, column: Column, dialect: Dialect) -> str:
    """What to select for the column `x`, so that `decode` can recover its values."""
    if column.kind is Kind.FLOAT:
        # Drivers print a float32 with the digits of some other double.
        x = as_double(x, dialect)
    return dialect.spelling(column).fetch.format(x=x)


def decode(value: Any, column: Column) -> Level | None:
    """A fetched value as a cut or level of `column`. None stands for NULL and for NaN."""
    if value is None or value != value:
        return None
    if column.kind is Kind.DECIMAL and str(value).lower() == "nan":  # Some drivers give text.
        return None
    try:
        match column.kind:
            case Kind.FLOAT:
                number = _double(value)
                return None if math.isnan(number) else number
            case Kind.TEXT:
                return value.decode() if isinstance(value, bytes) else str(value)
            case Kind.BOOLEAN:
                return int(bool(int(value)))
            case Kind.INTEGER:
                return int(value)
            case Kind.DECIMAL:
                return round(Fraction(str(value)) * 10**column.scale)
            case _:
                return _moment_ticks(value, column)
    except (ValueError, ArithmeticError) as error:
        raise ColumnError(
            f"Column {column.name!r} holds {value!r}, which cannot be read as {column.type_name}. "
            "Correct it, or set it to NULL in a view."
        ) from error


def decode_all(values: Iterable[Any], column: Column) -> list[Level | None]:
    """`decode` for each value, doing the work once for values that repeat."""
    values = list(values)
    decoded = {value: decode(value, column) for value in set(values)}
    return [decoded[value] for value in values]


def _double(value: Any) -> float:
    """A number, or text with its first digits and then what they leave out."""
    if not isinstance(value, str):
        return float(value)
    first, *remainder = map(float, value.split())
    return first + sum(remainder) if math.isfinite(first) else first


def _moment_ticks(value: Any, column: Column) -> int:
    is_date = column.kind is Kind.DATE
    farthest = 2**31 - 1 if is_date else 2**63 - 1
    if str(value).lower().lstrip("-") in ("inf", "infinity"):
        return -farthest if str(value).startswith("-") else farthest
    seconds = _seconds(value)
    if is_date:
        return seconds // SECONDS_A_DAY
    # The year 9999 stands for "never" in many tables, and nanoseconds reach only to 2262.
    return max(-farthest, min(seconds * 10**column.scale // 1, farthest))


def _seconds(value: Any) -> Fraction:
    """Since 1970, or since midnight. A number is already that."""
    if isinstance(value, Decimal | int | float) or _PLAIN_NUMBER.fullmatch(str(value)):
        return Fraction(str(value))
    if isinstance(value, timedelta):
        return Fraction(value // timedelta(microseconds=1), 10**6)
    found = _MOMENT.fullmatch(str(value))
    if not found or not (found["day"] or found["hours"]):
        raise ValueError(value)
    days = days_since_epoch(date.fromisoformat(found["day"])) if found["day"] else 0
    clock = _clock([found[part] or "0" for part in ("hours", "minutes", "seconds")])
    offset = _clock((found["offset"] or "0").split(":"))
    return days * SECONDS_A_DAY + clock + (offset if found["sign"] == "-" else -offset)


def _clock(parts: Sequence[str]) -> Fraction:
    return sum((Fraction(part) * 60 ** (2 - at) for at, part in enumerate(parts)), Fraction())


def as_series(values: Sequence[Any], column: Column) -> pl.Series:
    """Cuts or levels as the column that a frame would hold."""
    name = column.name
    match column.kind:
        case Kind.FLOAT:
            return pl.Series(name, values, pl.Float64)
        case Kind.TEXT:
            return pl.Series(name, values, pl.String)
        case Kind.DECIMAL:
            digits = [None if ticks is None else format_cut(ticks, column) for ticks in values]
            return pl.Series(name, digits, pl.String).cast(pl.Decimal(38, column.scale))
        case Kind.INTEGER:
            wide = pl.Series(name, values, pl.Int128)
            narrow = wide.cast(pl.Int64, strict=False)
            return narrow if narrow.null_count() == wide.null_count() else wide
        case Kind.DATETIME:
            unit: Any = next(u for u, scale in SCALE_OF_UNIT.items() if scale == column.scale)
            dtype: Any = pl.Datetime(unit, "UTC" if column.zoned else None)
        case _:
            dtype = {Kind.BOOLEAN: pl.Boolean, Kind.DATE: pl.Date, Kind.TIME: pl.Time}[column.kind]
    try:
        return pl.Series(name, values, pl.Int64).cast(dtype)
    except (TypeError, OverflowError, pl.exceptions.InvalidOperationError) as error:
        raise ColumnError(
            f"Column {name!r} holds a value outside the range of a frame's {dtype}. "
            "Correct it, or set it to NULL in a view."
        ) from error
