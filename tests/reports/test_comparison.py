"""`compare` equals a row-by-row count, whatever the two trees and wherever the rows are."""

import random

import numpy as np
import openpyxl
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn import metrics

from frametree import FrameTreeClassifier, FrameTreeRegressor, ParameterError
from frametree.frames.columns import Column, Kind
from frametree.reports.monitoring.common_ground import intersection
from frametree.tree.rules import Condition
from frametree.tree.splits import InSet, IsMissing, Threshold
from tests.counting.sources import few_valued

ACTIONS = {"actions": {"Decline": 0.1, "Refer": 0.25}, "otherwise": "Approve", "by": "share"}


def two_trees(seed):
    """They are fitted on other rows and columns, and the old one on other types too."""
    rng = np.random.default_rng(seed)
    target = ("y", "amount", "late")[seed % 3]
    kind = FrameTreeRegressor if target == "amount" else FrameTreeClassifier
    tables = [
        few_valued(1_200, 3 * seed + n).with_columns(late=pl.col("y") == "high", money="label")
        for n in range(3)
    ]
    tables[0] = tables[0].with_columns(pl.col("integer", "decimal").cast(pl.Float64))
    others = [name for name in tables[0].columns[:12] if name not in ("integer", "decimal")]
    trees = []
    for rows, listed in zip(tables, (["label"], None), strict=False):
        features = ["integer", "decimal", "label", *rng.choice(others, 5, replace=False).tolist()]
        tree = kind(max_leaf_nodes=12, significance=None, categorical_features=listed)
        trees.append(tree.fit(rows, target, features=features, amounts=["money"]))
    if seed % 2:
        positive = "high" if target == "y" else None
        shares = {"Decline": 0.3, "Refer": 0.35}
        trees = [tree.decide(shares, "Approve", "share", positive) for tree in trees]
    unknown = pl.Series(rng.random(1_200) < 0.2)
    return *trees, tables[2].with_columns(pl.when(~unknown).then(target)), target


@pytest.mark.parametrize("seed", range(12))
def test_the_swap_sets_are_a_row_by_row_count(seed):
    old, new, rows, target = two_trees(seed)
    decision = "action" if seed % 2 else "prediction"
    decided = rows.with_columns(
        before=old.predict_frame(rows)[decision], after=new.predict_frame(rows)[decision]
    )
    name, outcome = {
        "y": ("rate_high", pl.col("y") == "high"),
        "amount": ("mean", pl.col("amount")),
        "late": ("rate", pl.col("late")),
    }[target]
    expected = decided.group_by("before", "after").agg(
        outcome.mean().alias(name), rows=pl.len(), total_money=pl.sum("money")
    )
    found = old.compare(new, rows)
    assert_frame_equal(
        found.to_frame().select(expected.columns),
        expected,
        check_row_order=False,
        check_dtypes=False,
    )
    changed = decided.filter(pl.col("before") != pl.col("after"))
    assert found.rows_changed == changed.height > 0

    pairs = pl.DataFrame({"old": old.apply(changed), "new": new.apply(changed)})
    pairs = pairs.group_by("old", "new").len()
    assert found.groups["rows"].to_list() == pairs["len"].top_k(10).sort(descending=True).to_list()
    assert set(found.groups.select("rule_before", "rule_after", "rows").rows()) <= set(pairs.rows())
    assert f"{changed.height:,} of 1,200 rows" in str(found)
    found.plot()


def stepped(x_cut, listed):
    rows = pl.DataFrame({"x": range(100)}).join(pl.DataFrame({"k": list("abcd")}), how="cross")
    rows = rows.with_columns(y=(pl.col("x") > x_cut) & pl.col("k").is_in(list(listed)))
    return FrameTreeClassifier().fit(rows, "y"), rows


def test_a_changed_group_is_one_short_condition_for_each_column():
    (old, _), (new, rows) = stepped(30, "ab"), stepped(60, "ab")
    (words,) = old.compare(new, rows).groups["conditions"]
    assert sorted(words.replace("*", "").split(" and ")) == ["30 < x <= 60", "k is a or b"]


