"""The whole of a fit: grow within the limits, prune on held-out rows, then by cost-complexity."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Final

import numpy as np

from frametree.counting.measuring import rule_summaries
from frametree.counting.source import CountSource
from frametree.counting.subsets import RowSubset
from frametree.errors import ColumnError
from frametree.learning.growing import strategy
from frametree.learning.growing.assembling import assemble
from frametree.learning.growing.root import Start, count_root
from frametree.learning.limits import Limits
from frametree.learning.nodes import ROOT
from frametree.learning.pruning import subtrees
from frametree.learning.pruning.complexity import PruningPath, TestedPath, best_alpha, pruning_path
from frametree.learning.scans import ScanCosts
from frametree.learning.settings import Settings
from frametree.targets.summary import Summary
from frametree.tree.model import Tree
from frametree.tree.target import Target

FOLDS: Final = 5
MAX_COUNTS: Final = 100_000_000  # For one node. The search holds several arrays of this size.
_FEWEST_HELD_OUT: Final = 2

Validation = Callable[[Tree], dict[int, Summary]]


@dataclass(frozen=True, eq=False)
class Fit:
    tree: Tree
    limits: Limits
    class_rows: np.ndarray
    alpha: float = 0.0


@dataclass(frozen=True)
class Learner:
    source: CountSource
    target: Target
    settings: Settings
    validation: Validation | None = None  # Measures a tree on the user's own validation rows.

    def __post_init__(self) -> None:
        survey = self.source.survey
        if (counts := survey.layout.stat_count * survey.bin_count) > MAX_COUNTS:
            raise ColumnError(
                f"These columns, bins and classes need {counts:,} counts for each node, and the "
                f"limit is {MAX_COUNTS:,}. Lower max_bins, select fewer columns, or group classes."
            )

    @property
    def everything(self) -> RowSubset:
        return RowSubset(self.settings.random_state)

    def fit(self, subset: RowSubset | None = None) -> Fit:
        subset = subset or self.everything
        return self.pruned_by_alpha(self.before_complexity(subset), subset)

    def pruned_by_alpha(self, fit: Fit, subset: RowSubset) -> Fit:
        alpha = self.settings.ccp_alpha
        if not alpha:
            return fit
        path = self.path(fit.tree)
        if isinstance(alpha, str):
            alpha = best_alpha(path, self._folds_for_alpha(subset))
        return replace(fit, tree=path.pruned(alpha), alpha=alpha)

    def path(self, tree: Tree) -> PruningPath:
        return pruning_path(tree, self.settings.criterion, self.settings.ccp_cost)

    def before_complexity(self, subset: RowSubset) -> Fit:
        return self.pruned_on_held_out(self.unpruned(subset), subset)

    def unpruned(self, subset: RowSubset) -> Fit:
        """Grown on the rows that are not held out. Both kinds of `pruning` grow the same tree."""
        whole = count_root(self.source, subset, self.target, self.settings)
        if self.settings.pruning is None or self.validation is not None:
            return self._grown(whole)
        fraction = self.settings.validation_fraction
        _check_enough_to_hold_out(whole.class_rows, fraction)
        training, _ = subset.divided(0, fraction)
        start = count_root(self.source, training, whole.target, self.settings)
        # Leaves keep the size that the limits come to on all the rows.
        limits = replace(whole.search.limits, root_weight=start.search.limits.root_weight)
        grown = self._grown(replace(start, search=replace(start.search, limits=limits)))
        return replace(grown, class_rows=whole.class_rows)

    def _grown(self, start: Start) -> Fit:
        most_leaves = self.settings.max_leaf_nodes
        budget = None if most_leaves is None else most_leaves - 1
        growth = strategy.grow(start.search, start.root, budget)
        (nodes,) = assemble(start.search, growth, [ROOT])
        columns = start.columns({node.split.column for node in nodes if node.split})
        return Fit(Tree(columns, start.target, tuple(nodes)), growth.limits, start.class_rows)

    def pruned_on_held_out(self, grown: Fit, subset: RowSubset) -> Fit:
        """If they were held out of the `subset`, the figures are then counted on all of it."""
        if self.settings.pruning is None:
            return grown
        if self.validation is not None:
            return replace(grown, tree=self._validated(grown.tree, self.validation(grown.tree)))
        _, held_out = subset.divided(0, self.settings.validation_fraction)
        tree = self._validated(grown.tree, rule_summaries(self.source, grown.tree, held_out))
        tree = tree.with_summaries(tree.summaries(rule_summaries(self.source, tree, subset)))
        while (index := subtrees.out_of_order(tree, self.settings.monotonic_cst)) is not None:
            tree = subtrees.cut(tree, [index], "monotonic_cst", self.settings.criterion)
        return replace(grown, tree=tree)

    def _losses(self, tree: Tree, seen: dict[int, Summary]) -> np.ndarray:
        """What it would cost, in the rows `seen`, to end the tree at each node."""
        trained = [node.summary for node in tree.nodes]
        return tree.target.family.losses(trained, tree.summaries(seen), self.settings.pruning_loss)

    def _validated(self, tree: Tree, seen: dict[int, Summary]) -> Tree:
        settings = self.settings
        losses = self._losses(tree, seen)
        if settings.pruning == "validation":
            branches = subtrees.unhelpful_splits(tree, losses, in_pairs=settings.looks_ahead)
        else:
            branches = subtrees.unhelpful_subtrees(tree, losses)
        return subtrees.cut(tree, branches, str(settings.pruning), settings.criterion)

    def _folds_for_alpha(self, subset: RowSubset) -> Iterator[TestedPath]:
        for training, testing in subset.folds(FOLDS):
            yield self.tested_path(self.path(self.before_complexity(training).tree), testing, FOLDS)

    def tested_path(self, path: PruningPath, fold: RowSubset, folds: int) -> TestedPath:
        return TestedPath(path, self._losses(path.tree, self.tested(path.tree, fold, folds)))

    def tested(self, tree: Tree, fold: RowSubset, folds: int) -> dict[int, Summary]:
        """What the rules hold in the fold that the tree was fitted without."""
        seen = rule_summaries(self.source, tree, fold)
        held = sum(summary.rows for summary in seen.values())
        rows = held + tree.nodes[0].summary.rows
        if not held or rows < _FEWEST_HELD_OUT * folds:
            raise ColumnError(
                f"{rows:,} rows (n_samples={rows}) are too few for {folds} folds, each with its "
                "share of every class. Bring more rows, or do without cross-validation."
            )
        return seen


def most_scans(settings: Settings, costs: ScanCosts) -> dict[str, int]:
    """What `Learner.fit` can cost, by purpose."""
    scans = strategy.most_scans(settings, costs)
    if costs.needs_totals:
        scans["total the rules"] = 1
    if settings.pruning is not None:
        # A second root, the held-out rows, and then all the rows.
        scans["prune on held-out rows"] = costs.to_count + 2
    if settings.ccp_alpha == "cv":
        scans["cross-validate alpha"] = FOLDS * (sum(scans.values()) + 1)
    return {purpose: count for purpose, count in scans.items() if count}


def _check_enough_to_hold_out(class_rows: np.ndarray, fraction: float) -> None:
    rows = int(class_rows.sum())
    held = int(np.ceil(class_rows * fraction - 0.5).sum())
    if min(held, rows - held) < _FEWEST_HELD_OUT:
        raise ColumnError(
            f"With {rows:,} rows (n_samples={rows}), validation_fraction={fraction} holds out "
            f"{held:,} and leaves {rows - held:,}, which is too few. Change the fraction, "
            "pass fit(..., validation=frame), or set pruning=None."
        )
