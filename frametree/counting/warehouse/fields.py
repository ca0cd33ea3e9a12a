"""One column of the table, as the expressions that counting needs."""

import re
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Final

from frametree.counting.warehouse.engines import Engine
from frametree.frames.columns import NUMBERS, Column, Kind, Level
from frametree.sql.reading.fetching import decode, fetch_expression
from frametree.sql.writing.conditions import as_double, exact_text, is_missing
from frametree.sql.writing.literals import label_literal

HUGE: Final = 1e300  # Beyond this a number is treated as infinite, so that no difference overflows.
_PLAIN_NUMBER: Final = re.compile(r"-?[\d.]+")


def double(value: float, engine: Engine) -> str:
    """A literal that can follow a minus sign."""
    digits = label_literal(float(value), engine.dialect)
    return f"({digits})" if digits.startswith("-") else digits


@dataclass(frozen=True, slots=True)
class Field:
    x: str  # Its name in our queries, which cannot clash with one of our own.
    column: Column  # Its name in the tree, and the type that `x` has.
    selected: str  # What `x` is in the table.
    engine: Engine

    @property
    def is_missing(self) -> str:
        return is_missing(self.x, self.column, self.engine.dialect)

    @property
    def value(self) -> str:
        """Groups and sorts as a frame's values do, and is NULL where they are missing."""
        x, dialect = self.x, self.engine.dialect
        match self.column.kind:
            case Kind.TEXT:
                return exact_text(x, dialect)
            case Kind.BOOLEAN:
                yes, no = dialect.is_true.format(x=x), dialect.is_false.format(x=x)
                return f"CASE WHEN {yes} THEN 1 WHEN {no} THEN 0 END"
            case Kind.FLOAT:
                return self.if_present(as_double(x, dialect))
            case _:
                return self.if_present(dialect.spelling(self.column).operand.format(x=x))

    @property
    def number(self) -> str:
        """A double that keeps the order of the values. It may be NaN."""
        dialect, kind = self.engine.dialect, self.column.kind
        if kind is Kind.BOOLEAN:
            return as_double(self.value, dialect)
        if kind in NUMBERS:
            return as_double(self.x, dialect)
        return f"({getattr(self.engine, 'zoned' if self.column.zoned else kind)})".format(x=self.x)

    def if_present(self, expression: str) -> str:
        """NULL for NaN, given an expression that is NULL for NULL."""
        dialect = self.engine.dialect
        if not dialect.holds_nan(self.column):
            return expression
        return f"CASE WHEN {dialect.is_not_nan.format(x=self.x)} THEN {expression} END"

    def as_text(self, value: str) -> str:
        """A `value` as text from which `read` loses nothing."""
        dialect = self.engine.dialect
        if dialect.spelling(self.column).operand == "{x}":
            value = fetch_expression(value, self.column, dialect)
        return self.engine.as_text.format(x=value)

    def read(self, fetched: Any) -> Level | None:
        """A fetched `value` as ticks or a category."""
        is_seconds = self.column.kind in (Kind.DATE, Kind.DATETIME, Kind.TIME)
        if is_seconds and isinstance(fetched, str) and _PLAIN_NUMBER.fullmatch(fetched):
            fetched = Decimal(fetched)
        return decode(fetched, self.column)
