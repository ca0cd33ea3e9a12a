"""One frame, held in each of the places that frametree can count."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Any

import numpy as np
import polars as pl
import polars.selectors as cs
import pytest

from frametree.counting.opening import SqlTable
from tests.engines import Engine


@dataclass
class Home:
    """Where rows are kept. `engine` is None for a frame or a LazyFrame."""

    name: str
    engine: Engine | None

    @property
    def can_sort(self) -> bool:
        """Whether it holds out the very rows that a frame does."""
        return self.name not in ("stream", "spark")

    def hold(self, frame: pl.DataFrame) -> tuple[pl.DataFrame, Any]:
        """The rows as they are once stored, and what a user would pass for the stored rows."""
        if self.engine is None:
            return frame, frame if self.name == "frame" else frame.lazy()
        frame = self.engine.holdable(frame)
        if self.name == "clickhouse":  # Its moments all have a zone.
            frame = frame.with_columns(cs.datetime(time_zone=None).dt.replace_time_zone("UTC"))
        name, connection = self.engine.load(frame), self.engine.connection
        return frame, connection.table(name) if self.name == "spark" else SqlTable(connection, name)


def of_every_kind(codes: np.ndarray) -> pl.DataFrame:
    """A column of each ordered kind, rising with its own row of `codes`."""
    code = [pl.Series(own, dtype=pl.Int64) for own in codes]
    moment = pl.Series(
        [datetime(2023, 11, 1) + timedelta(seconds=600.25 * int(n)) for n in code[6]]
    )
    return pl.DataFrame(
        {
            "float": code[0] * 0.37 - 2,
            "float32": (code[1] * 0.1).cast(pl.Float32),
            "integer": code[2] * 70 - 100,
            "huge": code[3] * 4_099 + 2**60,
            "decimal": (code[4] * 0.35 - 1).round(2).cast(pl.Decimal(38, 2)),
            "date": [date(1969, 12, 20) + timedelta(days=3 * int(n)) for n in code[5]],
            "datetime": moment,
            "zoned": (code[7] * 3_600_000_001 + 1_699_140_000 * 10**6).cast(
                pl.Datetime("us", "UTC")
            ),
            "time": (code[8] * 7_000_001_000).cast(pl.Time),
        }
    )


def with_holes(frame: pl.DataFrame, rng: np.random.Generator) -> pl.DataFrame:
    """Nulls in every column, and NaN too among floats."""

    def some() -> pl.Series:
        return pl.Series(rng.random(len(frame)) < 0.04)

    frame = frame.with_columns(pl.when(~some()).then(name) for name in frame.columns)
    floats = frame.select(cs.float())
    return frame.with_columns(column.clone().set(some(), float("nan")) for column in floats)


def few_valued(rows: int = 2_000, seed: int = 0) -> pl.DataFrame:
    """Every kind of column, with a class `y`, an amount and a weight that depend on them."""
    rng = np.random.default_rng(seed)
    codes = rng.integers(0, 9, (12, rows))
    texts = np.array(["e", "E", "e ", "é", "it's", "a\\b", "50%", "", "0"])[codes[9]].astype(object)
    rare = rng.random(rows) < 0.03
    texts[rare] = [f"id {n}" for n in range(rare.sum())]
    features = of_every_kind(codes).with_columns(
        pl.Series("region", texts, pl.String), flag=codes[10] > 5, label=codes[11] * 10
    )
    steps = np.vstack([codes[:9] > 4, codes[9] % 3 == 0, codes[10] > 5, codes[11] % 2])
    score = np.linspace(1, 2, 12) @ (steps - 0.4) + rng.normal(size=rows)
    return with_holes(features, rng).with_columns(
        y=np.array(["low", "Low", "high"])[np.digitize(score, [-1, 1.5])],
        amount=score * 100 + 1e6,
        weight=rng.choice([0, 0.5, 1, 3], rows),
    )


def smooth(rows: int, seed: int = 0) -> pl.DataFrame:
    """Columns of many values: skewed, heavy-tailed, mostly zero, and far from zero."""
    rng = np.random.default_rng(seed)
    z = rng.normal(size=(5, rows))
    features = pl.DataFrame(
        {
            "normal": z[0],
            "skewed": np.exp(3 * z[1]),
            "tails": np.sinh(4 * z[2]),
            "mostly_zero": np.maximum(z[3] - 0.5, 0) * 1_000,
            "far": (1.7e9 + 1_000 * z[4]).astype(np.int64),
        }
    )
    score = z[0] + (z[1] > 0.6) - 1.5 * (z[2] > 1.2) + (z[3] > 0.5) + 0.8 * z[4] * (z[0] > 0)
    score += rng.logistic(size=rows) / 2
    return with_holes(features, rng).with_columns(y=score > 0.5, amount=score)


def assert_same_tree(got, expected) -> None:
    ours, theirs = got._tree(), expected._tree()
    assert len(theirs.leaves) > 1
    assert [node.split for node in ours.nodes] == [node.split for node in theirs.nodes]
    assert ours.columns == theirs.columns
    assert ours.target.classes == theirs.target.classes
    for own, other in zip(ours.nodes, theirs.nodes, strict=True):
        assert (own.rule, own.summary.rows) == (other.rule, other.summary.rows)
        # Engines add floats in an order of their own.
        assert own.summary.weight == pytest.approx(other.summary.weight, rel=1e-9)
        assert own.summary.means == pytest.approx(other.summary.means, rel=1e-9)
        assert own.summary.variance == pytest.approx(other.summary.variance, rel=1e-7)
