"""Which wide bins are worth looking inside, and the scores once they have been."""

from typing import Final

import numpy as np

from frametree.counting.source import CountSource
from frametree.learning.splitting.pieces import Pieces
from frametree.learning.splitting.scoring import Scorer, Scores
from frametree.targets.sums import ROWS

# Units of chi-square. A bin whose edges are both worse by this much seldom holds a better cut, so
# the threshold hardly depends on where a source happened to put the edges.
_NEARLY: Final = 8
_MOST_AT_ONCE: Final = 1 << 22  # Numbers in the stats of opened bins' insides.


def near_best(scores: Scores, runs: np.ndarray) -> np.ndarray:
    """The wide bins beside each run's best edge, and beside any that is nearly as good."""
    pieces = scores.pieces
    runs = runs[scores.best[runs] + 1 < pieces.starts[runs] + pieces.lengths[runs]]
    members, lengths = pieces.members(runs), pieces.lengths[runs]
    # In noise every edge is that near, and only the leading few are worth a look.
    margin = np.minimum(_NEARLY * scores.chance_unit, np.maximum(scores.best_gains, 0) / 5)
    own = runs.repeat(lengths)
    least = np.minimum((scores.best_gains - margin)[own], scores.as_good(own, members))
    is_near = scores.gains[members] >= least - scores.tolerances[own]
    is_near[lengths.cumsum() - 1] = False  # That cut sets missing values apart.
    is_near[1:] |= is_near[:-1].copy()
    opened = members[is_near]
    return opened[pieces.is_wide(opened)]


def promising(scores: Scores, scorer: Scorer, each_run: bool) -> np.ndarray:
    """The wide bins beside the best edge of each node, or run, and those that could match it."""
    pieces, nodes, to_beat = scores.pieces, scorer.nodes, scores.best_gains
    leading = (to_beat > -np.inf).nonzero()[0]
    if not each_run:
        leading = scores.winners(to_beat, (to_beat > -np.inf).astype(np.int8))
        by_node = np.full(len(nodes.buds), -np.inf)
        by_node[pieces.nodes[leading]] = to_beat[leading]
        to_beat = by_node[pieces.nodes]
    inner = (pieces.stats[ROWS] > 1).nonzero()[0]
    inner = inner[pieces.is_wide(inner)]
    runs = pieces.spread(np.arange(len(pieces.starts)))[inner]
    at, inside = pieces.nodes[runs], pieces.stats.take(inner, axis=1)
    before, whole = scores.before.take(inner, axis=1) - inside, nodes.stats.take(at, axis=1)
    fourth = scorer.criterion.outcome.residual_moments(nodes.sums)[2][0, at]
    needed, leaf = (to_beat - scores.tolerances)[runs], scorer.limits.leaf_rows
    is_open = np.zeros(len(pieces.cells) + 1, bool)
    for left in [before, *([before + pieces.missing[:, runs]] if pieces.missing.any() else [])]:
        fits = (left[ROWS] + inside[ROWS] > leaf) & (whole[ROWS] - left[ROWS] > leaf)
        bound = scorer.criterion.gain_bound(left, inside, whole, fourth)
        is_open[inner[fits & ~(bound < needed)]] = True
    is_open[scores.best[leading]] = is_open[scores.best[leading] + 1] = True
    opened = is_open[:-1].nonzero()[0]
    return opened[pieces.is_wide(opened)]


def narrowed(
    source: CountSource, scores: Scores, scorer: Scorer, opened: np.ndarray, each_run: bool
) -> np.ndarray:
    """If the bins hold too much to open at once, try them in portions and keep only the best."""
    pieces = scores.pieces
    numbers = pieces.stats[ROWS, opened].cumsum() * len(pieces.stats)
    if numbers[-1] <= _MOST_AT_ONCE:
        return opened
    gains, best = scores.best_gains.copy(), scores.best.copy()
    for portion in np.split(opened, np.diff(numbers // _MOST_AT_ONCE).nonzero()[0] + 1):
        runs = np.unique(pieces.starts.searchsorted(portion, side="right") - 1)
        members, some = pieces.members(runs), pieces.only(runs)
        fine = zoomed(source, some, scorer, members.searchsorted(portion))
        found = members[some.cells.searchsorted(fine.pieces.cells[fine.best])]
        gain, margin = fine.best_gains, fine.tolerances
        better = (gain > gains[runs] + margin) | (
            (gain >= gains[runs] - margin) & (found < best[runs])
        )
        gains[runs[better]], best[runs[better]] = gain[better], found[better]
    usable = gains > -np.inf
    best = best[usable if each_run else scores.winners(gains, usable.astype(np.int8))]
    opened = np.union1d(best, np.minimum(best + 1, len(pieces.cells) - 1))
    return opened[pieces.is_wide(opened)]


def zoomed(source: CountSource, pieces: Pieces, scorer: Scorer, opened: np.ndarray) -> Scores:
    asked = pieces.windows(opened)
    regions = [bud.region for bud in scorer.nodes.buds]
    windows = {column: windows for column, (_, windows) in asked.items()}
    details = source.open_bins(regions, scorer.nodes.centres, windows)
    return Scores(pieces.zoomed({c: own for c, (own, _) in asked.items()}, details), scorer)
