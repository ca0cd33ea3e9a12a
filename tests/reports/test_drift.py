import re
from datetime import date
from math import log

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from frametree import ColumnError, FrameTreeClassifier, FrameTreeRegressor, ParameterError
from frametree.reports.monitoring.drift import drift
from frametree.reports.rules.view import View
from frametree.targets.summary import Summary

from .trees import counts, loan_tree, measured

MISSING = {"age": 3, "income": 9}


def drift_of(measurement):
    return drift(View(loan_tree()), {None: measurement})


def unlabelled(*rows):
    return measured(*(Summary(n, n, (), 0.0) for n in rows), missing=MISSING)


def test_shares_rates_and_the_index():
    now = [counts(50, 200), counts(75, 175), counts(40, 210), counts(15, 235)]
    report = drift_of(measured(*now, missing=MISSING))
    assert report.psi == pytest.approx(
        sum((0.25 - p) * log(0.25 / p) for p in (0.1, 0.2, 0.2, 0.5))
    )
    frame = report.to_frame()
    figures = frame.select("share_then", "share_now", "rate_then", "rate_now", "check")
    assert figures.row(0) == (0.1, 0.25, 0.8, 0.2, "did not hold: lower")
    assert frame["psi"].sum() == pytest.approx(report.psi)
    assert str(report).startswith("Rows and outcomes have shifted\n")
    assert "Population stability index 0.333: a large shift." in str(report)
    assert ">10.0%</td>" in report._repr_html_()


def test_only_a_column_that_had_no_gaps_is_newly_missing():
    report = drift_of(unlabelled(1, 2, 2, 5))
    counts_by_column = report.columns.select(
        "column", "missing_then", "missing_now", "newly_missing"
    )
    assert counts_by_column.rows() == [("age", 0, 3, 3), ("income", 30, 9, 0)]


def test_rows_with_no_target_compare_shares_only():
    report = drift_of(unlabelled(10, 20, 20, 50))
    assert report.psi == 0
    assert "rate_now" not in report.to_frame().columns
    assert "The new rows have no status" in str(report)


def test_an_emptied_rule_counts_as_half_a_row_but_never_as_growth():
    terms = drift_of(unlabelled(0, 20, 30, 50)).to_frame()["psi"]
    assert terms[0] == pytest.approx((0.005 - 0.1) * log(0.005 / 0.1))
    assert drift_of(unlabelled(0, 0, 0, 1)).to_frame()["psi"][0] == 0


def test_no_rows_is_an_error():
    with pytest.raises(ColumnError, match="no rows"):
        drift_of(unlabelled(0, 0, 0, 0))


def month(seed, rows=6_000, risk=1.0, shift=0.0):
    rng = np.random.default_rng(seed)
    x, z = rng.normal(shift, 1, rows), rng.normal(size=rows)
    rate = risk * (0.05 + 0.15 * (x > 0) + 0.1 * (z > 1))
    plan = rng.choice(["a", "b", "c"], rows, p=[0.1, 0.1, 0.8])
    rate = rate * np.where(plan == "a", 1.6, 1)
    return pl.DataFrame({"x": x, "z": z, "plan": plan, "y": (rng.random(rows) < rate).astype(int)})


@pytest.fixture(scope="module", params=[FrameTreeClassifier, FrameTreeRegressor])
def tree(request):
    fitted = request.param().fit(month(0, 30_000), "y")
    return fitted.decide({"Check": 0.2}, otherwise="Pass")


def test_the_headline_says_so_when_the_rate_doubles_and_the_rows_do_not_move(tree):
    report = tree.drift(month(1, risk=2))
    assert report.psi < 0.01 and report.ok is False
    assert str(report).splitlines()[0] == "Outcomes have shifted"
    assert "stable" not in str(report)


def test_rows_that_move_are_a_shift_though_every_rule_holds(tree):
    report = tree.drift(month(1, shift=1))
    assert (report.ok, report.title) == (False, "Rows have shifted; the rules hold")
    assert not tree.drift(month(1, shift=1).drop("y")).ok


