"""The rules with one column for each feature."""

from typing import Final

import polars as pl

from frametree.reports.formats.fields import Field, ReportTable
from frametree.reports.rules.scorecard import Scorecard
from frametree.reports.rules.view import View

ANYTHING: Final = "(any)"
ANYTHING_NOTE: Final = f"{ANYTHING} is any value, a missing one included."


def decision_table(card: Scorecard) -> ReportTable:
    number, _, outcome = card.rule_fields()
    features = [Field(name, cells) for name, cells in _cells(card.view).items()]
    notes = [ANYTHING_NOTE, card.view.fine_print]
    return ReportTable("Decision table", [number, *features, outcome], list(filter(None, notes)))


def decision_frame(card: Scorecard) -> pl.DataFrame:
    features = _cells(card.view)
    own = card.frame().select("rule", "prediction", *(["action"] if card.view.tree.actions else []))
    # The user's columns keep their names, so ours give way.
    for name in sorted(features, key=len):
        own = own.rename({name: f"{name}_"}, strict=False)
    number, *outcomes = own
    return pl.DataFrame({number.name: number, **features, **{each.name: each for each in outcomes}})


def _cells(view: View) -> dict[str, list[str]]:
    wording = view.wording
    cells = {wording.name(each): [ANYTHING] * len(view.rules) for each in view.tree.used_columns}
    for row, rule in enumerate(view.rules):
        for condition in rule.conditions:
            cells[wording.name(condition.column)][row] = wording.cell(condition)
    return cells
