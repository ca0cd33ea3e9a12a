"""Seeded tables to learn from, and checks that hold for every fitted tree."""

import warnings
from decimal import Decimal

import numpy as np
import polars as pl
import pytest

from frametree import FrameTreeWarning


def quietly(estimator, *data, **options):
    """Fit where one rule is an acceptable outcome."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FrameTreeWarning)
        return estimator.fit(*data, **options)


def with_nulls(series, rng, share=0.1):
    kept = pl.Series(rng.random(len(series)) >= share)
    return pl.select(pl.when(kept).then(series)).to_series().alias(series.name)


def loans(seed=0, rows=3_000):
    """Features with a known effect on `status` and on `loss`. `noise` and `shop` have none."""
    rng = np.random.default_rng(seed)
    age, income = rng.integers(18, 80, rows), rng.lognormal(10, 0.6, rows).round(2)
    region = rng.choice(["north", "south", "east", "west"], rows)
    owner = rng.random(rows) < 0.4
    risk = 1.8 * (age <= 30) - 1.5 * np.log(income / 22_000) + 1.2 * (region == "east") - owner - 1
    return pl.DataFrame(
        {
            "age": age,
            "income": with_nulls(pl.Series(income), rng, 0.05),
            "region": region,
            "owner": owner,
            "noise": rng.normal(size=rows),
            "shop": rng.choice(list("abcdef"), rows),
            "status": np.where(rng.logistic(size=rows) < risk, "bad", "good"),
            "loss": 100 * risk + rng.normal(0, 60, rows),
        }
    )


def classes(seed=0, rows=3_000):
    return loans(seed, rows).drop("loss").rename({"status": "y"})


def numbers(seed=0, rows=3_000):
    return loans(seed, rows).drop("status").rename({"loss": "y"})


def _sometimes(rng, values, share, *others):
    return np.where(rng.random(len(values)) < share, rng.choice(others, len(values)), values)


def _whole(dtype):
    limits = np.iinfo(dtype)
    return lambda rng, n: rng.integers(limits.min, limits.max, n, dtype, endpoint=True)


def _cast(low, high, dtype):
    return lambda rng, n: pl.Series(rng.integers(low, high, n)).cast(dtype)


def _decimals(whole, dtype):
    return lambda rng, n: pl.Series(
        [Decimal(f"{whole}.{part:04d}") for part in rng.integers(0, 10_000, n)], dtype=dtype
    )


# Ordered columns that are hard to bin, to round or to compare.
AWKWARD = {
    "normal": lambda rng, n: rng.normal(size=n),
    "skewed": lambda rng, n: rng.lognormal(0, 6, n),
    "skewed left": lambda rng, n: -rng.lognormal(0, 3, n),
    "mostly zero": lambda rng, n: _sometimes(rng, rng.exponential(50, n), 0.7, 0.0, -0.0),
    "spike inside": lambda rng, n: _sometimes(rng, rng.normal(size=n), 0.3, 0.25),
    "ties": lambda rng, n: rng.normal(size=n).round(1),
    "cents": lambda rng, n: rng.gamma(2, 3, n).round(2),
    "sentinels": lambda rng, n: _sometimes(rng, rng.random(n), 0.05, -999_999.0, 1e30),
    "infinities": lambda rng, n: _sometimes(rng, rng.normal(size=n), 0.6, np.inf, -np.inf),
    "nan": lambda rng, n: _sometimes(rng, rng.normal(size=n), 0.2, np.nan),
    "huge floats": lambda rng, n: rng.uniform(-1, 1, n) * 1.7e308,
    "tiny floats": lambda rng, n: rng.integers(0, 5_000, n) * 5e-324,
    "last bits": lambda rng, n: 1 + rng.integers(0, 3_000, n) * 2.0**-52,
    "far from zero": lambda rng, n: 1e12 + rng.normal(size=n),
    "float32": lambda rng, n: rng.normal(size=n).astype(np.float32),
    "float32 cents": lambda rng, n: rng.gamma(2, 3, n).round(2).astype(np.float32),
    "int8": _whole(np.int8),
    "uint8": _whole(np.uint8),
    "int16": _whole(np.int16),
    "int32": _whole(np.int32),
    "int64": _whole(np.int64),
    "uint64": _whole(np.uint64),
    "past 2**53": lambda rng, n: 2**60 + rng.integers(0, 5_000, n),
    "wide whole": lambda rng, n: rng.integers(-(2**60), 2**60, n),
    "top of uint64": lambda rng, n: 2**64 - 1 - rng.integers(0, 5_000, n, np.uint64),
    "int128": lambda rng, n: pl.Series(
        [int(k) * 10**24 for k in rng.integers(0, 900, n)], dtype=pl.Int128
    ),
    "whole sentinels": lambda rng, n: _sometimes(rng, rng.integers(0, 900, n), 0.1, -1, 10**9),
    "decimal": _decimals(12, pl.Decimal(12, 4)),
    "wide decimal": _decimals(10**18, pl.Decimal(38, 18)),
    "boolean": lambda rng, n: rng.random(n) < 0.5,
    "date": _cast(-2_000, 21_000, pl.Date),
    "ns": _cast(1_700_000_000 * 10**9, 1_700_000_000 * 10**9 + 9_000, pl.Datetime("ns")),
    "ns years": _cast(0, 1_700_000_000 * 10**9, pl.Datetime("ns")),
    "zoned": _cast(1_600_000_000_000, 1_700_000_000_000, pl.Datetime("ms", "Asia/Kolkata")),
    "time": _cast(0, 86_400 * 10**9, pl.Time),
}


def awkward(kind, seed, rows, nulls=False):
    """One such column `x`, and a class `y` whose rate rises and falls along it."""
    rng = np.random.default_rng(seed)
    x = pl.Series("x", AWKWARD[kind](rng, rows))
    place = (x.to_physical().rank("min") / rows).to_numpy()
    y = rng.random(rows) < np.array([0.1, 0.8, 0.3, 0.9])[np.digitize(place, [0.23, 0.52, 0.81])]
    return pl.DataFrame({"x": with_nulls(x, rng) if nulls else x, "y": y})


def splits(estimator):
    return [node.split for node in estimator._tree().nodes]


def stops(estimator):
    return set(estimator.stop_reasons().to_frame()["stopped_by"])


def assert_figures_are_real(estimator, frame, weight=None):
    """Each rule's printed rows, and rates or mean, are those of the rows that `apply` gives it."""
    reached, y = estimator.apply(frame), frame["y"].to_numpy()
    weights = np.ones(len(y)) if weight is None else frame[weight].to_numpy()
    table = estimator.rules().to_frame()
    assert table["rows"].sum() == frame.height
    for rule in table.iter_rows(named=True):
        own = reached == rule["rule"]
        assert rule["rows"] == own.sum()
        labels = getattr(estimator, "classes_", ())
        for name, values in ({f"rate_{c}": y == c for c in labels} or {"mean": y}).items():
            assert rule[name] == pytest.approx(np.average(values[own], weights=weights[own]))
