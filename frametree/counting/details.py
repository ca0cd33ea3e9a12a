"""Looking inside bins without fetching their rows.

A window is cut into narrow steps whose edges are round numbers. Each step's rows are grouped by
class, or by their side of the node's mean, and each group gives its exact least and greatest
value. Groups that overlap are then joined. At a sharp boundary they do not overlap, so it is found
exactly however narrow it is.
"""

import math
import sys
from typing import Final

import numpy as np

from frametree.counting.bins import Bins
from frametree.counting.source import BinContents
from frametree.frames.columns import SECONDS_A_DAY, Column, Kind
from frametree.targets.sums import SumLayout

_CLOCK_STEPS: Final = (SECONDS_A_DAY, 6 * 3600, 3600, 900, 300, 60, 15)
# Taken from a value in steps before it is rounded up, since 0.07 / 0.01 is just over 7.
NUDGE: Final = 1e-9


def tick_size(column: Column) -> float:
    """One tick as a plain number, in which moments are seconds."""
    return SECONDS_A_DAY if column.kind is Kind.DATE else 10.0**-column.scale


def step_of(bins: Bins, slot: int, fewest: int) -> float:
    """A round width, as a plain number, that cuts one bin into `fewest` steps or more."""
    ends = [float(end[slot]) * tick_size(bins.column) for end in (bins.lows, bins.highs)]
    ends = [end for end in ends if math.isfinite(end)] or [0.0]
    finest = max(max(map(abs, ends)) * sys.float_info.epsilon, 1e-300)
    widest = max(ends[-1] / fewest - ends[0] / fewest, finest)
    if bins.column.kind in (Kind.DATE, Kind.DATETIME, Kind.TIME) and widest >= _CLOCK_STEPS[-1]:
        step = next(step for step in _CLOCK_STEPS if step <= widest)
        return float(step * 10 ** int(math.log10(widest / step)))
    power = 10.0 ** math.floor(math.log10(widest))
    return 5 * power if 5 * power <= widest else power


def joined_groups(
    outcome: SumLayout,
    windows: np.ndarray,
    classes: np.ndarray,
    lows: np.ndarray,
    highs: np.ndarray,
    sums: np.ndarray,
) -> BinContents:
    """Groups in any order, with `sums` by [bin power, group], as groups that never mix."""
    # Ranks stand in for values, so that one running maximum serves every window and type.
    values, ranks = np.unique(np.concatenate([lows, highs]), return_inverse=True)
    starts, ends = ranks.reshape(2, -1) + windows * len(values)
    order = starts.argsort(kind="stable")
    reached = np.maximum.accumulate(ends[order])
    is_first = np.ones(len(order), bool)
    is_first[1:] = starts[order][1:] > reached[:-1]
    firsts, count = order[is_first], int(is_first.sum())
    cells = classes[order] * count + is_first.cumsum() - 1
    totals = np.array([np.bincount(cells, own[order], outcome.width * count) for own in sums])
    stats = outcome.stats(totals.reshape(len(sums), outcome.width, count))
    greatest = values[reached[np.roll(is_first, -1)] % max(len(values), 1)]
    return BinContents(windows[firsts], lows[firsts], greatest, stats)
