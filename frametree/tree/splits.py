"""The three questions that a node can ask. Each says where a missing value goes."""

from dataclasses import dataclass, field

from frametree.frames.columns import Cut, Level


@dataclass(frozen=True, slots=True)
class Threshold:
    """Left is `value <= cut`. A boolean column has the cut 0, so that false goes left."""

    column: str
    cut: Cut
    missing_left: bool


@dataclass(frozen=True, slots=True)
class InSet:
    """Left is one of `levels`; any other value, seen before or not, goes right."""

    column: str
    levels: frozenset[Level]
    missing_left: bool


@dataclass(frozen=True, slots=True)
class IsMissing:
    """Left is missing: null, NaN or NaT."""

    column: str
    missing_left: bool = field(default=True, init=False)


Split = Threshold | InSet | IsMissing
