"""What changes for some rows when one tree takes the place of another."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import add
from typing import TYPE_CHECKING, Final

import numpy as np
import polars as pl

from frametree.reports.formats.fields import COUNT, PERCENT, SERIAL, Field, ReportTable
from frametree.reports.monitoring.common_ground import intersection
from frametree.reports.monitoring.document import Contents, Document
from frametree.reports.monitoring.period import Period
from frametree.reports.plots.gains import plot_gains
from frametree.reports.rules.figures import Figures, known, pick
from frametree.reports.rules.scorer import Score
from frametree.reports.rules.scores import outcome_scorers, volume_scorers
from frametree.reports.rules.totals import (
    NamedFields,
    Totals,
    amount_fields,
    as_series,
    frame_totals,
    total_fields,
)
from frametree.reports.rules.view import View, counted
from frametree.targets.inference import ratio
from frametree.targets.summary import Label, Summary
from frametree.tree.measurement import PairMeasurement
from frametree.tree.rules import Condition, Rule
from frametree.tree.words.wording import Wording

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_GROUPS: Final = 10
_MOST_SETS_SHOWN: Final = 30


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Comparison(Document):
    """Two trees on the same rows, from `old.compare(new, data)`.

    `to_frame()` has a line for each pair of `before` and `after` that some row has, with its rows,
    outcome and amounts. The pairs that differ, which are the swap sets, come first.

    Attributes:
        rows_changed: The rows that get another action or, without actions, another prediction.
        scores: A frame of both trees' scores on these rows.
        groups: A frame of the ten largest changed groups, each with its conditions in words.
    """

    rows_changed: int
    scores: pl.DataFrame
    groups: pl.DataFrame
    _sides: Mapping[str, Period]

    def plot(self) -> "Figure":
        """Plot both trees' gains curves: on these rows, or without outcomes on their own.

        >>> tree.prune(4).compare(tree, loans).plot().savefig("comparison.png")
        """
        curves = {}
        for label, side in self._sides.items():
            ranked = replace(side, view=side.view.ranked())
            if ranked.outcomes is None:
                curves[f"{label}, in training"] = ranked.view, ranked.view.training
            else:
                curves[label] = ranked.view, ranked.outcomes
        return plot_gains(curves)


@dataclass(frozen=True, slots=True)
class _Overlap:
    """The rows that meet one rule of each tree."""

    old: Rule
    new: Rule
    all_rows: Summary
    outcomes: Summary  # Of those whose outcome is known.

    @property
    def decisions(self) -> tuple[Label, Label]:
        return _decision(self.old), _decision(self.new)

    @property
    def is_changed(self) -> bool:
        return _decision(self.old) != _decision(self.new)


_Sets = Sequence[Sequence[_Overlap]]  # Each makes one line of a table.


def _decision(rule: Rule) -> Label:
    return rule.prediction if rule.leaf.action is None else rule.leaf.action


def comparison(
    old: View, new: View, measured: PairMeasurement, remarks: Sequence[str] = ()
) -> Comparison:
    """The two trees must be on common ground."""
    old_rules, new_rules = ({rule.number: rule for rule in view.rules} for view in (old, new))
    overlaps = [
        _Overlap(old_rules[pair[0]], new_rules[pair[1]], measured.all_rows(pair), outcomes)
        for pair, outcomes in sorted(measured.known.items())
    ]
    before = Period(old, measured.of_tree(0, old_rules))
    after = Period(new, measured.of_tree(1, new_rules))
    everything = before.all_rows.overall
    changed = [overlap for overlap in overlaps if overlap.is_changed]
    rows_changed = sum(overlap.all_rows.rows for overlap in changed)

    sets = _swap_sets(overlaps)
    largest = sorted(changed, key=lambda overlap: -overlap.all_rows.weight)[:MOST_GROUPS]
    # With no change, any overlap gives the frame of groups its usual columns.
    groups, group_table = _changed_groups(old, new, largest or overlaps[:1], everything)
    tables = {"Swap sets": _set_table(new, sets, _fields(new, sets, everything))}
    if largest:
        tables["Changed groups"] = group_table

    decision = "action" if new.tree.actions else "prediction"
    title = (
        f"{rows_changed:,} of {counted(everything.rows, 'row')} "
        f"({PERCENT.show(rows_changed / everything.rows)}) get another {decision}"
    )
    if new.tree.vocabulary.title:
        title = f"{new.tree.vocabulary.title}: {title}"
    alerts = list(dict.fromkeys([*old.warnings, *new.warnings]))
    findings = [*remarks, *before.outcome_notes, *new.weight_notes]
    if old.is_undecided and new.is_undecided and not remarks:
        findings.append(
            "Each tree gives every row one prediction. Call decide on both to compare actions."
        )
    scores = _scores(before, after)
    return Comparison(
        title,
        _frame(new, sets, everything),
        (*alerts, *findings),
        rows_changed=rows_changed,
        scores=pl.DataFrame(
            [(score.key, *score.values) for score in scores],
            {"score": pl.String, "before": pl.Float64, "after": pl.Float64},
            orient="row",
        ),
        groups=groups.head(len(largest)),
        _contents=Contents(alerts, findings, ("Before", "After"), scores, tables),
        _sides={"After": after, "Before": before},
    )


def _swap_sets(overlaps: Sequence[_Overlap]) -> list[list[_Overlap]]:
    """The overlaps by their two decisions: first those that differ, and the largest first."""
    by_decisions = defaultdict(list)
    for overlap in overlaps:
        by_decisions[overlap.decisions].append(overlap)
    return sorted(
        by_decisions.values(),
        key=lambda own: (not own[0].is_changed, -sum(each.all_rows.rows for each in own)),
    )


def _figures(view: View, sets: _Sets) -> tuple[Figures, Figures]:
    """Of each set's rows, and of those of them whose outcome is known."""
    all_rows = [reduce(add, (each.all_rows for each in own)) for own in sets]
    outcomes = [reduce(add, (each.outcomes for each in own)) for own in sets]
    return Figures(all_rows, view.tree.target), Figures(outcomes, view.tree.target)


