"""Which sums describe a target, and how they are laid out in arrays.

For each class, a source adds up `weight**a * deviation**b` for each power `(a, b)` that it is asked
for. A deviation is a numeric target less a *centre* near its node's mean, so that sums keep their
digits. Without sample weights, every `a` is read as 0.

*Sums* have the shape [power, class, ...]. The split search reads the more compact *stats*, of shape
[stat, ...]: the rows; the weight of each class, or the weighted deviation; and then, only if there
are sample weights, the weight and the squared weight. A number's stats end with what the spread
of a group of rows is worked out from. Both add and subtract.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Final

import numpy as np

from frametree.targets.summary import Label, Summary

Power = tuple[int, int]
Centres = float | np.ndarray
ROWS: Final = 0  # The first stat, and the first power.
_COUNT: Final = (0, 0)
_WEIGHT: Final = (1, 0)
_SQUARED_WEIGHT: Final = (2, 0)
_MOMENTS: Final = (2, 3, 4)
# A spread this far below the squares that it was worked out from is only their rounding.
_ROUNDING: Final = 1e-12


@dataclass(frozen=True)
class SumLayout(ABC):
    """The sums that one kind of target needs."""

    weighted: bool = False
    classes: tuple[Label, ...] = ()

    target_power: ClassVar[Power] = _WEIGHT  # The sum that means and rates come from.
    spread_powers: ClassVar[tuple[Power, ...]] = ()  # Wanted for each bin, to test a split.
    node_only_powers: ClassVar[tuple[Power, ...]] = ()  # Wanted for a node, and not for each bin.

    @cached_property
    def width(self) -> int:
        """The length of the class axis."""
        return max(1, len(self.classes))

    @cached_property
    def bin_powers(self) -> tuple[Power, ...]:
        """What is summed for each bin. It is the start of `powers`."""
        return self._distinct(
            [_COUNT, self.target_power, _WEIGHT, _SQUARED_WEIGHT, *self.spread_powers]
        )

    @cached_property
    def powers(self) -> tuple[Power, ...]:
        """What is summed for each node."""
        return self._distinct([*self.bin_powers, *self.node_only_powers])

    @cached_property
    def has_deviations(self) -> bool:
        """Whether a source needs each row's deviation, and so each node's centre."""
        return any(b for _, b in self.powers)

    @cached_property
    def whole_numbers(self) -> bool:
        """Whether all sums are counts of rows, and so free of rounding."""
        return self.powers == (_COUNT,)

    @cached_property
    def target_stats(self) -> slice:
        return slice(1, 1 + self.width)

    @cached_property
    def weight_stat(self) -> int:
        return self.target_stats.stop if self.weighted else ROWS

    @cached_property
    def squared_weight_stat(self) -> int:
        return self.weight_stat + 1 if self.weighted else ROWS

    @cached_property
    def stat_count(self) -> int:
        return self.target_stats.stop + (2 if self.weighted else 0)

    def _as_summed(self, power: Power) -> Power:
        return power if self.weighted else (0, power[1])

    def _distinct(self, powers: list[Power]) -> tuple[Power, ...]:
        return tuple(dict.fromkeys(map(self._as_summed, powers)))

    def sum_of(self, sums: np.ndarray, power: Power) -> np.ndarray:
        """One power, by [class, ...]."""
        return sums[self.powers.index(self._as_summed(power))]

    def stats(self, sums: np.ndarray) -> np.ndarray:
        stats = np.empty((self.stat_count, *sums.shape[2:]), sums.dtype)
        np.add.reduce(sums[ROWS], axis=0, out=stats[ROWS, ...])
        stats[self.target_stats] = self.sum_of(sums, self.target_power)
        if self.weighted:
            stats[self.weight_stat] = self.sum_of(sums, _WEIGHT).sum(axis=0)
            stats[self.squared_weight_stat] = self.sum_of(sums, _SQUARED_WEIGHT).sum(axis=0)
        return stats

    def means(self, stats: np.ndarray) -> np.ndarray:
        """By [class, ...]: each class's rate, or the mean deviation."""
        return stats[self.target_stats] / stats[self.weight_stat]

    def residual_moments(self, sums: np.ndarray) -> np.ndarray:
        """By [power, class, node]: the sums of `weight * (value - mean)` to the powers 2 to 4."""
        weights = self.sum_of(sums, _WEIGHT)
        rates = weights / weights.sum(axis=0)
        exponents = np.array(_MOMENTS)[:, None, None]
        own = np.array([self.sum_of(sums, (exponent, 0)) for exponent in _MOMENTS])
        others = own.sum(axis=1, keepdims=True) - own
        # A row's residual is 1 - rate for its own class, and -rate for each other.
        return own * (1 - rates) ** exponents + others * (-rates) ** exponents

    def purity(self, sums: np.ndarray) -> np.ndarray:
        """For each node, its largest class's share. For a number, 1 if it is constant, else 0."""
        weights = self.sum_of(sums, _WEIGHT)
        return weights.max(axis=0) / weights.sum(axis=0)

    def purity_of_stats(self, stats: np.ndarray) -> np.ndarray:
        """The same before a node is counted, or 0 where rounding in its stats leaves it unknown."""
        return self.means(stats).max(axis=0) if self.whole_numbers else np.zeros(stats.shape[1])

    def squared_residuals(self, stats: np.ndarray) -> np.ndarray:
        """The sum of `(weight * (value - mean))**2` over each group's rows, and over classes."""
        rates = self.means(stats)
        return stats[self.squared_weight_stat] * (rates * (1 - rates)).sum(axis=0)

    def is_one_class(self, stats: np.ndarray) -> np.ndarray:
        """For each group of rows."""
        return stats[self.target_stats].max(axis=0) >= stats[self.weight_stat] * (1 - _ROUNDING)

    def recentred(self, stats: np.ndarray, old: Centres, new: Centres) -> np.ndarray:
        """The stats of the same rows, with deviations taken from another centre."""
        return stats

    def own_centres(self, stats: np.ndarray, centres: np.ndarray) -> np.ndarray:
        """The best centre for each group of rows, given its stats about `centres`."""
        return centres

    def _squared_weights(self, sums: np.ndarray) -> float | None:
        return float(self.sum_of(sums, _SQUARED_WEIGHT).sum()) if self.weighted else None

    @abstractmethod
    def summary(self, sums: np.ndarray, centre: float) -> Summary:
        """The summary of one group of rows."""

    def summaries(self, sums: np.ndarray, centres: np.ndarray) -> list[Summary]:
        """The summary of each group along the last axis."""
        return [self.summary(sums[..., at], centre) for at, centre in enumerate(centres.tolist())]


