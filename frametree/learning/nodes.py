"""The nodes of a growing tree, side by side along the last axis of arrays that never change.

A node is named by its *path*: 1 for the root, and `2 * path` and `2 * path + 1` for the left and
right children of a node.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Final

import numpy as np

from frametree.counting.filled import FilledBins
from frametree.counting.nodes import NodeCounter, Remainder
from frametree.counting.source import Histograms, Region, Survey
from frametree.targets.sums import ROWS

ROOT: Final = 1


def children_of(path: int) -> tuple[int, int]:
    return 2 * path, 2 * path + 1


def parent_of(path: int) -> int:
    return path // 2


def path_of_copy(path: int, depth: int, number: int, copies: int) -> int:
    """A path that is neither above nor below another copy's: it has a root of its own."""
    root = (1 << copies.bit_length()) + number
    return (root << depth) + path % (1 << depth)


def path_of_original(path: int, depth: int) -> int:
    return (ROOT << depth) + path % (1 << depth)


@dataclass(frozen=True, eq=False)
class NodeBatch:
    paths: Sequence[int]
    regions: Sequence[Region]
    depths: np.ndarray
    centres: np.ndarray
    stats: np.ndarray  # By [stat, node], about `centres`.
    # By [least or greatest, node]: what monotonic columns allow the means below a node to be.
    mean_bounds: np.ndarray
    group_mates: np.ndarray  # The share of the other rows of a row's group that are in its node.
    remainders: Sequence[Remainder | None]

    def __len__(self) -> int:
        return len(self.paths)

    @property
    def rows(self) -> np.ndarray:
        return self.stats[ROWS]

    def take(self, nodes: np.ndarray | slice) -> "NodeBatch":
        """Those at some positions, or where a mask is true."""
        positions = np.arange(len(self))[nodes]
        listed = positions.tolist()
        if listed == list(range(len(self))):
            return self
        return NodeBatch(
            [self.paths[node] for node in listed],
            [self.regions[node] for node in listed],
            self.depths[positions],
            self.centres[positions],
            self.stats[:, positions],
            self.mean_bounds[:, positions],
            self.group_mates[positions],
            [self.remainders[node] for node in listed],
        )

    @staticmethod
    def joined(batches: Sequence["NodeBatch"]) -> "NodeBatch":
        if len(batches) == 1:
            return batches[0]
        return NodeBatch(
            [path for batch in batches for path in batch.paths],
            [region for batch in batches for region in batch.regions],
            np.concatenate([batch.depths for batch in batches]),
            np.concatenate([batch.centres for batch in batches]),
            np.hstack([batch.stats for batch in batches]),
            np.hstack([batch.mean_bounds for batch in batches]),
            np.concatenate([batch.group_mates for batch in batches]),
            [remainder for batch in batches for remainder in batch.remainders],
        )


@dataclass(frozen=True, eq=False)
class CountedNodes:
    """Nodes with their counts, which is all that the search for splits reads."""

    nodes: NodeBatch
    sums: np.ndarray  # By [power, class, node].
    # Of the whole batch that was counted, so that taking some of its nodes copies none of this.
    batch_bins: Histograms | FilledBins
    places_in_batch: np.ndarray | None = None  # None: these nodes are that batch.

    def __len__(self) -> int:
        return len(self.nodes)

    def take(self, nodes: np.ndarray) -> "CountedNodes":
        taken = self.nodes.take(nodes)
        if taken is self.nodes:
            return self
        places = np.arange(len(self)) if self.places_in_batch is None else self.places_in_batch
        return CountedNodes(taken, self.sums[..., nodes], self.batch_bins, places[nodes])

    def filled_bins(self, survey: Survey) -> FilledBins:
        if not isinstance(self.batch_bins, FilledBins):
            return FilledBins.of(self.histograms, survey)
        if self.places_in_batch is None:
            return self.batch_bins
        return self.batch_bins.take(self.places_in_batch)

    @cached_property
    def histograms(self) -> Histograms:
        if isinstance(self.batch_bins, FilledBins):
            return self.filled_bins(self.batch_bins.survey).histograms()
        if self.places_in_batch is None:
            return self.batch_bins
        return self.batch_bins.take(self.places_in_batch, axis=1)

    def histograms_to_subtract_from(self) -> list[np.ndarray]:
        """Each node's, or none at all if the batch had too few rows for subtraction to pay."""
        if isinstance(self.batch_bins, FilledBins):
            return []
        places = range(len(self)) if self.places_in_batch is None else self.places_in_batch
        return [self.batch_bins[:, place] for place in places]


def count_new(
    counter: NodeCounter, regions: Sequence[Region], centres: np.ndarray, paths: Sequence[int]
) -> CountedNodes:
    """Count nodes about which nothing is known yet, such as the root."""
    mean_bounds = np.array([[-np.inf], [np.inf]]).repeat(len(paths), axis=1)
    counts = counter.count(regions, centres)
    depths = np.array([path.bit_length() - 1 for path in paths])
    stats = counter.layout.stats(counts.sums)
    group_mates = np.ones(len(paths))
    remainders = [None] * len(paths)
    nodes = NodeBatch(paths, regions, depths, centres, stats, mean_bounds, group_mates, remainders)
    return CountedNodes(nodes, counts.sums, counts.histograms)


def count(counter: NodeCounter, nodes: NodeBatch) -> CountedNodes:
    """Count nodes that splits have made."""
    bins: Histograms | FilledBins
    if counter.has_few_rows(nodes.rows):
        bins, sums = counter.count_filled(nodes.regions, nodes.centres, nodes.stats)
    else:
        counts = counter.count_children(nodes.regions, nodes.centres, nodes.stats, nodes.remainders)
        bins = counts.histograms
        sums = counts.sums
    # Without remainders, which would keep the parents' histograms alive.
    counted = replace(nodes, stats=counter.layout.stats(sums), remainders=[None] * len(nodes))
    return CountedNodes(counted, sums, bins)
