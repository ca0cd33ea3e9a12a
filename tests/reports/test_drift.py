from math import log

import pytest

from frametree.errors import ColumnError
from frametree.reports.monitoring.drift import drift
from frametree.reports.rules.view import View
from frametree.tree.target import Summary

from .reader import first_table
from .trees import counts, loan_tree, measured

MISSING = {"age": 3, "income": 9}


def unlabelled(*rows):
    return measured(*(Summary(n, n, (), 0.0) for n in rows), missing=MISSING)


def test_shares_rates_and_the_index():
    now = [counts(50, 200), counts(75, 175), counts(40, 210), counts(15, 235)]
    report = drift(View(loan_tree()), measured(*now, missing=MISSING))
    assert report.psi == pytest.approx(
        sum((0.25 - p) * log(0.25 / p) for p in (0.1, 0.2, 0.2, 0.5))
    )
    frame = report.to_frame()
    figures = frame.select("share_then", "share_now", "rate_then", "rate_now", "check")
    assert figures.row(0) == (0.1, 0.25, 0.8, 0.2, "did not hold: lower")
    assert frame["psi"].sum() == pytest.approx(report.psi)
    assert str(report).startswith("Population stability index 0.333: a large shift")
    assert first_table(report._repr_html_())[0][1][5:7] == ["10.0%", "25.0%"]


def test_only_a_column_that_had_no_gaps_is_newly_missing():
    report = drift(View(loan_tree()), unlabelled(1, 2, 2, 5))
    counts_by_column = report.columns.select(
        "column", "missing_then", "missing_now", "newly_missing"
    )
    assert counts_by_column.rows() == [("age", 0, 3, 3), ("income", 30, 9, 0)]


def test_rows_with_no_target_compare_shares_only():
    report = drift(View(loan_tree()), unlabelled(10, 20, 20, 50))
    assert report.psi == 0
    assert "rate_now" not in report.to_frame().columns
    assert "The new rows have no status" in str(report)


def test_an_emptied_rule_counts_as_half_a_row_but_never_as_growth():
    terms = drift(View(loan_tree()), unlabelled(0, 20, 30, 50)).to_frame()["psi"]
    assert terms[0] == pytest.approx((0.005 - 0.1) * log(0.005 / 0.1))
    assert drift(View(loan_tree()), unlabelled(0, 0, 0, 1)).to_frame()["psi"][0] == 0


def test_no_rows_is_an_error():
    with pytest.raises(ColumnError, match="no rows"):
        drift(View(loan_tree()), unlabelled(0, 0, 0, 0))
