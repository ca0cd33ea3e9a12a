"""Looking for the best whole tree, and not only the best next split.

Each node at the top tries its next-best splits too, and one promoted from the level below, with a
rollout below each. The few that lead to the best subtrees are kept, and their children try other
splits in turn. All that has been grown is then pruned to the best subtree, so that a budget of
rules goes to the side that makes most of it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Final

from frametree.learning.copies import Copies, side_by_side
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
_GAIN_OF_A_BLIND_SPLIT: Final = 0.1  # Of its whole subtree's.


def is_small(search: SplitSearch, start: CountedNodes) -> bool:
    return start.nodes.rows.sum() * len(search.counter.survey.bins) <= _MOST_CELLS_FOR_WIDE


def widths_for(search: SplitSearch, start: CountedNodes) -> Sequence[Width]:
    return _WIDE if is_small(search, start) else _NARROW


def widen(
    search: SplitSearch,
    objective: Objective,
    start: CountedNodes,
    growth: Growth,
    widths: Sequence[Width],
) -> Growth:
    """Subtrees below the `start` nodes, with at least the merit of their `growth` so far."""
    # Every alternative is held to one floor on gain, whatever it is grown beside.
    settled = replace(search, limits=search.limits.settled())
    so_far = [(growth, path) for path in start.nodes.paths]
    found = _best_subtrees(settled, objective, start, so_far, widths)
    return as_growth(search, start.nodes, objective.shared_among(found))


def most_scans(settings: Settings, costs: ScanCosts) -> int:
    to_place = costs.to_score + costs.to_refine
    scans = 0
    for depth, width in reversed(list(enumerate(_WIDE[: settings.deepest - 1]))):
        for_a_rollout = (settings.deepest - depth - 1) * (costs.to_count + to_place)
        below_the_kept = width.kept * (costs.to_count + scans)
        scans = (width.tried + 1) * (1 + to_place + for_a_rollout) + below_the_kept
    return scans


def _best_subtrees(
    search: SplitSearch,
    objective: Objective,
    nodes: CountedNodes,
    so_far: Sequence[tuple[Growth, int]],
    widths: Sequence[Width],
) -> list[BySize]:
    """For each node, given the growth that has been found below it, and its path in that."""
    width, *narrower = widths
    subtrees: list[list[Subtree]] = []
    rollouts: list[list[Rollout]] = []
    for growth, path in so_far:
        ((leaf, *branches),) = objective.prunings(growth, [path])
        subtrees.append([leaf, *branches])
        rollouts.append([Rollout(growth.splits[path], growth, path, branches)] if branches else [])

    # Whatever is found below here is the luckiest of this level's tries, and of those above.
    strict = search.one_of(width.tried)

    def try_out(rounds: Sequence[Mapping[int, SplitCandidate]]) -> None:
        for copies in side_by_side(search.counter, nodes, rounds):
            for copy, rollout in roll_out(strict, objective, copies.nodes, copies.tried).items():
                subtrees[copies.originals[copy]] += rollout.subtrees
                rollouts[copies.originals[copy]].append(rollout)

    greedy_rollouts = {node: own[0] for node, own in enumerate(rollouts) if own}
    others = runners_up(search, nodes, width.tried - 1, width.spacing)
    try_out([*others, promoted(search, nodes, greedy_rollouts)])
    leaders = {node: best_first(own, objective)[0] for node, own in enumerate(rollouts) if own}
    pairs = {node: leader for node, leader in leaders.items() if _hid_a_pair(leader)}
    try_out([promoted(search, nodes, pairs)])

    # With only one split left for the two sides, greedy growth has found the best already.
    if narrower and (objective.budget is None or objective.budget > 2):
        ranked = [best_first(own, objective) for own in rollouts]
        rounds = [
            {node: own[place] for node, own in enumerate(ranked) if place < len(own)}
            for place in range(width.kept)
        ]
        for kept in side_by_side(search.counter, nodes, rounds):
            widened = _widened_below(strict, objective, kept, narrower)
            for node, wider in zip(kept.originals, widened, strict=True):
                subtrees[node] += wider
    return [objective.best_of(own) for own in subtrees]


def _hid_a_pair(rollout: Rollout) -> bool:
    """Whether a split matters mostly with the next, so that its own threshold may be far off."""
    return rollout.candidate.gain < _GAIN_OF_A_BLIND_SPLIT * rollout.merit


def _widened_below(
    search: SplitSearch, objective: Objective, kept: Copies[Rollout], widths: Sequence[Width]
) -> list[list[Subtree]]:
    """The subtrees of each kept rollout, once its two children have tried other splits."""
    paths = kept.nodes.nodes.paths
    so_far = {
        child: (rollout.growth, child_in_growth)
        for path, rollout in zip(paths, kept.tried.values(), strict=True)
        for child, child_in_growth in zip(children_of(path), children_of(rollout.path), strict=True)
    }
    candidates = {copy: rollout.candidate for copy, rollout in kept.tried.items()}
    widened: dict[int, BySize] = {}
    if (children := open_children(search, kept.nodes, candidates)) is not None:
        own = [so_far[child] for child in children.nodes.paths]
        found = _best_subtrees(search, objective.below, children, own, widths)
        widened = dict(zip(children.nodes.paths, found, strict=True))

    def side(child: int) -> BySize:
        growth, path = so_far[child]
        return widened.get(child) or objective.below.prunings(growth, [path])[0]

    return [
        objective.joined(candidate, *map(side, children_of(path)))
        for path, candidate in zip(paths, candidates.values(), strict=True)
    ]
