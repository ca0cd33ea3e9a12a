"""Reading the decisions and comments out of a workbook, however people have rearranged it."""

import io
import math
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Final

from frametree.errors import ReviewError, listing
from frametree.files import FilePath
from frametree.reports.rules.scorecard import COMMENT, CONDITIONS, PREDICTION, RULE
from frametree.reports.workbook.cells import cell_number, cell_text, folded, read_amount, read_class
from frametree.reports.workbook.metadata import (
    CLASS_RATES_SHEET,
    DECISION,
    DECISION_TABLE_SHEET,
    MOST_UNPACKED_BYTES,
    STAMP_SHEET,
    WorkbookMetadata,
    fingerprint,
    unpacked_bytes,
)
from frametree.tree.model import Tree
from frametree.tree.rules import Rule, rules_of
from frametree.tree.target import Label
from frametree.tree.words.wording import Wording

MOST_ROWS: Final = 100_000
HEADING_ROWS: Final = 100  # How far down a sheet the headings are looked for.
HEADING_COLUMNS: Final = 500
_NEEDED: Final = (RULE, CONDITIONS, DECISION, COMMENT)
_HEADINGS: Final = {name.casefold(): name for name in (*_NEEDED, PREDICTION)}
_OTHER_SHEETS: Final = {STAMP_SHEET, DECISION_TABLE_SHEET.casefold(), CLASS_RATES_SHEET.casefold()}
_ANOTHER_TREE: Final = (
    "Read it into the tree that it was exported from, before any merge, split or move."
)


@dataclass(frozen=True, slots=True)
class Review:
    decision: Label | None  # None: the cell was left empty.
    comment: str


@dataclass(frozen=True, slots=True)
class _Cell:
    value: object
    where: str


def read_review(path: FilePath, tree: Tree) -> dict[int, Review]:
    """The review of each rule that has a row in the workbook, by rule number."""
    book = _Book(Path(path).expanduser())
    stamp = book.stamp()
    if stamp and stamp.tree != fingerprint(tree):
        raise ReviewError(f"{book.name} was exported from another tree. {_ANOTHER_TREE}")
    sheets = {
        sheet.title: _reviews(book.rows(sheet, *found), tree, stamp)
        for sheet in book.sheets
        if folded(sheet.title) not in _OTHER_SHEETS and (found := _find_headings(sheet))
    }
    if not any(sheets.values()):
        raise ReviewError(
            f"{book.name} has no rules under the headings {listing(_NEEDED)}, in the first "
            f"{HEADING_ROWS} rows of any sheet. Start from the file that to_excel() wrote."
        )
    # A reviewer may have worked on a copy of the sheet, and left the first one blank.
    filled = {
        title: reviews
        for title, reviews in sheets.items()
        if set(reviews.values()) - {Review(None, "")}
    }
    chosen, *others = filled.values() or filter(None, sheets.values())
    if filled and any(other != chosen for other in others):
        raise ReviewError(
            f"Sheets {listing(filled)} hold different reviews. Keep only one of them."
        )
    return chosen


class _Book:
    def __init__(self, path: Path) -> None:
        self.name = repr(path.name)
        if path.stat().st_size > MOST_UNPACKED_BYTES:
            raise self._too_large()
        self._content = path.read_bytes()
        self.sheets = self._open(computed=False).worksheets

    def _too_large(self) -> ReviewError:
        return ReviewError(
            f"{self.name} is over {MOST_UNPACKED_BYTES // 10**6} MB when unpacked. "
            "Delete the sheets and pictures that were added to it."
        )

    def _open(self, computed: bool) -> Any:
        import openpyxl

        file = io.BytesIO(self._content)
        try:
            if unpacked_bytes(file) <= MOST_UNPACKED_BYTES:
                # openpyxl warns about the formatting that it drops, which is of no concern here.
                with warnings.catch_warnings(action="ignore"):
                    return openpyxl.load_workbook(file, data_only=computed, keep_links=False)
        except (
            *(zipfile.BadZipFile, zlib.error, EOFError, OSError),
            *(LookupError, SyntaxError, TypeError, ValueError),
        ) as error:
            raise ReviewError(
                f"{self.name} is damaged, has a password, or is not an .xlsx file. "
                "Open it and save it as an Excel workbook (.xlsx) with no password."
            ) from error
        raise self._too_large()

    @cached_property
    def _computed(self) -> Any:
        return self._open(computed=True)

    def stamp(self) -> WorkbookMetadata | None:
        """None if the Rules sheet was copied to a new workbook, whose conditions must then do."""
        for sheet in self.sheets:
            if folded(sheet.title) == STAMP_SHEET:
                texts = [cell_text(value) for value, *_ in sheet.iter_rows(values_only=True)]
                try:
                    return WorkbookMetadata.from_text(
                        "".join(t[1:] for t in texts if t.startswith("|"))
                    )
                except (TypeError, ValueError) as error:
                    raise ReviewError(
                        f"The hidden sheet {sheet.title!r} of {self.name} was changed. Export the "
                        "workbook again, and paste the Decision and Comment columns into it."
                    ) from error
        return None

    def rows(self, sheet: Any, top: int, columns: dict[str, int]) -> Iterator[dict[str, _Cell]]:
        if sheet.max_row > MOST_ROWS:
            raise ReviewError(
                f"Sheet {sheet.title!r} runs to row {sheet.max_row:,}, and at most {MOST_ROWS:,} "
                "are read. Delete the rows below the rules."
            )
        # A cell merged down over several rules reads as the answer for them all.
        anchors = {
            (row, merged.min_col): merged.min_row
            for merged in sheet.merged_cells.ranges
            if merged.min_col in (columns[DECISION], columns[COMMENT]) and merged.min_row > top
            for row in range(merged.min_row, merged.max_row + 1)
        }
        for row in range(top + 1, sheet.max_row + 1):
            yield {
                heading: self._cell(sheet, anchors.get((row, column), row), column)
                for heading, column in columns.items()
            }

    def _cell(self, sheet: Any, row: int, column: int) -> _Cell:
        cell = sheet.cell(row, column)
        value = cell.value
        if cell.data_type == "f":
            result = self._computed[sheet.title].cell(row, column)
            # A formula that was never calculated must not pass for an empty cell.
            if result.value is not None or result.data_type != "n":
                value = result.value
        return _Cell(value, f"Cell {cell.coordinate} of sheet {sheet.title!r}")


