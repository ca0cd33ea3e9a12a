"""Counting rows that are in memory and binned. A region is an array of row numbers."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Final

import numpy as np
import polars as pl

from frametree.counting.memory.grouping import sum_by_slot
from frametree.counting.source import BinContents, Counts, Survey, WideBins
from frametree.counting.subsets import RowSubset, places_in_order
from frametree.frames.columns import Column
from frametree.frames.tables import Table
from frametree.frames.values import ticks_of
from frametree.targets.sums import Power
from frametree.threads import map_in_threads
from frametree.tree.routing.sides import Values
from frametree.tree.splits import Split

_TIE_CHECKS: Final = (2, 8, 32)  # Numbers of sort keys.
_LARGE_REGION: Final = 2_000  # Rows. Smaller regions are handled many at a time.


@dataclass(eq=False)
class BinnedRows:
    survey: Survey
    table: Table
    slots: np.ndarray  # By [column, row].
    targets: np.ndarray  # Each row's class number, or its numeric target.
    weights: np.ndarray | None
    trained: Mapping[str, Column] | None = None  # The columns of the tree whose splits divide.
    in_memory: bool = True
    _values: dict[str, Values] = field(default_factory=dict)
    _order: np.ndarray | None = None
    _places: tuple[int, np.ndarray] | None = None

    def root(self, part: RowSubset) -> np.ndarray:
        if part.is_everything:
            return np.arange(self.table.height)
        if self._places is None or self._places[0] != part.seed:
            classes = self._classes(slice(None))
            places = np.empty(len(classes))
            places[self._sorted_rows()] = places_in_order(np.bincount(classes), part.seed)
            self._places = part.seed, places
        return part.holds(self._places[1]).nonzero()[0]

    def _sorted_rows(self) -> np.ndarray:
        if self._order is None:
            keys = [pl.Series(self._classes(slice(None)))]
            for bins in self.survey.bins:
                keys.append(_sortable(pl.Series("x", self.table.cells(bins.column.name))))
                # Once no two rows tie, the columns that are left cannot change the order.
                if len(keys) in _TIE_CHECKS and not _as_frame(keys).is_duplicated().any():
                    break
            else:
                keys += [pl.Series(x) for x in (self.targets, self.weights) if x is not None]
            frame = _as_frame(keys)
            order = frame.select(pl.arg_sort_by(frame.columns, nulls_last=True))
            self._order = order.to_series().to_numpy()
        return self._order

    def divide(
        self, splits: Sequence[tuple[np.ndarray, Split]]
    ) -> list[tuple[np.ndarray, np.ndarray]]:
        def divide_one(rows_and_split: tuple[np.ndarray, Split]) -> tuple[np.ndarray, np.ndarray]:
            rows, split = rows_and_split
            if self._is_everything(rows):
                left = self._read(split.column).goes_left(split, slice(None))
                return left.nonzero()[0], (~left).nonzero()[0]
            left = self._read(split.column).goes_left(split, rows)
            return rows.compress(left), rows.compress(~left)

        return map_in_threads(divide_one, splits, _work([rows for rows, _ in splits]))

    def _read(self, name: str) -> Values:
        if name not in self._values:
            if self.trained is not None:
                column = self.trained[name]
            else:
                at = next(i for i, bins in enumerate(self.survey.bins) if bins.column.name == name)
                column = self.survey.bins[at].column
            if self.trained is None and column.categorical:
                self._values[name] = Values(column, column, self.slots[at], levels=column.levels)
            else:
                self._values[name] = Values.read(self.table.cells(name), column, column.levels)
        return self._values[name]

    def _is_everything(self, rows: np.ndarray) -> bool:
        return len(rows) == self.table.height

    def count(self, regions: Sequence[np.ndarray], centres: np.ndarray, binned: int) -> Counts:
        survey, outcome = self.survey, self.survey.outcome
        rows, sizes = _joined(regions[:binned])
        everything = binned == 1 and self._is_everything(rows)
        picked = slice(None) if everything else rows
        groups = self._classes(picked)
        if binned > 1:
            groups = groups * np.uint32(binned) + np.arange(binned, dtype=np.uint32).repeat(sizes)
        amounts = self._amounts(picked, sizes, centres[:binned], outcome.bin_powers[1:])
        sums = sum_by_slot(
            self.slots,
            survey.sizes,
            None if everything else rows,
            groups,
            outcome.width * binned,
            amounts,
        ).reshape(len(outcome.bin_powers), outcome.width, binned, survey.bin_count)
        if outcome.whole_numbers and binned == len(regions) and survey.bins:
            return Counts(outcome.stats(sums), sums[..., : survey.sizes[0]].sum(axis=-1))
        return Counts(outcome.stats(sums), self._sums(regions, centres))

    def _sums(self, regions: Sequence[np.ndarray], centres: np.ndarray) -> np.ndarray:
        def sum_some(some: slice) -> np.ndarray:
            rows, sizes = _joined(regions[some])
            groups = np.arange(len(sizes)).repeat(sizes)
            amounts = self._amounts(rows, sizes, centres[some], self.survey.outcome.powers[1:])
            return self._add_up(rows, groups, len(sizes), amounts)

        parts = map_in_threads(sum_some, list(_bundles(regions)), _work(regions))
        return np.concatenate(parts, axis=-1)

    def _add_up(
        self, rows: np.ndarray, groups: np.ndarray, count: int, amounts: Sequence[np.ndarray]
    ) -> np.ndarray:
        """Sums by [power, class, group]."""
        width = self.survey.outcome.width
        if width == count == 1:
            return np.array([len(rows), *(a.sum() for a in amounts)], float).reshape(-1, 1, 1)
        keys = groups + self._classes(rows) * np.intp(count) if width > 1 else groups
        sums = [np.bincount(keys, amount, width * count) for amount in (None, *amounts)]
        return np.array(sums, float).reshape(-1, width, count)

    def totals(
        self, regions: Sequence[np.ndarray], centres: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Floats are added in sorted order, so that not even a last digit depends on row order."""
        if self.survey.outcome.whole_numbers:
            return self._sums(regions, centres), centres

        def in_order(rows: np.ndarray) -> np.ndarray:
            if self.weights is None:
                return rows[self.targets[rows].argsort()]
            if not self.survey.outcome.has_deviations:
                return rows[self.weights[rows].argsort()]
            return rows[np.lexsort((self.weights[rows], self.targets[rows]))]

        regions = map_in_threads(in_order, regions, _work(regions))
        if self.survey.outcome.has_deviations:
            centres = np.array([self.targets[r[len(r) // 2]] if len(r) else 0.0 for r in regions])
        return self._sums(regions, centres), centres

    def _classes(self, rows: np.ndarray | slice) -> np.ndarray:
        if not self.survey.outcome.has_deviations:
            return self.targets[rows]
        return np.zeros(self.table.height if isinstance(rows, slice) else len(rows), np.uint8)

    def _amounts(
        self,
        rows: np.ndarray | slice,
        sizes: np.ndarray,
        centres: np.ndarray,
        powers: Sequence[Power],
    ) -> list[np.ndarray]:
        """Each power for each row. The rows come in groups of `sizes`, each with its centre."""
        known: dict[Power, np.ndarray] = {}
        if self.weights is not None:
            known[1, 0] = self.weights[rows]
        if self.survey.outcome.has_deviations:
            known[0, 1] = self.targets[rows] - (
                centres.repeat(sizes) if len(sizes) != 1 else centres
            )

        def power(a: int, b: int) -> np.ndarray:
            if (a, b) not in known:
                step = (1, 1) if a == b > 1 else (0, 1) if b else (1, 0)
                known[a, b] = power(a - step[0], b - step[1]) * power(*step)
            return known[a, b]

        amounts = [power(a, b) for a, b in powers]
        known.clear()  # `power` refers to itself, so these would wait for the garbage collector.
        return amounts

    def open_bins(
        self, regions: Sequence[np.ndarray], centres: np.ndarray, windows: Mapping[int, WideBins]
    ) -> dict[int, BinContents]:
        def zoom_one(column: int) -> BinContents:
            rows, window = self.rows_inside(regions, column, windows[column])
            values = self.ticks(column)[rows]
            order = values.argsort()
            if windows[column].regions[0] != windows[column].regions[-1]:
                order = order[window[order].argsort(kind="stable")]
            rows, window, values = rows[order], window[order], values[order]
            is_first = np.ones(len(rows), bool)
            is_first[1:] = (values[1:] != values[:-1]) | (window[1:] != window[:-1])
            firsts = is_first.nonzero()[0]
            groups = is_first.cumsum() - 1
            own_centres = centres[windows[column].regions]
            stats = self.stats_by_group(rows, window, own_centres, groups, len(firsts))
            return BinContents(window[firsts], values[firsts], values[firsts], stats)

        details = map_in_threads(zoom_one, list(windows), _work(regions))
        return dict(zip(windows, details, strict=True))

    def ticks(self, column: int) -> np.ndarray:
        name = self.survey.bins[column].column.name
        if self.trained is None:
            return self._read(name).array
        return ticks_of(self.table.cells(name))[0]

    def stats_by_group(
        self,
        rows: np.ndarray,
        window: np.ndarray,
        centres: np.ndarray,
        groups: np.ndarray,
        count: int,
    ) -> np.ndarray:
        """For rows that are sorted by window, given each window's centre."""
        outcome = self.survey.outcome
        sizes = np.bincount(window, minlength=len(centres)) if outcome.has_deviations else centres
        amounts = self._amounts(rows, sizes, centres, outcome.bin_powers[1:])
        return outcome.stats(self._add_up(rows, groups, count, amounts))

    def rows_inside(
        self, regions: Sequence[np.ndarray], column: int, windows: WideBins
    ) -> tuple[np.ndarray, np.ndarray]:
        """The rows that lie in some window, and which one."""
        slots, size = self.slots[column], self.survey.bins[column].size
        owners = windows.regions.tolist()
        spans = {region: at for at, region in enumerate(owners)}  # Each region's last window.
        near, first = [], 0
        for region, last in spans.items():
            rows = regions[region]
            if len(rows) > _LARGE_REGION:
                low, high = int(windows.codes[first]), int(windows.codes[last])
                found = slots if self._is_everything(rows) else slots.take(rows, mode="clip")
                # Slots are unsigned, so those below `low` wrap around to large numbers.
                rows = rows.compress(found - low <= high - low)
            near.append(rows)
            first = last + 1
        rows, sizes = _joined(near)
        none = len(owners)
        window_at = np.full(len(spans) * size, none, np.min_scalar_type(none))
        starts = np.arange(len(spans)) * size
        window_at[starts[np.searchsorted(list(spans), owners)] + windows.codes] = np.arange(none)
        window = window_at.take(slots.take(rows) + starts.repeat(sizes))
        inside = (window < none).nonzero()[0]
        return rows[inside], window[inside]


def _as_frame(keys: Sequence[pl.Series]) -> pl.DataFrame:
    return pl.DataFrame({str(at): key for at, key in enumerate(keys)})


def _sortable(series: pl.Series) -> pl.Series:
    if series.dtype.is_float():
        return series.fill_nan(None)
    return series.cast(pl.String) if series.dtype in (pl.Categorical, pl.Enum, pl.Null) else series


def _joined(regions: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    sizes = np.array([len(rows) for rows in regions], np.intp)
    return (regions[0] if len(regions) == 1 else np.concatenate([sizes[:0], *regions])), sizes


def _work(regions: Sequence[np.ndarray]) -> int:
    """The rows for which threads would help. With small regions they only wait for each other."""
    return sum(rows for rows in map(len, regions) if rows > _LARGE_REGION)


def _bundles(regions: Sequence[np.ndarray]) -> Iterator[slice]:
    """Each large region alone, and neighbouring small ones together."""
    start = 0
    for at, rows in enumerate(regions):
        if len(rows) > _LARGE_REGION:
            yield from (part for part in (slice(start, at), slice(at, at + 1)) if regions[part])
            start = at + 1
    if start < len(regions):
        yield slice(start, len(regions))
