"""What people did to a tree, in today's words and about the tree as it now stands."""

from functools import cached_property

from frametree.reports.rules.main_figure import MainFigure
from frametree.targets.summary import Label
from frametree.tree.model import Edit, EditKind
from frametree.tree.policy.undecided import rules_without_an_action
from frametree.tree.words.phrases import with_unit


class EditNotes:
    """A stored sentence would go stale after a new wording, a refit or a later move."""

    def __init__(self, figure: MainFigure) -> None:
        self._figure = figure
        self._tree = figure.tree
        self._wording = figure.wording

    def sentences(self) -> dict[Edit, str]:
        """Oldest first."""
        return {edit: edit.note or self._sentence(edit) for edit in self._tree.edits}

    def _sentence(self, edit: Edit) -> str:
        if edit.kind is EditKind.PREDICTION:
            return self._of_override(edit.rule)
        branch = self._branch_of[edit.rule]
        split = self._tree.nodes[branch].split
        assert split is not None
        column = self._tree.column_named[split.column]
        left = self._wording.side(column, split, left=True)
        left_rule = min(self._tree.rules_below(branch + 1))
        if edit.kind is EditKind.MOVE:
            return f"A threshold was moved, so that rule {left_rule} has the rows where {left}."
        return f"Rule {edit.rule} was split off rule {left_rule}, which kept the rows where {left}."

    def _of_override(self, rule: int) -> str:
        index = self._tree.leaves[rule]
        decided = self._tree.prediction(index)
        otherwise = self._tree.prediction_without_override(index)
        # A person's own number is given in full. An estimate is rounded, as in the table.
        target = self._tree.target
        unit = "" if target.classes else self._wording.units.get(target.name, "")
        typed = with_unit(self._wording.class_label(decided), unit)
        if decided == otherwise or not self._tree.nodes[index].summary.rows:
            sentence = f"Rule {rule} was fixed at {typed}."
        else:
            sentence = f"Rule {rule} predicts {typed}, not {self._text(otherwise)}."
        if rule in self._without_an_action:
            return sentence
        # A reviewer who typed a class may well have meant the action to follow.
        return f"{sentence} That does not change its action, {self._tree.nodes[index].action}."

    @cached_property
    def _without_an_action(self) -> set[int]:
        return rules_without_an_action(self._tree)

    def _text(self, prediction: Label) -> str:
        if self._tree.target.classes:
            return self._wording.class_label(prediction)
        return self._figure.prediction_text(prediction)

    @cached_property
    def _branch_of(self) -> dict[int, int]:
        return {rule: branch for branch, rule in self._tree.rule_of_branch.items()}
