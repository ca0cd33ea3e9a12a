"""A sheet that is read from top to bottom, like a page: headings, sentences and small tables."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, Final

from frametree.reports.formats.fields import Field
from frametree.reports.rules.scorer import Score
from frametree.reports.workbook.sheets import (
    FONT_SIZE,
    HEADING,
    Sheets,
    cell_look,
    field_alignment,
    fit_row,
    paragraphs,
)

_SECTION: Final[dict[str, Any]] = {"bold": True, "font_size": 12, "font_color": HEADING["bg_color"]}
_TITLE_SIZE: Final = 16


class TextSheet:
    def __init__(self, sheets: Sheets, name: str, widths: Sequence[int]) -> None:
        self._sheets = sheets
        self._widths = widths
        self.sheet = sheets.add(name)
        self.row = 0  # The next one to write.
        for column, width in enumerate(widths):
            self.sheet.set_column(column, column, width)

    def title(self, text: str) -> None:
        self.text(text, bold=True, font_size=_TITLE_SIZE)

    def section(self, title: str) -> None:
        self.sheet.set_row(self.row, FONT_SIZE / 2)
        self.row += 1
        self.text(title, **_SECTION)

    def text(self, text: str, name: str | None = None, **look: Any) -> None:
        """Across the sheet, or beside a name; over several rows if it is very long."""
        first = 0 if name is None else 1
        scale = look.get("font_size", FONT_SIZE) / FONT_SIZE
        width = int(sum(self._widths[first:]) / scale)
        for part in paragraphs(text):
            if name is not None:
                self._sheets.write(self.sheet, self.row, 0, name, None, bold=True)
            self._cell(range(first, len(self._widths)), part, None, **look)
            fit_row(self.sheet, self.row, [(name or "", self._widths[0]), (part, width)], scale)
            self.row += 1
            name = name and ""

    def entries(self, entries: Mapping[str, str]) -> None:
        for name, text in entries.items():
            self.text(text, name)

    def table(self, fields: Sequence[Field], spans: Sequence[int] = ()) -> None:
        """`spans` says how many columns the first fields take. The others take one each."""
        places: list[range] = []
        for count in [*spans, *[1] * (len(fields) - len(spans))]:
            start = places[-1].stop if places else 0
            places.append(range(start, start + count))
        widths = [sum(self._widths[column] for column in place) for place in places]
        for field, place in zip(fields, places, strict=True):
            self._cell(place, field.heading, None, **HEADING, **field_alignment(field))
        self._end_row([field.heading for field in fields], widths)
        for row in range(len(fields[0].values)):
            for field, place in zip(fields, places, strict=True):
                self._cell(place, field.values[row], field.style, **cell_look(field, row))
            self._end_row(["" if field.style else field.texts[row] for field in fields], widths)

    def scores(self, scores: Sequence[Score], headings: Sequence[str]) -> None:
        """Each row has a number format of its own, which a table of fields cannot give it."""
        write = partial(self._sheets.write, self.sheet)
        last = len(self._widths) - 1
        heading_of = dict(enumerate(["Score", *headings]))
        for column in range(last + 1):
            side = "right" if column else "left"
            write(self.row, column, heading_of.get(column), None, **HEADING, align=side)
        self.row += 1
        for score in scores:
            write(self.row, 0, score.name, None, bold=True)
            for column, value in enumerate(score.values, start=1):
                write(self.row, column, value, score.style, shrink=True)
            write(self.row, last, score.meaning, None, align="left", indent=1)
            self._end_row([score.name, score.meaning], [self._widths[0], self._widths[last]])

    def _end_row(self, texts: Sequence[str], widths: Sequence[int]) -> None:
        fit_row(self.sheet, self.row, list(zip(texts, widths, strict=True)))
        self.row += 1

    def _cell(self, columns: range, value: Any, style: Any, **look: Any) -> None:
        if len(columns) > 1:
            blank = self._sheets.format(style, **look)
            self.sheet.merge_range(self.row, columns[0], self.row, columns[-1], "", blank)
        self._sheets.write(self.sheet, self.row, columns[0], value, style, **look)
