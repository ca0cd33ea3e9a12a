"""Choosing a threshold within gaps between values. A gap holds its low end and not its high end."""

import math
import sys
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from functools import partial
from typing import Final

import numpy as np

from frametree.tree.columns import SECONDS_A_DAY, Column, Cut, Kind

Span = tuple[Cut, Cut]
# A kind of round number: given a value, those of that kind on either side of it.
Ladder = Iterator[Callable[[Cut], Sequence[Cut]]]
_CLOCK_STEPS: Final = (6 * 3600, 3600, 900, 60, 15)


def midpoint(low: Cut, high: Cut, column: Column) -> Cut:
    """The textbook threshold."""
    if column.kind is not Kind.FLOAT:
        return (low + high) // 2
    low, high = _finite(low, high)
    if column.float32:
        middle = float(sum(Decimal(str(np.float32(end))) for end in (low, high)) / 2)
    else:
        middle = float((Decimal(repr(low)) + Decimal(repr(high))) / 2)
    return (middle if low <= middle < high else low) + 0.0


def roundest(
    lows: Sequence[Cut], highs: Sequence[Cut], best: int, column: Column
) -> tuple[Cut, int]:
    """The roundest threshold in any of some sorted gaps, and its gap.

    Of equally round ones, the nearest to the middle of the gap numbered `best` is taken.
    """
    spans = _joined(lows, highs)
    if column.kind is Kind.FLOAT:
        spans = [_finite(*span) for span in spans]
        low, high = _finite(lows[best], highs[best])
        middle: Cut = low / 2 + high / 2
    else:
        low, high = lows[best], highs[best]
        middle = (low + high) // 2
    if spans[0][0] == spans[-1][1]:  # From the highest float to infinity.
        return low, best
    aims = [min(max(middle, start), end) for start, end in spans]
    for near in _ladder(spans, column):
        found = []
        for (start, end), aim in zip(spans, aims, strict=True):
            for cut in near(aim):
                if start <= cut < end:
                    gap = bisect_right(lows, cut) - 1
                    # In float32, 0.3 is above the number 0.3: "x <= 0.3" would leave it out.
                    if not (column.float32 and float(np.float32(cut)) == highs[gap]):
                        found.append((abs(2 * cut - low - high), cut, gap))
        if found:
            return min(found)[1:]
    return low, best


def _joined(lows: Sequence[Cut], highs: Sequence[Cut]) -> list[Span]:
    spans = [(lows[0], highs[0])]
    for low, high in zip(lows[1:], highs[1:], strict=True):
        if low == spans[-1][1]:
            spans[-1] = spans[-1][0], high
        else:
            spans.append((low, high))
    return spans


def _finite(low: float, high: float) -> tuple[float, float]:
    """The part of a gap in which to look, as no SQL literal can be infinite."""
    if math.isinf(low) and math.isinf(high):
        return -1.0, 1.0
    if math.isinf(low):
        return max(high - abs(high) - 1, -sys.float_info.max), high
    return low, min(low + abs(low) + 1, sys.float_info.max) if math.isinf(high) else high


def _ladder(spans: Sequence[Span], column: Column) -> Ladder:
    """From the roundest kind of number to the finest.

    Powers of ten start at the first that is wider than all the gaps: it has at most one multiple
    in them, so no rounder number can be missed.
    """
    largest, width = max(abs(spans[0][0]), abs(spans[-1][1])), spans[-1][1] - spans[0][0]
    if column.kind is Kind.FLOAT:
        top, finest = (
            math.floor(math.log10(min(width, 1e307))) + 1,
            math.floor(math.log10(largest)) - 17,
        )
        for exponent in range(top, max(finest, -307), -1):
            yield partial(_decimals_near, 1, exponent)
            yield partial(_decimals_near, 5, exponent - 1)
        return
    if column.kind in (Kind.DATE, Kind.DATETIME, Kind.TIME):
        second = 10**column.scale
        day = 1 if column.kind is Kind.DATE else SECONDS_A_DAY * second
        only_dates = not any(end % day for span in spans for end in span)
        if column.kind is not Kind.TIME:
            yield from (partial(_calendar_near, unit, day, only_dates) for unit in "YM")
        yield partial(_multiples_near, day)
        yield from (partial(_multiples_near, seconds * second) for seconds in _CLOCK_STEPS)
        width = second // 10
    for exponent in reversed(range(len(str(width)) + 1)):
        yield partial(_multiples_near, 10**exponent)
        if exponent:
            yield partial(_multiples_near, 5 * 10 ** (exponent - 1))


def _decimals_near(digit: int, exponent: int, value: float) -> list[float]:
    nearest = round(value / (digit * 10.0**exponent))
    return [float(f"{count * digit}e{exponent}") for count in (nearest - 1, nearest, nearest + 1)]


def _multiples_near(step: int, value: Cut) -> list[Cut]:
    below = value - value % step
    return [below - step, below, below + step]


def _calendar_near(unit: str, day: int, only_dates: bool, value: Cut) -> list[Cut]:
    """The starts of months or years. Among dates, the days before: `<=` then ends the month."""
    period = np.datetime64(int(value // day), "D").astype(f"M8[{unit}]")
    starts = (period + np.arange(3).astype(f"m8[{unit}]")).astype("M8[D]").astype(np.int64).tolist()
    return [(start - only_dates) * day for start in starts]
