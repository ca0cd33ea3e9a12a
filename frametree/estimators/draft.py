"""Editing a fitted tree by hand."""

from dataclasses import replace
from typing import Any, Generic, Self, TypeVar

from frametree.estimators.fitted import FittedTree
from frametree.estimators.parameters import FINITE, plan_of
from frametree.files import FilePath
from frametree.learning.editing.editor import Editor, merged
from frametree.learning.editing.intersection import overlay
from frametree.reports.monitoring.changes import Changes, changes
from frametree.reports.rules.outline import outline, outline_text
from frametree.reports.rules.view import View
from frametree.reports.workbook.review import read_review
from frametree.tree.model import EditKind, Tree
from frametree.tree.target import Label
from frametree.tree.words.wording import Wording, label_text

E = TypeVar("E", bound=FittedTree)


class Editing(FittedTree):
    def edit(self, data: Any) -> "Draft[Self]":
        """A draft to change by hand. All its figures are counted on `data`.

        `data` is usually the training table; it may also be `(X, y)` or `(X, y, weights)`.

        >>> draft = tree.edit(loans).set_prediction(1, "good")
        >>> draft.changes().rows_changed == tree.rules().to_frame()["rows"][0]
        True
        >>> draft.finish().rules().to_frame()["prediction"][0]
        'good'
        """
        model, rows = self._fitted(), self._later_rows(data, need_target=True)
        plan = plan_of(model.parameters, list(model.tree.column_named), rows.roles)
        editor = Editor(rows.source, plan, model.parameters["criterion"])
        return Draft(self._with_tree(model.tree), editor)


class Draft(Generic[E]):
    """Each edit changes the draft and returns it. One that fails changes nothing."""

    def __init__(self, estimator: E, editor: Editor) -> None:
        self._estimator, self._editor = estimator, editor
        fix = "Edit with rows that reach every rule, such as the training rows."
        self._original = self._tree = editor.recounted(estimator._tree(), fix)
        self._last_rule = max(self._tree.leaves)

    def _take(self, tree: Tree, kind: EditKind, rule: int, note: str) -> Self:
        self._tree = tree.with_edit(kind, rule, note)
        return self

    def set_prediction(self, rule: int, label: Label) -> Self:
        """Override what a rule predicts. Its rates stay the observed ones.

        >>> tree.edit(loans).set_prediction(1, "good").changes().rows_moved
        0
        """
        tree, index = self._tree, self._tree.leaf_index(rule)
        node, target = tree.nodes[index], tree.target
        if target.classes:
            label = target.classes[target.index(label)]
        else:
            label = float(FINITE.check("label", label))
        old = tree.prediction(index)
        # It is kept even if it agrees with the data, which a later edit may change.
        tree = tree.with_node(index, replace(node, decision=label))
        if label == old:
            return self._take(
                tree, EditKind.PREDICTION, rule, f"Rule {rule} was fixed at {label_text(label)}."
            )
        return self._take(
            tree,
            EditKind.PREDICTION,
            rule,
            f"Rule {rule} predicts {label_text(label)}, not {label_text(old)}.",
        )

    def merge(self, *rules: int) -> Self:
        """Make one rule of all those that came from one split. It keeps their lowest number.

        >>> two = tree.prune(2)
        >>> two.edit(loans).merge(1, 2).finish().get_n_leaves()
        1
        """
        tree, numbers = merged(self._tree, rules), ", ".join(map(str, sorted(set(rules))))
        return self._take(
            tree, EditKind.MERGE, min(rules), f"Rules {numbers} were merged into rule {min(rules)}."
        )

    def split(self, rule: int, column: str, at: Any = None) -> Self:
        """Split a rule on a column, whatever the limits say.

        `at` is a threshold, or the categories of one side; without it, the best split is taken.
        That side keeps the rule's number, and the other gets the next unused one.

        >>> edited = tree.edit(loans).split(1, "Age", at=30).finish()
        >>> "Age <= 30" in str(edited.rules())
        True
        """
        index, new = self._tree.leaf_index(rule), self._last_rule + 1
        tree = self._editor.split(self._tree, rule, column, at, new)
        self._last_rule, split = new, tree.nodes[index].split
        assert split is not None
        other = Wording().side(tree.column_named[column], split, left=False)
        return self._take(
            tree, EditKind.SPLIT, new, f"Rule {new} was split off rule {rule}, where {other}."
        )

    def move(self, rule: int, column: str, to: Any, *, old: Any = None) -> Self:
        """Move a rule's threshold on a column. Every rule that shares it follows.

        If the rule has two thresholds on that column, `old` says which.

        >>> two = tree.edit(loans).split(1, "Age", at=30)
        >>> "Age <= 35" in str(two.move(1, "Age", 35).finish().rules())
        True
        """
        tree = self._editor.moved(self._tree, rule, column, to, old)
        return self._take(
            tree,
            EditKind.MOVE,
            rule,
            f"The threshold on {column} in rule {rule} was moved to {to}.",
        )

    def read_review(self, path: FilePath) -> Self:
        """Take the Decision and Comment columns of a workbook that `to_excel` wrote.

        >>> tree.rules().to_excel("rules.xlsx")
        >>> tree.edit(loans).read_review("rules.xlsx").changes().rows_changed
        0
        """
        for rule, review in read_review(path, self._tree).items():
            index = self._tree.leaves[rule]
            if review.decision is not None and review.decision != self._tree.prediction(index):
                self.set_prediction(rule, review.decision)
            if review.comment != (node := self._tree.nodes[index]).comment:
                self._tree = self._tree.with_node(index, replace(node, comment=review.comment))
        return self

    def changes(self) -> Changes:
        """How many rows the edits move, and the scores before and after.

        >>> tree.edit(loans).changes().to_frame()["change"].to_list()
        [0.0, 0.0]
        """
        both, pairs = overlay(self._original, self._tree)
        rows = dict.fromkeys(pairs.values(), 0)
        for rule, summary in self._editor.summaries(both).items():
            rows[pairs[rule]] += summary.rows
        return changes(self._original, self._tree, rows)

    def finish(self) -> E:
        """A new estimator with the edits and comments. The one that was edited is unchanged.

        >>> tree.edit(loans).finish().to_sql("duckdb") == tree.to_sql("duckdb")
        True
        """
        return self._estimator._with_tree(self._tree)

    def __repr__(self) -> str:
        return "\n".join(
            [
                "A draft:",
                *(edit.note for edit in self._tree.edits),
                outline_text(outline(View(self._tree), None)),
            ]
        )