def test_both_trees_are_scored_on_the_rows(credit, tmp_path):
    old = FrameTreeClassifier(max_leaf_nodes=3).fit(credit[::2], "Status")
    new = FrameTreeClassifier().fit(credit[::2].drop("Records"), "Status")
    rows = credit[1::2]
    found = old.compare(new, rows)
    scores = {name: values for name, *values in found.scores.rows()}
    bad = rows["Status"] == "bad"
    areas = [metrics.roc_auc_score(bad, tree.predict_proba(rows)[:, 0]) for tree in (old, new)]
    assert scores["auc"] == pytest.approx(areas)
    assert scores["accuracy"] == pytest.approx([tree.score(rows, "Status") for tree in (old, new)])

    found.to_excel(tmp_path / "swap.xlsx")
    book = openpyxl.load_workbook(tmp_path / "swap.xlsx")
    assert book.sheetnames == ["Summary", "Swap sets", "Changed groups"]
    assert [row[3] for row in book["Swap sets"].values][1:] == found.to_frame()["rows"].to_list()
    assert found.title in found.to_html()


def test_without_a_target_the_same_rows_change(credit):
    new = FrameTreeClassifier().fit(credit, "Status", amounts=["Amount"])
    whole, bare = (new.prune(3).compare(new, rows) for rows in (credit, credit.drop("Status")))
    assert bare.to_frame().columns == ["before", "after", "rows", "share", "total_Amount"]
    assert bare.to_frame().equals(whole.to_frame().select(bare.to_frame().columns))
    assert "only shares are compared" in bare.to_html()


def test_a_tree_against_itself_changes_nothing(credit):
    tree = FrameTreeClassifier().fit(credit, "Status")
    found = tree.compare(tree, credit)
    assert (found.rows_changed, found.groups.height) == (0, 0)
    assert found.scores["before"].equals(found.scores["after"], check_names=False)


def test_the_trees_may_differ_in_classes_costs_and_the_targets_name(credit):
    rows = credit.drop_nulls("Marital")
    fewer = rows.filter(pl.col("Marital") != "single")
    old = FrameTreeClassifier().fit(fewer.drop("Marital"), fewer["Marital"].to_list())
    new = FrameTreeClassifier(costs={("single", "married"): 3}).fit(rows, "Marital")
    found = old.compare(new, rows)
    assert found.rows_changed == (old.predict(rows) != new.predict(rows)).sum()
    truth = rows["Marital"].to_numpy()
    costs = [
        np.mean((said != truth) * np.where((truth == "single") & (said == "married"), 3, 1))
        for said in (old.predict(rows), new.predict(rows))
    ]
    assert found.scores.filter(score="cost").row(0)[1:] == pytest.approx(costs)


def test_actions_on_one_side_only_compare_predictions_and_say_so(credit):
    tree = FrameTreeClassifier().fit(credit, "Status")
    found = tree.compare(tree.decide(**ACTIONS), credit)
    assert found.rows_changed == 0 and "Call decide on both" in " ".join(found.notes)


def test_trees_for_other_targets_are_refused(credit):
    status = FrameTreeClassifier().fit(credit, "Status")
    for other, message in (
        (FrameTreeClassifier().fit(credit, "Records"), "not for one target"),
        (FrameTreeRegressor().fit(credit.drop("Price"), credit["Price"].to_list()), "a number"),
        (credit, "another fitted tree"),
    ):
        with pytest.raises(ParameterError, match=message):
            status.compare(other, credit)


def test_trees_that_decide_nothing_yet_are_told_to(credit):
    tree = FrameTreeClassifier(min_samples_leaf=0.25, max_depth=1).fit(credit, "Status")
    assert set(tree.predict(credit)) == {"good"}
    assert "Call decide on both" in " ".join(tree.compare(tree, credit).notes)


def accepts(condition, value):
    if value is None:
        return condition.accepts_missing
    return (
        condition.accepts_values
        and (condition.above is None or value > condition.above)
        and (condition.up_to is None or value <= condition.up_to)
        and (condition.only is None or value in condition.only)
        and value not in condition.excluded
    )


@pytest.mark.parametrize("categorical", [False, True])
def test_two_conditions_made_one_accept_what_both_did(categorical):
    rng = random.Random(0)

    def some_condition():
        levels = tuple(sorted(rng.sample(range(8), 6))) if categorical else ()
        condition = Condition(Column("x", Kind.INTEGER, categorical=categorical, levels=levels))
        for _ in range(rng.randint(1, 3)):
            missing_left = rng.random() < 0.5
            if rng.random() < 0.1:
                split = IsMissing("x")
            elif categorical:
                split = InSet("x", frozenset(rng.sample(levels, 3)), missing_left)
            else:
                split = Threshold("x", rng.randrange(8), missing_left)
            condition = condition.narrowed(split, left=rng.random() < 0.5)
        return condition

    for _ in range(500):
        first, second = some_condition(), some_condition()
        both = intersection(first, second)
        for value in (None, *range(9)):
            assert accepts(both, value) == (accepts(first, value) and accepts(second, value))
