"""The workbook that reviewers read and fill in."""

import io
from collections.abc import Mapping
from typing import Any, Final

from frametree.errors import ParameterError
from frametree.reports.formats.fields import Field, NumberStyle
from frametree.reports.formats.plain import text_width, wrap
from frametree.reports.rules import summary
from frametree.reports.rules.decision_table import decision_table
from frametree.reports.rules.scorecard import COMMENT, Scorecard
from frametree.reports.rules.sql_listing import sql_listing
from frametree.reports.workbook.metadata import (
    CLASS_RATES_SHEET,
    DECISION,
    DECISION_TABLE_SHEET,
    EXPORT_RECORD,
    HOLDOUT_SHEET,
    METADATA_SHEET,
    MOST_UNPACKED_BYTES,
    WorkbookMetadata,
    as_text,
    unpacked_bytes,
)
from frametree.reports.workbook.sheets import ALERT, HEADING, LONGEST_TEXT, Sheets, fit_row, pieces
from frametree.tree.words.wording import label_text

MOST_RULES: Final = 20_000
MOST_CELLS: Final = 1_000_000
MOST_CLASS_COLUMNS: Final = 30
_CELLS_A_RULE: Final = 25  # On the Rules, Holdout and SQL sheets.
_SMALLER: Final = "Fit a smaller tree with max_leaf_nodes=, or use to_csv()."
_SUMMARY_WIDTHS: Final = (28, 13, 13, 60)


def workbook(card: Scorecard, settings: Mapping[str, str], dialect: str | None) -> bytes:
    import xlsxwriter

    view = card.view
    class_columns = len(view.classes) if 2 < len(view.classes) <= MOST_CLASS_COLUMNS else 0
    rules = len(view.tree.leaves)
    cells = rules * (_CELLS_A_RULE + len(view.tree.used_columns) + class_columns)
    if rules > MOST_RULES or cells > MOST_CELLS:
        raise ParameterError(
            f"A workbook holds at most {MOST_RULES:,} rules and {MOST_CELLS:,} cells. "
            f"This one would have {rules:,} rules and about {cells:,} cells. {_SMALLER}"
        )
    sql = sql_listing(view.tree, dialect)
    file = io.BytesIO()
    sheets = Sheets(xlsxwriter.Workbook(file, {"in_memory": True}))
    metadata = _add_rules(sheets, card)
    _add_summary(sheets, card, settings)
    if holdout := card.holdout_fields():
        sheets.add_table(HOLDOUT_SHEET, [card.rule_fields()[0], *holdout], 1)
    table = decision_table(card)
    sheets.add_table(DECISION_TABLE_SHEET, table.fields, 1, footer=f": {table.notes[0]}")
    if class_columns:
        sheets.add_table(CLASS_RATES_SHEET, card.class_rates().fields, 1)
    _add_sql(sheets, sql)
    _add_metadata(sheets, metadata)
    sheets.book.close()
    if unpacked_bytes(file) > MOST_UNPACKED_BYTES:
        raise ParameterError(
            f"The workbook would unpack to over {MOST_UNPACKED_BYTES // 10**6} MB, "
            f"too large to read back. {_SMALLER}"
        )
    return file.getvalue()


def _add_rules(sheets: Sheets, card: Scorecard) -> WorkbookMetadata:
    view = card.view
    decisions: list[Any] = [rule.leaf.decision for rule in view.rules]
    choices: dict[str, Any]
    if view.regression:
        # A reviewer's number shows as typed, not rounded like the estimates beside it.
        decision = Field(DECISION, decisions, NumberStyle(".10g", "General"))
        choices = {
            "validate": "decimal",
            "criteria": "between",
            "minimum": -1e300,
            "maximum": 1e300,
        }
        choices["error_message"] = "Type a number, or leave the cell empty."
        width = 14
    else:
        decision = Field(DECISION, [None if d is None else label_text(d) for d in decisions])
        choices = {"validate": "list", "source": f"={METADATA_SHEET}!$B$1:$B${len(view.classes)}"}
        choices["error_message"] = "Choose from the list, or leave the cell empty."
        width = min(max(8, *(text_width(label_text(label)) for label in view.classes)) + 4, 30)
    comment = Field(COMMENT, [rule.leaf.comment for rule in view.rules])
    # The two columns to fill in come early, so that they are on screen beside the conditions.
    fields = [
        *card.rule_fields(),
        decision,
        comment,
        *card.figure_fields(view.training).values(),
        *card.brief_holdout_fields(),
        *card.remark_fields(),
    ]
    place = fields.index(decision)
    footer = ": read with the notes on the Summary sheet" * bool(card.notes)
    sheet = sheets.add_table("Rules", fields, 2, {place: width, place + 1: 28}, footer)
    choices["input_message"] = "Leave empty to keep the prediction."
    sheet.data_validation(1, place, len(view.rules), place, choices)
    written = [field.values for field in (*card.rule_fields(), decision)]
    metadata = WorkbookMetadata.of(view.tree, written, list(map(label_text, view.classes)))
    _add_hidden_column(sheet, metadata)
    return metadata


