"""The tables of a drift report: a line for each period, for each rule, and for each column."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from datetime import datetime, time
from typing import Final

import polars as pl

from frametree.reports.formats.fields import COUNT, SERIAL, Field, ReportTable
from frametree.reports.monitoring.period import Period
from frametree.reports.rules.figures import Figures, known, pick
from frametree.reports.rules.scorecard import CONDITIONS, RULE, check_field
from frametree.reports.rules.scorer import THREE_DECIMALS
from frametree.reports.rules.scores import outcome_scorers, volume_scorers
from frametree.reports.rules.totals import (
    NamedFields,
    Totals,
    amount_fields,
    as_series,
    frame_totals,
    total_fields,
)
from frametree.reports.rules.view import View
from frametree.tree.measurement import Measurement
from frametree.tree.model import Tree

# A period has one line, which holds these and each action's share. The frame has every score.
_SCORES_SHOWN: Final = ("rate", "mean", "expected", "auc", "accuracy", "cost", "rmse", "caught")


def period_text(key: Hashable) -> str:
    if isinstance(key, datetime) and key.time() == time():
        return str(key.date())
    return "(missing)" if key is None else str(key)


def period_fields(periods: Sequence[Period]) -> NamedFields:
    view = periods[0].view
    all_rows = [period.all_rows for period in periods]
    outcomes = [period.outcomes for period in periods]
    scores = [scorer.on(all_rows) for scorer in volume_scorers(view)]
    fields = {score.key: Field(score.name, score.values, score.style) for score in scores}
    fields["psi"] = Field("PSI", [period.psi for period in periods], THREE_DECIMALS)

    with_outcome = [0 if table is None else table.overall.rows for table in outcomes]
    fields["rows_with_outcome"] = Field("Rows with outcome", with_outcome, COUNT)
    for scorer in outcome_scorers(view):
        fields[scorer.key] = Field(scorer.name, scorer.on(outcomes).values, scorer.style)
        if scorer.key == view.figure.noun:
            expected = [
                None if p.expected is None else p.expected.means[view.risk] for p in periods
            ]
            fields["expected"] = Field("Expected", expected, view.style)
    failed = [sum(c.failed for c in p.checks) if p.checks else None for p in periods]
    fields["rules_failed"] = Field("Rules failed", failed, COUNT)
    verdicts = list(map(_verdict, periods))
    fields["verdict"] = Field("Verdict", verdicts, alerts=[not period.ok for period in periods])
    return fields


def _verdict(period: Period) -> str:
    if period.outcome_shifts:
        return "rows and outcomes shifted" if period.row_shifts else "outcomes shifted"
    if period.row_shifts:
        return "rows shifted"
    if period.can_judge_outcomes:
        return "stable"
    return "rows stable" if period.can_judge_rows else "too few rows"


def period_table(view: View, by: str, keys: Sequence[Hashable], lines: NamedFields) -> ReportTable:
    names = ["rows", *(f"share_{action}" for action in view.tree.actions), "psi"]
    notes = ["PSI is the population stability index of the rules' shares, against training."]
    if any(lines["rows_with_outcome"].values):
        if lines["rows_with_outcome"].values != lines["rows"].values:
            names.append("rows_with_outcome")
        names += [name for name in _SCORES_SHOWN if name in lines]
        names.append("rules_failed")
        notes.append("Rules failed counts those that did not hold.")
    if "expected" in names:
        notes.append(f"Expected is the {view.figure.noun} that the rules predict for those rows.")
    heading = view.wording.names.get(by, by)
    fields = [Field(heading, list(map(period_text, keys)))]
    fields += [lines[name] for name in [*names, "verdict"]]
    return ReportTable(f"By {heading}", fields, notes)


def rule_frame(periods: Sequence[Period], whole: Period) -> pl.DataFrame:
    """Each rule in each period. A period with no outcome yet has nulls where others have one."""
    view = whole.view
    named = [
        pl.Series("rule", [rule.number for rule in view.rules]),
        pl.Series("conditions", [view.wording.rule(rule.conditions) for rule in view.rules]),
        pl.Series("prediction", [rule.prediction for rule in view.rules], strict=False),
    ]
    if view.tree.actions:
        named.append(pl.Series("action", [rule.leaf.action for rule in view.rules]))
    blocks = [
        pl.DataFrame(
            [*named, *as_series(_rule_fields(period) | _total_fields(period, frame_totals))]
        )
        for period in periods
    ]
    order = max((block.columns for block in blocks), key=len)
    return pl.concat(blocks, how="diagonal").select(pl.selectors.by_name(order))


def rule_tables(whole: Period) -> dict[str, ReportTable]:
    """The rules and, since they would not fit beside them, their amounts or exposure."""
    view = whole.view
    numbers = Field(RULE, [rule.number for rule in view.rules], SERIAL)
    conditions = Field(CONDITIONS, [view.wording.rule(r.conditions, "\n") for r in view.rules])
    fields = [numbers, conditions, view.outcome_field(view.outcomes), *_rule_fields(whole).values()]
    notes = list(view.notes)
    if any(check.failed for check in whole.checks):
        noun = view.figure.noun
        notes.append(f"A rule did not hold if its {noun} moved by more than chance explains.")
    tables = {"Rules": ReportTable("By rule", fields, notes)}
    if totals := _total_fields(whole, total_fields):
        tables["Totals"] = ReportTable("Totals by rule", [numbers, *totals.values()])
    return tables


def _rule_fields(period: Period) -> NamedFields:
    view = period.view
    then = view.training
    now = period.all_rows
    noun = view.figure.noun

    def rates(figures: Figures, when: str) -> Field:
        return Field(f"{view.measure} {when}", known(pick(figures.means, view.focus)), view.style)

    fields = {
        "rows_then": Field("Rows then", then.rows.tolist(), COUNT),
        "rows_now": Field("Rows now", now.rows.tolist(), COUNT),
        "share_then": view.share_field(then.shares, " then"),
        "share_now": view.share_field(now.shares, " now"),
        "psi": Field("PSI", known(period.psi_terms), THREE_DECIMALS, bars=True),
        f"{noun}_then": rates(then, "then"),
    }
    if period.outcomes is not None:
        fields[f"{noun}_now"] = rates(period.outcomes, "now")
        fields["check"] = replace(check_field(period.checks), heading="Check")
    return fields


def _total_fields(period: Period, totals: Totals) -> NamedFields:
    """Each total then and now. One that needs no outcome is of all the new rows."""
    view = period.view
    focus = view.focus
    then = totals(view, view.training, focus)
    now = amount_fields(view, period.all_rows, focus)
    if period.outcomes is not None:
        outcomes = period.outcomes
        now = totals(view, outcomes, focus) | now
    fields = {}
    for name in then:
        for when, side in (("then", then), ("now", now)):
            if name in side:
                fields[f"{name}_{when}"] = replace(
                    side[name], heading=f"{side[name].heading} {when}"
                )
    return fields


def column_counts(tree: Tree, measurement: Measurement) -> pl.DataFrame:
    rows = [
        (
            column.name,
            column.missing_rows,
            measurement.missing[column.name],
            0 if column.missing_rows else measurement.missing[column.name],
            column.rare_rows if column.has_names else None,
            measurement.unnamed[column.name] if column.has_names else None,
        )
        for column in tree.used_columns
    ]
    counts = ("missing_then", "missing_now", "newly_missing", "unseen_then", "unseen_now")
    schema = {"column": pl.String, **dict.fromkeys(counts, pl.Int64)}
    return pl.DataFrame(rows, schema, orient="row")


def column_table(view: View, columns: pl.DataFrame) -> ReportTable:
    _, *counts = columns
    fields = [Field("Column", [view.wording.name(each) for each in view.tree.used_columns])]
    fields += [Field(c.name.replace("_", " ").capitalize(), c.to_list(), COUNT) for c in counts]
    notes = [
        "Newly missing: rows with no value in a column that always had one in training.",
        "Unseen: rows whose category or code training never showed, or too seldom to name.",
    ]
    return ReportTable("Missing and unseen values", fields, notes)
