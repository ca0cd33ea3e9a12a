"""Rows as SQL that needs no table.

Nothing here comes from the code that writes literals, or one fault in both would hide itself.
Each value is a string that the engine parses into its type.
"""

import math
import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Final

import polars as pl

from frametree.frames.columns import Column, Kind, Level
from frametree.sql.dialects import Dialect
from frametree.sql.reading.fetching import as_series
from frametree.sql.verifying.probes import Row

_HARMLESS: Final = re.compile(r"[A-Za-z0-9 _.-]*")
_NOT_FINITE: Final = {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}


def row_texts(rows: Sequence[Row], columns: Sequence[Column], dialect: Dialect) -> Iterator[str]:
    """Each row as SQL strings, after its number."""
    cells_of = [
        {value: _cell(value, column, dialect) for value in {row[at] for row in rows}}
        for at, column in enumerate(columns)
    ]
    for number, row in enumerate(rows, start=1):
        cells = [str(number), *(known[value] for value, known in zip(row, cells_of, strict=True))]
        named = (dialect.cell.format(x=x, name=f"c{at}") for at, x in enumerate(cells, start=1))
        yield "  " + dialect.row.format(cells=", ".join(named))


def rows_query(
    texts: Sequence[str], columns: Sequence[Column], names: Sequence[str], dialect: Dialect
) -> str:
    """A SELECT of those rows. `names` are SQL: one for the row's number, then one a column."""
    typed = [
        dialect.spelling(column).parse.format(x=f"v.c{at}", scale=column.scale)
        for at, column in enumerate(columns, start=2)
    ]
    items = [f"{x} AS {name}" for x, name in zip(["v.c1", *typed], names, strict=True)]
    cells = [f"c{at}" for at in range(1, len(items) + 1)]
    source = dialect.rows.format(
        rows=dialect.between_rows.join(texts),
        names=", ".join(cells),
        typed_names=", ".join(["c1 INT64", *(f"{cell} STRING" for cell in cells[1:])]),
    )
    faithful = [
        f"(v.c{at} IS NULL OR {test.format(x=f'v.c{at}')})"
        for at, column in enumerate(columns, start=2)
        if (test := dialect.spelling(column).parses_faithfully)
    ]
    where = f"\nWHERE {' AND '.join(faithful)}" if faithful else ""
    return "SELECT\n  " + ",\n  ".join(items) + f"\nFROM {source}{where}"


def _cell(value: Level | None, column: Column, dialect: Dialect) -> str:
    if value is None:
        return "NULL"
    if isinstance(value, str):
        return _text_cell(value, dialect)
    if column.kind is Kind.FLOAT:
        return f"'{_all_digits(value)}'"
    number = f"{Decimal(f'{value}e-{column.scale}'):f}"
    if column.kind is Kind.DECIMAL and dialect.decimals_are_floats:
        return f"'{_all_digits(float(number))}'"
    is_moment = column.kind in (Kind.DATE, Kind.DATETIME, Kind.TIME)
    text = _iso_text(as_series([value], column)) if is_moment else number
    return f"'{dialect.spelling(column).parsed_text.format(text=text, seconds=number)}'"


def _text_cell(text: str, dialect: Dialect) -> str:
    if _HARMLESS.fullmatch(text):
        return f"'{text}'"
    units = text.encode("utf-16-be").hex(" ", 2).split()
    return dialect.encoded_text.format(
        utf8=text.encode().hex(),
        utf16=text.encode("utf-16-le").hex(),
        json='"' + "".join(f"\\u{unit}" for unit in units) + '"',
    )


def _all_digits(number: float) -> str:
    """Seventeen digits tell any two doubles apart."""
    return f"{number:.16e}" if math.isfinite(number) else _NOT_FINITE[str(number)]


def _iso_text(moment: pl.Series) -> str:
    """With no zone, and no zeros at the end that would exceed an engine's places."""
    if moment.dtype == pl.Date:
        return moment.dt.to_string("%F").item()
    layout = "%T%.9f" if moment.dtype == pl.Time else "%F %T%.9f"
    return moment.dt.to_string(layout).item().rstrip("0").removesuffix(".")
