import math
import random
import struct
import sys

import numpy as np
import pytest

from frametree.frames.columns import Column, Kind, format_cut, parse_cut
from frametree.tree.rounding import midpoint, roundest

FLOAT, WHOLE = Column("x", Kind.FLOAT), Column("x", Kind.INTEGER)
DATE, MOMENT = Column("x", Kind.DATE), Column("x", Kind.DATETIME, scale=6)


def any_floats(rng, code):
    """Every magnitude is as likely as any other, and neighbours are common."""
    width = np.dtype(code).type
    drawn = struct.unpack(f"3{code}", rng.randbytes(3 * struct.calcsize(code)))
    drawn = [value for value in drawn if math.isfinite(value)]
    drawn += [float(np.nextafter(width(value), width(0))) for value in drawn[:2]]
    return drawn + rng.sample([0.0, math.inf, -math.inf, float(np.finfo(width).max)], 2)


def any_ticks(largest, least=None):
    def draw(rng):
        first = rng.randint(-largest if least is None else least, largest)
        return [
            first,
            *(first + 1 + rng.randrange(largest) // 10 ** rng.randrange(20) for _ in "ab"),
        ]

    return draw


@pytest.mark.parametrize(
    ("column", "draw"),
    [
        (FLOAT, lambda rng: any_floats(rng, "d")),
        (Column("x", Kind.FLOAT, float32=True), lambda rng: any_floats(rng, "f")),
        (WHOLE, any_ticks(2**100)),
        (Column("x", Kind.DECIMAL, scale=4), any_ticks(10**12)),
        (DATE, any_ticks(100_000)),
        (Column("x", Kind.DATETIME, scale=9), any_ticks(2**61)),
        (Column("x", Kind.TIME, scale=9), any_ticks(40_000 * 10**9, 0)),
    ],
)
@np.errstate(over="ignore")  # As in the search.
def test_a_threshold_is_finite_and_lies_in_its_gap(column, draw):
    rng = random.Random(0)
    for _ in range(400):
        values = sorted(set(draw(rng)))
        step = rng.choice([1, 2])
        lows, highs = values[:-1:step], values[1::step]
        best = rng.randrange(len(lows))
        found = (
            roundest(lows, highs, best, column),
            (midpoint(lows[best], highs[best], column), best),
        )
        for cut, gap in found:
            assert lows[gap] <= cut < highs[gap]
            assert abs(cut) <= sys.float_info.max
            assert type(cut) is type(values[0])


def test_no_whole_number_in_the_gap_has_more_zeros():
    def zeros(number):
        return len(str(number)) - len(str(number).rstrip("0"))

    rng = random.Random(0)
    for _ in range(300):
        low = rng.randrange(1, 20_000)
        high = low + rng.randrange(1, 10 ** rng.randint(1, 3))
        assert zeros(roundest([low], [high], 0, WHOLE)[0]) == max(map(zeros, range(low, high)))


@pytest.mark.parametrize(
    ("column", "low", "high", "expected"),
    [
        (FLOAT, 41_873.2, 42_310.9, "42000"),
        (FLOAT, -0.37, 12.0, "0"),
        (FLOAT, 0.2, 0.3, "0.2"),
        (FLOAT, 0.21, 0.3, "0.25"),
        (Column("x", Kind.DECIMAL, scale=2), 19.99, 20.49, "20"),
        (DATE, "2023-12-20", "2024-01-09", "2023-12-31"),
        (DATE, "2024-02-11", "2024-03-09", "2024-02-29"),
        (MOMENT, "2024-02-11 09:41:07", "2024-02-11 10:20:00", "2024-02-11 10:00:00"),
        (MOMENT, "2024-02-29 23:00", "2024-03-01 00:00", "2024-02-29 23:59:59.999999"),
        (MOMENT, "2024-02-29 00:00", "2024-03-01 00:00", "2024-02-29 23:59:59.999999"),
        (MOMENT, "2024-02-27 13:10", "2024-03-04 08:20", "2024-02-29 23:59:59.999999"),
        (MOMENT, "2024-03-11 17:00", "2024-03-12 09:00", "2024-03-11 23:59:59.999999"),
        (MOMENT, "2024-03-01 00:00", "2024-03-01 01:00", "2024-03-01 00:30:00"),
    ],
)
def test_thresholds_are_those_that_a_person_would_pick(column, low, high, expected):
    cut, _ = roundest([parse_cut(low, column)], [parse_cut(high, column)], 0, column)
    assert format_cut(cut, column) == expected


def test_a_date_given_for_a_column_of_moments_keeps_its_whole_day():
    assert format_cut(parse_cut("2024-03-01", MOMENT), MOMENT) == "2024-03-01 23:59:59.999999"
    assert format_cut(parse_cut("2024-03-01 00:00", MOMENT), MOMENT) == "2024-03-01 00:00:00"
