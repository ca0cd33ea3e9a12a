"""The one question that measures fitted trees on any rows, and the facts that answer it."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Final

import numpy as np

from frametree.counting.role_checks import RoleFacts
from frametree.errors import ParameterError
from frametree.frames.columns import Column
from frametree.targets.families import TargetFamily
from frametree.targets.summary import Label
from frametree.targets.sums import Power
from frametree.tree.model import Tree
from frametree.tree.roles import Roles

# All that a summary reads: rows, weight, squared weight, and the weighted deviation and its square.
TALLIED_POWERS: Final[tuple[Power, ...]] = ((0, 0), (1, 0), (2, 0), (1, 1), (1, 2))
MOST_PERIODS: Final = 1_000  # Nearly three years of days. No report could show more.


def check_few_periods(name: str, periods: int) -> None:
    if periods > MOST_PERIODS:
        raise ParameterError(
            f"by={name!r} has more than {MOST_PERIODS:,} values, which is the limit. Use longer "
            "periods, for example by truncating dates to months."
        )


@dataclass(frozen=True)
class TallyRequest:
    """Group the rows by period, by the rule of each tree, and by class."""

    trees: Sequence[Tree]  # The first gives the classes, and the columns that are watched.
    roles: Roles
    by: str | None = None  # The column that holds each row's period.
    watches_all: bool = False  # The columns of every tree. They must know each column alike.

    @property
    def family(self) -> TargetFamily:
        return self.trees[0].target.family

    @property
    def watched(self) -> tuple[Column, ...]:
        """The columns whose missing values and unnamed categories are counted."""
        trees = self.trees if self.watches_all else self.trees[:1]
        return tuple({c.name: c for tree in trees for c in tree.used_columns}.values())

    @property
    def totalled(self) -> list[str]:
        """The amounts, and then any exposure."""
        return [*self.roles.amounts, *filter(None, [self.roles.exposure])]

    @property
    def names(self) -> list[str]:
        """Every column that is read."""
        tested = [column.name for tree in self.trees for column in tree.used_columns]
        periods = [] if self.by is None else [self.by]
        return list(dict.fromkeys([*tested, *self.roles.reserved, *self.roles.amounts, *periods]))


@dataclass(frozen=True, slots=True, eq=False)
class Segment:
    """Kept rows that share a period, a rule of each tree, and a class."""

    period: Hashable
    rules: tuple[int, ...]
    has_outcome: bool
    label: Label | None  # None unless the target has classes.
    sums: np.ndarray  # One for each of `TALLIED_POWERS`.
    centre: float  # What the deviations are taken from.
    weight_unit: float  # What the sample weights were divided by.
    totals: np.ndarray  # Of each totalled column, without sample weights.
    missing: np.ndarray  # Rows, for each watched column.
    unnamed: np.ndarray  # Likewise, with a value that is not among its levels or coded values.


@dataclass(frozen=True)
class Tally:
    facts: RoleFacts
    segments: list[Segment]  # Each batch of a stream gives its own, so one may come many times.
