"""The workbook that reviewers read and fill in."""

import io
from collections.abc import Mapping, Sequence
from typing import Final

from frametree.errors import ParameterError
from frametree.reports.formats.plain import text_width
from frametree.reports.rules.decision_table import decision_table
from frametree.reports.rules.scorecard import Scorecard
from frametree.reports.rules.sql_listing import sql_listing
from frametree.reports.workbook.metadata import (
    CLASS_RATES_SHEET,
    DECISION_TABLE_SHEET,
    HOLDOUT_SHEET,
    METADATA_SHEET,
    MOST_UNPACKED_BYTES,
    WorkbookMetadata,
    as_text,
    unpacked_bytes,
)
from frametree.reports.workbook.overview import add_policy, add_summary
from frametree.reports.workbook.rules_sheet import add_rules, decision_choices
from frametree.reports.workbook.sheets import (
    LONGEST_TEXT,
    Sheets,
    TableLayout,
    fit_row,
    pieces,
)

MOST_RULES: Final = 20_000
MOST_CELLS: Final = 1_000_000
MOST_CLASS_COLUMNS: Final = 30
_CELLS_A_RULE: Final = 25  # On the Rules, Holdout and SQL sheets.
_SMALLER: Final = "Fit a smaller tree with max_leaf_nodes=, or use to_csv()."


def workbook(card: Scorecard, settings: Mapping[str, str], dialect: str | None) -> bytes:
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
    sheets = Sheets.writing_to(file)
    add_policy(sheets, card)
    metadata = add_rules(sheets, card)
    add_summary(sheets, card, settings)
    if holdout := card.holdout_fields():
        sheets.add_table(HOLDOUT_SHEET, [card.rule_fields()[0], *holdout], 1)
    table = decision_table(card)
    sheets.add_table(DECISION_TABLE_SHEET, table.fields, 1, TableLayout(notes=table.notes))
    if class_columns:
        sheets.add_table(CLASS_RATES_SHEET, card.class_rates().fields, 1)
    _add_sql(sheets, sql)
    _add_metadata(sheets, metadata, decision_choices(view))
    sheets.book.close()
    if unpacked_bytes(file) > MOST_UNPACKED_BYTES:
        raise ParameterError(
            f"The workbook would unpack to over {MOST_UNPACKED_BYTES // 10**6} MB, "
            f"too large to read back. {_SMALLER}"
        )
    return file.getvalue()


def _add_sql(sheets: Sheets, sql: str) -> None:
    """A line to a row, since a spreadsheet puts quotes around a copied cell of several lines."""
    sheet = sheets.add("SQL")
    lines = sql.split("\n")
    if max(map(len, lines)) > LONGEST_TEXT:
        lines = [lines[0], "-- A line is too long for a spreadsheet cell. Get it with to_sql()."]
    width = 130
    sheet.set_column(0, 0, width)
    for row, line in enumerate(lines):
        sheets.write(sheet, row, 0, line, None, font_name="Courier New", font_size=9, bold=row == 0)
        if text_width(line) > width - 20:
            fit_row(sheet, row, [(line, width - 20)])


def _add_metadata(sheets: Sheets, metadata: WorkbookMetadata, choices: Sequence[str]) -> None:
    sheet = sheets.add(METADATA_SHEET)
    for row, piece in enumerate(pieces(as_text(metadata), 8_000)):
        # The bar keeps a piece from starting with "=", which some programs save as a formula.
        sheets.write(sheet, row, 0, f"|{piece}", None)
    for row, text in enumerate(choices):
        sheets.write(sheet, row, 1, text, None)
    sheet.hide()
