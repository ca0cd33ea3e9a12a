"""What a rule table holds: the rules with their figures, as a frame and as columns for reading."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Final

import polars as pl

from frametree.reports.formats.fields import COUNT, PERCENT, RATIO, SERIAL, Field, ReportTable
from frametree.reports.rules.figures import (
    Figures,
    HoldoutCheck,
    Indices,
    check_holdout,
    known,
    pick,
)
from frametree.reports.rules.totals import (
    NamedFields,
    amount_fields,
    as_series,
    for_holdout,
    frame_totals,
    total_fields,
)
from frametree.reports.rules.view import View, counted
from frametree.targets.inference import FEWEST_EVENTS, FEWEST_ROWS

RULE: Final = "Rule"
CONDITIONS: Final = "Conditions"
COMMENT: Final = "Comment"


@dataclass(frozen=True)
class Scorecard:
    view: View
    holdout: Figures | None = None

    @cached_property
    def checks(self) -> list[HoldoutCheck]:
        if self.holdout is None:
            return []
        return check_holdout(self.view.training, self.holdout, self.view.focus)

    @property
    def has_lift(self) -> bool:
        return self.view.training.has_ratios

    @property
    def title(self) -> str:
        view = self.view
        title = (
            f"{counted(len(view.rules), 'rule')} for {view.target_name}, "
            f"from {counted(view.overall.rows, 'row')}"
        )
        if view.figure.has_one_scale:
            title += f" ({view.rate_text(view.overall, view.risk)})"
        else:
            title += f" in {len(view.classes):,} classes"
        given = view.tree.vocabulary.title
        return f"{given}: {title}" if given else title

    def tables(self) -> list[ReportTable]:
        """The rules, then their amounts and the holdout: side by side, they would fit no screen."""
        view = self.view
        number, conditions, outcome = self.rule_fields()
        amounts = amount_fields(view, view.training, view.focus)
        figures = [
            f for name, f in self.figure_fields(view.training).items() if name not in amounts
        ]
        # One prediction for all says nothing, and would read as a verdict on the worst rule.
        # Nor does a predicted mean beside the same mean.
        is_needless = view.is_undecided or outcome.texts == figures[0].texts
        named = [number, conditions] if is_needless else [number, conditions, outcome]
        fields = [*named, *figures, *self.brief_holdout_fields(), *self.remark_fields()]
        comments = [rule.leaf.comment for rule in view.rules]
        if any(comments):
            fields.append(Field(COMMENT, comments))
        tables = [ReportTable(self.title, fields, self.notes, view.warnings)]
        if amounts:
            tables.append(ReportTable("Amounts", [number, *amounts.values()]))
        if holdout := self.holdout_fields():
            tables.append(ReportTable("On the holdout", [number, *holdout]))
        return tables

    def rule_fields(self) -> tuple[Field, Field, Field]:
        view = self.view
        by_hand = [view.outcome_set_by_hand(rule.leaf) is not None for rule in view.rules]
        return (
            Field(RULE, [rule.number for rule in view.rules], SERIAL),
            Field(CONDITIONS, [view.wording.rule(rule.conditions, "\n") for rule in view.rules]),
            replace(view.outcome_field(view.outcomes), alerts=by_hand),
        )

    def figure_fields(self, figures: Figures, focus: Indices | None = None) -> NamedFields:
        """The figures of the rules, or of other groups, with those that matter most first."""
        view = self.view
        focus = view.focus if focus is None else focus
        low, high = (known(pick(end, focus)) for end in figures.interval)
        fields = {
            "main": Field(view.measure, known(pick(figures.means, focus)), view.style, bars=True),
            "rows": Field("Rows", figures.rows.tolist(), COUNT),
            "share": view.share_field(figures.shares),
            **total_fields(view, figures, focus),
            "interval": Field("95% interval", low, view.style, upper=high),
        }
        if self.has_lift:
            fields["lift"] = Field("Lift", known(pick(figures.lifts, focus)), RATIO)
            fields["captured"] = Field("Captured", known(figures.captured(focus)), PERCENT)
        return fields | {field.heading: field for field in view.figure.spread_fields(figures)}

    def holdout_fields(self) -> list[Field]:
        if self.holdout is None:
            return []
        fields = self.figure_fields(self.holdout)
        fields["main"] = replace(fields["main"], heading=self.view.figure.noun, bars=False)
        return [*for_holdout(fields).values(), check_field(self.checks)]

    def brief_holdout_fields(self) -> list[Field]:
        """The main figure and its check."""
        fields = self.holdout_fields()
        return [fields[0], fields[-1]] if fields else []

    def remark_fields(self) -> list[Field]:
        """Cautions and overrides, if any rule has one."""
        view = self.view
        cautions = list(map(view.caution_text, view.rules))
        fields = [
            Field("Caution", cautions, alerts=list(map(bool, cautions))),
            Field("Override", [view.override_text(rule.leaf) for rule in view.rules]),
        ]
        return [field for field in fields if any(field.values)]

    def class_rates(self) -> ReportTable:
        view = self.view
        fields = [Field(RULE, [rule.number for rule in view.rules], SERIAL)]
        for index, rates in enumerate(view.training.means.T):
            fields.append(Field(view.class_name(index), known(rates), PERCENT))
        return ReportTable("Class rates", fields)

    @property
    def notes(self) -> list[str]:
        notes = self.view.notes
        if self.holdout is not None:
            failed = sum(check.failed for check in self.checks)
            notes.append(
                f"On {counted(self.holdout.overall.rows, 'holdout row')}, "
                f"{counted(failed, 'rule')} differed from training by more than chance explains."
            )
            if too_few := self.checks.count(HoldoutCheck.TOO_FEW_ROWS):
                notes[-1] += f" {too_few:,} had too few rows to tell (under {FEWEST_ROWS})."
            if too_few := self.checks.count(HoldoutCheck.TOO_FEW_EVENTS):
                notes[-1] += f" {too_few:,} had too few events to tell (under {FEWEST_EVENTS})."
        return notes

    def frame(self) -> pl.DataFrame:
        view = self.view
        rules = view.rules
        wording = view.wording
        predictions = [rule.prediction for rule in rules]
        columns = [
            pl.Series("rule", [rule.number for rule in rules]),
            pl.Series("conditions", [wording.rule(rule.conditions) for rule in rules]),
            pl.Series("prediction", predictions, None if view.classes else pl.Float64),
        ]
        if view.tree.actions:
            columns.append(pl.Series("action", view.outcomes))
        columns += self._figure_series(view.training, "")
        if self.holdout is not None:
            columns += self._figure_series(self.holdout, "holdout_")
            columns.append(pl.Series("holdout_check", list(map(str, self.checks))))
        overridden = [
            rule.leaf.decision is not None or view.outcome_set_by_hand(rule.leaf) is not None
            for rule in rules
        ]
        columns += [
            _texts("also_if_missing", [wording.missing_names(rule.conditions) for rule in rules]),
            _texts("fine_print", [wording.fine_print(rule.conditions) for rule in rules]),
            pl.Series("overridden", overridden),
            _texts("comment", [rule.leaf.comment for rule in rules]),
        ]
        if any(cautions := list(map(view.caution_text, rules))):
            columns.append(_texts("caution", cautions))
        return pl.DataFrame(columns)

    def _figure_series(self, figures: Figures, prefix: str) -> list[pl.Series]:
        view = self.view
        columns = {"rows": figures.rows, "share": figures.shares}
        columns |= view.figure.frame_columns(figures, self.has_lift)
        if self.has_lift:
            columns["captured"] = figures.captured(view.focus)
        if view.tree.target.weighted:
            columns["weight"] = figures.weights
        series = [pl.Series(name, each, nan_to_null=True) for name, each in columns.items()]
        series += as_series(frame_totals(view, figures, view.focus))
        return [each.alias(prefix + each.name) for each in series]


def check_field(checks: Sequence[HoldoutCheck]) -> Field:
    return Field("Holdout check", list(map(str, checks)), alerts=[each.failed for each in checks])


def _texts(name: str, texts: Sequence[str]) -> pl.Series:
    return pl.Series(name, [text or None for text in texts], pl.String)
