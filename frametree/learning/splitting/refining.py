"""Looking inside wide bins, for cuts that lie between their edges."""

from typing import Final

import numpy as np

from frametree.counting.nodes import NodeCounter
from frametree.learning.splitting.cuts import CandidateCuts
from frametree.learning.splitting.scoring import BARRED, Scorer, Scores
from frametree.learning.splitting.selecting import greatest_gains
from frametree.targets.sums import ROWS

# Units of chi-square. A bin whose edges are both worse by this much seldom holds a better cut, so
# the threshold hardly depends on where a source happened to put the edges.
_NEARLY: Final = 8
# Of the best gain. In noise every edge is that near, and only the leading few are worth a look.
_WIDEST_MARGIN: Final = 0.2
_MOST_AT_ONCE: Final = 1 << 22  # Numbers in the stats of opened bins' contents.


def refined_near_best(
    counter: NodeCounter, scores: Scores, segments: np.ndarray, is_worth_it: np.ndarray
) -> Scores:
    """The scores of only these segments, with the bins near the best cuts opened."""
    return _only_with_opened(counter, scores, segments, _near_best(scores, segments[is_worth_it]))


def _near_best(scores: Scores, segments: np.ndarray) -> np.ndarray:
    """The wide bins beside each segment's best cut, and beside any that is nearly as good."""
    cuts = scores.cuts
    is_threshold = scores.best[segments] + 1 < cuts.stops[segments]
    segments = segments[is_threshold]
    bins = cuts.bins_of(segments)
    owners = segments.repeat(cuts.lengths[segments])

    widest = _WIDEST_MARGIN * np.maximum(scores.best_gains, 0)
    nearly_best = scores.best_gains - np.minimum(_NEARLY * scores.chi_square_unit, widest)
    least = np.minimum(nearly_best[owners], scores.as_good_as_best(segments, bins))
    is_near = scores.gains[bins] >= least - scores.tolerances[owners]
    is_near[cuts.lengths[segments].cumsum() - 1] = False  # That cut sets missing values apart.
    is_near[1:] |= is_near[:-1].copy()  # The bin after a cut is as near to it as the one before.
    opened = bins[is_near]
    return opened[cuts.is_wide(opened)]


def refined_exactly(counter: NodeCounter, scores: Scores, each_column: bool) -> Scores:
    """Scores with the best of all cuts of each node or, with `each_column`, of each segment.

    Without `each_column`, segments that cannot win may be left out.
    """
    cuts = scores.cuts
    leaders, needed = _leaders(scores, each_column)
    opened = _could_win(scores, leaders, needed)
    if not len(opened):
        return scores
    if cuts.stats[ROWS, opened].sum() * len(cuts.stats) > _MOST_AT_ONCE:
        opened = _winning_bins(counter, scores, opened, each_column)
    if each_column:
        return _with_opened(counter, cuts, scores.scorer, opened)
    could_win = scores.best_gains >= needed
    could_win[cuts.segments_of(opened)] = True
    return _only_with_opened(counter, scores, could_win.nonzero()[0], opened)


def _leaders(scores: Scores, each_column: bool) -> tuple[np.ndarray, np.ndarray]:
    """The segments with the best cuts so far, and what each segment needs to gain to tie."""
    if each_column:
        return scores.has_cut.nonzero()[0], scores.best_gains - scores.tolerances
    leaders = greatest_gains(scores, scores.best_gains)
    by_node = np.full(len(scores.scorer.nodes), BARRED)
    by_node[scores.cuts.nodes[leaders]] = scores.best_gains[leaders]
    return leaders, by_node[scores.cuts.nodes] - scores.tolerances


