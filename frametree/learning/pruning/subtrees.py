"""Cutting a grown tree back. Each function returns a new tree."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from frametree.errors import ParameterError
from frametree.learning.criteria import node_weights_and_masses
from frametree.learning.pruning.joining import joined, protected_branches, what_would_be_lost
from frametree.targets.summary import Label
from frametree.tree.model import Stop, Tree
from frametree.tree.overrides import collapsed
from frametree.tree.splits import InSet, Split, Threshold


def cut(tree: Tree, branches: Iterable[int], limit: str, criterion: str) -> Tree:
    """Make leaves of some branches, and note the limit that did it."""
    weights, masses = node_weights_and_masses(tree, criterion)
    leaves = {}
    end = 0
    for index in sorted(branches):
        if index >= end:
            decrease = masses[index] - masses[list(tree.children(index))].sum()
            gain = decrease / weights[index] if weights[index] else 0.0
            stop = Stop(limit, tree.nodes[index].split, max(float(gain), 0.0))
            leaves[index] = replace(joined(tree, index), stop=stop)
            end = tree.ends[index]
    return collapsed(tree, leaves)


def _lower(loss: float, than: float) -> bool:
    return loss < than * (1 - 1e-12)


def unhelpful_splits(tree: Tree, losses: np.ndarray, in_pairs: bool) -> list[int]:
    """The branches whose own split does not lower the loss.

    With `in_pairs`, a split also stands if it does so together with the splits just below it.
    """

    def after(index: int) -> float:
        return sum(losses[child] for child in tree.children(index))

    def at_best(index: int) -> float:
        return min(losses[index], after(index)) if tree.nodes[index].split else losses[index]

    return [
        index
        for index, _ in tree.branches()
        if not _lower(
            sum(map(at_best, tree.children(index))) if in_pairs else after(index), losses[index]
        )
    ]


def unhelpful_subtrees(tree: Tree, losses: np.ndarray) -> list[int]:
    """From the bottom up, the branches that do no better than a leaf: reduced-error pruning."""
    branches = []

    def join(index: int, left: float, right: float) -> float:
        if _lower(left + right, losses[index]):
            return left + right
        branches.append(index)
        return float(losses[index])

    tree.ascend(lambda index: float(losses[index]), join)
    return branches


def unanimous(tree: Tree) -> list[int]:
    """The branches whose rules all have one prediction and one action."""
    decisions: list[tuple[Label, str | None] | None] = tree.ascend(
        lambda index: (tree.prediction(index), tree.nodes[index].action),
        lambda _, left, right: left if left == right else None,
    )
    return [index for index, _ in tree.branches() if decisions[index]]


def beyond_best(tree: Tree, rules: int, criterion: str) -> list[int]:
    """The branches to cut for the subtree of `rules` leaves that has the least impurity.

    Only subtrees that lose no override or action count.
    """
    _, mass = node_weights_and_masses(tree, criterion)
    protected = protected_branches(tree)
    least, shares = _best_subtrees(tree, mass, protected, rules)
    if np.isinf(least[-1]):
        every_size, _ = _best_subtrees(tree, mass, protected, len(tree.leaves))
        possible = rules + 1 + int(np.isfinite(every_size[rules:]).argmax())
        deepest_first = sorted(protected, key=lambda index: (-tree.depths[index], index))
        raise ParameterError(
            f"This tree cannot be pruned to {rules}: {what_would_be_lost(tree, deepest_first)}. "
            f"As it is, it can be pruned to {possible} rules."
        )
    branches = []
    waiting = [(0, len(least))]
    while waiting:
        index, count = waiting.pop()
        if count > 1:
            left, right = tree.children(index)
            on_the_left = int(shares[index][count - 1])
            waiting += [(left, on_the_left), (right, count - on_the_left)]
        elif tree.nodes[index].split:
            branches.append(index)
    return branches


def _best_subtrees(
    tree: Tree, mass: np.ndarray, protected: set[int], most: int
) -> tuple[np.ndarray, dict[int, np.ndarray]]:
    """By dynamic programming, the least mass of a subtree with 1, 2 and up to `most` leaves.

    With it comes, for each branch and each of those sizes, how many of the leaves are on its left.
    """
    shares: dict[int, np.ndarray] = {}

    def join(index: int, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        best = np.full(min(len(left) + len(right), most), np.inf)
        share = np.zeros(len(best), np.intp)
        best[0] = np.inf if index in protected else mass[index]
        fewer, more = (left, right) if len(left) <= len(right) else (right, left)
        for count, own in enumerate(fewer[: len(best) - 1].tolist(), start=1):
            totals = own + more[: len(best) - count]
            better = (totals < best[count : count + len(totals)]).nonzero()[0]
            best[better + count] = totals[better]
            share[better + count] = count if fewer is left else better + 1
        shares[index] = share
        return best

    return tree.ascend(lambda index: mass[index : index + 1], join)[0], shares


def direction_of(tree: Tree, split: Split, directions: Mapping[str, int]) -> int:
    """1 if the right side's mean must not be the lower, -1 if the left's, and else 0."""
    direction = directions.get(split.column, 0)
    if isinstance(split, InSet) and direction:
        has_lowest = tree.column_named[split.column].levels[0] in split.levels
        return direction if has_lowest else -direction
    return direction if isinstance(split, Threshold) else 0


def out_of_order(tree: Tree, directions: Mapping[str, int]) -> int | None:
    """A branch to cut because the means below it break a monotonic constraint, if there is one."""

    def mean(index: int) -> float:
        return tree.nodes[index].summary.means[-1]

    ends = tree.ascend(
        lambda index: (index, index),
        lambda _, a, b: (min(a[0], b[0], key=mean), max(a[1], b[1], key=mean)),
    )
    for index, split in tree.branches():
        if direction := direction_of(tree, split, directions):
            lower, upper = tree.children(index)[::direction]
            pair = ends[lower][1], ends[upper][0]
            if mean(pair[0]) > mean(pair[1]):
                return tree.parents[max(pair, key=lambda leaf: tree.depths[leaf])]
    return None
