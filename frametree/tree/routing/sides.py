"""Which way a split sends the values of one column."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import assert_never

import numpy as np

from frametree.frames.cells import Cells
from frametree.frames.columns import (
    SECONDS_A_DAY,
    Column,
    Kind,
    Level,
    changed_kind,
    check_same_kind,
    restate_cut,
)
from frametree.frames.values import as_categories, describe_cells, positions_in, ticks_of
from frametree.tree.splits import InSet, IsMissing, Split, Threshold

Rows = np.ndarray | slice


@dataclass(frozen=True, slots=True)
class Values:
    """One column of some table, read as the tree's column of that name."""

    trained: Column
    found: Column
    array: np.ndarray  # Floats, ticks, or places in `levels`.
    missing: np.ndarray | None = None
    levels: Sequence[Level] = ()

    @classmethod
    def read(cls, cells: Cells, trained: Column, levels: Sequence[Level] = ()) -> "Values":
        found = describe_cells(trained.name, cells)
        if found.kind is not trained.kind or found.zoned != trained.zoned:
            # An empty column has whatever type its library guessed.
            if as_categories(cells).null_count() == len(cells):
                cells = np.full(len(cells), np.nan)
                found = Column(trained.name, Kind.FLOAT)
            else:
                check_same_kind(trained, found)
        if trained.categorical:
            return cls(trained, found, positions_in(levels, cells), levels=levels)
        array, missing = ticks_of(cells)
        # pandas holds dates as datetimes at midnight. At any other time they are not dates.
        is_date_as_datetime = (trained.kind, found.kind) == (Kind.DATE, Kind.DATETIME)
        if is_date_as_datetime and (array % (SECONDS_A_DAY * 10**found.scale)).any():
            raise changed_kind(trained, found)
        return cls(trained, found, array, missing)

    def is_missing(self, rows: Rows) -> np.ndarray:
        if self.missing is not None:
            return self.missing[rows]
        array = self.array[rows]
        if self.trained.categorical:
            return array > len(self.levels)
        return np.isnan(array) if array.dtype.kind == "f" else np.zeros(len(array), bool)

    def goes_left(self, split: Split, rows: Rows) -> np.ndarray:
        match split:
            case Threshold(_, cut, missing_left):
                array = self.array[rows]
                cut = restate_cut(cut, self.trained, self.found)
                if array.dtype.kind == "f":
                    # A Python float would be narrowed to match a float32 column.
                    wide = np.float64(cut)
                    return ~(array > wide) if missing_left else array <= wide
                if self.missing is None:
                    return array <= cut
                missing = self.missing[rows]
                return (array <= cut) | missing if missing_left else (array <= cut) & ~missing
            case InSet(_, levels, missing_left):
                sides = [*(level in levels for level in self.levels), False, missing_left]
                return np.array(sides).take(self.array[rows])
            case IsMissing():
                return self.is_missing(rows)
            case _:
                assert_never(split)
