"""Impurity, and how much of it a split removes.

A node's *mass* is its impurity times its weight. Gains here are in that unit, so they add up.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Final

import numpy as np

from frametree.learning.prices import class_scale
from frametree.targets.sums import ROWS
from frametree.tree.model import Tree
from frametree.tree.target import Summary, Target

_TINY: Final = 1e-300


@dataclass(frozen=True, eq=False)
class Criterion:
    outcome: Any
    entropy: bool = False
    scale: np.ndarray | None = None

    @classmethod
    def named(cls, name: str, target: Target) -> "Criterion":
        outcome = target.family.sum_layout(target.weighted)
        return cls(outcome, name in ("entropy", "log_loss"), class_scale(target))

    def parts(self, stats: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The target's sums and the weight, with class weights and costs applied."""
        sums = stats[self.outcome.target_stats]
        if self.scale is None:
            return sums, stats[self.outcome.weight_stat]
        sums = (sums.T * self.scale).T
        return sums, sums.sum(axis=0)

    def class_mass(self, sums: np.ndarray, weight: np.ndarray) -> np.ndarray:
        if self.entropy:
            return _self_information(weight) - _self_information(sums).sum(axis=0)
        return (sums * (weight - sums)).sum(axis=0) / weight

    def gain(self, left: np.ndarray, whole: np.ndarray) -> np.ndarray:
        (sums, weight), (all_sums, all_weight) = self.parts(left), self.parts(whole)
        if self.entropy:
            right = self.class_mass(all_sums - sums, all_weight - weight)
            return self.class_mass(all_sums, all_weight) - self.class_mass(sums, weight) - right
        share = weight / all_weight
        if len(sums) > 2:
            excess = sums - share * all_sums
            squares = np.einsum("k...,k...->...", excess, excess)
        else:
            # Of two classes, one's excess is the other's shortfall.
            squares = sums[-1] - share * all_sums[-1]
            squares *= squares
            squares *= len(sums)
        share *= all_weight - weight
        squares /= share
        return squares

    def gain_bound(
        self, before: np.ndarray, inside: np.ndarray, whole: np.ndarray, fourth: np.ndarray
    ) -> np.ndarray:
        """No cut with `before` and some of the rows `inside` on its left gains more than this.

        `fourth` is the node's fourth score moment, which limits a numeric target's outliers.
        """
        (sums, weight), (all_sums, all_weight) = self.parts(before), self.parts(whole)
        (own, own_weight), means = self.parts(inside), all_sums / all_weight
        if self.outcome.has_deviations:
            # Hölder's inequality bounds the total size of the bin's deviations.
            size, net = inside[ROWS] ** 0.75 * fourth**0.25, own - own_weight * means
            rise, fall = (size + net) / 2, (size - net) / 2
        else:
            rise, fall = own * (1 - means), (own_weight - own) * means
        excess = sums - weight * means
        squares = np.maximum(excess + rise, fall - excess) ** 2
        if self.entropy:  # Information is at most chi-square.
            squares /= np.maximum(means, _TINY) * math.log(2)
        ends = np.stack([weight, weight + own_weight])
        spread = (ends * (all_weight - ends)).min(axis=0) / all_weight
        bound = np.where(spread > 0, squares.sum(axis=0) / spread, np.inf)
        if self.outcome.has_deviations:
            return bound
        # Nor can the bin's rows do better than add no impurity to either side.
        sides = (sums, weight), (all_sums - sums - own, all_weight - weight - own_weight)
        kept = sum(self.class_mass(s, np.maximum(w, _TINY)) for s, w in sides)
        return np.minimum(bound, self.class_mass(all_sums, all_weight) - kept)

    def weights_and_masses(self, summaries: Sequence[Summary]) -> tuple[np.ndarray, np.ndarray]:
        weights = np.array([summary.weight for summary in summaries])
        if self.outcome.has_deviations:
            return weights, weights * [summary.variance for summary in summaries]
        sums = np.array([summary.means for summary in summaries]) * weights[:, None]
        sums = (sums if self.scale is None else sums * self.scale).T
        weights = sums.sum(axis=0)
        return weights, self.class_mass(sums, weights)


def _self_information(amounts: np.ndarray) -> np.ndarray:
    return amounts * np.log2(np.maximum(amounts, _TINY))


def node_weights_and_masses(tree: Tree, criterion: str) -> tuple[np.ndarray, np.ndarray]:
    summaries = [node.summary for node in tree.nodes]
    return Criterion.named(criterion, tree.target).weights_and_masses(summaries)


def importances(tree: Tree, criterion: str) -> np.ndarray:
    """Each column's share of all the impurity that the tree removes."""
    masses = node_weights_and_masses(tree, criterion)[1].tolist()
    gains = dict.fromkeys(tree.column_named, 0.0)
    for index, split in tree.branches():
        left, right = tree.children(index)
        gains[split.column] += max(masses[index] - masses[left] - masses[right], 0.0)
    return np.array(list(gains.values())) / (sum(gains.values()) or 1.0)
