"""Small inputs on which tree libraries often go wrong, each with its right answer."""

import math
import sqlite3
from contextlib import closing
from datetime import date

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.text import Text
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.model_selection import train_test_split

from frametree import FrameTreeClassifier, FrameTreeError, FrameTreeRegressor, FrameTreeWarning
from tests.reports import reader
from tests.tables import classes, numbers, splits


def repeated(values, labels, dtype=None, name="x"):
    return pl.DataFrame({name: pl.Series(values * 60, dtype=dtype), "y": labels * 60})


def fitted(frame, **parameters):
    return FrameTreeClassifier(**parameters).fit(frame, "y")


def conditions(tree):
    return tree.rules().to_frame()["conditions"].to_list()


def in_duckdb(expression, frame):
    with duckdb.connect() as connection:
        connection.register("t", frame.to_arrow())
        return [row[0] for row in connection.execute(f"SELECT {expression} FROM t").fetchall()]


def in_sqlite(expression, frame):
    names = ", ".join('"' + name.replace('"', '""') + '"' for name in frame.columns)
    rows = frame.with_columns(pl.selectors.date().cast(pl.String)).rows()
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute(f"CREATE TABLE t ({names})")
        connection.executemany(f"INSERT INTO t VALUES ({', '.join('?' * frame.width)})", rows)
        return [row[0] for row in connection.execute(f"SELECT {expression} FROM t")]


def agreed(tree, frame):
    """The predictions, once every form of the tree has been seen to give the same ones."""
    printed = reader.from_text(str(tree.rules()))
    by_words = [[n for n in printed if reader.meets(*printed[n], row)] for row in frame.to_dicts()]
    assert by_words == [[rule] for rule in tree.apply(frame)]
    for output, expected in (("rule", tree.apply(frame)), ("prediction", tree.predict(frame))):
        assert frame.select(tree.to_expr(output)).to_series().to_list() == expected.tolist()
        assert in_duckdb(tree.to_sql("duckdb", output), frame) == expected.tolist()
        assert in_sqlite(tree.to_sql("sqlite", output), frame) == expected.tolist()
    return expected.tolist()


def learned(frame):
    tree = fitted(frame)
    assert agreed(tree, frame) == frame["y"].to_list()
    return tree


@pytest.mark.parametrize("low", [2**53, 20240103])
def test_large_whole_numbers_keep_every_digit(low):
    assert conditions(learned(repeated([low, low + 1], [0, 1]))) == [f"x > {low}*", f"x <= {low}"]


def test_floats_that_differ_in_the_last_bit_are_told_apart():
    assert "x <= 0.3" in conditions(learned(repeated([0.3, 0.1 + 0.2], [0, 1])))


def test_float32_values_go_where_their_digits_say():
    tree = learned(repeated([0.1, 0.2, 0.3], [0, 0, 1], pl.Float32))
    assert 0.2 < splits(tree)[0].cut < 0.3


def test_a_tiny_threshold_is_shown_in_full():
    shown = conditions(learned(repeated([2e-9, 4e-9], [0, 1])))[0].removeprefix("x > ")
    assert 2e-9 < float(shown.removesuffix("*")) < 4e-9


def test_a_value_on_the_threshold_goes_left_everywhere():
    tree = learned(repeated([1.0, 2.0, 7.0], [0, 1, 2]))
    cuts = sorted(split.cut for split in splits(tree) if split)
    on_and_above = [x for cut in cuts for x in (cut, math.nextafter(cut, math.inf))]
    assert agreed(tree, pl.DataFrame({"x": on_and_above})) == [0, 1, 1, 2]
    drawn = " ".join(text.get_text() for text in tree.plot().findobj(Text)).replace("≤", "<=")
    assert all(f"<= {cut:g}" in drawn and f"> {cut:g}" in drawn for cut in cuts)


def test_being_missing_can_be_the_signal():
    tree = learned(repeated([1.0, None, math.nan], [0, 1, 1]))
    assert conditions(tree) == ["x is missing", "x is not missing"]


