"""The nodes that are being grown, one at a time and as arrays."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Final

import numpy as np

from frametree.counting.source import Region
from frametree.learning.criteria import Criterion
from frametree.targets.sums import ROWS
from frametree.tree.model import Stop
from frametree.tree.splits import Split
from frametree.tree.target import Summary

_TIE: Final = 1e-11  # Gains closer than this share of a node's mass are equal.


@dataclass(frozen=True, slots=True, eq=False)
class Choice:
    """A node's best split, and the limit that turns it down, if one does."""

    split: Split
    left: np.ndarray  # The stats of the left side.
    gain: float
    gain_within: float  # The fall in impurity, whatever the node's size.
    p_value: float | None
    direction: int  # 1 if the right side's mean must not be the lower, -1 if the left's.
    limit: str | None

    def as_stop(self, limit: str) -> Stop:
        return Stop(limit, self.split, self.gain_within, self.p_value)


@dataclass(slots=True, eq=False)
class Bud:
    """A node that may still be split."""

    region: Region
    stats: np.ndarray  # About `centre`.
    centre: float = 0.0
    depth: int = 0
    path: int = 1  # A bit for each turn taken, which names the node in random draws.
    low: float = -math.inf  # The bounds that monotonic columns put on the means below it.
    high: float = math.inf
    sums: np.ndarray | None = None
    summary: Summary | None = None
    # Its parent's counts and centre, and its sibling, if it is to be counted by subtraction.
    remainder_of: "tuple[np.ndarray, float, Bud] | None" = None
    choice: Choice | None = None
    children: "tuple[Bud, Bud] | None" = None
    stop: Stop | None = None
    tentative: bool = False  # Split only for the sake of what its children can then find.

    @property
    def rows(self) -> int:
        return int(self.stats[ROWS])


class Nodes:
    """Buds whose sums are known, side by side along the last axis."""

    def __init__(self, buds: Sequence[Bud], criterion: Criterion) -> None:
        outcome = criterion.outcome
        self.buds = buds
        self.sums = np.array([bud.sums for bud in buds]).transpose(1, 2, 0)
        self.stats = outcome.stats(self.sums)
        self.centres = np.array([bud.centre for bud in buds])
        parts, self.weights = criterion.parts(self.stats)
        if outcome.has_deviations:
            self.masses = outcome.squared_error(self.sums)
        else:
            self.masses = criterion.class_mass(parts, self.weights)
        self.tolerances = _TIE * self.masses
        # Degrees of freedom: the classes present less one, or one for a number.
        self.freedom = np.maximum((self.sums[0] > 0).sum(axis=0) - 1.0, 1)
