"""Making the children of nodes that have been given their splits."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Final

import numpy as np

from frametree.counting.nodes import Remainder
from frametree.counting.source import Region
from frametree.learning.nodes import CountedNodes, NodeBatch, children_of
from frametree.learning.splitting.search import SplitCandidate, SplitSearch
from frametree.targets.sums import ROWS, SumLayout

# After a split that leaves less of a node's mass than this, the rounding in the parent's
# histograms would swamp what is left, so both children are counted.
_LEAST_MASS_TO_SUBTRACT: Final = 1e-6


def divide_counted(
    search: SplitSearch, parents: CountedNodes, candidates: Sequence[SplitCandidate]
) -> NodeBatch:
    """As `divide`, with the larger child of each pair ready to be counted by subtraction."""
    children = divide(search, parents.nodes, candidates)
    return replace(children, remainders=_remainders(search, parents, candidates, children))


def divide(
    search: SplitSearch, nodes: NodeBatch, candidates: Sequence[SplitCandidate]
) -> NodeBatch:
    """The left child and then the right child of each node, not yet counted."""
    layout = search.counter.layout
    stats = _sides(candidates)
    parent_centres = nodes.centres.repeat(2)
    centres = layout.own_centres(stats, parent_centres)
    depths = nodes.depths.repeat(2) + 1
    goes_on = search.limits.may_search(depths, stats[ROWS], layout.purity_of_stats(stats))
    regions = _regions(search, nodes, candidates, goes_on)
    kept_together = search.repeats.kept_together(
        [each.split.column for each in candidates], shares=stats[ROWS] / nodes.rows.repeat(2)
    )
    return NodeBatch(
        paths=[child for path in nodes.paths for child in children_of(path)],
        regions=regions,
        depths=depths,
        centres=centres,
        stats=layout.recentred(stats, parent_centres, centres),
        mean_bounds=_mean_bounds(search, nodes, candidates),
        group_mates=nodes.group_mates.repeat(2) * kept_together,
        remainders=[None] * len(regions),
    )


def is_open(search: SplitSearch, nodes: NodeBatch) -> np.ndarray:
    """Whether each node may be searched, as far as can be told before it is counted."""
    purity = search.counter.layout.purity_of_stats(nodes.stats)
    return search.limits.may_search(nodes.depths, nodes.rows, purity)


def _sides(candidates: Sequence[SplitCandidate]) -> np.ndarray:
    return np.array([side for each in candidates for side in (each.left, each.right)]).T


def side_means(
    layout: SumLayout, nodes: NodeBatch, candidates: Sequence[SplitCandidate]
) -> np.ndarray:
    """By [side, node]: the mean, or the rate of the last class, which monotonic limits are on."""
    return layout.means(_sides(candidates))[-1].reshape(-1, 2).T + nodes.centres


def _regions(
    search: SplitSearch, nodes: NodeBatch, candidates: Sequence[SplitCandidate], goes_on: np.ndarray
) -> list[Region]:
    """Two leaves whose stats are their whole sums are never counted, and keep their parent's."""
    is_needed = goes_on.reshape(-1, 2).any(axis=1) | (not search.counter.layout.whole_numbers)
    needed = np.flatnonzero(is_needed).tolist()
    splits = [(nodes.regions[parent], candidates[parent].split) for parent in needed]
    sides = dict(zip(needed, search.counter.source.divide(splits), strict=True))
    return [
        side
        for parent, region in enumerate(nodes.regions)
        for side in sides.get(parent, (region, region))
    ]


def _mean_bounds(
    search: SplitSearch, nodes: NodeBatch, candidates: Sequence[SplitCandidate]
) -> np.ndarray:
    """Below a monotonic split, no mean may cross the middle of the two sides' means."""
    bounds = nodes.mean_bounds.repeat(2, axis=1)
    if search.limits.directions is None:
        return bounds
    middles = side_means(search.counter.layout, nodes, candidates).mean(axis=0).repeat(2)
    is_higher = np.outer([each.direction for each in candidates], [-1, 1]).ravel()
    least = np.where(is_higher > 0, middles, bounds[0])
    greatest = np.where(is_higher < 0, middles, bounds[1])
    return np.array([least, greatest])


def _remainders(
    search: SplitSearch,
    parents: CountedNodes,
    candidates: Sequence[SplitCandidate],
    children: NodeBatch,
) -> list[Remainder | None]:
    """The larger child of a pair is its parent less the smaller, so only that one is counted."""
    counter = search.counter
    remainders: list[Remainder | None] = [None] * len(children)
    histograms = parents.histograms_to_subtract_from()
    if not histograms:
        return remainders
    rows = children.rows.reshape(-1, 2)
    lefts = 2 * np.arange(len(rows))
    right_is_larger = rows[:, 0] <= rows[:, 1]
    larger = np.where(right_is_larger, lefts + 1, lefts)
    smaller = np.where(right_is_larger, lefts, lefts + 1)

    is_subtracted = is_open(search, children)[larger]
    is_subtracted &= rows.max(axis=1) > counter.rows_worth_subtracting
    if counter.layout.has_deviations:
        masses = search.impurity.masses(parents.sums, parents.nodes.centres)
        gains = np.array([each.gain for each in candidates])
        is_subtracted &= gains <= masses * (1 - _LEAST_MASS_TO_SUBTRACT)

    for parent in is_subtracted.nonzero()[0].tolist():
        remainders[larger[parent]] = Remainder(
            histograms[parent],
            parents.nodes.centres.item(parent),
            children.regions[smaller[parent]],
            children.centres.item(smaller[parent]),
        )
    return remainders
