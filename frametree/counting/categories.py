"""Which categories of a column can be named in a rule, and whether they have an order."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any, Final

import polars as pl

from frametree.counting.bins import Binning, Bins
from frametree.counting.plan import SORTED, Plan
from frametree.counting.text_values import band_order, misread_as_text, natural_order
from frametree.errors import ColumnError, ParameterError, listing
from frametree.frames.columns import Column, Kind, Level

MOST_LEVELS: Final = 1_000
# A category that fewer groups hold, such as a storm's name, is only a name for those groups.
FEWEST_GROUPS: Final = 3
_LOOKED_AT: Final = 50  # Values, to see whether text is really amounts or dates.


@dataclass(frozen=True, eq=False)
class CategoryFacts:
    # The columns `value` and `rows`, and with groups also `groups`, which may stop counting at
    # `FEWEST_GROUPS`. Of more than `MOST_LEVELS` categories, the rarest may be left out.
    counts: pl.DataFrame
    is_plain_text: bool  # And not of a type that says that it holds categories.


def fewest_rows(rows: int) -> int:
    """A category with fewer rows is too rare to name. The bar rises far slower than the table.

    It is 1% of a small table, from 2 to 10 rows; then 0.1%, up to 100 rows; then 1 in 100,000.
    """
    return max(min(max(rows // 100, 2), 10), min(rows // 1_000, 100), rows // 100_000)


def category_bins(column: Column, facts: CategoryFacts, rows: int, plan: Plan) -> Bins:
    counts = facts.counts
    order = _order(column, counts["value"], plan)
    if order is None:
        counts = _common(counts, rows, plan)
        levels = sorted(_as_levels(counts["value"].to_list(), column))
        named_rows = int(counts["rows"].sum())
    else:
        levels = order
        rows_of = dict(counts.select("value", "rows").iter_rows())
        named_rows = int(sum(rows_of.get(level, 0) for level in levels))
    column = replace(
        column,
        ordered=order is not None,
        levels=tuple(levels),
        rare_rows=rows - column.missing_rows - named_rows,
    )
    return Bins(column, Binning.LEVELS, warning=_misreading(column, facts, plan))


def _common(counts: pl.DataFrame, rows: int, plan: Plan) -> pl.DataFrame:
    is_common = counts["rows"].to_numpy() >= fewest_rows(rows)
    if (not plan.exact or len(counts) > MOST_LEVELS) and not is_common.all():
        counts = counts.filter(is_common)
    if len(counts) > MOST_LEVELS:
        # Categories that tie for the last place are all left out.
        counts = counts.filter(pl.col("rows") > pl.col("rows").top_k(MOST_LEVELS + 1).min())
    if "groups" in counts.columns and not plan.exact:
        counts = counts.filter(counts["groups"] >= FEWEST_GROUPS)
    return counts


def _as_levels(values: Sequence[Any], column: Column) -> list[Level]:
    if column.kind is Kind.FLOAT:
        return [float(value) + 0.0 for value in values]  # Adding zero makes -0.0 into 0.0.
    return [int(value) for value in values] if column.kind is Kind.INTEGER else list(values)


def _order(column: Column, values: pl.Series, plan: Plan) -> list[Level] | None:
    """Every category in its order, or None if they have none."""
    given = plan.ordered.get(column.name, SORTED)
    if not column.ordered:
        is_open = column.name not in plan.categorical and not column.levels
        if not is_open or column.kind is not Kind.TEXT or len(values) > MOST_LEVELS:
            return None
        bands = band_order(values.to_list())
        return None if bands is None else [*bands]
    if not isinstance(given, str):
        return _given_order(column, list(given), values)
    if column.levels:  # Those of a fitted tree.
        return list(column.levels)
    if len(values) > MOST_LEVELS:
        raise ColumnError(
            f"Column {column.name!r} has more than {MOST_LEVELS:,} categories, which is the limit "
            "for 'sorted'. Group them, or turn them into numbers."
        )
    if column.kind is Kind.TEXT:
        return [*natural_order(values.to_list())]
    return sorted(_as_levels(values.to_list(), column))


def _given_order(column: Column, given: list[object], values: pl.Series) -> list[Level]:
    if not all(_suits(level, column) for level in given) or len(set(given)) < len(given):
        raise ParameterError(
            f"ordered[{column.name!r}] must list each category once, as {column.type_name}. "
            f"It is {listing(given)}."
        )
    levels = _as_levels(given, column)
    if unlisted := set(values.to_list()).difference(levels):
        raise ColumnError(
            f"Column {column.name!r} holds {listing(sorted(unlisted))}, which its order does not "
            "list. Add them to ordered=, or correct them."
        )
    return levels


def _suits(level: Any, column: Column) -> bool:
    if column.kind is Kind.TEXT:
        return isinstance(level, str)
    is_number = isinstance(level, int | float | Decimal) and math.isfinite(level)
    return is_number and (column.kind is Kind.FLOAT or level == int(level))


def _misreading(column: Column, facts: CategoryFacts, plan: Plan) -> str:
    """Text that is really amounts or dates would lose its order, and mostly be too rare to use."""
    is_meant = column.name in plan.categorical or column.name in plan.declared or column.ordered
    if is_meant or not facts.is_plain_text or plan.tree is not None:
        return ""
    if not (misread := misread_as_text(facts.counts["value"].head(_LOOKED_AT).to_list())):
        return ""
    meaning, example = misread
    return (
        f"Column {column.name!r} is text that looks like {meaning}, such as {example!r}, "
        "so it is split as categories and not by size. Convert it, or list it in "
        "categorical_features if it does hold categories."
    )
