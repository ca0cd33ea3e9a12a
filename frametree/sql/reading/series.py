"""Many fetched values at once, as the column that a frame would hold."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import polars as pl

from frametree.frames.columns import Column, Kind
from frametree.sql.dialects import Dialect
from frametree.sql.reading.fetching import as_series, decode_all


def decoded_series(
    values: pl.Series | Sequence[Any], column: Column, dialect: Dialect
) -> pl.Series:
    """What `decode` gives for each value. Text is taken to end in `dialect.text_end`."""
    dtype = as_series([], column).dtype
    series = None
    with suppress(pl.exceptions.PolarsError, TypeError, OverflowError):
        series = _in_bulk(pl.Series(values), column, dtype)
    if series is None:
        series = as_series(decode_all(values, column), column)
    if column.kind is Kind.TEXT and dialect.text_end:
        series = series.str.strip_suffix(dialect.text_end)
    if column.float32:
        series = series.cast(pl.Float32)
    return series.alias(column.name)


def _in_bulk(given: pl.Series, column: Column, dtype: pl.DataType) -> pl.Series | None:
    """The usual forms of the kinds that have many different values. Python takes the others."""
    match column.kind, given.dtype:
        case Kind.FLOAT, pl.Float64() | pl.Float32():
            return given.cast(pl.Float64).fill_nan(None)
        case Kind.FLOAT, pl.String():
            parts = given.str.split(" ").cast(pl.List(pl.Float64))
            first = parts.list.first()
            return (
                parts.list.sum().zip_with(first.is_finite().fill_null(False), first).fill_nan(None)
            )
        case Kind.INTEGER | Kind.BOOLEAN, whole if whole.is_integer():
            return given.cast(dtype)
        case Kind.TEXT, pl.String():
            return given
        case Kind.DECIMAL, pl.Decimal():
            return given.cast(dtype)
        case Kind.DATETIME, pl.Datetime():
            return given.cast(dtype)
        case Kind.DATETIME, pl.Decimal():  # Seconds since 1970.
            return (given * 10**column.scale).cast(pl.Int64).cast(dtype)
        case Kind.DATETIME, pl.String() if column.scale < 9:  # Nanoseconds could overflow.
            layout = "%Y-%m-%d %H:%M:%S%.f" + ("%#z" if column.zoned else "")
            return given.str.strptime(dtype, layout)  # type: ignore[arg-type]
    return None
