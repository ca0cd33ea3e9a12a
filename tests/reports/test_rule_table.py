import csv
import io
import subprocess
import sys
from dataclasses import replace

import openpyxl
import polars as pl
import pytest

from frametree.errors import ParameterError
from frametree.reports.rules import summary
from frametree.reports.rules.outline import outline, outline_text
from frametree.reports.rules.scorecard import Scorecard
from frametree.reports.rules.view import View
from frametree.reports.workbook.review import read_review
from frametree.tree.target import Target

from . import reader
from .trees import (
    EXTREMES,
    ODD_TEXTS,
    amounts,
    bushy,
    counts,
    edited,
    four_rules,
    loan_tree,
    measured,
    odd_tree,
    price_tree,
    table_of,
)

HOLDOUT = measured(counts(20, 30), counts(30, 70), counts(0, 0), counts(10, 190))


def test_the_printed_table():
    assert str(table_of(loan_tree())).splitlines()[5:] == [
        "     1  age <= 25                       bad               80.0%     100    10.0%        80"
        "  71.1% to 86.7%    4.00       40.0%",
        "     2  25 < age <= 40                  good              30.0%     200    20.0%        60"
        "  24.1% to 36.7%    1.50       70.0%",
        "        and income <= 900 (or missing)",
        "     3  25 < age <= 40                  good              15.0%     200    20.0%        30"
        "  10.7% to 20.6%    0.75       85.0%",
        "        and income > 900",
        "     4  age > 40*                       good               6.0%     500    50.0%        30"
        "    4.2% to 8.4%    0.30      100.0%",
        "",
        "* Also met by a value that training never showed: a missing age.",
    ]


def test_the_frame_starts_with_its_fixed_columns():
    first = dict(list(table_of(loan_tree()).to_frame().row(0, named=True).items())[:9])
    assert list(first.items()) == [
        *[("rule", 1), ("conditions", "age <= 25"), ("prediction", "bad"), ("rows", 100)],
        *[("share", 0.1), ("rate_bad", 0.8), ("lift_bad", pytest.approx(4.0))],
        *[("rate_good", 0.2), ("lift_good", pytest.approx(0.25))],
    ]
    prices = table_of(price_tree()).to_frame()
    assert prices.columns[:7] == [
        "rule",
        "conditions",
        "prediction",
        "rows",
        "share",
        "mean",
        "std",
    ]
    assert prices.select("mean", "std").row(0) == pytest.approx((400 / 3, 10.0))


def test_a_holdout_repeats_the_figures_and_marks_a_rule():
    table = table_of(loan_tree(), HOLDOUT)
    frame = table.to_frame()
    assert frame["holdout_rows"].to_list() == [50, 100, 0, 200]
    assert frame["holdout_rate_bad"].to_list() == [0.4, 0.3, None, 0.05]
    assert frame["holdout_captured"].to_list() == pytest.approx([2 / 6, 5 / 6, 5 / 6, 1])
    marks = ["did not hold: lower", "held", "too few rows", "held"]
    assert frame["holdout_check"].to_list() == marks
    assert [row[-1] for row in reader.first_table(table.to_html())[0][1:]] == marks
    assert "nan" not in str(table)


def test_positive_ranks_by_another_class_and_keeps_the_numbers():
    frame = table_of(loan_tree(), positive="good").to_frame()
    assert frame["rule"].to_list() == [4, 3, 2, 1]
    assert frame["captured"][0] == pytest.approx(470 / 800)


def test_with_many_classes_rules_are_grouped_and_speak_of_their_own_prediction():
    leaves = counts(1, 1, 8), counts(6, 1, 3), counts(9, 0, 1), counts(4, 16, 0)
    table = table_of(four_rules(Target("kind", ("a", "b", "c")), *leaves))
    heading, *rows = reader.first_table(table.to_html())[0]
    rate, captured = heading.index("Rate of prediction"), heading.index("Captured")
    assert [(row[2], row[rate], row[captured]) for row in rows] == [
        *[("kind = c", "80.0%", "66.7%"), ("kind = b", "80.0%", "88.9%")],
        *[("kind = a", "90.0%", "45.0%"), ("kind = a", "60.0%", "75.0%")],
    ]


def test_lift_is_left_out_when_a_mean_is_negative():
    assert "Lift" in str(table_of(price_tree()))
    assert "Lift" not in str(table_of(price_tree(lowest=-30.0)))


def test_display_names_and_units():
    names, units = {"age": "Age of client", "status": "Outcome"}, {"age": "years"}
    table = table_of(loan_tree(), names=names, units=units)
    assert (
        table.to_frame()["conditions"][2] == "25 years < Age of client <= 40 years and income > 900"
    )
    assert str(table).startswith("4 rules for Outcome")
    assert table.notes == [
        "* Also met by a value that training never showed: a missing Age of client."
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"names": {"agee": "Age"}}, "Did you mean 'age'"),
        ({"names": {"age": "income"}}, "both 'age' and 'income'"),
        ({"units": {"age": 5}}, r"units\['age'\] is 5"),
        ({"names": ["Age"]}, "must be a dict"),
        ({"positive": "Bad"}, "Did you mean 'bad'"),
    ],
)
def test_bad_options_name_their_cause(options, message):
    with pytest.raises(ParameterError, match=message):
        table_of(loan_tree(), **options)


