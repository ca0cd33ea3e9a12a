"""Turning a run's best cut into a split: a threshold, a set of categories, or "is missing"."""

import math
import sys
from dataclasses import dataclass
from typing import Final

import numpy as np

from frametree.counting.bins import Binning
from frametree.errors import ColumnError
from frametree.frames.columns import Cut, Kind
from frametree.learning.splitting.pieces import Pieces
from frametree.learning.splitting.scoring import Scorer, Scores
from frametree.targets.sums import ROWS
from frametree.tree.rounding import midpoint, roundest
from frametree.tree.splits import InSet, IsMissing, Split, Threshold

_SHARP_PIECES: Final = 5


@dataclass(frozen=True, slots=True)
class Placed:
    split: Split
    piece: int
    swapped: bool  # Whether the split's left is the right of the cut.


def place(scores: Scores, scorer: Scorer, run: int, least_gain: float) -> Placed:
    """A rounder threshold than the best is taken only if it gains `least_gain`."""
    pieces, piece = scores.pieces, int(scores.best[run])
    bins = pieces.survey.bins[pieces.columns[run]]
    name, stop = bins.column.name, int(pieces.starts[run] + pieces.lengths[run])
    if piece == stop - 1:
        return Placed(IsMissing(name), piece, True)
    if bins.binning is Binning.LEVELS:
        return _place_set(scores, scorer, run, piece)
    if bins.binning is Binning.CUTS:
        cut = bins.highs.item(pieces.slots(run, slice(piece, piece + 1))[0])
    else:
        cut, piece = _threshold(scores, scorer, run, least_gain)
    return Placed(Threshold(name, cut, _missing_left(scores, scorer, run, piece)), piece, False)


def _left_is_larger(scores: Scores, scorer: Scorer, run: int, piece: int) -> bool:
    rows = scorer.nodes.stats[ROWS, scores.pieces.nodes[run]]
    return bool(2 * scores.left(run, piece)[ROWS] > rows)


def _missing_left(scores: Scores, scorer: Scorer, run: int, piece: int) -> bool:
    if scores.pieces.missing[ROWS, run]:
        return scores.missing_left(piece)
    return _left_is_larger(scores, scorer, run, piece)


def _threshold(scores: Scores, scorer: Scorer, run: int, least_gain: float) -> tuple[Cut, int]:
    pieces, piece = scores.pieces, int(scores.best[run])
    bins = pieces.survey.bins[pieces.columns[run]]
    if bins.column.kind is Kind.BOOLEAN:
        return 0, piece
    near = np.array([piece])
    if scorer.limits.settings.exact:
        (low,), (high,) = pieces.gaps(run, near)
        _check_room(high, bins.column.name)
        return midpoint(low, high, bins.column), piece
    if bins.wide is not None and not pieces.are_known(piece, piece + 2).all():
        return _beside_edge(pieces, run, piece), piece
    first = pieces.starts.item(run)
    last = first + pieces.lengths.item(run) - 1
    cuts = slice(first, last)
    is_good = scores.gains[cuts] >= np.maximum(scores.as_good(run, cuts), least_gain)
    if is_good[piece - first] and np.count_nonzero(is_good) > 1:
        if bins.wide is not None:
            known = pieces.are_known(first, last + 1)
            is_good &= known[:-1] & known[1:]
        if not _is_sharp(scores, scorer, run, piece):
            near = is_good.nonzero()[0] + first
    lows, highs = pieces.gaps(run, near)
    best = int(near.searchsorted(piece))
    _check_room(highs[best], bins.column.name)
    cut, gap = roundest(lows, highs, best, bins.column)
    return cut, near.item(gap)


def _check_room(high: Cut, name: str) -> None:
    if high == -sys.float_info.max:
        raise ColumnError(
            f"Column {name!r} holds both -inf and the lowest finite number, and no threshold that "
            "SQL can write lies between them. Replace one of them, for example with null."
        )


def _beside_edge(pieces: Pieces, run: int, piece: int) -> Cut:
    """A round number at the edge of a bin that was not opened, for a split that is turned down."""
    bins = pieces.survey.bins[pieces.columns[run]]
    slots = pieces.slots(run, slice(piece, piece + 2))
    (start, high), (low, end) = bins.lows[slots].tolist(), bins.highs[slots].tolist()
    width = min(low - start, end - high)
    # Bins that were made without sorting touch, and leave no gap for a round number.
    if max(0, 1_000 * (high - low)) < width < math.inf:
        margin = width / 32 if isinstance(width, float) else width // 32
        low, high = low - margin, high + margin
    return roundest([low], [high], 0, bins.column)[0] if low < high else low


def _is_sharp(scores: Scores, scorer: Scorer, run: int, piece: int) -> bool:
    """Whether one side is all of one class, or the target steps from one value to another here."""
    pieces, outcome = scores.pieces, scorer.criterion.outcome
    if not outcome.has_deviations:
        left, whole = scores.left(run, piece), scorer.nodes.stats[:, pieces.nodes[run]]
        for side in (left.tolist(), (whole - left).tolist()):
            if max(side[outcome.target_stats]) >= side[outcome.weight_stat] * (1 - 1e-12):
                return True
    start, stop = piece + 1 - _SHARP_PIECES, piece + 1 + _SHARP_PIECES
    if start < pieces.starts[run] or stop > pieces.starts[run] + pieces.lengths[run]:
        return False
    stats = pieces.stats[:, start:stop]
    means = stats[outcome.target_stats] / stats[outcome.weight_stat]
    steps = np.abs(means[:, 1:] - means[:, :-1]).sum(axis=0).tolist()
    return sum(steps) < steps[_SHARP_PIECES - 1] * (1 + 1e-9)


def _place_set(scores: Scores, scorer: Scorer, run: int, piece: int) -> Placed:
    """Only the side that rare and unseen categories do not take is listed."""
    pieces = scores.pieces
    column, start = pieces.survey.bins[pieces.columns[run]].column, int(pieces.starts[run])
    slots = pieces.slots(run, slice(start, start + pieces.lengths[run])).tolist()
    left, right, rare = slots[: piece + 1 - start], slots[piece + 1 - start :], len(column.levels)
    if column.ordered:
        first_right = (left[-1] + right[0]) // 2 + 1
        left, right = list(range(first_right)), list(range(first_right, rare))
    rows, left_rows = scorer.nodes.stats[ROWS, pieces.nodes[run]], scores.left(run, piece)[ROWS]
    if rare in slots:
        swapped = rare in left
    else:
        swapped = (2 * left_rows, min(left)) > (rows, min(right))
    if pieces.missing[ROWS, run]:
        missing_left = scores.missing_left(piece) != bool(swapped)
    else:
        missing_left = bool(2 * (rows - left_rows if swapped else left_rows) > rows)
    levels = frozenset(column.levels[slot] for slot in (right if swapped else left))
    return Placed(InSet(column.name, levels, missing_left), piece, bool(swapped))
