"""The whole of a fit: grow within the limits, prune on held-out rows, then by cost-complexity."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Final

import numpy as np

from frametree.counting.measuring import rule_summaries
from frametree.counting.source import CountSource
from frametree.counting.subsets import RowSubset
from frametree.errors import ColumnError
from frametree.learning.criteria import Criterion
from frametree.learning.growing.greedy import Grower
from frametree.learning.limits import Limits
from frametree.learning.pruning import subtrees
from frametree.learning.pruning.complexity import Path, pruning_path, within_one_standard_error
from frametree.learning.pruning.losses import node_losses
from frametree.learning.settings import Settings
from frametree.tree.model import Tree
from frametree.tree.target import Summary, Target

FOLDS: Final = 5
MAX_COUNTS: Final = 100_000_000  # For one node. The search holds several arrays of this size.
_FEWEST_HELD_OUT: Final = 2
Validation = Callable[[Tree], dict[int, Summary]]


@dataclass(frozen=True, eq=False)
class Fit:
    tree: Tree
    limits: Limits
    class_rows: np.ndarray
    alpha: float


@dataclass(frozen=True)
class Learner:
    source: CountSource
    target: Target
    settings: Settings
    validation: Validation | None = None  # Measures a tree on the user's own validation rows.

    def __post_init__(self) -> None:
        survey = self.source.survey
        if (counts := survey.outcome.stat_count * survey.bin_count) > MAX_COUNTS:
            raise ColumnError(
                f"These columns, bins and classes need {counts:,} counts for each node, and the "
                f"limit is {MAX_COUNTS:,}. Lower max_bins, select fewer columns, or group classes."
            )

    @property
    def everything(self) -> RowSubset:
        return RowSubset(self.settings.random_state)

    def fit(self, part: RowSubset | None = None) -> Fit:
        part = part or self.everything
        fit, alpha = self.before_complexity(part), self.settings.ccp_alpha
        if not alpha:
            return fit
        path = self.path(fit.tree)
        if isinstance(alpha, str):
            alpha = self._cross_validated(path, part)
        # At zero nothing is cut, as in scikit-learn.
        branches = path.branches_cut(alpha) if alpha else []
        tree = subtrees.cut(fit.tree, branches, "ccp_alpha", self.settings.criterion)
        return replace(fit, tree=tree, alpha=alpha)

    def path(self, tree: Tree) -> Path:
        criterion = Criterion.named(self.settings.criterion, tree.target)
        return pruning_path(tree, criterion, self.settings.ccp_cost)

    def before_complexity(self, part: RowSubset) -> Fit:
        grower = Grower(self.source, part, self.target, self.settings)
        if self.settings.pruning is None:
            tree = grower.grow()
        elif self.validation is not None:
            tree = grower.grow()
            tree = self._validated(tree, self.validation(tree))
        else:
            tree = self._grown_and_validated(grower, part)
        return Fit(tree, grower.limits, grower.class_rows, 0.0)

    def _grown_and_validated(self, whole: Grower, part: RowSubset) -> Tree:
        """Hold some rows out. The rules' figures are then counted on all the rows."""
        fraction, rows = self.settings.validation_fraction, whole.summary.rows
        held = int(np.ceil(whole.class_rows * fraction - 0.5).sum())
        if min(held, rows - held) < _FEWEST_HELD_OUT:
            raise ColumnError(
                f"With {rows:,} rows (n_samples={rows}), validation_fraction={fraction} holds out "
                f"{held:,} and leaves {rows - held:,}, which is too few. Change the fraction, "
                "pass fit(..., validation=frame), or set pruning=None."
            )
        training, held_out = part.divided(0, fraction)
        grower = Grower(self.source, training, whole.target, self.settings)
        # Leaves keep the size that the limits come to on all the rows.
        grower.limits = replace(whole.limits, root_weight=grower.limits.root_weight)
        grown = grower.grow()
        seen = rule_summaries(self.source, grown, held_out)
        tree = self._validated(grown, seen)
        tree = tree.with_summaries(tree.summaries(rule_summaries(self.source, tree, part)))
        while (index := subtrees.out_of_order(tree, self.settings.monotonic_cst)) is not None:
            tree = subtrees.cut(tree, [index], "monotonic_cst", self.settings.criterion)
        return tree

    def _validated(self, tree: Tree, seen: dict[int, Summary]) -> Tree:
        settings = self.settings
        losses = node_losses(tree, tree.summaries(seen), settings.pruning_loss)
        if settings.pruning == "validation":
            branches = subtrees.unhelpful_splits(tree, losses, settings.lookahead)
        else:
            branches = subtrees.unhelpful_subtrees(tree, losses)
        return subtrees.cut(tree, branches, str(settings.pruning), settings.criterion)

    def _cross_validated(self, path: Path, part: RowSubset) -> float:
        alphas = path.candidates()
        if len(path.tree.nodes) == 1:
            return 0.0
        # The last tree is the root alone, however strong a fold's own first split may be.
        tried, losses = np.append(alphas[:-1], np.finfo(float).max), []
        for training, testing in part.folds(FOLDS):
            tree = self.before_complexity(training).tree
            seen = tree.summaries(self.tested(tree, testing, FOLDS))
            by_node = node_losses(tree, seen, self.settings.pruning_loss)
            # Against the root's loss, so that a fold's own mix of classes adds no spread.
            if by_node[0]:
                losses.append(self.path(tree).total_at(tried, by_node) / by_node[0])
        return float(alphas[within_one_standard_error(losses)]) if len(losses) > 1 else 0.0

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
