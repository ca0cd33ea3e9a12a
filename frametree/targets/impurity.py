"""Impurity, and how much of it a split removes.

A node's *mass* is its impurity times its weight. Gains are in that unit, so that they add up. Every
array has the stats, or the classes, along its first axis.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Final

import numpy as np
from scipy.special import rel_entr

from frametree.targets.summary import Summary
from frametree.targets.sums import ROWS, Centres, NumericSums, SumLayout

_TINY: Final = 1e-300  # Stands in for zero under a logarithm or a division.
_NO_EVENTS: Final = 1e-10  # A smaller share of a node's count is only the rounding of its sums.


@dataclass(frozen=True, eq=False)
class Impurity(ABC):
    layout: SumLayout

    def totals(self, stats: np.ndarray) -> np.ndarray:
        """The weight of each class, or the weighted deviation, as it counts in a split."""
        return stats[self.layout.target_stats]

    def weights(self, stats: np.ndarray) -> np.ndarray:
        """The weight, as it counts in a split."""
        return stats[self.layout.weight_stat]

    @abstractmethod
    def masses(self, sums: np.ndarray, centres: np.ndarray) -> np.ndarray:
        """Of nodes that are being grown."""

    @abstractmethod
    def squared_errors(self, sums: np.ndarray) -> np.ndarray:
        """What `masses` would be under Gini impurity or variance."""

    @abstractmethod
    def weights_and_masses(self, summaries: Sequence[Summary]) -> tuple[np.ndarray, np.ndarray]:
        """Of the nodes of a finished tree, whose root comes first."""

    @abstractmethod
    def gain(self, left: np.ndarray, whole: np.ndarray, centres: Centres) -> np.ndarray:
        """The mass that each cut removes, given the stats of its left side and of its node."""

    @abstractmethod
    def gain_bound(
        self,
        before: np.ndarray,
        inside: np.ndarray,
        whole: np.ndarray,
        centres: np.ndarray,
        fourth: np.ndarray,
        needed: np.ndarray,
    ) -> np.ndarray:
        """No cut with `before` and some of the rows `inside` on its left gains more than this.

        `fourth` is the node's fourth residual moment, which limits a numeric target's outliers.
        No work is spent on tightening a bound that is already below what is `needed`.
        """

    def _quadratic_gain(self, left: np.ndarray, whole: np.ndarray) -> np.ndarray:
        """The fall in squared error: `excess**2 * W / (W_left * W_right)`, summed over classes.

        The excess is how far the left side's total is from its fair share of the node's. This runs
        for every cut, so it works in place.
        """
        totals = self.totals(left)
        all_totals = self.totals(whole)
        weight = self.weights(left)
        all_weight = self.weights(whole)
        share = weight / all_weight
        if len(totals) > 2:
            excess = totals - share * all_totals
            squares = np.einsum("k...,k...->...", excess, excess)
        else:
            # Of two classes, one's excess is the other's shortfall.
            squares = totals[-1] - share * all_totals[-1]
            squares *= squares
            squares *= len(totals)
        share *= all_weight - weight
        squares /= share
        return squares

    def _quadratic_bound(
        self,
        before: np.ndarray,
        inside: np.ndarray,
        whole: np.ndarray,
        rise: np.ndarray,
        fall: np.ndarray,
    ) -> np.ndarray:
        """The greatest quadratic gain if the excess moves by at most `rise` or `fall`.

        It is by class, for as many of the last classes as those two have.
        """
        classes = slice(-len(rise), None)
        weight = self.weights(before)
        all_weight = self.weights(whole)
        excess = self.totals(before)[classes] - weight * (self.totals(whole)[classes] / all_weight)
        squares = np.maximum(excess + rise, fall - excess) ** 2
        # The divisor is concave in the left weight, so it is least at one end of the bin.
        far_end = weight + self.weights(inside)
        divisor = np.minimum(weight * (all_weight - weight), far_end * (all_weight - far_end))
        divisor /= all_weight
        return np.where(divisor > 0, squares / divisor, np.inf)


@dataclass(frozen=True, eq=False)
class Gini(Impurity):
    class_scale: np.ndarray | None = None  # From class weights and costs.

    def totals(self, stats: np.ndarray) -> np.ndarray:
        totals = stats[self.layout.target_stats]
        return totals if self.class_scale is None else (totals.T * self.class_scale).T

    def weights(self, stats: np.ndarray) -> np.ndarray:
        if self.class_scale is None:
            return stats[self.layout.weight_stat]
        return self.totals(stats).sum(axis=0)

    def _mass(self, totals: np.ndarray, weight: np.ndarray) -> np.ndarray:
        return _gini_mass(totals, weight)

    def masses(self, sums: np.ndarray, centres: np.ndarray) -> np.ndarray:
        stats = self.layout.stats(sums)
        return self._mass(self.totals(stats), self.weights(stats))

    def squared_errors(self, sums: np.ndarray) -> np.ndarray:
        stats = self.layout.stats(sums)
        return _gini_mass(self.totals(stats), self.weights(stats))

    def weights_and_masses(self, summaries: Sequence[Summary]) -> tuple[np.ndarray, np.ndarray]:
        totals = np.array([own.means for own in summaries]) * [[own.weight] for own in summaries]
        if self.class_scale is not None:
            totals *= self.class_scale
        weights = totals.sum(axis=1)
        return weights, self._mass(totals.T, np.maximum(weights, _TINY))

    def gain(self, left: np.ndarray, whole: np.ndarray, centres: Centres) -> np.ndarray:
        return self._quadratic_gain(left, whole)

    def gain_bound(
        self,
        before: np.ndarray,
        inside: np.ndarray,
        whole: np.ndarray,
        centres: np.ndarray,
        fourth: np.ndarray,
        needed: np.ndarray,
    ) -> np.ndarray:
        rates = self.totals(whole) / self.weights(whole)
        # Of two classes, one's excess is the other's shortfall, so they have the same bound.
        classes = slice(1, None) if len(rates) == 2 else slice(None)
        own = self.totals(inside)[classes]
        # A class's excess rises most if its own rows alone go left, and falls most if the rest do.
        rise = own * (1 - rates[classes])
        fall = (self.weights(inside) - own) * rates[classes]
        by_class = self._quadratic_bound(before, inside, whole, rise, fall)
        bounds = self._from_quadratic(np.broadcast_to(by_class, rates.shape), rates)

        # Nor can the bin's rows do better than add no impurity to either side.
        loose = (bounds >= needed).nonzero()[0]
        before, inside, whole = (stats.take(loose, axis=1) for stats in (before, inside, whole))
        kept = sum(
            self._mass(self.totals(side), np.maximum(self.weights(side), _TINY))
            for side in (before, whole - before - inside)
        )
        removable = self._mass(self.totals(whole), self.weights(whole)) - kept
        bounds[loose] = np.minimum(bounds[loose], removable)
        return bounds

    def _from_quadratic(self, by_class: np.ndarray, rates: np.ndarray) -> np.ndarray:
        """A bound on the gain, from one on each class's quadratic gain."""
        return by_class.sum(axis=0)


