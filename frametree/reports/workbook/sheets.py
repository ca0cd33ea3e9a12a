"""Writing tables to worksheets: cells that keep their type, sizes that fit, and a print layout."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Final

from frametree.errors import ParameterError
from frametree.reports.formats.fields import Field, NumberStyle
from frametree.reports.formats.plain import text_width, wrap

LONGEST_TEXT: Final = 32_767  # Excel's limit for one cell.
HEADING: Final = {"bold": True, "font_color": "#FFFFFF", "bg_color": "#27496D"}
ALERT: Final = {"bold": True, "bg_color": "#FBD9BC"}
_LINE_HEIGHT: Final = 15
_MOST_LINES: Final = 27  # Excel's tallest row is 409 points.
_USUAL_WIDTH: Final = 58
_WIDEST: Final = 250
_PAGE_WIDTH: Final = 300  # With more characters across a page, print shrinks below five points.
_A4: Final = 9


class Sheets:
    """An XlsxWriter workbook. Nothing written through it can become a formula or a link."""

    def __init__(self, book: Any) -> None:
        self.book = book
        self._formats: dict[frozenset[tuple[str, Any]], Any] = {}

    def format(self, style: NumberStyle | None = None, **look: Any) -> Any:
        kind = {"num_format": style.excel} if style else {"num_format": "@", "text_wrap": True}
        look = {"valign": "top", **kind, **look}
        key = frozenset(look.items())
        if key not in self._formats:
            self._formats[key] = self.book.add_format(look)
        return self._formats[key]

    def add(self, name: str, footer: str = "", pages_wide: int = 1) -> Any:
        sheet = self.book.add_worksheet(name)
        sheet.hide_gridlines(2)
        sheet.set_landscape()
        sheet.set_paper(_A4)
        sheet.set_margins(0.4, 0.4, 0.5, 0.7)
        sheet.fit_to_pages(pages_wide, 0)
        sheet.set_footer(f"&L&A{footer}&RPage &P of &N")
        sheet.ignore_errors({"number_stored_as_text": "A1:XFD1048576"})
        return sheet

    def write(
        self, sheet: Any, row: int, column: int, value: Any, style: NumberStyle | None, **look: Any
    ) -> None:
        if isinstance(value, str) and len(value) > 255 and look.get("num_format", "@") == "@":
            # Some versions of Excel show long text in a cell of text format as "####".
            look["num_format"] = "General"
        cell = self.format(style, **look)
        if value is None or value == "":
            sheet.write_blank(row, column, None, cell)
        elif style:
            sheet.write_number(row, column, value, cell)
        elif len(value) > LONGEST_TEXT:
            raise ParameterError(
                f"The text that starts {value[:40]!r} has {len(value):,} characters, and a "
                f"spreadsheet cell holds {LONGEST_TEXT:,}. Shorten it, or use to_html()."
            )
        elif value.startswith("<r>"):
            # XlsxWriter would take this for its own rich-text markup.
            sheet.write_rich_string(row, column, value[:1], value[1:2], value[2:], cell)
        else:
            sheet.write_string(row, column, value, cell)

    def add_table(
        self,
        name: str,
        fields: Sequence[Field],
        frozen: int,
        inputs: Mapping[int, int] | None = None,
        footer: str = "",
    ) -> Any:
        """A sheet with headings in row 1. `inputs` gives the widths of the columns to fill in."""
        fields, inputs = list(_numbers_apart(fields)), inputs or {}
        widths = [_width(field, inputs.get(index)) for index, field in enumerate(fields)]
        sheet = self.add(name, footer, pages_wide=math.ceil(sum(widths) / _PAGE_WIDTH))
        height = len(fields[0].values)
        for column, field in enumerate(fields):
            sheet.set_column(column, column, widths[column])
            side = {"align": "right"} if field.style else {"align": "left", "indent": 1}
            self.write(sheet, 0, column, field.heading, None, **HEADING, **side)
            look = {"bottom": 1, "bottom_color": "#C3CAD2", **side}
            if column in inputs:
                look |= {"bg_color": "#FFF9E0", "left": 1, "left_color": "#C3CAD2"}
            for row, value in enumerate(field.values):
                alert = ALERT if field.alerts and field.alerts[row] else {}
                self.write(sheet, row + 1, column, value, field.style, **look | alert)
            if field.bars:
                start = min([0, *filter(None, field.values)])
                bars = {"type": "data_bar", "bar_color": "#7FB2E3"}
                bars |= {"min_type": "num", "min_value": str(start)}
                sheet.conditional_format(1, column, height, column, bars)
        texts = list(zip(fields, widths, strict=True))
        # The spare line keeps the filter buttons off the headings.
        fit_row(sheet, 0, [(f"{field.heading}\n ", width) for field, width in texts])
        for row in range(height):
            fit_row(sheet, row + 1, [(f.texts[row], width) for f, width in texts if not f.style])
        sheet.freeze_panes(1, frozen if sum(widths[:frozen]) < 80 else 1)
        sheet.autofilter(0, 0, height, len(fields) - 1)
        sheet.repeat_rows(0)
        sheet.repeat_columns(0)
        return sheet


def fit_row(sheet: Any, row: int, cells: Sequence[tuple[str, int]]) -> None:
    """Spreadsheets do not all fit rows to wrapped text on opening, so the height is set here."""
    lines = max((_line_count(text, width) for text, width in cells), default=1)
    sheet.set_row(row, min(lines, _MOST_LINES) * _LINE_HEIGHT + 3)


def pieces(text: str, length: int) -> list[str]:
    return [text[start : start + length] for start in range(0, len(text), length)]


def _line_count(text: str, width: int) -> int:
    room = width - 3
    if "\n" not in text and text_width(text) <= room:
        return 1
    return sum(math.ceil(text_width(line) / room) or 1 for line in wrap(text, room))


def _width(field: Field, wanted: int | None) -> int:
    texts = set(field.texts)
    widest = max((text_width(line) for text in texts for line in text.splitlines()), default=0)
    word = max(map(text_width, field.heading.split()), default=0)
    heading = max(min(word, 24), min(text_width(field.heading) // 3, 40))
    width = wanted or min(max(widest + 4 * field.bars, heading, 3) + 3, _USUAL_WIDTH)
    while width < _WIDEST and any(_line_count(text, width) > _MOST_LINES for text in texts):
        width = min(width + 32, _WIDEST)
    return width


def _numbers_apart(fields: Sequence[Field]) -> Iterator[Field]:
    """An interval as two columns, so that each end is a real number."""
    for field in fields:
        if field.upper is None:
            yield field
        else:
            stem = field.heading.removesuffix("interval")
            yield replace(field, heading=f"{stem}low", upper=None)
            yield replace(field, heading=f"{stem}high", values=field.upper, upper=None)
