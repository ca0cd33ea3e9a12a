"""A frame that has been binned. Its regions are lists of rows, so a split reads only its own."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Final

import numpy as np

from frametree.counting.filled import FilledBins
from frametree.counting.memory.contents import bin_contents
from frametree.counting.memory.counter import RowCounter, rows_worth_threads
from frametree.counting.memory.heap import keep_freed_memory
from frametree.counting.memory.observations import Observations
from frametree.counting.memory.subsets import FrameSubsets
from frametree.counting.source import BinContents, Counts, Region, Survey, WideBins
from frametree.counting.subsets import RowSubset
from frametree.frames.columns import Column
from frametree.frames.tables import Table
from frametree.threads import map_in_threads
from frametree.tree.routing.sides import Values
from frametree.tree.splits import Split

_MOST_OPENED_TOGETHER: Final = 1 << 19  # Rows times columns.


@dataclass(slots=True, eq=False)
class RowList(Region):
    rows: np.ndarray
    observations: Observations  # Of every row, with the frequencies that they have in this subset.


@dataclass(eq=False)
class BinnedFrame:
    survey: Survey
    table: Table
    codes: np.ndarray  # By [column, row].
    subsets: FrameSubsets
    tested_columns: Mapping[str, Column]
    in_memory: bool = True
    _values: dict[str, Values] = field(default_factory=dict)

    def __post_init__(self) -> None:
        keep_freed_memory()

    def root(self, part: RowSubset) -> RowList:
        return RowList(*self.subsets.rows(part))

    def divide(self, splits: Sequence[tuple[RowList, Split]]) -> list[tuple[RowList, RowList]]:
        def divide_one(region_and_split: tuple[RowList, Split]) -> tuple[RowList, RowList]:
            region, split = region_and_split
            values = self._read(split.column)
            if len(region.rows) == self.table.height:
                is_left = values.goes_left(split, slice(None))
                left = is_left.nonzero()[0]
                right = (~is_left).nonzero()[0]
            else:
                is_left = values.goes_left(split, region.rows)
                left = region.rows.compress(is_left)
                right = region.rows.compress(~is_left)
            return RowList(left, region.observations), RowList(right, region.observations)

        work = rows_worth_threads([region.rows for region, _ in splits])
        return map_in_threads(divide_one, splits, work)

    def _read(self, name: str) -> Values:
        if name not in self._values:
            column = self.tested_columns[name]
            number = self.survey.column_numbers.get(name)
            if (
                column.categorical
                and number is not None
                and self.survey.bins[number].column is column
            ):
                self._values[name] = Values(
                    column, column, self.codes[number], levels=column.levels
                )
            else:
                self._values[name] = Values.read(self.table.cells(name), column, column.levels)
        return self._values[name]

    def _counter(self, regions: Sequence[RowList]) -> tuple[RowCounter, list[np.ndarray]]:
        """The counter for the regions' subset, and their rows."""
        observations = regions[0].observations if regions else self.subsets.observations
        return RowCounter(self.survey, self.codes, observations), [own.rows for own in regions]

    def count(self, regions: Sequence[RowList], centres: np.ndarray, binned: int) -> Counts:
        counter, rows = self._counter(regions)
        return counter.count(rows, centres, binned)

    def count_filled(self, regions: Sequence[RowList], centres: np.ndarray) -> FilledBins:
        counter, rows = self._counter(regions)
        return counter.count_filled(rows, centres)

    def totals(
        self, regions: Sequence[RowList], centres: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Floats are added in sorted order, so that not even a last digit depends on row order."""
        counter, rows = self._counter(regions)
        if not self.survey.layout.whole_numbers:
            in_order = counter.observations.in_order(rows, rows_worth_threads(rows))
            counter = replace(counter, observations=in_order)
            rows = np.split(np.arange(len(in_order)), np.cumsum([len(own) for own in rows])[:-1])
        if (targets := counter.observations.targets) is not None:
            # Medians, since a mean would depend on the order in which it was added up.
            centres = np.array([targets[own[len(own) // 2]] if len(own) else 0.0 for own in rows])
        return counter.sums(rows, centres), centres

    def open_bins(
        self, regions: Sequence[RowList], centres: np.ndarray, wide_bins: Mapping[int, WideBins]
    ) -> dict[int, BinContents]:
        """Each distinct value is a stretch of its own."""
        counter, region_rows = self._counter(regions)
        arrays = {at: self._read(self.survey.bins[at].column.name).array for at in wide_bins}
        # With few rows the calls are the cost, so columns of one type are opened together.
        is_small = sum(map(len, region_rows)) * len(wide_bins) <= _MOST_OPENED_TOGETHER
        groups: dict[object, dict[int, WideBins]] = {}
        for column, asked in wide_bins.items():
            groups.setdefault(arrays[column].dtype if is_small else column, {})[column] = asked

        opened = map_in_threads(
            lambda group: bin_contents(counter, region_rows, centres, group, arrays),
            list(groups.values()),
            rows_worth_threads(region_rows),
        )
        return {column: inside for group in opened for column, inside in group.items()}
