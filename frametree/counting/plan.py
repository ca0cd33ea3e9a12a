"""What a source is asked to prepare for a fit."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Final

from frametree.errors import ColumnError, ParameterError
from frametree.frames.columns import NUMBERS, Column, Kind, check_same_kind
from frametree.targets.families import Classes, TargetFamily
from frametree.tree.model import Tree
from frametree.tree.roles import Roles

MAX_COLUMNS: Final = 100_000
BYTE_BINS: Final = 255  # With the one for missing values, a bin's code fits in a byte.
SORTED: Final = "sorted"  # In place of a column's order: its values in their natural order.
_FEWEST_RANGES: Final = 32  # So that even a small table can set 3% of its rows apart.


@dataclass(frozen=True)
class Plan:
    features: tuple[str, ...]
    roles: Roles
    family: TargetFamily = field(default_factory=lambda: Classes(()))  # The rows give the classes.
    max_bins: int | None = BYTE_BINS  # None: every value can be a cut, and every category named.
    gated: bool = False  # Splits must be significant, so very fine bins would be of no use.
    cuts: Mapping[str, Sequence[object]] = field(default_factory=dict)
    categorical: frozenset[str] = frozenset()  # By the user's parameter.
    declared: frozenset[str] = frozenset()  # Categorical by their pandas type.
    ordered: Mapping[str, Sequence[object]] = field(default_factory=dict)  # Or `SORTED`.
    insisted_on: frozenset[str] = frozenset()  # Learned from even if they look like row numbers.
    tames_wild_values: bool = False
    # A fitted tree to go on from. The rows are read as its columns and classes, so that its splits
    # can divide them.
    tree: Tree | None = None

    def __post_init__(self) -> None:
        if len(self.features) > MAX_COLUMNS:
            raise ColumnError(
                f"The table has {len(self.features):,} columns, and the limit is {MAX_COLUMNS:,}. "
                "Select those that could matter."
            )

    @property
    def names(self) -> list[str]:
        """Every column that is read."""
        return [*self.features, *self.routing_only, *self.roles.reserved]

    @property
    def routing_only(self) -> list[str]:
        """The columns that the tree tests and that are not binned."""
        used = () if self.tree is None else self.tree.used_columns
        return sorted({column.name for column in used}.difference(self.features))

    @property
    def exact(self) -> bool:
        return self.max_bins is None

    @property
    def most_values(self) -> int:
        """A column with no more distinct values than this has a bin for each."""
        return self.max_bins or BYTE_BINS

    def ranges(self, rows: int) -> int:
        """How many bins a column with more values gets."""
        if not self.gated:
            return self.most_values
        return min(self.most_values, max(_FEWEST_RANGES, math.isqrt(rows)))

    def trained(self, name: str) -> Column | None:
        """The column as the fitted tree knows it, if there is one and it does."""
        return None if self.tree is None else self.tree.column_named.get(name)

    def column(self, found: Column) -> Column:
        """The column as it is to be split: by size, or as a set of categories."""
        name = found.name
        if trained := self.trained(name):
            check_same_kind(trained, found)
            if not trained.categorical:
                return found
            # A saved tree keeps no categories of an untested column, and so no order.
            return trained if trained.levels else replace(trained, ordered=name in self.ordered)
        is_listed = name in self.categorical or name in self.declared or name in self.ordered
        if name in self.cuts and (found.categorical or is_listed):
            raise ParameterError(
                f"cuts= names {name!r}, which holds categories and so has no thresholds. "
                "Leave it out, or give its order with ordered=."
            )
        if found.kind is Kind.BOOLEAN or not is_listed:
            return found
        if found.kind not in NUMBERS and found.kind is not Kind.TEXT:
            raise ParameterError(
                f"Column {name!r} is {found.type_name}, which cannot be split as categories. "
                "Leave it out of categorical_features= and ordered=, or cast it to text."
            )
        kind = Kind.FLOAT if found.kind is Kind.DECIMAL else found.kind
        return replace(found, kind=kind, scale=0, categorical=True, ordered=name in self.ordered)
