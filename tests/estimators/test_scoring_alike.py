"""`apply`, a LazyFrame and `to_expr` give one answer or one error, whatever the table holds."""

import subprocess
import sys
import warnings
from datetime import timedelta
from decimal import Decimal
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from frametree import FrameTreeClassifier, FrameTreeError, FrameTreeWarning

WAYS = {
    "apply": lambda tree, frame: tree.apply(frame).tolist(),
    "lazy": lambda tree, frame: tree.predict_frame(frame.lazy()).collect()["rule"].to_list(),
    "expression": lambda tree, frame: frame.select(tree.to_expr("rule"))["rule"].to_list(),
}
every_way = pytest.mark.parametrize("score", WAYS.values(), ids=WAYS)


def stump(low, high, dtype=None):
    """Rule 2 has the low value and missing ones, and rule 1 the high value."""
    x = pl.Series("x", [low, low, None, high] * 40, dtype)
    return FrameTreeClassifier().fit(x.to_frame(), [0, 0, 0, 1] * 40)


@every_way
@pytest.mark.parametrize(
    ("low", "high", "scored", "rules"),
    [
        (Decimal("1.25"), Decimal("2.50"), pl.Series([1.0, np.nan, 9.0, None]), [2, 2, 1, 2]),
        (16777219, 16777220, pl.Series([16777218.0, 16777220.0], dtype=pl.Float32), [2, 1]),
        (4, 5, pl.Series([Decimal("4.00"), Decimal("4.01"), None]), [2, 1, 2]),
        (4, 5, pl.Series([4.0, np.nan, np.inf]), [2, 2, 1]),
        (0.25, 0.75, pl.Series([0, 1, None], dtype=pl.UInt8), [2, 1, 2]),
        ("a", "b", pl.Series(["a", "b", None], dtype=pl.Categorical), [2, 1, 2]),
        ("a", "b", pl.Series([None, None], dtype=pl.Float64), [2, 2]),
    ],
)
def test_a_column_may_change_its_type(score, low, high, scored, rules):
    if score is WAYS["lazy"] and scored.null_count() == len(scored):
        scored = scored.cast(pl.Null)  # A plan is checked by its types, before any row is read.
    assert score(stump(low, high), scored.to_frame("x")) == rules


@every_way
@pytest.mark.parametrize(
    ("trained", "change", "message"),
    [
        (pl.Date, lambda x: x.cast(pl.Datetime) + timedelta(hours=9), "was date .* is datetime"),
        (pl.Datetime, lambda x: x.dt.replace_time_zone("UTC"), "is datetime with a time zone"),
        (pl.Int64, lambda x: x.cast(pl.String), "was integer .* is text"),
        (pl.Int64, lambda x: x > 0, "was integer .* is boolean"),
    ],
)
def test_a_column_may_not_change_its_kind(score, trained, change, message):
    frame = pl.DataFrame({"x": pl.Series([0, 900] * 60).cast(trained)})
    tree = FrameTreeClassifier().fit(frame, [0, 1] * 60)
    with pytest.raises(FrameTreeError, match=f"Column 'x' .*{message}"):
        score(tree, frame.select(change(pl.col("x"))))


@every_way
@pytest.mark.parametrize(
    ("trained", "scored", "pair"),
    [
        ((" a", " b"), ["a", "b"] * 75, "'a' where training had ' a'"),
        (("Yes", "no"), ["yes", "no"] * 75, "'yes' where training had 'Yes'"),
        (("007", "008"), ["7", "8"] * 75, "'7' where training had '007'"),
        (("F", "M"), ["female", "male"] * 75, "'female' where training had 'F', 'M'"),
    ],
)
def test_categories_that_no_longer_match_are_warned_of(score, trained, scored, pair):
    # Polars shares the rows among its threads, and each batch is judged alone.
    copies = 1 if score is WAYS["apply"] else 2 * pl.thread_pool_size()
    with pytest.warns(FrameTreeWarning, match=f"Column 'x' holds {pair}"):
        score(stump(*trained), pl.DataFrame({"x": scored * copies}))


