"""Which categories of a column are common enough to be named in a rule."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from typing import Any, Final

import polars as pl

from frametree.counting.bins import Binning, Bins
from frametree.counting.plan import Plan
from frametree.errors import ColumnError, ParameterError, listing, warn
from frametree.frames.columns import Column, Kind, Level

MOST_LEVELS: Final = 1_000
_LOOKS: Final = {
    "amounts": re.compile(
        r"(?!0\d)[-+−(]?\s*(?:[$€£¥₹]|R\$|CHF|USD|EUR|GBP)?\s*[-+−]?\.?\d(?:[\d,.'\s]*\d)?"
        r"(?:[eE][-+]?\d+)?\s*(?:[%$€£¥₹]|kr|zł|CHF|USD|EUR|GBP)?[-)]?"
    ),
    "dates": re.compile(
        r"(?:\d{1,4}([-/.])\d\d?\1\d{1,4}|\d{4}-\d\d|(?:\d\d?[- ])?"
        r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[- .]+(?:\d\d?,? )?\d{2,4})"
        r"(?:[ T]\d\d?:\d\d.*)?",
        re.IGNORECASE,
    ),
}
_PLACEHOLDERS: Final = frozenset({"", "-", "?", "na", "n/a", "#n/a", "nan", "null", "none"})
_LONGEST: Final = 60  # Longer text is neither, and the patterns would be slow on it.
LOOKED_AT: Final = 50


def fewest_rows(rows: int) -> int:
    """A category with fewer rows is too rare to name. The bar rises far slower than the table."""
    return max(min(max(rows // 100, 2), 10), min(rows // 1_000, 100), rows // 100_000)


def level_bins(column: Column, counts: pl.DataFrame, rows: int, missing: int, plan: Plan) -> Bins:
    """`counts` has the columns `value` and `rows`. It may leave out the rarest categories."""
    if column.ordered:
        levels = _given_order(column, counts, plan)
    else:
        if not plan.exact or len(counts) > MOST_LEVELS:
            counts = counts.filter(counts["rows"] >= fewest_rows(rows))
        if len(counts) > MOST_LEVELS:
            # Categories that tie for the last place are all left out.
            counts = counts.filter(pl.col("rows") > pl.col("rows").top_k(MOST_LEVELS + 1).min())
        levels = tuple(sorted(_as_levels(counts["value"].to_list(), column)))
    rare = rows - missing - int(counts["rows"].sum())
    column = replace(column, levels=levels, rare_rows=rare, missing_rows=missing)
    return Bins(column, Binning.LEVELS)


def _as_levels(values: Sequence[Any], column: Column) -> list[Level]:
    if column.kind is Kind.FLOAT:
        return [float(value) + 0.0 for value in values]
    return [int(value) for value in values] if column.kind is Kind.INTEGER else list(values)


def _given_order(column: Column, counts: pl.DataFrame, plan: Plan) -> tuple[Level, ...]:
    given = list(plan.ordered.get(column.name) or column.levels)
    if not all(_suits(level, column) for level in given) or len(set(given)) < len(given):
        raise ParameterError(
            f"ordered[{column.name!r}] must list each category once, as {column.type_name}. "
            f"It is {listing(given)}."
        )
    levels = _as_levels(given, column)
    if unlisted := set(counts["value"].to_list()).difference(levels):
        raise ColumnError(
            f"Column {column.name!r} holds {listing(sorted(unlisted))}, which its order does not "
            "list. Add them to ordered=, or correct them."
        )
    return tuple(levels)


def _suits(level: Any, column: Column) -> bool:
    if column.kind is Kind.TEXT:
        return isinstance(level, str)
    is_number = isinstance(level, int | float | Decimal) and math.isfinite(level)
    return is_number and (column.kind is Kind.FLOAT or level == int(level))


def warn_if_misread(column: Column, some_values: Sequence[str], plan: Plan) -> None:
    """Text that is really amounts or dates would lose its order, and mostly be too rare to use."""
    if column.name in plan.categorical or column.ordered or plan.tree is not None:
        return
    values = [text for value in some_values if (text := value.strip()).lower() not in _PLACEHOLDERS]
    for looks, pattern in reversed(_LOOKS.items()):
        alike = [value for value in values if len(value) <= _LONGEST and pattern.fullmatch(value)]
        if alike and len(alike) >= 0.8 * len(values):
            warn(
                f"Column {column.name!r} is text that looks like {looks}, such as {alike[0]!r}, "
                "so it is split as categories and not by size. Convert it, or list it in "
                "categorical_features if it does hold categories."
            )
            return
