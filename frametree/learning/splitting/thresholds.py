"""Turning a segment's best cut into a split: a threshold, a set of categories, or "is missing"."""

import math
import sys
from dataclasses import dataclass
from typing import Final

import numpy as np

from frametree.counting.bins import Binning, Bins
from frametree.errors import ColumnError
from frametree.frames.columns import Cut, Kind
from frametree.learning.splitting.scoring import Scores
from frametree.targets.sums import ROWS
from frametree.tree.rounding import midpoint, roundest
from frametree.tree.splits import InSet, IsMissing, Split, Threshold

# Bins on each side of a cut that must be level for it to be sharp. Noise is seldom that level.
_LEVEL_BINS: Final = 5
# A gap this many times narrower than its bins is no gap: those bins were made without sorting.
_TOUCHING: Final = 1_000
_EDGE_MARGINS_IN_A_BIN: Final = 32  # Room for a round number, which moves few of the bin's rows.


@dataclass(frozen=True, slots=True)
class Placed:
    split: Split
    cut: int  # The candidate cut that it stands for, which rounding may have moved.
    is_swapped: bool = False  # Whether the split's left is the right of the cut.


def place(scores: Scores, segment: int, least_gain: float) -> Placed:
    """A rounder threshold than the best is taken only if it gains `least_gain`."""
    cuts = scores.cuts
    best = scores.best.item(segment)
    bins = cuts.survey.bins[cuts.columns[segment]]
    if best == cuts.stops[segment] - 1:
        return Placed(IsMissing(bins.column.name), best, is_swapped=True)
    if bins.binning is Binning.LEVELS:
        return _place_set(scores, segment, bins)

    if bins.binning is Binning.CUTS:
        threshold = bins.highs.item(cuts.codes(segment, best))
    elif bins.column.kind is Kind.BOOLEAN:
        threshold = 0
    elif scores.scorer.limits.settings.exact:
        (low,), (high,) = cuts.gaps(segment, np.array([best]))
        _check_room(high, bins)
        threshold = midpoint(low, high, bins.column)
    elif bins.wide is not None and not cuts.has_known_ends(slice(best, best + 2)).all():
        threshold = _beside_edge(bins, cuts.codes(segment, slice(best, best + 2)))
    else:
        threshold, best = _roundest_threshold(scores, segment, bins, least_gain)
    missing_left = _missing_go_left(scores, segment, best, is_swapped=False)
    return Placed(Threshold(bins.column.name, threshold, missing_left), best)


def _missing_go_left(scores: Scores, segment: int, cut: int, is_swapped: bool) -> bool:
    """To the side that fitted them best or, if the node has none, to the larger one."""
    if scores.cuts.has_missing[segment]:
        return scores.missing_left.item(cut) != is_swapped
    rows_before = scores.before.item(ROWS, cut)
    rows_after = scores.node_rows.item(segment) - rows_before
    return rows_after > rows_before if is_swapped else rows_before > rows_after


def _roundest_threshold(
    scores: Scores, segment: int, bins: Bins, least_gain: float
) -> tuple[Cut, int]:
    """Of all the cuts that the data cannot tell from the best: the threshold, and its cut."""
    best = scores.best.item(segment)
    near = _cuts_as_good(scores, segment, bins, least_gain)
    lows, highs = scores.cuts.gaps(segment, near)
    best_gap = int(near.searchsorted(best))
    _check_room(highs[best_gap], bins)
    threshold, gap = roundest(lows, highs, best_gap, bins.column)
    return threshold, near.item(gap)


def _cuts_as_good(scores: Scores, segment: int, bins: Bins, least_gain: float) -> np.ndarray:
    cuts = scores.cuts
    best = scores.best.item(segment)
    first = cuts.starts.item(segment)
    stop = cuts.stops.item(segment)
    thresholds = slice(first, stop - 1)
    needed = np.maximum(scores.as_good_as_best(segment, thresholds), least_gain)
    is_good = scores.gains[thresholds] >= needed - scores.tolerances[segment]
    if not is_good[best - first] or np.count_nonzero(is_good) == 1 or _is_sharp(scores, segment):
        return np.array([best])
    if bins.wide is not None:
        is_known = cuts.has_known_ends(slice(first, stop))
        is_good &= is_known[:-1] & is_known[1:]
    return is_good.nonzero()[0] + first


def _is_sharp(scores: Scores, segment: int) -> bool:
    """Whether the best cut has one class alone on a side, or the target steps cleanly there."""
    cuts = scores.cuts
    layout = scores.scorer.layout
    left = scores.best_left[:, segment]
    right = scores.scorer.nodes.stats[:, cuts.nodes[segment]] - left
    if layout.is_one_class(left) or layout.is_one_class(right):
        return True
    first_after = scores.best.item(segment) + 1
    around = slice(first_after - _LEVEL_BINS, first_after + _LEVEL_BINS)
    if around.start < cuts.starts[segment] or around.stop > cuts.stops[segment]:
        return False
    means = layout.means(cuts.stats[:, around])
    steps = np.abs(means[:, 1:] - means[:, :-1]).sum(axis=0).tolist()
    step_at_cut = steps[_LEVEL_BINS - 1]
    return sum(steps) < step_at_cut * (1 + 1e-9)


def _check_room(high: Cut, bins: Bins) -> None:
    if high == -sys.float_info.max:
        raise ColumnError(
            f"Column {bins.column.name!r} holds both -inf and the lowest finite number, and no "
            "threshold that SQL can write lies between them. Replace one of them, for example "
            "with null."
        )


def _beside_edge(bins: Bins, codes: np.ndarray) -> Cut:
    """A round number between two bins that were not opened, for a split that is turned down."""
    start, high = bins.lows[codes].tolist()
    low, end = bins.highs[codes].tolist()
    width = min(low - start, end - high)
    if max(0, _TOUCHING * (high - low)) < width < math.inf:
        is_float = isinstance(width, float)
        margin = width / _EDGE_MARGINS_IN_A_BIN if is_float else width // _EDGE_MARGINS_IN_A_BIN
        low -= margin
        high += margin
    return roundest([low], [high], 0, bins.column)[0] if low < high else low


def _place_set(scores: Scores, segment: int, bins: Bins) -> Placed:
    """Only the side that rare and unseen categories do not take is listed."""
    cuts = scores.cuts
    column = bins.column
    best = scores.best.item(segment)
    before = cuts.codes(segment, slice(cuts.starts[segment], best + 1)).tolist()
    after = cuts.codes(segment, slice(best + 1, cuts.stops[segment])).tolist()
    rare = len(column.levels)

    if rare in before or rare in after:
        lists_after = rare in before
    else:
        # Unseen categories take the larger side or, of equal ones, the one later in the alphabet.
        rows_before = scores.best_left.item(ROWS, segment)
        rows_after = scores.node_rows.item(segment) - rows_before
        lists_after = (rows_before, min(before)) > (rows_after, min(after))
    if column.ordered:  # Categories that the node lacks go with their nearer neighbour.
        first_after = (before[-1] + after[0]) // 2 + 1
        before = list(range(first_after))
        after = list(range(first_after, rare))

    levels = frozenset(column.levels[code] for code in (after if lists_after else before))
    missing_left = _missing_go_left(scores, segment, best, lists_after)
    return Placed(InSet(column.name, levels, missing_left), best, lists_after)
