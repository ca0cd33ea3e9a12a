"""How likely each column's best cut is to be chance, given all that was tried to find it.

P-values are kept as logarithms, since a strong split's is far below the smallest float.
"""

from dataclasses import dataclass
from typing import Final

import numpy as np
from scipy.special import chdtrc, gammaln, log_ndtr

from frametree.learning.splitting.scoring import Scores
from frametree.targets.chi_square import Sides
from frametree.targets.families import TargetFamily
from frametree.targets.sums import ROWS

_LOG_2: Final = np.log(2)
_UNDERFLOWING: Final = 1e-290
# The root says whether there is anything to find at all, so it must pass at half the level.
_ROOT_MARGIN: Final = 2
# Fitted so that `distinct_cuts` follows simulated maxima, from a few cuts to a continuum.
_OVERSHOOT: Final = 0.35
_FEWEST_ODDS: Final = 1.5  # Keeps the logarithm positive when leaves allow only the middle cut.


@dataclass(frozen=True, eq=False)
class Evidence:
    """For each segment."""

    log_p_values: np.ndarray
    gains_by_chance: np.ndarray  # What picking the best of so many cuts adds to a gain.


def weigh_evidence(
    scores: Scores, family: TargetFamily, design_effects: np.ndarray, searches: int
) -> Evidence:
    """`design_effects` are by segment. This might be the luckiest of so many `searches`."""
    scorer = scores.scorer
    nodes = scores.cuts.nodes
    whole = scorer.nodes.stats.take(nodes, axis=1)
    sides = Sides(scorer.counted.sums, scorer.nodes.centres, nodes, scores.best_left, whole)
    statistic = family.chi_square(sides, scorer.layout.weighted) / design_effects
    freedom = scorer.degrees_of_freedom[nodes]
    one_cut = log_chi_square_tail(statistic, freedom)

    log_tries = _log_tries(scores, statistic, freedom, one_cut)
    one_column = np.minimum(one_cut + log_tries, 0)
    log_p_values = np.minimum(_across_columns(one_column, scores) + np.log(searches), 0)
    # The best of n tries has a chi-square of about 2 log n.
    return Evidence(log_p_values, 2 * log_tries * design_effects * scores.chi_square_unit)


def log_chi_square_tail(statistic: np.ndarray, freedom: np.ndarray) -> np.ndarray:
    if (freedom == 1).all():  # Far faster.
        return _LOG_2 + log_ndtr(-np.sqrt(statistic))
    tail = chdtrc(freedom, statistic)
    # So far out, the first term of the continued fraction for the incomplete gamma function is
    # right to a few parts in a million (Abramowitz and Stegun, 6.5.31).
    shape = freedom / 2
    x = statistic / 2
    far_out = shape * np.log(x) - x - gammaln(shape) - np.log(x - shape + 1)
    return np.where(tail < _UNDERFLOWING, far_out, np.log(tail))


def _log_tries(
    scores: Scores, statistic: np.ndarray, freedom: np.ndarray, one_cut: np.ndarray
) -> np.ndarray:
    """For each segment, the logarithm of how many independent tries its search is worth."""
    cuts = scores.cuts
    leaves_that_fit = scores.node_rows / scores.scorer.limits.leaf_rows
    log_tries = np.log(distinct_cuts(statistic, _cuts_tried(scores), leaves_that_fit))

    categories = cuts.lengths + cuts.pooled_away
    if len(sets := (cuts.survey.unordered[cuts.columns] & (categories > 2)).nonzero()[0]):
        categories = categories[sets]
        before = scores.best[sets] - cuts.starts[sets] + 1
        # Pooled categories count on the side of the bin for "any other value".
        before += np.where(
            cuts.others_are_before(sets, scores.best[sets]), cuts.pooled_away[sets], 0
        )
        # No set can do better than all the categories apart (Scheffé, 1953).
        all_apart = log_chi_square_tail(statistic[sets], freedom[sets] * (categories - 1))
        log_tries[sets] = np.minimum(log_sets(categories, before), all_apart - one_cut[sets])
    # Missing values were tried on both sides.
    log_tries[cuts.has_missing & (cuts.lengths > 1)] += _LOG_2
    return log_tries


def _cuts_tried(scores: Scores) -> np.ndarray:
    """Exact mode in effect tries every cut inside a wide bin, whether or not it opened that bin."""
    cuts = scores.cuts
    if not scores.scorer.limits.settings.exact:
        return cuts.lengths - 1
    return cuts.segment_sums(np.where(cuts.is_wide(slice(None)), cuts.stats[ROWS], 1)) - 1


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


def log_sets(categories: np.ndarray, on_one_side: np.ndarray) -> np.ndarray:
    """Bonferroni's count of sets: all of them, or those of this size with small sizes favoured.

    Size k gets the share 1 / (k (k + 1)) of the level, and those shares add up to 1.
    """
    size = np.maximum(np.minimum(on_one_side, categories - on_one_side), 1)
    of_size = gammaln(categories + 1) - gammaln(size + 1) - gammaln(categories - size + 1)
    return np.minimum((categories - 1) * _LOG_2, of_size + np.log(size * (size + 1)))


def _across_columns(log_p_values: np.ndarray, scores: Scores) -> np.ndarray:
    """Correct each node's p-values for its number of columns."""
    cuts = scores.cuts
    nodes = scores.scorer.nodes
    by_column = np.full((len(nodes), len(cuts.survey.bins)), np.inf)
    by_column[cuts.nodes, cuts.columns] = np.where(scores.has_cut, log_p_values, np.inf)
    margins = np.where(nodes.depths == 0, np.log(_ROOT_MARGIN), 0)
    return (benjamini_hochberg(by_column) + margins[:, None])[cuts.nodes, cuts.columns]


def benjamini_hochberg(log_p_values: np.ndarray) -> np.ndarray:
    """Adjusted log p-values for each row of tests, in which infinity stands for no test.

    Where no column matters, this passes one about as seldom as Bonferroni's bound would. Where
    several do, each lowers the bar for the others (Benjamini and Hochberg, 1995).
    """
    rows = np.arange(len(log_p_values))[:, None]
    order = log_p_values.argsort(axis=1)
    tests = np.maximum((log_p_values < np.inf).sum(axis=1, keepdims=True), 1)
    ranks = np.arange(1, log_p_values.shape[1] + 1)
    stepped = log_p_values[rows, order] + np.log(tests / ranks)
    adjusted = np.empty_like(log_p_values)
    adjusted[rows, order] = np.minimum.accumulate(stepped[:, ::-1], axis=1)[:, ::-1]
    return adjusted
