"""The reports of real fits, held against `apply`, `predict` and the SQL."""

from datetime import date, datetime, time, timedelta
from decimal import Decimal

import duckdb
import numpy as np
import openpyxl
import polars as pl
import pytest

import frametree
from frametree import FrameTreeClassifier, FrameTreeRegressor
from frametree.errors import FrameTreeWarning

from . import reader

CATEGORIES = ["a", "b, c", "d or e", "missing", "Missing", "", " f", 'say "g"', "h\ni", "(j", "=k"]
CATEGORIES += ["any other value than a", "not missing", "l  m", "收入", "n and o", "p|q", "$r$"]
VALUES = {
    "float": [-2.5, 2e-9, 4e-9, 0.3, 0.1 + 0.2, 7.0, 1e22],
    "whole number": [-3, 0, 20240103, 20240104, 2**53, 2**53 + 1],
    "decimal": [Decimal(text) for text in ("-0.05", "0.10", "19.99", "20.00")],
    "yes or no": [False, True],
    "profit and loss": [1, 2, 3],
    "date": [date(2024, 2, 27) + timedelta(days) for days in range(5)],
    "moment": [datetime(2024, 1, 1) + timedelta(seconds=20.5 * step) for step in range(5)],
    "time": [time(8), time(8, 30), time(8, 30, 1), time(23, 59)],
    "category": CATEGORIES,
    "code": [10, 20, 30],
}


def awkward_rows(rng, rows, gappy, unseen=False):
    def column(name, values):
        values = values + [None] * (name in gappy) + [float("nan")] * (name in gappy & {"float"})
        values += {"category": ["west"], "code": [25]}.get(name, []) * unseen
        return [values[index] for index in rng.integers(len(values), size=rows)]

    return pl.DataFrame({name: column(name, values) for name, values in VALUES.items()})


def assert_printed_rules_find_their_rows(tree, data, folder):
    table = tree.rules()
    table.to_excel(folder / "rules.xlsx")
    from_csv = reader.from_csv(table.to_csv())
    forms = [reader.from_text(str(table)), reader.from_html(table.to_html())]
    forms += [reader.from_workbook(folder / "rules.xlsx")]
    forms += [reader.from_html(reader.rendered(table.to_markdown()))]
    rows, expected = data.to_dicts(), [[rule] for rule in tree.apply(data).tolist()]
    for form in [from_csv, *forms]:
        found = [[rule for rule, said in form.items() if reader.meets(*said, row)] for row in rows]
        assert found == expected

    fine_print = reader.FinePrint(" ".join(table.notes))

    def fits(cells, row):
        tested = [name for name in row if cells.get(name, "(any)") != "(any)"]
        return all(reader.accepts(cells[name], row[name], name, fine_print) for name in tested)

    decisions = table.to_decision_table().to_dicts()
    assert [[cells["rule"] for cells in decisions if fits(cells, row)] for row in rows] == expected


@pytest.mark.parametrize("seed", range(6))
def test_printed_rules_find_exactly_their_rows_among_awkward_values(seed, tmp_path):
    rng = np.random.default_rng(seed)
    training = awkward_rows(rng, 1_000, gappy={name for name in VALUES if rng.random() < 0.5})
    tree = FrameTreeClassifier.cart(max_leaf_nodes=25, max_features=2, random_state=seed)
    tree.set_params(categorical_features=["code"]).fit(training, rng.integers(2, size=1_000))
    assert tree.get_n_leaves() == 25
    later = awkward_rows(rng, 200, gappy=set(VALUES), unseen=True)
    assert_printed_rules_find_their_rows(tree, later, tmp_path)


def test_printed_rules_find_exactly_their_rows_in_the_credit_table(credit, tmp_path):
    tree = FrameTreeClassifier().fit(credit, "Status")
    rows = credit.drop("Status").sample(500, seed=0)
    every = pl.int_range(pl.len())
    gaps = [pl.when(every % (7 + k) > 0).then(pl.col(name)) for k, name in enumerate(rows.columns)]
    later = rows.with_columns(pl.col("Job", "Home", "Records").replace(["partime", "rent"], "new"))
    assert_printed_rules_find_their_rows(tree, pl.concat([rows, later.select(gaps)]), tmp_path)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([1.0, None], ["x is missing", "x is not missing"]),
        ([False, True], ["x is true", "x is false*"]),
        (["north", "south"], ["x is south", "x is north*"]),
    ],
)
def test_the_words_for_a_single_split(values, expected):
    data = pl.DataFrame({"x": [values[0]] * 70 + [values[1]] * 60, "y": [0] * 70 + [1] * 60})
    assert (
        FrameTreeClassifier().fit(data, "y").rules().to_frame()["conditions"].to_list() == expected
    )


