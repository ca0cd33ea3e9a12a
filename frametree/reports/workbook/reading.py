"""Finding the rules' rows in a workbook, however people have rearranged it."""

import io
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Final

from frametree.errors import ReviewError
from frametree.reports.rules.scorecard import COMMENT, CONDITIONS, RULE
from frametree.reports.rules.view import ACTION, PREDICTION
from frametree.reports.workbook.cells import folded
from frametree.reports.workbook.metadata import (
    DECISION,
    EXPORT_RECORD,
    METADATA_SHEET,
    MOST_UNPACKED_BYTES,
    WorkbookMetadata,
    unpacked_bytes,
)

MOST_ROWS: Final = 100_000
HEADING_ROWS: Final = 100  # How far down a sheet the headings are looked for.
HEADING_COLUMNS: Final = 500
OVERRIDE: Final = "Override"
NEEDED: Final = (RULE, CONDITIONS, DECISION, COMMENT)
_HEADINGS: Final = {
    name.casefold(): name for name in (*NEEDED, PREDICTION, ACTION, OVERRIDE, EXPORT_RECORD)
}


@dataclass(frozen=True, slots=True)
class Cell:
    value: object
    where: str


class Book:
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

    def metadata(self) -> WorkbookMetadata | None:
        """None if the Rules sheet was copied to a new workbook."""
        for sheet in self.sheets:
            if folded(sheet.title) == METADATA_SHEET:
                texts = [str(value).strip() for value, *_ in sheet.iter_rows(values_only=True)]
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

    def rows(self, sheet: Any, top: int, columns: dict[str, int]) -> Iterator[dict[str, Cell]]:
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

    def _cell(self, sheet: Any, row: int, column: int) -> Cell:
        cell = sheet.cell(row, column)
        value = cell.value
        if cell.data_type == "f":
            result = self._computed[sheet.title].cell(row, column)
            # A formula that was never calculated must not pass for an empty cell.
            if result.value is not None or result.data_type != "n":
                value = result.value
        return Cell(value, f"Cell {cell.coordinate} of sheet {sheet.title!r}")


def find_headings(sheet: Any) -> tuple[int, dict[str, int]] | None:
    """The row of the headings, and the column of each."""
    last_row = min(sheet.max_row, HEADING_ROWS)
    last_column = min(sheet.max_column, HEADING_COLUMNS)
    for row in sheet.iter_rows(max_row=last_row, max_col=last_column):
        found = [(_HEADINGS[text], c) for c in row if (text := folded(c.value)) in _HEADINGS]
        names = {name for name, _ in found}
        if len(names.intersection(NEEDED)) < len(NEEDED) - 1:
            continue
        where = f"Row {row[0].row} of sheet {sheet.title!r}"
        for name in (*NEEDED, PREDICTION if PREDICTION in names else ACTION):
            places = [cell.coordinate for heading, cell in found if heading == name]
            if len(places) > 1:
                raise ReviewError(
                    f"{where} has the heading {name!r} in {' and '.join(places)}. "
                    "Rename the column that should not be read."
                )
            if not places and name in NEEDED:
                raise ReviewError(f"{where} has no heading {name!r}. Put that column back.")
        return row[0].row, {name: cell.column for name, cell in found}
    return None
