"""Conditions and classes in the words of the data, and in a user's own."""

from datetime import datetime, timedelta

import numpy as np
import openpyxl
import polars as pl
import pytest

import frametree
from frametree import FrameTreeClassifier, FrameTreeRegressor, FrameTreeWarning, ParameterError

from . import reader


def fitted(values, classes, **parameters):
    """Each value 60 times, with one class in 9 of 10 of its rows."""
    rows = [
        (value, y if row % 10 else 1 - y)
        for value, y in zip(values, classes, strict=True)
        for row in range(60)
    ]
    return FrameTreeClassifier(**parameters).fit(pl.DataFrame(rows, ["x", "y"], orient="row"), "y")


def conditions(tree):
    return tree.rules().to_frame()["conditions"].to_list()


def assert_words_route(tree, values):
    form = reader.from_text(str(tree.rules()))
    found = [[n for n, said in form.items() if reader.meets(*said, {"x": x})] for x in values]
    assert found == [[rule] for rule in tree.apply(pl.DataFrame({"x": values})).tolist()]


def test_the_rest_of_a_few_categories_is_named():
    tree = fitted(["annual", "biennial", *["monthly"] * 3], [0, 0, 1, 1, 1])
    assert conditions(tree) == ["x is monthly*", "x is annual or biennial"]
    assert tree.rules().notes == [
        "* Also met by a value that training never showed: a missing x; "
        "any x other than annual, biennial or monthly."
    ]
    assert_words_route(tree, ["annual", "monthly", "weekly", None])


def test_the_rest_of_many_categories_is_not():
    states = [f"s{number}" for number in range(20)]
    tree = fitted(states, [1, 1, *[0] * 18])
    assert conditions(tree) == ["x is s0 or s1", "x is not s0 or s1*"]
    assert_words_route(tree, [*states, "new", None])


def test_a_rule_of_rare_categories_is_not_named_after_a_common_one():
    rows = pl.DataFrame({"x": [*["a"] * 100, *["b"] * 20, *map(str, range(200))]})
    with pytest.warns(FrameTreeWarning):  # The rare ones look like amounts.
        tree = FrameTreeClassifier().fit(rows, (rows["x"] == "a").to_numpy())
    assert conditions(tree) == ["x is a", "x is not a*"]


@pytest.mark.parametrize(
    ("values", "expected", "others"),
    [
        ([0, 0, 1], ["x is 1", "x is 0*"], [-1, 2]),
        ([0.0, 0.0, 1.0], ["x is 1", "x is 0*"], [-0.5, 0.2, 0.7]),
        ([36, 36, 60], ["x is 60", "x is 36*"], [12, 48, 50, 51, 72]),
        ([1, 2, 3], ["x is 3", "x <= 2*"], [0, 4]),
    ],
)
def test_few_numbers_are_named(values, expected, others):
    tree = fitted(values, [0, 0, 1])
    assert conditions(tree) == expected
    assert_words_route(tree, [*values, *others, None])


def test_a_stream_names_the_same_numbers():
    rows = pl.LazyFrame({"x": [36, 36, 60] * 50, "y": [0, 0, 1] * 50})
    assert conditions(FrameTreeClassifier().fit(rows, "y")) == ["x is 60", "x is 36*"]


def test_a_run_of_bands_is_named_by_its_ends():
    bands = [f"{low}-{low + 4}" for low in range(640, 740, 5)]
    tree = fitted(bands, [1] * 13 + [0] * 7, ordered={"x": bands})
    assert conditions(tree) == ["x is 640-644 to 700-704*", "x is 705-709 to 735-739"]
    assert_words_route(tree, [*bands, "710-712", None])


def test_many_flags_share_one_note():
    rng = np.random.default_rng(0)
    flags = pl.DataFrame({f"flag{n}": rng.integers(2, size=20_000) for n in range(11)})
    tree = FrameTreeClassifier().fit(flags, rng.random(20_000) < flags.to_numpy().mean(1) ** 2)
    [note] = [note for note in tree.rules().notes if "flag" in note]
    assert note.count("*") == 1 and "<" not in " ".join(conditions(tree))