def test_one_rule_is_all_rows():
    with pytest.warns(FrameTreeWarning):
        tree = FrameTreeClassifier().fit(pl.DataFrame({"x": [1] * 60, "y": [0, 1] * 30}), "y")
    assert tree.rules().to_frame()["conditions"].to_list() == ["all rows"]
    assert tree.to_text().startswith("all rows → Rule 1: y = 0")


def test_figures_are_those_of_the_rows(credit):
    training, holdout = credit[::2], credit[1::2]
    tree = FrameTreeClassifier(class_weight="balanced").fit(training, "Status")
    frame = tree.rules(holdout).to_frame()
    for data, prefix in ((training, ""), (holdout, "holdout_")):
        rules, bad = tree.apply(data), (data["Status"] == "bad").to_numpy()
        assert frame[f"{prefix}rows"].to_list() == [(rules == rule).sum() for rule in frame["rule"]]
        rates = [bad[rules == rule].mean() for rule in frame["rule"]]
        assert frame[f"{prefix}rate_bad"].to_list() == pytest.approx(rates)
    assert frame["rate_bad"].is_sorted(descending=True)
    assert tree.rules((holdout.drop("Status"), holdout["Status"])).to_frame().equals(frame)


def test_regression_figures_are_those_of_the_rows(credit):
    tree = FrameTreeRegressor().fit(credit, "Price")
    by_rule = credit.group_by(pl.Series("rule", tree.apply(credit)))
    expected = by_rule.agg(mean=pl.mean("Price"), std=pl.std("Price")).sort("rule")
    np.testing.assert_allclose(tree.rules().to_frame().select(expected.columns), expected)


def test_drift_counts_unseen_and_newly_missing_values(credit):
    tree = FrameTreeClassifier().fit(credit, "Status")
    first = pl.int_range(pl.len())
    later = credit.drop("Status").with_columns(
        Records=pl.when(first < 40).then(pl.lit("unknown")).otherwise("Records"),
        Seniority=pl.when(first >= 25).then("Seniority"),
    )
    by_column = tree.drift(later).columns.rows_by_key("column", named=True, unique=True)
    assert (by_column["Records"]["unseen_then"], by_column["Records"]["unseen_now"]) == (0, 40)
    assert by_column["Seniority"]["newly_missing"] == 25


def test_a_review_reaches_the_sql(credit, tmp_path, libreoffice):
    tree = FrameTreeClassifier().fit(credit, "Status")
    tree.save(tmp_path / "tree.json")
    path, last = tmp_path / "rules.xlsx", tree.get_n_leaves()
    tree.rules(names={"Seniority": "Time in job"}, units={"Seniority": "years"}).to_excel(path)
    book = openpyxl.load_workbook(path)
    book["Rules"]["D2"], book["Rules"]["E2"] = " Good", "Known customers"
    book["Rules"][f"D{last + 1}"] = "BAD"
    book["Rules"].insert_rows(1, 2)
    book.save(path)

    draft = frametree.load(tmp_path / "tree.json").edit(credit)
    draft.read_review(*libreoffice("xlsx", path))
    reviewed = draft.finish()

    before, rules = tree.predict(credit), tree.apply(credit)
    expected = np.where(rules == 1, "good", np.where(rules == last, "bad", before))
    assert set(rules[expected != before]) == {1, last}
    reviewed.rules().to_excel(path)
    sheet_sql = "\n".join(line for [line] in openpyxl.load_workbook(path)["SQL"].values)
    for sql in (reviewed.to_sql("duckdb"), sheet_sql):
        found = duckdb.from_arrow(credit.to_arrow()).query("loans", f"SELECT {sql} FROM loans")
        assert [decision for [decision] in found.fetchall()] == expected.tolist()
    assert reviewed.rules().to_frame()["comment"][0] == "Known customers"


def test_a_notebook_shows_trees_tables_and_plots(credit):
    shown = pytest.importorskip("IPython.core.formatters").DisplayFormatter().format
    tree = FrameTreeClassifier()
    assert "FrameTreeClassifier" in shown(tree)[0]["text/html"]
    tree.fit(credit, "Status")
    assert "Rule 1: bad" in shown(tree)[0]["text/html"]
    assert shown(tree.rules())[0]["text/plain"] == str(tree.rules())
    for figure in (tree.plot(), tree.plot_rates(credit), tree.plot_importances()):
        assert set(shown(figure)[0]) == {"text/plain", "image/png"}
