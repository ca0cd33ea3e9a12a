"""What is particular to a Spark frame."""

import numpy as np
import pytest
from sklearn.base import clone

from frametree import FrameTreeClassifier, FrameTreeRegressor, SqlTable
from frametree.errors import SourceError
from tests.counting.sources import assert_same_tree, few_valued, of_every_kind, with_holes
from tests.engines import only_on

batches = pytest.importorskip("frametree.counting.spark.batches", reason="Spark needs pyspark")
executors = pytest.importorskip("frametree.counting.spark.executors")

SMALL = few_valued(600).select("integer", "region", "flag", "y")


def cached_rdds(session):
    return len(session.sparkContext._jsc.getPersistentRDDs())


@only_on("spark")
def test_many_partitions_are_added_up_and_their_blocks_released(engine, monkeypatch):
    monkeypatch.setattr(batches, "_MOST_ANSWERS", 2)
    frame = engine.connection.table(engine.load(SMALL)).repartition(3)
    before = cached_rdds(engine.connection)
    got = FrameTreeClassifier(max_depth=2).fit(frame, "y")
    assert_same_tree(got, FrameTreeClassifier(max_depth=2).fit(SMALL, "y"))
    assert cached_rdds(engine.connection) == before


@only_on("spark")
def test_thresholds_inside_bins_of_every_kind_divide_the_rows_as_in_memory(engine):
    rng = np.random.default_rng(0)
    codes = rng.integers(0, 2_000, (9, 3_000))
    frame = with_holes(of_every_kind(codes), rng).with_columns(y=(codes > 777).sum(axis=0) * 1.0)
    frame = engine.holdable(frame)
    rows = engine.connection.table(engine.load(frame)).repartition(2)
    got = FrameTreeRegressor.cart(max_depth=5).fit(rows, "y")
    assert len(got._tree().used_columns) == 9
    assert_same_tree(got, FrameTreeRegressor.cart(max_depth=5).fit(frame, "y"))


@only_on("spark")
def test_a_tree_grows_below_a_split_on_a_rare_category(engine):
    def grown(rows):
        draft = FrameTreeClassifier(max_depth=3).draft(rows, "y")
        draft.split(1, "region", ["id 1", "e"])
        draft.grow()
        return draft.finish()

    assert_same_tree(grown(engine.connection.table(engine.load(SMALL))), grown(SMALL))


@only_on("spark")
def test_an_interrupt_releases_the_blocks(engine, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("frametree.counting.blocks.counted.BlockRows.count", interrupt)
    before = cached_rdds(engine.connection)
    with pytest.raises(KeyboardInterrupt) as raised:  # Its traceback keeps the fit's frames alive.
        FrameTreeClassifier().fit(engine.connection.table(engine.load(SMALL)), "y")
    assert raised.traceback
    assert cached_rdds(engine.connection) == before


@only_on("spark")
def test_executors_that_lack_a_package_are_sent_to_sql(engine, monkeypatch):
    monkeypatch.setattr(executors, "answer", lambda *_: __import__("frametree_is_not_here"))
    with pytest.raises(SourceError, match=r"executors lack frametree.*SqlTable"):
        FrameTreeClassifier().fit(engine.connection.table(engine.load(SMALL)), "y")


@only_on("spark")
def test_a_table_is_fitted_by_sql_alone(engine):
    counts = SMALL.with_columns(n=3, customer=SMALL["integer"].fill_null(0))
    table = SqlTable(engine.connection, engine.load(counts))
    for roles in ({"frequency": "n"}, {"groups": "customer"}):
        estimator = FrameTreeClassifier(max_depth=1, significance=None, pruning="validation")
        expected = clone(estimator).fit(counts, "y", **roles)
        assert_same_tree(estimator.fit(table, "y", **roles), expected)
