"""A tree that a person is changing by hand."""

from dataclasses import replace
from typing import Any, Generic, Literal, Self, TypeVar

from frametree.errors import ParameterError, warn
from frametree.estimators.fitted import FittedTree
from frametree.estimators.parameters import FINITE
from frametree.files import FilePath
from frametree.learning.editing.branches import merged, threshold_branch
from frametree.learning.editing.continuing import grown_branches
from frametree.learning.editing.editor import Editor
from frametree.learning.editing.intersection import intersect_trees
from frametree.reports.diagnostics.stops import REASONS
from frametree.reports.monitoring.changes import Changes, changes
from frametree.reports.rules.outline import outline, outline_text
from frametree.reports.rules.view import View
from frametree.reports.workbook.review import read_review
from frametree.reports.workbook.taking import with_reviews
from frametree.targets.summary import Label
from frametree.tree.model import EditKind, Tree
from frametree.tree.overrides import (
    actions_set_by_hand,
    with_inherited_action,
    with_override,
    without_override,
)
from frametree.tree.policy.actions import with_action
from frametree.tree.policy.undecided import following_predictions
from frametree.tree.words.phrases import label_text

E = TypeVar("E", bound=FittedTree)


class Draft(Generic[E]):
    """A tree being changed by hand, from `edit` or `draft`.

    Each edit changes the draft and returns it. One that fails changes nothing.
    """

    def __init__(self, estimator: E, editor: Editor, is_new: bool = False) -> None:
        """The estimator's figures are those of the editor's rows."""
        self._estimator = estimator
        self._editor = editor
        self._is_new = is_new
        self._tree = estimator._tree()
        self._last_rule = max(self._tree.leaves)

    @property
    def _tree(self) -> Tree:
        return self._edited

    @_tree.setter
    def _tree(self, tree: Tree) -> None:
        self._edited = following_predictions(tree)

    def set_prediction(self, rule: int, label: Label | None) -> Self:
        """Override what a rule predicts. Its rates stay the observed ones.

        Args:
            rule: The rule's number.
            label: A class, or a regressor's number. None withdraws an override.

        >>> tree.edit(loans).set_prediction(1, "good").changes().rows_moved
        0
        """
        target = self._tree.target
        if label is None:
            self._tree = without_override(self._tree, rule)
        elif target.classes:
            self._tree = with_override(self._tree, rule, target.classes[target.index(label)])
        else:
            self._tree = with_override(self._tree, rule, float(FINITE.check("label", label)))
        return self

    def set_action(self, rule: int, action: str) -> Self:
        """Give one rule an action. Its prediction stays.

        Args:
            rule: The rule's number.
            action: One of the tree's actions, or a new one.

        >>> referred = tree.edit(loans).set_action(2, "Refer").finish()
        >>> "Refer" in referred.predict_frame(loans)["action"]
        True
        """
        self._tree = with_action(self._tree, rule, action)
        return self

    def merge(self, *rules: int) -> Self:
        """Make one rule of all those that came from one split. It keeps their lowest number.

        If an override or an action would be lost, the error names its rule.

        Args:
            rules: The rules' numbers.

        >>> two = tree.prune(2)
        >>> two.edit(loans).merge(1, 2).finish().get_n_leaves()
        1
        """
        tree = merged(self._tree, rules)
        numbers = ", ".join(map(str, sorted(set(rules))))
        note = f"Rules {numbers} were merged into rule {min(rules)}."
        self._tree = tree.with_edit(EditKind.MERGE, int(min(rules)), note)
        return self

    def split(
        self,
        rule: int,
        column: str,
        at: Any = None,
        *,
        missing: Literal["left", "right"] | None = None,
    ) -> Self:
        """Split a rule on a column, whatever the limits say.

        The left side keeps the rule's number, and the right gets the next unused one. Both keep
        its override, action and comment. A side may be one that no row meets yet.

        Args:
            rule: The rule's number.
            column: Any column of the data.
            at: A threshold, up to which values go left; or the categories that go left, seen
                before or not. Without it, the column's best split is taken.
            missing: The side that missing values take. By default it is the one that they
                resemble, or else the larger. With `at=[]`, "left" sets them apart.

        >>> edited = tree.edit(loans).split(1, "Age", at=30).finish()
        >>> "Age <= 30" in str(edited.rules())
        True
        """
        if missing not in ("left", "right", None):
            raise ParameterError(f"missing={missing!r} is not a side. Give 'left' or 'right'.")
        new_rule = self._last_rule + 1
        tree = self._editor.split(self._tree, rule, column, at, missing, new_rule)
        tree = tree.with_edit(EditKind.SPLIT, new_rule)
        self._tree = with_inherited_action(tree, rule, [new_rule])
        self._last_rule = new_rule
        return self

    def grow(self, rule: int | None = None) -> Self:
        """Let the learner go on below a rule, within the estimator's limits.

        The limits are those of the whole tree: `max_depth` and `max_leaf_nodes` count what is
        there already. The riskiest new rule keeps the number, and all keep the override, action
        and comment.

        Args:
            rule: The rule's number. By default, every rule.

        >>> from frametree import FrameTreeClassifier
        >>> draft = FrameTreeClassifier(max_leaf_nodes=5).draft(loans, "Status")
        >>> draft.split(1, "Job", at="fixed").grow().finish().get_n_leaves()
        5
        """
        before = self._tree
        rules = list(before.leaves) if rule is None else [rule]
        tree = self._editor.grown(before, rules, self._last_rule + 1)
        if len(tree.leaves) == len(before.leaves):
            _warn_of_no_growth(tree, rules)
        rule_of_branch = tree.rule_of_branch
        for each, branch in grown_branches(before, tree).items():
            note = f"Rule {each} was split further by the learner."
            tree = tree.with_edit(EditKind.SPLIT, rule_of_branch[branch], note)
            tree = with_inherited_action(tree, each, tree.rules_below(branch))
        self._tree = tree
        self._last_rule = max(self._last_rule, *tree.leaves)
        return self

    def move(self, rule: int, column: str, to: Any, *, old: Any = None) -> Self:
        """Move a rule's threshold on a column. Every rule that shares it follows.

        The rules keep their classes and actions. A regressor's predict their new means.

        Args:
            rule: The rule's number.
            column: A column on which the rule has a threshold.
            to: The new threshold.
            old: Which threshold to move, if the rule has two on that column.

        >>> two = tree.edit(loans).split(1, "Age", at=30)
        >>> "Age <= 35" in str(two.move(1, "Age", 35).finish().rules())
        True
        """
        branch = threshold_branch(self._tree, rule, column, old)
        tree = self._editor.moved(self._tree, branch, to)
        self._tree = tree.with_edit(EditKind.MOVE, tree.rule_of_branch[branch])
        return self

    def read_review(self, path: FilePath) -> Self:
        """Take the Decision and Comment columns of a workbook that `to_excel` wrote.

        Several reviewers' copies can be read in turn. All their comments are kept, and two
        different decisions on one rule are an error.

        Args:
            path: The workbook.

        >>> tree.rules().to_excel("rules.xlsx")
        >>> tree.edit(loans).read_review("rules.xlsx").changes().rows_changed
        0
        """
        self._tree = with_reviews(self._tree, read_review(path, self._tree))
        return self

    def changes(self) -> Changes:
        """How the draft differs from the estimator that was edited, on the draft's rows.

        >>> tree.edit(loans).changes().to_frame()["change"].to_list()
        [0.0, 0.0]
        """
        original = self._estimator._tree()
        both, pairs = intersect_trees(original, self._tree)
        by_pair = {pairs[rule]: seen.rows for rule, seen in self._editor.summaries(both).items()}
        return changes(original, self._tree, by_pair)

    def finish(self) -> E:
        """A new estimator with the edits and comments. The one that was edited is unchanged.

        >>> tree.edit(loans).finish().to_sql("duckdb") == tree.to_sql("duckdb")
        True
        """
        finished = self._estimator._with_tree(self._finished_tree())
        model = finished._fitted()
        if len(model.tree.columns) == len(self._editor.plan.features):
            return finished
        # A split added a column, so a list with an entry for each column no longer fits.
        by_name = {
            "monotonic_cst": dict(self._editor.settings.monotonic_cst) or None,
            "categorical_features": sorted(self._editor.plan.categorical) or None,
        }
        return finished._adopt(replace(model, parameters={**model.parameters, **by_name}))

    def _finished_tree(self) -> Tree:
        if not self._is_new:
            return self._tree
        # There is no earlier tree for the notes to tell this one from.
        # But only its note shows that a class was given to a rule as its action.
        classes = set(map(label_text, self._tree.target.classes))
        noted = {
            rule for rule, action in actions_set_by_hand(self._tree).items() if action in classes
        }
        edits = (edit for edit in self._tree.edits if not edit.rule or edit.rule in noted)
        return replace(self._tree, edits=tuple(edits))

    def __repr__(self) -> str:
        return f"A draft:\n{outline_text(outline(View(self._finished_tree())))}"


def _warn_of_no_growth(tree: Tree, rules: list[int]) -> None:
    stops = (tree.nodes[tree.leaves[rule]].stop for rule in rules)
    limits = sorted({stop.limit for stop in stops if stop and stop.limit != "edited"})
    reasons = [f"{limit} ({REASONS[limit]})" if limit in REASONS else limit for limit in limits]
    cause = f"stopped by {'; '.join(reasons)}" if reasons else "having no split to keep"
    warn(f"The learner added no rule, {cause}. split() takes no notice of the limits.")
