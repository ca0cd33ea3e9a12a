"""What it would cost to end the tree at each node, in training rows or in held-out ones."""

from collections.abc import Sequence

import numpy as np

from frametree.learning.prices import class_scale
from frametree.tree.model import Tree
from frametree.tree.target import Summary


def node_losses(tree: Tree, rows: Sequence[Summary], loss: str) -> np.ndarray:
    """Each node's total loss on `rows`, which has a summary for each node.

    Class weights and costs count as they do in splits. A numeric target's loss is squared error.
    """
    target, trained = tree.target, [node.summary for node in tree.nodes]
    pairs = list(zip(trained, rows, strict=True))
    if not target.classes:
        return np.array([seen.squared_error(own.means) for own, seen in pairs])
    amounts = np.array([seen.means for seen in rows]) * [[seen.weight] for seen in rows]
    rates = np.array([own.means for own in trained])
    if loss == "error":
        prices = np.array(target.prices) if target.prices else 1 - np.eye(len(target.classes))
        expected = rates @ prices
        called = (expected <= expected.min(axis=1, keepdims=True) * (1 + 1e-12)).argmax(axis=1)
        return (amounts * prices.T[called]).sum(axis=1)
    if (scale := class_scale(target)) is not None:
        amounts, rates = amounts * scale, rates * scale
        rates /= rates.sum(axis=1, keepdims=True)
    return (amounts * (1 - 2 * rates + (rates**2).sum(axis=1, keepdims=True))).sum(axis=1)