@dataclass(frozen=True)
class RowSums(SumLayout):
    """For rows without a target."""

    def summary(self, sums: np.ndarray, centre: float) -> Summary:
        weight = self.sum_of(sums, _WEIGHT).item()
        return Summary(int(sums[ROWS].item()), weight, (), 0.0, self._squared_weights(sums))


@dataclass(frozen=True)
class ClassSums(SumLayout):
    # The significance test reads how uneven the weights are from their higher powers.
    node_only_powers = ((3, 0), (4, 0))

    def summary(self, sums: np.ndarray, centre: float) -> Summary:
        class_rows = sums[ROWS].tolist()
        rows = int(sum(class_rows))
        if not self.weighted:
            return Summary.of_classes(rows, class_rows)
        weights = self.sum_of(sums, _WEIGHT).tolist()
        summary = Summary.of_classes(rows, weights, self._squared_weights(sums))
        return replace(summary, class_rows=tuple(map(int, class_rows)))

    def summaries(self, sums: np.ndarray, centres: np.ndarray) -> list[Summary]:
        if self.weighted:
            return super().summaries(sums, centres)
        return [Summary.of_classes(int(sum(rows)), rows) for rows in sums[ROWS].T.tolist()]


@dataclass(frozen=True)
class NumericSums(SumLayout):
    target_power = (1, 1)
    spread_powers = ((2, 1), (2, 2))
    # The variance, and then the moments from which the significance test reads the tails.
    node_only_powers = ((1, 2), (3, 3), (4, 4))

    @cached_property
    def stat_count(self) -> int:
        return len(self.bin_powers)

    @cached_property
    def _spread_stats(self) -> list[int]:
        """Without weights, the first is the target's own stat."""
        return [self.bin_powers.index(self._as_summed(power)) for power in self.spread_powers]

    def stats(self, sums: np.ndarray) -> np.ndarray:
        return sums[: self.stat_count, 0].astype(np.float64)

    def squared_residuals(self, stats: np.ndarray) -> np.ndarray:
        about_mean = self.recentred(stats, 0.0, self.means(stats)[0])
        return np.maximum(about_mean[self._spread_stats[1]], 0)

    def residual_moments(self, sums: np.ndarray) -> np.ndarray:
        return np.array([self.sum_of(sums, (exponent, exponent)) for exponent in _MOMENTS])

    def recentred(self, stats: np.ndarray, old: Centres, new: Centres) -> np.ndarray:
        shift = old - new
        first, second = self._spread_stats
        moved = stats.copy()
        moved[self.target_stats] += shift * stats[self.weight_stat]
        moved[first] = stats[first] + shift * stats[self.squared_weight_stat]
        # (d + shift)**2 = d**2 + shift * (d + (d + shift))
        moved[second] += shift * (stats[first] + moved[first])
        return moved

    def own_centres(self, stats: np.ndarray, centres: np.ndarray) -> np.ndarray:
        return centres + self.means(stats)[0]

    def purity(self, sums: np.ndarray) -> np.ndarray:
        return np.where(self.squared_error(sums) == 0, 1.0, 0.0)

    def is_one_class(self, stats: np.ndarray) -> np.ndarray:
        return np.zeros(stats.shape[1:], bool)

    def squared_error(self, sums: np.ndarray) -> np.ndarray:
        """About the rows' own mean. It is exactly zero for a constant."""
        weight, first, second = (self.sum_of(sums, (1, b))[0] for b in range(3))
        error = second - first * first / weight
        return np.where(error > _ROUNDING * second, error, 0.0)

    def summary(self, sums: np.ndarray, centre: float) -> Summary:
        rows = int(sums[ROWS].item())
        weight = self.sum_of(sums, _WEIGHT).item()
        if not rows:
            return Summary(0, weight, (0.0,), 0.0)
        mean = centre + self.sum_of(sums, self.target_power).item() / weight
        variance = self.squared_error(sums).item() / weight
        return Summary(rows, weight, (mean,), variance, self._squared_weights(sums))
