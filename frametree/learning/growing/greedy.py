"""Growing a tree from counts, a level at a time.

Each level's nodes are counted, searched and divided in batches, and their children make the next
level. With a budget of splits, those known so far are ranked best-first after each level, and only
those within the budget go on: later ones can push a split out of the budget, but never back in.
"""

import heapq
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from frametree.learning.growing.dividing import divide_counted, is_open
from frametree.learning.limits import Limits
from frametree.learning.nodes import CountedNodes, NodeBatch, children_of, count, parent_of
from frametree.learning.scans import ScanCosts
from frametree.learning.settings import Settings
from frametree.learning.splitting.search import SplitCandidate, SplitSearch
from frametree.tree.model import Stop


@dataclass(frozen=True, eq=False)
class Growth:
    """What was found below some nodes, by path."""

    splits: Mapping[int, SplitCandidate]  # Every split that was made, though some were undone.
    stops: Mapping[int, Stop]  # Why a node that was searched is a leaf. It undoes any split.
    ends: Sequence[NodeBatch]  # The nodes that were never divided.
    limits: Limits  # With the floor on gain that the finished tree came to.

    def is_branch(self, path: int) -> bool:
        return path in self.splits and path not in self.stops

    @property
    def branches(self) -> list[int]:
        return list(filter(self.is_branch, self.splits))

    def splits_below(self, roots: Sequence[int]) -> list[int]:
        """The paths of the splits at and below some nodes, parents before their children."""
        found = [path for path in roots if path in self.splits]
        for path in found:
            found += [child for child in children_of(path) if child in self.splits]
        return found


@dataclass(frozen=True, eq=False)
class _Step:
    """What became of one batch of nodes."""

    splits: dict[int, SplitCandidate]
    stops: dict[int, Stop]
    ends: list[NodeBatch]
    children: list[NodeBatch]


def grow(
    search: SplitSearch,
    start: CountedNodes,
    budget: int | None = None,
    explained: float = 0.0,
    rivals: Sequence[Sequence[int]] = (),
) -> Growth:
    """Grow below the `start` nodes, with at most `budget` splits among them all.

    `explained` is the gain of any splits above them. If the nodes belong to several `rivals`, each
    of those lists of paths has the whole budget to itself.
    """
    search = search.once_explained(explained)
    splits: dict[int, SplitCandidate] = {}
    stops: dict[int, Stop] = {}
    ends: list[NodeBatch] = []
    steps = [_split_batch(search, start)]
    while steps:
        for step in steps:
            splits |= step.splits
            stops |= step.stops
            ends += step.ends
        children = [batch for step in steps for batch in step.children]
        if not children:
            break
        level = NodeBatch.joined(children)
        goes_on = is_open(search, level)
        kept: Collection[int] = splits
        if budget is not None:
            ranked = [_best_first(splits, roots, budget) for roots in rivals or [start.nodes.paths]]
            kept = {path for within, _ in ranked for path in within}
            beyond = [path for _, next_best in ranked for path in next_best if path not in stops]
            stops |= {path: splits[path].as_stop("max_leaf_nodes") for path in beyond}
            goes_on &= [parent_of(path) in kept for path in level.paths]
        if search.limits.highest_decrease is not None:
            search = search.once_explained(explained + sum(splits[path].gain for path in kept))
        ends.append(_without_parents(level.take(~goes_on)))
        steps = _split_level(search, level.take(goes_on))

    return _without_weak_splits(Growth(splits, stops, ends, search.limits))


def _without_weak_splits(growth: Growth) -> Growth:
    """Undo the splits that an automatic floor has since risen above, unless they lead to others."""
    if growth.limits.highest_decrease is None:
        return growth
    floor = growth.limits.impurity_decrease * growth.limits.root_weight
    stops = dict(growth.stops)
    growth = replace(growth, stops=stops)
    weak = [path for path, candidate in growth.splits.items() if candidate.gain < floor]
    for path in sorted(weak, reverse=True):  # Children before their parents.
        if not any(map(growth.is_branch, children_of(path))):
            stops[path] = growth.splits[path].as_stop("min_impurity_decrease")
    return growth


def most_scans(settings: Settings, costs: ScanCosts) -> dict[str, int]:
    """What `grow` can cost, by purpose."""
    return {
        "count each level": settings.deepest * costs.to_count,
        "place each level's thresholds": settings.deepest * (costs.to_score + costs.to_refine),
    }


def _without_parents(nodes: NodeBatch) -> NodeBatch:
    return replace(nodes, remainders=[None] * len(nodes))


def _split_level(search: SplitSearch, level: NodeBatch) -> list[_Step]:
    def count_and_split(batch: slice) -> _Step:
        return _split_batch(search, count(search.counter, level.take(batch)))

    return search.counter.in_batches(count_and_split, level.rows)


def _split_batch(search: SplitSearch, counted: CountedNodes) -> _Step:
    nodes = counted.nodes
    # Counting may have shown that a node is pure.
    purity = search.counter.layout.purity(counted.sums)
    is_searched = search.limits.may_search(nodes.depths, nodes.rows, purity)
    splits: dict[int, SplitCandidate] = {}
    stops: dict[int, Stop] = {}
    if is_searched.any():
        found = search.best_splits(counted.take(is_searched))
        for node, best in zip(is_searched.nonzero()[0].tolist(), found, strict=True):
            if isinstance(best, Stop):
                stops[nodes.paths[node]] = best
            elif best.limit is None:
                splits[nodes.paths[node]] = best
            else:
                stops[nodes.paths[node]] = best.as_stop(best.limit)

    is_split = np.array([path in splits for path in nodes.paths])
    children = []
    if splits:
        candidates = [splits[path] for path in nodes.paths if path in splits]
        children = [divide_counted(search, counted.take(is_split), candidates)]
    return _Step(splits, stops, [nodes.take(~is_split)], children)


def _best_first(
    splits: Mapping[int, SplitCandidate], roots: Sequence[int], budget: int
) -> tuple[set[int], list[int]]:
    """The splits within the budget, and those that would have come next."""

    def entry(path: int) -> tuple[float, int]:
        # Eleven digits, so that the order in which floats were added cannot break a tie.
        return -float(f"{splits[path].gain:.10e}"), path

    waiting = sorted(entry(path) for path in roots if path in splits)
    kept: set[int] = set()
    while waiting and len(kept) < budget:
        _, path = heapq.heappop(waiting)
        kept.add(path)
        for child in children_of(path):
            if child in splits:
                heapq.heappush(waiting, entry(child))
    return kept, [path for _, path in waiting]