@every_way
@pytest.mark.parametrize(
    "scored", [["a", "b"] * 70 + ["A", "new"] * 5, ["new"] * 5, ["a", "new"] * 500, [None] * 150]
)
def test_some_new_categories_are_scored_in_silence(score, scored):
    with warnings.catch_warnings(action="error"):
        score(stump("a", "b"), pl.DataFrame({"x": scored}, {"x": pl.String}))


@pytest.mark.skipif(sys.platform != "linux", reason="peak memory is read from /proc")
def test_ten_thousand_rules_are_scored_lazily_in_little_memory():
    program = """
import polars as pl
from frametree import FrameTreeRegressor
frame = pl.select(x=pl.int_range(20_000) // 2).with_columns(y=pl.col("x") * 1.0)
tree = FrameTreeRegressor.cart().fit(frame, "y")
scored = tree.predict_frame(frame.lazy()).collect()
assert tree.get_n_leaves() == 10_000 and (scored["prediction"] - frame["y"]).abs().max() < 1e-6
print(next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
"""
    root = Path(__file__).parents[2]
    done = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, check=True, cwd=root
    )
    assert int(done.stdout) < 2**20  # Kilobytes.


def test_a_class_first_seen_in_score_is_a_miss_from_any_source():
    tree = stump(1, 2)
    frame = pl.DataFrame({"x": [1, 2, 2, 1], "y": [0, 1, 7, 7]})
    assert tree.score(frame, "y") == tree.score(frame.lazy(), "y") == 0.5


@pytest.mark.parametrize("hold", [pl.DataFrame.clone, pl.DataFrame.lazy, pl.DataFrame.to_pandas])
@pytest.mark.parametrize("name", ["^total$", "*"])
@pytest.mark.parametrize("role", ["number", "text", "date", "y", "w"])
def test_a_name_like_a_pattern_is_only_a_name(role, name, hold, tmp_path):
    rng = np.random.default_rng(0)
    plain = pl.DataFrame(
        {
            "number": pl.Series(rng.integers(0, 9, 600)).replace(0, None),
            "text": pl.Series(rng.choice(list("abc"), 600)).replace("c", None),
            "date": pl.Series(rng.integers(0, 9, 600)).replace(0, None).cast(pl.Date),
            "total": rng.normal(size=600),
            "w": rng.integers(1, 3, 600),
        }
    )
    is_high = [pl.col("number") > 4, pl.col("text") == "a", pl.col("date").to_physical() > 4]
    plain = plain.with_columns(y=pl.sum_horizontal(is_high) >= 2)
    names = {column: name if column == role else column for column in plain.columns}
    odd = pl.DataFrame([plain[column].alias(names[column]) for column in plain.columns])

    expected = FrameTreeClassifier().fit(plain, "y", "w")
    tree = FrameTreeClassifier().fit(hold(odd), names["y"], names["w"])
    assert all(score(tree, odd) == expected.apply(plain).tolist() for score in WAYS.values())
    assert tree.score(hold(odd), names["y"]) == expected.score(plain, "y")
    table = tree.rules(hold(odd))
    assert table.to_frame()["holdout_rows"].equals(expected.rules().to_frame()["rows"])
    assert table.to_decision_table().shape == expected.rules().to_decision_table().shape
    assert name in table.to_html() + str(table) + table.to_csv() + str(tree.policy()) or role == "w"
    assert tree.drift(hold(odd)).psi == pytest.approx(0)
    assert tree.drift(hold(odd), by=names["text"]).to_frame().height > 2
    assert tree.compare(tree.prune(2), hold(odd)).rows_changed > 0
    str(tree.profile(hold(odd))), str(tree.candidates(hold(odd))), str(tree.gains(hold(odd)))
    table.to_excel(tmp_path / "rules.xlsx")
    draft = tree.edit(hold(odd)).read_review(tmp_path / "rules.xlsx").split(1, "total", 0)
    assert draft.changes().rows_moved > 0
