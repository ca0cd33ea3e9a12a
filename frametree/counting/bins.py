"""The bins of one column. A row's *code* is the number of its bin. The last is for missing."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Final

import numpy as np
import polars as pl

from frametree.errors import ParameterError
from frametree.frames.columns import Column, Kind, parse_cut
from frametree.frames.tables import Cells
from frametree.frames.values import positions_in, ticks_of

_NOTHING: Final = np.empty(0)
_WORTH_POLARS: Final = 5_000  # Rows. Its binary search is faster than NumPy's, once started.


class Binning(Enum):
    VALUES = auto()  # A bin for each distinct value.
    RANGES = auto()  # Bins of about equal rows, which can be opened to see the values inside.
    CUTS = auto()  # The spans between the only thresholds allowed.
    LEVELS = auto()  # A bin for each of the column's levels, and one for any other category.


@dataclass(frozen=True, eq=False)
class Bins:
    column: Column
    binning: Binning
    # Each bin's least and greatest value. Those of a wide bin may be off in their last digits.
    # Under CUTS, `highs` are the cuts, and one more bin lies above them.
    lows: np.ndarray = field(default_factory=lambda: _NOTHING)
    highs: np.ndarray = field(default_factory=lambda: _NOTHING)
    wide: np.ndarray | None = None  # Under RANGES, the bins that may hold several values.
    warning: str = ""  # For the user, about how the column was read.

    @property
    def size(self) -> int:
        """The number of bins, with the one for missing values."""
        if self.binning is Binning.LEVELS:
            return len(self.column.levels) + 2
        return len(self.highs) + (2 if self.binning is Binning.CUTS else 1)

    @classmethod
    def of_values(cls, column: Column, values: np.ndarray) -> "Bins":
        return cls(column, Binning.VALUES, values, values)

    @classmethod
    def of_cuts(cls, column: Column, given: Sequence[object]) -> "Bins":
        cuts = sorted({parse_cut(value, column) for value in given})
        if column.kind is Kind.BOOLEAN and cuts not in ([], [0]):
            raise ParameterError(f"cuts= names {column.name!r}, which is boolean. Leave it out.")
        return cls(column, Binning.CUTS, highs=as_ticks(cuts, column))

    @classmethod
    def uncut(cls, column: Column) -> "Bins":
        """For a column that is empty or left out, and so offers nothing to split."""
        return cls(column, Binning.LEVELS if column.categorical else Binning.CUTS)

    def codes(self, cells: Cells) -> np.ndarray:
        """Each row's code."""
        if self.binning is Binning.LEVELS:
            return positions_in(self.column.levels, cells)
        return self.codes_of_ticks(*ticks_of(cells))

    def codes_of_ticks(self, values: np.ndarray, missing: np.ndarray | None) -> np.ndarray:
        edges = self.highs if self.binning is Binning.CUTS else self.highs[:-1]
        if values.dtype.kind == "f" and missing is None:
            missing = np.isnan(values)
        if not len(edges):
            codes: np.ndarray = np.zeros(len(values), np.uint8)
        elif len(values) < _WORTH_POLARS or (common := _common_type(edges, values)) is None:
            exact = edges.dtype == values.dtype or _common_type(edges, values)
            codes = (edges if exact else edges.astype(object)).searchsorted(values)
        else:
            found = pl.Series(edges).cast(common).search_sorted(pl.Series(values), side="left")
            codes = found.to_numpy()
        codes = codes.astype(np.min_scalar_type(self.size - 1))
        if missing is not None:
            np.putmask(codes, missing, self.size - 1)
        return codes


def _common_type(edges: np.ndarray, values: np.ndarray) -> type[pl.DataType] | None:
    """A type in which both can be compared exactly."""
    if edges.dtype.kind == values.dtype.kind == "f":
        return pl.Float64
    return pl.Int64 if np.can_cast(edges.dtype, "i8") and np.can_cast(values.dtype, "i8") else None


def as_ticks(values: Sequence[object], column: Column) -> np.ndarray:
    """Cuts as an array that loses none of their digits."""
    try:
        return np.array(values, np.float64 if column.kind is Kind.FLOAT else np.int64)
    except OverflowError:
        return np.array(values, object)


def range_ends(rows: np.ndarray, ranges: int) -> np.ndarray:
    """Share out ordered buckets of `rows` among at most `ranges` bins: the last bucket of each."""
    # A very common bucket gets a bin to itself, and leaves the rest of its share to the others.
    most = 2 * int(rows.sum()) // ranges + 1
    reached = np.minimum(rows, most).cumsum() * ranges
    step = reached[-1] // ranges
    passed = reached // step
    is_end = np.empty(len(rows), bool)
    np.not_equal(passed[1:], passed[:-1], out=is_end[1:])
    is_end[0] = passed[0] > 0
    is_end[:-1] |= rows[1:] >= most
    is_end[-2:] |= not is_end[:-1].any()  # One bin would leave nothing to cut.
    return is_end.nonzero()[0]
