"""How far the two sides of a cut differ, on the scale of chi-square.

The test is on the observed target, so class weights and costs cannot make noise look real. Each
function takes the sums of some nodes, the stats on the left of some cuts, and each cut's node.
"""

from typing import Final

import numpy as np

from frametree.targets.sums import ROWS, SumLayout

_TINY: Final = 1e-300
_LEAST_REACH: Final = 1e-4  # Below this, Bennett's factor is 1, and its formula only rounding.
# With this many rows taken off, the likelihood ratio is within a few percent of the t test's tail
# from ten rows up: n - 2 degrees of freedom, less a half (Wallace, 1959).
_LOST_ROWS: Final = 2.5


def of_classes(
    layout: SumLayout, sums: np.ndarray, left: np.ndarray, nodes: np.ndarray
) -> np.ndarray:
    """Pearson's statistic, less where a few rows could explain it."""
    if layout.width == 2:  # Each class says the same.
        return _squared_scores(layout, sums, left, nodes, slice(1, 2))[0]
    rates = layout.means(layout.stats(sums))[:, nodes]
    scores = _squared_scores(layout, sums, left, nodes, slice(None))
    # Pearson divides by the expected count, where a score divides by that times 1 - rate.
    return np.where(rates > 0, scores * (1 - rates), 0).sum(axis=0)


def of_means(
    layout: SumLayout, sums: np.ndarray, left: np.ndarray, nodes: np.ndarray
) -> np.ndarray:
    """The likelihood ratio, so a split that explains much is judged by the noise that it leaves."""
    rows = sums[ROWS, 0, nodes]
    score = _squared_scores(layout, sums, left, nodes, slice(None))[0]
    explained = np.minimum(score / rows, 1 - 1e-12)
    return -np.maximum(rows - _LOST_ROWS, 1) * np.log1p(-explained)


def _squared_scores(
    layout: SumLayout, sums: np.ndarray, left: np.ndarray, nodes: np.ndarray, classes: slice
) -> np.ndarray:
    """By [class, cut]: the left side's excess over its fair share, in squared standard errors."""
    stats = layout.stats(sums)
    second, third, fourth = layout.residual_moments(sums)[:, classes]
    second = np.maximum(second, _TINY)
    # A total of many small residuals and a few jumps of size j has cumulants k3 / k2 = j and
    # k4 / k2 = j**2. What the fourth shows beyond the third is of jumps that go both ways.
    one_way_jump = third / second
    two_way_square = np.maximum(fourth / second - 3 * second / stats[ROWS] - one_way_jump**2, 0)
    by_node = np.array([layout.means(stats)[classes], second, one_way_jump, two_way_square])
    means, second, one_way_jump, two_way_square = by_node.take(nodes, axis=2)

    whole = stats.take(nodes, axis=1)
    share = left[layout.weight_stat] / whole[layout.weight_stat]
    excess = left[layout.target_stats][classes] - left[layout.weight_stat] * means
    # The excess is (1 - share) times the left residuals, less share times the right ones. Each
    # side has the part of their variance that it has of the squared weights.
    left_part = left[layout.squared_weight_stat] / whole[layout.squared_weight_stat]
    factor = (1 - share) ** 2 * left_part + share**2 * (1 - left_part)
    variance = second * (factor * whole[ROWS] / (whole[ROWS] - 1))

    # One row moves the excess the more, the less even the sides are. Only a jump in the direction
    # of the excess could explain it.
    imbalance = 1 - 2 * share
    along = np.maximum(one_way_jump * imbalance * np.sign(excess), 0)
    jump = np.sqrt(along**2 + two_way_square * imbalance**2)
    return excess**2 / variance * _bennett_factor(jump * np.abs(excess) / variance)


def _bennett_factor(reach: np.ndarray) -> np.ndarray:
    """From a normal tail to a Poisson one, which rare classes, outliers and heavy weights give.

    Bennett (1962) bounds the tail of a sum of jumps by exp(-variance / jump**2 * h(reach)), where
    h(u) = (1 + u) log(1 + u) - u. A normal tail has u**2 / 2 in place of h; this is their ratio.
    """
    reach = np.maximum(reach, _LEAST_REACH)
    return 2 * ((1 + reach) * np.log1p(reach) - reach) / reach**2
