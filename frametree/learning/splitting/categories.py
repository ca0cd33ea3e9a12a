"""Putting a node's categories in an order whose best cut is the best set, or near it."""

from dataclasses import replace
from functools import cache
from typing import Final

import numpy as np

from frametree.learning.splitting.cuts import CandidateCuts
from frametree.learning.splitting.scoring import Scorer

# Categories up to which every set is tried. Each one more doubles the time.
_EVERY_SET_UP_TO: Final = 8
_EVERY_SET_IF_EXACT: Final = 12
_STATS_AT_ONCE: Final = 1 << 20  # Bounds the memory for those sets.
_POWER_STEPS: Final = 6  # Enough to order the categories, which needs only a rough direction.
_STANDS_OUT: Final = 4  # Chi-square: two standard errors from the node's rate.
_TIE: Final = 1e-9  # Of the target's standard deviation: far above rounding, and below any signal.
_TINY: Final = 1e-300


def with_categories_ordered(
    cuts: CandidateCuts, scorer: Scorer, design_effects: np.ndarray
) -> CandidateCuts:
    """With the significance gate on, thin categories are first pooled with the rare ones."""
    if not cuts.has_many_sets.any():
        return cuts
    priors = np.zeros(len(cuts.segments))
    if scorer.limits.settings.significance is not None:
        segments = cuts.has_many_sets.nonzero()[0]
        priors[segments], is_thin = _credibility(
            cuts.only(segments), scorer, design_effects[segments]
        )
        if is_thin.any():
            cuts = cuts.pooled(cuts.bins_of(segments)[is_thin])

    segments = cuts.has_many_sets.nonzero()[0]
    if not len(segments):
        return cuts
    categories = cuts.only(segments)
    excess, weights = _excess_and_weights(categories, scorer)
    along = excess[-1] if len(excess) <= 2 else _principal_component(categories, excess, weights)
    # Each category's rate less its node's, pulled towards zero by as much as could be chance.
    keys = along / (weights + categories.for_each_bin(priors[segments]))
    lengths = categories.lengths
    for length in set(lengths[lengths <= _every_set_up_to(scorer)].tolist()):
        _put_best_sets_first(categories, length, scorer, keys)
    order = _sorted_by(keys, categories, scorer)

    bins = cuts.bins_of(segments)
    stats = cuts.stats.copy()
    stats[:, bins] = categories.stats[:, order]
    origins = cuts.origins.copy()
    origins[bins] = categories.origins[order]
    return replace(cuts, stats=stats, origins=origins)


def _sorted_by(keys: np.ndarray, categories: CandidateCuts, scorer: Scorer) -> np.ndarray:
    """The order of each segment's categories. Those whose keys tie stay in order of name."""
    segments = categories.for_each_bin(categories.segments)
    order = np.lexsort((keys, segments))
    # Sums of weights are rounded by the order in which the rows came, which must not break a tie.
    deviations = np.sqrt(scorer.impurity.squared_errors(scorer.counted.sums) / scorer.weights)
    tolerances = _TIE * deviations[categories.nodes[segments[1:]]]
    ranks = np.append(0, np.diff(keys[order]) > tolerances).cumsum()
    return order[np.lexsort((order, ranks, segments))]


def _every_set_up_to(scorer: Scorer) -> int:
    """Ordering by rate is sure to hold the best set only for two classes and unlimited leaves.

    That is Fisher's result (1958); see also Breiman, Friedman, Olshen and Stone (1984).
    """
    limits = scorer.limits
    has_many_classes = scorer.layout.width > 2
    if not limits.settings.exact:
        return _EVERY_SET_UP_TO if has_many_classes else 0
    limits_leaves = limits.leaf_rows > 1 or limits.leaf_weight or limits.directions is not None
    return _EVERY_SET_IF_EXACT if has_many_classes or limits_leaves else 0


def _excess_and_weights(categories: CandidateCuts, scorer: Scorer) -> tuple[np.ndarray, np.ndarray]:
    """By [class, category], how far its total is above its fair share; and its weight."""
    impurity = scorer.impurity
    weights = impurity.weights(categories.stats)
    node_rates = (impurity.totals(scorer.nodes.stats) / scorer.weights)[:, categories.nodes]
    return impurity.totals(categories.stats) - weights * categories.for_each_bin(
        node_rates
    ), weights


