"""Counting the nodes of a growing tree, with as few rows counted as can be.

This is all that the learner sees of a source. Whether rows are in memory, and whether they stayed
the same between scans, is settled here.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Final, TypeVar, cast

import numpy as np

from frametree.counting.filled import FilledBins, RowsInMemory
from frametree.counting.source import (
    BinContents,
    Counts,
    CountSource,
    Region,
    Survey,
    WideBins,
    changed_between_scans,
)
from frametree.targets.sums import ROWS, SumLayout
from frametree.threads import map_in_threads

# Numbers in the histograms of one batch of nodes. In memory a batch stays near the processor's
# cache. A scan is dear, so it serves far more.
_BATCH_IN_MEMORY: Final = 1 << 21
_BATCH_IN_A_SCAN: Final = 1 << 24
# Nodes of few rows come in larger batches, of about as many rows as if each node had these.
_ROWS_OF_A_FULL_NODE: Final = 128
_MOST_BATCH_GROWTH: Final = 8  # It bounds a batch that turns out to need whole histograms.
_CELLS_IN_COPIES: Final = 1 << 22  # Rows times columns. Beside more, the calls cost little.
_WORTH_THREADS: Final = 10  # Rows in a node. Smaller ones spend their time in Python.
_WORTH_SUBTRACTING: Final = 2  # Rows for each bin of a column. Fewer are as quick to count.
_FEW_CELLS: Final = 40_000  # Rows times columns. They take as long as the calls to subtract.

T = TypeVar("T")


@dataclass(frozen=True, slots=True, eq=False)
class Remainder:
    """What a node needs for its histograms to be its parent's less its sibling's."""

    parent_histograms: np.ndarray
    parent_centre: float
    sibling: Region
    sibling_centre: float


@dataclass(frozen=True, eq=False)
class NodeCounter:
    source: CountSource

    @property
    def survey(self) -> Survey:
        return self.source.survey

    @property
    def layout(self) -> SumLayout:
        return self.source.survey.layout

    @property
    def rows_worth_subtracting(self) -> float:
        """A node with no more rows than this is counted, and needs no `Remainder`."""
        return _WORTH_SUBTRACTING * self.survey.bin_count / len(self.survey.bins)

    def has_few_rows(self, rows: np.ndarray) -> bool:
        """Whether nodes with these `rows` are quicker to count by their filled bins alone."""
        most = max(self.rows_worth_subtracting * len(rows), _FEW_CELLS / len(self.survey.bins))
        return self.source.in_memory and rows.sum() <= most

    def in_batches(self, work: Callable[[slice], T], rows: np.ndarray) -> list[T]:
        """Do some work on nodes that have these `rows`, as many at a time as suits the source."""
        numbers = _BATCH_IN_MEMORY if self.source.in_memory else _BATCH_IN_A_SCAN
        # An even number, so that siblings mostly share a batch.
        size = 2 * max(1, numbers // (2 * self.layout.stat_count * self.survey.bin_count))
        if len(rows) > size and self.has_few_rows(rows):
            size *= min(int(_ROWS_OF_A_FULL_NODE / rows.mean()) + 1, _MOST_BATCH_GROWTH)
        batches = [slice(start, start + size) for start in range(0, len(rows), size)]
        all_rows = int(rows.sum())
        if self.source.in_memory and all_rows > _WORTH_THREADS * len(rows):
            return map_in_threads(work, batches, all_rows * len(self.survey.bins))
        return [work(batch) for batch in batches]

    def copies_at_once(self, rows: np.ndarray) -> int:
        """How many copies of nodes with these `rows` one call may ask about."""
        if not self.source.in_memory:
            return 1  # A scan puts each row in one region.
        cells = int(rows.sum()) * len(self.survey.bins)
        numbers = 2 * len(rows) * self.layout.stat_count * self.survey.bin_count  # In the children.
        return max(1, min(_CELLS_IN_COPIES // cells, _BATCH_IN_MEMORY // numbers))

    def map_fits(self, fit: Callable[[T], object], subsets: Sequence[T]) -> list:
        """Do a fit on each of several subsets of the rows, side by side where that is quicker."""
        # A small table's time goes on Python, which threads cannot share.
        return map_in_threads(fit, subsets, self.survey.rows_in_memory * len(subsets))

    def count(self, regions: Sequence[Region], centres: np.ndarray) -> Counts:
        """For regions about which nothing is known yet."""
        return self.source.count(regions, centres, len(regions))

    def stats(self, regions: Sequence[Region], centres: np.ndarray) -> np.ndarray:
        """Of whole regions, which is far less work than their histograms."""
        return self.layout.stats(self.source.count(regions, centres, 0).sums)

    def count_children(
        self,
        regions: Sequence[Region],
        centres: np.ndarray,
        stats: np.ndarray,
        remainders: Sequence[Remainder | None],
    ) -> Counts:
        """For regions whose `stats` are known from the splits that made them."""
        if any(remainders):
            counts = self._count_and_subtract(regions, centres, stats, remainders)
        else:
            counts = self.count(regions, centres)
        if not self.source.in_memory:
            exact = slice(None) if self.layout.whole_numbers else ROWS
            same = np.array_equal(self.layout.stats(counts.sums)[exact], stats[exact])
            if not same or counts.histograms[exact].min() < 0:
                raise changed_between_scans()
        return counts

    def count_filled(
        self, regions: Sequence[Region], centres: np.ndarray, stats: np.ndarray
    ) -> tuple[FilledBins, np.ndarray]:
        """The filled bins and the sums of regions that have few rows, and known `stats`."""
        filled = cast(RowsInMemory, self.source).count_filled(regions, centres)
        if self.layout.whole_numbers:
            return filled, stats[None, self.layout.target_stats]
        return filled, self.source.count(regions, centres, 0).sums

    def _count_and_subtract(
        self,
        regions: Sequence[Region],
        centres: np.ndarray,
        stats: np.ndarray,
        remainders: Sequence[Remainder | None],
    ) -> Counts:
        layout = self.layout
        # The regions to ask about, each with its centre: first those that need histograms.
        asked: dict[int, tuple[Region, float]] = {}
        for region, centre, remainder in zip(regions, centres.tolist(), remainders, strict=True):
            if remainder:
                asked[id(remainder.sibling)] = remainder.sibling, remainder.sibling_centre
            else:
                asked[id(region)] = region, centre
        with_histograms = len(asked)
        if not layout.whole_numbers:  # Then a node's sums hold more than its stats do.
            for region, centre in zip(regions, centres.tolist(), strict=True):
                asked.setdefault(id(region), (region, centre))
        asked_regions, asked_centres = zip(*asked.values(), strict=True)
        counted = self.source.count(asked_regions, np.array(asked_centres), with_histograms)

        places = {key: place for place, key in enumerate(asked)}
        histograms = np.empty((layout.stat_count, len(regions), self.survey.bin_count))
        for node, remainder in enumerate(remainders):
            if remainder is None:
                histograms[:, node] = counted.histograms[:, places[id(regions[node])]]
                continue
            sibling = counted.histograms[:, places[id(remainder.sibling)]]
            np.subtract(
                layout.recentred(
                    remainder.parent_histograms, remainder.parent_centre, centres[node]
                ),
                layout.recentred(sibling, remainder.sibling_centre, centres[node]),
                out=histograms[:, node],
            )
        if layout.whole_numbers:
            first_column = histograms[layout.target_stats, :, : self.survey.sizes[0]]
            return Counts(histograms, first_column.sum(axis=-1)[None])
        return Counts(histograms, counted.sums[..., [places[id(region)] for region in regions]])

    def totals(
        self, regions: Sequence[Region], centres: np.ndarray, stats: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The final sums of some leaves, and the centres that they are about."""
        if self.layout.whole_numbers:
            return stats[None, self.layout.target_stats], centres
        sums, centres = self.source.totals(regions, centres)
        if not np.array_equal(sums[ROWS].sum(axis=0), stats[ROWS]):
            raise changed_between_scans()
        return sums, centres

    def open_bins(
        self,
        regions: Sequence[Region],
        centres: np.ndarray,
        bins: Mapping[int, WideBins],
        rows: np.ndarray,
    ) -> dict[int, BinContents]:
        """What is inside some wide bins, by column number. `rows` has each one's, in that order."""
        contents = self.source.open_bins(regions, centres, bins)
        if not self.source.in_memory:
            found = [
                np.bincount(contents[column].owners, contents[column].stats[ROWS], len(asked.codes))
                for column, asked in bins.items()
            ]
            if not np.array_equal(np.concatenate(found), rows):
                raise changed_between_scans()
        return contents
