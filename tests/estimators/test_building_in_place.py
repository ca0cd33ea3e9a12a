"""Drafts and `refit` give the same tree wherever the rows are."""

import polars as pl

from frametree import FrameTreeClassifier
from tests.counting.conftest import home, streaming  # noqa: F401
from tests.tables import classes, splits


def built(rows):
    draft = FrameTreeClassifier(max_leaf_nodes=6).draft(rows, "y", features=["age", "region"])
    draft.split(1, "shop", ["a", "not seen"]).split(2, "income", 20_000)
    draft.split(3, "age", 99).set_prediction(4, "bad").grow().move(2, "income", 25_000)
    return draft


def figures(estimator):
    return (
        estimator.rules().to_frame().select("rule", "conditions", "prediction", "rows", "rate_bad")
    )


def test_a_tree_is_built_and_refitted_where_the_rows_are(home):  # noqa: F811
    # Few values, so that every source tries the same cuts.
    frame, held = home.hold(classes().with_columns(pl.col("age") // 5 * 5).drop("owner"))
    draft, expected = built(held), built(frame)
    assert splits(draft.finish()) == splits(expected.finish())
    assert figures(draft.finish()).equals(figures(expected.finish()))
    assert draft.changes().rows_changed == expected.changes().rows_changed > 0

    later, held_later = home.hold(classes(1))
    tree = expected.finish()
    assert figures(tree.refit(held_later)).equals(figures(tree.refit(later)))
    assert tree.edit(held_later).changes().rows_changed == 0
