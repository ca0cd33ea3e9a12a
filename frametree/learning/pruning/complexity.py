"""Cost-complexity pruning: the order in which branches stop paying for their leaves."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from frametree.learning.criteria import Criterion
from frametree.learning.pruning.losses import node_losses
from frametree.tree.model import Tree


@dataclass(frozen=True, eq=False)
class Path:
    tree: Tree
    # After each cut of the weakest link, starting with none: its alpha, and the leaves' cost.
    alphas: np.ndarray
    costs: np.ndarray
    ends_at: np.ndarray  # For each node, the least alpha at which the tree ends there or above.

    def branches_cut(self, alpha: float) -> list[int]:
        return [index for index, _ in self.tree.branches() if self.ends_at[index] <= alpha]

    def total_at(self, alphas: np.ndarray, by_node: np.ndarray) -> np.ndarray:
        """For each of some sorted alphas, the sum of `by_node` over that tree's leaves."""
        until = np.full(len(by_node), np.inf)
        until[list(self.tree.parents)] = self.ends_at[list(self.tree.parents.values())]
        size = len(alphas) + 1
        enters, leaves = (alphas.searchsorted(ends) for ends in (self.ends_at, until))
        return (np.bincount(enters, by_node, size) - np.bincount(leaves, by_node, size)).cumsum()[
            :-1
        ]

    def candidates(self) -> np.ndarray:
        """An alpha for each tree on the path, in the geometric middle of its span."""
        alphas = np.unique(np.maximum(self.alphas, 0.0))
        return np.append(np.sqrt(alphas[:-1] * alphas[1:]), alphas[-1])


def pruning_path(tree: Tree, criterion: Criterion, cost: str) -> Path:
    """Costs are shares of the root's weight, as in scikit-learn."""
    summaries = [node.summary for node in tree.nodes]
    weights, own = criterion.weights_and_masses(summaries)
    if cost == "error":
        own = node_losses(tree, summaries, "error")
    own = (own / weights[0]).tolist()
    below = tree.ascend(lambda index: own[index], lambda _, left, right: left + right)
    leaves = tree.ascend(lambda _: 1, lambda _, left, right: left + right)

    def strength(index: int) -> float:
        return (own[index] - below[index]) / (leaves[index] - 1)

    waiting = [(strength(index), index) for index, _ in tree.branches()]
    heapq.heapify(waiting)
    ends_at = np.where([bool(node.split) for node in tree.nodes], np.inf, -np.inf)
    alphas, costs, reached = [0.0], [below[0]], 0.0
    while waiting:
        alpha, index = heapq.heappop(waiting)
        if ends_at[index] < np.inf:
            continue
        # A cut below a branch can only strengthen it, so a stale entry is simply put back.
        if (now := strength(index)) > alpha:
            heapq.heappush(waiting, (now, index))
            continue
        reached = max(reached, now)
        subtree = ends_at[index : tree.ends[index]]
        np.minimum(subtree, reached, out=subtree)
        added, removed = own[index] - below[index], leaves[index] - 1
        above: int | None = index
        while above is not None:
            below[above] += added
            leaves[above] -= removed
            above = tree.parents.get(above)
        alphas.append(reached)
        costs.append(below[0])
    return Path(tree, np.array(alphas), np.array(costs), ends_at)


def within_one_standard_error(losses: Sequence[np.ndarray]) -> int:
    """Given each fold's losses from the largest tree to the smallest, the last that is as good."""
    mean = np.mean(losses, axis=0)
    best = int(mean.argmin())
    error = np.std([fold[best] for fold in losses], ddof=1) / np.sqrt(len(losses))
    return int((mean <= (mean[best] + error) * (1 + 1e-9)).nonzero()[0][-1])
