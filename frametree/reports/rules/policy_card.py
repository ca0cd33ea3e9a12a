"""What a policy holds: its lines and its actions, with their figures."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from typing import Final

import numpy as np
import polars as pl

from frametree.reports.formats.fields import COUNT, PERCENT, SERIAL, Field, ReportTable
from frametree.reports.rules.figures import (
    Figures,
    HoldoutCheck,
    Indices,
    check_holdout,
    known,
    pick,
)
from frametree.reports.rules.scorecard import Scorecard, check_field
from frametree.reports.rules.totals import amount_fields, as_series, frame_totals, total_fields
from frametree.targets.inference import ratio
from frametree.targets.summary import Label
from frametree.tree.outputs import decisions
from frametree.tree.policy.lines import Line, policy_lines

OTHERWISE: Final = "otherwise"
FIRST_MATCH: Final = "Read from the top: the first line that a row meets decides it."
_SHORTEST_RUN: Final = 3  # Of rule numbers, written as "4-6".


@dataclass(frozen=True)
class _Groups:
    """The figures of some sets of rules."""

    training: Figures
    holdout: Figures | None
    focus: Indices


@dataclass(frozen=True)
class PolicyCard:
    card: Scorecard

    @cached_property
    def _outcome_of(self) -> dict[int, Label]:
        return decisions(self.card.view.tree).by_rule

    @cached_property
    def _rules_by_outcome(self) -> dict[Label, list[int]]:
        """Strictest action first, or in the order of the rule table."""
        view = self.card.view
        by_outcome: dict[Label, list[int]] = defaultdict(list, {a: [] for a in view.tree.actions})
        for rule in view.rules:
            by_outcome[self._outcome_of[rule.number]].append(rule.number)
        return {outcome: rules for outcome, rules in by_outcome.items() if rules}

    @cached_property
    def lines(self) -> list[Line]:
        return policy_lines(self.card.view.tree, self._outcome_of, list(self._rules_by_outcome))

    @property
    def outcome_texts(self) -> list[str]:
        return [self.card.view.outcome_text(line.outcome) for line in self.lines]

    def conditions(self, separator: str) -> list[str]:
        wording = self.card.view.wording
        return [
            wording.rule(line.conditions, separator) if line.conditions else OTHERWISE
            for line in self.lines
        ]

    @property
    def notes(self) -> list[str]:
        """What the lines need beside them to be followed rightly."""
        view = self.card.view
        fine_print = view.wording.fine_print(c for line in self.lines for c in line.conditions)
        return [*filter(None, [fine_print]), *view.undecided_notes, *view.date_notes]

    @property
    def order_notes(self) -> list[str]:
        """Only lines that run from strict to mild can be read as "the strictest wins"."""
        place_of = {outcome: place for place, outcome in enumerate(self._rules_by_outcome)}
        places = [place_of[line.outcome] for line in self.lines]
        return [] if places == sorted(places) else [FIRST_MATCH]

    @property
    def title(self) -> str:
        view = self.card.view
        return view.tree.vocabulary.title or f"Policy for {view.target_name}"

    def tables(self) -> list[ReportTable]:
        lines = self.line_table()
        notes = [FIRST_MATCH, *lines.notes] if len(self.lines) > 1 else lines.notes
        lines = replace(lines, title=self.title, notes=notes, warnings=self.card.view.warnings)
        return [lines, *self.totals_tables()]

    def line_table(self) -> ReportTable:
        view = self.card.view
        groups = self._line_groups
        outcomes = view.outcome_field([line.outcome for line in self.lines])
        fields = [
            Field("Line", list(range(1, len(self.lines) + 1)), SERIAL),
            outcomes,
            Field("If", self.conditions(" ")),
            # A predicted mean is the line's mean, unless someone has changed it.
            *(f for f in self._volume_fields(groups) if not (f.bars and f.texts == outcomes.texts)),
            *self._holdout_fields(groups),
            Field("Rules", [number_ranges(line.rules) for line in self.lines]),
        ]
        return ReportTable("Policy", fields, [*self.notes, *view.weight_notes])

    def totals_tables(self) -> list[ReportTable]:
        """The rows of each action or class, and their amounts."""
        view = self.card.view
        # A mean has about as many outcomes as rules, so their totals would say nothing new.
        if len(self._rules_by_outcome) == 1 or not (view.tree.actions or view.classes):
            return []
        groups = self._groups(list(self._rules_by_outcome.values()))
        outcomes = view.outcome_field(list(self._rules_by_outcome))
        fields = [outcomes, *self._volume_fields(groups), *self._holdout_fields(groups)]
        if self.card.has_lift:
            totals = groups.training.totals
            parts = known(pick(ratio(totals, totals.sum(axis=0)), groups.focus))
            whole = f"all {view.figure.subject}" if view.figure.has_one_scale else "its class"
            fields.append(Field(f"Share of {whole}", parts, PERCENT))
        amounts = amount_fields(view, groups.training, groups.focus)
        counts = total_fields(view, groups.training, groups.focus)
        fields += [field for name, field in counts.items() if name not in amounts]
        tables = [ReportTable(f"Totals by {outcomes.heading.lower()}", fields)]
        if amounts:
            tables.append(
                ReportTable(f"Amounts by {outcomes.heading.lower()}", [outcomes, *amounts.values()])
            )
        return tables

    @cached_property
    def line_checks(self) -> list[HoldoutCheck]:
        groups = self._line_groups
        if groups.holdout is None:
            return []
        return check_holdout(groups.training, groups.holdout, groups.focus)

    def frame(self) -> pl.DataFrame:
        view = self.card.view
        groups = self._line_groups
        figures = groups.training
        columns = [
            pl.Series("line", range(1, len(self.lines) + 1)),
            pl.Series("conditions", self.conditions(" ")),
            pl.Series("action", [line.outcome for line in self.lines]),
            pl.Series("rows", figures.rows),
            pl.Series("share", figures.shares),
            pl.Series(view.figure.noun, pick(figures.means, groups.focus), nan_to_null=True),
        ]
        columns += as_series(frame_totals(view, figures, groups.focus))
        fine_print = [view.wording.fine_print(line.conditions) or None for line in self.lines]
        columns += [
            pl.Series("rules", [list(line.rules) for line in self.lines]),
            pl.Series("fine_print", fine_print, pl.String),
        ]
        return pl.DataFrame(columns)

    @cached_property
    def _line_groups(self) -> _Groups:
        return self._groups([line.rules for line in self.lines])

    def _groups(self, numbers: Sequence[Sequence[int]]) -> _Groups:
        view = self.card.view
        holdout = self.card.holdout
        place_of = {rule.number: place for place, rule in enumerate(view.rules)}
        places = [[place_of[number] for number in group] for group in numbers]
        return _Groups(
            view.training.grouped(places),
            None if holdout is None else holdout.grouped(places),
            np.array([view.focus[min(group)] for group in places]),
        )

    def _volume_fields(self, groups: _Groups) -> list[Field]:
        view = self.card.view
        figures = groups.training
        return [
            Field("Rows", figures.rows.tolist(), COUNT),
            view.share_field(figures.shares),
            Field(view.measure, known(pick(figures.means, groups.focus)), view.style, bars=True),
        ]

    def _holdout_fields(self, groups: _Groups) -> list[Field]:
        if groups.holdout is None:
            return []
        figure = self.card.view.figure
        rates = known(pick(groups.holdout.means, groups.focus))
        return [
            Field(f"Holdout {figure.noun}", rates, figure.style),
            check_field(check_holdout(groups.training, groups.holdout, groups.focus)),
        ]


def number_ranges(numbers: Sequence[int]) -> str:
    """Sorted numbers, such as `1, 4-6, 9`."""
    parts = []
    for _, pairs in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]):
        run = [str(number) for _, number in pairs]
        parts += [f"{run[0]}-{run[-1]}"] if len(run) >= _SHORTEST_RUN else run
    return ", ".join(parts)
