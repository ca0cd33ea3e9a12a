"""How one tree is shown: its words, its class of interest, and the order of its rules."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Final

import numpy as np

from frametree.reports.formats.fields import PERCENT, Field
from frametree.reports.rules.cautions import leaking_column, passing_dates
from frametree.reports.rules.edit_notes import EditNotes
from frametree.reports.rules.figures import Figures, Indices, known
from frametree.reports.rules.main_figure import main_figure
from frametree.targets.inference import Floats
from frametree.targets.summary import Label, Summary
from frametree.tree.measurement import Measurement
from frametree.tree.model import Node, Tree
from frametree.tree.outputs import decisions
from frametree.tree.overrides import actions_set_by_hand
from frametree.tree.rules import Rule, rules_of
from frametree.tree.words.phrases import label_text
from frametree.tree.words.rewording import reworded
from frametree.tree.words.wording import Wording

PREDICTION: Final = "Prediction"
ACTION: Final = "Action"


class View:
    def __init__(
        self,
        tree: Tree,
        positive: Label | None = None,
        names: Mapping[str, str] | None = None,
        units: Mapping[str, str] | None = None,
    ) -> None:
        self.tree = reworded(tree, names=names, units=units)
        self.classes = tree.target.classes
        self.overall = tree.nodes[0].summary
        self.wording = Wording.of(self.tree)
        self.figure = main_figure(self.tree, self.wording, positive)
        self.risk = self.figure.risk
        self.measure = self.figure.heading
        self.style = self.figure.style

    @cached_property
    def rules(self) -> list[Rule]:
        """Riskiest first, or class by class. Rules that tie stay in order of number."""
        rules = {self.tree.leaves[rule.number]: rule for rule in rules_of(self.tree)}
        return [rules[index] for index in self.figure.reading_order(list(rules))]

    @cached_property
    def training(self) -> Figures:
        return Figures([rule.leaf.summary for rule in self.rules], self.tree.target)

    def ranked(self) -> "View":
        """The same tree in order of one class's rate, even if it has many classes."""
        return self if self.figure.has_one_scale else View(self.tree, self.classes[self.risk])

    def measured(self, measurement: Measurement) -> Figures:
        return Figures([measurement.by_rule[rule.number] for rule in self.rules], self.tree.target)

    @cached_property
    def focus(self) -> Indices:
        """For each rule, the class whose rate is shown."""
        return np.array([self.figure.focus_of(rule.prediction) for rule in self.rules])

    @property
    def class_starts(self) -> frozenset[int]:
        """Where the rules go class by class, the places at which another class begins."""
        return frozenset((np.flatnonzero(np.diff(self.focus)) + 1).tolist())

    @cached_property
    def target_name(self) -> str:
        unit = self.wording.units.get(self.tree.target.name)
        return f"{self.wording.target_name} ({unit})" if unit else self.wording.target_name

    def share_field(self, shares: Floats, suffix: str = "") -> Field:
        """A share that is not of rows says so, as it stands beside their number."""
        basis = self.tree.share_basis
        heading = "Share" if basis == "rows" else f"Share of {basis}"
        return Field(heading + suffix, known(shares), PERCENT)

    def class_name(self, index: int) -> str:
        return self.wording.class_name(self.classes[index])

    def prediction_text(self, prediction: Label) -> str:
        return self.figure.prediction_text(prediction)

    def rate_text(self, summary: Summary, focus: int) -> str:
        return self.figure.text(summary, focus)

    @cached_property
    def outcomes(self) -> list[Label]:
        """What is decided for each rule: its action, or else its prediction."""
        by_rule = decisions(self.tree).by_rule
        return [by_rule[rule.number] for rule in self.rules]

    def outcome_text(self, outcome: Label) -> str:
        if not self.tree.actions:
            return self.prediction_text(outcome)
        return self._classes_as_actions.get(outcome, label_text(outcome))

    @cached_property
    def _classes_as_actions(self) -> dict[Label, str]:
        classes = self.tree.target.classes if self.tree.classes_as_actions else ()
        return {label_text(label): self.prediction_text(label) for label in classes}

    @cached_property
    def action_texts(self) -> list[str]:
        """Strictest first."""
        return list(map(self.outcome_text, self.tree.actions))

    def outcome_field(self, outcomes: Sequence[Label]) -> Field:
        if self.tree.actions:
            return Field(ACTION, list(map(self.outcome_text, outcomes)))
        return self.figure.prediction_field(PREDICTION, outcomes)

    @cached_property
    def is_undecided(self) -> bool:
        """Whether the rules all predict the same, so that only their rates tell them apart."""
        return not self.tree.actions and len(self.rules) > 1 and len(set(self.outcomes)) == 1

    @cached_property
    def _actions_set_by_hand(self) -> dict[int, str]:
        return actions_set_by_hand(self.tree)

    def outcome_set_by_hand(self, leaf: Node) -> Label | None:
        if not self.tree.actions:
            return leaf.decision
        return self._actions_set_by_hand.get(leaf.rule)

    def override_text(self, leaf: Node) -> str:
        if self.tree.actions:
            texts = ["Set by a reviewer"] if self.outcome_set_by_hand(leaf) else []
            if leaf.decision is not None:
                texts.append(f"A reviewer predicts {self.prediction_text(leaf.decision)}")
            return ";\n".join(texts)
        own = self.tree.target.decide(leaf.summary)
        if leaf.decision is None:
            if leaf.kept in (None, own) or not leaf.summary.rows:
                return ""
            return f"Kept as it was;\nthese rows suggest {self.prediction_text(own)}"
        if not leaf.summary.rows:
            return "Set by a reviewer"
        if own == leaf.decision:
            return "Set by a reviewer;\nthe data agrees"
        return f"Set by a reviewer;\nthe data suggests {self.prediction_text(own)}"

    @cached_property
    def fine_print(self) -> str:
        return self.wording.fine_print(each for rule in self.rules for each in rule.conditions)

    @property
    def undecided_notes(self) -> list[str]:
        if not self.is_undecided:
            return []
        return [
            f"No decision is set yet: every rule predicts {self.outcome_text(self.outcomes[0])}, "
            f"so only their {self.figure.noun}s tell them apart. decide() gives the riskiest an "
            "action."
        ]

    @cached_property
    def warnings(self) -> list[str]:
        """What goes above everything else, in every form of the tree."""
        column = leaking_column(self.tree)
        if column is None:
            return []
        return [
            f"Warning: {self.wording.name(column)} by itself predicts {self.target_name} almost "
            "perfectly. If it is recorded with or after the outcome, these rules will not work on "
            "new rows: fit again without it."
        ]

    def caution_text(self, rule: Rule) -> str:
        """The note on a rule that time will empty."""
        dates = " and ".join(map(self.wording.condition, passing_dates(rule)))
        return dates and f"Date will pass: no later row meets {dates}"

    @property
    def date_notes(self) -> list[str]:
        numbers = sorted(rule.number for rule in self.rules if passing_dates(rule))
        if not numbers:
            return []
        return [
            f"A date will pass in rule{'s' if len(numbers) > 1 else ''} "
            f"{', '.join(map(str, numbers))}: rows with later dates all go to the other rules. "
            "For rules that last, learn from an age or a month of the year in place of the date."
        ]

    @property
    def weight_notes(self) -> list[str]:
        if not self.tree.target.weighted:
            return []
        figure = f"{self.figure.noun.capitalize()}s"
        return [f"{figure} use the sample weights, and so do shares. Rows counts each row once."]

    @property
    def edit_notes(self) -> list[str]:
        sentences = EditNotes(self.figure).sentences()
        return [f"Edited: {text}" if edit.rule else text for edit, text in sentences.items()]

    @property
    def notes(self) -> list[str]:
        """What every form of the tree must say to be read rightly."""
        return [*filter(None, [self.fine_print]), *self.notes_beside_fine_print]

    @property
    def notes_beside_fine_print(self) -> list[str]:
        return [*self.undecided_notes, *self.date_notes, *self.weight_notes, *self.edit_notes]


def counted(number: int, thing: str) -> str:
    return f"{number:,} {thing}" if number == 1 else f"{number:,} {thing}s"
