"""A diagnostic's result: a frame that prints whole and displays well in a notebook."""

from dataclasses import dataclass
from typing import Final

import polars as pl

from frametree.reports.formats.fields import (
    COUNT,
    SERIAL,
    Field,
    NumberStyle,
    ReportTable,
    amount_style,
)
from frametree.reports.formats.markup import as_html
from frametree.reports.formats.plain import as_text

_FOUR_DIGITS: Final = NumberStyle("z.4g", "General")


@dataclass(frozen=True, repr=False, eq=False)
class Report:
    """A titled table with notes. `print` shows all of it, and `to_frame()` gives the numbers."""

    title: str
    frame: pl.DataFrame
    notes: tuple[str, ...] = ()

    def to_frame(self) -> pl.DataFrame:
        """The table as a Polars frame, unrounded."""
        return self.frame.clone()

    def __repr__(self) -> str:
        return as_text(*self._tables())

    def _repr_html_(self) -> str:
        return as_html(*self._tables())

    def _tables(self) -> list[ReportTable]:
        fields = [Field(column.name, column.to_list(), _style(column)) for column in self.frame]
        return [ReportTable(self.title, fields, self.notes)]


def _style(column: pl.Series) -> NumberStyle | None:
    if column.dtype.is_integer():
        return SERIAL if column.name == "rule" else COUNT
    if not column.dtype.is_float():
        return None
    sizes = column.filter(column.is_finite() & (column != 0)).abs().to_list() or [1.0]
    # Shared decimals line up, but would turn a tiny p-value beside a large one into zero.
    aligned = amount_style(max(sizes))
    return aligned if max(sizes) >= 1e4 or max(sizes) <= 100 * min(sizes) else _FOUR_DIGITS
