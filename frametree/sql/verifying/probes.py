"""The rows most likely to be scored wrongly.

Each split gets a row that reaches it, repeated with every telling value of the split's column.
"""

import math
import unicodedata
from collections.abc import Sequence
from typing import Final

import numpy as np

from frametree.frames.columns import SECONDS_A_DAY, Column, Cut, Kind, Level, parse_cut
from frametree.sql.dialects import Dialect
from frametree.sql.writing.literals import finest_step
from frametree.tree.model import Tree
from frametree.tree.rules import Condition, conditions_of
from frametree.tree.splits import InSet, Split, Threshold

Row = tuple[Level | None, ...]

_FIRST_DAY, _LAST_DAY = -719_162, 2_932_896  # The years 1 and 9999.
_ORDINARY_DAY: Final = 18_276  # In January 2020, which every engine can hold.
_TINY: Final = 2.0**-100


def probe_rows(tree: Tree, dialect: Dialect) -> list[Row]:
    """Rows of cuts and levels for `tree.used_columns`, which the engine can hold exactly."""
    columns, paths = tree.used_columns, conditions_of(tree)
    places = {column.name: place for place, column in enumerate(columns)}
    witnesses: dict[Condition, Level | None] = {}
    rows: dict[Row, None] = {}
    met: set[str] = set()
    for index, split in tree.branches():
        conditions = [paths[index].get(column.name) or Condition(column) for column in columns]
        for condition in conditions:
            if condition not in witnesses:
                witnesses[condition] = _witness(condition, dialect)
        row = [witnesses[condition] for condition in conditions]
        column = tree.column_named[split.column]
        # Every category is tried where a column is first met, and the listed ones at each split.
        others = () if column.name in met else column.levels
        met.add(column.name)
        for value in _telling_values(split, column, others, dialect):
            row[places[column.name]] = value
            rows[tuple(row)] = None
    return list(rows) or [()]


def _telling_values(
    split: Split, column: Column, others: Sequence[Level], dialect: Dialect
) -> list[Level | None]:
    values: list[Level | None] = [None]
    if dialect.holds_nan(column) and column.kind is Kind.FLOAT:
        values.append(math.nan)
    if isinstance(split, Threshold):
        values += _around(split.cut, column, dialect)
        if column.kind is Kind.FLOAT and dialect.has_infinity:
            values += [-math.inf, math.inf]
    elif isinstance(split, InSet):
        for level in sorted(split.levels):
            values += _look_alikes(level, column, dialect)
        values += [_look_alikes(level, column, dialect)[0] for level in others]
    return [*values, _unseen(column, split.levels if isinstance(split, InSet) else frozenset())]


def _look_alikes(level: Level, column: Column, dialect: Dialect) -> list[Level]:
    """The level, then values that a careless comparison would take for it."""
    if not isinstance(level, str):
        return [*_around(_as_cut(level, column), column, dialect)]
    decomposed = unicodedata.normalize("NFD", level)
    unaccented = "".join(c for c in decomposed if not unicodedata.combining(c))
    spaced = [level + " ", " " + level, level.strip()]
    return [level, level.upper(), level.lower(), *spaced, decomposed, unaccented, ""]


def _as_cut(level: Cut, column: Column) -> Cut:
    if column.kind is Kind.FLOAT:
        return float(level)
    return parse_cut(level, column) if isinstance(level, float) else level


def _around(cut: Cut, column: Column, dialect: Dialect) -> list[Cut]:
    """The value nearest the cut that the engine can hold, then the one on each side."""
    if column.kind is Kind.FLOAT:
        width = np.float32 if column.float32 else np.float64
        with np.errstate(over="ignore"):
            on = width(cut)
            near = [on, np.nextafter(on, width(-np.inf)), np.nextafter(on, width(np.inf))]
        # Some engines refuse the subnormal neighbours of zero.
        if on == 0:
            return [0.0, -_TINY, _TINY]
        return [float(value) for value in near if np.isfinite(value)] or [0.0]
    step, (lowest, highest) = finest_step(column, dialect), _span(column, dialect)
    if column.kind is Kind.DECIMAL and dialect.decimals_are_floats:
        step = 10 ** max(len(str(abs(cut))) - 15, 0)  # A double tells 15 digits apart.
    on_step = min(max(cut, lowest), highest) // step * step
    return [v for v in (on_step, on_step - step, on_step + step) if lowest <= v <= highest]


def _span(column: Column, dialect: Dialect) -> tuple[int, int]:
    second, widest = 10**column.scale, 2**63 - 1
    if span := dialect.spelling(column).span:
        return span[0] * second, span[1] * second
    day = SECONDS_A_DAY * second
    return {
        Kind.BOOLEAN: (0, 1),
        Kind.INTEGER: (-widest - 1, widest),
        Kind.DECIMAL: (1 - 10**38, 10**38 - 1),
        Kind.DATE: (_FIRST_DAY, _LAST_DAY),
        Kind.DATETIME: (max(_FIRST_DAY * day, -widest), min((_LAST_DAY + 1) * day - 1, widest)),
        Kind.TIME: (0, day - 1),
    }[column.kind]


def _unseen(column: Column, listed: frozenset[Level]) -> Level:
    """An ordinary value that is none of the column's categories."""
    known = listed.union(column.levels)
    if column.kind is Kind.TEXT:
        return next(text for n in range(len(known) + 1) if (text := f"unseen {n}") not in known)
    if column.kind in (Kind.DATE, Kind.DATETIME):
        return _ORDINARY_DAY * (1 if column.kind is Kind.DATE else SECONDS_A_DAY * 10**column.scale)
    cuts = {_as_cut(level, column) for level in known if not isinstance(level, str)}
    return _as_cut(next(n for n in range(len(known) + 1) if n not in cuts), column)


def _witness(condition: Condition, dialect: Dialect) -> Level | None:
    """A value that meets the condition, if the engine can hold one."""
    column, above, up_to = condition.column, condition.above, condition.up_to
    if not condition.accepts_values:
        return None
    if condition.only:
        return _look_alikes(min(condition.only), column, dialect)[0]
    bound = above if up_to is None else up_to
    if bound is None:
        return _unseen(column, condition.excluded)
    fits = (
        value
        for value in _around(bound, column, dialect)
        if (above is None or value > above) and (up_to is None or value <= up_to)
    )
    return next(fits, None)