def test_the_decision_table_has_a_column_for_each_feature():
    assert table_of(loan_tree()).to_decision_table().to_dict(as_series=False) == {
        "rule": [1, 2, 3, 4],
        "age": ["<= 25", "> 25 and <= 40", "> 25 and <= 40", "> 40 or missing"],
        "income": ["(any)", "<= 900 or missing", "> 900", "(any)"],
        "prediction": ["bad", "good", "good", "good"],
    }
    clashing = table_of(loan_tree(), names={"age": "rule", "income": "rule_"}).to_decision_table()
    assert clashing.columns == ["rule__", "rule", "rule_", "prediction"]


def every_form(tree, folder):
    table = table_of(tree)
    table.to_excel(folder / "rules.xlsx")
    book = openpyxl.load_workbook(folder / "rules.xlsx")
    cells = " ".join(str(cell) for sheet in book for row in sheet.values for cell in row)
    texts = [str(table), table.to_markdown(), table.to_csv(), table.to_html(), table._repr_html_()]
    return [*texts, cells, outline_text(outline(View(tree)))]


def test_every_form_shows_edits_and_weights(tmp_path):
    tree = edited(loan_tree(), 2, "bad", "Too young")
    tree = replace(tree, target=replace(tree.target, weighted=True))
    for text in every_form(tree, tmp_path):
        assert "Too young" in text and "Rule 2 was reviewed." in text
        assert "Rates use the sample weights" in text
    frame = table_of(tree).to_frame()
    assert frame.select("prediction", "overridden", "rate_bad").row(1) == ("bad", True, 0.3)


def test_a_whole_number_may_override_a_mean():
    frame = table_of(edited(price_tree(), 1, 100)).to_frame()
    assert frame["prediction"].to_list() == [100.0, 50.0, 20.0, 10.0]


def test_scores_follow_the_decisions():
    def found(tree, holdout):
        view = View(tree)
        scores = summary.scores(Scorecard(view, view.measured(holdout)))
        return {score.name: score.values for score in scores}

    loans = found(edited(loan_tree(), 2, "bad"), HOLDOUT)
    assert loans["Accuracy"] == pytest.approx([780 / 1000, 240 / 350])
    assert loans["AUC"][1] == pytest.approx((20 * 275 + 30 * 225 + 10 * 95) / (60 * 290))
    prices = found(price_tree(), measured(*[amounts(0, 0.0, 0.0)] * 3, amounts(10, 13.0, 16.0)))
    assert prices["Root mean squared error"] == pytest.approx([14.4**0.5, 5.0])
    assert prices["R²"][1] == pytest.approx(1 - 25 / 16)


def test_markdown_renders_to_the_same_text_as_the_page():
    table = table_of(odd_tree((*ODD_TEXTS, "`a` [b](c) ~~d~~ &amp; \\", "snake_case <= 1")))
    cells, notes = reader.first_table(table.to_html())
    one_line = [[cell.replace("\n", " ") for cell in row] for row in cells]
    assert reader.first_table(reader.rendered(table.to_markdown()))[0] == one_line
    assert reader.first_table(reader.rendered(table.to_markdown()))[1] in notes
    assert "$x$" not in table.to_markdown()


def test_csv_text_cannot_run_as_a_formula(tmp_path, libreoffice):
    table = table_of(odd_tree(("=1+1", "+2", "-a", "@b", "收入")))
    table.to_csv(tmp_path / "rules.csv")
    assert (tmp_path / "rules.csv").read_bytes().decode() == "\ufeff" + table.to_csv()
    assert pl.read_csv(tmp_path / "rules.csv").columns == table.to_frame().columns
    predictions = {row["prediction"] for row in csv.DictReader(io.StringIO(table.to_csv()))}
    assert predictions == {"'=1+1", "'+2", "'-a", "'@b", "收入"}
    [opened] = libreoffice("xlsx", tmp_path / "rules.csv")
    assert "f" not in {c.data_type for row in openpyxl.load_workbook(opened).active for c in row}


@pytest.mark.parametrize("name", EXTREMES)
def test_extreme_trees_export_every_rule(name, tmp_path):
    tree = EXTREMES[name]()
    text, _, as_csv, page, _, _, indented = every_form(tree, tmp_path)
    expected = reader.from_csv(as_csv)
    assert set(expected) == set(tree.leaves) == set(read_review(tmp_path / "rules.xlsx", tree))
    for form in (reader.from_text(text), reader.from_html(page)):
        assert all(form[rule][0] == words for rule, (words, _) in expected.items())
    assert indented.count("→ Rule ") == len(tree.leaves)


def test_output_grows_in_step_with_the_rules():
    small, large = (len(table_of(bushy(leaves)).to_html()) for leaves in (1_000, 2_000))
    assert large < 2.3 * small


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(FileNotFoundError, match="folder does not exist"):
        table_of(loan_tree()).to_markdown(tmp_path / "absent" / "rules.md")


def test_reports_import_no_heavy_library_until_it_is_used():
    heavy = {"jinja2", "matplotlib", "openpyxl", "tabulate", "xlsxwriter"}
    script = "import sys, frametree.estimators.reporting; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
    assert "frametree.reports.rules.rule_table" in loaded.split()
    assert not heavy.intersection(loaded.split())
