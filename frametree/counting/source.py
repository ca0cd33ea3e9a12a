"""The only way to rows. A source is asked about many nodes at once, so one scan serves them all."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from frametree.counting.bins import Bins
from frametree.counting.plan import Plan
from frametree.counting.subsets import RowSubset
from frametree.counting.tallies import Tally, TallyRequest
from frametree.errors import SourceError
from frametree.targets.sums import SumLayout
from frametree.tree.splits import Split

Region = Any  # A source's own handle on the rows of one node.
Histograms = np.ndarray  # Stats by [stat, node, slot], with the slots of all columns side by side.


@dataclass(frozen=True, eq=False)
class Survey:
    """What a first look at all the rows found."""

    bins: tuple[Bins, ...]  # In order of column name, which is how ties are broken.
    layout: SumLayout
    centre: float = 0.0  # Near the mean of a numeric target.
    rows_in_memory: int = 0  # Zero where each call is a scan.

    @property
    def outcome(self) -> SumLayout:
        return self.layout

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.array([bins.size for bins in self.bins], np.intp)

    @cached_property
    def offsets(self) -> np.ndarray:
        """Where each column's slots start."""
        return self.sizes.cumsum() - self.sizes

    @cached_property
    def bin_count(self) -> int:
        return int(self.sizes.sum())

    @cached_property
    def missing_bins(self) -> np.ndarray:
        return self.offsets + self.sizes - 1

    @cached_property
    def wide(self) -> np.ndarray:
        """For each slot, whether zooming in could show more cuts."""
        wide = np.zeros(self.bin_count, bool)
        for bins, offset in zip(self.bins, self.offsets.tolist(), strict=True):
            if bins.wide is not None:
                wide[offset : offset + len(bins.wide)] = bins.wide
        return wide

    @cached_property
    def unordered(self) -> np.ndarray:
        """For each column, whether any set of its bins can go left."""
        return np.array([b.column.categorical and not b.column.ordered for b in self.bins], bool)


@dataclass(frozen=True, slots=True, eq=False)
class Counts:
    histograms: Histograms  # Of the first few regions asked about.
    sums: np.ndarray  # Of all of them, by [power, class, region].

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(self.histograms + other.histograms, self.sums + other.sums)


@dataclass(frozen=True, slots=True, eq=False)
class WideBins:
    """Bins of one column to look inside, sorted by region and then by slot."""

    regions: np.ndarray
    codes: np.ndarray


@dataclass(frozen=True, slots=True, eq=False)
class BinContents:
    """The insides of some windows, as groups of rows whose values are in order and never mix."""

    owners: np.ndarray  # Which window each group is in.
    lows: np.ndarray
    highs: np.ndarray
    stats: np.ndarray


class CountSource(Protocol):
    """Rows that have been surveyed. The regions in any one call never overlap."""

    survey: Survey
    in_memory: bool  # Otherwise each call costs a scan, and the rows might have changed.

    def root(self, part: RowSubset) -> Region: ...

    def divide(self, splits: Sequence[tuple[Region, Split]]) -> list[tuple[Region, Region]]:
        """The left and right of each region. This never scans."""

    def count(self, regions: Sequence[Region], centres: np.ndarray, binned: int) -> Counts:
        """Sums for every region, and counts by slot for the first `binned` of them."""

    def totals(self, regions: Sequence[Region], centres: np.ndarray) -> tuple[np.ndarray, Any]:
        """Sums for reporting, and the centres that they are about, which may be other ones."""

    def open_bins(
        self, regions: Sequence[Region], centres: np.ndarray, windows: Mapping[int, WideBins]
    ) -> dict[int, BinContents]:
        """What is inside some wide bins, by column number."""


class Source(Protocol):
    """Rows as a user gave them."""

    @property
    def names(self) -> Sequence[str]: ...

    def prepare(self, plan: Plan) -> CountSource:
        """Survey and bin the rows, for a fit."""

    def tally(self, request: TallyRequest) -> Tally:
        """Group the rows by the rules of fitted trees, in one scan."""


def changed_between_scans() -> SourceError:
    return SourceError(
        "The rows changed between two scans, so their counts do not add up. Fit on rows that "
        "stay the same: a snapshot, a copy, a repeatable-read transaction, or a query with no "
        "random or unordered sample in it."
    )
