"""How far the two sides of a cut differ, on the scale of chi-square.

The test is on the observed target, so class weights and costs cannot make noise look real.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Final

import numpy as np

from frametree.targets.impurity import half_deviance_removed
from frametree.targets.sums import ROWS, NumericSums, SumLayout

_TINY: Final = 1e-300
_LEAST_REACH: Final = 1e-4  # Below this, Bennett's factor is 1, and its formula only rounding.
_MOST_EXPLAINED: Final = 1 - 1e-12  # Keeps the statistic of a perfect split finite.


@dataclass(frozen=True, eq=False)
class Sides:
    """The two sides of some cuts, along the last axis."""

    node_sums: np.ndarray
    node_centres: np.ndarray
    # For each cut.
    nodes: np.ndarray
    left: np.ndarray  # Stats.
    whole: np.ndarray

    @cached_property
    def right(self) -> np.ndarray:
        return self.whole - self.left


def of_classes(layout: SumLayout, sides: Sides) -> np.ndarray:
    """Pearson's statistic, less where a few rows could explain it."""
    if layout.width == 2:  # Each class says the same.
        return _squared_scores(layout, sides, slice(1, 2))[0]
    rates = layout.means(sides.whole)
    scores = _squared_scores(layout, sides, slice(None))
    # Pearson divides by the expected count, where a score divides by that times 1 - rate.
    return np.where(rates > 0, scores * (1 - rates), 0).sum(axis=0)


def of_means(layout: NumericSums, sides: Sides) -> np.ndarray:
    """A t test that allows for heavy tails, or for uneven spread, whichever is the stricter.

    A split that explains much is judged against the noise that it leaves.
    """
    rows = sides.whole[ROWS]
    explained = np.minimum(_squared_scores(layout, sides, slice(None))[0] / rows, _MOST_EXPLAINED)
    freedom = np.maximum(rows - 2, 1)
    with_even_spread = _from_squared_t(freedom * explained / (1 - explained), freedom)
    return np.minimum(with_even_spread, _with_uneven_spread(layout, sides))


def of_counts(layout: NumericSums, sides: Sides) -> np.ndarray:
    """The fall in Poisson deviance over the dispersion that is left: a quasi-likelihood F test.

    The dispersion is the squared residuals over the count, which is 1 for Poisson counts and more
    for those that come in clusters. Pearson's would be ruled by events in very short exposures.
    If each row has a risk of its own, its variance grows with the square of its exposure, as the
    test of means assumes. So the stricter of the two is taken.
    """
    centres = sides.node_centres[sides.nodes]
    count = sides.whole[layout.weight_stat] * layout.own_centres(sides.whole, centres)
    squares = layout.squared_residuals(sides.left) + layout.squared_residuals(sides.right)
    rows = sides.whole[ROWS]
    freedom = np.maximum(rows - 2, 1)
    dispersion = np.maximum(squares / count * rows / freedom, count * (1 - _MOST_EXPLAINED))
    deviance = 2 * np.maximum(half_deviance_removed(layout, sides.left, sides.whole, centres), 0)
    return np.minimum(_from_squared_t(deviance / dispersion, freedom), of_means(layout, sides))


def _from_squared_t(squared_t: np.ndarray, freedom: np.ndarray) -> np.ndarray:
    """The chi-square whose tail is nearly that of Student's t (Wallace, 1959)."""
    return (freedom - 0.5) * np.log1p(squared_t / freedom)


