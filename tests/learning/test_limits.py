"""Each limit holds, and the leaves that it stopped say so."""

import warnings
from datetime import date

import numpy as np
import polars as pl
import pytest

from frametree import FrameTreeClassifier, FrameTreeRegressor, FrameTreeWarning
from tests.learning import oracle
from tests.tables import assert_figures_are_real, classes, numbers, quietly, splits, stops

FRAME = classes(rows=1_000)


def nodes_of(tree):
    """Whether each node is a branch, its rows' targets, and its gain in Gini impurity."""
    reached, bad = tree.apply(FRAME), (FRAME["y"] == "bad").to_numpy()
    for node, _ in oracle.walk(oracle.nested(tree)):
        if not isinstance(node, int):
            own, *sides = (bad[np.isin(reached, oracle.rules_below(n))] for n in (node, *node))
            yield own, 2 * (own.var() - sum(len(side) * side.var() for side in sides) / len(own))


@pytest.mark.parametrize(
    ("limit", "value", "holds"),
    [
        ("min_samples_split", 0.3, lambda rows, gain: len(rows) >= 300),
        ("min_gain", 0.03, lambda rows, gain: gain >= 0.03),
        ("min_impurity_decrease", 0.004, lambda rows, gain: gain * len(rows) / 1_000 >= 0.004),
        ("max_purity", 0.8, lambda rows, gain: 0.2 < rows.mean() < 0.8),
    ],
)
@pytest.mark.parametrize("max_bins", [None, 255])
def test_every_branch_meets_the_limit(limit, value, holds, max_bins):
    tree = FrameTreeClassifier.cart(max_bins=max_bins, **{limit: value}).fit(FRAME, "y")
    assert all(holds(*branch) for branch in nodes_of(tree))
    assert limit in stops(tree)


def test_depth_and_rule_count_are_reached_and_not_passed():
    shallow = FrameTreeClassifier(max_depth=2).fit(FRAME, "y")
    few = FrameTreeClassifier(max_leaf_nodes=4).fit(FRAME, "y")
    assert (shallow.get_depth(), few.get_n_leaves()) == (2, 4)
    assert "max_depth" in stops(shallow)
    assert "max_leaf_nodes" in stops(few)


def test_a_fraction_of_the_rows_is_rounded_up_and_read_as_written():
    for fraction, rows in ((0.07, 7), (0.071, 8), (np.float64(0.07), 7), (np.float32(0.07), 7)):
        tree = FrameTreeClassifier.cart(min_samples_leaf=fraction).fit(FRAME.head(100), "y")
        assert tree.min_samples_leaf_ == rows <= tree.rules().to_frame()["rows"].min()
        assert "min_samples_leaf" in stops(tree)


def test_a_leaf_limit_chooses_among_cuts_and_does_not_just_veto_the_best():
    x = np.arange(100)
    tree = FrameTreeClassifier.cart(min_samples_leaf=20).fit(x[:, None], x < 10)
    assert splits(tree)[0].cut == 19


def test_every_rule_has_its_share_of_the_weight():
    weights = np.random.default_rng(0).lognormal(size=1_000)
    tree = FrameTreeClassifier.cart(min_weight_fraction_leaf=0.1).fit(FRAME, "y", weights)
    assert np.bincount(tree.apply(FRAME), weights)[1:].min() >= 0.1 * weights.sum()
    assert "min_weight_fraction_leaf" in stops(tree)


def test_pure_leaves_and_rows_that_look_alike_are_named():
    frame = pl.DataFrame({"x": [0, 0, 1, 1], "y": [0, 0, 0, 1]})
    assert stops(FrameTreeClassifier.cart().fit(frame, "y")) == {"pure", "no_cut"}


def test_max_features_draws_columns_by_the_seed():
    def root(seed):
        tree = FrameTreeClassifier.cart(max_features=1, max_depth=1, random_state=seed)
        return splits(tree.fit(FRAME.with_columns(constant=1), "y"))[0].column

    drawn = [root(seed) for seed in range(12)]
    assert len(set(drawn)) > 3
    assert drawn == [root(seed) for seed in range(12)]


