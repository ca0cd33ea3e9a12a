"""Bins and counts of rows in memory, against plain loops."""

from collections import defaultdict

import numpy as np
import polars as pl
import pytest

from frametree.counting.memory.frame import FrameSource
from frametree.counting.plan import Plan
from frametree.counting.source import WideBins
from frametree.counting.subsets import RowSubset
from frametree.frames.tables import as_table
from frametree.targets.families import Classes, SquaredError
from frametree.tree.roles import Roles
from frametree.tree.splits import InSet, Threshold
from tests.tables import AWKWARD, awkward, classes, numbers

ONLY_TARGET = Roles("y")


def prepared(frame, roles=ONLY_TARGET, **options):
    features = tuple(name for name in frame.columns if name not in ("y", "w"))
    return FrameSource(as_table(frame)).prepare(Plan(features, roles, **options))


@pytest.mark.parametrize("kind", AWKWARD)
def test_bins_are_in_order_and_ignore_the_order_of_rows(kind):
    for rows, most in ((700, 255), (2_500, 255), (2_500, 65_535), (2_500, 2)):
        frame = awkward(kind, 0, rows, nulls=True)
        source = prepared(frame, max_bins=most)
        (bins,), (codes,) = source.survey.bins, source.codes
        by_code = defaultdict(list)
        for code, value in zip(codes.tolist(), frame["x"].to_physical(), strict=True):
            assert (code == bins.size - 1) == (value is None or value != value)
            by_code[code].append(value)
        assert len(by_code.pop(bins.size - 1)) == bins.column.missing_rows
        assert 1 < len(by_code) < bins.size <= most + 1
        ends = [(min(values), max(values)) for _, values in sorted(by_code.items())]
        assert all(ends[at - 1][1] < ends[at][0] for at in range(1, len(ends)))
        for code, values in by_code.items():
            if bins.wide is None or not bins.wide[code]:
                assert set(values) == {bins.lows.item(code)} == {bins.highs.item(code)}
        assert (prepared(frame.reverse(), max_bins=most).codes[0, ::-1] == codes).all()


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("numeric", [False, True])
def test_counts_are_those_of_a_plain_loop(numeric, weighted):
    frame = (numbers if numeric else classes)(rows=2_500)
    frame = frame.with_columns(w=(pl.col("age") % 4 + 1) / 4 if weighted else 1.0)
    source = prepared(
        frame,
        roles=Roles("y", "w" if weighted else None),
        family=SquaredError() if numeric else Classes(()),
    )
    survey, centres = source.survey, np.array([5.0, -5.0, 0.0]) * numeric
    ((poor, rich),) = source.divide([(source.root(RowSubset(0)), Threshold("income", 2e4, True))])
    (sides,) = source.divide([(rich, InSet("region", frozenset({"east"}), False))])
    counts = source.count([poor, *sides], centres, 3).histograms
    expected = np.zeros_like(counts)
    for at, row in enumerate(frame.iter_rows(named=True)):
        node = 0 if (row["income"] or 0) <= 2e4 else 1 if row["region"] == "east" else 2
        y, w = row["y"], row["w"]
        target = [w * (y - centres[node])] if numeric else [w * (y == "bad"), w * (y == "good")]
        weights = [w, w * w] if weighted else []
        spread = [target[0] ** 2] if numeric else []
        if numeric and weighted:
            spread.insert(0, w * target[0])
        stats = np.array([1, *target, *weights, *spread])
        expected[:, node, survey.offsets + source.codes[:, at]] += stats[:, None]
    np.testing.assert_allclose(counts, expected, atol=1e-8)

    filled = source.count_filled([poor, *sides], centres)
    assert filled.missing.any()
    assert (filled.stats[0] > 0).all()
    np.testing.assert_allclose(filled.histograms(), expected, atol=1e-8)
    some = np.array([2, 0])
    np.testing.assert_allclose(filled.take(some).histograms(), expected[:, some], atol=1e-8)


def test_opening_shows_each_value_inside_a_bin():
    frame = awkward("cents", 0, 5_000)
    source = prepared(frame, max_bins=20)
    wide_bins = {0: WideBins(np.array([0, 0]), np.array([3, 9]))}
    detail = source.open_bins([source.root(RowSubset(0))], np.zeros(1), wide_bins)[0]
    inside = frame.filter(np.isin(source.codes[0], [3, 9]))
    expected = inside.group_by("x").agg(pl.len(), pl.sum("y")).sort("x")
    assert list(zip(detail.lows, *detail.stats[[0, 2]], strict=True)) == expected.rows()


def test_folds_are_stratified_and_share_out_the_rows():
    frame = classes(rows=1_003)
    source, bad = prepared(frame), (frame["y"] == "bad").to_numpy()
    folds = [[source.root(part).rows for part in pair] for pair in RowSubset(3).folds(5)]
    assert sorted(np.concatenate([testing for _, testing in folds])) == list(range(1_003))
    for training, testing in folds:
        assert sorted([*training, *testing]) == list(range(1_003))
        assert abs(bad[testing].sum() - bad.sum() / 5) < 1
    assert set(source.root(RowSubset(4).folds(5)[0][1]).rows) != set(folds[0][1])


def test_only_common_categories_are_named():
    values = ["common"] * 900 + ["seen"] * 50 + [f"once {at}" for at in range(30)] + [None] * 20
    column = prepared(pl.DataFrame({"x": values, "y": 0})).survey.bins[0].column
    assert (column.levels, column.rare_rows, column.missing_rows) == (("common", "seen"), 30, 20)
