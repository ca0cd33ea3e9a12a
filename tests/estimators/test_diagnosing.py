from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from frametree import FrameTreeClassifier, FrameTreeError, FrameTreeRegressor
from frametree.counting.cached import CachedSource
from frametree.learning import resampling
from frametree.learning.fitting import Learner
from tests.learning import oracle
from tests.tables import classes, numbers, quietly, splits

FRAME, LATER = classes(rows=1_500), classes(1, 800)


@pytest.fixture(scope="module")
def tree():
    return FrameTreeClassifier().fit(FRAME, "y")


def test_the_profile_has_the_figures_that_predictions_give(tree):
    profile = tree.profile(LATER)
    figures = profile.to_frame().row(0, named=True)
    bad, base = (LATER["y"] == "bad").to_numpy(), (FRAME["y"] == "bad").mean()
    errors = [((bad - rates) ** 2).mean() for rates in (tree.predict_proba(LATER)[:, 0], base)]
    assert figures["holdout_skill"] == pytest.approx(1 - errors[0] / errors[1])
    assert figures["accuracy_gap"] == pytest.approx(tree.score(FRAME, "y") - tree.score(LATER, "y"))
    assert figures["smallest_rule"] == np.bincount(tree.apply(FRAME))[1:].min()
    assert profile.columns["splits"].sum() == figures["rules"] - 1
    assert profile.columns["share_tested"].max() == 1
    assert f"auto ({tree.min_samples_leaf_} rows)" in str(profile)


def test_the_profile_of_a_regressor_uses_the_weights_of_the_holdout():
    frame, later = (numbers(seed).with_columns(w=1.0 + pl.col("age") % 5) for seed in (0, 1))
    tree = FrameTreeRegressor().fit(frame, "y", "w")
    found = tree.profile(later).to_frame()["holdout_r2"].item()
    assert found == pytest.approx(tree.score(later, "y", "w"))


def test_a_rejected_split_has_the_gain_that_it_would_have_had(tree):
    rejected = tree.stop_reasons().to_frame().filter(stopped_by="significance")
    assert rejected.height > 2
    assert (rejected["p_value"] > 0.05).all()
    for rule, words, gain in rejected.select("rule", "rejected_split", "gain").rows():
        offered = tree.candidates(FRAME, rule).to_frame().filter(column=words.split()[0])
        assert offered["gain"].item() == pytest.approx(gain, rel=0.2)
        assert offered["stopped_by"].item() == "significance"


@pytest.mark.parametrize("rule", [None, 2])
def test_candidates_are_the_best_split_of_each_column(rule):
    tree = FrameTreeClassifier.cart(max_depth=2, min_samples_leaf=5).fit(FRAME, "y")
    rows = FRAME if rule is None else FRAME.filter(tree.apply(FRAME) == rule)
    by_row = oracle.amounts(rows["y"].to_numpy(), np.ones(rows.height), "gini")
    found = tree.candidates(FRAME, rule).to_frame()
    assert found["gain"].is_sorted(descending=True)
    assert set(found["column"]) == set(FRAME.columns) - {"y"}
    for name, gain, decrease in found.select("column", "gain", "decrease").rows():
        fall = oracle.mass(by_row.sum(axis=0), "gini") - oracle.least_mass(
            [rows[name]], by_row, "gini", 5
        )
        assert (gain, decrease) == pytest.approx((fall / rows.height, fall / FRAME.height))


def test_candidates_in_a_rule_that_no_row_reaches_is_an_error(tree):
    with pytest.raises(FrameTreeError, match=r"No row .* rule 1"):
        tree.candidates(FRAME.filter(tree.apply(FRAME) != 1), 1)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(
    "rows",
    [
        FRAME.head(1),
        FRAME.filter(y="bad"),
        FRAME.with_columns(region=None, age=None),
        FRAME.cast({"age": float}),
    ],
    ids=["one row", "one class", "empty columns", "other type"],
)
def test_diagnostics_take_any_rows_that_can_be_scored(tree, rows):
    assert tree.candidates(rows).to_frame()["gain"].is_finite().all()
    assert tree.profile(rows).to_frame()["holdout_accuracy"].item() == pytest.approx(
        tree.score(rows, "y")
    )


def test_the_curve_shows_overfitting():
    curve = FrameTreeClassifier.cart().curve(FRAME, "y", "max_depth", [1, 3, 12, None], folds=3)
    found = curve.to_frame()
    assert found["rules"].is_sorted()
    assert found["training_skill"].is_sorted()
    assert (curve.best, found["skill"].arg_max()) == (3, 1)
    axes = curve.plot().axes[0]
    assert [label.get_text() for label in axes.get_xticklabels()] == ["1", "3", "12", "None"]
    assert list(axes.lines[0].get_ydata()) == found["skill"].to_list()


