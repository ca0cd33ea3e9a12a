"""What is particular to a LazyFrame."""

import errno
import io
import os
import tempfile
from functools import reduce
from operator import add

import numpy as np
import polars as pl
import pytest

from frametree import FrameTreeClassifier
from frametree.counting.blocks import sketches
from frametree.counting.blocks.survey import feature_columns, gather_facts
from frametree.counting.lazy import store
from frametree.counting.lazy.batches import Stream
from frametree.counting.measuring import EVERYTHING
from frametree.counting.opening import open_source
from frametree.counting.plan import Plan
from frametree.errors import ColumnError, ColumnTypeError, SourceError
from frametree.tree.roles import Roles
from tests.counting.sources import assert_same_tree, few_valued, smooth

SMOOTH = smooth(5_000).drop("amount")


def test_a_short_stream_is_read_once_and_fitted_in_memory(tmp_path):
    SMOOTH.write_parquet(tmp_path / "t.parquet")
    lazy, options = pl.scan_parquet(tmp_path / "t.parquet"), {"pruning": "validation"}
    assert open_source(lazy).prepare(Plan(("normal",), Roles("y"))).in_memory
    assert_same_tree(*(FrameTreeClassifier(**options).fit(rows, "y") for rows in (lazy, SMOOTH)))


def test_the_order_of_the_rows_does_not_matter(streaming, monkeypatch):
    monkeypatch.setattr(sketches, "_MOST_BUCKETS", 0)
    orders = SMOOTH, SMOOTH.sort("normal"), SMOOTH.sort("tails", descending=True)
    first, *others = (FrameTreeClassifier(max_depth=3).fit(rows.lazy(), "y") for rows in orders)
    for other in others:
        assert_same_tree(other, first)


def test_a_csv_file_and_a_plan_on_it(streaming, tmp_path):
    frame = few_valued().select("integer", "flag", "y")
    frame.write_csv(tmp_path / "t.csv")
    rows = pl.scan_csv(tmp_path / "t.csv"), frame
    assert_same_tree(*(FrameTreeClassifier().fit(r.filter(pl.col("flag")), "y") for r in rows))


def test_common_categories_are_counted_exactly_among_too_many(streaming, monkeypatch):
    monkeypatch.setattr(sketches, "MOST_COUNTERS", 1_500)
    names = [f"common {n % 7}" if n % 5 == 0 else f"id {n}" for n in range(9_000)]
    frame = pl.DataFrame({"name": names}).with_columns(y=pl.col("name") < "common 3")
    assert_same_tree(*(FrameTreeClassifier().fit(rows, "y") for rows in (frame.lazy(), frame)))


def test_folds_share_out_each_class(streaming):
    source = open_source(SMOOTH.lazy()).prepare(Plan(("normal",), Roles("y")))

    def class_rows(part):
        return source.totals([source.root(part)], np.zeros(1))[0][0, :, 0]

    whole, folds = class_rows(EVERYTHING), [class_rows(fold) for _, fold in EVERYTHING.folds(5)]
    np.testing.assert_array_equal(sum(folds), whole)
    np.testing.assert_allclose(np.array(folds) / whole, 0.2, atol=0.03)


@pytest.mark.parametrize(
    "changed",
    [
        lambda frame: frame[1:],
        lambda frame: frame.with_columns(pl.col("integer") + 1),
        lambda frame: frame.with_columns(pl.col("y").replace("low", "new")),
    ],
    ids=["rows", "value", "class"],
)
def test_a_file_that_changes_is_an_error(streaming, monkeypatch, tmp_path, changed):
    frame, path, batches = few_valued().select("integer", "y"), tmp_path / "t.csv", Stream.batches
    frame.write_csv(path)

    def rewriting(stream, names, purpose):
        if purpose == "binning":
            changed(frame).write_csv(path)
        return batches(stream, names, purpose)

    monkeypatch.setattr(Stream, "batches", rewriting)
    with pytest.raises(SourceError, match="changed between two scans"):
        FrameTreeClassifier().fit(pl.scan_csv(path), "y")