@pytest.mark.parametrize(
    "options",
    [{}, {"max_bins": 255}, {"pruning": "reduced_error"}, {"lookahead": True, "min_gain": 0.01}],
    ids=str,
)
@pytest.mark.parametrize("direction", [-1, 1])
@pytest.mark.parametrize("kind", [FrameTreeClassifier, FrameTreeRegressor])
def test_a_monotonic_column_moves_the_answer_one_way_only(kind, direction, options):
    rng = np.random.default_rng(0)
    x, z, grade = rng.random(1_500), rng.random(1_500), rng.integers(0, 5, 1_500)
    y = direction * (x + grade / 4) + np.sin(14 * x) / 2 + grade % 2 + z + rng.normal(0, 0.4, 1_500)
    frame = pl.DataFrame({"x": x, "z": z, "grade": np.array(list("EDCBA"))[grade]})
    tree = kind.cart(
        min_samples_leaf=10,
        monotonic_cst={"x": direction, "grade": direction},
        ordered={"grade": list("EDCBA")},
        **options,
    ).fit(frame, y if kind is FrameTreeRegressor else y > np.median(y))
    steps = np.linspace(0, 1, 60)
    grid = pl.DataFrame({"grade": list("EDCBA")})
    for name in "xz":
        grid = grid.join(pl.DataFrame({name: steps}), how="cross", maintain_order="left_right")
    answers = tree.predict(grid) if kind is FrameTreeRegressor else tree.predict_proba(grid)[:, 1]
    for axis in (0, 1):
        changes = direction * np.diff(answers.reshape(5, 60, 60), axis=axis)
        assert changes.min() >= -1e-12
        assert changes.max() > 0


def test_a_constraint_against_the_data_is_named():
    x = np.arange(200)
    with pytest.warns(FrameTreeWarning, match="stopped by monotonic_cst"):
        FrameTreeClassifier(monotonic_cst=[-1]).fit(x[:, None], x > 99)


@pytest.mark.parametrize(
    "make", [FrameTreeRegressor, lambda **p: FrameTreeRegressor.cart(max_depth=4, **p)]
)
def test_only_the_given_cuts_are_used(make):
    frame = numbers().with_columns(day=pl.col("age").cast(pl.Date), age=pl.col("age") // 40)
    cuts = {"income": [15_000, 30_000.5], "day": [date(1970, 1, 26), "1970-02-05"], "noise": []}
    tree = make(cuts=cuts).fit(frame, "y")
    used = {(s.column, s.cut) for s in splits(tree) if hasattr(s, "cut") and s.column in cuts}
    assert used - {("day", 25)} == {("income", 15_000), ("income", 30_000.5), ("day", 35)}
    assert_figures_are_real(tree, frame)


GRADES = pl.DataFrame({"x": ["low", "mid", "high"] * 100, "y": [1, 0, 1] * 100})


def test_ordered_categories_are_cut_in_their_order():
    order = ["low", "mid", "high"]
    given = FrameTreeClassifier(ordered={"x": order}).fit(GRADES, "y")
    declared = GRADES.to_pandas().astype({"x": "category"})
    declared["x"] = declared["x"].cat.set_categories(order, ordered=True)
    assert FrameTreeClassifier().fit(GRADES, "y").get_n_leaves() == 2
    assert (given.get_n_leaves(), given.score(GRADES, "y")) == (3, 1)
    assert splits(FrameTreeClassifier().fit(declared, "y")) == splits(given)


@pytest.mark.parametrize("dtype", [pl.Int8, pl.UInt64, pl.Float32, pl.Decimal(5, 1)])
@pytest.mark.parametrize("listed", [["x"], "x", [0], [True]])
def test_numeric_codes_can_be_split_as_sets(listed, dtype):
    frame = pl.DataFrame({"x": [1, 2, 3, 4] * 60, "y": [1, 0, 1, 0] * 60}).cast({"x": dtype})
    tree = FrameTreeClassifier(categorical_features=listed).fit(frame, "y")
    assert (tree.get_n_leaves(), tree.score(frame, "y")) == (2, 1)


@pytest.mark.parametrize(
    "prices", [{"class_weight": {"bad": 4}}, {"costs": {("bad", "good"): 4}}], ids=str
)
def test_prices_change_decisions_and_not_rates(prices):
    tree = FrameTreeClassifier(**prices).fit(FRAME, "y")
    assert_figures_are_real(tree, FRAME)
    rates = tree.predict_proba(FRAME)[:, 0]
    assert ((rates > 0.2) & (rates < 0.5)).any()
    assert ((tree.predict(FRAME) == "bad") == (rates >= 0.2)).all()


def test_balancing_calls_a_class_wherever_it_is_commoner_than_usual():
    tree = FrameTreeClassifier(class_weight="balanced").fit(FRAME, "y")
    above = tree.predict_proba(FRAME)[:, 0] > (FRAME["y"] == "bad").mean()
    assert ((tree.predict(FRAME) == "bad") == above).all()


def test_whole_weights_act_as_repeated_rows():
    times = np.random.default_rng(0).integers(1, 4, 1_000)
    weighted = FrameTreeClassifier.cart(max_depth=3).fit(FRAME, "y", times)
    repeated = FrameTreeClassifier.cart(max_depth=3).fit(FRAME[np.arange(1_000).repeat(times)], "y")
    assert weighted.predict_proba(FRAME) == pytest.approx(repeated.predict_proba(FRAME))


def test_one_rule_warns_at_the_callers_line_and_names_the_limit():
    with pytest.warns(FrameTreeWarning, match="stopped by significance") as caught:
        FrameTreeClassifier().fit(FRAME.select("noise", "y"), "y")
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    ("form", "looks"),
    [("${},000.50", "amounts"), ("{}.5", "amounts"), ("{}%", "amounts"), ("1/2/19{}", "dates")],
)
def test_text_that_looks_like_something_else_warns_unless_it_is_listed(form, looks):
    frame = FRAME.with_columns(text=pl.format(form, "age"))
    with pytest.warns(FrameTreeWarning, match=f"'text' is text that looks like {looks}"):
        FrameTreeClassifier().fit(frame, "y")
    with warnings.catch_warnings(action="error"):
        FrameTreeClassifier(categorical_features=["text"]).fit(frame, "y")


