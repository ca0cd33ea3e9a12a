"""How likely each column's best split is to be chance, given all that was tried to find it.

The test is on the observed target, so class weights and costs cannot make noise look real.
"""

from typing import Final

import numpy as np
from scipy.special import chdtrc, erfc, gammaln

from frametree.learning.splitting.scoring import Scorer, Scores
from frametree.targets.sums import ROWS

_TINY: Final = 1e-300


def chances(scores: Scores, scorer: Scorer) -> tuple[np.ndarray, np.ndarray]:
    """For each run: the p-value of its best cut, and the gain that its many tries could explain."""
    pieces, nodes = scores.pieces, scorer.nodes
    left = scores.left(np.arange(len(pieces.starts)), scores.best)
    statistic, freedom = _chi_square(left, pieces.nodes, scorer), nodes.freedom[pieces.nodes]
    # With one degree of freedom there is a far faster formula.
    is_plain = scorer.criterion.outcome.width <= 2
    single = erfc(np.sqrt(statistic / 2)) if is_plain else chdtrc(freedom, statistic)
    single = np.maximum(single, _TINY)
    rows = nodes.stats[ROWS, pieces.nodes]
    tries = np.log(_distinct_cuts(statistic, pieces.lengths - 1, rows / scorer.limits.leaf_rows))
    sets = (pieces.survey.unordered[pieces.columns] & (pieces.lengths > 2)).nonzero()[0]
    if len(sets):
        count, taken = pieces.lengths[sets], scores.best[sets] - pieces.starts[sets] + 1
        # No set can do better than all the categories apart (Scheffé).
        apart = chdtrc(freedom[sets] * (count - 1), statistic[sets]) / single[sets]
        tries[sets] = np.minimum(
            _log_sets(count, taken), np.log(np.where(apart < 1, np.inf, apart))
        )
    if pieces.missing[ROWS].any():
        tries += np.log(2) * ((pieces.missing[ROWS] > 0) & (pieces.lengths > 1))
    return np.exp(np.minimum(np.log(single) + tries, 0)), 2 * tries * scores.chance_unit


def across_columns(single: np.ndarray, scores: Scores, scorer: Scorer) -> np.ndarray:
    """Correct each node's p-values for its number of columns, by Benjamini and Hochberg's steps.

    Where no column matters, this passes one no more often than Bonferroni's bound would.
    """
    pieces, usable = scores.pieces, scores.best_gains > -np.inf
    nodes = len(scorer.nodes.buds)
    table = np.full((nodes, len(pieces.survey.bins)), np.inf)
    table[pieces.nodes, pieces.columns] = np.where(usable, single, np.inf)
    rows, order = np.arange(nodes)[:, None], table.argsort(axis=1)
    stepped = table[rows, order] / np.arange(1, table.shape[1] + 1)
    table[rows, order] = np.minimum.accumulate(stepped[:, ::-1], axis=1)[:, ::-1]
    # The root says whether there is anything to find at all, so it gets a margin of two.
    margins = [1 if bud.depth else 2 for bud in scorer.nodes.buds]
    columns = np.bincount(pieces.nodes, usable, nodes) * margins
    return table[pieces.nodes, pieces.columns] * columns[pieces.nodes]


def _distinct_cuts(statistic: np.ndarray, cuts: np.ndarray, leaves: np.ndarray) -> np.ndarray:
    """Neighbouring cuts are alike, so many count as fewer.

    The count is Miller and Siegmund's, less the peaks that fall between cuts, which are not tried.
    """
    peaks = statistic * np.log(np.maximum(leaves - 1, 1.5))
    step = peaks / np.maximum(cuts - 1, 1e-9)
    return 1 + peaks / (1 + 0.35 * np.sqrt(step) + step)


def _log_sets(count: np.ndarray, taken: np.ndarray) -> np.ndarray:
    """Bonferroni's count of sets: all of them, or those of this size with small sizes favoured."""
    size = np.maximum(np.minimum(taken, count - taken), 1)
    of_size = gammaln(count + 1) - gammaln(size + 1) - gammaln(count - size + 1)
    return np.minimum((count - 1) * np.log(2), of_size + np.log(size * (size + 1)))


def _chi_square(left: np.ndarray, at: np.ndarray, scorer: Scorer) -> np.ndarray:
    """Pearson's statistic, less where a few rows could explain it.

    Rare classes, outliers and uneven weights give a side's total a Poisson tail and not a normal
    one. Bennett's function converts one to the other, with the jump read from the node's moments.
    """
    outcome, nodes = scorer.criterion.outcome, scorer.nodes
    means = nodes.stats[outcome.target_stats] / nodes.stats[outcome.weight_stat]
    second, third, fourth = outcome.residual_moments(nodes.sums)
    tested = outcome.target_stats
    if outcome.width == 2:  # Each class says the same.
        tested, means = slice(2, 3), means[1:]
        second, third, fourth = second[1:], third[1:], fourth[1:]
    second, rows = np.maximum(second, _TINY), nodes.stats[ROWS]
    skew = third / second
    symmetric = np.maximum(fourth / second - 3 * second / rows - skew * skew, 0)
    means, second, skew, symmetric = np.array([means, second, skew, symmetric]).take(at, axis=2)
    whole = nodes.stats.take(at, axis=1)
    share = left[outcome.weight_stat] / whole[outcome.weight_stat]
    squares = left[-1] / whole[-1] if outcome.weighted else share
    spread = (1 - share) ** 2 * squares + share**2 * (1 - squares)
    variance = second * (spread * whole[ROWS] / (whole[ROWS] - 1))
    excess = left[tested] - left[outcome.weight_stat] * means
    lean = 1 - 2 * share
    jump = np.sqrt(np.maximum(skew * lean * np.sign(excess), 0) ** 2 + symmetric * lean * lean)
    reach = np.maximum(jump * np.abs(excess) / variance, 1e-4)
    terms = excess * excess / variance * (2 * ((1 + reach) * np.log1p(reach) - reach) / reach**2)
    if outcome.has_deviations:
        # The likelihood ratio: a split that explains much is judged against the noise it leaves.
        explained = np.minimum(terms[0] / whole[ROWS], 1 - 1e-12)
        return -(whole[ROWS] - 2.5).clip(1) * np.log1p(-explained)
    if outcome.width == 2:
        return terms[0]
    return np.where(means > 0, terms * (1 - means), 0).sum(axis=0)