def test_a_tiny_number_has_no_exponent():
    tree = fitted(np.linspace(1e-5, 3.1e-5, 6).tolist(), [0, 0, 0, 1, 1, 1])
    assert conditions(tree)[1].startswith("x <= 0.00002")


@pytest.mark.parametrize(
    ("unit", "scale", "expected"),
    [
        ("$", 1_000, "$25,000"),
        ("€", -0.1, "-€2.50"),
        ("%", 1, "25%"),
        ("km", 1_000, "25,000 km"),
        ("AD", 100, "2500 AD"),
    ],
)
def test_a_unit_stands_where_people_write_it(unit, scale, expected):
    values = [scale * value for value in (21, 22, 24, 26, 27, 28)]
    tree = fitted(values, [0, 0, 0, 1, 1, 1]).with_wording(units={"x": unit})
    assert f"x <= {expected}" in [words.removesuffix("*") for words in conditions(tree)]


@pytest.mark.parametrize("step", [timedelta(hours=1), timedelta(days=1)])
def test_a_cut_keeps_a_day_whole(step):
    march = datetime(2024, 3, 1)
    moments = [march + step * count for count in range(-4, 3)]
    tree = fitted(moments, [int(moment >= march) for moment in moments])
    assert conditions(tree) == ["x >= 2024-03-01", "x < 2024-03-01*"]
    tick = timedelta(microseconds=1)
    assert_words_route(tree, [march - timedelta(hours=12), march - tick, march, march + tick])


@pytest.mark.parametrize("classes", [(0, 1), (0.0, 1.0), (False, True), ("no", "yes")])
def test_a_class_that_says_nothing_alone_names_the_target(classes):
    rows = pl.DataFrame({"x": ["a", "a", "b"] * 40, "BAD": [classes[0], *classes] * 40})
    text = FrameTreeClassifier().fit(rows, "BAD").to_text()
    assert f"Rule 1: BAD = {str(classes[1]).removesuffix('.0')}  [" in text


def test_where_all_rules_predict_alike_the_rate_leads():
    rows = pl.DataFrame(
        {"x": ["a", "b"] * 1_000, "fate": (["alive"] * 9 + ["dead"]) * 200},
    )
    tree = FrameTreeClassifier().fit(rows, "fate")
    assert "Rule 1: 20.0% dead  [1,000 rows]" in tree.to_text()
    headings, first, _ = reader.first_table(tree.rules()._repr_html_())[0]
    assert (headings[2], first[2]) == ("Rate of dead", "20.0%")


WORDS = {
    "title": "Card fraud",
    "names": {"x": "Cardholder", "y": "Outcome"},
    "labels": {"x": {0: "a man", 1: "a woman"}, "y": {1: "defaulted", 0: "repaid"}},
}


def test_a_users_words_reach_every_report_and_the_model_file(tmp_path):
    plain = fitted([0, 0, 1], [0, 0, 1])
    plain.with_wording(**WORDS).save(tmp_path / "tree.json")
    tree = frametree.load(tmp_path / "tree.json")
    rules = tree.rules()
    rules.to_excel(tmp_path / "rules.xlsx")
    book = openpyxl.load_workbook(tmp_path / "rules.xlsx")
    cells = " ".join(str(cell) for sheet in book for row in sheet.values for cell in row)
    picture = " ".join(text.get_text() for text in tree.plot().axes[0].texts).replace("\n", " ")
    texts = [str(rules), rules.to_html(), rules.to_markdown(), tree.to_text(), str(tree.policy())]
    for text in [*texts, cells, picture]:
        assert "Card fraud" in text and "Cardholder is a woman" in text and "defaulted" in text
    assert "Cardholder is a woman" in tree.to_sql("duckdb", output="reason")
    assert tree.to_sql("duckdb") == plain.to_sql("duckdb")
    assert tree.predict(pl.DataFrame({"x": [1]})).tolist() == [1]
    assert "Card" not in plain.to_text()


def test_later_words_are_added_to_earlier_ones():
    tree = fitted([0, 0, 1], [0, 0, 1]).with_wording(**WORDS).with_wording(labels={"x": {1: "she"}})
    assert conditions(tree) == ["Cardholder is she", "Cardholder is a man*"]
    assert tree.rules(names={"x": "Sex"}).to_frame()["conditions"][0] == "Sex is she"