@pytest.mark.parametrize("larger", [0, 1])
@pytest.mark.parametrize("values", [(1.0, 2.0), (1, 2), ("a", "b"), (False, True)])
def test_a_missing_value_first_seen_later_takes_the_larger_side(values, larger):
    frame = repeated([*values, values[larger]], [0, 1, larger])
    assert agreed(fitted(frame), frame.clear(1)) == [larger]


def test_pandas_categories_are_matched_by_value():
    frame = pd.DataFrame({"x": pd.Categorical(["a", "b"] * 60, ["a", "b"]), "y": [0, 1] * 60})
    later = pd.DataFrame({"x": pd.Categorical(["a", "b"], ["b", "a"])})
    tree = fitted(frame)
    assert tree.predict(later).tolist() == agreed(tree, pl.from_pandas(later)) == [0, 1]


def test_an_unseen_category_meets_the_rule_with_the_mark():
    tree, west = learned(repeated(["north", "south"], [0, 1])), pl.DataFrame({"x": ["west"]})
    agreed(tree, west)
    assert conditions(tree)[tree.apply(west)[0] - 1] == "x is south*"


def test_quotes_in_names_and_values_are_kept():
    tree = learned(repeated(["a", "O'Neil"], [0, 1], name='net "worth" €'))
    assert tree.feature_names_in_.tolist() == ['net "worth" €']


def test_the_order_of_columns_and_extra_ones_do_not_matter():
    frame = classes(rows=600)
    tree = fitted(frame)
    later = frame.select(pl.lit(1).alias("extra"), *reversed(frame.columns))
    assert agreed(tree, later) == tree.predict(frame).tolist()


@pytest.mark.parametrize("order", ["aby", "bay", "yba"])
def test_of_identical_columns_the_first_by_name_is_used(order):
    frame = repeated([1.0, 2.0], [0, 1], name="a").with_columns(b="a")
    shuffled = frame.select(*order).sample(fraction=1, shuffle=True, seed=order.index("a"))
    assert splits(learned(shuffled)) == splits(fitted(frame.drop("b")))


def test_rows_of_zero_weight_leave_no_trace():
    frame = classes(rows=600).with_columns(w=1.0 + pl.col("age") % 3)
    ghosts = frame.head(200).with_columns(age=-pl.col("age"), region=pl.lit("up"), y=pl.lit("new"))
    haunted = pl.concat([ghosts.with_columns(w=0.0), frame])
    one, other = (FrameTreeClassifier().fit(rows, "y", "w") for rows in (frame, haunted))
    assert one.to_select("duckdb", "t") == other.to_select("duckdb", "t")
    assert str(one.rules()) == str(other.rules())


def test_leaf_fractions_count_real_rows_under_balancing():
    x = np.arange(1_000)
    frame = pl.DataFrame({"x": x, "y": ((x >= 900) & (x % 2 == 0)).astype(int)})
    with pytest.warns(FrameTreeWarning, match="more than the whole class"):
        tree = fitted(frame, class_weight="balanced", min_samples_leaf=0.1)
    agreed(tree, frame)
    assert tree.rules().to_frame().select("rows", "rate_1").rows() == [(100, 0.5), (900, 0.0)]


TWO_RATES = pl.DataFrame({"x": [0] * 500 + [1] * 500, "y": [1] * 10 + [0] * 840 + [1] * 150})


def test_two_rules_may_predict_the_same_class():
    tree = fitted(TWO_RATES)
    assert set(agreed(tree, TWO_RATES)) == {0}
    assert tree.rules().to_frame()["rate_1"].to_list() == [0.3, 0.02]


@pytest.mark.parametrize(("mistake", "called"), [((1, 0), 1), ((0, 1), 0)])
def test_costs_are_by_actual_class_and_then_by_call(mistake, called):
    tree = fitted(TWO_RATES, costs={mistake: 5})
    assert agreed(tree, pl.DataFrame({"x": [0, 1]})) == [0, called]


