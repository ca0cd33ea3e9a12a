"""The methods that fit a tree and cut it back."""

import math
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any, Final, Self, Unpack

from sklearn.utils import Bunch

from frametree.counting.measuring import measure
from frametree.counting.plan import Plan
from frametree.counting.source import CountSource, Survey, changed_between_scans, with_collations
from frametree.errors import ColumnError, ParameterError, listing, warn
from frametree.estimators.fitted import FittedTree, Model
from frametree.estimators.inputs import (
    Labelled,
    RoleArguments,
    check_has_columns,
    labelled,
    labelled_as_fitted,
    later_rows,
)
from frametree.estimators.parameters import checked, plan_of, settings_of, whole
from frametree.estimators.sampling import SampledRows, naming_the_sample, rows_to_split
from frametree.learning.fitting import FOLDS, Fit, Learner
from frametree.learning.pruning import subtrees
from frametree.reports.diagnostics.stops import REASONS
from frametree.targets.summary import Summary
from frametree.tree.model import MAX_DEPTH, EditKind, Tree
from frametree.tree.splits import InSet
from frametree.tree.target import Target

NO_LIMITS: Final = {
    "max_depth": None,
    "min_samples_leaf": 1,
    "min_impurity_decrease": 0.0,
    "significance": None,
}
_IF_WEIGHTS_ARE_COUNTS: Final = (
    " Sample weights count each row once: if they say how many rows each stands for, pass them "
    "as frequency=."
)


