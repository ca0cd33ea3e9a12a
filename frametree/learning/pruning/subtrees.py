"""Cutting a grown tree back. Each function returns a new tree."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from frametree.learning.criteria import node_weights_and_masses
from frametree.tree.model import Node, Stop, Tree
from frametree.tree.splits import InSet, Threshold
from frametree.tree.target import Label


def cut(tree: Tree, branches: Iterable[int], limit: str, criterion: str) -> Tree:
    """Make leaves of some branches, and note the limit that did it."""
    weights, masses = node_weights_and_masses(tree, criterion)
    leaves, end = {}, 0
    for index in sorted(branches):
        if index >= end:
            gain = (masses[index] - masses[list(tree.children(index))].sum()) / weights[index]
            stop = Stop(limit, tree.nodes[index].split, max(float(gain), 0.0))
            leaves[index], end = replace(joined(tree, index), stop=stop), tree.ends[index]
    return tree.collapse(leaves)


def joined(tree: Tree, branch: int) -> Node:
    """One leaf for all below a branch: the lowest number, all comments, a shared override."""
    indices = [at for at in range(branch, tree.ends[branch]) if not tree.nodes[at].split]
    leaves, node = [tree.nodes[at] for at in indices], tree.nodes[branch]
    decision = None
    if any(leaf.decision is not None for leaf in leaves):
        decisions = {tree.prediction(at) for at in indices}
        decision = decisions.pop() if len(decisions) == 1 else None
    comment = " ".join(dict.fromkeys(leaf.comment for leaf in leaves if leaf.comment))
    rule = min(leaf.rule for leaf in leaves)
    return Node(node.summary, None, rule, Stop("merged", node.split), decision, comment)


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
    """The branches whose rules all make one decision."""
    decisions: list[list[Label]] = tree.ascend(
        lambda index: [tree.prediction(index)], lambda _, left, right: left if left == right else []
    )
    return [index for index, _ in tree.branches() if decisions[index]]


def beyond_best(tree: Tree, rules: int, criterion: str) -> list[int]:
    """The branches to cut for the subtree of `rules` leaves that has the least impurity."""
    _, mass = node_weights_and_masses(tree, criterion)
    # best[node][k] is the least mass of a subtree with k + 1 leaves; shares say how many go left.
    shares: dict[int, np.ndarray] = {}

    def join(index: int, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        best = np.full(min(len(left) + len(right), rules), np.inf)
        share = np.zeros(len(best), np.intp)
        best[0] = mass[index]
        fewer, more = (left, right) if len(left) <= len(right) else (right, left)
        for count, own in enumerate(fewer[: len(best) - 1].tolist(), start=1):
            totals = own + more[: len(best) - count]
            better = (totals < best[count : count + len(totals)]).nonzero()[0]
            best[better + count] = totals[better]
            share[better + count] = count if fewer is left else better + 1
        shares[index] = share
        return best

    most = len(tree.ascend(lambda index: mass[index : index + 1], join)[0])
    branches, waiting = [], [(0, most)]
    while waiting:
        index, count = waiting.pop()
        if count > 1:
            left, share = tree.children(index), int(shares[index][count - 1])
            waiting += [(left[0], share), (left[1], count - share)]
        elif tree.nodes[index].split:
            branches.append(index)
    return branches


def out_of_order(tree: Tree, directions: Mapping[str, int]) -> int | None:
    """A branch to cut because the means below it break a monotonic constraint, if there is one."""

    def mean(index: int) -> float:
        return tree.nodes[index].summary.means[-1]

    ends = tree.ascend(
        lambda index: (index, index),
        lambda _, a, b: (min(a[0], b[0], key=mean), max(a[1], b[1], key=mean)),
    )
    for index, split in tree.branches():
        direction = directions.get(split.column, 0)
        if isinstance(split, InSet) and direction:
            direction *= 1 if tree.column_named[split.column].levels[0] in split.levels else -1
        if direction and isinstance(split, Threshold | InSet):
            lower, upper = tree.children(index)[::direction]
            pair = ends[lower][1], ends[upper][0]
            if mean(pair[0]) > mean(pair[1]):
                return tree.parents[max(pair, key=lambda leaf: tree.depths[leaf])]
    return None
