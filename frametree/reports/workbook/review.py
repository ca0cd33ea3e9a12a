"""The decisions and comments in a workbook, checked against the tree that they are about."""

import json
import math
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Final

from frametree.errors import ReviewError, listing
from frametree.files import FilePath
from frametree.reports.rules.scorecard import COMMENT, CONDITIONS, RULE
from frametree.reports.rules.view import ACTION, PREDICTION, View
from frametree.reports.workbook import released_words
from frametree.reports.workbook.cells import cell_number, cell_text, folded, read_amount, read_class
from frametree.reports.workbook.metadata import (
    CLASS_RATES_SHEET,
    DECISION,
    DECISION_TABLE_SHEET,
    EXPORT_RECORD,
    METADATA_SHEET,
    ExportedRule,
    WorkbookMetadata,
    Written,
    digest,
    fingerprint,
)
from frametree.reports.workbook.reading import (
    HEADING_ROWS,
    NEEDED,
    OVERRIDE,
    Book,
    Cell,
    find_headings,
)
from frametree.targets.summary import Label
from frametree.tree.model import Tree
from frametree.tree.rules import Rule, rules_of

_OTHER_SHEETS: Final = {
    name.casefold() for name in (METADATA_SHEET, DECISION_TABLE_SHEET, CLASS_RATES_SHEET)
}
_ANOTHER_TREE: Final = (
    "was exported from another tree. "
    "Read it into the tree that it was exported from, before any merge, split or move."
)

Row = dict[str, Cell]


@dataclass(frozen=True, slots=True)
class Review:
    decision: Label | None  # None: the cell was left empty, or names an action.
    comment: str
    # What the Decision cell held when the workbook was exported.
    exported_decision: Label | None = field(default=None, compare=False)
    # In a tree with actions, the same two for a Decision cell that names an action.
    action: str | None = None
    exported_action: str | None = field(default=None, compare=False)
    exported_comment: str | None = field(default=None, compare=False)  # Its digest.

    def comment_after(self, earlier: str) -> str:
        """An earlier comment together with this one. No line of either is lost or repeated."""
        known = {folded(line) for line in earlier.splitlines()}
        new_lines = [line for line in self.comment.splitlines() if folded(line) not in known]
        if not new_lines:
            return earlier
        # Only if this reviewer saw it can a longer comment be the earlier one, added to.
        was_seen = self.exported_comment == digest(earlier)
        if not earlier or (was_seen and self.comment.startswith(earlier)):
            return self.comment
        return "\n".join([earlier, *new_lines])


