"""One batch of rows once it has been binned, and how it is made."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Final

import numpy as np
import polars as pl

from frametree.counting.bins import Binning, Bins
from frametree.counting.blocks.sketches import BucketCodes
from frametree.counting.memory.observations import Observations
from frametree.counting.memory.roles import KeptRows, kept_rows
from frametree.counting.memory.subsets import sortable
from frametree.counting.plan import Plan
from frametree.counting.source import Survey, changed_between_scans
from frametree.counting.subsets import RowSubset, places_in_order, places_of_ranks
from frametree.counting.surveying import TargetReading, tested_columns
from frametree.frames.columns import Column
from frametree.frames.tables import Cells, as_table
from frametree.frames.values import ticks_of
from frametree.threads import map_in_threads
from frametree.tree.routing.sides import Values

# Where the ranks of each partition start. It is no multiple of anything that sizes tend to be.
_RANKS_A_PARTITION: Final = 10_000_019


@dataclass(frozen=True, eq=False)
class Block:
    codes: np.ndarray  # By [column, row].
    observations: Observations
    # The columns whose codes do not say which way a split sends a row. Mostly those with wide bins,
    # since a threshold lies inside one.
    values: Mapping[str, Values]
    earlier_rows: np.ndarray  # Of each class, in the blocks before this one.
    group_keys: np.ndarray | None  # A hash of each row's group.

    def values_of(self, name: str, survey: Survey) -> Values:
        if name in self.values:
            return self.values[name]
        number = survey.column_numbers[name]
        codes = self.codes[number]
        bins = survey.bins[number]
        if bins.binning is Binning.LEVELS:
            return Values(bins.column, bins.column, codes, levels=bins.column.levels)
        if bins.highs.dtype.kind == "f":
            return Values(bins.column, bins.column, np.append(bins.highs, np.nan).take(codes))
        ticks = np.append(bins.highs, np.zeros(1, bins.highs.dtype)).take(codes)
        return Values(bins.column, bins.column, ticks, codes == bins.size - 1)

    def subset(
        self, part: RowSubset, all_groups: np.ndarray | None
    ) -> tuple[np.ndarray, Observations]:
        """Which rows are in the subset, and what each of them adds there.

        `all_groups` has the sorted keys of the groups of every block, if they are few.
        """
        observations = self.observations
        if part.is_everything:
            return np.ones(len(observations), bool), observations
        if self.group_keys is not None and all_groups is not None:
            places = places_in_order(np.array([len(all_groups)]), part.seed)
            return part.holds(places)[all_groups.searchsorted(self.group_keys)], observations
        if self.group_keys is not None:
            return part.holds(places_of_ranks(self.group_keys, part.seed)), observations
        if observations.frequencies is not None:
            copies = part.copies_held(observations.frequencies, int(self.earlier_rows.sum()))
            return copies > 0, replace(observations, frequencies=copies)
        return part.holds(places_of_ranks(self._ranks(), part.seed)), observations

    def _ranks(self) -> np.ndarray:
        """Each row's position within its class, counted from 1."""
        classes = self.observations.classes
        rows = np.bincount(classes, minlength=len(self.earlier_rows))
        shifts = (self.earlier_rows - (rows.cumsum() - rows)).repeat(rows)
        ranks = np.empty(len(classes), np.int64)
        ranks[classes.argsort(kind="stable")] = np.arange(1, len(classes) + 1) + shifts
        return ranks


@dataclass(frozen=True, eq=False)
class BlockMaker:
    """Bins batches as the survey has settled."""

    plan: Plan
    survey: Survey
    reading: TargetReading
    lookups: Mapping[str, BucketCodes]  # For the columns that have one.

    @cached_property
    def tested_columns(self) -> dict[str, Column]:
        return tested_columns(self.survey, self.plan)

    @cached_property
    def stored_columns(self) -> list[str]:
        """Those whose values a block keeps beside their codes."""
        if self.plan.tree is not None:
            return list(self.tested_columns)
        inexact = (Binning.RANGES, Binning.CUTS)
        return [bins.column.name for bins in self.survey.bins if bins.binning in inexact]

    def blocks(self, batches: Iterable[pl.DataFrame], partition: int) -> Iterator[Block]:
        earlier_rows = np.full(self.survey.layout.width, partition * _RANKS_A_PARTITION, np.int64)
        for batch in batches:
            kept = kept_rows(as_table(batch), self.plan.roles, self.plan.family)
            if kept.facts.rows:
                block = self._block(kept, earlier_rows)
                classes = block.observations.classes
                earlier_rows = earlier_rows + np.bincount(classes, minlength=len(earlier_rows))
                yield block

    def _block(self, kept: KeptRows, earlier_rows: np.ndarray) -> Block:
        survey, table = self.survey, kept.table
        if kept.facts.missing_targets or not kept.facts.labels.issubset(survey.layout.classes):
            raise changed_between_scans()
        code_type = np.min_scalar_type(max(survey.sizes, default=1) - 1)
        codes = np.empty((len(survey.bins), table.height), code_type)

        def bin_one(number: int) -> None:
            bins = survey.bins[number]
            codes[number] = self._codes(bins, table.cells(bins.column.name))

        map_in_threads(bin_one, range(len(codes)), codes.size)
        values = {}
        for name in self.stored_columns:
            column = self.tested_columns[name]
            values[name] = Values.read(table.cells(name), column, column.levels)
        group_keys = None
        if kept.groups is not None:
            group_keys = (sortable(kept.groups).hash() // 2).to_numpy().astype(np.int64)
        return Block(codes, Observations.of(kept, self.reading), values, earlier_rows, group_keys)

    def _codes(self, bins: Bins, cells: Cells) -> np.ndarray:
        if bins.binning is Binning.LEVELS:
            return bins.codes(cells)
        ticks, missing = ticks_of(cells)
        if lookup := self.lookups.get(bins.column.name):
            codes = lookup.of(ticks)
            if ticks.dtype.kind == "f" and bins.column.missing_rows:
                missing = np.isnan(ticks)
            if missing is not None:
                np.putmask(codes, missing, bins.size - 1)
            return codes
        codes = bins.codes_of_ticks(ticks, missing)
        if bins.binning is Binning.VALUES:
            is_present = codes < len(bins.highs)
            if (
                is_present.any()
                and (is_present & (bins.highs.take(codes, mode="clip") != ticks)).any()
            ):
                raise changed_between_scans()
        return codes
