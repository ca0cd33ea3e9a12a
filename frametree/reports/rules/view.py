"""How one tree is shown: its words, its class of interest, and the order of its rules."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from frametree.errors import ParameterError
from frametree.reports.formats.fields import NumberStyle, amount_style, rate_style
from frametree.reports.rules.cautions import leaking_column, passing_dates
from frametree.reports.rules.figures import Figures, Indices
from frametree.tree.measurement import Measurement
from frametree.tree.model import Node, Tree
from frametree.tree.rules import Rule, rules_of
from frametree.tree.target import Label, Summary
from frametree.tree.words.wording import checked_wording, label_text


class View:
    def __init__(
        self,
        tree: Tree,
        positive: Label | None = None,
        names: Mapping[str, str] | None = None,
        units: Mapping[str, str] | None = None,
    ) -> None:
        target = tree.target
        self.tree, self.classes, self.overall = tree, target.classes, tree.nodes[0].summary
        self.regression = not target.classes
        if self.regression and positive is not None:
            raise ParameterError("positive= names a class, and this tree has none. Leave it out.")
        self.wording = checked_wording(tree, names, units)
        self.risk = target.risk_index(self.overall) if positive is None else target.index(positive)
        # Among many classes no single one matters most, so each rule speaks of the one it predicts.
        self.follows_prediction = positive is None and len(target.classes) > 2

    @cached_property
    def rules(self) -> list[Rule]:
        """Riskiest first. Rules that tie, but for float noise, stay in order of number."""
        rules = {self.tree.leaves[rule.number]: rule for rule in rules_of(self.tree)}
        return [rules[index] for index in self.tree.by_risk(rules, self.risk)]

    @cached_property
    def training(self) -> Figures:
        return Figures([rule.leaf.summary for rule in self.rules], self.tree.target)

    def measured(self, measurement: Measurement) -> Figures:
        return Figures([measurement.by_rule[rule.number] for rule in self.rules], self.tree.target)

    def focus_of(self, prediction: Label) -> int:
        """The class whose rate is shown beside a prediction."""
        return self.tree.target.index(prediction) if self.follows_prediction else self.risk

    @cached_property
    def focus(self) -> Indices:
        return np.array([self.focus_of(rule.prediction) for rule in self.rules])

    @cached_property
    def target_name(self) -> str:
        name = self.tree.target.name
        unit = self.wording.units.get(name)
        return self.wording.names.get(name, name) + (f" ({unit})" if unit else "")

    def class_name(self, index: int) -> str:
        """A class in a sentence. `1` or `True` says nothing without the target's name."""
        label = self.classes[index]
        return label_text(label) if isinstance(label, str) else f"{self.target_name} = {label}"

    @cached_property
    def measure(self) -> str:
        """The name of the main figure."""
        if self.regression:
            return f"Mean {self.target_name}"
        return f"Rate of {'prediction' if self.follows_prediction else self.class_name(self.risk)}"

    @cached_property
    def style(self) -> NumberStyle:
        """How the main figure is written."""
        overall = self.overall
        if self.regression:
            return amount_style(max(overall.variance, 0.0) ** 0.5 or abs(overall.means[0]))
        return rate_style(1.0 if self.follows_prediction else overall.means[self.risk])

    def prediction_text(self, prediction: Label) -> str:
        return self.style.show(float(prediction)) if self.regression else label_text(prediction)

    def override_text(self, leaf: Node) -> str:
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

    def rate_text(self, summary: Summary, focus: int) -> str:
        value = self.style.show(summary.means[focus])
        return f"mean {value}" if self.regression else f"{value} {self.class_name(focus)}"

    @cached_property
    def missing_notes(self) -> Sequence[str]:
        return self.wording.missing_notes(self.rules)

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
        figure = "Means" if self.regression else "Rates"
        return [f"{figure} use the sample weights, and so do shares. Rows counts each row once."]

    @property
    def edit_notes(self) -> list[str]:
        return [f"Edited: {edit.note}" if edit.rule else edit.note for edit in self.tree.edits]

    @property
    def notes(self) -> list[str]:
        """What every form of the tree must say to be read rightly."""
        return [*self.missing_notes, *self.date_notes, *self.weight_notes, *self.edit_notes]


def counted(number: int, thing: str) -> str:
    return f"{number:,} {thing}{'s' * (number != 1)}"
