"""Writing tables to worksheets: cells that keep their type, sizes that fit, and a print layout."""

import dataclasses
import math
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import IO, Any, Final

from frametree.errors import ParameterError
from frametree.reports.formats.fields import Field, NumberStyle
from frametree.reports.formats.plain import text_width, wrap

LONGEST_TEXT: Final = 32_767  # Excel's limit for one cell.
HEADING: Final[dict[str, Any]] = {"bold": True, "font_color": "#FFFFFF", "bg_color": "#27496D"}
ALERT: Final[dict[str, Any]] = {"bold": True, "bg_color": "#FBD9BC"}
NOTE: Final[dict[str, Any]] = {"font_color": "#55606C"}
_INPUT: Final = {"bg_color": "#FFF9E0", "left": 1, "left_color": "#C3CAD2"}
_TOTAL: Final = {"bold": True, "top": 1, "bg_color": "#E8EDF3"}
_GROUP_START: Final = {"top": 2, "top_color": HEADING["bg_color"]}
FONT_SIZE: Final = 10
# More systems have Arial than Calibri, and the fonts that stand in for either are wider.
_FONT: Final = {"font_name": "Arial", "font_size": FONT_SIZE}
_LINE_HEIGHT: Final = 13.5
_MOST_LINES: Final = 30  # Excel's tallest row is 409 points.
_USUAL_WIDTH: Final = 44
_PADDING: Final = 3
_ROOM_FOR_BARS: Final = 4
_WIDEST: Final = 250
_PAGE_WIDTH: Final = 148  # With more characters across a page, print shrinks below eight points.
_MOST_FROZEN: Final = 80  # Characters. More would leave a small screen no room to scroll.
_LONGEST_PARAGRAPH: Final = 1_500  # Characters. More would not fit in the tallest row.
_LONGEST_WORD: Final = 2_000
_NOTE_WIDTH: Final = 100
_A4: Final = 9


@dataclass(frozen=True)
class TableLayout:
    inputs: Mapping[int, int] = dataclasses.field(
        default_factory=dict
    )  # Columns to fill in, and their widths.
    totals: Mapping[str, Any] = dataclasses.field(default_factory=dict)  # By heading.
    notes: Sequence[str] = ()  # Under the table, in its second column.
    group_starts: frozenset[int] = frozenset()  # Rows with a heavy line above them.
    # So many first columns are printed, and as many more as fit. None: all, on several pages.
    least_printed: int | None = None


