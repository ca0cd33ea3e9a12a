"""A table in memory as a source: surveying it, and binning it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from frametree.counting import surveying
from frametree.counting.bins import Bins
from frametree.counting.design_effects import GroupMoments, design_effects
from frametree.counting.memory.binned import BinnedFrame
from frametree.counting.memory.facts import CellFacts, scores_by_group
from frametree.counting.memory.observations import Observations
from frametree.counting.memory.quantiles import bin_by_size
from frametree.counting.memory.roles import KeptRows, kept_rows
from frametree.counting.memory.subsets import FrameSubsets, sortable
from frametree.counting.memory.tally import tally
from frametree.counting.plan import BYTE_BINS, Plan
from frametree.counting.sampling.drawing import SampleRequest
from frametree.counting.sampling.frames import FrameSampler
from frametree.counting.tallies import Tally, TallyRequest
from frametree.frames.tables import Table
from frametree.frames.values import describe_cells
from frametree.threads import map_in_threads


@dataclass(frozen=True)
class FrameSource:
    table: Table

    @property
    def names(self) -> Sequence[str]:
        return self.table.names

    def tally(self, request: TallyRequest) -> Tally:
        return tally(self.table, request)

    def prepare(self, plan: Plan) -> BinnedFrame:
        plan = _with_declared(plan, self.table)
        kept = kept_rows(self.table, plan.roles, plan.family)
        reading = surveying.read_target(kept.facts, kept, plan)
        observations = Observations.of(kept, reading)
        names = sorted(plan.features)
        bins, codes = _bin_features(names, kept, plan)
        survey = replace(surveying.finish_survey(bins, reading), rows_in_memory=kept.table.height)
        group_numbers = None
        if kept.groups is not None:
            group_numbers = _group_numbers(kept.groups)
            sizes = np.bincount(group_numbers, kept.frequencies).astype(np.float64)
            scores = scores_by_group(codes, observations, reading.centre, group_numbers)
            moments = GroupMoments.of(sizes, ((own, squares.sum()) for own, squares in scores))
            survey = replace(survey, grouping=design_effects(moments))
        subsets = FrameSubsets(kept.table, names, observations, group_numbers)
        return BinnedFrame(
            survey, kept.table, codes, subsets, surveying.tested_columns(survey, plan)
        )

    def sampler(self, request: SampleRequest) -> FrameSampler:
        return FrameSampler(self.table, request)

    def close(self) -> None:
        """A binned frame is plain arrays, which need no freeing."""


def _group_numbers(groups: pl.Series) -> np.ndarray:
    """Each row's group, counted from 0 in the order of their values."""
    groups = sortable(groups)
    in_order = groups.unique().sort()  # Far quicker than ranking the rows, above all for text.
    return groups.replace_strict(in_order, pl.int_range(len(in_order), eager=True)).to_numpy()


def _with_declared(plan: Plan, table: Table) -> Plan:
    """Take pandas' word for which columns are categories, and for their order."""
    open_to_it = set(plan.features).difference(plan.cuts)
    declared = {
        name: order
        for name, order in table.declared().items()
        if name in open_to_it and not ((trained := plan.trained(name)) and trained.levels)
    }
    if not declared:
        return plan
    orders = {name: order for name, order in declared.items() if order is not None}
    return replace(plan, declared=frozenset(declared), ordered={**orders, **plan.ordered})


def _bin_features(
    names: Sequence[str], kept: KeptRows, plan: Plan
) -> tuple[list[Bins], np.ndarray]:
    """Each column's bins, and the codes by [column, row]."""
    codes = np.empty((len(names), kept.table.height), np.uint8)
    wider_than_a_byte: dict[int, np.ndarray] = {}

    def bin_one(at: int) -> Bins:
        bins, own = _bin_column(names[at], kept, plan)
        if bins.size <= BYTE_BINS + 1:
            codes[at] = own
        else:
            wider_than_a_byte[at] = own
        return bins

    all_bins = map_in_threads(bin_one, range(len(names)), codes.size)
    if wider_than_a_byte:
        codes = codes.astype(np.min_scalar_type(max(bins.size for bins in all_bins) - 1))
        for at, own in wider_than_a_byte.items():
            codes[at] = own
    return all_bins, codes


def _bin_column(name: str, kept: KeptRows, plan: Plan) -> tuple[Bins, np.ndarray]:
    cells = kept.table.cells(name)
    facts = CellFacts(cells, kept)
    found = describe_cells(name, cells)
    if (trained := plan.trained(name)) and facts.missing_rows() == kept.facts.rows:
        # An empty column has whatever type its library guessed.
        found = trained
        cells = np.full(len(cells), np.nan)
    column = plan.column(found)
    if bins := surveying.settled_bins(column, facts, kept.facts, plan):
        return bins, bins.codes(cells)
    return bin_by_size(column, cells, kept.frequencies, plan)
