"""What makes a target or a column of sample weights usable, whichever engine holds it."""

import math
from collections.abc import Collection, Sequence
from typing import Any, Final

from frametree.counting.plan import Plan
from frametree.errors import ColumnError, ColumnTypeError, listing
from frametree.frames.columns import NUMBERS, Column, Kind
from frametree.tree.target import Label

MAX_CLASSES: Final = 1_000
LARGEST_TARGET: Final = 1e70  # Its fourth power must be a float.


def check_some_rows(rows: int) -> None:
    if not rows:
        raise ColumnError("The table has no rows (0 samples). Check the filter that made it.")


def check_weight_type(column: Column) -> None:
    if column.kind not in NUMBERS and column.kind is not Kind.BOOLEAN:
        raise ColumnTypeError(
            f"The sample weights {column.name!r} are {column.type_name}. Cast them to numbers."
        )


def check_weights(name: str, unusable: int, positive: int, rows: int) -> None:
    if unusable:
        raise ColumnError(
            f"The sample weights {name!r} are missing, negative or infinite in {unusable:,} of "
            f"{rows:,} rows. Correct them; a weight of 0 leaves a row out."
        )
    if not positive:
        raise ColumnError(
            f"The sample weights {name!r} are all zero. Give at least one row a positive weight."
        )


def check_target(column: Column, missing: int, rows: int, plan: Plan) -> None:
    name = column.name
    if missing:
        raise ColumnError(
            f"The target {name!r} is missing (null or NaN) in {missing:,} of {rows:,} rows. "
            f"Fill them in, or leave those rows out, for example with drop_nulls({name!r})."
        )
    if plan.numeric and column.kind not in NUMBERS and column.kind is not Kind.BOOLEAN:
        raise ColumnTypeError(
            f"The target {name!r} is {column.type_name}, and FrameTreeRegressor predicts numbers. "
            "Cast it to a number, or use FrameTreeClassifier."
        )
    if column.kind in (Kind.DATE, Kind.DATETIME, Kind.TIME):
        raise ColumnTypeError(
            f"The target {name!r} is {column.type_name}, which cannot be a class. Cast it to text."
        )


def check_target_range(name: str, least: float, greatest: float) -> None:
    if max(-least, greatest) > LARGEST_TARGET:
        raise ColumnError(
            f"The target {name!r} holds infinity or a value beyond {LARGEST_TARGET:g}. "
            "Leave those rows out, or rescale it."
        )
    if 0 < greatest - least < 1 / LARGEST_TARGET:
        raise ColumnError(
            f"The target {name!r} varies by less than {1 / LARGEST_TARGET:g}, which is too little "
            "to measure. Multiply it to rescale it."
        )


def classes_of(name: str, values: Collection[Any], plan: Plan) -> tuple[Label, ...]:
    """The classes, given the distinct values, or more than `MAX_CLASSES` of them."""
    if plan.tree is not None:
        known: Sequence[Label] = plan.tree.target.classes
        if unknown := set(values).difference(known):
            raise ColumnError(
                f"The target {name!r} holds {listing(sorted(unknown))} here, but the tree's "
                f"classes are {listing(known)}. Correct those rows, or leave them out."
            )
        return tuple(known)
    floats = [value for value in values if isinstance(value, float)]
    if not all(map(math.isfinite, floats)):
        raise ColumnError(f"The target {name!r} holds infinity. Leave those rows out.")
    if not all(value.is_integer() for value in floats):
        raise ColumnError(
            f"Unknown label type: the target {name!r} holds continuous numbers, not classes. "
            "Use FrameTreeRegressor to predict a number, or cast it to text if they are classes."
        )
    if len(values) > MAX_CLASSES:
        raise ColumnError(
            f"The target {name!r} has more than {MAX_CLASSES:,} classes, which is the limit. "
            "Group them, or use FrameTreeRegressor to predict a number."
        )
    return tuple(sorted(value + 0.0 if floats else value for value in values))
