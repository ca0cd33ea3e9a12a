"""Editing by hand. Every figure is checked against what `apply` gives afterwards."""

from collections import Counter
from datetime import date

import numpy as np
import openpyxl
import polars as pl
import pytest

import frametree
from frametree import FrameTreeClassifier, FrameTreeError, FrameTreeRegressor
from frametree.tree.privacy import without_untested_values
from tests.learning import oracle
from tests.tables import assert_figures_are_real, classes, numbers, quietly

# Rules 1 to 4 are the ages up to 30, 50, 70 and above. Nothing else matters.
_AGES = pl.int_range(pl.len()) % 80 + 11
FRAME = classes(rows=4_000).with_columns(age=_AGES, day=(_AGES % 9).cast(pl.Date))
FRAME = FRAME.with_columns(
    y=pl.when(
        pl.int_range(pl.len()) // 80 % 10 < pl.Series([9, 6, 3, 1])[(FRAME["age"] - 11) // 20]
    )
    .then(pl.lit("bad"))
    .otherwise(pl.lit("good"))
)


@pytest.fixture(scope="module")
def tree():
    return FrameTreeClassifier(cuts={"age": [30, 50, 70]}, max_depth=2).fit(FRAME, "y")


def words(estimator):
    return dict(estimator.rules().to_frame().select("rule", "conditions").rows())


def finished(draft, before, frame=FRAME, weight=None):
    after, changes = draft.finish(), draft.changes()
    assert_figures_are_real(after, frame, weight)
    was, now = before.apply(frame), after.apply(frame)
    changed = (
        ~np.isclose(before.predict(frame), after.predict(frame), rtol=1e-9)
        if before._numeric
        else before.predict(frame) != after.predict(frame)
    )
    assert (changes.rows_moved, changes.rows_changed) == ((was != now).sum(), changed.sum())
    moves = Counter(zip(was[(was != now) | changed], now[(was != now) | changed], strict=True))
    assert {row[:2]: row[2] for row in changes.moves.rows()} == moves
    scores = tuple(each.score(frame, "y", weight) for each in (before, after))
    assert changes.to_frame().row(0)[1:3] == pytest.approx(scores)
    assert (frame.select(after.to_expr()).to_series().to_numpy() == after.predict(frame)).all()
    return after


def test_an_override_changes_the_decision_and_not_the_rates(tree):
    edited = finished(tree.edit(FRAME).set_prediction(2, "good"), tree)
    assert edited.rules().to_frame()["prediction"].to_list() == ["bad", "good", "good", "good"]
    assert (edited.predict_proba(FRAME) == tree.predict_proba(FRAME)).all()
    assert tree.rules().to_frame()["prediction"][1] == "bad"


def test_merged_rules_keep_the_lowest_number(tree):
    edited = finished(tree.edit(FRAME).merge(2, 1), tree)
    assert words(edited) == {1: "age <= 50", 3: "50 < age <= 70", 4: "age > 70*"}
    assert words(finished(tree.edit(FRAME).merge(1, 2, 3, 4), tree)) == {1: "all rows"}


def test_every_rule_that_shares_a_threshold_follows_it(tree):
    edited = finished(tree.edit(FRAME).move(2, "age", 55, old=50).move(1, "age", 25.5), tree)
    assert words(edited) == {
        1: "age <= 25",
        2: "25 < age <= 55",
        3: "55 < age <= 70",
        4: "age > 70*",
    }


@pytest.mark.parametrize(
    ("column", "at", "said"),
    [
        ("noise", 0.5, "noise <= 0.5"),
        ("income", 20_000, "income <= 20000"),
        ("day", date(1970, 1, 4), "day <= 1970-01-04"),
        ("region", "east", "region is east"),
        ("region", ["west", "east"], "region is east or west"),
        ("owner", False, "owner is false"),
        ("owner", True, "owner is"),
        *((column, None, column) for column in ("income", "region", "owner", "day")),
    ],
)
def test_a_forced_split_gets_the_next_number(tree, column, at, said):
    edited = words(finished(tree.edit(FRAME).split(4, column, at), tree))
    assert said in edited[4]
    assert column in edited[5]
    assert [edited[rule] for rule in (1, 2, 3)] == [words(tree)[rule] for rule in (1, 2, 3)]


def test_a_split_with_no_threshold_takes_the_best_one():
    frame = classes(rows=500)
    stump = FrameTreeClassifier.cart(max_depth=1).fit(frame, "y")
    rows = stump.apply(frame) == 2
    by_row = oracle.amounts(frame["y"].to_numpy(), np.ones(500), "gini")
    for column in ("income", "shop"):
        reached = stump.edit(frame).split(2, column).finish().apply(frame)
        after = sum(oracle.mass(by_row[reached == rule].sum(axis=0), "gini") for rule in (2, 3))
        best = oracle.least_mass([frame[column].filter(rows)], by_row[rows], "gini", 1)
        assert after == pytest.approx(best)


def test_missing_values_join_the_side_that_they_resemble():
    for label in (0, 1):
        frame = pl.DataFrame({"x": [1, 2, None] * 60, "y": [0, 1, label] * 60})
        root = quietly(FrameTreeClassifier(min_gain=1), frame, "y")
        assert root.edit(frame).split(1, "x", 1).finish().score(frame, "y") == 1