def test_errors_name_their_cause(streaming, tmp_path):
    tree = FrameTreeClassifier(max_depth=1).fit(SMOOTH, "y")
    with pytest.raises(SourceError, match=r"absent\.parquet"):
        tree.fit(pl.scan_parquet(tmp_path / "absent.parquet"), "y")
    with pytest.raises(SourceError, match="conversion"):
        tree.fit(SMOOTH.lazy().with_columns(pl.col("far").cast(pl.Int8)), "y")
    with pytest.raises(ColumnTypeError, match="'basket' has type List"):
        tree.fit(SMOOTH.lazy().with_columns(basket=[1, 2]), "y")
    with pytest.raises(ColumnError, match="'normal' was float"):
        tree.predict_frame(SMOOTH.lazy().cast({"normal": pl.String}))


@pytest.fixture
def spilled(streaming, monkeypatch):
    """Every block goes to a temporary file. It lists the files that were opened."""
    opened, open_file = [], tempfile.TemporaryFile

    def noting(**options):
        opened.append(open_file(**options))
        return opened[-1]

    monkeypatch.setattr(store, "MEMORY_BUDGET", 0)
    monkeypatch.setattr(tempfile, "TemporaryFile", noting)
    return opened


@pytest.mark.parametrize("options", [{}, {"pruning": "validation"}, {"max_bins": None}], ids=str)
def test_blocks_in_a_file_give_the_same_tree_and_the_file_goes(spilled, monkeypatch, options):
    wide = pl.col("far").cast(pl.Int128) * 10**18
    rows = SMOOTH.with_columns(wide=wide, text="t" + (pl.col("far") % 3).cast(pl.String)).lazy()
    got = FrameTreeClassifier(max_depth=3, **options).fit(rows, "y")
    assert [file.closed for file in spilled] == [True]
    monkeypatch.setattr(store, "MEMORY_BUDGET", 10**9)
    assert_same_tree(got, FrameTreeClassifier(max_depth=3, **options).fit(rows, "y"))
    assert len(spilled) == 1


def test_a_stream_is_read_twice_however_deep_the_tree(streaming):
    seen = []

    def noting(batch):
        seen.append(len(batch))
        return batch

    rows = SMOOTH.lazy().map_batches(noting, streamable=True)
    assert FrameTreeClassifier(ccp_alpha="cv").fit(rows, "y").get_depth() > 2
    assert sum(seen) == 2 * len(SMOOTH)


def test_an_interrupt_closes_the_file(spilled, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(store.BlockStore, "_mapped", interrupt)
    with pytest.raises(KeyboardInterrupt) as raised:  # Its traceback keeps the fit's frames alive.
        FrameTreeClassifier().fit(SMOOTH.lazy(), "y")
    assert raised.traceback
    assert [file.closed for file in spilled] == [True]


def test_a_full_disk_is_explained_and_leaves_an_earlier_fit(spilled, monkeypatch, tmp_path):
    class Full(io.FileIO):
        def write(self, data):
            if self.tell() > 50_000:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            return super().write(data)

    file = io.BufferedRandom(Full(tmp_path / "blocks", "w+"))
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda **_: file)
    tree = FrameTreeClassifier(max_depth=1).fit(SMOOTH, "y")
    before = tree.to_text()
    with pytest.raises(SourceError, match=r"No space left.*TMPDIR"):
        tree.set_params(max_depth=3).fit(SMOOTH.lazy(), "y")
    assert file.closed
    assert tree.to_text() == before


def test_rows_may_come_in_another_order_each_time(streaming):
    shuffled = SMOOTH.lazy().map_batches(lambda rows: rows.sample(fraction=1, shuffle=True))
    assert_same_tree(*(FrameTreeClassifier().fit(rows, "y") for rows in (shuffled, SMOOTH.lazy())))


def test_sketches_of_partitions_merge_into_that_of_the_whole(monkeypatch):
    monkeypatch.setattr(sketches, "_MOST_BUCKETS", 0)
    frame = SMOOTH.with_columns(text=(pl.col("far") % 7).cast(pl.String))
    plan = Plan(tuple(frame.drop("y").columns), Roles("y"))
    columns = feature_columns(plan, frame.schema)
    whole = gather_facts(plan, columns, [frame])
    parts = [gather_facts(plan, columns, some) for some in ([], [frame[:9]], [frame[9:]], [])]
    merged = reduce(add, parts)
    assert merged.roles == whole.roles
    for column in columns:
        ours, theirs = merged.sketches[column.name], whole.sketches[column.name]
        assert ours.missing == theirs.missing
        if column.categorical:
            assert ours.counts.sort("value").equals(theirs.counts.sort("value"))
        else:
            highs = [sketch.bins(column, plan)[0].highs for sketch in (ours, theirs)]
            np.testing.assert_array_equal(*highs)
