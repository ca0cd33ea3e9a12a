"""Which sums describe the target, and how they are laid out.

Sources add up `weight**a * deviation**b` for each class, for each `(a, b)` in `Outcome.powers`.
A deviation is a numeric target less a centre near its node's mean, so that sums keep their digits.

*Sums* have the shape [power, class, ...]. The search reads the more compact *stats*, of shape
[stat, ...]: rows; the weight of each class, or the weighted deviation; and then, only if there are
sample weights, the weight and the squared weight. Both add and subtract.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Final

import numpy as np

from frametree.tree.target import Label, Summary

Power = tuple[int, int]
ROWS: Final = 0
_ROUNDING: Final = 1e-12


@dataclass(frozen=True)
class Outcome:
    """A target with classes, a numeric one, or none at all when only rows are counted."""

    classes: tuple[Label, ...] = ()
    numeric: bool = False
    weighted: bool = False

    @property
    def has_deviations(self) -> bool:
        return self.numeric

    @cached_property
    def width(self) -> int:
        return max(1, len(self.classes))

    @cached_property
    def whole_numbers(self) -> bool:
        """Whether all sums are counts of rows, and so free of rounding."""
        return not (self.numeric or self.weighted)

    @cached_property
    def bin_powers(self) -> tuple[Power, ...]:
        """What is summed for each bin. It is the start of `powers`."""
        return self._distinct([(0, 0), (1, int(self.numeric)), (1, 0), (2, 0)])

    @cached_property
    def powers(self) -> tuple[Power, ...]:
        """What is summed for each node."""
        b = int(self.numeric)
        return self._distinct([*self.bin_powers, (1, 2 * b), *((j, j * b) for j in (2, 3, 4))])

    def _distinct(self, powers: list[Power]) -> tuple[Power, ...]:
        return tuple(dict.fromkeys((a * self.weighted, b) for a, b in powers))

    def _sum(self, sums: np.ndarray, a: int, b: int) -> np.ndarray:
        return sums[self.powers.index((a * self.weighted, b))]

    @cached_property
    def stat_count(self) -> int:
        return 1 + self.width + 2 * self.weighted

    @cached_property
    def target_stats(self) -> slice:
        return slice(1, 1 + self.width)

    @cached_property
    def weight_stat(self) -> int:
        return 1 + self.width if self.weighted else ROWS

    def stats(self, sums: np.ndarray) -> np.ndarray:
        stats = np.empty((self.stat_count, *sums.shape[2:]))
        np.add.reduce(sums[0], axis=0, out=stats[ROWS, ...])
        stats[self.target_stats] = self._sum(sums, 1, int(self.numeric))
        if self.weighted:
            stats[-2] = self._sum(sums, 1, 0).sum(axis=0)
            stats[-1] = self._sum(sums, 2, 0).sum(axis=0)
        return stats

    def recentred(self, stats: np.ndarray, old: float, new: float) -> np.ndarray:
        """The stats of the same rows, with deviations taken from another centre."""
        if not self.numeric:
            return stats
        moved = stats.copy()
        moved[1] += (old - new) * stats[self.weight_stat]
        return moved

    def squared_error(self, sums: np.ndarray) -> np.ndarray:
        """Of a numeric target about its own mean. It is exactly zero for a constant."""
        weight, first, second = (self._sum(sums, 1, b)[0] for b in range(3))
        error = second - first * first / weight
        return np.where(error > _ROUNDING * second, error, 0.0)

    def score_moments(self, sums: np.ndarray) -> list[np.ndarray]:
        """For each class, the sums of `weight * (value - mean)` to the powers 2, 3 and 4."""
        if self.numeric:
            return [self._sum(sums, j, j) for j in (2, 3, 4)]
        weights = self._sum(sums, 1, 0)
        rates = weights / weights.sum(axis=0)
        own = sums[[self.powers.index((j * self.weighted, 0)) for j in (2, 3, 4)]]
        others, powers = own.sum(axis=1, keepdims=True) - own, np.array([[[2]], [[3]], [[4]]])
        return list(own * (1 - rates) ** powers + others * (-rates) ** powers)

    def summary(self, sums: np.ndarray, centre: float) -> Summary:
        """The summary of one group of rows."""
        rows, weights = int(sum(sums[0].tolist())), self._sum(sums, 1, 0).tolist()
        if self.classes:
            return Summary.of_classes(rows, weights)
        if not self.numeric or not rows:
            return Summary(rows, weights[0], (0.0,) * self.numeric, 0.0)
        mean = centre + self._sum(sums, 1, 1).item() / weights[0]
        return Summary(rows, weights[0], (mean,), self.squared_error(sums).item() / weights[0])