@dataclass(frozen=True, eq=False)
class Entropy(Gini):
    """In bits."""

    def _mass(self, totals: np.ndarray, weight: np.ndarray) -> np.ndarray:
        return _x_log2_x(weight) - _x_log2_x(totals).sum(axis=0)

    def gain(self, left: np.ndarray, whole: np.ndarray, centres: Centres) -> np.ndarray:
        totals = self.totals(left)
        all_totals = self.totals(whole)
        weight = self.weights(left)
        all_weight = self.weights(whole)
        right_mass = self._mass(all_totals - totals, all_weight - weight)
        return self._mass(all_totals, all_weight) - self._mass(totals, weight) - right_mass

    def _from_quadratic(self, by_class: np.ndarray, rates: np.ndarray) -> np.ndarray:
        # Information in nats is at most Pearson's chi-square, since log(x) <= x - 1.
        return (by_class / np.maximum(rates, _TINY)).sum(axis=0) / math.log(2)


@dataclass(frozen=True, eq=False)
class Variance(Impurity):
    layout: NumericSums

    def masses(self, sums: np.ndarray, centres: np.ndarray) -> np.ndarray:
        return self.squared_errors(sums)

    def squared_errors(self, sums: np.ndarray) -> np.ndarray:
        return self.layout.squared_error(sums)

    def weights_and_masses(self, summaries: Sequence[Summary]) -> tuple[np.ndarray, np.ndarray]:
        weights = np.array([own.weight for own in summaries])
        return weights, weights * [own.variance for own in summaries]

    def gain(self, left: np.ndarray, whole: np.ndarray, centres: Centres) -> np.ndarray:
        return self._quadratic_gain(left, whole)

    def gain_bound(
        self,
        before: np.ndarray,
        inside: np.ndarray,
        whole: np.ndarray,
        centres: np.ndarray,
        fourth: np.ndarray,
        needed: np.ndarray,
    ) -> np.ndarray:
        # By Hölder's inequality, n residuals add up in size to at most n**(3/4) * fourth**(1/4).
        size = inside[ROWS] ** 0.75 * fourth**0.25
        net = self.totals(inside) - self.weights(inside) * self.layout.means(whole)
        return self._quadratic_bound(before, inside, whole, (size + net) / 2, (size - net) / 2)[0]