def _add_hidden_column(sheet: Any, metadata: WorkbookMetadata) -> None:
    column = sheet.dim_colmax + 1
    sheet.set_column(column, column, options={"hidden": True})
    for row, text in enumerate([EXPORT_RECORD, *map(as_text, metadata.rules)]):
        sheet.write_string(row, column, text)


def _add_summary(sheets: Sheets, card: Scorecard, settings: Mapping[str, str]) -> None:
    sheet, row = sheets.add("Summary"), 0
    sheet.set_portrait()
    last = len(_SUMMARY_WIDTHS) - 1
    for column, width in enumerate(_SUMMARY_WIDTHS):
        sheet.set_column(column, column, width)

    def line(name: str | None, text: str, **look: Any) -> None:
        """Text across the sheet, or beside a name; over several rows if it is very long."""
        nonlocal row
        first = 0 if name is None else 1
        width, lines = sum(_SUMMARY_WIDTHS[first:]), wrap(text, 1_500)
        for part in [piece for each in lines for piece in pieces(each, 2_000)] or [""]:
            if name is not None:
                sheets.write(sheet, row, 0, name, None, bold=True)
            sheet.merge_range(row, first, row, last, "", sheets.format(**look))
            sheets.write(sheet, row, first, part, None, **look)
            fit_row(sheet, row, [(name or "", _SUMMARY_WIDTHS[0]), (part, width)])
            row, name = row + 1, name and ""

    def section(title: str, entries: Mapping[str, str]) -> None:
        nonlocal row
        row += 1
        line(None, title, **HEADING)
        for name, text in entries.items():
            line(name, text)

    line(None, card.title, bold=True, font_size=12)
    for warning in card.view.warnings:
        line(None, warning, **ALERT)
    line(
        None,
        "To review: on the Rules sheet, fill in Decision where a rule should predict something "
        "else, and Comment wherever you like. Sort and filter freely, but leave Rule, Conditions "
        "and Prediction as they are. Save as .xlsx.",
    )
    if card.notes:
        section("Notes", {})
        for note in card.notes:
            line(None, note)
    section("Data", summary.facts(card))
    row += 1
    for column, heading in enumerate(["Scores", *summary.score_columns(card), "", ""][: last + 1]):
        sheets.write(
            sheet, row, column, heading, None, **HEADING, align="right" if column else "left"
        )
    row += 1
    for score in summary.scores(card):
        sheets.write(sheet, row, 0, score.name, None, bold=True)
        for column, value in enumerate(score.values, start=1):
            sheets.write(sheet, row, column, value, score.style, shrink=True)
        sheets.write(sheet, row, last, score.meaning, None, align="left", indent=1)
        fit_row(
            sheet, row, [(score.name, _SUMMARY_WIDTHS[0]), (score.meaning, _SUMMARY_WIDTHS[-1])]
        )
        row += 1
    section(
        "How to read it", {**summary.guide(card), "Decision table": decision_table(card).notes[0]}
    )
    if settings:
        section("Settings", settings)


def _add_sql(sheets: Sheets, sql: str) -> None:
    """A line to a row, since a spreadsheet puts quotes around a copied cell of several lines."""
    sheet, lines = sheets.add("SQL"), sql.split("\n")
    if max(map(len, lines)) > LONGEST_TEXT:
        lines = [lines[0], "-- A line is too long for a spreadsheet cell. Get it with to_sql()."]
    width = 130
    sheet.set_column(0, 0, width)
    for row, line in enumerate(lines):
        sheets.write(sheet, row, 0, line, None, font_name="Courier New", font_size=9, bold=not row)
        if text_width(line) > width - 20:
            fit_row(sheet, row, [(line, width - 20)])


def _add_metadata(sheets: Sheets, metadata: WorkbookMetadata) -> None:
    sheet = sheets.add(METADATA_SHEET)
    for row, piece in enumerate(pieces(as_text(metadata), 8_000)):
        # The bar keeps a piece from starting with "=", which some programs save as a formula.
        sheets.write(sheet, row, 0, f"|{piece}", None)
    for row, text in enumerate(metadata.classes):
        sheets.write(sheet, row, 1, text, None)
    sheet.hide()
