"""Judging a split by what greedy growth finds below it, which is called a *rollout*."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cmp_to_key

import numpy as np

from frametree.learning.growing import greedy
from frametree.learning.growing.choosing import Objective, Subtree
from frametree.learning.growing.dividing import divide_counted, is_open, side_means
from frametree.learning.growing.greedy import Growth
from frametree.learning.nodes import CountedNodes, children_of, count
from frametree.learning.splitting.scoring import breaks_constraints
from frametree.learning.splitting.search import SplitCandidate, SplitSearch, quietly
from frametree.targets.sums import ROWS
from frametree.tree.splits import Split


@dataclass(frozen=True, eq=False)
class Rollout:
    candidate: SplitCandidate
    growth: Growth  # It holds the candidate's children.
    path: int  # Of the candidate's node, in that growth.
    subtrees: list[Subtree]  # Those that start with the candidate, and that the limits allow.

    @property
    def merit(self) -> float:
        return max(subtree.merit for subtree in self.subtrees)


def roll_out(
    search: SplitSearch,
    objective: Objective,
    parents: CountedNodes,
    candidates: Mapping[int, SplitCandidate],
    one_level: bool = False,
) -> dict[int, Rollout]:
    """Grow below one candidate of each of some nodes. Those that lead nowhere are left out."""
    if not one_level and not search.limits.settings.lookahead:
        # Only `lookahead` lets a split gain less than the user has asked of each.
        meets = search.limits.meets_given_floors
        candidates = {n: c for n, c in candidates.items() if meets(c.gain, c.gain_within)}
    paths = [parents.nodes.paths[node] for node in candidates]
    growth = Growth({}, {}, [], search.limits)
    if (children := open_children(search, parents, candidates)) is not None:
        # With no budget left, the children's splits are still found, and only growth stops there.
        budget = 0 if one_level else objective.below.budget
        growth = greedy.grow(search, children, budget, rivals=list(map(children_of, paths)))
    sides = objective.below.prunings(growth, [side for path in paths for side in children_of(path)])
    rollouts = {}
    for at, (node, candidate) in enumerate(candidates.items()):
        if subtrees := objective.joined(candidate, sides[2 * at], sides[2 * at + 1]):
            rollouts[node] = Rollout(candidate, growth, paths[at], subtrees)
    return rollouts


def open_children(
    search: SplitSearch, parents: CountedNodes, candidates: Mapping[int, SplitCandidate]
) -> CountedNodes | None:
    """Of one candidate of each of some nodes, the children that may be searched, counted."""
    if not candidates:
        return None
    divided = parents.take(np.array(list(candidates)))
    children = divide_counted(search, divided, list(candidates.values()))
    children = children.take(is_open(search, children))
    if not len(children):
        return None
    counted = count(search.counter, children)
    purity = search.counter.layout.purity(counted.sums)
    counted = counted.take(search.limits.may_search(children.depths, children.rows, purity))
    return counted if len(counted) else None


def best_first(rollouts: Iterable[Rollout], objective: Objective) -> list[Rollout]:
    """Of those that tie, the one that was tried first."""

    def compare(one: Rollout, other: Rollout) -> int:
        if abs(one.merit - other.merit) <= objective.tolerance:
            return 0
        return -1 if one.merit > other.merit else 1

    return sorted(rollouts, key=cmp_to_key(compare))


def promoted(
    search: SplitSearch, parents: CountedNodes, rollouts: Mapping[int, Rollout]
) -> dict[int, SplitCandidate]:
    """For each node, the best split of its rollout's two children, tried on the whole node.

    Where two columns matter only together, nothing guides the threshold of the first. That of the
    second is sharp, and once it comes first, the other's can be found in the same way.
    """
    found = {}
    for node, rollout in rollouts.items():
        children = children_of(rollout.path)
        below = [rollout.growth.splits[path] for path in children if path in rollout.growth.splits]
        if below:
            to_tie = max(each.gain for each in below) * (1 - 1e-9)
            found[node] = next(each for each in below if each.gain >= to_tie)
    splits = {node: each.split for node, each in found.items()}
    directions = {node: each.direction for node, each in found.items()}
    return {
        # It took both searches to find it.
        node: replace(
            candidate,
            gain_by_chance=found[node].gain_by_chance + rollouts[node].candidate.gain_by_chance,
        )
        for node, candidate in on_trial(search, parents, splits, directions).items()
    }


@quietly
def on_trial(
    search: SplitSearch,
    parents: CountedNodes,
    splits: Mapping[int, Split],
    directions: Mapping[int, int],
) -> dict[int, SplitCandidate]:
    """Given splits of some nodes, as candidates that can stand only above a split that passes.

    Those that the limits on leaves do not allow are left out.
    """
    if not splits:
        return {}
    nodes = parents.nodes.take(np.array(list(splits)))
    sides = search.counter.source.divide(list(zip(nodes.regions, splits.values(), strict=True)))
    left = search.counter.stats([side for side, _ in sides], nodes.centres)
    right = nodes.stats - left
    gains = search.impurity.gain(left, nodes.stats, nodes.centres)
    weights = search.impurity.weights(nodes.stats)
    candidates = [
        SplitCandidate(
            split,
            left[:, at],
            right[:, at],
            gain=max(gains.item(at), 0.0),
            gain_within=max(gains.item(at), 0.0) / weights.item(at),
            gain_by_chance=0.0,
            p_value=None,
            direction=directions.get(node, 0),
            limit="significance",
        )
        for at, (node, split) in enumerate(splits.items())
    ]
    is_allowed = np.isfinite(gains) & (np.minimum(left, right)[ROWS] >= search.limits.leaf_rows)
    is_allowed &= ~breaks_constraints(
        side_means(search.counter.layout, nodes, candidates),
        nodes.mean_bounds,
        np.array([each.direction for each in candidates]),
    )
    triples = zip(splits, candidates, is_allowed, strict=True)
    return {node: candidate for node, candidate, allowed in triples if allowed}