class Training(FittedTree):
    @classmethod
    def cart(cls, **params: Any) -> Self:
        """The textbook tree: exact cuts, and no limit that `params` does not set.

        Args:
            params: Any of the estimator's parameters.

        >>> from frametree import FrameTreeClassifier
        >>> FrameTreeClassifier.cart(max_depth=2).fit(loans, "Status").get_n_leaves()
        4
        """
        return cls(**{**NO_LIMITS, "max_bins": None, **params})

    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        validation: Any = None,
        *,
        features: Sequence[str] | None = None,
        groups: Any = None,
        frequency: Any = None,
        exposure: Any = None,
        amounts: Sequence[str] | None = None,
    ) -> Self:
        """Learn the tree. If that fails, an earlier fit stays as it was.

        Args:
            X: A Polars or pandas frame, Arrow table, NumPy array, `LazyFrame`, `SqlTable` or
                Spark frame. Every column that has no other role is learned from.
            y: The target: a column's name, or one value for each row.
            sample_weight: Likewise. Only relative size matters, and zero leaves a row out.
            validation: For `pruning`, rows to judge by in place of `validation_fraction`: a table
                with the target in it, or a pair `(X, y)`.
            features: The names of the only columns to learn from.
            groups: A column's name or values, such as a customer's number. Rows of one group are
                not independent: the significance test allows for that, and held-out rows and
                folds keep each group whole.
            frequency: A column's name or values: how many rows each row stands for. The tree and
                its figures are those of the expanded table.
            exposure: A column's name or values, for `criterion="poisson"`. The target is then a
                count, and each rule predicts its rate for one unit of exposure.
            amounts: The names of columns to total for each rule, and by class. They may also be
                features, and never change the tree.

        >>> from frametree import FrameTreeClassifier
        >>> FrameTreeClassifier(min_samples_leaf=0.02).fit(loans, "Status").min_samples_leaf_
        90
        """
        parameters = self._checked()
        rows = self._training_rows(
            X,
            y,
            sample_weight,
            features=features,
            groups=groups,
            frequency=frequency,
            exposure=exposure,
            amounts=amounts,
        )
        to_split = rows_to_split(rows, parameters, by_class=not self._numeric)
        with closing(rows.source), naming_the_sample(to_split):
            learner = learner_for(parameters, to_split)
            if validation is not None:
                learner = self._with_validation(learner, validation, rows)
            _check_enough_groups(learner, rows)
            fit = learner.fit()
        if isinstance(to_split, SampledRows):
            fit = to_split.best_in_full(fit, learner, parameters)
        else:
            fit = replace(fit, tree=_with_true_figures(fit.tree, rows, learner.source.survey))
        _warn_of_surprises(fit, parameters)
        resolved = {
            "min_samples_leaf": fit.limits.leaf_rows,
            "min_samples_split": fit.limits.split_rows,
            "min_impurity_decrease": float(fit.limits.impurity_decrease),
            "ccp_alpha": float(fit.alpha),
        }
        tree = with_collations(rows.source, fit.tree)
        return self._adopt(Model(_finished(tree, rows), parameters, resolved, rows.named))

    def _checked(self, **changes: Any) -> dict[str, Any]:
        return checked(self.get_params(deep=False) | changes, self._numeric)

    def _training_rows(
        self, X: Any, y: Any, sample_weight: Any, **roles: Unpack[RoleArguments]
    ) -> Labelled:
        if y is None:
            raise ParameterError(
                f"{type(self).__name__} requires y to be passed, but the target y is None. "
                "Name the target column, as in fit(data, 'status'), or pass its values."
            )
        rows = labelled(X, y, sample_weight, **roles)
        if not rows.features:
            # scikit-learn's tools look for these words.
            shape = getattr(X, "shape", ("n",))[0], 0
            raise ColumnError(
                f"Found 0 feature(s) (shape={shape}) while a minimum of 1 is required. "
                "Pass some columns to learn from, beside the target."
            )
        return rows

    def _rows_to_split(
        self, X: Any, y: Any, sample_weight: Any, **roles: Unpack[RoleArguments]
    ) -> Labelled:
        """For the calls that fit trees only to learn about them."""
        model: Model | None = vars(self).get("_model")
        if model is not None and model.named and y is not None:
            rows = labelled_as_fitted(model.tree, X, y, sample_weight, **roles)
        else:
            rows = self._training_rows(X, y, sample_weight, **roles)
        return rows_to_split(rows, self._checked(), by_class=not self._numeric)

    def _with_validation(self, learner: Learner, validation: Any, rows: Labelled) -> Learner:
        if learner.settings.pruning is None:
            raise ParameterError(
                "validation= is used only for pruning. Set pruning='validation' or "
                "pruning='reduced_error', or leave it out."
            )
        columns = tuple(bins.column for bins in learner.source.survey.bins)
        bare = _finished(Tree(columns, rows.remembered(learner.target), ()), rows, numbered=False)
        held = later_rows(
            validation, bare, rows.named, type(self).__name__, need_target=True, for_figures=False
        )
        check_has_columns(held, rows.features, "validation")

        def measured(tree: Tree) -> dict[int, Summary]:
            return dict(measure(held.source, tree, held.roles).by_rule)

        return replace(learner, validation=measured)

    def cost_complexity_pruning_path(
        self, X: Any, y: Any = None, sample_weight: Any = None, **roles: Unpack[RoleArguments]
    ) -> Any:
        """The `ccp_alphas` at which the tree shrinks, and its leaves' total `impurities` at each.

        Args:
            X: The training rows, as for `fit`.
            y: The target, as for `fit`.
            sample_weight: The weights, as for `fit`.
            roles: `features`, `groups`, `frequency`, `exposure` and `amounts`, as for `fit`.
                A fitted estimator keeps its own columns, weights and roles unless others are given.

        >>> path = tree.cost_complexity_pruning_path(loans, "Status")
        >>> path.ccp_alphas[0].item(), path.impurities[-1].round(3).item()
        (0.0, 0.405)
        """
        learner = learner_for(self._checked(), self._rows_to_split(X, y, sample_weight, **roles))
        path = learner.path(learner.before_complexity(learner.everything).tree)
        return Bunch(ccp_alphas=path.alphas, impurities=path.costs)

    def prune(self, rules: int) -> Self:
        """A new estimator with the best subtree that has this many rules, or all there are.

        No row loses an override or an action. If that needs more rules, the error names them.

        Args:
            rules: How many rules to keep.

        >>> tree.prune(4).get_n_leaves()
        4
        """
        criterion = self._fitted().parameters["criterion"]
        branches = subtrees.beyond_best(self._tree(), whole(1).check("rules", rules), criterion)
        return self._cut_back(branches, "prune")

    def merge_same_decisions(self) -> Self:
        """A new estimator in which neighbouring rules that make one decision are one rule.

        >>> bool((tree.merge_same_decisions().predict(loans) == tree.predict(loans)).all())
        True
        """
        return self._cut_back(subtrees.unanimous(self._tree()), "merged")

    def _cut_back(self, branches: list[int], limit: str) -> Self:
        whole_tree = self._tree()
        tree = subtrees.cut(whole_tree, branches, limit, self._fitted().parameters["criterion"])
        # Reviewers know the rules of a tree that they have worked on by their numbers.
        is_edited = any(edit.kind is not EditKind.SAMPLE for edit in whole_tree.edits)
        is_reviewed = is_edited or any(
            node.comment or node.decision is not None for node in whole_tree.nodes
        )
        return self._with_tree(tree if is_reviewed else tree.numbered())


