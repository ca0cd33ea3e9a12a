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
_AROUND: Final = np.arange(1 - _LEVEL_BINS, 1 + _LEVEL_BINS)  # Those bins, counted from the cut.
# A gap this many times narrower than its bins is no gap: those bins were made without sorting.
_TOUCHING: Final = 1_000
_EDGE_MARGINS_IN_A_BIN: Final = 32  # Room for a round number, which moves few of the bin's rows.


@dataclass(frozen=True, slots=True)
class Placed:
    split: Split
    cut: int  # The candidate cut that it stands for, which rounding may have moved.
    is_swapped: bool = False  # Whether the split's left is the right of the cut.


def place(scores: Scores, segments: np.ndarray, least_gains: np.ndarray) -> list[Placed]:
    """For each segment. A rounder threshold than the best must have its entry of `least_gains`."""
    cuts = scores.cuts
    as_good = _cuts_as_good(scores, segments, least_gains)
    return [
        _place_one(scores, segment, cuts.survey.bins[column], as_good.get(segment))
        for segment, column in zip(segments.tolist(), cuts.columns[segments].tolist(), strict=True)
    ]


def _place_one(scores: Scores, segment: int, bins: Bins, as_good: np.ndarray | None) -> Placed:
    cuts = scores.cuts
    cut = scores.best.item(segment)
    if cut == cuts.stops.item(segment) - 1:
        return Placed(IsMissing(bins.column.name), cut, is_swapped=True)
    if bins.binning is Binning.LEVELS:
        return _place_set(scores, segment, bins)

    if bins.binning is Binning.CUTS:
        threshold = bins.highs.item(cuts.codes(segment, cut))
    elif bins.column.kind is Kind.BOOLEAN:
        threshold = 0
    elif scores.scorer.limits.settings.exact:
        low, high = cuts.gap(segment, cut)
        _check_room(high, bins)
        threshold = midpoint(low, high, bins.column)
    elif not scores.best_has_known_gap[segment]:
        threshold = _beside_edge(bins, cuts.codes(segment, slice(cut, cut + 2)))
    elif as_good is None:
        low, high = cuts.gap(segment, cut)
        _check_room(high, bins)
        threshold, _ = roundest([low], [high], 0, bins.column)
    else:
        lows, highs = cuts.gaps(segment, as_good)
        best_gap = int(as_good.searchsorted(cut))
        _check_room(highs[best_gap], bins)
        threshold, gap = roundest(lows, highs, best_gap, bins.column)
        cut = as_good.item(gap)
    missing_left = _missing_go_left(scores, segment, cut, is_swapped=False)
    return Placed(Threshold(bins.column.name, threshold, missing_left), cut)


def _missing_go_left(scores: Scores, segment: int, cut: int, is_swapped: bool) -> bool:
    """To the side that fitted them best or, if the node has none, to the larger one."""
    if scores.cuts.has_missing[segment]:
        return scores.missing_left.item(cut) != is_swapped
    rows_before = scores.before.item(ROWS, cut)
    rows_after = scores.node_rows.item(segment) - rows_before
    return rows_after > rows_before if is_swapped else rows_before > rows_after


def _cuts_as_good(
    scores: Scores, segments: np.ndarray, least_gains: np.ndarray
) -> dict[int, np.ndarray]:
    """The cuts that the data cannot tell from the best, for the segments that have a choice."""
    cuts = scores.cuts
    if scores.scorer.limits.settings.exact:
        return {}
    may_move = scores.best_gains[segments] >= least_gains - scores.tolerances[segments]
    may_move &= ~cuts.survey.unordered[cuts.columns[segments]]
    segments = segments[may_move]
    if not len(segments):
        return {}
    lengths = cuts.lengths[segments]
    bins = cuts.bins_of(segments)
    needed = scores.as_good_as_best(segments, bins)
    np.maximum(needed, least_gains[may_move].repeat(lengths), out=needed)
    is_good = scores.gains[bins] >= needed - scores.tolerances[segments].repeat(lengths)
    is_good[lengths.cumsum() - 1] = False  # That cut sets missing values apart.
    good = bins[is_good]
    good = good[cuts.has_known_gap(good)]

    firsts = good.searchsorted(cuts.starts[segments])
    stops = good.searchsorted(cuts.stops[segments])
    has_choice = stops - firsts > 1
    if has_choice.any():
        has_choice &= ~_is_sharp(scores, segments)
    return {
        segments.item(at): good[firsts[at] : stops[at]] for at in has_choice.nonzero()[0].tolist()
    }


def _is_sharp(scores: Scores, segments: np.ndarray) -> np.ndarray:
    """Whether the best cut has one class alone on a side, or the target steps cleanly there."""
    cuts = scores.cuts
    layout = scores.scorer.layout
    left = scores.best_left.take(segments, axis=1)
    right = scores.scorer.nodes.stats.take(cuts.nodes[segments], axis=1) - left

    around = scores.best[segments, None] + _AROUND
    has_room = (around[:, 0] >= cuts.starts[segments]) & (around[:, -1] < cuts.stops[segments])
    means = layout.means(cuts.stats.take(around, axis=1, mode="clip"))
    steps = np.abs(means[..., 1:] - means[..., :-1]).sum(axis=0)
    is_one_step = steps.sum(axis=1) < steps[:, _LEVEL_BINS - 1] * (1 + 1e-9)
    return (has_room & is_one_step) | layout.is_one_class(left) | layout.is_one_class(right)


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
