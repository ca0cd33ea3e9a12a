"""Building a tree by hand, letting the learner go on, and renewing its figures."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import frametree
from frametree import FrameTreeClassifier, FrameTreeError, FrameTreeRegressor, FrameTreeWarning
from tests.tables import assert_figures_are_real, classes, numbers, splits

FRAME = classes(rows=4_000)


def by_rule(estimator, column):
    return dict(estimator.rules().to_frame().select("rule", column).rows())


def draft(frame=FRAME, **parameters):
    return FrameTreeClassifier(**parameters).draft(frame, "y")


@pytest.mark.filterwarnings("error")
def test_a_tree_built_by_hand_reads_as_a_tree():
    estimator = FrameTreeClassifier()
    built = estimator.draft(FRAME, "y").split(1, "age", 30).split(2, "region", "east").finish()
    assert not hasattr(estimator, "classes_")
    assert_figures_are_real(built, FRAME)
    expected = np.select([FRAME["age"] <= 30, FRAME["region"] == "east"], [1, 2], 3)
    assert built.apply(FRAME).tolist() == expected.tolist()
    assert "split off" not in str(built.rules()) and "Edited" not in str(built.rules())
    assert "split off" in str(built.edit(FRAME).split(3, "owner").finish().rules())


@pytest.mark.parametrize(("missing", "rule"), [("left", 1), ("right", 2)])
@pytest.mark.parametrize(("column", "at"), [("income", 20_000), ("income", None), ("shop", "a")])
def test_missing_values_go_where_they_are_told(column, at, missing, rule):
    built = draft().split(1, column, at, missing=missing).finish()
    assert set(built.apply(FRAME.with_columns(pl.lit(None).alias(column)))) == {rule}


def test_missing_values_can_be_set_apart():
    for column in ("income", "age"):
        built = draft().split(1, column, [], missing="left").finish()
        assert (built.apply(FRAME) == 1).tolist() == FRAME[column].is_null().to_list()


def test_a_rare_category_and_a_column_that_was_not_learned_from(tmp_path):
    frame = FRAME.with_columns(
        agent=pl.when(pl.int_range(pl.len()) == 7).then(pl.lit("Rare")).otherwise("shop"),
        customer_id=pl.int_range(pl.len()),
    )
    tree = FrameTreeClassifier(max_depth=1, monotonic_cst=[1]).fit(frame, "y", features=["age"])
    rule = tree.apply(frame)[7]
    edited = tree.edit(frame).split(rule, "agent", "Rare").split(3, "customer_id", 99).finish()
    assert np.flatnonzero(edited.apply(frame) == rule).tolist() == [7]
    assert_figures_are_real(edited.refit(frame), frame)
    edited.edit(frame).set_action(rule, "Refer").finish().save(tmp_path / "tree.json")


@pytest.mark.parametrize(
    ("column", "at", "value", "rule"),
    [("region", "abroad", "abroad", 1), ("income", -5, -9.0, 1), ("age", 99, 120, 2)],
)
def test_a_knock_out_that_no_row_meets_yet(column, at, value, rule, tmp_path):
    built = draft().split(1, column, at).set_prediction(rule, "bad").grow().finish()
    built.save(tmp_path / "tree.json")
    built = frametree.load(tmp_path / "tree.json")
    assert (by_rule(built, "rows")[rule], by_rule(built, "rate_bad")[rule]) == (0, None)
    comers = FRAME.head(5).with_columns(pl.lit(value).alias(column))
    assert set(built.apply(comers)) == {rule} and set(built.predict(comers)) == {"bad"}
    assert built.predict_proba(comers).sum(axis=1) == pytest.approx(1)

    built.rules(FRAME).to_excel(tmp_path / "rules.xlsx")
    assert "nan" not in (built.to_text() + str(built.rules()) + str(built.drift(FRAME))).lower()
    built.rules().to_html(), built.plot(), built.plot_rates(), str(built.policy()), built.profile()
    assert np.isfinite(built.feature_importances_).all()
    assert built.edit(FRAME).read_review(tmp_path / "rules.xlsx").changes().rows_changed == 0
    for derived in (built.prune(2), built.refit(FRAME.tail(3_000))):
        assert set(derived.predict(comers)) == {"bad"}


def test_a_category_that_looks_mistyped_is_warned_of():
    with pytest.warns(FrameTreeWarning, match="No row has 'East'.*Did you mean 'east'"):
        draft().split(1, "region", "East")


@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"max_leaf_nodes": 5},
        {"significance": None, "pruning": "reduced_error"},
        {"significance": None, "ccp_alpha": "cv"},
        {"monotonic_cst": {"noise": 1}, "significance": None},
    ],
    ids=str,
)
@pytest.mark.parametrize(
    ("kind", "table"), [(FrameTreeClassifier, classes), (FrameTreeRegressor, numbers)]
)
def test_growing_from_one_rule_is_a_fit(kind, table, parameters):
    frame = table()
    grown = kind(**parameters).draft(frame, "y").grow().finish()
    fitted = kind(**parameters).fit(frame, "y")
    assert splits(grown) == splits(fitted)
    assert grown.apply(frame).tolist() == fitted.apply(frame).tolist()


@pytest.mark.parametrize(
    "parameters", [{"max_leaf_nodes": 6}, {"max_depth": 3}, {"pruning": "validation"}], ids=str
)
def test_growth_below_a_forced_split_keeps_to_the_limits_of_the_whole(parameters):
    built = draft(min_samples_leaf=0.05, **parameters).split(1, "shop", ["a", "b"]).grow().finish()
    assert splits(built)[0].column == "shop"
    assert 2 < built.get_n_leaves() <= parameters.get("max_leaf_nodes", 20)
    assert built.get_depth() <= parameters.get("max_depth", 6)
    assert min(by_rule(built, "rows").values()) >= 200
    assert_figures_are_real(built, FRAME)


def test_growth_below_one_rule_leaves_the_others_alone():
    two = draft().split(1, "owner").set_prediction(2, "bad").finish()
    grown = two.edit(FRAME).grow(2).finish()
    assert grown.get_n_leaves() > 3
    assert ((grown.apply(FRAME) == 1) == (two.apply(FRAME) == 1)).all()
    assert (grown.predict(FRAME) == two.predict(FRAME)).all()
    assert "Rule 2 was split further" in str(grown.rules())
    assert "split further" not in str(grown.prune(2).rules())


def test_a_row_number_is_split_on_only_by_request():
    frame = FRAME.sort("y").with_row_index("id")
    with pytest.warns(FrameTreeWarning, match="'id'"):
        start = draft(frame)
        grown = start.split(1, "owner").grow().finish()
    assert "id" not in {split.column for split in splits(grown) if split}
    assert splits(grown.edit(frame).split(1, "id").finish()) != splits(grown)


def test_growth_that_adds_nothing_says_why():
    with pytest.warns(FrameTreeWarning, match="added no rule, stopped by max_depth"):
        draft(max_depth=1).split(1, "owner").grow()
    with pytest.raises(FrameTreeError, match="no rule 7"):
        draft().grow(7)


def test_refit_renews_figures_and_predictions_and_nothing_else():
    tree = FrameTreeClassifier(max_leaf_nodes=6).fit(FRAME, "y")
    tree = tree.decide({"Decline": 0.5}, otherwise="Approve").edit(FRAME)
    tree = tree.set_prediction(6, "good").finish()
    later = classes(1).with_columns(
        y=pl.when(pl.col("noise") > -0.2).then(pl.lit("bad")).otherwise("y")
    )
    renewed = tree.refit(later)
    assert_figures_are_real(renewed, later)
    assert (renewed.apply(later) == tree.apply(later)).all()
    assert by_rule(renewed, "prediction") == dict.fromkeys(range(1, 6), "bad") | {6: "good"}
    assert by_rule(renewed, "action") == by_rule(tree, "action")
    assert "Rate of bad" in " ".join(renewed.rules().to_markdown().split())


def test_refit_keeps_the_prediction_of_a_rule_that_no_row_meets():
    frame = numbers()
    tree = FrameTreeRegressor().draft(frame, "y").split(1, "age", 30).finish()
    older = frame.filter(pl.col("age") > 40)
    with pytest.warns(FrameTreeWarning, match="No row meets rule 1"):
        renewed = tree.refit(older)
    assert by_rule(renewed, "prediction")[1] == by_rule(tree, "prediction")[1]
    assert by_rule(renewed, "prediction")[2] == pytest.approx(older["y"].mean())


BANDS = ["600-649", "650-699", "700-749", "750-799"]


def saved_and_loaded(estimator, tmp_path):
    estimator.save(tmp_path / "tree.json")
    return frametree.load(tmp_path / "tree.json")


@pytest.mark.parametrize("as_pandas", [False, True])
def test_a_loaded_tree_finds_the_order_of_an_untested_column_in_the_rows(as_pandas, tmp_path):
    names = ["low", "mid", "high", "top"] if as_pandas else BANDS
    frame = pl.DataFrame({"x": range(400), "band": names * 100}).with_columns(y=pl.col("x") > 199)
    if as_pandas:
        frame = frame.to_pandas().astype({"band": pd.CategoricalDtype(names, ordered=True)})
    loaded = saved_and_loaded(FrameTreeClassifier().fit(frame, "y"), tmp_path)
    edited = loaded.edit(frame).split(1, "band", at=names[1]).finish()
    assert by_rule(edited, "rows")[1] == 100


def test_an_order_that_was_not_saved_is_not_guessed(tmp_path):
    names = ["low", "mid", "high", "top"]
    frame = pl.DataFrame({"x": range(400), "band": names * 100}).with_columns(y=pl.col("x") > 199)
    loaded = saved_and_loaded(
        FrameTreeClassifier(ordered={"band": names}).fit(frame, "y"), tmp_path
    )
    with pytest.raises(FrameTreeError, match="order of 'band' was not saved"):
        loaded.edit(frame).split(1, "band", at="mid")
    assert by_rule(loaded.edit(frame).split(1, "band", at=names[:2]).finish(), "rows")[1] == 100


TYPES = [pl.Int64, pl.Float64, pl.Decimal(10, 2)]


@pytest.mark.parametrize("later", TYPES, ids=str)
@pytest.mark.parametrize("trained", TYPES, ids=str)
@pytest.mark.parametrize("first", ["age", "region"])
def test_a_tree_grows_on_rows_whose_numbers_have_another_type(first, trained, later):
    old, new = (FRAME.cast({"age": dtype}) for dtype in (trained, later))
    start = draft(old).split(1, first, {"age": 45, "region": "east"}[first]).finish()
    grown = start.edit(new).grow().finish()
    expected = start.edit(old).grow().finish().apply(old)
    assert [split.column for split in splits(grown) if split].count("age") > 1
    assert_figures_are_real(grown, new)
    assert grown.apply(old).tolist() == grown.apply(new).tolist() == expected.tolist()


def test_new_thresholds_keep_the_fractions_of_newer_rows():
    old = pl.DataFrame({"x": np.arange(1_000) % 10}).with_columns(y=pl.col("x") > 4)
    new = pl.DataFrame({"x": np.arange(1_000) % 100 / 10}).with_columns(y=pl.col("x") > 7.25)
    grown = draft(old).split(1, "x", 4).finish().edit(new).grow().finish()
    assert (grown.predict_proba(new)[:, 1] == new["y"].to_numpy()).all()
