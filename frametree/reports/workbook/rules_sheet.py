"""The sheet that reviewers fill in."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Final

import numpy as np

from frametree.reports.formats.fields import Field, NumberStyle
from frametree.reports.formats.plain import text_width
from frametree.reports.rules.scorecard import COMMENT, Scorecard
from frametree.reports.rules.view import View
from frametree.reports.workbook.metadata import (
    DECISION,
    EXPORT_RECORD,
    METADATA_SHEET,
    WorkbookMetadata,
    as_text,
)
from frametree.reports.workbook.sheets import Sheets, TableLayout

_DECISION_COLUMN: Final = 3  # D, with Comment in E: the manual's example writes there.
_COMMENT_WIDTH: Final = 20
_FIRST_FIGURES: Final = ("main", "rows", "share")
_LAST_FIGURES: Final = ("interval", "lift", "captured")  # These have no total.


@dataclass(frozen=True, slots=True)
class _Question:
    """The Decision column."""

    field: Field
    width: int
    validation: dict[str, Any]


def decision_choices(view: View) -> list[str]:
    """The drop-down's list. It is empty where the decision is a number."""
    if view.tree.actions:
        return view.action_texts
    return _classes_as_shown(view)


def _classes_as_shown(view: View) -> list[str]:
    return list(map(view.prediction_text, view.classes))


def add_rules(sheets: Sheets, card: Scorecard) -> WorkbookMetadata:
    view = card.view
    question = _question(view)
    named = card.rule_fields()
    comment = Field(COMMENT, [rule.leaf.comment for rule in view.rules])
    figures = card.figure_fields(view.training)
    # The columns to fill in come early, so that they are on screen beside the conditions. Then
    # come the figures by importance, as a printed page has room only for the first of them.
    essential = [
        *named,
        question.field,
        comment,
        *(figures[name] for name in _FIRST_FIGURES),
        *card.brief_holdout_fields(),
        *card.remark_fields(),
    ]
    fields = [*essential, *(f for name, f in figures.items() if name not in _FIRST_FIGURES)]
    layout = TableLayout(
        inputs={_DECISION_COLUMN: question.width, _DECISION_COLUMN + 1: _COMMENT_WIDTH},
        totals={named[1].heading: "All rules", **_totals(card)},
        notes=card.notes,
        group_starts=view.class_starts,
        least_printed=len(essential),
    )
    sheet = sheets.add_table("Rules", fields, frozen=2, layout=layout)
    keeps = f"Leave empty to keep the {named[2].heading.lower()}."
    validation = {**question.validation, "input_message": keeps}
    sheet.data_validation(1, _DECISION_COLUMN, len(view.rules), _DECISION_COLUMN, validation)
    written = [field.values for field in (*named, question.field)]
    metadata = WorkbookMetadata.of(view.tree, written, _classes_as_shown(view))
    _add_hidden_column(sheet, metadata)
    return metadata


def _question(view: View) -> _Question:
    decided = [view.outcome_set_by_hand(rule.leaf) for rule in view.rules]
    if choices := decision_choices(view):
        texts = [None if each is None else view.outcome_text(each) for each in decided]
        validation = {
            "validate": "list",
            "source": f"={METADATA_SHEET}!$B$1:$B${len(choices)}",
            "error_message": "Choose from the list, or leave the cell empty.",
        }
        width = min(max(8, *map(text_width, choices)) + 3, 30)
        return _Question(Field(DECISION, texts), width, validation)
    any_number = {
        "validate": "decimal",
        "criteria": "between",
        "minimum": -1e300,
        "maximum": 1e300,
        "error_message": "Type a number, or leave the cell empty.",
    }
    # A reviewer's number shows as typed, not rounded like the estimates beside it.
    return _Question(Field(DECISION, decided, NumberStyle(".10g", "General")), 14, any_number)


def _totals(card: Scorecard) -> dict[str, Any]:
    """The figures of all rules together, by heading."""
    view = card.view
    everything = [range(len(view.rules))]
    focus = np.array([view.risk])
    figures = card.figure_fields(view.training.grouped(everything), focus)
    # Where each rule speaks of a class of its own, only the rows have a total.
    adding_up = [name for name in figures if name not in _LAST_FIGURES]
    names: Sequence[str] = adding_up if view.figure.has_one_scale else ("rows", "share")
    totals = {figures[name].heading: figures[name].values[0] for name in names}
    if card.holdout is not None and view.figure.has_one_scale and card.holdout.overall.rows:
        totals[card.brief_holdout_fields()[0].heading] = card.holdout.overall.means[view.risk]
    return totals


def _add_hidden_column(sheet: Any, metadata: WorkbookMetadata) -> None:
    column = sheet.dim_colmax + 1
    sheet.set_column(column, column, options={"hidden": True})
    for row, text in enumerate([EXPORT_RECORD, *map(as_text, metadata.rules)]):
        sheet.write_string(row, column, text)
