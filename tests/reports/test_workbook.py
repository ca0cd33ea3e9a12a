import re
import subprocess

import openpyxl
import pytest

from frametree import FrameTreeClassifier
from frametree.errors import FrameTreeError, ParameterError
from frametree.reports.workbook.writing import MOST_RULES
from frametree.tree.model import EditKind

from .conftest import program
from .trees import (
    ODD_TEXTS,
    bushy,
    counts,
    edited,
    loan_tree,
    measured,
    odd_tree,
    price_tree,
    table_of,
)


def opened(tree, folder, **options):
    table_of(tree).to_excel(folder / "rules.xlsx", **options)
    return openpyxl.load_workbook(folder / "rules.xlsx")


def test_the_rules_sheet_is_ready_for_review(tmp_path):
    book = opened(edited(loan_tree(), 2, "bad", "Too young"), tmp_path)
    visible = [sheet.title for sheet in book if sheet.sheet_state == "visible"]
    assert visible == ["Policy", "Rules", "Summary", "Decision table", "SQL"]
    sheet = book["Rules"]
    headings, first, second, *_ = sheet.values
    assert headings[:10] == (
        *("Rule", "Conditions", "Prediction", "Decision", "Comment"),
        *("Rate of bad", "Rows", "Share", "Override", "Events"),
    )
    assert first[:8] == (1, "age <= 25", "bad", None, None, 0.8, 100, 0.1)
    assert second[2:5] == ("bad", "bad", "Too young")
    assert [sheet[cell].number_format for cell in ("G2", "F2", "M2")] == ["#,##0", "0.0%", "0.00"]
    assert (sheet.freeze_panes, sheet.auto_filter.ref) == ("C2", "A1:N5")
    assert sheet["B3"].alignment.wrap_text and sheet.row_dimensions[3].height >= 30
    assert [(str(f.sqref), f.rules[0].type) for f in sheet.conditional_formatting] == [
        ("F2:F5", "dataBar")
    ]
    assert (sheet.page_setup.orientation, sheet.print_title_rows) == ("landscape", "$1:$1")


def test_the_workbook_opens_on_the_policy(tmp_path):
    book = opened(loan_tree(), tmp_path)
    rows = [[cell for cell in row if cell is not None] for row in book.active.values]
    assert rows[:2] == [
        ["Policy for status"],
        ["4 rules, drawn from 1,000 rows. Of these, 20.0% were bad."],
    ]
    assert [1, "bad", "age <= 25", 100, 0.1, 0.8, "1"] in rows
    assert [2, "good", "otherwise", 900, 0.9, pytest.approx(120 / 900), "2-4"] in rows
    assert rows[-2] == ["How to review"]


def test_the_rules_have_totals_that_sorting_leaves_in_place(tmp_path):
    sheet = opened(loan_tree(), tmp_path)["Rules"]
    gap, totals = list(sheet.values)[5:7]
    assert not any(gap)
    assert totals[:9] == (None, "All rules", None, None, None, 0.2, 1_000, 1, 200)


def test_every_sheet_prints_legibly_on_a4(credit, tmp_path, libreoffice):
    tree = FrameTreeClassifier().fit(credit[::2], "Status", amounts=["Amount", "Price"])
    tree.decide({"Refer": 0.4}, "Approve").rules(credit[1::2]).to_excel(tmp_path / "rules.xlsx")
    [printed] = libreoffice("pdf", tmp_path / "rules.xlsx")
    command = [program("pdftohtml"), "-xml", "-zoom", "1", "-stdout", "-i", printed]
    layout = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert set(re.findall(r'<page .*?(?:width|height)="(\d+)"', layout)) <= {"595", "841"}
    assert min(map(int, re.findall(r'<fontspec .*?size="(\d+)"', layout))) >= 8


def test_the_holdout_is_brief_beside_the_rules_and_whole_on_its_own_sheet(tmp_path):
    holdout = measured(counts(20, 30), counts(30, 70), counts(0, 0), counts(10, 190))
    table_of(loan_tree(), holdout).to_excel(tmp_path / "rules.xlsx")
    book = openpyxl.load_workbook(tmp_path / "rules.xlsx")
    assert list(book["Rules"].values)[1][8:10] == (0.4, "did not hold: lower")
    assert [row[2] for row in book["Holdout"].values] == ["Holdout rows", 50, 100, 0, 200]


def test_the_drop_down_lists_every_class(tmp_path):
    tree = bushy(3, classes=100)
    book = opened(tree, tmp_path)
    [choices] = book["Rules"].data_validations.dataValidation
    name, cells = choices.formula1.split("!")
    assert (choices.type, str(choices.sqref)) == ("list", "D2:D4")
    assert tuple(cell.value for [cell] in book[name][cells]) == tree.target.classes


def test_a_regression_decision_is_a_number(tmp_path):
    sheet = opened(edited(price_tree(), 2, 55.5), tmp_path)["Rules"]
    assert sheet.data_validations.dataValidation[0].type == "decimal"
    assert (sheet["C3"].value, sheet["D3"].value) == (55.5, 55.5)


def test_names_stay_text(tmp_path):
    texts = (*ODD_TEXTS, "https://example.com", "{=A1}")
    book = opened(edited(odd_tree(texts), 1, comment="=SUM(A:A)"), tmp_path)
    cells = [cell for sheet in book for row in sheet for cell in row]
    assert not [cell for cell in cells if cell.data_type == "f" or cell.hyperlink]
    assert {cell.value for cell in book["Rules"]["C"][1:]} - {None} == set(texts)
    assert next(book["Decision table"].values)[1:-1] == texts


@pytest.mark.parametrize(
    ("dialect", "named", "column"), [(None, "duckdb", '"age"'), ("bigquery", "bigquery", "`age`")]
)
def test_the_sql_sheet_names_its_dialect(tmp_path, dialect, named, column):
    label, *lines = [
        line for [line] in opened(loan_tree(), tmp_path, dialect=dialect)["SQL"].values
    ]
    assert named in label.lower() and column in "".join(lines)


def test_a_dialect_that_nobody_chose_cannot_stop_the_export(tmp_path):
    tree = bushy(4, names=("age", "AGE"))
    assert opened(tree, tmp_path)["SQL"]["A3"].value.startswith("-- Not available.")
    with pytest.raises(FrameTreeError, match="AGE"):
        opened(tree, tmp_path, dialect="duckdb")


def test_a_note_longer_than_a_cell_is_spread_over_rows(tmp_path):
    long_edit = " ".join(map(str, range(10_000)))
    tree = loan_tree().with_edit(EditKind.SPLIT, 1, long_edit)
    notes = " ".join(row[0] or "" for row in opened(tree, tmp_path)["Summary"].values)
    assert long_edit in notes


def test_what_cannot_fit_is_refused_and_the_old_file_is_kept(tmp_path):
    path = tmp_path / "rules.xlsx"
    path.write_text("old")
    with pytest.raises(ParameterError, match="at most 20,000 rules"):
        table_of(bushy(MOST_RULES + 1)).to_excel(path)
    with pytest.raises(ParameterError, match="a spreadsheet cell holds 32,767"):
        table_of(edited(loan_tree(), 1, comment="x" * 40_000)).to_excel(path)
    with pytest.raises(ParameterError, match="snowflake"):
        table_of(loan_tree()).to_excel(path, dialect="snowflak")
    assert path.read_text() == "old"
