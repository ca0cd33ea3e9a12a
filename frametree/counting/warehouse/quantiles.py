"""Bins of about equal rows, found by arithmetic rather than by 255 comparisons.

The survey counts a column on a logarithmic grid. A few straight lines are fitted to its running
total. They meet at *knots*, and the *interval* between two knots is cut into bins of equal width.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Final

import numpy as np

from frametree.counting.bins import Binning, Bins, as_ticks
from frametree.counting.steps import tick_size
from frametree.counting.warehouse.columns import SqlColumn
from frametree.counting.warehouse.engines import engine_for
from frametree.counting.warehouse.grouping import Key, SharedFormula
from frametree.counting.warehouse.phrases import HUGE, double, first_of
from frametree.frames.columns import Column, Kind

_BUCKETS_IN_E: Final = 64  # Buckets from one distance to e times that distance.
_LEAST_LOG: Final = -750  # Below the logarithm of any double, so that buckets have a value's sign.
_MOST_INTERVALS: Final = 14  # With the bins at either end, four comparisons tell them apart.
# Each knot slows every scan, so a bin may hold several times its share. But columns are compared at
# the edges of their bins, and held-out skill starts to differ from a frame's past about 2% of rows.
_MOST_SHARES_IN_A_BIN: Final = 3.0
_MOST_OF_THE_ROWS_IN_A_BIN: Final = 0.012
_SHORT: Final = 1 - 1e-9  # Rounding then never lifts an interval's last value into the next.
_WORTH_TRYING_FIRST: Final = 0.4  # Of the bins, in one interval.


@dataclass(frozen=True, slots=True)
class LogGrid:
    """Buckets that widen with the distance from zero, or from the end of the data nearest to it."""

    least: float
    greatest: float

    @property
    def _origin(self) -> float:
        return min(max(0.0, self.least), self.greatest)

    def key(self, column: SqlColumn) -> Key:
        """Each value's bucket."""
        dialect = column.dialect

        def bucket(x: str, origin: str) -> str:
            is_apart = f"{x} = {origin} OR ABS({x}) > {double(HUGE, dialect)}"
            size = f"FLOOR((LN(ABS({x} - {origin})) + {-_LEAST_LOG}) * {_BUCKETS_IN_E})"
            return first_of([(is_apart, "0")], f"SIGN({x} - {origin}) * {size}")

        shared = SharedFormula(column.number, [self._origin], [bucket("v", "{c}[i]")])
        return Key(
            column.if_present(bucket(column.number, double(self._origin, dialect))), None, shared
        )

    def ends(self, buckets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Where each bucket starts and ends."""
        distances = np.exp((np.abs(buckets) + np.array([[0], [1]])) / _BUCKETS_IN_E + _LEAST_LOG)
        ends = np.clip(self._origin + np.sign(buckets) * distances, self.least, self.greatest)
        return ends.min(axis=0), ends.max(axis=0)


@dataclass(frozen=True, eq=False)
class KnotBins:
    """Interval `i` takes the values above `knots[i]` and up to the next knot.

    The first bin takes the values up to the first knot, and the last those above the last knot.
    """

    knots: Sequence[float]
    firsts: Sequence[int]  # The first bin above each knot.

    @classmethod
    def fitted(
        cls, grid: LogGrid, buckets: np.ndarray, rows: np.ndarray, ranges: int
    ) -> "KnotBins":
        order = buckets.argsort()
        lows, highs = grid.ends(buckets[order])
        rows = rows[order]
        # A single value needs one bin, however common it is.
        rows = np.where(lows == highs, np.minimum(rows, rows.sum() / ranges), rows)
        # The running total `y` at each end `x` of a bucket.
        x = np.maximum.accumulate(np.column_stack([lows, highs]).ravel())
        y = np.column_stack([rows.cumsum() - rows, rows.cumsum()]).ravel()
        is_last = np.append(x[1:] > x[:-1], True)
        x, y = x[is_last], y[is_last]
        if len(x) == 1:
            return cls(x.tolist(), [1])
        # From here on it counts bins, less the two at the ends.
        y = (y - y[0]) / max(y[-1] - y[0], 1) * max(ranges - 2, 1)
        chosen = [0, len(x) - 1]
        while len(chosen) <= _MOST_INTERVALS and (knot := _next_knot(x, y, chosen)) is not None:
            chosen = sorted([*chosen, knot])
        sizes = _bins_between(y[chosen])
        return cls(x[chosen].tolist(), np.append(1, 1 + sizes.cumsum()).tolist())

    def _slope(self, interval: int) -> float:
        width = self.knots[interval + 1] - self.knots[interval]
        return min((self.firsts[interval + 1] - self.firsts[interval]) * _SHORT / width, HUGE)

    def key(self, column: SqlColumn) -> Key:
        """Each value's code, or NULL if it is missing."""
        x, dialect = column.number, column.dialect
        engine = engine_for(dialect)
        last = len(self.knots) - 1
        if engine.search:
            edges = ",".join(map(repr, np.nextafter(self._edges, np.inf).tolist()))
            return Key(column.if_present(engine.search.format(x=x, edges=edges)))

        def among(start: int, stop: int) -> str:
            """A binary search of the intervals, with -1 and `last` for the bins at either end."""
            if stop - start > 1:
                middle = (start + stop) // 2
                test = f"{x} <= {double(self.knots[middle], dialect)}"
                return first_of([(test, among(start, middle))], among(middle, stop))
            if start in (-1, last):
                return double(0 if start < 0 else self.firsts[last], dialect)
            knot, slope = (double(v, dialect) for v in (self.knots[start], self._slope(start)))
            return f"({x} - {knot}) * {slope} + {self.firsts[start]}"

        choices = [(column.is_missing, "NULL")]
        # Most rows often lie in one interval, and then need no other test.
        sizes = np.diff(self.firsts)
        if last and sizes.max() > _WORTH_TRYING_FIRST * self.firsts[last]:
            fullest = int(sizes.argmax())
            low, high = (double(knot, dialect) for knot in self.knots[fullest : fullest + 2])
            choices.insert(0, (f"{x} > {low} AND {x} <= {high}", among(fullest, fullest + 1)))
        code = engine.whole.format(x=first_of(choices, among(-1, last + 1)))
        return Key(code, shared=self._by_lookup(column))

    def _by_lookup(self, column: SqlColumn) -> SharedFormula:
        """The same search and the same arithmetic, with the figures in four rows of a table."""
        size = _MOST_INTERVALS + 2
        last = len(self.knots) - 1
        huge = double(HUGE, column.dialect)
        table = np.zeros((4, size))
        table[0] = np.inf
        table[0, : last + 1] = table[1, 1 : last + 2] = self.knots
        table[2, 1 : last + 1] = [self._slope(interval) for interval in range(last)]
        table[3, 1 : last + 2] = self.firsts
        halves = [size >> step for step in range(1, size.bit_length())]
        search = [f"i + IF(v > {{c}}[i + {half - 1}], {half}, 0)" for half in halves]
        knot, slope, first = (f"{{c}}[i + {row * size}]" for row in (1, 2, 3))
        code = f"(LEAST(GREATEST(v, -{huge}), {huge}) - {knot}) * {slope} + {first}"
        steps = [*search, engine_for(column.dialect).whole.format(x=code)]
        return SharedFormula(column.number, table.ravel().tolist(), steps)

    @property
    def _edges(self) -> list[float]:
        """Where each bin but the last ends."""
        return [
            self.knots[interval] + step / self._slope(interval)
            for interval in range(len(self.knots) - 1)
            for step in range(self.firsts[interval + 1] - self.firsts[interval])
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


def _bins_between(totals: np.ndarray) -> np.ndarray:
    """How many bins each interval gets, given the running total at each knot."""
    return np.maximum(np.diff(totals.round()), 1).astype(int)


def _next_knot(x: np.ndarray, y: np.ndarray, chosen: list[int]) -> int | None:
    """In the interval with the fullest bin, the point that its line misses by most.

    None if no bin is too full, or if no knot could help one that is.
    """
    errors = np.abs(y - np.interp(x, x[chosen], y[chosen]))
    fullest = min(_MOST_SHARES_IN_A_BIN, _MOST_OF_THE_ROWS_IN_A_BIN * y[-1])
    knot = None
    for (first, last), size in zip(pairwise(chosen), _bins_between(y[chosen]), strict=True):
        edges = np.linspace(x[first], x[last], size + 1)
        shares = np.diff(np.interp(edges, x, y)).max()
        worst = first + int(errors[first:last].argmax())
        if shares > fullest and errors[worst] >= 1:
            fullest = shares
            knot = worst
    return knot
