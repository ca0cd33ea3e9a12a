"""The methods that start a draft, or renew a tree's figures."""

import copy
import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Final, Self, Unpack

from frametree.errors import FrameTreeWarning, ParameterError, listing, warn
from frametree.estimators.draft import Draft
from frametree.estimators.inputs import Labelled, RoleArguments
from frametree.estimators.parameters import plan_of, settings_of
from frametree.estimators.sampling import SampledRows, rows_to_split
from frametree.estimators.training import Training
from frametree.learning.editing.editor import Editor, SearchedRows
from frametree.learning.editing.recounting import (
    emptied_rules,
    has_same_figures,
    keeping,
    standing_predictions,
)
from frametree.learning.prices import prices_of
from frametree.tree.model import EditKind, Stop, Tree

# No split gains this much, so a fit with these stops at the root.
_ONE_RULE: Final = {"min_gain": 1e149, "pruning": None, "ccp_alpha": 0.0, "lookahead": False}


class Editing(Training):
    def draft(
        self, data: Any, target: Any, sample_weight: Any = None, **roles: Unpack[RoleArguments]
    ) -> Draft[Self]:
        """A draft of one rule, numbered 1, to build a tree by hand. This estimator is unchanged.

        Args:
            data: The training rows, from any source, as for `fit`.
            target: A column's name, or one value for each row.
            sample_weight: Likewise.
            roles: `features`, `groups`, `frequency`, `exposure` and `amounts`, as for `fit`.

        >>> from frametree import FrameTreeClassifier
        >>> draft = FrameTreeClassifier().draft(loans, "Status")
        >>> draft.split(1, "Records", at="yes").split(2, "Seniority", at=2).finish().get_n_leaves()
        3
        """
        parameters = self._checked()
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The tree has one rule", FrameTreeWarning)
            root = type(self)(**parameters | _ONE_RULE).fit(data, target, sample_weight, **roles)
        model = root._fitted()
        tree = model.tree.with_node(0, replace(model.tree.nodes[0], stop=Stop("edited")))
        tree = replace(tree, edits=()).with_edit(
            EditKind.ORIGIN, 0, "These rules were built by hand."
        )
        estimator = type(self)(**copy.deepcopy(self.get_params()))
        estimator._adopt(replace(model, tree=tree, parameters=parameters))
        rows = self._training_rows(data, target, sample_weight, **roles)
        return Draft(estimator, estimator._editor(rows), is_new=True)

    def edit(self, data: Any) -> Draft[Self]:
        """A draft to change by hand. Its figures are counted on `data`; its predictions stay.

        Args:
            data: The training table or newer rows, from any source. In memory it may also be
                `(X, y)` or `(X, y, weights)`.

        >>> draft = tree.edit(loans).set_prediction(1, "good")
        >>> draft.changes().rows_changed == tree.rules().to_frame()["rows"][0]
        True
        >>> draft.finish().rules().to_frame()["prediction"][0]
        'good'
        """
        before = self._tree()
        editor, tree = self._recounted(data)
        if emptied := emptied_rules(before, tree):
            raise ParameterError(
                f"No row would meet rule {listing(emptied)}. Edit with rows that reach every rule, "
                "such as the training rows, or refit(data) first."
            )
        tree = keeping(tree, standing_predictions(before))
        if not has_same_figures(before, tree):
            note = (
                f"The figures were counted again, on {tree.nodes[0].summary.rows:,} other rows. "
                "That changed no prediction."
            )
            tree = tree.with_edit(EditKind.RECOUNT, 0, note)
        return Draft(self._with_tree(tree), editor)

    def refit(self, data: Any) -> Self:
        """A new estimator with the same rules and numbers, and figures and predictions from `data`.

        Overrides, actions and comments stay. A rule that no row meets keeps its prediction.

        Args:
            data: Rows with their target, as for `edit`.

        >>> later = loans.tail(2_000)
        >>> renewed = tree.refit(later)
        >>> renewed.rules().to_frame()["rows"].sum()
        2000
        >>> bool((renewed.apply(loans) == tree.apply(loans)).all())
        True
        """
        before = self._tree()
        editor, tree = self._recounted(data)
        overall = tree.nodes[0].summary
        # "balanced" class weights follow the classes' new shares.
        prices = prices_of(tree.target, overall, editor.settings)
        tree = replace(tree, target=replace(tree.target, prices=prices))
        if emptied := emptied_rules(before, tree):
            warn(f"No row meets rule {listing(emptied)}, which keeps its prediction.")
        of_empty_rules = {
            rule: prediction
            for rule, prediction in standing_predictions(before).items()
            if not tree.nodes[tree.leaves[rule]].summary.rows
        }
        tree = keeping(tree, of_empty_rules)
        if not has_same_figures(before, tree) or any(
            node.kept is not None for node in before.nodes
        ):
            note = f"The figures and predictions were renewed, on {overall.rows:,} rows."
            tree = tree.with_edit(EditKind.RECOUNT, 0, note)
        return self._with_tree(tree)

    def _editor(self, rows: Labelled) -> Editor:
        model = self._fitted()
        features = list(model.tree.column_named)
        plan = plan_of(model.parameters, features, rows.roles, rows.features_are_chosen)
        settings = settings_of(model.parameters, features)

        def rows_to_search(names: Sequence[str]) -> SearchedRows:
            wanted = replace(rows, features=names)
            found = rows_to_split(wanted, model.parameters, by_class=not self._numeric)
            if not isinstance(found, SampledRows):
                return SearchedRows(found.source, found.roles, settings)
            limits = replace(found, features=features).scaled(model.parameters)
            sample_rows = found.sample.table.height
            return SearchedRows(
                found.source, found.roles, settings_of(limits, features), sample_rows
            )

        return Editor(rows.source, plan, settings, rows_to_search)

    def _recounted(self, data: Any) -> tuple[Editor, Tree]:
        before = self._tree()
        rows = self._later_rows(data, need_target=True)
        editor = self._editor(rows)
        tree = editor.counted(before)
        overall = tree.nodes[0].summary
        target = before.target
        if rows.roles.weight is not None and not has_same_figures(before, tree):
            target = replace(target, weighted=overall.squared_weights is not None)
        positive = before.positive
        risk = target.risk_index(before.nodes[0].summary)
        if positive is None and len(target.classes) == 2 and target.risk_index(overall) != risk:
            # The reports go on showing the class that they did, though it is no longer the rarer.
            positive = target.classes[risk]
        return editor, replace(tree, target=target, positive=positive)