def _with_uneven_spread(layout: NumericSums, sides: Sides) -> np.ndarray:
    """Welch's test where it is stricter than the pooled one, and infinity elsewhere."""
    both = np.stack([sides.left, sides.right], axis=1)
    weights = both[layout.weight_stat]
    squared_weights = both[layout.squared_weight_stat]
    freedoms = np.maximum(weights**2 / squared_weights - 1, 1)
    means = layout.means(both)[0]
    squares = layout.squared_residuals(both)
    pooled = squares.sum(axis=0) / squared_weights.sum(axis=0)

    # Where the target is skewed, a side whose mean is out along the tail has more spread for that
    # reason alone: the variance grows by k3 / k2 for each unit. The tails' test allows for that.
    second, third, _ = layout.residual_moments(sides.node_sums)[:, 0, sides.nodes]
    usual_weight = squared_weights.sum(axis=0) / weights.sum(axis=0)
    slope = third / np.maximum(second, _TINY) / usual_weight
    with_the_mean = squared_weights * np.maximum(slope * (means - layout.means(sides.whole)[0]), 0)
    squares = np.maximum(squares - with_the_mean, 0)

    # The variance of the step between the means: from each side's own residuals, and from all.
    own = squares / weights**2 * (freedoms + 1) / freedoms
    variance = np.maximum(own.sum(axis=0), _TINY)
    pooled *= (squared_weights / weights**2).sum(axis=0)

    # Satterthwaite's degrees of freedom (1946), for only the part that is beyond the pooled
    # variance. So a small side whose spread is like the rest's loses no power.
    beyond = np.maximum(1 - pooled / variance, 1e-6)
    freedom = 1 / np.maximum(((own / variance * beyond) ** 2 / freedoms).sum(axis=0), 1e-12)
    statistic = _from_squared_t((means[0] - means[1]) ** 2 / variance, freedom)
    return np.where(variance > pooled, statistic, np.inf)


def _squared_scores(layout: SumLayout, sides: Sides, classes: slice) -> np.ndarray:
    """By [class, cut]: the left side's excess over its fair share, in squared standard errors."""
    left = sides.left
    whole = sides.whole
    second, third, fourth = layout.residual_moments(sides.node_sums)[:, classes, sides.nodes]
    second = np.maximum(second, _TINY)
    # A total of many small residuals and a few jumps of size j has cumulants k3 / k2 = j and
    # k4 / k2 = j**2. What the fourth shows beyond the third is of jumps that go both ways.
    one_way_jump = third / second
    two_way_square = np.maximum(fourth / second - 3 * second / whole[ROWS] - one_way_jump**2, 0)

    share = left[layout.weight_stat] / whole[layout.weight_stat]
    excess = left[layout.target_stats][classes] - share * whole[layout.target_stats][classes]
    # The excess is (1 - share) times the left residuals, less share times the right ones. Each
    # side has the part of their variance that it has of the squared weights.
    left_part = left[layout.squared_weight_stat] / whole[layout.squared_weight_stat]
    factor = (1 - share) ** 2 * left_part + share**2 * (1 - left_part)
    variance = second * (factor * whole[ROWS] / (whole[ROWS] - 1))

    # One row moves the excess the more, the less even the sides are. Only a jump in the direction
    # of the excess could explain it.
    imbalance = 1 - 2 * share
    along = one_way_jump * imbalance * np.sign(excess)
    reach_of_a_unit = np.abs(excess) / variance
    # Against the jumps the tail is lighter than a normal one. This is the first term of Bennett's
    # factor there, which understates that for counts and for amounts alike.
    lighter = 1 + np.clip(-along * reach_of_a_unit, 0, 1) / 3
    scores = excess**2 / variance * _bennett_factor(along * reach_of_a_unit) * lighter
    if two_way_square.any():
        scores *= _two_way_factor(np.sqrt(two_way_square) * np.abs(imbalance) * reach_of_a_unit)
    return scores


def _bennett_factor(reach: np.ndarray) -> np.ndarray:
    """From a normal tail to a Poisson one, which rare classes, outliers and heavy weights give.

    Bennett (1962) bounds the tail of a sum of jumps by exp(-variance / jump**2 * h(reach)), where
    h(u) = (1 + u) log(1 + u) - u. A normal tail has u**2 / 2 in place of h; this is their ratio.
    """
    reach = np.maximum(reach, _LEAST_REACH)
    return 2 * ((1 + reach) * np.log1p(reach) - reach) / reach**2


def _two_way_factor(reach: np.ndarray) -> np.ndarray:
    """As `_bennett_factor`, for jumps that go up as often as down, and so partly cancel.

    Their cumulant function has cosh(t) - 1 in place of exp(t) - 1 - t, so that Chernoff's bound
    gives h(u) = u asinh(u) - sqrt(1 + u**2) + 1.
    """
    reach = np.maximum(reach, _LEAST_REACH)
    return 2 * (np.arcsinh(reach) / reach - 1 / (1 + np.hypot(1, reach)))
