"""`gains`, `drift` and `compare` give one answer wherever the rows are, from one scan."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from frametree import FrameTreeClassifier, FrameTreeRegressor, SqlTable
from tests.counting.conftest import home, streaming  # noqa: F401 (fixtures)


@pytest.mark.parametrize(
    ("kind", "target"), [(FrameTreeClassifier, "Status"), (FrameTreeRegressor, "Price")]
)
def test_every_source_gives_the_figures_of_a_frame(home, credit, kind, target):  # noqa: F811
    rng = np.random.default_rng(0)
    rows = credit.with_columns(pl.col("Income").cast(pl.Float64), w=rng.integers(1, 4, len(credit)))
    old, new = (
        kind(max_leaf_nodes=size).fit(part, target, "w", amounts=["Amount"])
        for size, part in ((3, rows[:1500].drop("Records")), (6, rows[1500:3000]))
    )
    month = pl.Series(rng.choice(["2024-01", "2024-02", "2024-03", None], 1_454).tolist())
    later = rows[3000:].with_columns(month=month)
    known, known_elsewhere = home.hold(later)
    is_known = pl.col("month").ne_missing("2024-03")
    frame, elsewhere = home.hold(later.with_columns(pl.when(is_known).then(target)))

    def same(found, expected):
        assert_frame_equal(found, expected, rel_tol=1e-7)

    same(new.gains(known_elsewhere).to_frame(), new.gains(known).to_frame())
    found, expected = (new.drift(data, by="month") for data in (elsewhere, frame))
    same(found.to_frame(), expected.to_frame())
    same(found.periods, expected.periods)
    same(found.columns, expected.columns)
    found, expected = (old.compare(new, data) for data in (elsewhere, frame))
    same(found.to_frame(), expected.to_frame())
    same(found.scores, expected.scores)
    if isinstance(elsewhere, SqlTable):
        assert sum("GROUP BY" in query for query in elsewhere.queries) == 2


@pytest.mark.parametrize("dtype", [pl.Int64, pl.Float64, pl.Decimal(10, 2)], ids=str)
def test_a_new_code_is_noticed_and_no_longer_called_by_an_old_one(home, dtype):  # noqa: F811
    old = pl.DataFrame({"term": [36, 60] * 200}).with_columns(y=pl.col("term") == 60)
    tree = FrameTreeClassifier().fit(old, "y")
    _, same = home.hold(old.cast({"term": dtype}))
    _, new = home.hold(old.with_columns(pl.col("term").replace(60, 84).cast(dtype)))
    assert tree.drift(same).ok and "term is 60" in str(tree.refit(same).rules())
    assert not tree.drift(new).ok
    assert tree.drift(new).columns["unseen_now"].item() == 200
    assert "term > 50" in str(tree.refit(new).rules())
