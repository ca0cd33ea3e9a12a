"""One column of the table, as the expressions that counting needs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from frametree.counting.warehouse.engines import engine_for
from frametree.counting.warehouse.phrases import only_if
from frametree.frames.columns import NUMBERS, Column, Kind, Level
from frametree.sql.dialects import Dialect
from frametree.sql.reading.fetching import decode, fetch_expression
from frametree.sql.writing.conditions import as_double, exact_text, is_missing
from frametree.sql.writing.literals import literal
from frametree.sql.writing.names import identifier


@dataclass(frozen=True, slots=True)
class SqlColumn:
    alias: str  # Its name in our queries, which cannot clash with one of our own.
    column: Column  # Its name in the tree, and the type that `alias` has.
    selected: str  # What `alias` is in the table.
    dialect: Dialect

    @classmethod
    def of(cls, alias: str, found: Column, wanted: Column, dialect: Dialect) -> "SqlColumn":
        """The table's column `found`, for a tree that knows it as `wanted`."""
        selected = f"src.{identifier(found.name, dialect)}"
        both_whole = found.kind is wanted.kind is Kind.INTEGER
        if wanted.categorical and found.kind in NUMBERS and not both_whole:
            # Numbers that stand for categories are matched as doubles, as they are in a frame.
            as_floats = Column(wanted.name, Kind.FLOAT, categorical=True)
            return cls(alias, as_floats, as_double(selected, dialect), dialect)
        held = replace(found, name=wanted.name, categorical=wanted.categorical)
        return cls(alias, held, selected, dialect)

    @property
    def renaming(self) -> str:
        """The item of a SELECT over the table that gives it its alias."""
        return f"{self.selected} AS {self.alias}"

    @property
    def in_table(self) -> "SqlColumn":
        """For expressions in a SELECT over the table itself, where it has no alias yet."""
        return replace(self, alias=self.selected)

    @property
    def is_missing(self) -> str:
        return is_missing(self.alias, self.column, self.dialect)

    @property
    def value(self) -> str:
        """Groups and sorts as a frame's values do, and is NULL where they are missing."""
        x, dialect = self.alias, self.dialect
        match self.column.kind:
            case Kind.TEXT:
                return exact_text(x, dialect)
            case Kind.BOOLEAN:
                is_true = dialect.is_true.format(x=x)
                is_false = dialect.is_false.format(x=x)
                return f"CASE WHEN {is_true} THEN 1 WHEN {is_false} THEN 0 END"
            case Kind.FLOAT:
                return self.if_present(as_double(x, dialect))
            case _:
                return self.if_present(dialect.spelling(self.column).operand.format(x=x))

    @property
    def number(self) -> str:
        """A double that keeps the order of the values. It may be NaN."""
        if self.column.kind is Kind.BOOLEAN:
            return as_double(self.value, self.dialect)
        if self.column.kind in NUMBERS:
            return as_double(self.alias, self.dialect)
        return f"({engine_for(self.dialect).seconds(self.column).format(x=self.alias)})"

    def if_present(self, expression: str) -> str:
        """NULL for NaN, given an expression that is NULL for NULL."""
        if not self.dialect.holds_nan(self.column):
            return expression
        return only_if(self.dialect.is_not_nan.format(x=self.alias), expression)

    def literal(self, value: Level) -> str:
        """What `self.value` equals in the rows that hold `value`."""
        if self.column.kind is Kind.BOOLEAN:
            return str(int(value))
        return literal(value, self.column, self.dialect)

    def place_among(self, values: Sequence[Level], otherwise: str = "NULL") -> str:
        """Each row's place among some values. Those that it cannot hold are passed over."""
        whens = [
            f"WHEN {self.literal(value)} THEN {place}"
            for place, value in enumerate(values)
            if self.can_hold(value)
        ]
        return f"CASE {self.value} {' '.join(whens)} ELSE {otherwise} END" if whens else otherwise

    def can_hold(self, value: Level) -> bool:
        if isinstance(value, str) or self.column.kind is Kind.TEXT:
            return isinstance(value, str) and self.column.kind is Kind.TEXT
        return self.column.kind is Kind.FLOAT or value == int(value)

    def fetchable(self, value: str) -> str:
        """A `value` in a form that a driver delivers without loss."""
        if self.dialect.spelling(self.column).operand != "{x}" or self.column.kind is Kind.BOOLEAN:
            return value
        return fetch_expression(value, self.column, self.dialect)

    def as_text(self, value: str) -> str:
        """A `value` as text from which `read` loses nothing."""
        return engine_for(self.dialect).as_text.format(x=self.fetchable(value))

    def read(self, fetched: Any) -> Level | None:
        """A fetched `value` as ticks or a category."""
        value = decode(fetched, self.column)
        return value.removesuffix(self.dialect.text_end) if isinstance(value, str) else value
