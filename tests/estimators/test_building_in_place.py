"""Drafts and `refit` give the same tree wherever the rows are."""

import duckdb
import polars as pl

from frametree import FrameTreeClassifier, SqlTable
from frametree.counting.warehouse import engines
from tests.counting.conftest import home, streaming  # noqa: F401
from tests.tables import assert_figures_are_real, classes, splits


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


def test_a_warehouse_that_cannot_count_in_place_is_built_on_through_a_sample(monkeypatch):
    monkeypatch.setattr(engines, "_ENGINES", ())
    frame = classes(rows=20_000)
    with duckdb.connect() as connection:
        connection.register("loans", frame.to_arrow())
        estimator = FrameTreeClassifier(max_samples=4_000, min_samples_leaf=0.05)
        draft = estimator.draft(SqlTable(connection, "loans"), "y")
        draft.split(1, "shop", "a").split(1, "age", 19).split(2, "owner")
        assert "sample" not in str(draft.finish().rules())
        built = draft.grow().finish()
    assert_figures_are_real(built, frame)
    rows = dict(built.rules().to_frame().select("rule", "rows").rows())
    assert len(rows) > 6 and rows.pop(1) < 1_000 <= min(rows.values())
    assert "on a sample of" in str(built.rules())
