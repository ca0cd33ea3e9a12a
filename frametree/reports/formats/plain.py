"""Tables as plain text, Markdown and CSV."""

import re
import unicodedata
from typing import Final

import polars as pl

from frametree.reports.formats.fields import ReportTable

CELL_WIDTH: Final = 56
NOTE_WIDTH: Final = 100

# A comparison sign stays on the line of its number.
_LONE_SPACE: Final = re.compile(r"(?<=[^\s<>=≤≥]) (?=\S)")
# An underscore inside a word, and `<` or `<=` before a space, mean nothing to Markdown.
_MARKUP: Final = re.compile(r"[\\`*\[\]|$~]|(?<![^\W_])_|_(?![^\W_])|&(?=\S)|<(?!=? )")
_ENTITIES: Final = {"&": "&amp;", "<": "&lt;"}


def text_width(text: str) -> int:
    """Width in character cells, of which a Chinese character takes two."""
    if text.isascii():
        return len(text)
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in text)


def wrap(text: str, width: int) -> list[str]:
    """Break only at lone spaces, so that joining the lines with spaces gives every value back."""
    lines: list[str] = []
    for paragraph in text.splitlines():
        first, *rest = _LONE_SPACE.split(paragraph)
        lines.append(first)
        for word in rest:
            if text_width(f"{lines[-1]} {word}") > width:
                lines.append(word)
            else:
                lines[-1] += f" {word}"
    return lines


def as_text(*tables: ReportTable) -> str:
    return "\n\n".join(map(_text, tables))


def as_markdown(*tables: ReportTable) -> str:
    return "\n\n".join(map(_markdown, tables)) + "\n"


def _text(table: ReportTable) -> str:
    columns = []
    headings = []
    for field in table.fields:
        cells = [wrap(text, CELL_WIDTH) for text in field.texts]
        widest = max((len(line) for cell in cells for line in cell), default=0)
        headings.append("\n".join(wrap(field.heading, max(widest, 10))))
        columns.append(["\n".join(cell) for cell in cells])
    grid = _tabulate(table, headings, columns, "simple")
    notes = [line for note in table.notes for line in wrap(note, NOTE_WIDTH)]
    warnings = ["\n".join(wrap(warning, NOTE_WIDTH)) for warning in table.warnings]
    trimmed = "\n".join(map(str.rstrip, grid.splitlines()))
    blocks = ["\n".join([table.title, *warnings]), trimmed, "\n".join(notes)]
    return "\n\n".join(filter(None, blocks))


def _markdown(table: ReportTable) -> str:
    headings = [_escape(field.heading) for field in table.fields]
    columns = [[_escape(text) for text in field.texts] for field in table.fields]
    notes = "\n".join(f"- {_escape(note)}" for note in table.notes)
    warnings = [f"**{_escape(warning)}**" for warning in table.warnings]
    blocks = [_escape(table.title), *warnings, _tabulate(table, headings, columns, "pipe"), notes]
    return "\n\n".join(filter(None, blocks))


def as_csv(frame: pl.DataFrame) -> str:
    """An apostrophe goes before text that a spreadsheet would run as a formula."""
    return frame.with_columns(pl.col(pl.String).str.replace(r"^(\s*[=+\-@]|')", "'$1")).write_csv()


def _escape(text: str) -> str:
    one_line = " ".join(text.splitlines())
    return _MARKUP.sub(lambda found: _ENTITIES.get(found[0], "\\" + found[0]), one_line)


def _tabulate(
    table: ReportTable, headings: list[str], columns: list[list[str]], layout: str
) -> str:
    from tabulate import tabulate

    rows = list(zip(*columns, strict=True))
    sides = ["right" if field.style else "left" for field in table.fields] if rows else None
    return tabulate(rows, headings, tablefmt=layout, colalign=sides, disable_numparse=True)
