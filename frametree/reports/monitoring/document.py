"""A report that leads with a finding and its scores, and is handed over as a page or a workbook."""

import base64
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, Final, overload

from frametree.errors import ParameterError
from frametree.files import FilePath, write_whole
from frametree.reports.formats.display import Report
from frametree.reports.formats.fields import ReportTable
from frametree.reports.formats.markup import render
from frametree.reports.plots.canvas import as_png
from frametree.reports.rules.scores import Score, score_table
from frametree.reports.workbook.sheets import ALERT, HEADING, Sheets, fit_row, pieces
from frametree.reports.workbook.writing import MOST_CELLS

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SUMMARY_WIDTHS: Final = (30, 14, 14, 62)  # The score, its two values, and its meaning.
_LONGEST_LINE: Final = 2_000  # Characters that fit in the tallest row.


@dataclass(frozen=True, slots=True)
class Contents:
    """What a document shows under its title."""

    alerts: Sequence[str]
    findings: Sequence[str]
    headings: tuple[str, str]  # Of the two things whose scores stand side by side.
    scores: Sequence[Score]
    tables: Mapping[str, ReportTable]  # By the name of the table's sheet.


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Document(Report):
    _contents: Contents

    def plot(self) -> "Figure":
        raise NotImplementedError

    def _tables(self) -> list[ReportTable]:
        contents = self._contents
        fields = score_table(contents.scores, contents.headings)
        summary = ReportTable(self.title, fields, contents.findings, contents.alerts)
        return [summary, *contents.tables.values()]

    def _chart(self) -> bytes | None:
        return as_png(self.plot()) if find_spec("matplotlib") else None

    @overload
    def to_html(self, path: None = None) -> str: ...
    @overload
    def to_html(self, path: FilePath) -> None: ...
    def to_html(self, path: FilePath | None = None) -> str | None:
        """Write the report as one page that needs no network, or with no path return its text.

        The page has the chart if matplotlib is installed.

        >>> tree.drift(loans).to_html("drift.html")
        """
        summary, *tables = self._tables()
        chart = base64.b64encode(self._chart() or b"").decode()
        text = render("document.html", summary=summary, tables=tables, chart=chart)
        if path is None:
            return text
        write_whole(path, text.encode())
        return None

    def to_excel(self, path: FilePath) -> None:
        """Write the report as a workbook: a summary, and then a sheet for each table.

        The summary has the chart if matplotlib is installed.

        >>> tree.drift(loans).to_excel("drift.xlsx")
        """
        import xlsxwriter

        tables = self._contents.tables
        cells = sum(table.height * len(table.fields) for table in tables.values())
        if cells > MOST_CELLS:
            raise ParameterError(
                f"A workbook holds at most {MOST_CELLS:,} cells, and this one would have "
                f"{cells:,}. Use to_frame().write_csv(path)."
            )
        file = io.BytesIO()
        sheets = Sheets(xlsxwriter.Workbook(file, {"in_memory": True}))
        _add_summary(sheets, self.title, self._contents, self._chart())
        for name, table in tables.items():
            sheets.add_table(name, table.fields, frozen=1)
        sheets.book.close()
        write_whole(path, file.getvalue())


def _add_summary(sheets: Sheets, title: str, contents: Contents, chart: bytes | None) -> None:
    sheet = sheets.add("Summary")
    sheet.set_portrait()
    for column, width in enumerate(_SUMMARY_WIDTHS):
        sheet.set_column(column, column, width)
    last = len(_SUMMARY_WIDTHS) - 1
    row = 0

    def across(text: str, **look: Any) -> None:
        nonlocal row
        for piece in pieces(text, _LONGEST_LINE):
            sheet.merge_range(row, 0, row, last, "", sheets.format(**look))
            sheets.write(sheet, row, 0, piece, None, **look)
            fit_row(sheet, row, [(piece, sum(_SUMMARY_WIDTHS))])
            row += 1

    across(title, bold=True, font_size=12)
    for alert in contents.alerts:
        across(alert, **ALERT)
    for finding in contents.findings:
        across(finding)
    row += 1

    for column, heading in enumerate(["Score", *contents.headings, ""]):
        side = "right" if column else "left"
        sheets.write(sheet, row, column, heading, None, **HEADING, align=side)
    row += 1
    for score in contents.scores:
        sheets.write(sheet, row, 0, score.name, None, bold=True)
        for column, value in enumerate(score.values, start=1):
            sheets.write(sheet, row, column, value, score.style, shrink=True)
        sheets.write(sheet, row, last, score.meaning, None, align="left", indent=1)
        texts = [(score.name, _SUMMARY_WIDTHS[0]), (score.meaning, _SUMMARY_WIDTHS[last])]
        fit_row(sheet, row, texts)
        row += 1

    for name, table in contents.tables.items():
        if table.notes:
            row += 1
            across(f"Notes to the sheet {name}", **HEADING)
        for note in table.notes:
            across(note)
    if chart is not None:
        sheet.insert_image(row + 1, 0, "chart.png", {"image_data": io.BytesIO(chart)})