def test_a_small_risky_rule_that_grows_is_a_shift_that_the_index_misses():
    def rows(risky):
        y = [1] * (risky * 4 // 5) + [0] * (risky // 5) + [1] * 200 + [0] * 19_800
        return pl.DataFrame({"x": [1] * risky + [0] * 20_000, "y": y})

    report = FrameTreeClassifier().fit(rows(400), "y").drift(rows(800))
    assert report.psi < 0.02 and not report.ok
    assert "from 2.5% to 4.0%" in " ".join(report.notes)


@pytest.mark.parametrize(("value", "fault"), [(None, "is missing"), ("new", "has an unseen value")])
def test_a_broken_feed_is_a_shift_even_if_its_rows_keep_their_rules(tree, value, fault):
    rows = month(1)
    broken = rows.with_columns(pl.col("plan").replace("c", value))
    assert (tree.apply(broken) == tree.apply(rows)).all()
    report = tree.drift(broken)
    assert not report.ok and f"plan {fault} in" in " ".join(report.notes)


def test_rows_from_the_same_source_seldom_raise_an_alarm():
    alarms = 0
    for seed in range(30):
        tree = FrameTreeClassifier().fit(month(seed), "y")
        alarms += sum(not tree.drift(month(99 + seed, rows)).ok for rows in (30, 600, 20_000))
    assert alarms <= 4


def test_a_change_too_small_to_matter_is_no_shift_however_many_rows_show_it():
    tree = FrameTreeClassifier(max_leaf_nodes=2).fit(month(0, 300_000), "y")
    report = tree.drift(month(1, 300_000, risk=1.05))
    assert "did not hold: higher" in report.to_frame()["check"]
    assert report.ok and "by too little" in " ".join(report.notes)


def test_rows_with_no_outcome_yet_count_towards_shares_only(tree):
    rows = month(1)
    # Only the safer rows have an outcome, as when the others were declined.
    report = tree.drift(rows.with_columns(pl.when(pl.col("x") < 0).then("y")))
    shares, rates = tree.drift(rows).to_frame(), tree.drift(rows.filter(pl.col("x") < 0)).to_frame()
    assert_frame_equal(
        *(f.select("rows_now", "share_now", "psi") for f in (report.to_frame(), shares))
    )
    assert_frame_equal(
        *(f.select("^(rate|mean)_now$", "check") for f in (report.to_frame(), rates))
    )
    assert report.ok and "no outcome yet" in str(report)
    assert tree.drift(rows.with_columns(y=None)).title == "Rows are stable; no outcome is known yet"


@pytest.fixture(scope="module")
def year():
    months = {
        date(2024, 3, 1): month(3, risk=2),
        date(2024, 1, 1): month(1),
        None: month(5, 50),
        date(2024, 4, 1): month(4).with_columns(y=pl.lit(None, pl.Int64)),
        date(2024, 2, 1): month(2),
    }
    return pl.concat(rows.with_columns(month=pl.lit(key, pl.Date)) for key, rows in months.items())


def test_each_period_has_the_figures_of_its_own_rows(tree, year):
    report = tree.drift(year, by="month")
    assert report.periods["month"].to_list() == [*(date(2024, m, 1) for m in (1, 2, 3, 4)), None]
    verdicts = ["stable", "stable", "outcomes shifted", "rows stable"]
    assert report.periods["verdict"].to_list()[:4] == verdicts
    assert not report.ok and "1 of 5 periods shifted: month 2024-03-01." in report.notes
    assert report.psi == pytest.approx(tree.drift(year).psi)
    for line in report.periods.iter_rows(named=True):
        is_own = pl.col("month").eq_missing(line["month"])
        rows = year.filter(is_own)
        alone = tree.drift(rows).to_frame()
        assert_frame_equal(report.to_frame().filter(is_own).select(alone.columns), alone)
        checked = (tree.predict_frame(rows)["action"] == "Check").mean()
        assert (line["rows"], line["share_Check"]) == (len(rows), pytest.approx(checked))
        assert line.get("rate", line.get("mean")) == pytest.approx(rows["y"].mean())


def test_the_chart_the_page_and_the_workbook(tree, year, tmp_path):
    report = tree.drift(year.rename({"month": "=<b>"}), by="=<b>")
    observed = report.plot().axes[0].lines[0].get_ydata()
    assert observed[2] == pytest.approx(year.filter(month=date(2024, 3, 1))["y"].mean())
    page = report.to_html()
    assert "<h1>Outcomes have shifted</h1>" in page and "data:image/png" in page
    assert "<b>" not in page
    report.to_excel(tmp_path / "drift.xlsx")
    book = openpyxl.load_workbook(tmp_path / "drift.xlsx")
    assert book.sheetnames[:3] == ["Summary", "Periods", "Rules"]
    assert book["Summary"]["A1"].value == "Outcomes have shifted"
    assert [row[1] for row in book["Periods"].values][:6] == [
        "Rows",
        6_000,
        6_000,
        6_000,
        6_000,
        50,
    ]
    assert (book["Periods"]["A1"].value, book["Periods"]["A1"].data_type) == ("=<b>", "s")


def test_a_column_that_cannot_be_the_period_is_refused(tree, year):
    with pytest.raises(ColumnError, match="Did you mean 'month'"):
        tree.drift(year, by="Month")
    with pytest.raises(ParameterError, match="name of one column"):
        tree.drift(year, by=["month"])
    with pytest.raises(ParameterError, match="Rename"):
        tree.drift(year.rename({"month": "psi"}), by="psi")
    with pytest.raises(ParameterError, match="more than 1,000"):
        tree.drift(year, by="x")


def test_weighted_shares_need_weights_even_without_outcomes():
    rows = month(0).with_columns(w=pl.col("x").exp())
    tree = FrameTreeClassifier().fit(rows, "y", "w")
    assert tree.drift(rows.drop("y")).psi == pytest.approx(0, abs=1e-12)
    with pytest.raises(ParameterError, match="Add 'w'"):
        tree.drift(rows.drop("y", "w"))


def test_periods_keep_the_terms_and_the_order_of_their_column(tree):
    rows = month(1, 600)
    place = np.arange(600) % 3
    names = ["Dec", "Jan", "Feb"]
    starts = pd.date_range("2023-12-01", periods=3, freq="MS")
    zoned = starts.tz_localize("Europe/Paris")[place]
    days = ["2023-12-01", "2024-01-01", "2024-02-01"]
    for data, expected in (
        (rows.with_columns(m=pl.Series(names, dtype=pl.Enum(names)).gather(place)).lazy(), names),
        (rows.to_pandas().assign(m=pd.Categorical.from_codes(place, names, ordered=True)), names),
        (rows.to_pandas().assign(m=starts.to_period("M")[place]), [day[:7] for day in days]),
        (rows.to_pandas().assign(m=zoned), days),
        (rows.with_columns(m=pl.Series(zoned)), days),
    ):
        by_period = str(tree.drift(data, by="m")).partition("By m\n")[2]
        assert re.findall(r"^(\S+) +200 ", by_period, re.MULTILINE) == expected


def test_a_period_may_be_named_like_a_pattern(tree, year):
    assert tree.drift(year.rename({"month": "^m$"}), by="^m$").to_frame().columns[0] == "^m$"


def test_a_handful_of_rows_is_not_called_stable(tree):
    report = tree.drift(month(1, 5))
    assert (report.ok, report.title) == (True, "Too few rows to tell")
