"""Finding the few targets, such as a 99999 among amounts near 100, that would hide every split.

Squared error is ruled by the largest deviations. So splits are chosen on a target whose wild values
are pulled in to a far fence (winsorising), and the rules are then counted on the true values.

A value is wild only if it is one of a few that lie beyond a wide gap. The tail of a skewed amount
has no such gap, and a real segment has more than a few rows. The facts are exact order statistics,
so that every source finds the same fences.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Final

import numpy as np

from frametree.counting.role_checks import RoleFacts

# "A few" is one row in 200, too few for a rule. A small table may have three, if under 5% of it.
_ROWS_FOR_ONE_WILD: Final = 200
_FEWEST_WILD: Final = 3
_FEWEST_ROWS_FOR_ONE_WILD: Final = 20
_MOST_WILD: Final = 1_000  # It bounds what a database sends back.
# Wild values that hold less of the squared error than this hide nothing, and are not looked for.
_HARMLESS_SHARE: Final = 0.2
# A gap is wide if the value after it is this many times as far from the other end of the data as
# the value before it. A Pareto tail of index 2 has one at its top in 1 table of 25.
_GAP: Final = 5
_FENCE: Final = 3  # On that scale. It keeps a wild row the most extreme of all.


@dataclass(frozen=True, slots=True)
class Fences:
    low: float
    high: float


@dataclass(frozen=True, eq=False)
class Extremes:
    """The least and the greatest few values, each in rising order. Those of two batches add up."""

    count: int
    lowest: np.ndarray
    highest: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, frequencies: np.ndarray | None, count: int) -> "Extremes":
        highest = -_least(-values, frequencies, count)[::-1]
        return cls(count, _least(values, frequencies, count), highest)

    @classmethod
    def none(cls, count: int) -> "Extremes":
        return cls(count, np.empty(0), np.empty(0))

    def __add__(self, other: "Extremes") -> "Extremes":
        lowest = np.sort(np.concatenate([self.lowest, other.lowest]))
        highest = np.sort(np.concatenate([self.highest, other.highest]))
        return Extremes(self.count, lowest[: self.count], highest[-self.count :])


def _least(values: np.ndarray, frequencies: np.ndarray | None, count: int) -> np.ndarray:
    rows = values.argpartition(count)[:count] if len(values) > count else slice(None)
    least = values[rows]
    if frequencies is not None:
        least = least.repeat(np.minimum(frequencies[rows], count).astype(np.intp))
    return np.sort(least)[:count]


def fences_for(facts: RoleFacts, find_extremes: Callable[[int], Extremes]) -> Fences | None:
    """None if no value is wild. Finding the extremes may cost a scan, so it is mostly avoided."""
    few = max(facts.rows // _ROWS_FOR_ONE_WILD, _FEWEST_WILD)
    few = min(few, facts.rows // _FEWEST_ROWS_FOR_ONE_WILD, _MOST_WILD)
    squared_error = facts.squares - facts.total * facts.mean
    farthest = max(facts.greatest - facts.mean, facts.mean - facts.least)
    if (
        facts.least == facts.greatest
        or not few
        or few * farthest**2 < _HARMLESS_SHARE * squared_error
    ):
        return None
    extremes = find_extremes(few + 1)
    high = _upper_fence(extremes.highest, extremes.lowest[-1])
    low = -_upper_fence(-extremes.lowest[::-1], -extremes.highest[0])
    if low <= facts.least and high >= facts.greatest:
        return None
    return Fences(max(low, facts.least), min(high, facts.greatest))


def _upper_fence(highest: np.ndarray, other_end: float) -> float:
    """Beyond the last value before the first wide gap, or infinity if there is no such gap."""
    distances = highest - other_end
    # If all but a few values are one and the same, those few are all that there is to predict.
    if distances[0] <= 0:
        return math.inf
    gaps = (distances[1:] > _GAP * distances[:-1]).nonzero()[0]
    return float(other_end + _FENCE * distances[gaps[0]]) if len(gaps) else math.inf