class Sheets:
    """An XlsxWriter workbook. Nothing written through it can become a formula or a link."""

    @classmethod
    def writing_to(cls, file: IO[bytes]) -> "Sheets":
        import xlsxwriter

        options = {"in_memory": True, "default_format_properties": dict(_FONT)}
        return cls(xlsxwriter.Workbook(file, options))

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

    def add(self, name: str, pages_wide: int = 1) -> Any:
        sheet = self.book.add_worksheet(name)
        sheet.hide_gridlines(2)
        sheet.set_landscape()
        sheet.set_paper(_A4)
        sheet.set_margins(0.4, 0.4, 0.5, 0.7)
        sheet.fit_to_pages(pages_wide, 0)
        sheet.set_footer("&L&A&RPage &P of &N")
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
        self, name: str, fields: Sequence[Field], frozen: int, layout: TableLayout | None = None
    ) -> Any:
        """A sheet with headings in row 1, of which the first `frozen` columns stay on screen."""
        layout = layout or TableLayout()
        fields = list(_numbers_apart(fields))
        widths = [_width(field, layout.inputs.get(index)) for index, field in enumerate(fields)]
        pages_wide = math.ceil(sum(widths) / _PAGE_WIDTH) if layout.least_printed is None else 1
        sheet = self.add(name, pages_wide)
        height = len(fields[0].values)
        for column, field in enumerate(fields):
            sheet.set_column(column, column, widths[column])
            self._write_column(sheet, column, field, layout)
        texts = list(zip(fields, widths, strict=True))
        # The spare line keeps the filter buttons off the headings.
        fit_row(sheet, 0, [(f"{field.heading}\n ", width) for field, width in texts])
        for row in range(height):
            fit_row(sheet, row + 1, [(f.texts[row], width) for f, width in texts if not f.style])
        last_row = self._write_foot(sheet, fields, widths, layout)
        if layout.least_printed is not None:
            printed = max(_columns_on_a_page(fields, widths), layout.least_printed)
            sheet.print_area(0, 0, last_row, printed - 1)
        sheet.freeze_panes(1, frozen if sum(widths[:frozen]) < _MOST_FROZEN else 1)
        sheet.autofilter(0, 0, height, len(fields) - 1)
        sheet.repeat_rows(0)
        sheet.repeat_columns(0)
        return sheet

    def _write_column(self, sheet: Any, column: int, field: Field, layout: TableLayout) -> None:
        self.write(sheet, 0, column, field.heading, None, **HEADING, **field_alignment(field))
        for row, value in enumerate(field.values):
            look = cell_look(field, row)
            if column in layout.inputs:
                look |= _INPUT
            if row in layout.group_starts:
                look |= _GROUP_START
            self.write(sheet, row + 1, column, value, field.style, **look)
        if field.bars:
            start = min([0, *filter(None, field.values)])
            bars = {"type": "data_bar", "bar_color": "#7FB2E3"}
            bars |= {"min_type": "num", "min_value": str(start)}
            sheet.conditional_format(1, column, len(field.values), column, bars)

    def _write_foot(
        self, sheet: Any, fields: Sequence[Field], widths: Sequence[int], layout: TableLayout
    ) -> int:
        """The totals and notes. Returns the last row that is used."""
        row = len(fields[0].values)
        if not layout.totals and not layout.notes:
            return row
        # An empty row keeps what follows out of sorting and filtering.
        row += 1
        sheet.set_row(row, 3)
        if layout.totals:
            row += 1
            for column, field in enumerate(fields):
                total = layout.totals.get(field.heading)
                look = _TOTAL | field_alignment(field)
                self.write(sheet, row, column, total, field.style, **look)
        # Lines run on into the empty cells beside them. Merged cells would get in a sort's way.
        room = min(sum(widths[1:]), _NOTE_WIDTH)
        for line in (line for note in layout.notes for line in wrap(note, room)):
            for piece in pieces(line, _LONGEST_WORD):
                row += 1
                self.write(sheet, row, 1, piece, None, **NOTE, indent=1, text_wrap=False)
        return row


def _columns_on_a_page(fields: Sequence[Field], widths: Sequence[int]) -> int:
    """An interval is printed whole or not at all."""
    count = bisect_right(list(accumulate(widths)), _PAGE_WIDTH)
    return count - 1 if fields[count - 1].heading.endswith("% low") else count


def field_alignment(field: Field) -> dict[str, Any]:
    return {"align": "right" if field.style else "left", "indent": 1}


def cell_look(field: Field, row: int) -> dict[str, Any]:
    look = {"bottom": 1, "bottom_color": "#C3CAD2", **field_alignment(field)}
    return look | ALERT if field.alerts and field.alerts[row] else look


def fit_row(sheet: Any, row: int, cells: Sequence[tuple[str, int]], scale: float = 1.0) -> None:
    """Spreadsheets do not all fit rows to wrapped text on opening, so the height is set here."""
    lines = max((_line_count(text, width) for text, width in cells), default=1)
    sheet.set_row(row, min(lines * scale, _MOST_LINES) * _LINE_HEIGHT + 3)


def paragraphs(text: str) -> list[str]:
    """A text in parts that each fit a row."""
    lines = wrap(text, _LONGEST_PARAGRAPH)
    return [piece for line in lines for piece in pieces(line, _LONGEST_WORD)] or [""]


def pieces(text: str, length: int) -> list[str]:
    return [text[start : start + length] for start in range(0, len(text), length)]


def _line_count(text: str, width: int) -> int:
    room = width - _PADDING
    if "\n" not in text and text_width(text) <= room:
        return 1
    return sum(math.ceil(text_width(line) / room) or 1 for line in wrap(text, room))


def _width(field: Field, wanted: int | None) -> int:
    texts = set(field.texts)
    widest = max((text_width(line) for text in texts for line in text.splitlines()), default=0)
    word = max(map(text_width, field.heading.split()), default=0)
    heading = max(min(word, 24), min(text_width(field.heading) // 3, 40))
    if field.bars:
        widest += _ROOM_FOR_BARS
    width = wanted or min(max(widest, heading, _PADDING) + _PADDING, _USUAL_WIDTH)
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
