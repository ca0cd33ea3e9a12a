import zipfile
from dataclasses import replace

import openpyxl
import pytest

from frametree.errors import ReviewError
from frametree.reports.workbook.metadata import MOST_UNPACKED_BYTES
from frametree.reports.workbook.review import Review, read_review
from frametree.tree.splits import Threshold
from frametree.tree.target import Target
from frametree.tree.words.rewording import reworded

from .trees import ODD_TEXTS, counts, edited, four_rules, loan_tree, odd_tree, price_tree, table_of

BLANK = Review(None, "")
FILLED = {"D3": "bad", "E3": "Too young", "E5": "Fine"}
EXPECTED = {1: BLANK, 2: Review("bad", "Too young"), 3: BLANK, 4: Review(None, "Fine")}


@pytest.fixture
def filled(tmp_path):
    """Exports a tree, types into the Rules sheet, changes it further, and returns the path."""

    def fill(tree, cells=FILLED, change=None, name="rules", **options):
        path = tmp_path / f"{name}.xlsx"
        table_of(tree, **options).to_excel(path)
        book = openpyxl.load_workbook(path)
        for cell, value in cells.items():
            book["Rules"][cell] = value
        if change:
            change(book["Rules"])
        book.save(path)
        return path

    return fill


def rewritten(transform):
    def change(sheet):
        rows = transform([list(row) for row in sheet.values])
        sheet.delete_rows(1, sheet.max_row)
        for row in rows:
            sheet.append(row)

    return change


def each_text(transform):
    return rewritten(
        lambda rows: [[transform(c) if isinstance(c, str) else c for c in r] for r in rows]
    )


def filtered(sheet):
    sheet.row_dimensions[3].hidden = True


def renamed(sheet):
    sheet.title = "Final"


def copied_alone(sheet):
    for other in sheet.parent.worksheets:
        if other is not sheet:
            sheet.parent.remove(other)


def worked_on_a_copy(sheet):
    sheet.parent.copy_worksheet(sheet)
    for cell in FILLED:
        sheet[cell] = None


HABITS = {
    "as it is": None,
    "sorted": rewritten(lambda rows: [rows[0], *rows[:0:-1]]),
    "filtered": filtered,
    "title rows": rewritten(lambda rows: [["Rule review"], ["Decision", "by Friday"], [], *rows]),
    "empty rows": rewritten(lambda rows: [each for row in rows for each in (row, [], [" "] * 5)]),
    "extra columns": rewritten(
        lambda rows: [[None, "Owner", *row[:3], 7, *row[3:]] for row in rows]
    ),
    "columns reversed": rewritten(lambda rows: [row[::-1] for row in rows]),
    "repeated headings": rewritten(lambda rows: [*rows[:3], rows[0], *rows[3:]]),
    "footer": rewritten(lambda rows: [*rows, ["Total", *[None] * 4, 1000], [4], ["Signed", "JK"]]),
    "stray spaces": each_text(lambda text: f" {text}\xa0 "),
    "no-break spaces": each_text(lambda text: text.replace(" ", "\xa0")),
    "one line": each_text(lambda text: text.replace("\n", " ")),
    "numbers as text": rewritten(lambda rows: [[c and str(c) for c in row] for row in rows]),
    "renamed": renamed,
    "copied alone": copied_alone,
    "worked on a copy": worked_on_a_copy,
}


@pytest.mark.parametrize("habit", HABITS)
def test_a_rearranged_workbook_gives_the_same_review(filled, habit):
    assert read_review(filled(loan_tree(), change=HABITS[habit]), loan_tree()) == EXPECTED


def test_letter_case_does_not_matter(filled):
    reviews = read_review(filled(loan_tree(), change=each_text(str.upper)), loan_tree())
    assert reviews[2] == Review("bad", "TOO YOUNG")


def test_display_names_and_units_are_remembered(filled):
    path = filled(
        loan_tree(), names={"age": "Âge du client"}, units={"income": "€"}, positive="bad"
    )
    assert read_review(path, loan_tree()) == EXPECTED


def test_a_deleted_row_is_left_out(filled):
    path = filled(loan_tree(), change=lambda sheet: sheet.delete_rows(2))
    assert set(read_review(path, loan_tree())) == {2, 3, 4}


def test_a_merged_decision_holds_for_every_rule_beside_it(filled):
    path = filled(loan_tree(), change=lambda sheet: sheet.merge_cells("D3:D4"))
    decisions = [review.decision for review in read_review(path, loan_tree()).values()]
    assert decisions == [None, "bad", "bad", None]


def test_other_counts_and_decisions_are_still_the_same_tree(filled):
    recounted = four_rules(loan_tree().target, *(counts(hits, 50) for hits in (9, 8, 7, 6)))
    assert read_review(filled(loan_tree()), edited(recounted, 1, "good")) == EXPECTED


@pytest.mark.parametrize(
    ("classes", "typed", "meant"),
    [
        ((False, True), True, True),
        ((False, True), " false ", False),
        ((False, True), 0, False),
        ((0, 1), 0, 0),
        ((0, 1), "1.0", 1),
        ((1.0, 2.5), 1, 1.0),
        ((2**53, 2**53 + 1), str(2**53 + 1), 2**53 + 1),
        (("Bad", "bad"), "bad ", "bad"),
        (("Bad", "bad"), "Bad", "Bad"),
        (("bad", "good"), "ｂａｄ", "bad"),
        (("01", "1"), "01", "01"),
        (("01", "02"), 2, "02"),
        (("false", "true"), True, "true"),
        (("", "a"), '""', ""),
        ((" a", "a"), '" a"', " a"),
        (("=1+1", "a"), "=1+1", "=1+1"),
    ],
)
def test_a_decision_becomes_the_class_with_its_own_type(filled, classes, typed, meant):
    tree = loan_tree(classes)
    decision = read_review(filled(tree, {"D2": typed}), tree)[1].decision
    assert (decision, type(decision)) == (meant, type(meant))


