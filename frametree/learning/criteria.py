"""The impurity of a finished tree's nodes."""

import numpy as np

from frametree.tree.model import Tree


def node_weights_and_masses(tree: Tree, criterion: str) -> tuple[np.ndarray, np.ndarray]:
    """A node's mass is its impurity times its weight."""
    impurity = tree.target.family.impurity(criterion, tree.target.weighted)
    return impurity.weights_and_masses([node.summary for node in tree.nodes])


def importances(tree: Tree, criterion: str) -> np.ndarray:
    """Each column's share of all the impurity that the tree removes."""
    masses = node_weights_and_masses(tree, criterion)[1].tolist()
    gains = dict.fromkeys(tree.column_named, 0.0)
    for index, split in tree.branches():
        left, right = tree.children(index)
        gains[split.column] += max(masses[index] - masses[left] - masses[right], 0.0)
    return np.array(list(gains.values())) / (sum(gains.values()) or 1.0)