@pytest.mark.parametrize("parameter", ["ccp_alpha", "min_impurity_decrease", "min_samples_leaf"])
def test_usual_values_run_from_large_trees_to_small(parameter):
    tree = FrameTreeRegressor(significance=None, max_depth=4, min_impurity_decrease=0.0)
    rules = tree.curve(numbers(rows=600), "y", parameter, folds=2).to_frame()["rules"]
    assert rules[0] > 2 * rules[-1]


@pytest.mark.parametrize(
    ("parameter", "values"),
    [
        ("min_samples_leaf", ["auto", 5, 0.1]),
        ("min_samples_leaf", [5, 0.1]),
        ("lookahead", [False, True]),
        ("class_weight", [None, {"bad": 3}]),
        ("max_bins", [4, None]),
        ("random_state", [1, 2]),
    ],
)
def test_a_curve_can_vary_any_parameter(tree, parameter, values):
    curve = tree.curve(LATER, "y", parameter, values, folds=2)
    assert list(map(str, curve.to_frame()[parameter])) == list(map(str, values))
    assert curve.best in values
    assert f"{parameter}={curve.best!r}" in " ".join(str(curve).split())


@pytest.mark.parametrize(
    ("rows", "arguments", "message"),
    [
        (FRAME, ("depth",), "Did you mean 'max_depth'"),
        (FRAME, ("max_depth", []), "values= is empty"),
        (FRAME, ("max_depth", 3), "values=3"),
        (FRAME, ("max_depth", [0]), "max_depth=0"),
        (FRAME, ("criterion",), "Pass values="),
        (FRAME.head(1), ("max_depth",), "too few for 5 folds"),
        (FRAME.head(9), ("max_depth",), "too few for 5 folds"),
    ],
)
def test_a_curve_that_cannot_be_drawn_says_why(tree, rows, arguments, message):
    with pytest.raises(FrameTreeError, match=message):
        tree.curve(rows, "y", *arguments)


def test_stability_tells_real_columns_from_noise(tree):
    found = tree.stability(FRAME, "y", resamples=8).to_frame()
    shares = dict(found.filter(kind="column").select("item", "share").rows())
    assert shares["age"] == shares["income"] == 1
    assert shares.get("noise", 0) < 0.5
    assert found.filter(kind="split", item="age <= 30")["share"].item() > 0.5
    assert found.filter(kind="rules")["share"].sum() == pytest.approx(1)


def test_stability_counts_a_set_and_its_complement_as_one_split():
    frame = pl.DataFrame({"x": ["a", "b"] * 101, "z": range(202)})
    frame = frame.with_columns(y=pl.col("x") == "a", z=pl.col("z").shuffle(0) * 1.0)
    found = FrameTreeRegressor().stability(frame, "y", resamples=12).to_frame()
    assert found.filter(kind="split")["share"].to_list() == [1]


def test_stability_needs_some_rows_in_its_share(tree):
    with pytest.raises(FrameTreeError, match="too few"):
        tree.stability(FRAME.head(20), "y", share=0.01)


@pytest.mark.parametrize(
    ("kind", "table"), [(FrameTreeClassifier, classes), (FrameTreeRegressor, numbers)]
)
def test_the_comparison_shows_that_every_method_helps(kind, table):
    found = kind().compare_pruning(table(rows=400), "y", folds=2).to_frame()
    unpruned, others = found.row(0, named=True), found[1:]
    assert unpruned["method"] == "no pruning"
    assert unpruned["rules"] > others["rules"].max()
    assert unpruned["skill"] < others["skill"].median()


def test_no_tree_that_chooses_a_folds_alpha_has_seen_that_fold(monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2_000, 4))
    y = 2.0 * (X[:, 0] > 0) + (X[:, 1] > 0) + rng.normal(size=len(X)) / 2
    places = np.linspace(0.001, 0.999, 500)
    grown_on, tested_on = {}, []
    grow, test = Learner.before_complexity, Learner.tested

    def noting_growth(learner, subset):
        fit = grow(learner, subset)
        grown_on[id(fit.tree)] = subset.holds(places)
        return fit

    def noting_test(learner, tree, fold, folds):
        tested_on.append((grown_on.get(id(tree)), fold.holds(places)))
        return test(learner, tree, fold, folds)

    monkeypatch.setattr(Learner, "before_complexity", noting_growth)
    monkeypatch.setattr(Learner, "tested", noting_test)
    found = FrameTreeRegressor.cart(min_samples_leaf=20).curve(X, y, "ccp_alpha", ["cv"])
    assert found.to_frame()["rules"].item() == 4
    assert (len(grown_on), len(tested_on)) == (15, 25)
    for outer in range(5):
        *inner, (_, outer_fold) = tested_on[5 * outer : 5 * outer + 5]
        for training, fold in inner:
            assert (training.astype(int) + fold + outer_fold == 1).all()