@pytest.mark.parametrize(("typed", "meant"), [(0, 0.0), (12.345, 12.345), (" -7.5 ", -7.5)])
def test_a_regression_decision_is_a_float(filled, typed, meant):
    assert read_review(filled(price_tree(), {"D2": typed}), price_tree())[1] == Review(meant, "")


@pytest.mark.parametrize(
    ("tree", "cells", "message"),
    [
        (loan_tree(), {"D3": "maybe"}, "Cell D3 of sheet 'Rules' has 'maybe'.*'bad', 'good'"),
        (loan_tree(), {"D3": "=C2"}, "Cell D3 .* not a possible decision"),
        (loan_tree(("Bad", "bad")), {"D3": "BAD"}, "Cell D3 .* could mean any of 'Bad', 'bad'"),
        (loan_tree(("01", "1")), {"D3": 1}, "Cell D3 .* could mean any of"),
        (loan_tree(), {"A4": 2}, "Cell A4 .* repeats rule 2. Cell A3"),
        (loan_tree(), {"A4": 9}, "Cell A4 .* has 9, which is not the number of a rule"),
        (loan_tree(), {"A4": 2.5}, "Cell A4 .* has 2.5"),
        (loan_tree(), {"D9": "bad"}, "Cell A9 .* has nothing"),
        (loan_tree(), {"B2": "age <= 30"}, "Cell B2 .* rule 1 is 'age <= 25'. Conditions cannot"),
        (loan_tree(), {"C3": "bad"}, "Cell C3 .* exported as 'good'.* Decision column"),
        (loan_tree(), {"N1": "decision"}, "'Decision' in D1 and N1"),
        (loan_tree(), {"D1": "Verdict"}, "no heading 'Decision'"),
        (loan_tree(), {"D1": None, "E1": None}, "has no rules under the headings"),
        (loan_tree(), {"A200000": "end"}, "at most 100,000"),
        (price_tree(), {"C3": 51}, "Cell C3 .* exported as 50.0"),
        (price_tree(), {"D3": "1,250"}, "Cell D3 .* not clearly a number"),
        (price_tree(), {"D3": "1.250"}, "Cell D3 .* not clearly a number"),
        (price_tree(), {"D3": "nan"}, "Cell D3 .* not clearly a number"),
    ],
)
def test_a_mistake_is_named_by_its_cell(filled, tree, cells, message):
    with pytest.raises(ReviewError, match=message):
        read_review(filled(tree, cells), tree)


def test_two_sheets_that_disagree_are_refused(filled):
    def disagree(sheet):
        sheet.parent.copy_worksheet(sheet)["D3"] = "good"

    with pytest.raises(ReviewError, match="'Rules', 'Rules Copy' hold different reviews"):
        read_review(filled(loan_tree(), change=disagree), loan_tree())


def test_another_trees_workbook_is_refused(filled):
    def with_root(split):
        root, *rest = loan_tree().nodes
        return replace(loan_tree(), nodes=(replace(root, split=split), *rest))

    moved, other_missing = (
        with_root(Threshold("age", 45, False)),
        with_root(Threshold("age", 40, True)),
    )
    other_target = replace(loan_tree(), target=Target("fraud", ("bad", "good")))
    for other in (moved, other_missing, other_target):
        with pytest.raises(ReviewError, match="exported from another tree"):
            read_review(filled(other), loan_tree())
    with pytest.raises(ReviewError, match=r"Cell B3 .* from another tree"):
        read_review(filled(moved, change=copied_alone), loan_tree())


def test_a_file_that_is_no_workbook_or_too_large_is_refused(filled):
    path = filled(loan_tree())
    whole = path.read_bytes()
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("xl/media/image1.bmp", bytes(MOST_UNPACKED_BYTES))
    with pytest.raises(ReviewError, match="over 100 MB"):
        read_review(path, loan_tree())
    for content in (b"", b"Rule,Decision\n1,bad\n", whole[: len(whole) // 2]):
        path.write_bytes(content)
        with pytest.raises(ReviewError, match=r"not an \.xlsx file"):
            read_review(path, loan_tree())


def test_libreoffice_changes_no_review(filled, libreoffice):
    odd, price, flags = odd_tree(), edited(price_tree(), 2, 1 / 3), loan_tree((False, True))
    for rule, label in enumerate(ODD_TEXTS, start=1):
        odd = edited(odd, rule, label, f"{label}\nsecond line")
    table_of(odd).to_excel(odd_path := filled(odd, name="odd"))
    formulas = {"D3": "=C2", "D4": '=IF(H4>0.5,"bad","")'}
    paths = [filled(price, {}, name="price"), filled(flags, {"D2": False}, name="flags")]
    paths.append(filled(loan_tree(), formulas, name="formulas"))
    saved = libreoffice("xlsx", odd_path, *paths)
    reviews = list(map(read_review, saved, [odd, price, flags, loan_tree()]))
    assert list(reviews[0].values())[:-1] == [Review(t, f"{t}\nsecond line") for t in ODD_TEXTS]
    assert reviews[1][2].decision == 1 / 3
    assert reviews[2][1].decision is False
    assert [review.decision for review in reviews[3].values()] == [None, "bad", None, None]


def test_a_label_may_be_typed_without_the_targets_name(filled):
    tree = reworded(loan_tree((0, 1)), labels={"status": {0: "no", 1: "yes"}})
    assert read_review(filled(tree, {"D2": "No"}), tree)[1].decision == 0
