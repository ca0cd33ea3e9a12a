"""Limits that are meant for a whole table, when the splits are chosen on a sample of it."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Final

import numpy as np

from frametree.learning.limits import in_rows, leaf_rows_of
from frametree.learning.pruning import subtrees
from frametree.learning.settings import Settings
from frametree.targets.summary import Summary
from frametree.tree.model import Tree

# The best split often lies right on the limit for leaves, and half of those would fall short of it
# in the whole table. So in the sample a leaf must be some standard errors larger. Three is safe,
# but costs skill where the limit binds, so smaller margins are tried too.
SAFE_MARGIN: Final = 3.0
BOLDER_MARGINS: Final = (1.5, 0.5)


@dataclass(frozen=True)
class WholeLimits:
    """The limits on rows, as they come out for the whole table."""

    settings: Settings
    rows: int
    leaf_rows: int
    split_rows: int

    @classmethod
    def of(cls, settings: Settings, class_rows: np.ndarray) -> "WholeLimits":
        rows = int(class_rows.sum())
        leaf_rows = leaf_rows_of(settings, rows, class_rows)
        return cls(settings, rows, leaf_rows, max(2, in_rows(settings.min_samples_split, rows)))

    def for_sample(
        self, thinning: float, weights_count_rows: bool, margin: float
    ) -> dict[str, int | float]:
        """Changes of parameters, for a sample whose rows each stand for at most `thinning` rows.

        Where its classes were thinned unevenly, only the weights can tell a leaf's real size.
        """
        # Of n rows, each taken with chance 1/t and counted t times, the variance is n * (t - 1).
        error = math.sqrt(self.leaf_rows * (thinning - 1))
        leaf_rows = self.leaf_rows + min(margin * error, self.leaf_rows / 2)
        by_weight = self.settings.min_weight_fraction_leaf * leaf_rows / self.leaf_rows
        if weights_count_rows:
            by_weight = max(by_weight, leaf_rows / self.rows)
        return {
            "min_samples_leaf": math.ceil(leaf_rows / thinning),
            "min_samples_split": max(2, math.ceil(self.split_rows / thinning)),
            "min_weight_fraction_leaf": min(by_weight, 0.5),
        }

    def enforced(self, tree: Tree) -> Tree:
        """A tree with the whole table's figures, without the splits that break a limit there."""
        settings = self.settings
        least_weight = settings.min_weight_fraction_leaf * tree.nodes[0].summary.weight
        is_broken: dict[str, Callable[[Summary, Summary], bool]] = {
            "min_samples_split": lambda a, b: a.rows + b.rows < self.split_rows,
            "min_samples_leaf": lambda a, b: min(a.rows, b.rows) < self.leaf_rows,
            "min_weight_fraction_leaf": lambda a, b: min(a.weight, b.weight) < least_weight,
        }
        for limit, test in is_broken.items():
            branches = [
                index
                for index, _ in tree.branches()
                if test(*(tree.nodes[child].summary for child in tree.children(index)))
            ]
            tree = subtrees.cut(tree, branches, limit, settings.criterion)
        while (index := subtrees.out_of_order(tree, settings.monotonic_cst)) is not None:
            tree = subtrees.cut(tree, [index], "monotonic_cst", settings.criterion)
        return tree if settings.min_weight_fraction_leaf else _stopped_by_rows(tree)


def _stopped_by_rows(tree: Tree) -> Tree:
    """The limit on weight only stood in for the one on rows, so leaves should name that."""
    nodes = (
        replace(node, stop=replace(node.stop, limit="min_samples_leaf"))
        if node.stop and node.stop.limit == "min_weight_fraction_leaf"
        else node
        for node in tree.nodes
    )
    return replace(tree, nodes=tuple(nodes))
