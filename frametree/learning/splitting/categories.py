"""Putting a node's categories in an order whose best cut is the best set, or near it."""

from dataclasses import replace
from functools import cache
from typing import Final

import numpy as np

from frametree.learning.splitting.pieces import Pieces
from frametree.learning.splitting.scoring import Scorer
from frametree.targets.sums import ROWS

_EVERY_SET_UP_TO: Final = 8  # Categories.
_EVERY_SET_IF_EXACT: Final = 12
_SETS_AT_ONCE: Final = 1 << 20
_POWER_STEPS: Final = 6


def arranged(pieces: Pieces, scorer: Scorer) -> Pieces:
    runs = (pieces.survey.unordered[pieces.columns] & (pieces.lengths > 2)).nonzero()[0]
    if not len(runs):
        return pieces
    own, limits = pieces.only(runs), scorer.limits
    keys = _rates(own, scorer)
    # Ordering by rate is sure to hold the best set only for two classes and unlimited leaves.
    limited = limits.leaf_rows > 1 or limits.leaf_weight or limits.directions is not None
    if scorer.criterion.outcome.width > 2 or (limits.settings.exact and limited):
        most = _EVERY_SET_IF_EXACT if limits.settings.exact else _EVERY_SET_UP_TO
        for length in set(own.lengths[own.lengths <= most].tolist()):
            _put_best_sets_first(own, length, scorer, keys)
    order = np.lexsort((keys, own.spread(np.arange(len(runs)))))
    members, stats, cells = pieces.members(runs), pieces.stats, pieces.cells
    stats[:, members], cells[members] = own.stats[:, order], own.cells[order]
    return replace(pieces, stats=stats, cells=cells)


def _rates(own: Pieces, scorer: Scorer) -> np.ndarray:
    """Each category's rate less its node's. Of many classes, their first principal component."""
    criterion, nodes = scorer.criterion, scorer.nodes
    sums, weights = criterion.parts(own.stats)
    means = criterion.parts(nodes.stats)[0] / nodes.weights
    excess = sums - weights * own.spread(means[:, own.nodes])
    along = excess[-1]
    if len(excess) > 2:
        by_class = own.run_sums(excess**2 / weights)
        direction = (np.arange(len(excess))[:, None] == by_class.argmax(axis=0)).astype(float)
        for _ in range(_POWER_STEPS):
            along = (excess * own.spread(direction)).sum(axis=0)
            direction = own.run_sums(excess * (along / weights))
            direction /= np.abs(direction).max(axis=0) + 1e-300
    if scorer.limits.settings.significance is None:
        return along / weights
    # Pull each rate towards the node's, by as much as the categories' spread could be chance.
    between = own.run_sums((excess**2).sum(axis=0) / weights)
    rows, total = nodes.stats[ROWS, own.nodes], nodes.weights[own.nodes]
    mass = (
        nodes.masses
        if criterion.outcome.has_deviations
        else nodes.weights * (1 - (means**2).sum(0))
    )
    noise = np.maximum(mass[own.nodes] - between, 0) / np.maximum(rows - own.lengths, 1)
    signal = np.maximum(between - noise * (own.lengths - 1), noise + 1e-300)
    return along / (weights + own.spread(total * noise / signal))


@cache
def _sets(length: int) -> np.ndarray:
    """By [category, set]: every set that leaves out the last category, but the empty one."""
    return (np.arange(1, 1 << length - 1) >> np.arange(length)[:, None] & 1).astype(float)


def _put_best_sets_first(own: Pieces, length: int, scorer: Scorer, keys: np.ndarray) -> None:
    sets, alike = _sets(length), (own.lengths == length).nonzero()[0]
    step = max(1, _SETS_AT_ONCE // (sets.shape[1] * len(own.stats)))
    for start in range(0, len(alike), step):
        runs = alike[start : start + step]
        some = own.only(runs)
        left = (some.stats.reshape(-1, length) @ sets).reshape(len(own.stats), -1)
        lengths = np.full(len(runs), sets.shape[1])
        gains = scorer.gains(some, left, lengths, ordered=False)[0].reshape(len(runs), -1)
        good = gains.max(axis=1) - scorer.nodes.tolerances[some.nodes]
        keys[own.members(runs)] = -sets.T[(gains >= good[:, None]).argmax(axis=1)].ravel()