def test_a_target_left_among_the_columns_warns():
    with pytest.warns(FrameTreeWarning, match="'y' is also one of the columns"):
        FrameTreeClassifier().fit(FRAME, FRAME["y"])


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("seed", range(60))
def test_any_mix_of_settings_gives_true_figures(seed):
    rng = np.random.default_rng(seed)
    kind, table = [(FrameTreeClassifier, classes), (FrameTreeRegressor, numbers)][seed % 2]
    options = {
        "max_depth": [2, 5],
        "min_samples_leaf": [1, 0.1],
        "min_weight_fraction_leaf": [0.05],
        "min_impurity_decrease": [0.0],
        "max_leaf_nodes": [2, 3, 9],
        "significance": [None, 0.5],
        "max_features": [1, "sqrt"],
        "max_bins": [None, 2, 16],
        "cuts": [{"income": [20_000]}],
        "categorical_features": [["age"]],
        "ordered": [{"shop": list("fedcbaz")}],
        "pruning": ["validation", "reduced_error"],
        "ccp_alpha": ["cv", 0.003],
        "monotonic_cst": [{"income": -1}, {"noise": 1, "owner": -1}],
        "lookahead": [True],
        "criterion": ["entropy"] if kind is FrameTreeClassifier else ["squared_error"],
        "class_weight": ["balanced", {"bad": 0}],
        "costs": [{("good", "bad"): 9}],
    }
    chosen = {
        name: values[rng.integers(len(values))]
        for name, values in options.items()
        if rng.random() < 0.35 and name in kind().get_params()
    }
    frame = table(seed, int(rng.choice([40, 500])))
    frame = frame.with_columns(w=rng.lognormal(0, rng.choice([0, 1, 4]), frame.height))
    tree = quietly(kind(**chosen), frame, "y", "w")
    assert_figures_are_real(tree, frame, "w")
    assert tree.get_n_leaves() <= chosen.get("max_leaf_nodes", 64)
    assert tree.get_depth() <= tree.max_depth
    assert tree.rules().to_frame()["rows"].min() >= tree.min_samples_leaf_
    assert "edited" not in stops(tree)
