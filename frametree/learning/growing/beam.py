"""Looking for the best whole tree, and not only the best next split.

Each node at the top tries its next-best splits too, and one promoted from the level below, with a
rollout below each. The few that lead to the best subtrees are kept, and their children try other
splits in turn. All that has been grown is then pruned to the best subtree, so that a budget of
rules goes to the side that makes most of it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Final

from frametree.learning.growing.choosing import BySize, Objective, Subtree, as_growth
from frametree.learning.growing.greedy import Growth
from frametree.learning.growing.rollouts import (
    Rollout,
    best_first,
    open_children,
    promoted,
    roll_out,
)
from frametree.learning.nodes import CountedNodes, children_of
from frametree.learning.scans import ScanCosts
from frametree.learning.settings import Settings
from frametree.learning.splitting.alternatives import runners_up
from frametree.learning.splitting.search import SplitCandidate, SplitSearch


@dataclass(frozen=True)
class Width:
    """Of the beam at one level."""

    tried: int  # Splits of each node, the greedy one among them.
    kept: int  # Of those, the ones whose children try other splits too.
    spacing: float = 0.12  # The least share of a node's rows between two splits on one column.


# From the root down. A beam wider than the first found no better trees on held-out rows. The second
# holds a large table's fit to about ten times the greedy one.
_WIDE: Final = (Width(16, 3), Width(6, 1), Width(2, 0))
_NARROW: Final = (Width(8, 2), Width(3, 1), Width(2, 0))
_MOST_CELLS_FOR_WIDE: Final = 2_000_000  # Rows times columns.


def widths_for(search: SplitSearch, start: CountedNodes) -> Sequence[Width]:
    cells = start.nodes.rows.sum() * len(search.counter.survey.bins)
    return _WIDE if cells <= _MOST_CELLS_FOR_WIDE else _NARROW


def widen(
    search: SplitSearch,
    objective: Objective,
    start: CountedNodes,
    growth: Growth,
    widths: Sequence[Width],
) -> Growth:
    """Subtrees below the `start` nodes, with at least the merit of their `growth` so far."""
    found = _best_subtrees(search, objective, start, [growth] * len(start), widths)
    return as_growth(search, start.nodes, objective.shared_among(found))


def most_scans(settings: Settings, costs: ScanCosts) -> int:
    to_place = costs.to_score + costs.to_refine
    scans = 0
    for depth, width in reversed(list(enumerate(_WIDE[: settings.deepest - 1]))):
        for_a_rollout = (settings.deepest - depth - 1) * (costs.to_count + to_place)
        below_the_kept = width.kept * (costs.to_count + scans)
        scans = width.tried * (1 + to_place + for_a_rollout) + below_the_kept
    return scans


def _best_subtrees(
    search: SplitSearch,
    objective: Objective,
    nodes: CountedNodes,
    growths: Sequence[Growth],
    widths: Sequence[Width],
) -> list[BySize]:
    """For each node, given a growth that holds what has been found below it so far."""
    width, *narrower = widths
    subtrees: list[list[Subtree]] = []
    rollouts: list[list[Rollout]] = []
    for path, growth in zip(nodes.nodes.paths, growths, strict=True):
        ((leaf, *branches),) = objective.prunings(growth, [path])
        subtrees.append([leaf, *branches])
        rollouts.append([Rollout(growth.splits[path], growth, branches)] if branches else [])

    # Whatever is found below here is the luckiest of this level's tries, and of those above.
    strict = search.one_of(width.tried)

    def try_out(candidates: Mapping[int, SplitCandidate]) -> None:
        for node, rollout in roll_out(strict, objective, nodes, candidates).items():
            subtrees[node] += rollout.subtrees
            rollouts[node].append(rollout)

    for candidates in runners_up(search, nodes, width.tried - 1, width.spacing):
        try_out(candidates)
    leaders = {node: best_first(own, objective)[0] for node, own in enumerate(rollouts) if own}
    try_out(promoted(search, nodes, leaders))

    # With only one split left for the two sides, greedy growth has found the best already.
    if narrower and (objective.budget is None or objective.budget > 2):
        ranked = [best_first(own, objective) for own in rollouts]
        for place in range(min(width.kept, max(map(len, ranked)))):
            kept = {node: own[place] for node, own in enumerate(ranked) if place < len(own)}
            for node, wider in _widened_below(strict, objective, nodes, kept, narrower).items():
                subtrees[node] += wider
    return [objective.best_of(own) for own in subtrees]


def _widened_below(
    search: SplitSearch,
    objective: Objective,
    nodes: CountedNodes,
    kept: Mapping[int, Rollout],
    widths: Sequence[Width],
) -> dict[int, list[Subtree]]:
    """By node, the subtrees of its kept rollout once the two children have tried other splits."""
    children = open_children(search, nodes, {node: each.candidate for node, each in kept.items()})
    if children is None:
        return {}
    growths = {
        child: rollout.growth
        for node, rollout in kept.items()
        for child in children_of(nodes.nodes.paths[node])
    }
    paths = children.nodes.paths
    found = _best_subtrees(search, objective.below, children, [growths[p] for p in paths], widths)
    widened = dict(zip(paths, found, strict=True))

    def side(path: int) -> BySize:
        return widened.get(path) or objective.below.prunings(growths[path], [path])[0]

    return {
        node: objective.joined(rollout.candidate, *map(side, children_of(nodes.nodes.paths[node])))
        for node, rollout in kept.items()
    }
