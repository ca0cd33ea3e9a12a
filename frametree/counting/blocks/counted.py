"""Counting rows that have been binned into blocks. Each call adds up the answers of the blocks."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Final

import numpy as np
import polars as pl

from frametree.counting.blocks.block import Block
from frametree.counting.blocks.contents import GatheredStretches, Opening
from frametree.counting.blocks.groups import GroupSums
from frametree.counting.blocks.protocols import Answer, Batches, Blocks, Needs
from frametree.counting.blocks.routing import Routes
from frametree.counting.blocks.survey import StreamFacts, settle
from frametree.counting.design_effects import design_effects
from frametree.counting.paths import ScannedRows, SplitPath, routing_tree
from frametree.counting.plan import Plan
from frametree.counting.preview import Preview, most_scans_for_fences
from frametree.counting.source import BinContents, Counts, Survey, WideBins, changed_between_scans
from frametree.frames.columns import Column
from frametree.threads import map_in_threads

_MOST_BLOCKS_AT_ONCE: Final = 8  # Each holds its own histograms until they are added up.


@dataclass(eq=False)
class BlockRows(ScannedRows):
    survey: Survey
    blocks: Blocks
    tested_columns: Mapping[str, Column]
    exact: bool
    all_groups: np.ndarray | None = None  # Their keys, if there are few.

    @classmethod
    def of(
        cls, batches: Batches, facts: StreamFacts, plan: Plan, columns: list[Column]
    ) -> "BlockRows":
        """Settle the bins from the facts of a first pass, and bin the rows in a second."""
        maker = settle(facts, batches, plan, columns)
        blocks = batches.binned(maker.blocks)
        if blocks.rows != facts.roles.kept_rows:
            raise changed_between_scans()
        if plan.roles.groups is None:
            return cls(maker.survey, blocks, maker.tested_columns, plan.exact)
        sums = blocks.reduce(partial(_sum_groups, maker.survey), Needs(every_code=True), "groups")
        survey = replace(maker.survey, grouping=design_effects(sums.moments()))
        return cls(survey, blocks, maker.tested_columns, plan.exact, sums.all_keys)

    def _routes(self, regions: Sequence[SplitPath]) -> Routes:
        tree = routing_tree(regions, self.tested_columns)
        return Routes(self.survey, tree, len(regions), regions[0].part, self.all_groups)

    def count(self, regions: Sequence[SplitPath], centres: np.ndarray, binned: int) -> Counts:
        if not regions:
            return _no_counts(self.survey, 0, 0)
        routes = self._routes(regions)
        work = partial(_count, routes, centres, binned)
        return self.blocks.reduce(work, Needs(routes.divided_bins(), binned > 0), "counting")

    def open_bins(
        self, regions: Sequence[SplitPath], centres: np.ndarray, wide_bins: Mapping[int, WideBins]
    ) -> dict[int, BinContents]:
        routes = self._routes(regions)
        openings = [
            Opening(column, self.survey.bins[column], own, centres[own.regions], self.exact)
            for column, own in wide_bins.items()
        ]
        bins = routes.divided_bins()
        for opening in openings:
            name = opening.bins.column.name
            bins[name] = sorted({*bins.get(name, ()), *opening.wide_bins.codes.tolist()})
        work = partial(_open, routes, openings)
        gathered = self.blocks.reduce(work, Needs(bins), "placing thresholds")
        return {
            column: gathered.stretches(column).joined(self.survey.layout) for column in wide_bins
        }


def block_preview(plan: Plan, queries: Mapping[str, str]) -> Preview:
    """The survey reads the rows, may count categories again, bins the rows, and sums any groups."""
    scans = 3 if plan.roles.groups is None else 4
    return Preview(scans + most_scans_for_fences(plan), 1, queries)


def _add_up(answer: Callable[[Block], Answer], blocks: Iterable[Block], total: Answer) -> Answer:
    """A block for each thread at a time, added in their own order so that every run is the same."""
    waiting = iter(blocks)
    while some := list(islice(waiting, min(pl.thread_pool_size(), _MOST_BLOCKS_AT_ONCE))):
        for own in map_in_threads(answer, some, sum(block.codes.size for block in some)):
            total += own
    return total


def _sum_groups(survey: Survey, blocks: Iterable[Block]) -> GroupSums:
    answer = partial(GroupSums.of, centre=survey.centre)
    return _add_up(answer, blocks, GroupSums.none(len(survey.bins)))


def _no_counts(survey: Survey, regions: int, binned: int) -> Counts:
    layout = survey.layout
    return Counts(
        np.zeros((layout.stat_count, binned, survey.bin_count)),
        np.zeros((len(layout.powers), layout.width, regions)),
    )


def _count(routes: Routes, centres: np.ndarray, binned: int, blocks: Iterable[Block]) -> Counts:
    def answer(block: Block) -> Counts:
        counter, regions = routes.follow(block)
        return counter.count(regions, centres, binned)

    return _add_up(answer, blocks, _no_counts(routes.survey, routes.region_count, binned))


def _open(
    routes: Routes, openings: Sequence[Opening], blocks: Iterable[Block]
) -> GatheredStretches:
    def answer(block: Block) -> GatheredStretches:
        counter, regions = routes.follow(block)
        frames = {}
        for opening in openings:
            ticks = block.values[opening.bins.column.name].array
            frames[opening.column] = [opening.rows_inside(counter, regions, ticks)]
        return GatheredStretches(frames)

    nothing = GatheredStretches({opening.column: [] for opening in openings})
    return _add_up(answer, blocks, nothing).grouped()