def test_one_ordered_category_stands_for_all_up_to_it():
    tree = FrameTreeClassifier(max_depth=1, ordered={"shop": list("fedcba")}).fit(FRAME, "y")
    assert "shop is f, e or d" in words(tree.edit(FRAME).split(1, "shop", "d").finish())[1]


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda d: d.set_prediction(9, "bad"), "no rule 9"),
        (lambda d: d.set_prediction("1", "bad"), "no rule '1'"),
        (lambda d: d.set_prediction(1, "Bad"), "Did you mean 'bad'"),
        (lambda d: d.merge(1), "two or more"),
        (lambda d: d.merge([1, 2]), r"merge\(3, 4\)"),
        (lambda d: d.merge(2, 3), "without 1, 4"),
        (lambda d: d.split(1, "agee"), "Did you mean 'age'"),
        (lambda d: d.split(1, "age", 60), "on one side"),
        (lambda d: d.split(1, "age"), "none of its cuts="),
        (lambda d: d.split([1], "age"), "no rule"),
        (lambda d: d.split(1, "age", "young"), "cannot be a threshold"),
        (lambda d: d.split(1, "age", 10**50), "on one side|cannot be a threshold"),
        (lambda d: d.split(1, "region", 7), "cannot be a category"),
        (lambda d: d.split(1, "y"), "is the target"),
        (lambda d: d.split(1, "age", 20, missing="up"), "not a side"),
        (lambda d: d.split(1, "region", []), "at= is empty"),
        (lambda d: d.move(2, "age", 40), "30 and 50.*old="),
        (lambda d: d.move(1, "income", 5), "no threshold on 'income'"),
        (lambda d: d.move(1, "age", 60), "No row would meet rule 2"),
    ],
)
def test_an_edit_that_fails_changes_nothing(tree, edit, message):
    draft = tree.edit(FRAME).set_prediction(4, "bad")
    before = draft.finish()._tree()
    with pytest.raises(FrameTreeError, match=message):
        edit(draft)
    assert draft.finish()._tree() == before
    assert max(words(draft.split(1, "owner").finish())) == 5


def test_a_saved_model_keeps_edits_comments_and_numbers(tree, tmp_path):
    path = tmp_path / "rules.xlsx"
    tree.rules().to_excel(path)
    book = openpyxl.load_workbook(path)
    headings = [cell.value for cell in book["Rules"][1]]
    book["Rules"].cell(3, headings.index("Decision") + 1, "good")
    book["Rules"].cell(3, headings.index("Comment") + 1, "Agreed in March")
    book.save(path)
    edited = finished(tree.edit(FRAME).read_review(path).merge(3, 4).split(1, "shop", "a"), tree)
    edited.save(tmp_path / "tree.json")
    loaded = frametree.load(tmp_path / "tree.json")
    assert loaded._tree() == without_untested_values(edited._tree())
    assert sorted(words(loaded)) == [1, 2, 3, 5]
    assert "Agreed in March" in loaded.rules().to_html()
    assert set(loaded.predict(FRAME.filter(age=40))) == {"good"}
    assert sorted(words(loaded.prune(3))) == [1, 2, 3]


def test_figures_are_counted_on_the_rows_given(tree):
    later = FRAME.tail(900).with_columns(age=pl.when(pl.col("noise") < 1.5).then("age"))
    edited = finished(tree.edit(later), tree, later)
    assert sum("or missing" in text for text in words(edited).values()) == 1
    with pytest.raises(FrameTreeError, match="No row would meet rule 4"):
        tree.edit(FRAME.filter(pl.col("age") <= 70))


def test_a_weighted_tree_is_edited_with_its_weights():
    frame = numbers().with_columns(w=1.0 + pl.col("age") % 5)
    tree = FrameTreeRegressor(max_depth=2).fit(frame, "y", "w")
    edited = finished(tree.edit(frame).split(1, "shop").set_prediction(2, 0), tree, frame, "w")
    assert set(edited.predict(frame)[edited.apply(frame) == 2]) == {0.0}
    with pytest.raises(FrameTreeError, match="sample weights"):
        tree.edit(frame.drop("w"))


@pytest.mark.parametrize("seed", range(6))
def test_a_run_of_random_edits_keeps_every_figure_true(seed, tmp_path):
    rng = np.random.default_rng(seed)
    kind, table = [(FrameTreeClassifier, classes), (FrameTreeRegressor, numbers)][seed % 2]
    frame = table(seed, 1_000)
    tree = kind(categorical_features=["age"] * (seed > 3)).fit(frame, "y")
    draft = tree.edit(frame.to_pandas())
    for _ in range(8):
        nodes = [node for node, _ in oracle.walk(oracle.nested(draft.finish()))]
        rules = oracle.rules_below(nodes[rng.integers(1, len(nodes))])
        try:
            if len(rules) > 1:
                draft.merge(*rules)
            elif rng.random() < 0.7:
                draft.split(rules[0], str(rng.choice(frame.columns[:-1])))
            else:
                draft.move(rules[0], "income", int(rng.integers(15_000, 30_000)))
        except FrameTreeError:
            continue
    edited = finished(draft, tree, frame)
    edited.save(tmp_path / "tree.json")
    loaded = frametree.load(tmp_path / "tree.json")._tree()
    assert loaded == without_untested_values(edited._tree()) != tree._tree()
