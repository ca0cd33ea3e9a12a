"""Looking inside wide bins without fetching their rows.

A wide bin is cut into narrow *steps* whose edges are round numbers. Each step's rows are divided by
class, or by their side of the node's mean, and each part gives its exact least and greatest value.
These *stretches* are then joined where they overlap. At a sharp boundary they do not overlap, so it
is found exactly however narrow it is.
"""

import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Final

import numpy as np

from frametree.counting.bins import Bins
from frametree.counting.source import BinContents
from frametree.frames.columns import SECONDS_A_DAY, Column, Kind
from frametree.targets.sums import SumLayout
from frametree.tree.rounding import CLOCK_STEPS

# Taken from a value in steps before it is rounded up, since 0.07 / 0.01 is just over 7.
NUDGE: Final = 1e-9
_NARROWEST: Final = 1e-300  # A step can be divided by without overflow near zero.


def tick_size(column: Column) -> float:
    """One tick as a plain number, in which moments are seconds."""
    return SECONDS_A_DAY if column.kind is Kind.DATE else 10.0**-column.scale


def step_width(bins: Bins, code: int, fewest_steps: int) -> float:
    """A round width, as a plain number, that cuts one bin into at least so many steps."""
    ends = [float(end[code]) * tick_size(bins.column) for end in (bins.lows, bins.highs)]
    ends = [end for end in ends if math.isfinite(end)] or [0.0]
    finest = max(max(map(abs, ends)) * sys.float_info.epsilon, _NARROWEST)
    widest = max(ends[-1] / fewest_steps - ends[0] / fewest_steps, finest)
    if bins.column.kind in (Kind.DATE, Kind.DATETIME, Kind.TIME) and widest >= CLOCK_STEPS[-1]:
        step = next(step for step in (SECONDS_A_DAY, *CLOCK_STEPS) if step <= widest)
        return float(step * 10 ** int(math.log10(widest / step)))
    power = 10.0 ** math.floor(math.log10(widest))
    return 5 * power if 5 * power <= widest else power


def sets_edges_apart(column: Column) -> bool:
    """Whether a value on the edge of a step is a step by itself, and not the end of the one before.

    A round cut of datetimes may fall just after such a value (6:00) or just before it (midnight).
    """
    return column.kind is Kind.DATETIME


@dataclass(frozen=True, slots=True, eq=False)
class Stretches:
    """Of one column, in any order. They may overlap."""

    owners: np.ndarray  # Which wide bin each is in.
    classes: np.ndarray
    lows: np.ndarray
    highs: np.ndarray
    sums: np.ndarray  # By [bin power, stretch].

    @classmethod
    def of_all(cls, parts: Sequence["Stretches"]) -> "Stretches":
        return cls(
            np.concatenate([part.owners for part in parts]),
            np.concatenate([part.classes for part in parts]),
            np.concatenate([part.lows for part in parts]),
            np.concatenate([part.highs for part in parts]),
            np.hstack([part.sums for part in parts]),
        )

    def joined(self, layout: SumLayout) -> BinContents:
        # Ranks stand in for values, so that one running maximum serves every wide bin and type.
        values, ranks = np.unique(np.concatenate([self.lows, self.highs]), return_inverse=True)
        starts, ends = ranks.reshape(2, -1) + self.owners * len(values)
        order = starts.argsort(kind="stable")
        reached = np.maximum.accumulate(ends[order])
        is_first = np.ones(len(order), bool)
        is_first[1:] = starts[order][1:] > reached[:-1]
        is_last = np.roll(is_first, -1)
        firsts = order[is_first]
        keys = self.classes[order] * len(firsts) + is_first.cumsum() - 1
        size = layout.width * len(firsts)
        totals = np.array([np.bincount(keys, own[order], size) for own in self.sums])
        stats = layout.stats(totals.reshape(len(self.sums), layout.width, len(firsts)))
        highs = values[reached[is_last] % max(len(values), 1)]
        return BinContents(self.owners[firsts], self.lows[firsts], highs, stats)
