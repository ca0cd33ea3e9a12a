"""Cost-complexity pruning: the order in which branches stop paying for their leaves.

The method is that of Breiman, Friedman, Olshen and Stone (1984). A branch's *strength* is the cost
that its subtree saves for each leaf that it adds, and *alpha* is the price of a leaf.
"""

import heapq
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from frametree.learning.criteria import node_weights_and_masses
from frametree.learning.pruning.subtrees import cut
from frametree.tree.model import Tree


@dataclass(frozen=True, eq=False)
class PruningPath:
    tree: Tree
    criterion: str
    # After each cut of the weakest link, starting with none: its alpha, and the leaves' cost.
    alphas: np.ndarray
    costs: np.ndarray
    ends_at: np.ndarray  # For each node, the least alpha at which the tree ends there or above.

    def pruned(self, alpha: float, limit: str = "ccp_alpha") -> Tree:
        """At zero nothing is cut, as in scikit-learn."""
        if not alpha:
            return self.tree
        branches = [index for index, _ in self.tree.branches() if self.ends_at[index] <= alpha]
        return cut(self.tree, branches, limit, self.criterion)

    def total_at(self, alphas: np.ndarray, by_node: np.ndarray) -> np.ndarray:
        """For each of some sorted alphas, the sum of `by_node` over that tree's leaves."""
        # A node is a leaf from its own `ends_at` until its parent's.
        until = np.full(len(by_node), np.inf)
        until[list(self.tree.parents)] = self.ends_at[list(self.tree.parents.values())]
        entering = np.bincount(alphas.searchsorted(self.ends_at), by_node, len(alphas) + 1)
        leaving = np.bincount(alphas.searchsorted(until), by_node, len(alphas) + 1)
        return (entering - leaving).cumsum()[:-1]

    def candidates(self) -> np.ndarray:
        """An alpha for each tree on the path, in the geometric middle of its span."""
        alphas = np.unique(np.maximum(self.alphas, 0.0))
        return np.append(np.sqrt(alphas[:-1] * alphas[1:]), alphas[-1])


@dataclass(frozen=True, eq=False)
class TestedPath:
    """Of a tree that was grown without one fold."""

    path: PruningPath
    losses: np.ndarray  # What it would cost, in that fold, to end the tree at each node.


def pruning_path(tree: Tree, criterion: str, cost: str) -> PruningPath:
    """Costs are shares of the root's weight, as in scikit-learn."""
    weights, node_costs = node_weights_and_masses(tree, criterion)
    if cost == "error":
        summaries = [node.summary for node in tree.nodes]
        node_costs = tree.target.family.losses(summaries, summaries, "error")
    as_leaf = (node_costs / weights[0]).tolist()
    as_subtree = tree.ascend(lambda index: as_leaf[index], lambda _, left, right: left + right)
    leaves = tree.ascend(lambda _: 1, lambda _, left, right: left + right)

    def strength(index: int) -> float:
        return (as_leaf[index] - as_subtree[index]) / (leaves[index] - 1)

    waiting = [(strength(index), index) for index, _ in tree.branches()]
    heapq.heapify(waiting)
    ends_at = np.where([bool(node.split) for node in tree.nodes], np.inf, -np.inf)
    alphas = [0.0]
    costs = [as_subtree[0]]
    while waiting:
        when_queued, index = heapq.heappop(waiting)
        if ends_at[index] < np.inf:
            continue
        # A cut below a branch can only strengthen it, so a stale entry is simply put back.
        if (now := strength(index)) > when_queued:
            heapq.heappush(waiting, (now, index))
            continue
        alpha = max(alphas[-1], now)
        subtree = ends_at[index : tree.ends[index]]
        np.minimum(subtree, alpha, out=subtree)
        added_cost = as_leaf[index] - as_subtree[index]
        removed_leaves = leaves[index] - 1
        above: int | None = index
        while above is not None:
            as_subtree[above] += added_cost
            leaves[above] -= removed_leaves
            above = tree.parents.get(above)
        alphas.append(alpha)
        costs.append(as_subtree[0])
    return PruningPath(tree, criterion, np.array(alphas), np.array(costs), ends_at)


def best_alpha(path: PruningPath, folds: Iterable[TestedPath]) -> float:
    """The alpha of the smallest tree on the `path` that does as well as the best in the `folds`."""
    if len(path.tree.nodes) == 1:
        return 0.0
    alphas = path.candidates()
    # The last tree is the root alone, however strong a fold's own first split may be.
    tried = np.append(alphas[:-1], np.finfo(float).max)
    # Against the root's loss, so that a fold's own mix of classes adds no spread.
    losses = [
        fold.path.total_at(tried, fold.losses) / fold.losses[0] for fold in folds if fold.losses[0]
    ]
    return float(alphas[within_one_standard_error(losses)]) if len(losses) > 1 else 0.0


def within_one_standard_error(losses: Sequence[np.ndarray]) -> int:
    """Given each fold's losses from the largest tree to the smallest, the last that is as good."""
    mean = np.mean(losses, axis=0)
    best = int(mean.argmin())
    error = np.std([fold[best] for fold in losses], ddof=1) / np.sqrt(len(losses))
    return int((mean <= (mean[best] + error) * (1 + 1e-9)).nonzero()[0][-1])
