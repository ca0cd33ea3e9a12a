"""Seeded trees and rows over every kind of column, with awkward names and values."""

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal

import numpy as np
import polars as pl

from frametree.frames.columns import Column, Kind, describe_dtype
from frametree.targets.summary import Label, Summary
from frametree.tree.model import Node, Tree
from frametree.tree.splits import InSet, IsMissing, Split, Threshold
from frametree.tree.target import Target

TEXTS = (
    *("north", "North", "north ", " north", "", " ", "e", "é", "e\u0301", "ß", "ss", "日本", "🙂"),
    *("O'Neil", "''", 'say "hi"', "a\\b", "end\\", "\\'", "tab\t", "two\nlines", "cr\r\n", "\x1a"),
    *("50%", "%%", "%(a)s", "%s", "?", "a :b", "\\:", "${HOME}", "{{ x }}", "{% raw %}", "{# c #}"),
    *("-- c", "/* c", "'; DROP TABLE t; --", "NULL", "1", "1.0", "a|", "no\xa0break", "\u2028"),
)
TARGETS = (
    Target("y", ("O'Neil\\", "bad", "{{ é }} 50%")),
    Target("y", (False, True)),
    Target("y", (-1, 0, 2**53 + 1)),
    Target("y", (0.1, 2.0)),
    Target("y"),
)

_FLOATS = (
    *(0.0, 0.1, 0.3, 0.35, 0.1 + 0.2, -2.5, 100.0, 0.002877, 95.528416, 3e-9, 1e-5, 16777219.0),
    *(1234567.1, 0.12345678901234568, 1e16, -1.5e22),
)
# Around 1970, both of New York's clock changes in 2024, and an ordinary noon.
_SECONDS = (100, 1_704_110_400, 1_710_037_800, 1_710_054_000, 1_730_611_800, 1_730_615_400)


