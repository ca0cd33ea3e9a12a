"""Choosing a threshold within gaps between values. A gap holds its low end and not its high end."""

import math
import sys
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from functools import partial
from typing import Any, Final

import numpy as np

from frametree.frames.columns import SECONDS_A_DAY, Column, Cut, Kind

# A kind of round number: the last one up to the middle of the best gap is 0, the next 1, and so on.
Multiples = Callable[[int], Cut]
_FARTHEST: Final = 50  # Multiples tried on each side, before a finer kind is.
CLOCK_STEPS: Final = (6 * 3600, 3600, 900, 60, 15)  # Seconds: the round parts of a day.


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
    low, high, start, end = lows[best], highs[best], lows[0], highs[-1]
    is_float = column.kind is Kind.FLOAT
    if is_float and (start == -math.inf or end == math.inf):
        low, high = _finite(low, high)
        start, end = _finite(start, highs[0])[0], _finite(lows[-1], end)[1]
        if start == end:  # From the highest float to infinity.
            return low, best
    middle = low / 2 + high / 2 if is_float else (low + high) // 2
    for multiple in _ladder(middle, (start, low, high, end), column):
        for away in range(_FARTHEST):
            below, above = multiple(-away), multiple(1 + away)
            if below < start and above >= end:
                break
            for cut in (below, above) if below + above >= low + high else (above, below):
                gap = bisect_right(lows, cut) - 1
                if (
                    start <= cut < end
                    and cut < highs[gap]
                    and not _misleads(cut, highs[gap], column)
                ):
                    return cut, gap
    return low, best


def _misleads(cut: Cut, next_value: Cut, column: Column) -> bool:
    if column.float32:  # Its 0.3 is above the number 0.3, so "x <= 0.3" would leave it out.
        return float(np.float32(cut)) == next_value
    # A cut at midnight would part that moment from its day.
    return column.kind is Kind.DATETIME and cut % (SECONDS_A_DAY * 10**column.scale) == 0


def _finite(low: float, high: float) -> tuple[float, float]:
    """The part of a gap in which to look, as no SQL literal can be infinite."""
    if math.isinf(low) and math.isinf(high):
        return -1.0, 1.0
    if math.isinf(low):
        return max(high - abs(high) - 1, -sys.float_info.max), high
    return low, min(low + abs(low) + 1, sys.float_info.max) if math.isinf(high) else high


def _ladder(middle: Cut, ends: Sequence[Cut], column: Column) -> Iterator[Multiples]:
    """From the roundest kind of number to the finest.

    Powers of ten start at the first that is wider than all the gaps: it has at most one multiple
    in them, so no rounder number can be missed.
    """
    width = ends[-1] - ends[0]
    if column.kind is Kind.FLOAT:
        widest = math.floor(math.log10(min(width, 1e307))) + 1
        finest = math.floor(math.log10(max(map(abs, ends)))) - 17
        for power in range(widest, max(finest, -307), -1):
            for digit, exponent in ((1, power), (5, power - 1)):
                yield partial(
                    _decimal, math.floor(middle / (digit * 10.0**exponent)), digit, exponent
                )
        return
    steps = []
    if column.kind in (Kind.DATE, Kind.DATETIME, Kind.TIME):
        second = 10**column.scale
        day = 1 if column.kind is Kind.DATE else SECONDS_A_DAY * second
        if column.kind is not Kind.TIME:
            # A cut is a period's last tick, so that `<=` takes in nothing of the next one.
            today = (int(middle) + 1) // day
            for unit in "YM":
                period = np.datetime64(today, "D").astype(f"M8[{unit}]")
                yield partial(_end_of_period, period, unit, day)
            yield partial(_end_of_period, np.datetime64(today, "D"), "D", day)
        steps = [day, *(seconds * second for seconds in CLOCK_STEPS)]
        width = second // 10
    for power in reversed(range(1, len(str(width)) + 1)):
        steps += [10**power, 10**power // 2]
    for step in [*steps, 1]:
        yield partial(_whole, int(middle) // step, step)


def _decimal(first: int, digit: int, exponent: int, count: int) -> float:
    digits = (first + count) * digit
    # Dividing whole numbers rounds once, as reading a decimal does, and is quicker.
    return digits / 10**-exponent if exponent <= 0 else float(f"{digits}e{exponent}")


def _whole(first: int, step: int, count: int) -> int:
    return (first + count) * step


def _end_of_period(period: np.datetime64, unit: Any, day: int, count: int) -> int:
    """The last tick before a year, month or day, of which `day` ticks make one."""
    start = (period + np.timedelta64(count, unit)).astype("M8[D]")
    return int(start.astype(np.int64)) * day - 1
