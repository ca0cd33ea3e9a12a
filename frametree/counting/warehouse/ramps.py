"""Bins of about equal rows, found by arithmetic rather than by 255 comparisons.

The survey counts a column on a logarithmic grid. A few straight *ramps* are fitted to its running
total, and each ramp is cut into bins of equal width.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Final

import numpy as np

from frametree.counting.bins import Binning, Bins, as_ticks
from frametree.counting.details import tick_size
from frametree.counting.warehouse.fields import HUGE, Field, double
from frametree.counting.warehouse.grouping import first_of
from frametree.tree.columns import Column, Kind

_CELLS_IN_E: Final = 64  # Cells from one distance to e times that distance.
_LEAST_LOG: Final = -750  # Below the logarithm of any double, so that cells have a value's sign.
_MOST_RAMPS: Final = 16
_SHORT: Final = 1 - 1e-9  # Rounding then never lifts a ramp's last value into the next ramp.


@dataclass(frozen=True, slots=True)
class Grid:
    """Cells that widen with the distance from zero, or from the end of the data nearest to it."""

    least: float
    greatest: float

    @property
    def _origin(self) -> float:
        return min(max(0.0, self.least), self.greatest)

    def cell(self, field: Field) -> str:
        x, engine = field.number, field.engine
        origin, huge = double(self._origin, engine), double(HUGE, engine)

        def cell_at(distance: str) -> str:
            return engine.floor.format(x=f"(LN({distance}) + {-_LEAST_LOG}) * {_CELLS_IN_E}")

        choices = [
            (f"{x} = {origin} OR ABS({x}) > {huge}", "0"),
            (f"{x} > {origin}", cell_at(f"{x} - {origin}")),
            (f"{x} < {origin}", "-" + cell_at(f"{origin} - {x}")),
        ]
        return field.if_present(first_of(choices))

    def spans(self, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Where each cell starts and ends."""
        distances = np.exp((np.abs(cells) + np.array([[0], [1]])) / _CELLS_IN_E + _LEAST_LOG)
        ends = np.clip(self._origin + np.sign(cells) * distances, self.least, self.greatest)
        return ends.min(axis=0), ends.max(axis=0)


@dataclass(frozen=True, eq=False)
class Ramps:
    """Ramp `i` takes the values above `knots[i]` and up to the next knot.

    The first bin takes the values up to the first knot, and the last those above the last knot.
    """

    knots: Sequence[float]
    firsts: Sequence[int]  # The first bin above each knot.

    @classmethod
    def fitted(cls, grid: Grid, cells: np.ndarray, rows: np.ndarray, ranges: int) -> "Ramps":
        order = cells.argsort()
        lows, highs = grid.spans(cells[order])
        rows, share = rows[order], rows.sum() / ranges
        # A single value needs one bin, however common it is.
        rows = np.where(lows == highs, np.minimum(rows, share), rows)
        x = np.maximum.accumulate(np.column_stack([lows, highs]).ravel())
        y = np.column_stack([rows.cumsum() - rows, rows.cumsum()]).ravel()
        is_last = np.append(x[1:] > x[:-1], True)
        x, y = x[is_last], y[is_last]
        if len(x) == 1:
            return cls(x.tolist(), [1])
        y = (y - y[0]) / max(y[-1] - y[0], 1) * max(ranges - 2, 1)
        chosen = [0, len(x) - 1]
        while len(chosen) <= _MOST_RAMPS:
            errors = np.abs(y - np.interp(x, x[chosen], y[chosen]))
            if errors.max() < 1:
                break
            chosen = sorted([*chosen, int(errors.argmax())])
        sizes = np.maximum(np.diff(y[chosen].round()), 1).astype(int)
        return cls(x[chosen].tolist(), np.append(1, 1 + sizes.cumsum()).tolist())

    def _slope(self, ramp: int) -> float:
        width = self.knots[ramp + 1] - self.knots[ramp]
        return min((self.firsts[ramp + 1] - self.firsts[ramp]) * _SHORT / width, HUGE)

    def slot(self, field: Field) -> str:
        """NULL for a missing value."""
        x, engine, last = field.number, field.engine, len(self.knots) - 1

        def among(start: int, stop: int) -> str:
            """A binary search of the ramps, with -1 and `last` for the bins at either end."""
            if stop - start > 1:
                middle = (start + stop) // 2
                test = f"{x} <= {double(self.knots[middle], engine)}"
                return first_of([(test, among(start, middle))], among(middle, stop))
            if start in (-1, last):
                return double(0 if start < 0 else self.firsts[last], engine)
            knot, slope = (double(v, engine) for v in (self.knots[start], self._slope(start)))
            return f"({x} - {knot}) * {slope} + {self.firsts[start]}"

        return engine.slot.format(x=first_of([(field.is_missing, "NULL")], among(-1, last + 1)))

    def bins(self, column: Column) -> Bins:
        edges = [
            self.knots[ramp] + step / self._slope(ramp)
            for ramp in range(len(self.knots) - 1)
            for step in range(self.firsts[ramp + 1] - self.firsts[ramp])
        ] + [self.knots[-1]]
        if column.kind is Kind.FLOAT:
            lows = np.append(edges[0], np.nextafter(edges, np.inf))
            highs = np.append(edges, lows[-1])
        else:
            ticks = [math.floor(edge / tick_size(column)) for edge in edges]
            lows = as_ticks([ticks[0], *(tick + 1 for tick in ticks)], column)
            highs = as_ticks([*ticks, ticks[-1] + 1], column)
        return Bins(column, Binning.RANGES, lows, highs, np.ones(len(highs), bool))