def plan_for(parameters: Mapping[str, Any], rows: Labelled) -> Plan:
    return plan_of(parameters, rows.features, rows.roles, rows.features_are_chosen)


def learner_for(
    parameters: Mapping[str, Any], rows: Labelled, source: CountSource | None = None
) -> Learner:
    assert rows.roles.target is not None
    if isinstance(rows, SampledRows):
        parameters = rows.scaled(parameters)
    settings = settings_of(parameters, rows.features)
    source = source or rows.source.prepare(plan_for(parameters, rows))
    survey = source.survey
    target = Target(
        rows.roles.target,
        survey.layout.classes,
        weighted=survey.layout.weighted and rows.roles.weight is not None,
        poisson=settings.criterion == "poisson",
        design_effect=1.0 if survey.grouping is None else survey.grouping.of_target,
    )
    return Learner(source, rows.remembered(target), settings)


def _check_enough_groups(learner: Learner, rows: Labelled) -> None:
    """Held-out rows are whole groups, so there must be some on either side."""
    settings, grouping = learner.settings, learner.source.survey.grouping
    needed = FOLDS if settings.ccp_alpha == "cv" else 0
    if settings.pruning is not None and learner.validation is None:
        fraction = settings.validation_fraction
        needed = max(needed, math.ceil(1 / min(fraction, 1 - fraction)))
    if grouping is not None and grouping.groups < needed:
        raise ColumnError(
            f"{rows.roles.groups!r} has {grouping.groups} groups, and holding whole groups out "
            f"needs at least {needed}. Use finer groups, or prune without held-out rows."
        )


def _with_true_figures(tree: Tree, rows: Labelled, survey: Survey) -> Tree:
    """The splits were chosen without amounts, and perhaps with wild values pulled in."""
    if not rows.roles.amounts and rows.roles.exposure is None and survey.fences is None:
        return tree
    tree = tree.numbered()
    counted = tree.summaries(measure(rows.source, tree, rows.roles).by_rule)
    if [seen.rows for seen in counted] != [node.summary.rows for node in tree.nodes]:
        raise changed_between_scans()
    if survey.fences is None:
        # Only the totals are taken, so that asking for them changes not even a last digit.
        counted = [
            replace(node.summary, amounts=seen.amounts, exposure=seen.exposure)
            for node, seen in zip(tree.nodes, counted, strict=True)
        ]
    return tree.with_summaries(counted)


def _finished(tree: Tree, rows: Labelled, numbered: bool = True) -> Tree:
    """With its columns in the user's order, and no categories of columns that it never names."""
    splits = (node.split or (node.stop and node.stop.rejected) for node in tree.nodes)
    named = {split.column for split in splits if isinstance(split, InSet)}
    named.update(column.name for column in tree.used_columns)
    columns = (tree.column_named[name] for name in rows.features)
    kept = (
        c if c.name in named or c.ordered or not c.levels else replace(c, levels=())
        for c in columns
    )
    tree = replace(tree, columns=tuple(kept))
    return tree.numbered() if numbered else tree


def _about_rare_categories(tree: Tree) -> str:
    rows = tree.nodes[0].summary.rows
    if not (names := [column.name for column in tree.columns if column.rare_rows > rows / 2]):
        return ""
    return (
        f" Most rows of {listing(names)} are in categories too rare to name in a rule. If those "
        "matter, group them into larger ones."
    )


def _warn_of_surprises(fit: Fit, parameters: Mapping[str, Any]) -> None:
    tree = fit.tree
    leaf_rows = fit.limits.leaf_rows
    leaf = parameters["min_samples_leaf"]
    if stop := tree.nodes[0].stop:
        warn(
            f"The tree has one rule, stopped by {stop.limit}: {REASONS[stop.limit]}. "
            "See stop_reasons() and candidates(data)."
            + _about_rare_categories(tree)
            + (_IF_WEIGHTS_ARE_COUNTS if tree.target.weighted else "")
        )
    if tree.target.classes and isinstance(leaf, float) and leaf_rows > fit.class_rows.min():
        rarest = int(fit.class_rows.argmin())
        warn(
            f"min_samples_leaf={leaf} is {leaf_rows:,} rows, more than the whole class "
            f"{tree.target.classes[rarest]!r} ({int(fit.class_rows[rarest]):,} rows), so no rule "
            "can hold that class alone. Lower it, or use 'auto'."
        )
    if len(tree.nodes) > 2 * MAX_DEPTH and max(tree.depths) == MAX_DEPTH:
        warn(f"The tree stopped at a depth of {MAX_DEPTH:,}, which is the limit.")
