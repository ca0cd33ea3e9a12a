"""Columns as other libraries hand them over: read rightly, or refused with that library's fix."""

from datetime import timedelta, timezone
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from frametree import FrameTreeClassifier, FrameTreeError

Y = np.arange(200) >= 100


def rules(X, y=Y):
    return FrameTreeClassifier().fit(X, y).rules().to_frame()


@pytest.mark.parametrize("minutes", [120, 330, -210, 345])
def test_any_offset_from_utc_is_a_time_zone(minutes):
    moments = pd.Series(pd.date_range("2024", periods=200, freq="h", tz="UTC"))
    local = moments.dt.tz_convert(timezone(timedelta(minutes=minutes))).to_frame("at")
    expected = rules(moments.to_frame("at"))
    assert rules(local).equals(expected)
    assert rules(pa.table(local)).equals(expected)


def test_a_sparse_frame_is_read_as_the_dense_one():
    frame = pd.DataFrame({"kind": np.where(Y, "u", "v")})
    assert rules(pd.get_dummies(frame, sparse=True)).equals(rules(pd.get_dummies(frame)))
    gaps = pd.DataFrame({"x": np.where(Y, np.nan, 1.0)})
    assert rules(gaps.astype("Sparse[float]")).equals(rules(gaps))


@pytest.mark.parametrize("value", [1, 1.5, True, "text"])
def test_a_masked_value_is_missing(value):
    masked = np.ma.masked_array(np.full((200, 1), value), Y[:, None])
    assert rules(masked)["conditions"][0].startswith("x0 is missing")
    assert FrameTreeClassifier().fit(masked, Y).predict(masked).tolist() == Y.tolist()


@pytest.mark.parametrize(
    ("table", "fix"),
    [
        (pd.DataFrame({"a": [b"u", b"v"] * 100}), r"\.str\.decode.*read_sas"),
        (pd.DataFrame({"a": pd.Categorical([b"u", b"v"] * 100)}), r"\.str\.decode"),
        (pl.DataFrame({"a": [b"u", b"v"] * 100}), r"cast\(pl\.String\)"),
        (pa.table({"a": [b"u", b"v"] * 100}), r"pa\.string\(\)"),
        (pd.DataFrame({"a": pd.period_range("2020", periods=200, freq="M")}), "to_timestamp"),
        (pd.DataFrame({"a": pd.interval_range(0, 200)}), "astype"),
        (pa.table({"a": pa.array([Decimal(1)] * 200, pa.decimal256(50, 2))}), r"pa\.decimal128"),
        (pd.DataFrame({"a": [Decimal(10**45)] * 200}), r"astype\(float\)"),
        (pd.DataFrame({"a": pd.Series(["\ud800"] * 200, dtype=object)}), "encoding="),
        (pa.table({"a": pa.array([(1, 2, 3)] * 200, pa.month_day_nano_interval())}), "Derive"),
    ],
)
def test_a_column_that_no_rule_can_test_is_refused_with_its_librarys_fix(table, fix):
    with pytest.raises(FrameTreeError, match=f"Column 'a' .*{fix}"):
        rules(table)


def test_a_masked_target_is_missing():
    with pytest.raises(FrameTreeError, match=r"missing.* 100 of 200"):
        rules(Y[:, None], np.ma.masked_array(Y, Y))


def test_a_pandas_user_is_not_told_to_call_polars():
    frame = pd.DataFrame({"x": Y, "y": np.where(Y, 1, np.nan)})
    tree = FrameTreeClassifier().fit(frame.fillna(0), "y")
    for call in (lambda: rules(frame, "y"), lambda: tree.rules(frame)):
        with pytest.raises(FrameTreeError, match="'y' is missing") as error:
            call()
        assert "drop_nulls" not in str(error.value)


def test_pandas_labels_in_another_order_are_refused_with_both_fixes():
    X, y = pd.DataFrame({"x": np.arange(200)}), pd.Series(Y)
    tree = FrameTreeClassifier().fit(X, y)
    for call in (
        lambda: rules(X[::-1], y),
        lambda: tree.score(X[::-1], y),
        lambda: tree.rules((X, y[::-1])),
        lambda: FrameTreeClassifier().fit(X, y, y[::-1] + 1.0),
    ):
        with pytest.raises(FrameTreeError, match=r"\.loc\[X\.index\].*\.to_numpy\(\)"):
            call()
    assert tree.score(X[::-1], y.loc[X[::-1].index]) == 1
    assert tree.score(X[::-1], y.to_numpy()) == 0


def test_pandas_indexes_with_other_labels_are_paired_by_position():
    X = pd.DataFrame({"x": np.arange(200)}, index=np.arange(200) * 2)
    assert rules(X, pd.Series(Y)).equals(rules(X))
