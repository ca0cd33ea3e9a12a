"""How new rows differ from those that the tree was fitted on."""

from dataclasses import dataclass
from typing import Final

import numpy as np
import polars as pl

from frametree.errors import ColumnError
from frametree.reports.formats.display import Report
from frametree.reports.formats.fields import COUNT, PERCENT, SERIAL, Field, NumberStyle, ReportTable
from frametree.reports.rules.figures import Figures, check_holdout, known, pick
from frametree.reports.rules.scorecard import CONDITIONS, RULE
from frametree.reports.rules.view import View, counted
from frametree.targets.inference import Floats
from frametree.tree.measurement import Measurement
from frametree.tree.model import Tree

# The bands that credit scoring customarily gives the index.
_VERDICTS: Final = ((0.1, "stable"), (0.25, "a moderate shift"), (np.inf, "a large shift"))
_PSI: Final = NumberStyle("z.3f", "0.000")


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Drift(Report):
    """Each rule then and now, from `tree.drift(data)`.

    Attributes:
        psi: The population stability index of the rules' shares.
        columns: A frame of missing and unseen values, with a row for each column that a rule tests.
    """

    psi: float
    columns: pl.DataFrame
    tables: tuple[ReportTable, ...]

    def _tables(self) -> list[ReportTable]:
        return list(self.tables)


def drift(view: View, measurement: Measurement) -> Drift:
    then, now, rules = view.training, view.measured(measurement), view.rules
    if not now.overall.rows:
        raise ColumnError(
            "The table has no rows, so there is nothing to compare. Check its filter."
        )
    terms = _stability_terms(then, now)
    psi = float(terms.sum())
    conditions = [view.wording.rule(rule.conditions, "\n") for rule in rules]
    rate = "mean" if view.regression else "rate"
    fields = {
        "rule": Field(RULE, [rule.number for rule in rules], SERIAL),
        "conditions": Field(CONDITIONS, conditions),
        "prediction": Field("Prediction", [view.prediction_text(r.prediction) for r in rules]),
        "rows_then": Field("Rows then", then.rows.tolist(), COUNT),
        "rows_now": Field("Rows now", now.rows.tolist(), COUNT),
        "share_then": Field("Share then", known(then.shares), PERCENT),
        "share_now": Field("Share now", known(now.shares), PERCENT),
        "psi": Field("PSI", known(terms), _PSI, bars=True),
        f"{rate}_then": _rate_field(view, then, "then"),
    }
    notes = view.notes
    if now.overall.means:
        checks = check_holdout(then, now, view.focus)
        fields[f"{rate}_now"] = _rate_field(view, now, "now")
        fields["check"] = Field("Check", list(map(str, checks)), alerts=[c.failed for c in checks])
        if any(check.failed for check in checks):
            notes.append(f"A rule did not hold if its {rate} moved by more than chance explains.")
    else:
        notes.append(f"The new rows have no {view.tree.target.name}, so no {rate} now is known.")
    frame = pl.DataFrame({name: list(field.values) for name, field in fields.items()}).with_columns(
        conditions=pl.Series([view.wording.rule(rule.conditions) for rule in rules]),
        prediction=pl.Series([rule.prediction for rule in rules], strict=False),
    )
    verdict = next(words for limit, words in _VERDICTS if psi < limit)
    title = (
        f"Population stability index {_PSI.show(psi)}: {verdict} "
        f"({counted(then.overall.rows, 'row')} then, {now.overall.rows:,} now)"
    )
    columns = _column_counts(view.tree, measurement)
    tables = [ReportTable(title, list(fields.values()), notes, view.warnings)]
    if columns.height:
        tables.append(_column_table(view, columns))
    return Drift(title, frame, tuple(notes), psi=psi, columns=columns, tables=tuple(tables))


def _rate_field(view: View, figures: Figures, when: str) -> Field:
    return Field(f"{view.measure} {when}", known(pick(figures.means, view.focus)), view.style)


def _stability_terms(then: Figures, now: Figures) -> Floats:
    # An empty rule would make the index infinite, so it counts as half a row.
    before, after = (np.maximum(each.rows, 0.5) / each.overall.rows for each in (then, now))
    # But half a row of a small table may be a larger share than the rule ever had.
    emptied = np.where(now.rows == 0, np.minimum(after, before), after)
    before = np.where(then.rows == 0, np.minimum(before, after), before)
    return (emptied - before) * np.log(emptied / before)


def _column_counts(tree: Tree, measurement: Measurement) -> pl.DataFrame:
    rows = [
        (
            column.name,
            column.missing_rows,
            measurement.missing[column.name],
            0 if column.missing_rows else measurement.missing[column.name],
            column.rare_rows if column.categorical else None,
            measurement.unnamed[column.name] if column.categorical else None,
        )
        for column in tree.used_columns
    ]
    counts = ("missing_then", "missing_now", "newly_missing", "unseen_then", "unseen_now")
    schema = {"column": pl.String, **dict.fromkeys(counts, pl.Int64)}
    return pl.DataFrame(rows, schema, orient="row")


def _column_table(view: View, columns: pl.DataFrame) -> ReportTable:
    _, *counts = columns
    fields = [Field("Column", [view.wording.name(each) for each in view.tree.used_columns])]
    fields += [Field(c.name.replace("_", " ").capitalize(), c.to_list(), COUNT) for c in counts]
    notes = [
        "Newly missing: rows with no value in a column that always had one in training.",
        "Unseen: rows whose category was absent from training, or too rare there to be named.",
    ]
    return ReportTable("Missing and unseen values", fields, notes)
