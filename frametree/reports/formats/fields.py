"""A table column made ready for reading, so that every format shows the same figures."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Final

MOST_DECIMALS: Final = 9


@dataclass(frozen=True, slots=True)
class NumberStyle:
    """One way to show a number, spelt for `format` and for a spreadsheet."""

    python: str
    excel: str

    def show(self, value: float | None) -> str:
        return "" if value is None or value != value else format(value, self.python)


SERIAL: Final = NumberStyle("d", "0")
COUNT: Final = NumberStyle(",d", "#,##0")
PERCENT: Final = NumberStyle(".1%", "0.0%")
RATIO: Final = NumberStyle(".2f", "0.00")


def rate_style(base_rate: float) -> NumberStyle:
    """Percentages with enough decimals for two digits of the base rate."""
    decimals = min(max(1, -1 - _magnitude(base_rate)), MOST_DECIMALS) if base_rate else 1
    return NumberStyle(f".{decimals}%", f"0.{'0' * decimals}%")


def amount_style(spread: float) -> NumberStyle:
    """Amounts with enough decimals for four digits of their spread."""
    decimals = max(0, 3 - _magnitude(spread)) if spread else 0
    if decimals > MOST_DECIMALS or spread >= 1e15:
        return NumberStyle(".3e", "0.000E+00")
    return NumberStyle(f"z,.{decimals}f", f"#,##0.{'0' * decimals}".removesuffix("."))


def _magnitude(value: float) -> int:
    return math.floor(math.log10(abs(value)))


@dataclass(frozen=True)
class Field:
    heading: str
    values: Sequence[Any]
    style: NumberStyle | None = None  # None: the values are text.
    upper: Sequence[Any] | None = None  # Makes an interval, of which `values` is the lower end.
    bars: bool = False
    alerts: Sequence[bool] | None = None  # The cells that should catch the eye.

    def head(self, rows: int) -> "Field":
        upper = self.upper and self.upper[:rows]
        alerts = self.alerts and self.alerts[:rows]
        return replace(self, values=self.values[:rows], upper=upper, alerts=alerts)

    @cached_property
    def texts(self) -> list[str]:
        if self.style is None:
            return ["" if value is None else str(value) for value in self.values]
        lower = [self.style.show(value) for value in self.values]
        if self.upper is None:
            return lower
        pairs = zip(lower, self.upper, strict=True)
        return [low and f"{low} to {self.style.show(high)}" for low, high in pairs]

    @cached_property
    def bar_lengths(self) -> list[float]:
        return bar_lengths(self.values)


def bar_lengths(values: Iterable[float | None]) -> list[float]:
    """From 0 to 1. Bars start at zero, or at the lowest value if that is negative."""
    listed = list(values)
    known = [0.0, *(value for value in listed if value is not None)]
    low = min(known)
    span = max(known) - low
    return [0.0 if value is None or not span else (value - low) / span for value in listed]


@dataclass(frozen=True)
class ReportTable:
    title: str
    fields: Sequence[Field]
    notes: Sequence[str] = ()  # Under the table.
    warnings: Sequence[str] = ()  # Above it.

    @property
    def height(self) -> int:
        return len(self.fields[0].values) if self.fields else 0
