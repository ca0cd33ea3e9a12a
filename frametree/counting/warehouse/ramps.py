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
from frametree.counting.warehouse.grouping import Key, SharedFormula, first_of
from frametree.frames.columns import Column, Kind

_CELLS_IN_E: Final = 64  # Cells from one distance to e times that distance.
_LEAST_LOG: Final = -750  # Below the logarithm of any double, so that cells have a value's sign.
_MOST_RAMPS: Final = 14  # With the bins at either end, four comparisons tell them apart.
_SHORT: Final = 1 - 1e-9  # Rounding then never lifts a ramp's last value into the next ramp.


@dataclass(frozen=True, slots=True)
class Grid:
    """Cells that widen with the distance from zero, or from the end of the data nearest to it."""

    least: float
    greatest: float

    @property
    def _origin(self) -> float:
        return min(max(0.0, self.least), self.greatest)

    def key(self, field: Field) -> Key:
        """Each value's cell."""
        engine = field.engine

        def cell(x: str, origin: str) -> str:
            def at(distance: str) -> str:
                return f"FLOOR((LN({distance}) + {-_LEAST_LOG}) * {_CELLS_IN_E})"

            choices = [
                (f"{x} = {origin} OR ABS({x}) > {double(HUGE, engine)}", "0"),
                (f"{x} > {origin}", at(f"{x} - {origin}")),
                (f"{x} < {origin}", "-" + at(f"{origin} - {x}")),
            ]
            return first_of(choices)

        shared = SharedFormula(field.number, [self._origin], [cell("v", "{c}[i]")])
        return Key(field.if_present(cell(field.number, double(self._origin, engine))), None, shared)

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

    def key(self, field: Field) -> Key:
        """Each value's slot, or NULL if it is missing."""
        x, engine, last = field.number, field.engine, len(self.knots) - 1
        if engine.search:
            edges = ",".join(map(repr, np.nextafter(self._edges, np.inf).tolist()))
            return Key(field.if_present(engine.search.format(x=x, edges=edges)))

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

        slot = engine.slot.format(x=first_of([(field.is_missing, "NULL")], among(-1, last + 1)))
        return Key(slot, shared=self._by_lookup(field))

    def _by_lookup(self, field: Field) -> SharedFormula:
        """The same search and the same arithmetic, with the figures in four rows of a table."""
        size, last, huge = _MOST_RAMPS + 2, len(self.knots) - 1, double(HUGE, field.engine)
        table = np.zeros((4, size))
        table[0] = np.inf
        table[0, : last + 1] = table[1, 1 : last + 2] = self.knots
        table[2, 1 : last + 1] = [self._slope(ramp) for ramp in range(last)]
        table[3, 1 : last + 2] = self.firsts
        halves = [size >> step for step in range(1, size.bit_length())]
        search = [f"i + IF(v > {{c}}[i + {half - 1}], {half}, 0)" for half in halves]
        knot, slope, first = (f"{{c}}[i + {row * size}]" for row in (1, 2, 3))
        slot = f"(LEAST(GREATEST(v, -{huge}), {huge}) - {knot}) * {slope} + {first}"
        steps = [*search, field.engine.slot.format(x=slot)]
        return SharedFormula(field.number, table.ravel().tolist(), steps)

    @property
    def _edges(self) -> list[float]:
        """Where each bin but the last ends."""
        return [
            self.knots[ramp] + step / self._slope(ramp)
            for ramp in range(len(self.knots) - 1)
            for step in range(self.firsts[ramp + 1] - self.firsts[ramp])
        ] + [self.knots[-1]]

    def bins(self, column: Column) -> Bins:
        edges = self._edges
        if column.kind is Kind.FLOAT:
            lows = np.append(edges[0], np.nextafter(edges, np.inf))
            highs = np.append(edges, lows[-1])
        else:
            ticks = [math.floor(edge / tick_size(column)) for edge in edges]
            lows = as_ticks([ticks[0], *(tick + 1 for tick in ticks)], column)
            highs = as_ticks([*ticks, ticks[-1] + 1], column)
        return Bins(column, Binning.RANGES, lows, highs, np.ones(len(highs), bool))
