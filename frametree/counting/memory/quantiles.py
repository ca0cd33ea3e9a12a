"""Binning an ordered column that is in memory. The bins never depend on the order of the rows.

Searching for each row's bin would be the slowest step of a fit. So the leading bits of a value's
distance above the minimum serve as its *bucket* in a fine grid, whole buckets are shared out among
the bins, and a row's bin is one look-up. A column that the grid cannot resolve is sorted instead.
"""

import math
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Final

import numpy as np

from frametree.counting.bins import Binning, Bins, range_ends
from frametree.counting.plan import Plan
from frametree.frames.columns import Column
from frametree.frames.tables import Cells
from frametree.frames.values import ticks_of

_WORTH_A_GRID: Final = 2_000  # Rows. Fewer are quicker to sort.
_WORTH_A_FINE_GRID: Final = 50_000  # Rows. With fewer, the grid's own size would be the cost.
_OCTAVES: Final = 16  # Doublings of the distance that the grid tells apart.
_FRACTION_BITS: Final = 52  # Of a double.
_EXPONENT_BIAS: Final = 1023  # Of a double.
# The spans of values for which the grid's arithmetic can neither overflow nor underflow.
_NARROWEST_SPAN: Final = 1e-200
_WIDEST_SPAN: Final = 1e200
_WIDEST_WHOLE_SPAN: Final = 2**62


@dataclass(frozen=True, slots=True, eq=False)
class _Ticks:
    """A column's values, with one that is present in place of each that is missing."""

    column: Column
    values: np.ndarray
    missing: np.ndarray | None
    frequencies: np.ndarray | None
    rows: int  # With the missing ones, and each counted as often as its frequency says.
    least: float

    @property
    def are_whole(self) -> bool:
        return self.values.dtype.kind != "f"


def bin_by_size(
    column: Column, cells: Cells, frequencies: np.ndarray | None, plan: Plan
) -> tuple[Bins, np.ndarray]:
    """The column's bins, and each row's code."""
    values, missing = ticks_of(cells)
    values = np.ascontiguousarray(values)
    rows = len(values) if frequencies is None else int(frequencies.sum())
    least = values.min()
    if least != least:
        missing = np.isnan(values)
    if missing is not None:
        absent = np.count_nonzero(missing) if frequencies is None else frequencies[missing].sum()
        column = replace(column, missing_rows=int(absent))
        if absent == rows:
            return Bins.of_values(column, values[:0]), np.zeros(len(values), np.uint8)
        values = np.where(missing, values[missing.argmin()], values)
        least = values.min()
    if values.dtype == object:
        return _by_sorting(_Ticks(column, values, missing, frequencies, rows, least), plan)
    ticks = _Ticks(column, values, missing, frequencies, rows, least.item())
    if rows < _WORTH_A_GRID and not ticks.are_whole:
        return _by_sorting(ticks, plan)
    span = values.max().item() - ticks.least
    if ticks.are_whole and span < plan.most_values:
        return _by_distance(ticks, int(span))
    widest = _WIDEST_WHOLE_SPAN if ticks.are_whole else _WIDEST_SPAN
    if rows >= _WORTH_A_GRID and _NARROWEST_SPAN < span < widest:
        return _by_grid(ticks, span, plan) or _by_sorting(ticks, plan)
    return _by_sorting(ticks, plan)


def _by_distance(ticks: _Ticks, span: int) -> tuple[Bins, np.ndarray]:
    """Whole numbers that are close together have a bin each, from the least to the greatest."""
    values = ticks.values
    bins = Bins.of_values(ticks.column, np.arange(span + 1).astype(values.dtype) + ticks.least)
    # Read as unsigned, because a distance can be too large for a narrow signed type.
    codes = (values - ticks.least).view(f"u{values.itemsize}").astype(np.min_scalar_type(span + 1))
    if ticks.missing is not None:
        np.putmask(codes, ticks.missing, span + 1)
    return bins, codes


def _by_sorting(ticks: _Ticks, plan: Plan) -> tuple[Bins, np.ndarray]:
    is_present = slice(None) if ticks.missing is None else ~ticks.missing
    present = ticks.values[is_present]
    # For few rows, it is quicker to remember where each came from than to search for its bin.
    remembers = ticks.missing is None and len(present) < _WORTH_A_GRID
    order = present.argsort() if remembers or ticks.frequencies is not None else None
    ordered = np.sort(present) if order is None else present[order]
    is_first = np.empty(len(ordered) + 1, bool)
    np.not_equal(ordered[1:], ordered[:-1], out=is_first[1:-1])
    is_first[0] = is_first[-1] = True
    starts = is_first.nonzero()[0]  # Of each distinct value, and then the end.
    if len(starts) - 1 <= plan.most_values:
        bins = Bins.of_values(ticks.column, ordered[starts[:-1]])
    else:
        ranges = plan.ranges(ticks.rows)
        if ticks.frequencies is not None:
            rows = np.add.reduceat(ticks.frequencies[is_present][order], starts[:-1])
            starts = starts[_first_buckets(rows.astype(np.int64), ranges)]
        elif len(starts) > len(ordered):
            starts = _equal_starts(len(ordered), ranges)
        else:
            starts = starts[_first_buckets(starts[1:] - starts[:-1], ranges)]
        lows = ordered[starts[:-1]]
        highs = ordered[starts[1:] - 1]
        bins = Bins(ticks.column, Binning.RANGES, lows, highs, lows != highs)
    if not remembers:
        return bins, bins.codes_of_ticks(ticks.values, ticks.missing)
    codes = np.empty(len(present), np.uint16)
    codes[order] = np.arange(len(starts) - 1, dtype=np.uint16).repeat(starts[1:] - starts[:-1])
    return bins, codes


