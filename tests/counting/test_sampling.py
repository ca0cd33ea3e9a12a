"""`max_samples` chooses splits on a sample, and every figure and limit is the whole table's."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import frametree
from frametree import FrameTreeClassifier, FrameTreeRegressor, SqlTable
from frametree.counting.opening import open_source
from frametree.counting.sampling.drawing import SampleRequest, draw_sample, rates_of
from frametree.errors import ColumnError, ParameterError, SourceError
from frametree.tree.roles import Roles
from tests.engines import ALL_ENGINES, on_every_engine, only_on
from tests.random_trees import random_rows
from tests.sql.stand_in import STOOD_IN, StandIn


def events(rows, high=0.6, low=0.02, seed=0):
    """The risk is high where x is above 0.8 and the job is "part"."""
    rng = np.random.default_rng(seed)
    x = rng.random(rows)
    job = rng.choice(["fixed", "part"], rows)
    risk = np.where((x > 0.8) & (job == "part"), high, low)
    return pl.DataFrame(
        {"x": x, "job": job, "noise": rng.random(rows), "Bad": rng.random(rows) < risk}
    )


def sample_of(data, features, roles, size, seed=0, by_class=True):
    request = SampleRequest(features, roles, by_class, size, seed)
    source = open_source(data)  # A Spark frame's view lasts as long as this does.
    sampler = source.sampler(request)
    sample = draw_sample(sampler, sampler.strata(), request)
    return pl.DataFrame([sample.table.series(name) for name in request.names]), sample


def assert_has_whole_figures(tree, frame, target="Bad"):
    expected = frame.group_by(rule=pl.Series(tree.apply(frame))).agg(
        rows=pl.len(), mean=pl.mean(target)
    )
    found = tree.rules().to_frame().sort("rule")
    assert found["rows"].to_list() == expected.sort("rule")["rows"].to_list()
    predicted = (
        tree.predict_proba(frame)[:, 1] if hasattr(tree, "classes_") else tree.predict(frame)
    )
    assert np.allclose(
        predicted, frame.select(pl.mean(target).over(pl.Series(tree.apply(frame))))[target]
    )
    assert found["rows"].min() >= tree.min_samples_leaf_


@pytest.fixture(params=["frame", "stream", *ALL_ENGINES])
def home(request, engine_named, streaming):
    """Puts a frame where a source of each kind will read it."""
    if request.param == "frame":
        return lambda frame: frame
    if request.param == "stream":
        return pl.DataFrame.lazy
    engine = engine_named(request.param)
    if engine.name == "spark":
        return lambda frame: engine.connection.table(engine.load(frame))
    return lambda frame: SqlTable(engine.connection, engine.load(frame))


def test_the_segment_is_found_and_counted_on_all_the_rows(home):
    frame = events(6_000)
    tree = FrameTreeClassifier(max_samples=1_500).fit(home(frame), "Bad")
    assert_has_whole_figures(tree, frame)
    is_risky = (frame["x"] > 0.8) & (frame["job"] == "part")
    assert (tree.predict(frame) == is_risky.to_numpy()).mean() > 0.99
    assert tree.min_samples_leaf_ == 60
    assert "chosen on a sample of 1," in tree.to_text()
    assert "all 6,000 rows" in tree.rules().to_markdown()


def test_equal_rows_are_thinned_and_frequencies_expanded(home):
    """Four kinds of row cannot be sampled by taking some kinds whole."""
    counted = pl.DataFrame({"a": list("uuvv"), "y": [1, 0, 1, 0], "n": [800, 200, 400, 600]})
    split_up = counted.select("a", "y", n=pl.lit(4).repeat_by(pl.col("n") // 4)).explode("n")
    expanded = counted.select("a", pl.col("y").repeat_by("n")).explode("y")
    for frame, frequency in ((expanded, None), (split_up, "n")):
        drawn, _ = sample_of(home(frame), ["a"], Roles("y", frequency=frequency), 400)
        found = drawn.group_by("a", "y").len().sort("a", "y")["len"]
        assert np.allclose(found, [40, 160, 120, 80], atol=25)


@on_every_engine
def test_every_kind_of_value_comes_back_as_it_is(engine):
    frame = random_rows(seed=5, rows=200).rename(str.lower).with_columns(id=pl.int_range(200))
    if engine.name == "bigquery":
        frame = frame.drop("c2")  # A BIGNUMERIC is read as a float.
    table = SqlTable(engine.connection, engine.load(frame))
    drawn, _ = sample_of(table, frame.columns, Roles("id"), 100, by_class=False)
    assert 70 <= drawn.height <= 100
    expected = engine.holdable(frame)[drawn["id"]].fill_nan(None)
    for found in drawn:
        given = expected[found.name]
        assert found.to_physical().equals(given.cast(found.dtype).to_physical()), found.name


@only_on("duckdb", "sqlite", "postgres", "clickhouse")
def test_the_sample_follows_the_seed_and_not_the_order_of_the_rows(engine):
    frame = events(2_000)
    for place in (lambda rows: rows, lambda rows: SqlTable(engine.connection, engine.load(rows))):
        first, shuffled, other = (
            sample_of(place(rows), ["x", "job"], Roles("Bad"), 500, seed)[0]
            for rows, seed in ((frame, 0), (frame.reverse(), 0), (frame, 1))
        )
        assert_frame_equal(first, shuffled)
        assert first["x"].is_in(other["x"].implode()).mean() < 0.7


def test_pandas_and_polars_give_one_tree():
    frame = events(5_000)
    one, other = (
        FrameTreeClassifier(max_samples=1_000).fit(rows, "Bad").to_sql("duckdb", "probability")
        for rows in (frame, frame.to_pandas().astype({"job": "category"}))
    )
    assert one == other


@pytest.mark.parametrize(
    ("rows", "size", "taken"),
    [
        ([600, 400], 100, [60, 40]),
        ([9_995, 5], 1_000, [995, 5]),
        ([9_500, 500], 800, [700, 100]),
        ([90_000, 9_000, 1_000], 1_200, [1_000, 100, 100]),
    ],
)
def test_a_rare_class_is_sure_of_its_share(rows, size, taken):
    assert np.allclose(rates_of(np.array(rows, float), size) * rows, taken)


def test_a_rare_event_is_found_in_a_sample_that_would_otherwise_miss_it():
    frame = events(200_000, high=0.01, low=0.0005)
    drawn, sample = sample_of(frame, ["x"], Roles("Bad"), 4_000)
    assert drawn["Bad"].sum() == frame["Bad"].sum()
    assert sample.stands_for.sum() == pytest.approx(frame.height)
    tree = FrameTreeClassifier(max_samples=4_000, class_weight="balanced").fit(frame, "Bad")
    assert_has_whole_figures(tree, frame)
    is_risky = (frame["x"] > 0.8) & (frame["job"] == "part")
    assert (tree.predict(frame) == is_risky.to_numpy()).mean() > 0.97
    assert tree.rules(frame).to_frame().height <= 4  # It asks for no weights, as it was given none.


@pytest.mark.filterwarnings("ignore:The tree has one rule")
def test_uneven_thinning_finds_nothing_in_noise():
    frames = (events(50_000, high=0.005, low=0.005, seed=seed) for seed in range(20))
    rules = [
        FrameTreeClassifier(max_samples=3_000).fit(frame, "Bad").get_n_leaves() for frame in frames
    ]
    assert sum(count > 1 for count in rules) <= 3


@pytest.mark.parametrize("weighted", [False, True])
def test_limits_in_rows_are_those_of_the_whole_table(weighted):
    frame = events(20_000).with_columns(w=1 + pl.col("noise"))
    limits = {"min_samples_leaf": 300, "min_samples_split": 900, "monotonic_cst": {"x": 1}}
    tree = FrameTreeClassifier.cart(max_samples=2_000, **limits)
    tree.fit(frame, "Bad", "w" if weighted else None, features=["x", "job", "noise"])
    rows = tree.rules().to_frame()["rows"]
    assert (rows.sum(), tree.min_samples_leaf_, tree.min_samples_split_) == (20_000, 300, 900)
    assert 300 <= rows.min() < 600
    assert len(rows) > 8


def test_weights_amounts_exposure_and_groups_are_counted_in_full():
    frame = events(8_000).with_columns(
        w=pl.col("noise"), years=1 + pl.col("noise"), customer=pl.int_range(8_000) // 4
    )
    roles = {"features": ["x", "job"], "amounts": ["noise"], "groups": "customer"}
    counts = frame.cast({"Bad": pl.Int64})
    for tree in (
        FrameTreeClassifier(max_samples=2_000).fit(counts, "Bad", "w", **roles),
        FrameTreeRegressor(max_samples=2_000).fit(counts, "Bad", "w", **roles),
        FrameTreeRegressor(criterion="poisson", max_samples=2_000).fit(
            counts, "Bad", exposure="years", **roles
        ),
    ):
        assert tree.get_n_leaves() >= 3
        assert_frame_equal(tree.rules().to_frame(), tree.refit(counts).rules().to_frame())


def test_a_table_no_larger_than_the_sample_gives_the_usual_tree(home):
    frame = events(1_000).with_columns(n=pl.int_range(1_000) % 3)
    usual = FrameTreeClassifier().fit(frame, "Bad", frequency="n")
    tree = FrameTreeClassifier(max_samples=1_000).fit(home(frame), "Bad", frequency="n")
    assert tree.to_text() == usual.to_text()


def test_the_note_is_saved_and_pruning_still_renumbers(tmp_path):
    tree = FrameTreeClassifier.cart(max_depth=3, max_samples=500).fit(events(3_000), "Bad")
    tree.save(tmp_path / "tree.json")
    loaded = frametree.load(tmp_path / "tree.json")
    assert (loaded.max_samples, loaded.to_text()) == (500, tree.to_text())
    assert sorted(tree.prune(3).rules().to_frame()["rule"]) == [1, 2, 3]


@only_on("duckdb")
def test_three_scans_and_rows_leave_only_when_asked(engine):
    table = SqlTable(engine.connection, engine.load(events(5_000).drop("job")))
    model = FrameTreeClassifier(max_samples=1_000)
    assert model.explain(table, "Bad").scans == 3
    table.queries.clear()
    model.fit(table, "Bad")
    assert [query.split()[0] for query in table.queries] == ["DESCRIBE", *["SELECT"] * 3]
    assert ["GROUP BY" in query for query in table.queries[1:]] == [True, False, True]


@pytest.mark.parametrize("dialect", STOOD_IN)
def test_a_dialect_that_cannot_count_in_place(dialect):
    frame = events(4_000)
    table = SqlTable(StandIn(dialect, frame), "loans", dialect=dialect)
    with pytest.raises(SourceError, match=rf"inside {dialect}.*max_samples=.*frequency="):
        FrameTreeClassifier().fit(table, "Bad")
    assert not any("x" in query.lower().replace("exec", "") for query in table.queries)
    model = FrameTreeClassifier(max_samples=1_000)
    assert model.explain(table, "Bad").scans == 3
    assert_has_whole_figures(model.fit(table, "Bad", features=["x", "job"]), frame)
    assert "part" in model.to_text() or "fixed" in model.to_text()
    assert "|" not in model.to_sql("duckdb")
    assert len(model.cost_complexity_pruning_path(table, "Bad").ccp_alphas) > 1


def test_bad_input():
    frame = events(2_000)
    with pytest.raises(ParameterError, match=r"max_samples=0\.5 is not allowed"):
        FrameTreeClassifier(max_samples=0.5).fit(frame, "Bad")
    with pytest.raises(ColumnError, match="classes"):
        FrameTreeClassifier(max_samples=500).fit(frame, "noise")
    gappy = frame.with_columns(Bad=pl.when(pl.col("x") > 0.001).then("Bad"))
    with pytest.raises(ColumnError, match=r"'Bad' is missing.*in the sample"):
        FrameTreeClassifier(max_samples=500).fit(gappy, "Bad")
    negative = frame.with_columns(n=pl.when(pl.int_range(2_000) == 7).then(-1).otherwise(2))
    with pytest.raises(ColumnError, match=r"'n'.* 1 of"):
        FrameTreeClassifier(max_samples=500).fit(negative, "Bad", frequency="n")
    with pytest.raises(ColumnError, match="'n' is above zero in none"):
        FrameTreeClassifier(max_samples=500).fit(frame.with_columns(n=0), "Bad", frequency="n")


@only_on("duckdb")
def test_a_target_with_too_many_classes_fetches_no_rows(engine):
    table = SqlTable(engine.connection, engine.load(events(5_000)))
    with pytest.raises(ColumnError, match="more than 1,000 classes"):
        FrameTreeClassifier(max_samples=2_000).fit(table, "noise")
    assert len(table.queries) == 2  # Its types, and its classes.
