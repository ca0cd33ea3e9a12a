"""What a source is asked to prepare for counting."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Final

from frametree.errors import ColumnError, ParameterError
from frametree.frames.columns import NUMBERS, Column, Kind, check_same_kind
from frametree.targets.families import Classes, TargetFamily
from frametree.targets.summary import Label
from frametree.targets.sums import SumLayout
from frametree.tree.model import Tree
from frametree.tree.roles import Roles

MAX_COLUMNS: Final = 100_000
BYTE_BINS: Final = 255  # With the one for missing values, a bin's number fits in a byte.
_FEWEST_RANGES: Final = 32


@dataclass(frozen=True)
class Plan:
    features: tuple[str, ...]
    roles: Roles
    family: TargetFamily = field(default_factory=lambda: Classes(()))
    max_bins: int | None = BYTE_BINS  # None: every value can be a cut, and every category named.
    gated: bool = False  # Splits must be significant, so very fine bins would be of no use.
    cuts: Mapping[str, Sequence[object]] = field(default_factory=dict)
    categorical: frozenset[str] = frozenset()
    ordered: Mapping[str, Sequence[object]] = field(default_factory=dict)
    # A fitted tree. Its classes are kept, and its splits can be used to divide the rows.
    tree: Tree | None = None
    watching: bool = False  # Bin the features only into that tree's levels, others and missing.

    def __post_init__(self) -> None:
        if len(self.features) > MAX_COLUMNS:
            raise ColumnError(
                f"The table has {len(self.features):,} columns, and the limit is {MAX_COLUMNS:,}. "
                "Select those that could matter."
            )

    @property
    def target(self) -> str | None:
        return self.roles.target

    @property
    def weight(self) -> str | None:
        return self.roles.weight

    @property
    def numeric(self) -> bool:
        return not isinstance(self.family, Classes)

    def layout(self, classes: tuple[Label, ...], weighted: bool) -> SumLayout:
        return (self.family if self.numeric else Classes(classes)).sum_layout(weighted)

    @property
    def names(self) -> list[str]:
        """Every column that is read."""
        names = [*self.features, *self.routing_only, self.target, self.weight]
        return [name for name in names if name is not None]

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

    def column(self, found: Column) -> Column:
        """The column as it is to be split: by size, or as a set of categories."""
        name = found.name
        if self.tree is not None:
            trained = self.tree.column_named[name]
            check_same_kind(trained, found)
            return trained if trained.categorical else found
        if name in self.cuts and (found.categorical or name in {*self.categorical, *self.ordered}):
            raise ParameterError(
                f"cuts= names {name!r}, which holds categories and so has no thresholds. "
                "Leave it out, or give its order with ordered=."
            )
        if found.kind is Kind.BOOLEAN or not (name in self.categorical or name in self.ordered):
            return found
        if found.kind not in NUMBERS and found.kind is not Kind.TEXT:
            raise ParameterError(
                f"Column {name!r} is {found.type_name}, which cannot be split as categories. "
                "Leave it out of categorical_features= and ordered=, or cast it to text."
            )
        kind = Kind.FLOAT if found.kind is Kind.DECIMAL else found.kind
        return replace(found, kind=kind, scale=0, categorical=True, ordered=name in self.ordered)
