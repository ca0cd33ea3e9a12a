"""A report that leads with a finding and its scores, and is handed over as a page or a workbook."""

import base64
import io
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from typing import TYPE_CHECKING, Final, overload

from frametree.errors import ParameterError
from frametree.files import FilePath, deliver, write_whole
from frametree.reports.formats.display import Report
from frametree.reports.formats.fields import ReportTable
from frametree.reports.formats.markup import render
from frametree.reports.plots.canvas import as_png
from frametree.reports.rules.scorer import Score, score_table
from frametree.reports.workbook.sheets import ALERT, Sheets, TableLayout
from frametree.reports.workbook.text_sheet import TextSheet
from frametree.reports.workbook.writing import MOST_CELLS

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SUMMARY_WIDTHS: Final = (30, 14, 14, 62)  # The score, its two values, and its meaning.


@dataclass(frozen=True, slots=True)
class Contents:
    """What a document shows under its title."""

    alerts: Sequence[str]
    findings: Sequence[str]
    headings: tuple[str, str]  # Of the two things whose scores stand side by side.
    scores: Sequence[Score]
    tables: Mapping[str, ReportTable]  # By the name of the table's sheet.


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Document(Report, ABC):
    _contents: Contents

    @abstractmethod
    def plot(self) -> "Figure": ...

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

        Args:
            path: The file to write. A failure leaves an old one whole.

        >>> tree.drift(loans).to_html("drift.html")
        """
        summary, *tables = self._tables()
        chart = base64.b64encode(self._chart() or b"").decode()
        text = render("document.html", summary=summary, tables=tables, chart=chart)
        return deliver(text, path)

    def to_excel(self, path: FilePath) -> None:
        """Write the report as a workbook: a summary, and then a sheet for each table.

        The summary has the chart if matplotlib is installed.

        Args:
            path: The file to write. A failure leaves an old one whole.

        >>> tree.drift(loans).to_excel("drift.xlsx")
        """
        tables = self._contents.tables
        cells = sum(table.height * len(table.fields) for table in tables.values())
        if cells > MOST_CELLS:
            raise ParameterError(
                f"A workbook holds at most {MOST_CELLS:,} cells, and this one would have "
                f"{cells:,}. Use to_frame().write_csv(path)."
            )
        file = io.BytesIO()
        sheets = Sheets.writing_to(file)
        _add_summary(sheets, self.title, self._contents, self._chart())
        for name, table in tables.items():
            sheets.add_table(name, table.fields, 1, TableLayout(notes=table.notes))
        sheets.book.close()
        write_whole(path, file.getvalue())


def _add_summary(sheets: Sheets, title: str, contents: Contents, chart: bytes | None) -> None:
    page = TextSheet(sheets, "Summary", _SUMMARY_WIDTHS)
    page.sheet.set_portrait()
    page.title(title)
    for alert in contents.alerts:
        page.text(alert, **ALERT)
    for finding in contents.findings:
        page.text(finding)
    page.section("Scores")
    page.scores(contents.scores, contents.headings)
    if chart is not None:
        page.sheet.insert_image(page.row + 1, 0, "chart.png", {"image_data": io.BytesIO(chart)})
