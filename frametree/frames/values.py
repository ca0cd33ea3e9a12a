"""A column's values as plain arrays."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from frametree.frames.cells import Cells
from frametree.frames.columns import (
    Column,
    Kind,
    Level,
    describe_dtype,
)


def describe_cells(name: str, cells: Cells) -> Column:
    if isinstance(cells, pl.Series):
        return describe_dtype(name, cells.dtype)
    kind = {"f": Kind.FLOAT, "b": Kind.BOOLEAN}.get(cells.dtype.kind, Kind.INTEGER)
    return Column(name, kind, float32=kind is Kind.FLOAT and cells.itemsize < 8)


def ticks_of(cells: Cells) -> tuple[np.ndarray, np.ndarray | None]:
    """Ordered values as floats or ticks, and where ticks are missing. A missing float is NaN."""
    if isinstance(cells, np.ndarray):
        if cells.dtype.kind == "f" and cells.itemsize not in (4, 8):
            return cells.astype(np.float64), None
        return (cells.view(np.uint8) if cells.dtype == bool else cells), None
    if isinstance(cells.dtype, pl.Float64 | pl.Float32):
        return cells.to_numpy(), None
    if cells.dtype.is_float() or cells.dtype == pl.Null:
        return cells.cast(pl.Float64).to_numpy(), None
    ticks = cells.cast(pl.UInt8) if cells.dtype == pl.Boolean else cells.to_physical()
    missing = ticks.is_null().to_numpy() if ticks.has_nulls() else None
    if missing is not None:
        ticks = ticks.fill_null(0)
    if ticks.dtype in (pl.Int128, pl.UInt128):
        narrow = ticks.cast(pl.Int64, strict=False)
        # NumPy has no wider whole number than 64 bits, other than Python's own.
        return (
            np.array(ticks.to_list(), object) if narrow.has_nulls() else narrow.to_numpy()
        ), missing
    return ticks.to_numpy(), missing


def as_categories(cells: Cells) -> pl.Series:
    """Values as a series whose only kind of missing value is null."""
    # Under a plain name, as Polars would read some as patterns.
    series = pl.Series("value", cells) if isinstance(cells, np.ndarray) else cells.alias("value")
    if series.dtype.is_float() or series.dtype.is_decimal():
        return series.cast(pl.Float64).fill_nan(None)
    return series


def positions_in(levels: Sequence[Level], cells: Cells) -> np.ndarray:
    """Each value's place in `levels`: one past the end for any other, two past for missing."""
    series = as_categories(cells)
    other = len(levels)
    dtype = pl.UInt8 if other < 255 else pl.UInt32
    if not levels or series.null_count() == len(series):
        places = pl.repeat(other, len(series), dtype=dtype, eager=True)
    elif isinstance(levels[0], str):
        known = series.cast(pl.Enum([str(level) for level in levels]), strict=False)
        places = known.to_physical().cast(dtype).fill_null(other)
    else:
        old = pl.Series(levels, dtype=pl.Int128 if isinstance(levels[0], int) else pl.Float64)
        common = old.dtype if series.dtype.is_integer() else pl.Float64
        places = series.cast(common).replace_strict(
            old.cast(common), pl.Series(range(other)), default=other, return_dtype=dtype
        )
    if series.has_nulls():
        places = places + series.is_null().cast(dtype)
    return places.to_numpy()