def _fields(
    view: View, sets: _Sets, everything: Summary, totals_of: Totals = total_fields
) -> NamedFields:
    all_rows, outcomes = _figures(view, sets)
    focus = np.array([view.figure.focus_of(own[0].new.prediction) for own in sets])
    fields = {
        "rows": Field("Rows", all_rows.rows.tolist(), COUNT),
        "share": view.share_field(ratio(all_rows.weights, everything.weight)),
    }
    totals = amount_fields(view, all_rows, focus)
    if not (outcomes.overall.rows and outcomes.overall.means):
        return fields | totals
    rates = known(pick(outcomes.means, focus))
    if view.figure.has_one_scale:
        fields[view.figure.noun] = Field(view.measure, rates, view.style, bars=True)
    else:
        was = np.array([view.figure.focus_of(own[0].old.prediction) for own in sets])
        fields["right_before"] = Field("Right before", known(pick(outcomes.means, was)), PERCENT)
        fields["right_after"] = Field("Right after", rates, PERCENT)
    return fields | totals_of(view, outcomes, focus) | totals


def _decision_fields(view: View, sets: _Sets) -> list[Field]:
    sides = zip(*(own[0].decisions for own in sets), strict=True)
    return [
        replace(view.outcome_field(decisions), heading=heading)
        for heading, decisions in zip(("Before", "After"), sides, strict=True)
    ]


def _frame(view: View, sets: _Sets, everything: Summary) -> pl.DataFrame:
    fields = _fields(view, sets, everything, frame_totals)
    _, outcomes = _figures(view, sets)
    if outcomes.overall.rows and outcomes.overall.means:
        rates = zip(view.classes, outcomes.means.T, strict=False)
        fields |= {f"rate_{label}": Field("", known(own), PERCENT) for label, own in rates}
    return pl.DataFrame(
        [
            pl.Series("before", [own[0].decisions[0] for own in sets], strict=False),
            pl.Series("after", [own[0].decisions[1] for own in sets], strict=False),
            *as_series(fields),
        ]
    )


def _set_table(view: View, sets: _Sets, fields: NamedFields) -> ReportTable:
    marks = [own[0].is_changed for own in sets]
    changed = Field("Changed", ["yes" if mark else "" for mark in marks], alerts=marks)
    whole = [*_decision_fields(view, sets), changed, *fields.values()]
    shown = [replace(field, values=field.values[:_MOST_SETS_SHOWN]) for field in whole]
    left_out = len(sets) - _MOST_SETS_SHOWN
    notes = [f"to_frame() has {counted(left_out, 'more line')}."] if left_out > 0 else []
    return ReportTable("Who is swapped in and out", shown, notes)


def _changed_groups(
    old: View, new: View, largest: Sequence[_Overlap], everything: Summary
) -> tuple[pl.DataFrame, ReportTable]:
    title = "The largest changed groups"
    wording = Wording.of(new.tree, old.tree)
    conditions = [_both(overlap.old, overlap.new) for overlap in largest]
    rules = {
        "rule_before": Field("Rule before", [each.old.number for each in largest], SERIAL),
        "rule_after": Field("Rule after", [each.new.number for each in largest], SERIAL),
    }
    words = pl.Series("conditions", [wording.rule(own) for own in conditions], pl.String)
    named = pl.DataFrame([*as_series(rules), words])

    sets = [[overlap] for overlap in largest]
    fields = _fields(new, sets, everything)
    shown = [
        Field("Conditions", [wording.rule(own, "\n") for own in conditions]),
        *_decision_fields(new, sets),
        *fields.values(),
        *rules.values(),
    ]
    fine_print = wording.fine_print(condition for own in conditions for condition in own)
    table = ReportTable(title, shown, [fine_print] if fine_print else [])
    return named.hstack(_frame(new, sets, everything)), table


def _both(old: Rule, new: Rule) -> list[Condition]:
    """The conditions of two rules, with those on one column made one where that is possible."""
    conditions = list(old.conditions)
    place_of = {condition.column.name: place for place, condition in enumerate(conditions)}
    for condition in new.conditions:
        place = place_of.get(condition.column.name)
        if place is not None and (both := intersection(conditions[place], condition)):
            conditions[place] = both
        else:
            conditions.append(condition)
    return conditions


def _scores(before: Period, after: Period) -> list[Score]:
    """Each score of either tree, with no value for a tree that does not have it."""
    sizes = [len(side.view.rules) for side in (before, after)]
    scores = {"rules": Score("rules", "Rules", "", COUNT, [*sizes])}
    for scorers, table_of in (
        (volume_scorers, lambda side: side.all_rows),
        (outcome_scorers, lambda side: side.outcomes),
    ):
        for position, side in enumerate((before, after)):
            if (table := table_of(side)) is None:
                continue
            for scorer in scorers(side.view):
                score = scores.setdefault(scorer.key, scorer.on([None, None]))
                (score.values[position],) = scorer.on([table]).values
    return list(scores.values())
