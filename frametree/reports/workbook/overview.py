"""The two sheets that are only read: the policy, and the summary behind it."""

from collections.abc import Mapping
from typing import Final

from frametree.reports.formats.fields import Field, ReportTable
from frametree.reports.formats.plain import text_width
from frametree.reports.rules import summary
from frametree.reports.rules.decision_table import ANYTHING_NOTE
from frametree.reports.rules.guide import facts, guide
from frametree.reports.rules.opening import opening
from frametree.reports.rules.scorecard import Scorecard
from frametree.reports.workbook.sheets import ALERT, NOTE, Sheets
from frametree.reports.workbook.text_sheet import TextSheet

# In characters.
_SUMMARY_WIDTHS: Final = (26, 12, 12, 48)
_LINE_NUMBER: Final = 6
_OUTCOME: Final = range(11, 31)
_CONDITIONS: Final = range(30, 47)
_FIGURE: Final = range(11, 17)
_PADDING: Final = 3
_LEADING_COLUMNS: Final = 3  # Line, outcome and conditions. Every table's figures start after them.


def add_policy(sheets: Sheets, card: Scorecard) -> None:
    first = opening(card)
    page = TextSheet(sheets, "Policy", _policy_widths(first.policy, list(first.totals)))
    page.title(first.title)
    page.text(first.basis)
    for warning in first.warnings:
        page.text(warning, **ALERT)
    page.text(first.verdict, **(ALERT if first.failed else {}))
    if first.effect:
        page.text(first.effect)
    page.section(first.policy.title)
    page.text(first.how_to_read)
    _add_table(page, first.policy)
    for table in first.totals:
        page.section(table.title)
        _add_table(page, table)
    page.section("How to review")
    page.text(first.how_to_review)


def _add_table(page: TextSheet, table: ReportTable) -> None:
    leading = _leading_fields(table)
    page.table(table.fields, [*[1] * (leading - 1), _LEADING_COLUMNS - leading + 1])
    for note in table.notes:
        page.text(note, **NOTE)


def _leading_fields(table: ReportTable) -> int:
    """Those up to the conditions, or the first alone in a table that has none."""
    headings = [field.heading for field in table.fields[:_LEADING_COLUMNS]]
    return headings.index("If") + 1 if "If" in headings else 1


def _policy_widths(policy: ReportTable, totals: list[ReportTable]) -> list[int]:
    tables = [policy, *totals]
    conditions = [table.fields[_leading_fields(table) - 1] for table in tables]
    figures = [table.fields[_leading_fields(table) :] for table in tables]
    return [
        _LINE_NUMBER,
        _fitted([policy.fields[1]], _OUTCOME),
        _fitted(conditions, _CONDITIONS),
        *(
            _fitted([own[column] for own in figures if column < len(own)], _FIGURE)
            for column in range(max(map(len, figures)))
        ),
    ]


def _fitted(fields: list[Field], allowed: range) -> int:
    widest = max(text_width(text) for field in fields for text in field.texts)
    return min(max(widest + _PADDING, allowed[0]), allowed[-1])


def add_summary(sheets: Sheets, card: Scorecard, settings: Mapping[str, str]) -> None:
    page = TextSheet(sheets, "Summary", _SUMMARY_WIDTHS)
    page.sheet.set_portrait()
    page.text(card.title, bold=True, font_size=12)
    for warning in card.view.warnings:
        page.text(warning, **ALERT)
    if card.notes:
        page.section("Notes")
        for note in card.notes:
            page.text(note)
    page.section("Data")
    page.entries(facts(card))
    page.section("Scores")
    page.scores(summary.scores(card), summary.score_columns(card))
    page.section("How to read it")
    page.entries({**guide(card), "Decision table": ANYTHING_NOTE})
    if settings:
        page.section("Settings")
        page.entries(settings)
