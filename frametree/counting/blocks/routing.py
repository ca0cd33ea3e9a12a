"""Finding the rows of some regions in one block, which remembers nothing between scans."""

from dataclasses import dataclass
from typing import Final

import numpy as np

from frametree.counting.bins import as_ticks
from frametree.counting.blocks.block import Block
from frametree.counting.memory.counter import RowCounter
from frametree.counting.source import Survey
from frametree.counting.subsets import RowSubset
from frametree.frames.columns import Cut, restate_cut
from frametree.tree.model import Tree
from frametree.tree.routing.sides import Values
from frametree.tree.splits import Split, Threshold

# Comparing a whole column costs about this many times less for each row than picking rows out.
_PICKING_COST: Final = 16


@dataclass(frozen=True, eq=False)
class Routes:
    survey: Survey
    tree: Tree  # Its rule `n` is region `n`.
    region_count: int
    part: RowSubset
    all_groups: np.ndarray | None

    def divided_bins(self) -> dict[str, list[int]]:
        """For each column that is tested, the bins whose rows a threshold may send both ways."""
        cuts: dict[str, list[Cut]] = {name: [] for name in self.tree.column_named}
        for _, split in self.tree.branches():
            if isinstance(split, Threshold):
                cuts[split.column].append(split.cut)
        divided: dict[str, list[int]] = {name: [] for name in cuts}
        for bins in self.survey.bins:
            if own := cuts.get(bins.column.name):
                trained = self.tree.column_named[bins.column.name]
                ticks = [restate_cut(cut, trained, bins.column) for cut in own]
                codes = bins.codes_of_ticks(as_ticks(ticks, bins.column), None)
                divided[trained.name] = np.unique(codes).tolist()
        return divided

    def follow(self, block: Block) -> tuple[RowCounter, list[np.ndarray]]:
        """The block's counter, and each region's rows."""
        tree = self.tree
        is_in_part, observations = block.subset(self.part, self.all_groups)
        columns = {c.name: block.values_of(c.name, self.survey) for c in tree.columns}
        regions = [np.empty(0, np.intp)] * self.region_count
        waiting = [(0, is_in_part)]  # A node's rows are a mask while they are many, then numbers.
        while waiting:
            index, rows = waiting.pop()
            node = tree.nodes[index]
            if node.split is not None:
                sides = _divided(rows, columns[node.split.column], node.split)
                waiting += zip(tree.children(index), sides, strict=True)
            elif node.rule < self.region_count:
                regions[node.rule] = rows.nonzero()[0] if rows.dtype == bool else rows
        return RowCounter(self.survey, block.codes, observations), regions


def _divided(rows: np.ndarray, values: Values, split: Split) -> tuple[np.ndarray, np.ndarray]:
    if rows.dtype == bool:
        if np.count_nonzero(rows) * _PICKING_COST > len(rows):
            left = values.goes_left(split, slice(None)) & rows
            return left, rows ^ left
        rows = rows.nonzero()[0]
    is_left = values.goes_left(split, rows)
    return rows.compress(is_left), rows.compress(~is_left)