def test_a_decision_may_be_typed_as_its_label_or_its_value(tmp_path):
    rows = pl.DataFrame({"x": [0, 0, 1] * 40, "y": [0, 0, 1] * 40})
    tree = FrameTreeClassifier().fit(rows, "y").with_wording(**WORDS)
    tree.rules().to_excel(tmp_path / "rules.xlsx")
    book = openpyxl.load_workbook(tmp_path / "rules.xlsx")
    book["Rules"]["D2"], book["Rules"]["D3"] = "Repaid", 1
    book.save(tmp_path / "rules.xlsx")
    reviewed = tree.edit(rows).read_review(tmp_path / "rules.xlsx").finish()
    assert reviewed.predict(rows.head(3)).tolist() == [1, 1, 0]


def test_a_mean_is_shown_with_its_unit():
    rows = pl.DataFrame({"x": ["a", "b"] * 40, "price": [1_000.0, 25_000.0] * 40})
    tree = FrameTreeRegressor().fit(rows, "price").with_wording(units={"price": "$"})
    assert "Rule 1: $25,000" in tree.to_text()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ({"title": ""}, "title is ''"),
        ({"labels": {"z": {}}}, "not a column of this tree"),
        ({"labels": {"y": {2: "lost"}}}, "2 is not a class of 'y'"),
        ({"labels": {"y": {0: "same", 1: "same"}}}, "both 0 and 1 as 'same'"),
        ({"labels": {"x": {"a": "b"}}}, "both 'a' and 'b' as 'b'"),
        ({"labels": {"x": {1: "one"}}}, "the column is text"),
        ({"labels": {"x": ["a"]}}, "must be a dict from value to text"),
    ],
)
def test_words_that_would_mislead_are_refused(words, message):
    with pytest.raises(ParameterError, match=message):
        fitted(["a", "b"], [0, 1]).with_wording(**words)


def test_labels_that_could_never_be_shown_warn():
    with pytest.warns(FrameTreeWarning, match="none of that column's values: 'a', 'b'"):
        fitted(["a", "b"], [0, 1]).with_wording(labels={"x": {"A": "first"}})


def test_an_edit_is_noted_in_the_users_words():
    rows = pl.DataFrame({"x": [0, 0, 1] * 40, "y": [0, 0, 1] * 40})
    tree = FrameTreeClassifier().fit(rows, "y").with_wording(**WORDS)
    edited = tree.edit(rows).set_prediction(1, 0).finish()
    assert "Edited: Rule 1 predicts repaid, not defaulted." in edited.rules().notes


@pytest.mark.parametrize(
    ("classes", "shown"),
    [
        (["A", "B", "F"], ["y = A", "y = B", "y = F"]),
        (["L", "M", "XL"], ["y = L", "y = M", "y = XL"]),
        (["high", "low", "mid"], ["high", "low", "mid"]),
    ],
)
def test_the_classes_of_one_target_are_worded_alike(classes, shown):
    rows = pl.DataFrame({"x": [0, 1, 2] * 40, "z": [0, 0, 0, 1, 1, 1] * 20, "y": classes * 40})
    lines = str(FrameTreeClassifier().fit(rows, "y").policy()).splitlines()
    decided = [line.split("  ")[0] for line in lines if "  if " in line or "  otherwise" in line]
    assert sorted(decided) == shown


def test_a_comparison_names_flags_and_uses_their_labels():
    rows = pl.DataFrame({"female": [0, 1] * 80, "term": [36, 36, 60, 60] * 40})
    old = FrameTreeClassifier().fit(rows.with_columns(y=pl.col("female") == 1), "y")
    rows = rows.with_columns(y=pl.col("term") == 60)
    new = FrameTreeClassifier().fit(rows, "y")
    swaps = old.with_wording(labels={"female": {0: "no", 1: "yes"}}).compare(new, rows)
    assert {words.replace("*", "") for words in swaps.groups["conditions"]} == {
        "female is no and term is 60",
        "female is yes and term is 36",
    }
    assert "Any other term counts as 36" in " ".join(str(swaps).split())
