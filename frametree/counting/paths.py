"""Regions of rows that are not in memory. Each is named by the splits that lead to it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Final

import numpy as np

from frametree.counting.source import Counts
from frametree.counting.subsets import RowSubset
from frametree.frames.columns import Column
from frametree.tree.model import Node, Tree
from frametree.tree.splits import Split
from frametree.tree.target import Summary, Target

_UNCOUNTED: Final = Summary(0, 0.0, (), 0.0)


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Path:
    part: RowSubset
    parent: "Path | None" = None
    split: Split | None = None  # Of the parent.
    left: bool = True


class ScannedRows:
    """What the sources that pay a scan for each count have in common."""

    in_memory = False

    def root(self, part: RowSubset) -> Path:
        return Path(part)

    def divide(self, splits: Sequence[tuple[Path, Split]]) -> list[tuple[Path, Path]]:
        return [
            (Path(path.part, path, split, True), Path(path.part, path, split, False))
            for path, split in splits
        ]

    def count(self, regions: Sequence[Path], centres: np.ndarray, binned: int) -> Counts:
        raise NotImplementedError

    def totals(self, regions: Sequence[Path], centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.count(regions, centres, 0).sums, centres


def routing_tree(regions: Sequence[Path], columns: Mapping[str, Column]) -> Tree:
    """A tree whose rule `n` is region `n`. Higher rules take the rows that are in no region."""
    numbers = {path: number for number, path in enumerate(regions)}
    splits: dict[Path | None, Split | None] = {}
    children: dict[tuple[Path | None, bool], Path] = {}
    for region in regions:
        path: Path | None = region
        while path is not None and (path.parent, path.left) not in children:
            children[path.parent, path.left], splits[path.parent] = path, path.split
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
    return Tree(tuple(columns.values()), Target(""), tuple(nodes))