def _could_win(scores: Scores, leaders: np.ndarray, needed: np.ndarray) -> np.ndarray:
    """The wide bins beside the leading cuts, and those whose counts could hide as good a cut."""
    cuts = scores.cuts
    scorer = scores.scorer
    bins = ((cuts.stats[ROWS] > 1) & ~_is_best_cut_at_an_edge(scores)).nonzero()[0]
    bins = bins[cuts.is_wide(bins)]
    segments = cuts.for_each_bin(cuts.segments)[bins]
    nodes = cuts.nodes[segments]
    inside = cuts.stats.take(bins, axis=1)
    whole = scorer.nodes.stats.take(nodes, axis=1)
    fourth = scorer.layout.residual_moments(scorer.counted.sums)[-1, 0].take(nodes)
    centres = scorer.nodes.centres[nodes]
    needed = needed[segments]
    leaf_rows = scorer.limits.leaf_rows

    before = scores.before.take(bins, axis=1) - inside
    lefts = [before, before + cuts.missing[:, segments]] if cuts.has_missing.any() else [before]
    is_opened = np.zeros(len(cuts.origins) + 1, bool)
    for left in lefts:
        leaves_fit = (left[ROWS] + inside[ROWS] > leaf_rows) & (
            whole[ROWS] - left[ROWS] > leaf_rows
        )
        bounds = scorer.impurity.gain_bound(left, inside, whole, centres, fourth, needed)
        is_ruled_out = bounds < needed
        is_opened[bins[leaves_fit & ~is_ruled_out]] = True
    is_opened[scores.best[leaders]] = True
    is_opened[scores.best[leaders] + 1] = True
    opened = is_opened[:-1].nonzero()[0]
    return opened[cuts.is_wide(opened)]


def _is_best_cut_at_an_edge(scores: Scores) -> np.ndarray:
    """For each bin, whether it is sure to hold no better cut than those at its two edges.

    The gain is convex in how many rows of one class change sides (Fayyad and Irani, 1992). So this
    holds for a bin of one class, if the limits allow both edges and no missing values need a side.
    """
    cuts = scores.cuts
    is_allowed = scores.gains > BARRED  # Without missing values, a segment's last cut never is.
    is_sure = scores.scorer.layout.is_one_class(cuts.stats) & is_allowed
    is_sure[1:] &= is_allowed[:-1]
    is_sure[cuts.starts] = False
    if cuts.has_missing.any():
        is_sure &= ~cuts.for_each_bin(cuts.has_missing)
    return is_sure


def _winning_bins(
    counter: NodeCounter, scores: Scores, opened: np.ndarray, each_column: bool
) -> np.ndarray:
    """Open the bins in portions that fit in memory, and name only those beside the best cuts."""
    cuts = scores.cuts
    gains = scores.best_gains.copy()
    best = scores.best.copy()
    portion_numbers = cuts.stats[ROWS, opened].cumsum() * len(cuts.stats) // _MOST_AT_ONCE
    for portion in np.split(opened, np.diff(portion_numbers).nonzero()[0] + 1):
        segments = np.unique(cuts.segments_of(portion))
        bins = cuts.bins_of(segments)
        some = cuts.only(segments)
        fine = _with_opened(counter, some, scores.scorer, bins.searchsorted(portion))
        found = bins[some.origins.searchsorted(fine.cuts.origins[fine.best])]
        gains_more = fine.best_gains > gains[segments] + fine.tolerances
        ties = fine.best_gains >= gains[segments] - fine.tolerances
        is_better = gains_more | (ties & (found < best[segments]))
        gains[segments[is_better]] = fine.best_gains[is_better]
        best[segments[is_better]] = found[is_better]
    best = best[gains > BARRED] if each_column else best[greatest_gains(scores, gains)]
    beside_best = np.union1d(best, np.minimum(best + 1, len(cuts.origins) - 1))
    return beside_best[cuts.is_wide(beside_best)]


def _only_with_opened(
    counter: NodeCounter, scores: Scores, segments: np.ndarray, opened: np.ndarray
) -> Scores:
    opened = scores.cuts.bins_of(segments).searchsorted(opened)
    return _with_opened(counter, scores.cuts.only(segments), scores.scorer, opened)


def _with_opened(
    counter: NodeCounter, cuts: CandidateCuts, scorer: Scorer, opened: np.ndarray
) -> Scores:
    if not len(opened):
        return scorer.score(cuts)
    asked, opened = cuts.as_wide_bins(opened)
    nodes = scorer.nodes
    contents = counter.open_bins(nodes.regions, nodes.centres, asked, cuts.stats[ROWS][opened])
    return scorer.score(cuts.with_contents(opened, asked, contents))
