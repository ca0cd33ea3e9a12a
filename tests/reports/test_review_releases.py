"""A workbook reads back whichever release wrote it, and whatever its texts hold."""

from pathlib import Path

import openpyxl
import polars as pl
import pytest

import frametree
from frametree import FrameTreeClassifier, FrameTreeError
from frametree.tree.words.wording import Wording

# The workbooks were exported from these models by the release of their version, and then filled in.
FIXTURES = Path(__file__).parents[1] / "fixtures"
LOANS = pl.read_parquet(FIXTURES / "v1_loans.parquet")


@pytest.fixture(scope="module")
def released():
    return frametree.load(FIXTURES / "v1_edited.json")


def changed(source, destination, cells=(), alone=False):
    book = openpyxl.load_workbook(source)
    for cell, value in cells:
        book["Rules"][cell] = value
    for other in set(book.sheetnames) - {"Rules"} if alone else ():
        del book[other]
    book.save(destination)
    return destination


def by_rule(estimator, column):
    return dict(estimator.rules().to_frame().select("rule", column).drop_nulls().rows())


@pytest.mark.parametrize("rows", [LOANS, LOANS.drop_nulls()], ids=["training", "none missing"])
@pytest.mark.parametrize(
    ("name", "alone"), [("v1_named", False), ("v1_plain", False), ("v1_plain", True)]
)
def test_a_released_workbook_reads_back(released, rows, name, alone, tmp_path):
    path = changed(FIXTURES / f"{name}.xlsx", tmp_path / "rules.xlsx", alone=alone)
    reviewed = released.edit(rows).read_review(path).finish()
    assert by_rule(reviewed, "comment") == {1: "These have a guarantor.", 8: "Check in June"}
    assert [by_rule(reviewed, "prediction")[rule] for rule in (1, 2)] == ["good", "bad"]


@pytest.mark.parametrize("alone", [False, True])
def test_a_version_2_workbook_of_actions_reads_back(alone, tmp_path):
    path = changed(FIXTURES / "v2_policy.xlsx", tmp_path / "rules.xlsx", alone=alone)
    reviewed = frametree.load(FIXTURES / "v2_policy.json").edit(LOANS).read_review(path).finish()
    assert by_rule(reviewed, "comment") == {1: "Ask for a guarantor"}
    assert [by_rule(reviewed, "action")[rule] for rule in (1, 2, 3)] == [
        "Refer",
        "Refer",
        "Approve",
    ]


def test_a_released_workbook_of_a_weighted_regressor_reads_back():
    draft = frametree.load(FIXTURES / "v1_weighted.json").edit(LOANS)
    reviewed = draft.read_review(FIXTURES / "v1_weighted.xlsx").finish()
    assert by_rule(reviewed, "prediction")[2] == 12.5
    assert by_rule(reviewed, "comment") == {2: "Agreed with finance"}


@pytest.mark.parametrize(("name", "alone"), [("v1_named", False), ("v1_plain", True)])
def test_an_edited_condition_in_a_released_workbook_is_refused(released, name, alone, tmp_path):
    typed = [("B2", "age <= 35 and records is true")]
    path = changed(FIXTURES / f"{name}.xlsx", tmp_path / "rules.xlsx", typed, alone)
    with pytest.raises(FrameTreeError, match="Cell B2"):
        released.edit(LOANS).read_review(path)


@pytest.mark.parametrize("alone", [False, True])
def test_a_workbook_outlives_the_wording_that_wrote_it(released, alone, tmp_path, monkeypatch):
    path = tmp_path / "rules.xlsx"
    with monkeypatch.context() as patch:
        words = Wording.rule
        patch.setattr(Wording, "rule", lambda *given, **named: f"If {words(*given, **named)}")
        released.rules(names={"age": "Years"}).to_excel(path)
    changed(path, path, [("E2", "Seen")], alone)
    assert by_rule(released.edit(LOANS).read_review(path).finish(), "comment") == {1: "Seen"}
    for cell in ("B3", "C3"):
        spoilt = changed(path, tmp_path / "spoilt.xlsx", [(cell, "bad")])
        with pytest.raises(FrameTreeError, match=f"Cell {cell}"):
            released.edit(LOANS).read_review(spoilt)


@pytest.mark.parametrize("text", ["a_x000D_b", "ax005F_b", "_x005F_x000D_", "_x0041_", "a\rb"])
def test_text_that_looks_like_a_spreadsheets_escape_reads_back(text, tmp_path):
    frame = pl.DataFrame(
        {"kind": [text, text, "z", "z"] * 50, "size": [1, 9] * 100, "y": [text, *"nnn"] * 50}
    )
    tree = FrameTreeClassifier().fit(frame, "y").edit(frame).set_prediction(2, text).finish()
    path = tmp_path / "rules.xlsx"
    tree.rules(names={"kind": f"Kind {text}"}, units={"size": text}).to_excel(path)
    for workbook in (path, changed(path, tmp_path / "saved again.xlsx")):
        read = tree.edit(frame).read_review(workbook).finish()
        assert read.rules().to_frame().equals(tree.rules().to_frame())