def test_a_tree_with_no_split_warns_and_still_exports(tmp_path):
    frame = repeated([7, 7, 7], [0, 1, 1])
    with pytest.warns(FrameTreeWarning, match="one rule"):
        tree = fitted(frame)
    assert set(agreed(tree, frame)) == {1}
    rules = tree.rules()
    rules.to_excel(tmp_path / "rules.xlsx")
    assert reader.from_workbook(tmp_path / "rules.xlsx")[1][0] == "all rows"
    for text in (rules.to_markdown(), rules.to_csv(), rules.to_html(), tree.to_text()):
        assert "all rows" in text
    assert any("all rows" in text.get_text() for text in tree.plot().findobj(Text))


def test_repeated_bounds_become_one_condition():
    ages = [25, 26, 40, *[41, 60] * 2, *[61] * 9]
    tree = learned(repeated(ages, [0, 1, 1, *[2] * 4, *[3] * 9], name="age"))
    assert [split.cut for split in splits(tree) if split] == [60, 40, 25]
    assert "25 < age <= 40" in conditions(tree)


def test_dates_stay_dates():
    tree = learned(repeated([date(2024, 2, 28), date(2024, 3, 1)], [0, 1]))
    assert "x <= 2024-02-29" in conditions(tree)
    assert "DATE '2024-02-29'" in tree.to_sql("duckdb")


def test_a_sharp_boundary_inside_a_bin_is_hit():
    x = np.random.default_rng(0).uniform(0, 5_000, 100_000)
    frame = pl.DataFrame({"x": x, "y": (x > 1234.5).astype(int)})
    tree = fitted(frame)
    assert (tree.get_n_leaves(), tree.score(frame, "y")) == (2, 1)
    near = frame.filter(pl.col("x").is_between(1230, 1240))
    assert agreed(tree, near) == near["y"].to_list()


@pytest.mark.parametrize("target", [pl.col("y") * 1e-6, pl.col("y") + 1e9], ids=["small", "far"])
@pytest.mark.parametrize("make", [FrameTreeRegressor, lambda: FrameTreeRegressor.cart(max_depth=4)])
def test_the_scale_of_a_numeric_target_does_not_move_a_split(make, target):
    frame = numbers()
    assert splits(make().fit(frame.with_columns(target), "y")) == splits(make().fit(frame, "y"))


def test_a_classifier_given_amounts_points_to_the_regressor():
    with pytest.raises(FrameTreeError, match="FrameTreeRegressor"):
        fitted(numbers(rows=1_000))


GOOD = repeated([1, 2], [0, 1])


@pytest.mark.parametrize(
    ("frame", "parameters", "message"),
    [
        (GOOD.clear(), {}, "no rows.*Check"),
        (repeated([1, 2], [0, None]), {}, "'y' is missing.* 60 of 120.*drop_nulls"),
        (repeated([[1], [2]], [0, 1]), {}, "'x' has type List.*drop it"),
        (pd.DataFrame([[1, 2, 0]] * 9, columns=["x", "x", "y"]), {}, "named 'x'.*Rename"),
        (GOOD, {"min_samples_leaf": 5.0}, r"min_samples_leaf=5\.0.*whole number.*fraction"),
        (GOOD.rename({"y": "Y"}), {}, "no column 'y'.*Did you mean 'Y'"),
    ],
)
def test_unusable_input_is_refused_with_cause_and_fix(frame, parameters, message):
    with pytest.raises(FrameTreeError, match=message):
        fitted(frame, **parameters)


def training_part(load, test_size):
    X, y = load(return_X_y=True)
    return train_test_split(X, y, test_size=test_size, random_state=42, stratify=y)[::2]


def test_iris_gives_the_textbook_figures():
    X, y = training_part(load_iris, 0.3)
    trees = [FrameTreeClassifier.cart(max_depth=depth).fit(X, y) for depth in range(1, 6)]
    assert [(tree.predict(X) == y).sum() for tree in trees] == [70, 102, 103, 104, 105]


def test_breast_cancer_gives_the_textbook_figures():
    X, y = training_part(load_breast_cancer, 0.4)
    assert FrameTreeClassifier.cart().fit(X, y).get_n_leaves() == 16
    small = FrameTreeClassifier.cart(max_depth=3, min_samples_split=10, min_samples_leaf=5)
    assert (small.fit(X, y).get_n_leaves(), (small.predict(X) == y).sum()) == (7, 328)
