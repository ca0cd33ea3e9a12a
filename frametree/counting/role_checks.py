"""What makes the target, the weights and the other roles usable, whichever engine holds them.

A source reports `RoleFacts`. Every refusal is decided and worded here.
"""

import math
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Any, Final

from frametree.errors import ColumnError, ColumnTypeError, listing
from frametree.frames.columns import NUMBERS, Column, Kind
from frametree.targets.families import Classes, Poisson, TargetFamily
from frametree.targets.summary import Label
from frametree.targets.sums import RowSums, SumLayout
from frametree.tree.roles import Roles

MAX_CLASSES: Final = 1_000
MAX_ROWS: Final = 10**15  # Rows are added up as floats, which are exact to 9e15.
LARGEST_TARGET: Final = 1e70  # Its fourth power must be a float.

# For each role: what is wrong with the rows that a source counts as unusable, and the fix.
_UNUSABLE: Final = {
    "weight": (
        "The sample weights {name!r} are missing, negative or infinite",
        "Correct them; a weight of 0 leaves a row out.",
    ),
    "frequency": (
        "The frequency {name!r} is missing, negative or not a whole number",
        "Give each row the number of rows that it stands for; 0 leaves it out. "
        "Pass weights that are not counts as sample_weight=.",
    ),
    "groups": (
        "The groups {name!r} are missing",
        "Give each of those rows its group, or one of its own, or leave those rows out.",
    ),
    "exposure": (
        "The exposure {name!r} is missing, infinite or not positive",
        "Correct it, or leave those rows out: a row that was never exposed has no rate.",
    ),
}
_WAYS_TO_DROP: Final = {
    "polars": ", for example with drop_nulls({name!r})",
    "pandas": ", for example with dropna(subset={name!r})",
}


@dataclass(frozen=True)
class RoleFacts:
    """What the role columns hold in some rows. The facts of two batches add up.

    A row is *kept* unless its weight or frequency is zero or unusable.
    """

    stored_rows: int = 0
    unusable: Counter[str] = field(default_factory=Counter)  # Stored rows, by role.
    library: str = ""  # That holds the rows, for advice in its own words.
    # The rest are of the kept rows.
    kept_rows: int = 0
    rows: int = 0  # Each counted as often as its frequency says.
    largest_frequency: int = 1
    lightest: float = math.inf
    heaviest: float = 0.0
    missing_targets: int = 0
    labels: frozenset[Any] = frozenset()  # Distinct classes: all, or more than `MAX_CLASSES`.
    # Of a numeric target, over its exposure if it has one.
    least: float = math.inf
    greatest: float = -math.inf
    # Of the target as it is given.
    total: float = 0.0
    squares: float = 0.0
    exposure: float = 0.0  # The total, or zero without that role.

    def __add__(self, other: "RoleFacts") -> "RoleFacts":
        has_too_many = len(self.labels) > MAX_CLASSES
        return RoleFacts(
            stored_rows=self.stored_rows + other.stored_rows,
            unusable=self.unusable + other.unusable,
            library=self.library or other.library,
            kept_rows=self.kept_rows + other.kept_rows,
            rows=self.rows + other.rows,
            largest_frequency=max(self.largest_frequency, other.largest_frequency),
            lightest=min(self.lightest, other.lightest),
            heaviest=max(self.heaviest, other.heaviest),
            missing_targets=self.missing_targets + other.missing_targets,
            labels=self.labels if has_too_many else self.labels | other.labels,
            least=min(self.least, other.least),
            greatest=max(self.greatest, other.greatest),
            total=self.total + other.total,
            squares=self.squares + other.squares,
            exposure=self.exposure + other.exposure,
        )

    @property
    def has_uneven_weights(self) -> bool:
        return self.lightest < self.heaviest

    @property
    def mean(self) -> float:
        """Kept within the range, so that a constant is its own mean to the last digit."""
        return min(max(self.total / (self.exposure or self.rows), self.least), self.greatest)


def check_types(roles: Roles, family: TargetFamily, describe: Callable[[str], Column]) -> None:
    """Refuse a column whose type does not suit its role, before any row is read."""
    numbers = [
        (roles.weight, "The sample weights {name!r} are {type}. Cast them to numbers."),
        (roles.frequency, "The frequency {name!r} is {type}. Cast it to whole numbers."),
        (roles.exposure, "The exposure {name!r} is {type}. Cast it to a number."),
    ]
    numbers += [
        (name, "The amount {name!r} is {type}. Cast it to a number.") for name in roles.amounts
    ]
    if not family.has_classes:
        message = (
            "The target {name!r} is {type}, and FrameTreeRegressor predicts numbers. "
            "Cast it to a number, or use FrameTreeClassifier."
        )
        numbers.append((roles.target, message))
    for name, message in numbers:
        if name is not None and (column := describe(name)).kind not in {*NUMBERS, Kind.BOOLEAN}:
            raise ColumnTypeError(message.format(name=name, type=column.type_name))
    if roles.target is not None:
        target = describe(roles.target)
        if target.kind in (Kind.DATE, Kind.DATETIME, Kind.TIME):
            raise ColumnTypeError(
                f"The target {roles.target!r} is {target.type_name}, which cannot be a class. "
                "Cast it to text."
            )