def _moments(scale: int, seconds: Sequence[int]) -> tuple[int, ...]:
    fractions = (0, 10**scale // 2, 10**scale - 1, 123_456_789 // 10 ** (9 - scale))
    return tuple(second * 10**scale + fraction for second in seconds for fraction in fractions)


@dataclass(frozen=True)
class Sample:
    """A column, and the cuts or levels that trees use on it."""

    name: str
    dtype: pl.DataType
    points: tuple
    categorical: bool = False

    @property
    def column(self) -> Column:
        column = describe_dtype(self.name, self.dtype)
        if not self.categorical:
            return column
        return replace(column, categorical=True, levels=tuple(sorted(self.points)))

    def series(self, rng: random.Random, rows: int) -> pl.Series:
        """Values on and beside each point, and missing ones."""
        column, values = self.column, list(self.points)
        if column.kind is Kind.TEXT:
            values += ["unseen", "NORTH"]
        elif column.kind is Kind.FLOAT:
            width = np.float32 if column.float32 else np.float64
            for point in filter(None, self.points):
                values += [float(np.nextafter(width(point), width(end))) for end in (-1e30, 1e30)]
            values += [-0.0, math.inf, -math.inf, math.nan, math.nan]
        elif column.kind is Kind.BOOLEAN:
            values = [0, 1]
        else:
            steps = (-1, 1, -1_000, 1_000) if column.scale == 9 else (-1, 1)
            values += [point + step for point in self.points for step in steps]
            if column.kind is Kind.TIME:
                values = [value for value in values if 0 <= value < 86_400 * 10**9]
        drawn = [None if rng.random() < 0.1 else rng.choice(values) for _ in range(rows)]
        if column.kind is Kind.DECIMAL:
            drawn = [None if t is None else Decimal(f"{t}e-{column.scale}") for t in drawn]
        if column.kind in (Kind.TEXT, Kind.FLOAT, Kind.DECIMAL):
            return pl.Series(self.name, drawn, self.dtype)
        return pl.Series(self.name, drawn, pl.Int64).cast(self.dtype)


SAMPLES = (
    Sample('net "worth" €', pl.Float64(), _FLOATS),
    Sample("select", pl.Float32(), _FLOATS),
    Sample("a`b]", pl.Int64(), (0, -7, 20240103, 2**53, 2**53 + 1, 2**63 - 2, 1 - 2**63)),
    Sample("100%", pl.Decimal(12, 2), (0, 35, -35, 5_189_253, 10_000)),
    Sample("c2", pl.Decimal(38, 18), (1, 5_189_253 * 10**16, -(10**30) - 1, 35 * 10**16)),
    Sample("it's", pl.Boolean(), (0,)),
    Sample("back\\slash", pl.String(), TEXTS, categorical=True),
    Sample("{{ region }}", pl.String(), TEXTS[:8], categorical=True),
    Sample("a.b", pl.Int64(), (-1, 0, 1, 2, 7, 2**53 + 1), categorical=True),
    Sample(":code", pl.Float64(), (0.0, 0.1, 1.0, 2.5, 0.1 + 0.2), categorical=True),
    Sample("v", pl.Float32(), (0.0, float(np.float32(0.1)), 3.0), categorical=True),
    Sample("日付", pl.Date(), (-3_653, 0, 19_782, 80_000)),
    Sample("two\nlines", pl.Datetime("us"), _moments(6, (-315_619_200, *_SECONDS))),
    Sample("Mixed Case", pl.Datetime("ns"), _moments(9, (-1, *_SECONDS))),
    Sample("-- ms", pl.Datetime("ms"), _moments(3, _SECONDS)),
    Sample("zoned?", pl.Datetime("us", "Asia/Kolkata"), _moments(6, _SECONDS)),
    Sample("zoned ns", pl.Datetime("ns", "UTC"), _moments(9, _SECONDS)),
    Sample("time", pl.Time(), _moments(9, (0, 34_200, 86_399))),
)
COLUMNS = tuple(sample.column for sample in SAMPLES)


def random_rows(seed: int, rows: int = 1_000) -> pl.DataFrame:
    """Rows that any tree from `random_tree` can score."""
    rng = random.Random(seed)
    return pl.DataFrame([sample.series(rng, rows) for sample in SAMPLES])


def random_tree(seed: int, depth: int = 5) -> Tree:
    """Seeds take turns at the column of the root, and at the types of label in `TARGETS`."""
    rng = random.Random(seed)
    splits: list[Split | None] = []
    waiting = [(0, SAMPLES[seed % len(SAMPLES)])]
    while waiting:
        level, sample = waiting.pop()
        if level == depth or (level > 1 and rng.random() < 0.15):
            splits.append(None)
            continue
        splits.append(_random_split(rng, sample))
        # A column often comes again, so that conditions on it have to be merged.
        waiting += [(level + 1, rng.choice([sample] * 8 + [*SAMPLES])) for _ in range(2)]
    return tree_of(COLUMNS, splits, TARGETS[seed % len(TARGETS)], seed)


def _random_split(rng: random.Random, sample: Sample) -> Split:
    if rng.random() < 0.12:
        return IsMissing(sample.name)
    if sample.categorical:
        levels = rng.sample(sample.points, rng.randint(1, len(sample.points) // 2 + 1))
        return InSet(sample.name, frozenset(levels), rng.random() < 0.5)
    return Threshold(sample.name, rng.choice(sample.points), rng.random() < 0.5)


def tree_of(
    columns: Sequence[Column],
    splits: Sequence[Split | None],
    target: Target = TARGETS[1],
    seed: int = 0,
) -> Tree:
    """A numbered tree from splits in pre-order. None is a leaf, whose rates are random."""
    rng = random.Random(seed)

    def summary() -> Summary:
        if not target.classes:
            return Summary(10, 10.0, (rng.choice([*_FLOATS, rng.gauss(0, 1e3)]),), 1.0)
        counts = [rng.randint(1, 97) for _ in target.classes]
        return Summary.of_classes(sum(counts), counts)

    nodes = (Node(summary(), split, rule=at + 1) for at, split in enumerate(splits))
    tree = Tree(tuple(columns), target, tuple(nodes))
    by_rule = {rule: tree.nodes[index].summary for rule, index in tree.leaves.items()}
    return tree.with_summaries(tree.summaries(by_rule)).numbered()


def stump(column: Column, split: Split, labels: tuple[Label, Label] = ("left", "right")) -> Tree:
    """Rule 1 is the left side and predicts the first label."""
    leaves = [
        Node(Summary.of_classes(4, w), rule=n) for n, w in enumerate([(3, 1), (1, 3)], start=1)
    ]
    root = Node(leaves[0].summary + leaves[1].summary, split)
    return Tree((column,), Target("y", labels), (root, *leaves))


def deep_tree(depth: int) -> tuple[Tree, pl.DataFrame]:
    """One long path that turns left and right, and rows that reach every leaf."""
    columns = (Column("down", Kind.INTEGER), Column("up", Kind.FLOAT))
    splits: list[Split | None] = []
    for level in range(depth):
        splits += (
            [Threshold("up", level + 0.5, True), None]
            if level % 2
            else [Threshold("down", depth - level, False)]
        )
    splits += [None] * (1 + (depth + 1) // 2)
    steps = range(-2, depth + 3)
    rows = [(0, float(step)) for step in steps] + [(step, 1e9) for step in steps]
    rows += [(None, 1.0), (0, None), (0, math.nan)]
    frame = pl.DataFrame(rows, {"down": pl.Int64, "up": pl.Float64}, orient="row")
    return tree_of(columns, splits), frame


def full_tree(depth: int) -> tuple[Tree, pl.DataFrame]:
    """2**depth leaves, one for each value of `n`, and a row for each."""
    splits: list[Split | None] = []
    waiting = [(0, 2**depth)]
    while waiting:
        start, stop = waiting.pop()
        middle = (start + stop) // 2
        splits.append(Threshold("n", middle - 1, False) if stop - start > 1 else None)
        if stop - start > 1:
            waiting += [(middle, stop), (start, middle)]
    frame = pl.DataFrame({"n": [*range(2**depth), None]})
    return tree_of([Column("n", Kind.INTEGER)], splits), frame
