"""Regions of rows that are not in memory. Each is named by the splits that lead to it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Final

import numpy as np

from frametree.counting.source import Counts, Region
from frametree.counting.subsets import RowSubset
from frametree.frames.columns import Column
from frametree.targets.summary import Summary
from frametree.tree.model import Node, Tree
from frametree.tree.splits import Split
from frametree.tree.target import Target

_UNCOUNTED: Final = Summary(0, 0.0, (), 0.0)


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class SplitPath(Region):
    part: RowSubset
    parent: "SplitPath | None" = None
    split: Split | None = None  # Of the parent.
    is_left: bool = True


class ScannedRows(ABC):
    """What the sources that pay a scan for each count have in common."""

    in_memory = False

    def root(self, part: RowSubset) -> SplitPath:
        return SplitPath(part)

    def divide(
        self, splits: Sequence[tuple[SplitPath, Split]]
    ) -> list[tuple[SplitPath, SplitPath]]:
        return [
            (SplitPath(path.part, path, split, True), SplitPath(path.part, path, split, False))
            for path, split in splits
        ]

    @abstractmethod
    def count(self, regions: Sequence[SplitPath], centres: np.ndarray, binned: int) -> Counts:
        """Sums for every region, and histograms for the first `binned` of them."""

    def totals(
        self, regions: Sequence[SplitPath], centres: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        return self.count(regions, centres, 0).sums, centres


def routing_tree(regions: Sequence[SplitPath], columns: Mapping[str, Column]) -> Tree:
    """A tree whose rule `n` is region `n`. Higher rules take the rows that are in no region."""
    numbers = {path: number for number, path in enumerate(regions)}
    splits: dict[SplitPath | None, Split | None] = {}
    children: dict[tuple[SplitPath | None, bool], SplitPath] = {}
    for region in regions:
        path: SplitPath | None = region
        while path is not None and (path.parent, path.is_left) not in children:
            children[path.parent, path.is_left] = path
            splits[path.parent] = path.split
            path = path.parent
    nodes: list[Node] = []
    waiting = [children.get((None, True))]
    while waiting:
        path = waiting.pop()
        if path is None:
            nodes.append(Node(_UNCOUNTED, rule=len(regions) + len(nodes)))
        elif path in numbers:
            nodes.append(Node(_UNCOUNTED, rule=numbers[path]))
        else:
            nodes.append(Node(_UNCOUNTED, splits[path]))
            waiting += [children.get((path, False)), children.get((path, True))]
    tested = dict.fromkeys(node.split.column for node in nodes if node.split)
    return Tree(tuple(columns[name] for name in tested), Target(""), tuple(nodes))