def read_review(path: FilePath, tree: Tree) -> dict[int, Review]:
    """The review of each rule that has a row in the workbook, by rule number."""
    book = Book(Path(path).expanduser())
    metadata = book.metadata()
    if metadata and metadata.tree != fingerprint(tree):
        raise ReviewError(f"{book.name} {_ANOTHER_TREE}")
    sheets = {
        sheet.title: _SheetReader(list(book.rows(sheet, *found)), tree, metadata).reviews()
        for sheet in book.sheets
        if folded(sheet.title) not in _OTHER_SHEETS and (found := find_headings(sheet))
    }
    if not any(sheets.values()):
        raise ReviewError(
            f"{book.name} has no rules under the headings {listing(NEEDED)}, in the first "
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


class _SheetReader:
    def __init__(self, rows: Sequence[Row], tree: Tree, metadata: WorkbookMetadata | None) -> None:
        self._rows = rows
        self._tree = tree
        self._view = View(tree)
        self._rules = {rule.number: rule for rule in rules_of(tree)}
        self._is_whole = metadata is not None
        self._metadata = metadata or WorkbookMetadata(fingerprint(tree))
        records = self._metadata.rules if metadata else _hidden_column(rows)
        # Those of another tree's sheet are left out, so that its conditions are checked in full.
        self._exported = {
            record.rule: record for record in records if self._metadata.tree.startswith(record.tree)
        }

    def reviews(self) -> dict[int, Review]:
        reviews: dict[int, Review] = {}
        first_seen: dict[int, str] = {}
        for row in filter(_is_rule, self._rows):
            rule = self._rule(row[RULE])
            if rule.number in reviews:
                raise ReviewError(
                    f"{row[RULE].where} repeats rule {rule.number}. {first_seen[rule.number]} has "
                    "it too. Keep one row for each rule."
                )
            first_seen[rule.number] = row[RULE].where
            reviews[rule.number] = self._review(row, rule)
        return dict(sorted(reviews.items()))

    def _rule(self, cell: Cell) -> Rule:
        number = cell_number(cell.value)
        if number is None or number != int(number) or int(number) not in self._rules:
            found = repr(cell.value) if cell_text(cell.value) else "nothing"
            raise ReviewError(
                f"{cell.where} has {found}, which is not the number of a rule in this tree. "
                "Put the number back, or delete the row if it was added."
            )
        return self._rules[int(number)]

    def _review(self, row: Row, rule: Rule) -> Review:
        self._check_conditions(row[CONDITIONS], rule)
        if record := self._exported.get(rule.number):
            prediction = record.prediction
            decision: object = record.decision
        else:
            # In release 0.1.0, an override was both the prediction and the decision shown.
            prediction = self._metadata.predictions.get(str(rule.number))
            was_overridden = OVERRIDE in row and PREDICTION in row and row[OVERRIDE].value
            decision = row[PREDICTION].value if was_overridden else None
        shown = row.get(PREDICTION) or row.get(ACTION)
        if prediction is not None and shown:
            _check_prediction(shown, prediction)
        typed = row[DECISION]
        exported = Cell(decision, typed.where)
        action = self._action(typed)
        exported_action = self._action(exported)
        return Review(
            None if action else self._decision(typed, rule),
            cell_text(row[COMMENT].value),
            None if action or exported_action else self._decision(exported, rule),
            action,
            exported_action,
            record.comment if record else None,
        )

    def _action(self, cell: Cell) -> str | None:
        """The action that a cell names. It wins over a class of the same name."""
        actions = self._tree.actions
        if actions and cell_text(cell.value):
            with suppress(ReviewError):
                return str(read_class(cell.value, actions, cell.where, self._view.action_texts))
        return None

    def _check_conditions(self, cell: Cell, rule: Rule) -> None:
        record = self._exported.get(rule.number)
        if record and record.conditions == digest(cell.value):
            return
        if not record and self._is_as_released(cell, rule):
            return
        today = self._view.wording.rule(rule.conditions)
        if not record and folded(cell.value) == folded(today):
            return
        if record or self._is_whole:
            cause = (
                "Conditions cannot be changed in the workbook: undo the edit (or a sort of only "
                "some columns), and ask for the change in Comment."
            )
        else:
            cause = (
                "It was edited, or it is from another tree, or its hidden sheet "
                f"{METADATA_SHEET!r}, which holds any display names, was lost. "
                "Use the workbook as it was exported."
            )
        raise ReviewError(
            f"{cell.where} has {' '.join(cell_text(cell.value).split())!r}, "
            f"but rule {rule.number} is {today!r}. {cause}"
        )

    def _is_as_released(self, cell: Cell, rule: Rule) -> bool:
        metadata = self._metadata
        conditions = released_words.spellings(rule.conditions, metadata.names, metadata.units)
        patterns = ["|".join({re.escape(folded(way)) for way in ways}) for ways in conditions]
        whole = " and ".join(f"(?:{pattern})" for pattern in patterns)
        return re.fullmatch(whole, folded(cell.value)) is not None

    def _decision(self, cell: Cell, rule: Rule) -> Label | None:
        if not cell_text(cell.value):
            return None
        try:
            return self._prediction(cell, rule)
        except ReviewError as error:
            if not self._tree.actions:
                raise
            raise ReviewError(
                f"{cell.where} has {cell.value!r}, which is not a possible action. Choose from "
                f"{listing(self._tree.actions)}, or leave the cell empty to keep the action."
            ) from error

    def _prediction(self, cell: Cell, rule: Rule) -> Label:
        if classes := self._tree.target.classes:
            return read_class(cell.value, classes, cell.where, self._metadata.classes)
        amount = read_amount(cell.value, cell.where)
        current = float(rule.prediction)
        # Spreadsheets keep fifteen digits, and losing the rest is not a change.
        return current if math.isclose(amount, current, rel_tol=1e-14) else amount


def _hidden_column(rows: Iterable[Row]) -> list[ExportedRule]:
    """The records that are still whole, in whichever rows sorting has left them."""
    records = []
    for row in rows:
        with suppress(KeyError, TypeError, ValueError):
            records.append(ExportedRule(**json.loads(str(row[EXPORT_RECORD].value))))
    return records


def _is_rule(row: Row) -> bool:
    """Empty rows, repeated headings, totals and notes under the table are not rules."""
    if all(folded(row[name].value) == name.casefold() for name in NEEDED):
        return False
    answered = cell_text(row[DECISION].value) or cell_text(row[COMMENT].value)
    numbered = cell_number(row[RULE].value) is not None
    return bool(answered or (numbered and cell_text(row[CONDITIONS].value)))


def _check_prediction(cell: Cell, written: Written) -> None:
    """A reviewer who typed over the prediction meant a change, which must not be lost."""
    found = cell_number(cell.value)
    before = cell_number(written)
    if found is not None and before is not None:
        same = math.isclose(found, before, rel_tol=1e-12)
    else:
        same = folded(cell.value) == folded(written)
    if not same:
        raise ReviewError(
            f"{cell.where} has {cell.value!r}, but was exported as {written!r}. "
            f"Put that back, and give the new value in the {DECISION} column."
        )