def _credibility(
    categories: CandidateCuts, scorer: Scorer, design_effects: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each segment's prior weight, and whether each category is thin.

    A thin category has less weight than the prior, and a rate that could be the node's own. On
    which side it fell would be chance, so no rule may name it.
    """
    excess, weights = _excess_and_weights(categories, scorer)
    squares = (excess**2).sum(axis=0) / weights
    squared_error = scorer.impurity.squared_errors(scorer.counted.sums)[categories.nodes]
    node_stats = scorer.nodes.stats[:, categories.nodes]
    layout = scorer.layout
    rows = node_stats[layout.weight_stat] ** 2 / node_stats[layout.squared_weight_stat]
    rows /= design_effects
    priors = prior_weights(
        between=categories.segment_sums(squares),
        squared_error=squared_error,
        categories=categories.lengths,
        rows=rows,
        weight=scorer.weights[categories.nodes],
    )
    could_be_chance = squares < categories.for_each_bin(_STANDS_OUT * squared_error / rows)
    return priors, could_be_chance & (weights < categories.for_each_bin(priors))


def prior_weights(
    between: np.ndarray,
    squared_error: np.ndarray,
    categories: np.ndarray,
    rows: np.ndarray,
    weight: np.ndarray,
) -> np.ndarray:
    """How much weight at the node's own rate to add to each category, to allow for chance.

    This is the credibility constant of Bühlmann (1967): the variance within categories over that
    of their true rates. Both come from a one-way analysis of variance, in which `between` is the
    part of the node's `squared_error` that lies between categories.
    """
    within = np.maximum(squared_error - between, 0) / np.maximum(rows - categories, 1)
    beyond_chance = between - within * (categories - 1)
    # With nothing beyond chance, each category is pulled by the weight of the whole node.
    return weight * within / np.maximum(beyond_chance, within + _TINY)


def _principal_component(
    categories: CandidateCuts, excess: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Each category's excess along the direction in which they differ most, by power iteration.

    Cutting that order is the method of Coppersmith, Hong and Hosking (1999).
    """
    by_class = categories.segment_sums(excess**2 / weights)
    most_varied = (by_class >= by_class.max(axis=0) * (1 - _TIE)).argmax(axis=0)
    direction = np.eye(len(excess))[:, most_varied]
    for _ in range(_POWER_STEPS):
        along = (excess * categories.for_each_bin(direction)).sum(axis=0)
        direction = categories.segment_sums(excess * (along / weights))
        direction /= np.abs(direction).max(axis=0) + _TINY
    return along


@cache
def _memberships(length: int) -> np.ndarray:
    """By [category, set]: every set that leaves out the last category, but the empty one."""
    sets = np.arange(1, 2 ** (length - 1))
    return ((sets >> np.arange(length)[:, None]) & 1).astype(float)


def _put_best_sets_first(
    categories: CandidateCuts, length: int, scorer: Scorer, keys: np.ndarray
) -> None:
    """For the segments of this length, try every set, and give the best one the lower `keys`."""
    memberships = _memberships(length)
    set_count = memberships.shape[1]
    stat_count = len(categories.stats)
    alike = (categories.lengths == length).nonzero()[0]
    step = max(1, _STATS_AT_ONCE // (set_count * stat_count))
    for start in range(0, len(alike), step):
        segments = alike[start : start + step]
        some = categories.only(segments)
        left = (some.stats.reshape(-1, length) @ memberships).reshape(stat_count, -1)
        gains, _ = scorer.gains(some, left, np.full(len(segments), set_count), ordered=False)
        gains = gains.reshape(len(segments), set_count)
        to_tie = gains.max(axis=1) - scorer.tolerances[some.nodes]
        best_sets = (gains >= to_tie[:, None]).argmax(axis=1)
        keys[categories.bins_of(segments)] = -memberships.T[best_sets].ravel()
