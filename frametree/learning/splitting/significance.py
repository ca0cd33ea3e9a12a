"""How likely each column's best cut is to be chance, given all that was tried to find it."""

from dataclasses import dataclass
from typing import Final

import numpy as np
from scipy.special import chdtrc, erfc, gammaln

from frametree.learning.splitting.scoring import Scores
from frametree.targets.families import TargetFamily

_TINY: Final = 1e-300
# The root says whether there is anything to find at all, so it must pass at half the level.
_ROOT_MARGIN: Final = 2
# Fitted so that `distinct_cuts` follows simulated maxima, from a few cuts to a continuum.
_OVERSHOOT: Final = 0.35
_FEWEST_ODDS: Final = 1.5  # Keeps the logarithm positive when leaves allow only the middle cut.


@dataclass(frozen=True, eq=False)
class Evidence:
    """For each segment."""

    p_values: np.ndarray
    gains_by_chance: np.ndarray  # What picking the best of so many cuts adds to a gain.


def weigh_evidence(scores: Scores, family: TargetFamily, searches: int) -> Evidence:
    """`searches` is how many such searches were made, of which this might be the luckiest."""
    scorer = scores.scorer
    nodes = scores.cuts.nodes
    statistic = family.chi_square(scorer.layout, scorer.counted.sums, scores.best_left, nodes)
    freedom = scorer.degrees_of_freedom[nodes]
    if scorer.layout.width <= 2:  # With one degree of freedom there is a far faster formula.
        one_cut = np.maximum(erfc(np.sqrt(statistic / 2)), _TINY)
    else:
        one_cut = np.maximum(chdtrc(freedom, statistic), _TINY)

    log_tries = _log_tries(scores, statistic, freedom, one_cut)
    one_column = np.exp(np.minimum(np.log(one_cut) + log_tries, 0))
    p_values = np.minimum(searches * _across_columns(one_column, scores), 1)
    # The best of n tries has a chi-square of about 2 log n.
    return Evidence(p_values, 2 * log_tries * scores.chi_square_unit)


def _log_tries(
    scores: Scores, statistic: np.ndarray, freedom: np.ndarray, one_cut: np.ndarray
) -> np.ndarray:
    """For each segment, the logarithm of how many independent tries its search is worth."""
    cuts = scores.cuts
    leaves_that_fit = scores.node_rows / scores.scorer.limits.leaf_rows
    log_tries = np.log(distinct_cuts(statistic, cuts.lengths - 1, leaves_that_fit))

    if len(sets := cuts.has_many_sets.nonzero()[0]):
        categories = cuts.lengths[sets]
        on_the_left = scores.best[sets] - cuts.starts[sets] + 1
        # No set can do better than all the categories apart (Scheffé, 1953).
        all_apart = chdtrc(freedom[sets] * (categories - 1), statistic[sets]) / one_cut[sets]
        log_tries[sets] = np.minimum(
            log_sets(categories, on_the_left), np.log(np.where(all_apart < 1, np.inf, all_apart))
        )
    # Missing values were tried on both sides.
    log_tries[cuts.has_missing & (cuts.lengths > 1)] += np.log(2)
    return log_tries


def distinct_cuts(statistic: np.ndarray, cuts: np.ndarray, leaves: np.ndarray) -> np.ndarray:
    """Neighbouring cuts are alike, so many count as fewer.

    Over a continuum of cuts that leave each side at least 1 / `leaves` of the rows, the statistic
    passes a level as often as `statistic * log(leaves - 1)` independent ones would (Miller and
    Siegmund, 1982). Peaks that fall between two cuts are missed, so with few cuts the count tends
    to their number.
    """
    peaks = statistic * np.log(np.maximum(leaves - 1, _FEWEST_ODDS))
    peaks_per_gap = peaks / np.maximum(cuts - 1, 1e-9)
    return 1 + peaks / (1 + _OVERSHOOT * np.sqrt(peaks_per_gap) + peaks_per_gap)


def log_sets(categories: np.ndarray, on_the_left: np.ndarray) -> np.ndarray:
    """Bonferroni's count of sets: all of them, or those of this size with small sizes favoured.

    Size k gets the share 1 / (k (k + 1)) of the level, and those shares add up to 1.
    """
    size = np.maximum(np.minimum(on_the_left, categories - on_the_left), 1)
    of_size = gammaln(categories + 1) - gammaln(size + 1) - gammaln(categories - size + 1)
    return np.minimum((categories - 1) * np.log(2), of_size + np.log(size * (size + 1)))


def _across_columns(p_values: np.ndarray, scores: Scores) -> np.ndarray:
    """Correct each node's p-values for its number of columns."""
    cuts = scores.cuts
    nodes = scores.scorer.nodes
    by_column = np.full((len(nodes), len(cuts.survey.bins)), np.inf)
    by_column[cuts.nodes, cuts.columns] = np.where(scores.has_cut, p_values, np.inf)
    margins = np.where(nodes.depths == 0, _ROOT_MARGIN, 1)
    return (benjamini_hochberg(by_column) * margins[:, None])[cuts.nodes, cuts.columns]


def benjamini_hochberg(p_values: np.ndarray) -> np.ndarray:
    """Adjusted p-values for each row of tests, in which infinity stands for no test.

    Where no column matters, this passes one about as seldom as Bonferroni's bound would. Where
    several do, each lowers the bar for the others (Benjamini and Hochberg, 1995).
    """
    rows = np.arange(len(p_values))[:, None]
    order = p_values.argsort(axis=1)
    tests = np.maximum(np.isfinite(p_values).sum(axis=1, keepdims=True), 1)
    stepped = p_values[rows, order] * tests / np.arange(1, p_values.shape[1] + 1)
    adjusted = np.empty_like(p_values)
    adjusted[rows, order] = np.minimum.accumulate(stepped[:, ::-1], axis=1)[:, ::-1]
    return adjusted
