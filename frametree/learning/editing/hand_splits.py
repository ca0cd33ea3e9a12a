"""The split that a person means by a column and a threshold or some categories."""

from collections.abc import Iterable
from dataclasses import replace
from decimal import Decimal
from difflib import get_close_matches
from numbers import Real
from typing import Final

from frametree.errors import ParameterError, warn
from frametree.frames.columns import Column, Cut, Kind, Level, parse_cut
from frametree.tree.splits import InSet, IsMissing, Split, Threshold

_LARGEST_WHOLE: Final = 2**127  # The widest whole number that any table holds.


def hand_split(column: Column, at: object, missing_left: bool) -> tuple[Column, Split]:
    """The split, and the column with any category that it is the first to name."""
    is_several = _is_several(at)
    given = list(at) if isinstance(at, Iterable) and is_several else [at]
    if not given:
        if missing_left:
            return column, IsMissing(column.name)
        raise ParameterError(
            "at= is empty. Name the categories of one side, or leave it out. For the missing "
            "values alone, add missing='left'."
        )
    if not column.categorical:
        return column, Threshold(column.name, hand_cut(column, at), missing_left)
    levels = [_level(column, value) for value in given]
    if column.ordered and not is_several and levels[0] in column.levels:
        levels = list(column.levels[: column.levels.index(levels[0]) + 1])
    return with_levels(column, levels), InSet(column.name, frozenset(levels), missing_left)


def _is_several(at: object) -> bool:
    return isinstance(at, Iterable) and not isinstance(at, str)


def check_needs_no_order(column: Column, at: object) -> None:
    """For a column that had an order in training, which these rows do not give."""
    if at is not None and not _is_several(at):
        raise ParameterError(
            f"The order of {column.name!r} was not saved, as no rule tested it, so the categories "
            f"up to {at!r} are not known. List those that go left, as in at=[{at!r}]."
        )


def hand_cut(column: Column, at: object) -> Cut:
    cut = 0 if column.kind is Kind.BOOLEAN else parse_cut(at, column)
    if isinstance(cut, int) and abs(cut) >= _LARGEST_WHOLE:
        raise ParameterError(
            f"{at!r} cannot be a threshold for column {column.name!r}, which holds no value of "
            "that size. Give a smaller one."
        )
    return cut


def with_levels(column: Column, more: Iterable[Level]) -> Column:
    """In an ordered column, new categories come last."""
    levels = dict.fromkeys([*column.levels, *more])
    return replace(column, levels=tuple(levels if column.ordered else sorted(levels)))


def warn_of_slips(column: Column, named: Iterable[Level]) -> None:
    """For categories that no row has: each may be meant, or be a known one mistyped."""
    known = {level.casefold(): level for level in column.levels if isinstance(level, str)}
    for level in sorted(set(named).difference(column.levels)):
        if near := get_close_matches(str(level).casefold(), known, n=1, cutoff=0.75):
            warn(f"No row has {level!r} in {column.name!r}. Did you mean {known[near[0]]!r}?")


def _level(column: Column, value: object) -> Level:
    """The value, in the type of the column's categories."""
    if column.kind is Kind.TEXT:
        if isinstance(value, str):
            return str(value)
    elif isinstance(value, Real | Decimal) and abs(float(value)) < _LARGEST_WHOLE:
        if column.kind is Kind.FLOAT:
            return float(value)
        if (whole := int(value)) == value:  # type: ignore[arg-type]
            return whole
    raise ParameterError(
        f"{value!r} cannot be a category of {column.name!r}, which is {column.type_name}. "
        "Give values of that type. Where missing values go is said with missing=."
    )
