"""Summaries of a column that take batch after batch in bounded memory."""

from dataclasses import replace
from typing import Final

import numpy as np
import polars as pl

from frametree.counting.bins import Binning, Bins, range_ends
from frametree.counting.plan import Plan
from frametree.frames.columns import Column
from frametree.frames.values import as_categories, ticks_of

_MOST_CELLS: Final = 16_384
_EVERY_VALUE: Final = -1
# A category that can be named has a 100,000th of the rows, so this many counters cannot lose it.
MOST_COUNTERS: Final = 200_000


class Histogram:
    """The rows, least value and greatest value of each cell, whatever order the rows come in.

    Each value has its own cell until there are too many. A cell is then the values that share
    their leading bits as floats, with as many bits as leave few enough cells.
    """

    def __init__(self, plan: Plan) -> None:
        self.missing = 0
        self._plan, self._dropped_bits = plan, _EVERY_VALUE
        self._cells: tuple[np.ndarray, ...] = ()

    def add(self, series: pl.Series) -> None:
        present = (series.fill_nan(None) if series.dtype.is_float() else series).drop_nulls()
        self.missing += len(series) - len(present)
        values = np.sort(ticks_of(present)[0])
        firsts = self._firsts(values)
        stops = np.append(firsts[1:], len(values))[: len(firsts)]
        cells: tuple[np.ndarray, ...] = values[firsts], values[stops - 1], stops - firsts
        if self._cells:
            cells = tuple(map(np.concatenate, zip(self._cells, cells, strict=True)))
        order = cells[0].argsort(kind="stable")
        lows, highs, rows = (array[order] for array in cells)
        while len(firsts := self._firsts(lows)) > max(_MOST_CELLS, 8 * self._plan.most_values):
            self._dropped_bits += 1
        highs, rows = np.maximum.reduceat(highs, firsts), np.add.reduceat(rows, firsts)
        self._cells = lows[firsts], highs, rows

    def _firsts(self, ordered: np.ndarray) -> np.ndarray:
        """Where each cell starts."""
        if self._dropped_bits != _EVERY_VALUE:
            # Adding zero makes -0.0 into 0.0.
            ordered = (ordered.astype(np.float64) + 0.0).view(np.int64) >> self._dropped_bits
        is_first = np.ones(len(ordered), bool)
        is_first[1:] = ordered[1:] != ordered[:-1]
        return is_first.nonzero()[0]

    def bins(self, column: Column) -> Bins:
        lows, highs, rows = self._cells
        column = replace(column, missing_rows=self.missing)
        if self._dropped_bits == _EVERY_VALUE and len(rows) <= self._plan.most_values:
            return Bins.of_values(column, lows)
        ends = range_ends(rows, self._plan.ranges(int(rows.sum()) + self.missing))
        lows, highs = lows[np.concatenate(([0], ends[:-1] + 1))], highs[ends]
        return Bins(column, Binning.RANGES, lows, highs, lows != highs)


class CategoryCounts:
    """The rows of each category. Past `MOST_COUNTERS` they are too low, as in Misra and Gries."""

    def __init__(self, only: pl.Series | None = None) -> None:
        self.missing, self.is_exact = 0, True
        self.counts = pl.DataFrame()
        self._only = only

    def add(self, series: pl.Series) -> None:
        values = as_categories(series).alias("value")
        self.missing += values.null_count()
        new = values.drop_nulls().value_counts(name="rows").cast({"rows": pl.Int64})
        if isinstance(values.dtype, pl.Categorical | pl.Enum):
            new = new.cast({"value": pl.String})
        if self._only is not None:
            new = new.filter(pl.col("value").is_in(self._only.implode()))
        counts = pl.concat([self.counts, new]) if self.counts.width else new
        self.counts = counts.group_by("value").agg(pl.sum("rows"))
        if len(self.counts) > MOST_COUNTERS:
            kept = self.counts.top_k(MOST_COUNTERS, by="rows")
            self.counts = kept.with_columns(pl.col("rows") - pl.min("rows"))
            self.is_exact = False


class MissingCount:
    """For a column whose bins are given."""

    def __init__(self) -> None:
        self.missing = 0

    def add(self, series: pl.Series) -> None:
        self.missing += as_categories(series).null_count()
