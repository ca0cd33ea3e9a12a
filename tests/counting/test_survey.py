"""What the survey makes of columns as business tables really hold them."""

import numpy as np
import polars as pl
import pytest

from frametree import FrameTreeClassifier, FrameTreeRegressor, FrameTreeWarning
from frametree.counting.opening import open_source
from frametree.counting.plan import Plan
from frametree.counting.text_values import band_order, misread_as_text, natural_order
from frametree.errors import ColumnError, ParameterError
from frametree.targets.families import SquaredError
from frametree.tree.roles import Roles
from tests.counting.sources import assert_same_tree, few_valued


def fences_of(values):
    plan = Plan((), Roles("y"), SquaredError(), tames_wild_values=True)
    return open_source(pl.DataFrame({"y": values})).prepare(plan).survey.fences


@pytest.mark.parametrize(
    "bands",
    [
        ["550-599", "600-649", "650-699", "800-849"],
        ["< 1 year", "1 year", "2 years", "9 years", "10+ years", "n/a"],
        ["Under 18", "18 to 24", "25 to 64", "65 and over"],
        ["<$5,000", "$5,000 - $19,999", "$20,000-$99,999", "$100,000 or more"],
        ["0-5k", "5-10k", "10k-100k", ">100k"],
        ["(-inf, -5.0]", "(-5.0, 0.0]", "(0.0, 2.5]", "(2.5, 10.0]", "(10.0, inf]"],
        ["<$10k", "$10k-$100k", "$100k-$1M", "1-5M", "$5M-$1bn", "$1bn+"],
        ["0", "1", "2", "3+"],
        ["1–9", "10–49", "50–249", "≥250"],
    ],
    ids=lambda bands: bands[0],
)
def test_bands_are_ordered_by_their_numbers(bands):
    assert band_order(bands[::-1]) == band_order(sorted(bands)) == bands


@pytest.mark.parametrize(
    "values",
    [
        ["10001", "10002", "94110"],
        ["555-1234", "555-2234", "556-1234"],
        ["2024-01", "2024-02", "2024-03"],
        ["A1", "A2", "B1"],
        ["A1-2", "B3-4", "C5-6"],
        ["1-3 days", "4-6 weeks", "7-9 years"],
        ["0-10", "11-20", "retired"],
    ],
    ids=lambda values: values[0],
)
def test_codes_are_not_bands(values):
    assert band_order(values) is None


def test_thin_bands_go_with_their_neighbours(anywhere):
    bands = [f"{low}-{low + 49}" for low in range(600, 850, 50)]
    places = np.repeat(np.arange(5), [5, 600, 600, 600, 5])
    is_bad = np.random.default_rng(0).random(len(places)) < np.where(places < 2, 0.6, 0.1)
    frame = pl.DataFrame({"band": np.array(bands)[places], "y": is_bad})
    tree = FrameTreeClassifier().fit(anywhere.hold(frame)[1], "y")
    assert tree._tree().columns[0].levels == tuple(bands)
    assert tree.apply(pl.DataFrame({"band": bands})).tolist() == [1, 1, 2, 2, 2]
    as_sets = FrameTreeClassifier(categorical_features=["band"]).fit(frame, "y")
    assert not as_sets._tree().columns[0].ordered


def test_sorted_is_the_natural_order(anywhere):
    grades = ["A1", "A2", "A10", "b1", "B2"]
    frame = pl.DataFrame({"grade": grades * 40, "y": [0, 0, 1, 1, 1] * 40})
    tree = FrameTreeClassifier(ordered={"grade": "sorted"}).fit(anywhere.hold(frame)[1], "y")
    assert_same_tree(tree, FrameTreeClassifier(ordered={"grade": grades}).fit(frame, "y"))


def test_natural_order_reads_signs_and_points():
    for order in (["-10", "-2", "1.25", "1.5", "10"], ["v1.2.3", "v1.10.0", "v2"]):
        assert natural_order(order[::-1]) == order


def test_sorted_has_limits():
    frame = pl.DataFrame({"x": [f"n{n}" for n in range(1_002)], "y": [0, 1] * 501})
    with pytest.raises(ColumnError, match="more than 1,000 categories"):
        FrameTreeClassifier(ordered={"x": "sorted"}).fit(frame, "y")
    with pytest.raises(ParameterError, match="'sorted'"):
        FrameTreeClassifier(ordered={"x": "sort"}).fit(frame, "y")


@pytest.mark.parametrize(
    ("values", "meaning"),
    [
        ([f"{n} days" for n in range(1_000)], "amounts"),
        ([f"{n / 4}kg" for n in range(100)], "amounts"),
        ([f"{day:02}JAN2020" for day in range(1, 29)], "dates"),
        ([f"{day:02}Feb21:10:30:00" for day in range(1, 29)], "dates"),
    ],
    ids=["days", "kg", "sas", "sas with time"],
)
def test_numbers_in_text_are_noticed(values, meaning):
    frame = pl.DataFrame({"x": values * 2}).with_columns(
        y=pl.int_range(pl.len()) % 2, flag=pl.int_range(pl.len()) % 2
    )
    with pytest.warns(FrameTreeWarning, match=f"'x' is text that looks like {meaning}"):
        FrameTreeClassifier().fit(frame, "y")


def test_a_few_terms_and_addresses_are_categories():
    assert misread_as_text(["36 months", "60 months"]) is None
    assert misread_as_text([f"{n} {['Elm', 'Oak', 'Ash'][n % 3]} St" for n in range(1, 50)]) is None