def _first_buckets(rows: np.ndarray, ranges: int) -> np.ndarray:
    """The first bucket of each bin, and then the end."""
    return np.append(0, range_ends(rows, ranges) + 1)


@lru_cache(maxsize=8)
def _equal_starts(rows: int, ranges: int) -> np.ndarray:
    """The same for every column in which no two values are equal."""
    return _first_buckets(np.ones(rows, np.intp), ranges)


def _by_grid(ticks: _Ticks, span: float, plan: Plan) -> tuple[Bins, np.ndarray] | None:
    """None if a bucket that must be a bin by itself holds more than one value."""
    values = ticks.values
    grid = _Grid(ticks.least, span, bits=10 if ticks.rows > _WORTH_A_FINE_GRID else 9)
    buckets = grid.buckets(values)
    if ticks.missing is not None:
        np.putmask(buckets, ticks.missing, grid.size)
    rows = np.bincount(buckets, ticks.frequencies, grid.size)[: grid.size]
    used = (rows > 0).nonzero()[0]
    rows = rows[used].astype(np.int64, copy=False)
    ranges = plan.ranges(ticks.rows)
    has_few_values = len(used) <= plan.most_values
    present_rows = ticks.rows - ticks.column.missing_rows
    alone = used if has_few_values else used[rows > 2 * present_rows // ranges]
    if len(alone):
        example = np.zeros(grid.size + 1, values.dtype)  # One value from each bucket.
        example[buckets] = values
        differs = example.take(buckets) != values
        if differs.any() and (
            has_few_values or np.isin(alone, buckets[differs], kind="table").any()
        ):
            return None
    if has_few_values:
        lasts = used
        bins = Bins.of_values(ticks.column, example[used])
    else:
        firsts = _first_buckets(rows, ranges)
        lasts = used[firsts[1:] - 1]
        lows = grid.start_of(used[firsts[:-1]], values)
        beyond = grid.start_of(lasts + 1, values)
        highs = beyond - 1 if ticks.are_whole else np.nextafter(beyond, -np.inf)
        wide = np.ones(len(lasts), bool)
        if len(alone):
            narrow = lasts.searchsorted(alone)
            lows[narrow] = highs[narrow] = example[alone]
            wide[narrow] = False
        bins = Bins(ticks.column, Binning.RANGES, lows, highs, wide)
    stops = np.concatenate(([-1], lasts, [grid.size]))
    codes = np.arange(bins.size, dtype=np.min_scalar_type(bins.size - 1))
    return bins, codes.repeat(stops[1:] - stops[:-1]).take(buckets, mode="clip")


class _Grid:
    """Buckets that are fine near the least value and grow in proportion to the distance from it.

    A bucket is the exponent and the first `bits` of the fraction of that distance, as a double.
    """

    def __init__(self, least: float, span: float, bits: int) -> None:
        exponent = math.frexp(span)[1] - _OCTAVES
        self._least = least
        self._shift = _FRACTION_BITS - bits
        self._pad = 2.0**exponent  # Added to each distance, so that the smallest share an octave.
        self._first = (exponent + _EXPONENT_BIAS) << bits
        self.size = (_OCTAVES << bits) + 1

    def buckets(self, values: np.ndarray) -> np.ndarray:
        if values.dtype.kind == "f":
            distance = np.subtract(values, self._least, dtype=np.float64)
            distance += self._pad
        else:
            wide = values if values.itemsize == 8 else values.astype(np.int64)
            distance = (wide - self._least) + self._pad
        buckets = distance.view(np.int64)
        buckets >>= self._shift
        buckets -= self._first
        return buckets

    def start_of(self, buckets: np.ndarray, values: np.ndarray) -> np.ndarray:
        """The least value of the type of `values` that each bucket could hold."""
        distance = ((buckets + self._first) << self._shift).view(np.float64) - self._pad
        if values.dtype.kind == "f":
            return distance + self._least
        return np.ceil(distance).astype(np.int64).astype(object) + self._least