@pytest.mark.parametrize(
    ("kind", "table"), [(FrameTreeClassifier, classes), (FrameTreeRegressor, numbers)]
)
def test_sharing_counts_changes_no_curve_of_beam_search(kind, table, monkeypatch):
    def curve():
        return kind(search="beam").curve(table(), "y", "max_leaf_nodes", [4, 8], folds=2).to_frame()

    def divide_checking(source, splits):
        sides = divide(source, splits)
        held = [*source._roots.values(), *(own for pair in source._sides.values() for own in pair)]
        assert source._kept == set(map(id, held))  # The id of a freed region may be used again.
        return sides

    divide = CachedSource.divide
    monkeypatch.setattr(CachedSource, "divide", divide_checking)
    shared = curve()
    monkeypatch.setattr(resampling, "CachedSource", lambda source: source)
    assert_frame_equal(shared, curve())


def test_diagnostics_of_one_rule_print_and_leave_the_tree_alone():
    frame = FRAME.select("y", constant=1)
    tree = quietly(FrameTreeClassifier(), frame, "y")
    for report in (
        tree.profile(frame),
        tree.stop_reasons(),
        tree.candidates(frame),
        tree.curve(frame, "y", "ccp_alpha"),
        tree.stability(frame, "y", resamples=2),
    ):
        assert report.title in str(report)
        assert "<table" in report._repr_html_()
    assert splits(tree) == [None]


def test_long_values_do_not_overlap_under_the_curve(tree):
    alphas = np.geomspace(1.23e-4, 0.03, 20)
    figure = tree.curve(LATER, "y", "ccp_alpha", alphas, folds=2).plot()
    figure.draw_without_rendering()
    boxes = [label.get_window_extent() for label in figure.axes[0].get_xticklabels()]
    assert len(boxes) > 4
    assert all(left.x1 < right.x0 for left, right in pairwise(boxes))


@pytest.mark.parametrize("numeric", [False, True])
def test_values_that_share_counts_score_as_they_do_alone(numeric):
    frame = numbers(rows=3_000) if numeric else FRAME
    tree = (FrameTreeRegressor if numeric else FrameTreeClassifier)(significance=None)
    values = [0.01, 0.05, 0.02, 0.2]
    together = tree.curve(frame, "y", "min_samples_leaf", values, folds=2).to_frame()
    alone = [tree.curve(frame, "y", "min_samples_leaf", [v], folds=2).to_frame() for v in values]
    assert together.rows() == [each.row(0) for each in alone]


STUDIES = {
    "curve": lambda model, rows, **roles: model.curve(rows, "y", "max_depth", [1, 2], **roles),
    "stability": lambda model, rows, **roles: model.stability(rows, "y", resamples=3, **roles),
    "path": lambda model, rows, **roles: model.cost_complexity_pruning_path(rows, "y", **roles),
}


@pytest.mark.parametrize("study", STUDIES.values(), ids=STUDIES)
@pytest.mark.parametrize("role", ["groups", "frequency", "sample_weight", "exposure"])
def test_a_fitted_tree_is_studied_with_its_own_roles(study, role):
    rng = np.random.default_rng(0)
    rows = pl.DataFrame({"x": rng.integers(0, 6, 300), "n": rng.integers(1, 30, 300)})
    rows = rows.with_columns(y=rng.poisson(1 + rows["x"])).with_columns(leak=pl.col("y"))
    roles = {"features": ["x"], role: "n"}
    fresh = FrameTreeRegressor(criterion="poisson")
    fitted = FrameTreeRegressor(criterion="poisson").fit(rows, "y", **roles)
    assert str(study(fitted, rows)) == str(study(fresh, rows, **roles))
    every_column = roles | {"features": None}
    assert str(study(fitted, rows, features=None)) == str(study(fresh, rows, **every_column))
    assert str(study(fitted, rows, features=None)) != str(study(fitted, rows))


def test_a_study_needs_the_groups_of_the_fit_unless_told_otherwise():
    rows = FRAME.with_columns(customer=pl.int_range(pl.len()) // 2)
    fitted = FrameTreeClassifier(max_depth=1).fit(rows, "y", groups="customer")
    with pytest.raises(FrameTreeError, match="groups='customer'"):
        fitted.stability(FRAME, "y", resamples=2)
    told = fitted.stability(FRAME, "y", resamples=2, groups=None)
    assert str(told) == str(FrameTreeClassifier(max_depth=1).stability(FRAME, "y", resamples=2))
