"""Which column each node is split on."""

from typing import Final

import numpy as np

from frametree.learning.splitting.cuts import CandidateCuts
from frametree.learning.splitting.scoring import Scores


class Standing:
    """How far a column's best cut gets. A higher standing wins, whatever the merits."""

    # Plain numbers, as NumPy takes several times as long to compare an array with an enum.
    NO_CUT: Final = 0
    COULD_BE_CHANCE: Final = 1
    GAINS_TOO_LITTLE: Final = 2
    PASSES: Final = 3


def standings(scores: Scores, is_significant: np.ndarray, least_gains: np.ndarray) -> np.ndarray:
    """For each segment."""
    found = np.where(scores.best_gains >= least_gains, Standing.PASSES, Standing.GAINS_TOO_LITTLE)
    found[~is_significant] = Standing.COULD_BE_CHANCE
    found[~scores.has_cut] = Standing.NO_CUT
    return found


def winners(scores: Scores, merits: np.ndarray, standing: np.ndarray) -> np.ndarray:
    """Each node's segment of greatest merit, among those of its highest standing.

    Of segments that tie, the first wins. A node with no cut has no winner.
    """
    nodes = scores.cuts.nodes
    is_first = np.ones(len(nodes), bool)
    np.not_equal(nodes[1:], nodes[:-1], out=is_first[1:])
    firsts = is_first.nonzero()[0]
    owners = is_first.cumsum() - 1

    highest = np.maximum.reduceat(standing, firsts)
    merits = np.where(standing == highest[owners], merits, -np.inf)
    greatest = np.maximum.reduceat(merits, firsts)
    ties = (merits >= greatest[owners] - scores.tolerances).nonzero()[0]
    return ties[ties.searchsorted(firsts[highest > Standing.NO_CUT])]


def greatest_gains(scores: Scores, gains: np.ndarray) -> np.ndarray:
    """Each node's segment with the greatest of `gains`, whatever the other limits say."""
    return winners(scores, gains, np.where(gains > -np.inf, Standing.PASSES, Standing.NO_CUT))


def drawn_columns(cuts: CandidateCuts, paths: list[int], count: int, seed: int) -> np.ndarray:
    """For each node, the segments of `count` columns that vary there, drawn at random."""
    columns = len(cuts.survey.bins)
    draws = np.array([np.random.default_rng([seed, path]).random(columns) for path in paths])
    segments = cuts.can_divide.nonzero()[0]
    nodes = cuts.nodes[segments]
    order = np.lexsort((draws[nodes, cuts.columns[segments]], nodes))
    place_in_node = np.arange(len(nodes)) - nodes.searchsorted(nodes)
    return np.sort(segments[order[place_in_node < count]])
