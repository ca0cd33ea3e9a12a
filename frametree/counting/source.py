"""The only way to rows. A source is asked about many nodes at once, so one scan serves them all."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol, TypeVar

import numpy as np

from frametree.counting.bins import Bins
from frametree.counting.design_effects import DesignEffects
from frametree.counting.plan import Plan
from frametree.counting.sampling.drawing import Sampler, SampleRequest
from frametree.counting.subsets import RowSubset
from frametree.counting.tallies import Tally, TallyRequest
from frametree.counting.wild_values import Fences
from frametree.errors import SourceError
from frametree.targets.sums import SumLayout
from frametree.tree.model import Tree
from frametree.tree.splits import Split

Histograms = np.ndarray  # Stats by [stat, node, bin], with the bins of all columns side by side.


class Region:
    """A source's own handle on the rows of one node."""

    __slots__ = ()


R = TypeVar("R", bound=Region)


@dataclass(frozen=True, eq=False)
class Survey:
    """What a first look at all the rows found."""

    bins: tuple[Bins, ...]  # In order of column name, which is how ties are broken.
    layout: SumLayout
    centre: float = 0.0  # Near the mean of a numeric target.
    fences: Fences | None = None  # If there are any, every sum is of the target pulled in to them.
    grouping: DesignEffects | None = None  # None without groups.
    rows_in_memory: int = 0  # Zero where each call is a scan.

    @property
    def design_effects(self) -> np.ndarray | None:
        """For each column, what a split's chi-square is to be divided by. None without groups."""
        return None if self.grouping is None else self.grouping.by_column

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.array([bins.size for bins in self.bins], np.intp)

    @cached_property
    def offsets(self) -> np.ndarray:
        """Where each column's bins start."""
        return self.sizes.cumsum() - self.sizes

    @cached_property
    def bin_count(self) -> int:
        return int(self.sizes.sum())

    @cached_property
    def missing_bins(self) -> np.ndarray:
        return self.offsets + self.sizes - 1

    @cached_property
    def wide(self) -> np.ndarray:
        """For each bin, whether opening it could show more cuts."""
        wide = np.zeros(self.bin_count, bool)
        for bins, offset in zip(self.bins, self.offsets.tolist(), strict=True):
            if bins.wide is not None:
                wide[offset : offset + len(bins.wide)] = bins.wide
        return wide

    @cached_property
    def unordered(self) -> np.ndarray:
        """For each column, whether any set of its bins can go left."""
        return np.array([b.column.categorical and not b.column.ordered for b in self.bins], bool)

    @cached_property
    def column_numbers(self) -> dict[str, int]:
        return {bins.column.name: number for number, bins in enumerate(self.bins)}


@dataclass(frozen=True, slots=True, eq=False)
class Counts:
    histograms: Histograms  # Of the first few regions asked about.
    sums: np.ndarray  # Of all of them, by [power, class, region].

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(self.histograms + other.histograms, self.sums + other.sums)


@dataclass(frozen=True, slots=True, eq=False)
class WideBins:
    """Bins of one column to look inside, sorted by region and then by code."""

    regions: np.ndarray
    codes: np.ndarray


@dataclass(frozen=True, slots=True, eq=False)
class BinContents:
    """The insides of some wide bins, as stretches of values that are in order and never overlap."""

    owners: np.ndarray  # Which of the wide bins each stretch is in.
    lows: np.ndarray
    highs: np.ndarray
    stats: np.ndarray


class CountSource(Protocol[R]):
    """Rows that have been surveyed. The regions of one call share a root.

    They overlap only if the rows are in memory.
    """

    @property
    def survey(self) -> Survey: ...

    @property
    def in_memory(self) -> bool:
        """Otherwise each call costs a scan."""

    def root(self, part: RowSubset) -> R: ...

    def divide(self, splits: Sequence[tuple[R, Split]]) -> list[tuple[R, R]]:
        """The left and right of each region. This never scans."""

    def count(self, regions: Sequence[R], centres: np.ndarray, binned: int) -> Counts:
        """Sums for every region, and histograms for the first `binned` of them."""

    def totals(self, regions: Sequence[R], centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Sums for reporting, and the centres that they are about, which may be other ones."""

    def open_bins(
        self, regions: Sequence[R], centres: np.ndarray, wide_bins: Mapping[int, WideBins], /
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

    def sampler(self, request: SampleRequest) -> Sampler:
        """What draws the sample for `max_samples`."""

    def close(self) -> None:
        """Free whatever `prepare` has stored. What it returned can no longer count."""


class InDatabase(ABC):
    """What only a source in a database has. `SqlSource` explains them."""

    @abstractmethod
    def adopt_spellings(self, names: Iterable[str]) -> None: ...

    @abstractmethod
    def with_collations(self, tree: Tree) -> Tree: ...


def names_in(source: Source, expected: Iterable[object]) -> Sequence[str]:
    """The source's columns. A database takes on the spelling of any that it knows as `expected`."""
    if isinstance(source, InDatabase):
        source.adopt_spellings(name for name in expected if isinstance(name, str))
    return source.names


def with_collations(source: Source, tree: Tree) -> Tree:
    return source.with_collations(tree) if isinstance(source, InDatabase) else tree


def changed_between_scans() -> SourceError:
    return SourceError(
        "The rows changed between two scans, so their counts do not add up. Fit on rows that "
        "stay the same: a snapshot, a copy, a repeatable-read transaction, or a query with no "
        "random or unordered sample in it."
    )