@dataclass(frozen=True, eq=False)
class PoissonDeviance(Variance):
    """Half the deviance, as in scikit-learn.

    A node's own deviance needs the logarithm of every count, which no gain depends on. So a mass
    here is Pearson's approximation to it, while the differences between masses are exact.
    """

    def masses(self, sums: np.ndarray, centres: np.ndarray) -> np.ndarray:
        rates = self.layout.own_centres(self.layout.stats(sums), centres)
        return self.squared_errors(sums) / (2 * np.maximum(rates, _TINY))

    def weights_and_masses(self, summaries: Sequence[Summary]) -> tuple[np.ndarray, np.ndarray]:
        weights = np.array([own.weight for own in summaries])
        rates = np.array([own.means[0] for own in summaries])
        if not rates[0]:
            return weights, np.zeros(len(weights))
        # The root's mass is shared out by count, less what each node's own rate explains.
        mass_of_a_count = summaries[0].variance / rates[0] / rates[0] / 2
        explained = np.log(np.maximum(rates / rates[0], _TINY))
        return weights, weights * rates * (mass_of_a_count - explained)

    def gain(self, left: np.ndarray, whole: np.ndarray, centres: Centres) -> np.ndarray:
        """A side with no events is not allowed, as its rate would say that none can happen."""
        all_count = _counts(self.layout, whole, centres)
        count = _counts(self.layout, left, centres)
        has_events = np.minimum(count, all_count - count) > all_count * _NO_EVENTS
        return np.where(
            has_events, half_deviance_removed(self.layout, left, whole, centres), -np.inf
        )

    def gain_bound(
        self,
        before: np.ndarray,
        inside: np.ndarray,
        whole: np.ndarray,
        centres: np.ndarray,
        fourth: np.ndarray,
        needed: np.ndarray,
    ) -> np.ndarray:
        # The gain is convex in the left side's count and weight, so it is greatest at a corner.
        ends = (before, before + inside)
        all_count = _counts(self.layout, whole, centres)
        corners = [
            _half_deviance(count, self.weights(end) / self.weights(whole), all_count)
            for count in (_counts(self.layout, end, centres) for end in ends)
            for end in ends
        ]
        return np.max(corners, axis=0)


def half_deviance_removed(
    layout: NumericSums, left: np.ndarray, whole: np.ndarray, centres: Centres
) -> np.ndarray:
    share = left[layout.weight_stat] / whole[layout.weight_stat]
    return _half_deviance(_counts(layout, left, centres), share, _counts(layout, whole, centres))


def _counts(layout: NumericSums, stats: np.ndarray, centres: Centres) -> np.ndarray:
    return stats[layout.target_stats.start] + centres * stats[layout.weight_stat]


def _half_deviance(count: np.ndarray, share: np.ndarray, all_count: np.ndarray) -> np.ndarray:
    """Over both sides, the count times the logarithm of that count over its fair share."""
    count = count.clip(0, all_count)
    left = rel_entr(count, all_count * share)
    return left + rel_entr(all_count - count, all_count * (1 - share))


def _gini_mass(totals: np.ndarray, weight: np.ndarray) -> np.ndarray:
    return (totals * (weight - totals)).sum(axis=0) / weight


def _x_log2_x(amounts: np.ndarray) -> np.ndarray:
    return amounts * np.log2(np.maximum(amounts, _TINY))
