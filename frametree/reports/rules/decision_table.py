"""The rules with one column for each feature."""

from typing import Final

import polars as pl

from frametree.reports.formats.fields import Field, ReportTable
from frametree.reports.rules.scorecard import Scorecard
from frametree.reports.rules.view import View

ANYTHING: Final = "(any)"


def decision_table(card: Scorecard) -> ReportTable:
    number, _, prediction = card.rule_fields()
    features = [Field(name, cells) for name, cells in _cells(card.view).items()]
    note = f"{ANYTHING} is any value, a missing one included."
    return ReportTable("Decision table", [number, *features, prediction], [note])


def decision_frame(card: Scorecard) -> pl.DataFrame:
    features, own = _cells(card.view), card.frame().select("rule", "prediction")
    # The user's columns keep their names, so ours give way.
    number, prediction = own
    for name in sorted(features, key=len):
        number, prediction = (
            series.alias(f"{name}_") if series.name == name else series
            for series in (number, prediction)
        )
    return pl.DataFrame({number.name: number, **features, prediction.name: prediction})


def _cells(view: View) -> dict[str, list[str]]:
    wording = view.wording
    cells = {wording.name(each): [ANYTHING] * len(view.rules) for each in view.tree.used_columns}
    for row, rule in enumerate(view.rules):
        for condition in rule.conditions:
            cells[wording.name(condition.column)][row] = wording.cell(condition)
    return cells