def sorted_by_target(name):
    y = np.repeat([0, 1], 150)
    x = y ^ (np.arange(300) % 5 == 0)
    return pl.DataFrame({name: np.arange(300) * 3 + 1, "x": x, "y": y})


def test_months_beside_years_are_not_taken_for_millions():
    assert band_order(["3m-6m", "6m-12m", "1y-2y"]) is None


def used_by(tree):
    return [column.name for column in tree._tree().used_columns]


@pytest.mark.parametrize(
    "name",
    ["id", "flight_id", "rownames", "Unnamed: 0", "PassengerId", "ID", "userid", "loan_number"],
)
def test_a_row_number_is_left_out_unless_it_is_named(name):
    frame = sorted_by_target(name)
    with pytest.warns(FrameTreeWarning, match=f"{name!r} numbers the rows.*features="):
        assert used_by(FrameTreeClassifier().fit(frame, "y")) == ["x"]
    assert used_by(FrameTreeClassifier().fit(frame, "y", features=[name, "x"])) == [name]


def test_a_row_number_held_as_floats_is_left_out_but_an_index_of_prices_is_not(anywhere):
    frame = sorted_by_target("id").cast({"id": pl.Float64})
    with pytest.warns(FrameTreeWarning, match="'id' numbers the rows"):
        assert used_by(FrameTreeClassifier().fit(anywhere.hold(frame)[1], "y")) == ["x"]
    assert used_by(FrameTreeClassifier().fit(frame.rename({"id": "index"}), "y")) == ["index"]


def test_a_row_number_is_left_out_of_every_source(anywhere):
    with pytest.warns(FrameTreeWarning, match="numbers the rows"):
        tree = FrameTreeClassifier().fit(anywhere.hold(sorted_by_target("loan_id"))[1], "y")
    assert used_by(tree) == ["x"]


@pytest.mark.parametrize("name", ["paid", "grid", "price_index", "income"])
def test_other_distinct_numbers_are_learned_from(name):
    assert used_by(FrameTreeClassifier().fit(sorted_by_target(name), "y")) == [name]


def test_an_id_that_repeats_is_learned_from(anywhere):
    frame = sorted_by_target("store_id").with_columns(pl.col("store_id") // 30)
    assert used_by(FrameTreeClassifier().fit(anywhere.hold(frame)[1], "y")) == ["store_id"]


@pytest.mark.parametrize("wild", [[99_999.0], [1e30, -99_999.0, 5_000.0]], ids=["one", "three"])
def test_wild_values_hide_no_segment_and_stay_in_the_figures(anywhere, wild):
    rng = np.random.default_rng(0)
    segment = rng.integers(0, 4, 10_000)
    y = 100.0 + 10 * segment + rng.normal(0, 5, 10_000)
    y[: len(wild)] = wild
    frame = pl.DataFrame({"segment": segment, "noise": rng.integers(0, 50, 10_000), "y": y})
    tree = FrameTreeRegressor().fit(anywhere.hold(frame)[1], "y")
    assert_same_tree(tree, FrameTreeRegressor().fit(frame, "y"))
    assert (used_by(tree), tree.get_n_leaves()) == (["segment"], 4)
    true_means = frame.select(pl.mean("y").over("segment")).to_series()
    np.testing.assert_allclose(tree.predict(frame), true_means)


@pytest.mark.parametrize("rows", [500, 20_000])
def test_honest_skew_and_a_real_segment_have_no_fences(rows):
    rng = np.random.default_rng(0)
    draws = {
        "prices": lambda: rng.lognormal(10, 1, rows),
        "claims": lambda: rng.gamma(0.5, 4_000, rows) * (rng.random(rows) < 0.05),
        "rare events": lambda: np.arange(rows) < 3.0,
        "a segment": lambda: rng.normal(100, 10, rows) + 1e5 * (np.arange(rows) < rows // 100),
    }
    for name, draw in draws.items():
        assert sum(fences_of(draw().astype(float)) is not None for _ in range(20)) <= 2, name


@pytest.mark.parametrize("spread", [0, 1e-72])
@pytest.mark.filterwarnings("ignore:The tree has one rule")
def test_a_tiny_target_is_treated_alike_everywhere(anywhere, spread):
    frame = pl.DataFrame(
        {"x": range(100), "y": np.where(np.arange(100) < 50, 1e-80, 1e-80 + spread)}
    )
    held = anywhere.hold(frame)[1]
    if spread:
        with pytest.raises(ColumnError, match="varies by less than"):
            FrameTreeRegressor().fit(held, "y")
    else:
        assert FrameTreeRegressor().fit(held, "y").predict(frame)[0] == pytest.approx(1e-80, abs=0)


def test_names_like_patterns(anywhere):
    names = {"region": "^total$", "integer": "*", "y": "^y$", "weight": "^w.*$", "label": "^g$"}
    plain = few_valued().select(*names).with_columns(pl.col("label").fill_null(0), n=2)
    frame, held = anywhere.hold(plain.rename(names | {"n": "^n$"}))
    roles = {"groups": "^g$", "frequency": "^n$", "amounts": ["*"]}
    estimator = FrameTreeClassifier(max_depth=2, pruning="validation", significance=None)
    tree = estimator.fit(held, "^y$", "^w.*$", **roles)
    assert tree.get_n_leaves() > 1
    assert tree.score(held, "^y$") == pytest.approx(tree.score(frame, "^y$"))
    assert str(tree.drift(held)) == str(tree.drift(frame))
