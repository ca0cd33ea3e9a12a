"""Binning an ordered column that is in memory. The bins never depend on the order of the rows.

Searching for each row's bin would be the slowest step of a fit. So the leading bits of a value's
distance above the minimum serve as its cell in a fine grid, whole cells are shared out among the
bins, and a row's bin is one look-up. A column that the grid cannot resolve is sorted instead.
"""

import math
from dataclasses import replace
from functools import lru_cache
from typing import Final

import numpy as np

from frametree.counting.bins import Binning, Bins, range_ends
from frametree.counting.plan import Plan
from frametree.frames.columns import Column
from frametree.frames.tables import Cells
from frametree.frames.values import ticks_of

_WORTH_A_GRID: Final = 2_000  # Rows.
_OCTAVES: Final = 16
_FRACTION_BITS: Final = 52


def bin_ordered(column: Column, cells: Cells, plan: Plan) -> tuple[Bins, np.ndarray]:
    """The column's bins, and each row's slot."""
    values, missing = ticks_of(cells)
    values = np.ascontiguousarray(values)
    least = values.min()
    if least != least:
        missing = np.isnan(values)
    if missing is not None:
        column = replace(column, missing_rows=int(np.count_nonzero(missing)))
        if column.missing_rows == len(values):
            return Bins.of_values(column, values[:0]), np.zeros(len(values), np.uint8)
        values = np.where(missing, values[missing.argmin()], values)
        least = values.min()
    binned = None
    if values.dtype != object and (len(values) >= _WORTH_A_GRID or values.dtype.kind != "f"):
        binned = _without_sorting(column, values, missing, least.item(), plan)
    return binned or _by_sorting(column, values, missing, plan)


def _by_sorting(
    column: Column, values: np.ndarray, missing: np.ndarray | None, plan: Plan
) -> tuple[Bins, np.ndarray]:
    present = values if missing is None else values[~missing]
    # For few rows, it is quicker to remember where each came from than to search for its bin.
    order = present.argsort() if missing is None and len(values) < _WORTH_A_GRID else None
    ordered = np.sort(present) if order is None else present[order]
    is_first = np.empty(len(ordered) + 1, bool)
    np.not_equal(ordered[1:], ordered[:-1], out=is_first[1:-1])
    is_first[0] = is_first[-1] = True
    starts, ranges = is_first.nonzero()[0], plan.ranges(len(values))
    if len(starts) - 1 <= plan.most_values:
        bins = Bins.of_values(column, ordered[starts[:-1]])
    else:
        if len(starts) > len(ordered):
            starts = _equal_starts(len(ordered), ranges)
        else:
            starts = starts[np.append(-1, range_ends(starts[1:] - starts[:-1], ranges)) + 1]
        lows, highs = ordered[starts[:-1]], ordered[starts[1:] - 1]
        bins = Bins(column, Binning.RANGES, lows, highs, lows != highs)
    if order is None:
        return bins, bins.slots_of_ticks(values, missing)
    slots = np.empty(len(values), np.uint16)
    slots[order] = np.arange(len(starts) - 1, dtype=np.uint16).repeat(starts[1:] - starts[:-1])
    return bins, slots


@lru_cache(maxsize=8)
def _equal_starts(rows: int, ranges: int) -> np.ndarray:
    """Where the bins start, and the last one ends, if no two values are the same."""
    return np.append(-1, range_ends(np.ones(rows, np.intp), ranges)) + 1


def _without_sorting(
    column: Column, values: np.ndarray, missing: np.ndarray | None, least: float, plan: Plan
) -> tuple[Bins, np.ndarray] | None:
    span, whole = values.max().item() - least, values.dtype.kind != "f"
    if whole and span < plan.most_values:
        bins = Bins.of_values(column, np.arange(span + 1).astype(values.dtype) + least)
        # Read as unsigned, because a distance can be too large for a narrow signed type.
        slots = (values - least).view(f"u{values.itemsize}").astype(np.min_scalar_type(span + 1))
        if missing is not None:
            np.putmask(slots, missing, span + 1)
        return bins, slots
    if len(values) < _WORTH_A_GRID or not 1e-200 < span < (2**62 if whole else 1e200):
        return None
    grid = _Grid(least, span, bits=10 if len(values) > 50_000 else 9)
    cell = grid.cells(values)
    if missing is not None:
        np.putmask(cell, missing, grid.size)
    rows = np.bincount(cell, minlength=grid.size)[: grid.size]
    used = (rows > 0).nonzero()[0]
    rows, ranges = rows[used], plan.ranges(len(values))
    few = len(used) <= plan.most_values
    # The grid will do only if each cell that must stand alone holds a single value.
    alone = used if few else used[rows > 2 * (len(values) - column.missing_rows) // ranges]
    if len(alone):
        sole = np.zeros(grid.size + 1, values.dtype)
        sole[cell] = values
        if few and not ((sole.take(cell) == values).all()):
            return None
        if not few and np.isin(alone, cell[sole.take(cell) != values], kind="table").any():
            return None
    if few:
        lasts, bins = used, Bins.of_values(column, sole[used])
    else:
        ends = range_ends(rows, ranges)
        firsts, lasts = used[np.concatenate(([0], ends[:-1] + 1))], used[ends]
        lows, highs = grid.start_of(firsts, values), grid.start_of(lasts + 1, values)
        highs = highs - 1 if whole else np.nextafter(highs, -np.inf)
        wide = np.ones(len(ends), bool)
        if len(alone):
            places = lasts.searchsorted(alone)
            lows[places], highs[places], wide[places] = sole[alone], sole[alone], False
        bins = Bins(column, Binning.RANGES, lows, highs, wide)
    stops = np.concatenate(([-1], lasts, [grid.size]))
    slots = np.arange(bins.size, dtype=np.min_scalar_type(bins.size - 1))
    return bins, slots.repeat(stops[1:] - stops[:-1]).take(cell, mode="clip")


class _Grid:
    """Cells that are fine near the least value and grow in proportion to the distance from it."""

    def __init__(self, least: float, span: float, bits: int) -> None:
        self._least, self._shift = least, _FRACTION_BITS - bits
        exponent = math.frexp(span)[1] - _OCTAVES
        self._pad, self._first = 2.0**exponent, (exponent + 1023) << bits
        self.size = (_OCTAVES << bits) + 1

    def cells(self, values: np.ndarray) -> np.ndarray:
        if values.dtype.kind == "f":
            distance = np.subtract(values, self._least, dtype=np.float64)
            distance += self._pad
        else:
            wide = values if values.itemsize == 8 else values.astype(np.int64)
            distance = (wide - self._least) + self._pad
        cell = distance.view(np.int64)
        cell >>= self._shift
        cell -= self._first
        return cell

    def start_of(self, cells: np.ndarray, values: np.ndarray) -> np.ndarray:
        """The least value of the type of `values` that each cell could hold."""
        distance = ((cells + self._first) << self._shift).view(np.float64) - self._pad
        if values.dtype.kind == "f":
            return distance + self._least
        return np.ceil(distance).astype(np.int64).astype(object) + self._least
