"""What a rule table holds: the rules with their figures, as a frame and as columns for reading."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Final

import numpy as np
import polars as pl

from frametree.reports.formats.fields import COUNT, PERCENT, RATIO, SERIAL, Field, ReportTable
from frametree.reports.rules.figures import Figures, HoldoutCheck, check_holdout, known, pick
from frametree.reports.rules.totals import for_holdout, total_fields
from frametree.reports.rules.view import View, counted
from frametree.targets.inference import FEWEST_EVENTS, FEWEST_ROWS, Floats
from frametree.tree.words.wording import label_text

RULE: Final = "Rule"
CONDITIONS: Final = "Conditions"
PREDICTION: Final = "Prediction"
COMMENT: Final = "Comment"
CHECK: Final = "Holdout check"
CLASSES_IN_MIX: Final = 3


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
        """A ratio of means says nothing once a mean can be negative."""
        return not (self.view.training.means < 0).any()

    @property
    def title(self) -> str:
        view = self.view
        title = (
            f"{counted(len(view.rules), 'rule')} for {view.target_name}, "
            f"from {counted(view.overall.rows, 'row')}"
        )
        if view.follows_prediction:
            return f"{title} in {len(view.classes):,} classes"
        return f"{title} ({view.rate_text(view.overall, view.risk)})"

    def tables(self) -> list[ReportTable]:
        """The rules, and under them the holdout in full: side by side, they would fit no screen."""
        named, holdout = self.rule_fields(), self.holdout_fields()
        fields = [*named, *self.figure_fields()]
        comments = [rule.leaf.comment for rule in self.view.rules]
        if any(comments):
            fields.append(Field(COMMENT, comments))
        tables = [ReportTable(self.title, fields, self.notes, self.view.warnings)]
        return [*tables, ReportTable("On the holdout", [named[0], *holdout])] if holdout else tables

    def figure_fields(self) -> list[Field]:
        """What stands beside each rule: its figures, the holdout's in brief, and any override."""
        brief = (self._holdout_measure, CHECK)
        holdout = [each for each in self.holdout_fields() if each.heading in brief]
        return [*self.training_fields(), *holdout, *self.caution_fields(), *self.override_fields()]

    def rule_fields(self) -> tuple[Field, Field, Field]:
        view = self.view
        return (
            Field(RULE, [rule.number for rule in view.rules], SERIAL),
            Field(CONDITIONS, [view.wording.rule(rule.conditions, "\n") for rule in view.rules]),
            self.prediction_field(),
        )

    def prediction_field(self) -> Field:
        view = self.view
        predictions = [rule.prediction for rule in view.rules]
        if view.regression:
            return Field(PREDICTION, predictions, view.style)
        overridden = [rule.leaf.decision is not None for rule in view.rules]
        return Field(PREDICTION, list(map(label_text, predictions)), alerts=overridden)

    def caution_fields(self) -> list[Field]:
        texts = list(map(self.view.caution_text, self.view.rules))
        return [Field("Caution", texts, alerts=list(map(bool, texts)))] if any(texts) else []

    def override_fields(self) -> list[Field]:
        texts = [self.view.override_text(rule.leaf) for rule in self.view.rules]
        return [Field("Override", texts)] if any(texts) else []

    def training_fields(self) -> list[Field]:
        view = self.view
        fields = list(self._figure_fields(view.training, holdout=False))
        if len(view.classes) > 2:
            fields.append(Field("Largest classes", list(map(self._mix, view.training.means))))
        return fields

    def holdout_fields(self) -> list[Field]:
        if self.holdout is None:
            return []
        failed = [check.failed for check in self.checks]
        check = Field(CHECK, list(map(str, self.checks)), alerts=failed)
        return [*self._figure_fields(self.holdout, holdout=True), check]

    @property
    def _holdout_measure(self) -> str:
        return "Holdout mean" if self.view.regression else "Holdout rate"

    def _figure_fields(self, figures: Figures, holdout: bool) -> Iterator[Field]:
        def heading(words: str) -> str:
            return f"Holdout {words.lower()}" if holdout else words

        view, focus = self.view, self.view.focus
        measure = self._holdout_measure if holdout else view.measure
        low, high = (known(pick(end, focus)) for end in figures.interval)
        yield Field(heading("Rows"), figures.rows.tolist(), COUNT)
        yield Field(heading("Share"), known(figures.shares), PERCENT)
        yield Field(measure, known(pick(figures.means, focus)), view.style, bars=not holdout)
        yield Field(heading("95% interval"), low, view.style, upper=high)
        if view.regression:
            yield Field(heading("Std dev"), known(figures.deviations), view.style)
        if self.has_lift:
            yield Field(heading("Lift"), known(pick(figures.lifts, focus)), RATIO)
            yield Field(heading("Captured"), known(figures.captured(focus)), PERCENT)
        totals = total_fields(view, figures, focus)
        yield from (for_holdout(totals) if holdout else totals).values()

    def _mix(self, rates: Floats) -> str:
        largest = np.argsort(-rates, kind="stable")[:CLASSES_IN_MIX]
        return ",\n".join(
            f"{PERCENT.show(rates[index])} {self.view.class_name(index)}"
            for index in largest
            if rates[index] > 0
        )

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
        view, rules = self.view, self.view.rules
        predictions = [rule.prediction for rule in rules]
        columns = [
            pl.Series("rule", [rule.number for rule in rules]),
            pl.Series("conditions", [view.wording.rule(rule.conditions) for rule in rules]),
            pl.Series("prediction", predictions, pl.Float64 if view.regression else None),
            *self._figure_series(view.training, ""),
        ]
        if self.holdout is not None:
            columns += self._figure_series(self.holdout, "holdout_")
            columns.append(pl.Series("holdout_check", list(map(str, self.checks))))
        missing = [view.wording.missing_names(rule) or None for rule in rules]
        columns += [
            pl.Series("also_if_missing", missing, pl.String),
            pl.Series("overridden", [rule.leaf.decision is not None for rule in rules]),
            pl.Series("comment", [rule.leaf.comment or None for rule in rules], pl.String),
        ]
        for field in self.caution_fields():
            columns.append(pl.Series("caution", [text or None for text in field.values]))
        return pl.DataFrame(columns)

    def _figure_series(self, figures: Figures, prefix: str) -> list[pl.Series]:
        view, (low, high) = self.view, figures.interval
        columns = {"rows": figures.rows, "share": figures.shares}
        if view.regression:
            columns |= {"mean": figures.means[:, 0], "std": figures.deviations}
            columns |= {"low": low[:, 0], "high": high[:, 0]}
            if self.has_lift:
                columns["lift"] = figures.lifts[:, 0]
        for pair in ({"rate": figures.means, "lift": figures.lifts}, {"low": low, "high": high}):
            for index, label in enumerate(view.classes):
                columns |= {f"{name}_{label}": values[:, index] for name, values in pair.items()}
        if self.has_lift:
            columns["captured"] = figures.captured(view.focus)
        if view.tree.target.weighted:
            columns["weight"] = figures.weights
        for name, field in total_fields(view, figures, view.focus).items():
            columns[name] = np.array([np.nan if each is None else each for each in field.values])
        return [pl.Series(prefix + name, each, nan_to_null=True) for name, each in columns.items()]