def check_rows(facts: RoleFacts, roles: Roles) -> None:
    """Refuse an empty table, and unusable values in any role but the target."""
    if not facts.stored_rows:
        raise ColumnError("The table has no rows (0 samples). Check the filter that made it.")
    for role, (fault, fix) in _UNUSABLE.items():
        if rows := facts.unusable[role]:
            fault = fault.format(name=getattr(roles, role))
            raise ColumnError(f"{fault} in {rows:,} of {facts.stored_rows:,} rows. {fix}")
    if not facts.rows and roles.frequency is None:
        raise ColumnError(
            f"The sample weights {roles.weight!r} are all zero. "
            "Give at least one row a positive weight."
        )
    if not 0 < facts.rows <= MAX_ROWS:
        raise ColumnError(
            f"The frequency {roles.frequency!r} adds up to {facts.rows:,} rows, and must come to "
            f"between 1 and {MAX_ROWS:g}. Check that it holds counts of rows."
        )


def check_target_present(facts: RoleFacts, name: str) -> None:
    if facts.missing_targets:
        example = _WAYS_TO_DROP.get(facts.library, "").format(name=name)
        raise ColumnError(
            f"The target {name!r} is missing (null or NaN) in {facts.missing_targets:,} of "
            f"{facts.kept_rows:,} rows. Fill them in, or leave those rows out{example}."
        )


def check_target_size(facts: RoleFacts, name: str, family: TargetFamily) -> None:
    if max(-facts.least, facts.greatest) > LARGEST_TARGET:
        raise ColumnError(
            f"The target {name!r} holds infinity or a value beyond {LARGEST_TARGET:g}. "
            "Leave those rows out, or rescale it."
        )
    if 0 < facts.greatest - facts.least < 1 / LARGEST_TARGET:
        raise ColumnError(
            f"The target {name!r} varies by less than {1 / LARGEST_TARGET:g}, which is too little "
            "to measure. Multiply it to rescale it."
        )
    if isinstance(family, Poisson) and facts.least < 0:
        raise ColumnError(
            f"The target {name!r} holds a negative value, and criterion='poisson' is for counts. "
            "Correct those rows, or use criterion='squared_error'."
        )


def sum_layout(facts: RoleFacts, roles: Roles, family: TargetFamily) -> SumLayout:
    """What is to be added up for these rows. A family without classes gets those of the rows."""
    weighted = facts.has_uneven_weights or roles.exposure is not None
    if roles.target is None:
        return RowSums(weighted)
    if isinstance(family, Classes) and family.classes:
        _check_known(roles.target, facts.labels, family.classes)
    elif family.has_classes:
        family = Classes(_new_classes(roles.target, facts.labels))
    return family.sum_layout(weighted)


def with_new_classes(facts: RoleFacts, name: str, family: TargetFamily) -> TargetFamily:
    """The family with any classes that only these rows hold, unless they are of another type."""
    if not isinstance(family, Classes):
        return family
    are_text = isinstance(family.classes[0], str)
    found = _new_classes(name, facts.labels)
    new = [c for c in found if c not in family.classes and isinstance(c, str) == are_text]
    return Classes((*family.classes, *new))


def _check_known(name: str, labels: Collection[Any], classes: tuple[Label, ...]) -> None:
    if unknown := set(labels).difference(classes):
        raise ColumnError(
            f"The target {name!r} holds {listing(sorted(unknown))} here, but the tree's "
            f"classes are {listing(classes)}. Correct those rows, or leave them out."
        )


def _new_classes(name: str, labels: Collection[Any]) -> tuple[Label, ...]:
    floats = [label for label in labels if isinstance(label, float)]
    if not all(map(math.isfinite, floats)):
        raise ColumnError(f"The target {name!r} holds infinity. Leave those rows out.")
    if not all(label.is_integer() for label in floats):
        raise ColumnError(
            f"Unknown label type: the target {name!r} holds continuous numbers, not classes. "
            "Use FrameTreeRegressor to predict a number, or cast it to text if they are classes."
        )
    if len(labels) > MAX_CLASSES:
        raise ColumnError(
            f"The target {name!r} has more than {MAX_CLASSES:,} classes, which is the limit. "
            "Group them, or use FrameTreeRegressor to predict a number."
        )
    # Adding zero makes -0.0 into 0.0.
    return tuple(sorted(label + 0.0 if floats else label for label in labels))
