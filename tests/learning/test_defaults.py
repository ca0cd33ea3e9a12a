"""With no tuning, a tree finds what is real and nothing else."""

import re

import numpy as np
import polars as pl
import pytest

from frametree import FrameTreeClassifier, FrameTreeRegressor
from tests.tables import (
    AWKWARD,
    assert_figures_are_real,
    awkward,
    classes,
    numbers,
    quietly,
    splits,
    with_nulls,
)

ROWS = 1_000


def noise(rng, rows=ROWS):
    return pl.DataFrame(
        {
            **{f"n{at}": rng.normal(size=rows) for at in range(3)},
            "gappy": with_nulls(pl.Series(rng.lognormal(size=rows)), rng),
            "flag": rng.random(rows) < 0.1,
            "few": rng.choice(list("abcd"), rows),
            "many": np.char.add("c", rng.integers(0, 40, rows).astype(str)),
        }
    )


# Each gives a target and sample weights that have nothing to do with the columns.
UNRELATED = {
    "even": lambda rng: (rng.random(ROWS) < 0.5, None),
    "rare class": lambda rng: (rng.random(ROWS) < 0.015, None),
    "many classes": lambda rng: (rng.integers(0, 20, ROWS), None),
    "uneven classes": lambda rng: (np.minimum(rng.geometric(0.5, ROWS), 9), None),
    "uneven weights": lambda rng: (rng.random(ROWS) < 0.3, rng.lognormal(0, 1.5, ROWS)),
    "normal": lambda rng: (rng.normal(size=ROWS), None),
    "skewed": lambda rng: (rng.lognormal(0, 2, ROWS), None),
    "heavy tails": lambda rng: (rng.standard_t(1.5, ROWS), None),
    "weighted amounts": lambda rng: (rng.exponential(size=ROWS), rng.lognormal(0, 1.5, ROWS)),
}


@pytest.mark.parametrize(
    ("target", "parameters"),
    [
        *((target, {}) for target in UNRELATED),
        ("rare class", {"class_weight": "balanced"}),
        ("even", {"criterion": "entropy"}),
        ("even", {"lookahead": True}),
    ],
    ids=str,
)
def test_noise_gives_one_rule_nine_times_in_ten(target, parameters):
    sizes = []
    for seed in range(40):
        rng = np.random.default_rng(seed)
        y, weights = UNRELATED[target](rng)
        kind = FrameTreeRegressor if y.dtype == float else FrameTreeClassifier
        sizes.append(quietly(kind(**parameters), noise(rng), y, weights).get_n_leaves())
    assert sizes.count(1) >= 36


@pytest.mark.parametrize(
    ("kind", "table"), [(FrameTreeClassifier, classes), (FrameTreeRegressor, numbers)]
)
def test_real_columns_are_used_and_identifiers_are_not(kind, table, tmp_path):
    number = pl.int_range(pl.len()).shuffle(0)
    frame = table().with_columns(id=number, name=pl.format("customer {}", number))
    frame = frame.with_columns(household=pl.format("household {}", number // 3))
    tree = kind().fit(frame, "y")
    used = {split.column for split in splits(tree) if split}
    assert {"age", "income", "region"} <= used
    assert not used & {"id", "name", "household"}
    tree.save(tmp_path / "tree.json")
    assert "customer" not in (tmp_path / "tree.json").read_text()


@pytest.mark.parametrize("column", ["n0", "many"])
def test_a_clean_small_minority_is_found_and_predicted(column):
    frame = noise(np.random.default_rng(0), 20_000)
    y = (frame["n0"].rank() <= 60).to_numpy()
    if column == "many":
        frame = frame.drop("n0").with_columns(
            many=pl.when(pl.Series(y)).then(pl.lit("odd")).otherwise("many")
        )
    tree = FrameTreeClassifier().fit(frame, y)
    assert tree.get_n_leaves() == 2
    assert (tree.predict(frame) == y).all()


@pytest.mark.parametrize("pruning", [None, "validation", "reduced_error"])
@pytest.mark.parametrize("pair", ["numbers", "number and category"])
def test_looking_ahead_solves_an_xor_among_noise(pair, pruning):
    frame = noise(np.random.default_rng(1), 3_000)
    other = pl.col("n2") > 0 if pair == "numbers" else pl.col("few").is_in(["a", "c"])
    frame = frame.with_columns(y=(pl.col("n1") > 0) ^ other)
    assert quietly(FrameTreeClassifier(), frame, "y").get_n_leaves() == 1
    tree = FrameTreeClassifier(lookahead=True, pruning=pruning).fit(frame, "y")
    assert tree.get_n_leaves() <= 5
    assert tree.score(frame, "y") > 0.99
    assert_figures_are_real(tree, frame)


def test_thresholds_on_smooth_data_are_round():
    tree = FrameTreeRegressor().fit(numbers(), "y")
    cuts = [split.cut for split in splits(tree) if split and split.column == "income"]
    assert len(cuts) > 4
    assert np.mean([cut % 100 == 0 for cut in cuts]) > 0.8


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("kind", AWKWARD)
def test_every_rule_holds_the_rows_that_it_says(kind):
    for seed, (rows, bins) in enumerate([(400, 255), (3_000, 255), (6_000, 65_535), (2_500, 7)]):
        frame = awkward(kind, seed, rows, nulls=seed % 2)
        frame = frame.with_columns(empty=None, constant=1.5, blank=pl.lit(None, pl.String))
        tree = FrameTreeClassifier(max_bins=bins).fit(frame, "y")
        assert_figures_are_real(tree, frame)
        assert (frame.select(tree.to_expr("rule"))["rule"].to_numpy() == tree.apply(frame)).all()


@pytest.mark.parametrize("kind", AWKWARD)
def test_a_sharp_boundary_is_hit_in_any_column(kind):
    x = awkward(kind, 0, 3_000)["x"]
    place = x.to_physical().rank("min").to_numpy()
    known = x.is_not_nan().to_numpy() if x.dtype.is_float() else True
    y = (place > 1_111) & known
    for tree in (FrameTreeClassifier(), FrameTreeRegressor()):
        assert (tree.fit(x.to_frame(), y).get_n_leaves(), tree.score(x.to_frame(), y)) == (2, 1)


@pytest.mark.parametrize("rows", [5_000, 100_000])
def test_thresholds_on_smooth_data_are_round_however_many_the_rows(rows):
    digits = []
    for seed in range(3):
        rng = np.random.default_rng(seed)
        income, age = rng.lognormal(10.5, 0.6, rows), rng.uniform(18, 80, rows)
        y = rng.logistic(size=rows) > (income - 42_000) / 15_000 + (age - 40) / 20
        text = FrameTreeClassifier().fit(pl.DataFrame({"income": income, "age": age}), y).to_text()
        cuts = set(re.findall(r"<= ([\d.]+)", text))
        digits += [len(cut.replace(".", "").strip("0")) for cut in cuts]
    assert np.mean(np.array(digits) <= 3) > 0.7