def _find_headings(sheet: Any) -> tuple[int, dict[str, int]] | None:
    """The row of the headings, and the column of each."""
    corner = min(sheet.max_row, HEADING_ROWS), min(sheet.max_column, HEADING_COLUMNS)
    for row in sheet.iter_rows(max_row=corner[0], max_col=corner[1]):
        found = [(_HEADINGS[text], c) for c in row if (text := folded(c.value)) in _HEADINGS]
        names = {name for name, _ in found}
        if len(names.intersection(_NEEDED)) < len(_NEEDED) - 1:
            continue
        where = f"Row {row[0].row} of sheet {sheet.title!r}"
        for name in (*_NEEDED, PREDICTION):
            places = [cell.coordinate for heading, cell in found if heading == name]
            if len(places) > 1:
                raise ReviewError(
                    f"{where} has the heading {name!r} in {' and '.join(places)}. "
                    "Rename the column that should not be read."
                )
            if not places and name in _NEEDED:
                raise ReviewError(f"{where} has no heading {name!r}. Put that column back.")
        return row[0].row, {name: cell.column for name, cell in found}
    return None


def _reviews(
    rows: Iterator[dict[str, _Cell]], tree: Tree, stamp: WorkbookMetadata | None
) -> dict[int, Review]:
    rules = {rule.number: rule for rule in rules_of(tree)}
    reviews: dict[int, Review] = {}
    first_seen: dict[int, str] = {}
    for row in rows:
        if not _is_rule(row):
            continue
        cell = row[RULE]
        number = cell_number(cell.value)
        if number is None or number != int(number) or int(number) not in rules:
            found = repr(cell.value) if cell_text(cell.value) else "nothing"
            raise ReviewError(
                f"{cell.where} has {found}, which is not the number of a rule in this tree. "
                "Put the number back, or delete the row if it was added."
            )
        rule = rules[int(number)]
        if rule.number in reviews:
            raise ReviewError(
                f"{cell.where} repeats rule {rule.number}. {first_seen[rule.number]} has it too. "
                "Keep one row for each rule."
            )
        _check_conditions(row[CONDITIONS], rule, stamp)
        if stamp and PREDICTION in row:
            _check_prediction(row[PREDICTION], stamp.predictions[str(rule.number)])
        first_seen[rule.number] = cell.where
        decision = _decision(row[DECISION], rule, tree)
        reviews[rule.number] = Review(decision, cell_text(row[COMMENT].value))
    return dict(sorted(reviews.items()))


def _is_rule(row: dict[str, _Cell]) -> bool:
    """Empty rows, repeated headings, totals and notes under the table are not rules."""
    if all(folded(row[name].value) == name.casefold() for name in _NEEDED):
        return False
    answered = cell_text(row[DECISION].value) or cell_text(row[COMMENT].value)
    numbered = cell_number(row[RULE].value) is not None
    return bool(answered or (numbered and cell_text(row[CONDITIONS].value)))


def _check_conditions(cell: _Cell, rule: Rule, stamp: WorkbookMetadata | None) -> None:
    wording = Wording(stamp.names, stamp.units) if stamp else Wording()
    expected = wording.rule(rule.conditions)
    if folded(cell.value) == folded(expected):
        return
    cause = (
        "Conditions cannot be changed in the workbook: undo the edit (or a sort of only some "
        "columns), and ask for the change in Comment."
        if stamp
        else f"It was edited, or it is from another tree, or its hidden sheet {STAMP_SHEET!r}, "
        "which holds any display names, was lost. Use the workbook as it was exported."
    )
    raise ReviewError(
        f"{cell.where} has {' '.join(cell_text(cell.value).split())!r}, "
        f"but rule {rule.number} is {expected!r}. {cause}"
    )


def _check_prediction(cell: _Cell, written: str | float) -> None:
    """A reviewer who typed over the prediction meant a change, which must not be lost."""
    found, before = cell_number(cell.value), cell_number(written)
    if found is not None and before is not None:
        same = math.isclose(found, before, rel_tol=1e-12)
    else:
        same = folded(cell.value) == folded(written)
    if not same:
        raise ReviewError(
            f"{cell.where} has {cell.value!r}, but was exported as {written!r}. "
            f"Put that back, and give the new value in the {DECISION} column."
        )


def _decision(cell: _Cell, rule: Rule, tree: Tree) -> Label | None:
    if not cell_text(cell.value):
        return None
    if tree.target.classes:
        return read_class(cell.value, tree.target.classes, cell.where)
    amount, current = read_amount(cell.value, cell.where), float(rule.prediction)
    # Spreadsheets keep fifteen digits, and losing the rest is not a change.
    return current if math.isclose(amount, current, rel_tol=1e-14) else amount
