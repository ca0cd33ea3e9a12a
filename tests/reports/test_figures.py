import numpy as np
import polars as pl
import pytest
from scipy import stats

from frametree import FrameTreeClassifier, FrameTreeRegressor
from frametree.reports.rules.figures import Figures, HoldoutCheck, check_holdout
from frametree.targets.inference import p_values_of_rates
from frametree.tree.target import Target

from .trees import amounts, counts

CLASSES = Target("status", ("bad", "good"))
NUMBER = Target("price")


def checks(before, after, regression=False):
    target = NUMBER if regression else CLASSES
    focus = np.zeros(len(before), dtype=int)
    return check_holdout(Figures(before, target), Figures(after, target), focus)


def summary_of(values):
    return amounts(len(values), values.mean(), values.var())


@pytest.mark.parametrize(("hits", "rows"), [(0, 10), (10, 10), (3, 7), (80, 100), (1, 50_000)])
def test_a_rate_has_wilsons_interval(hits, rows):
    low, high = Figures([counts(hits, rows - hits)], CLASSES).interval
    expected = stats.binomtest(hits, rows).proportion_ci(method="wilson")
    assert (low[0, 0], high[0, 0]) == pytest.approx(tuple(expected))


def test_a_mean_has_students_interval():
    values = np.array([1.0, 4.0, 4.5, 9.0, 20.0])
    figures = Figures([summary_of(values)], NUMBER)
    low, high = figures.interval
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert (low[0, 0], high[0, 0]) == pytest.approx(tuple(expected))
    assert figures.deviations[0] == pytest.approx(values.std(ddof=1))


def test_each_outcome_of_the_holdout_check():
    after = [counts(20, 80), counts(52, 48), counts(80, 20), counts(1, 4), counts(0, 0)]
    assert checks([counts(500, 500)] * 5, after) == [
        *(
            HoldoutCheck.LOWER,
            HoldoutCheck.HELD,
            HoldoutCheck.HIGHER,
            HoldoutCheck.TOO_FEW_ROWS,
            HoldoutCheck.TOO_FEW_ROWS,
        )
    ]


def test_a_few_rows_are_enough_when_they_all_disagree():
    assert checks([counts(95, 5)], [counts(0, 10)]) == [HoldoutCheck.LOWER]


def test_a_moved_mean_is_marked_and_float_noise_is_not():
    before = [amounts(200, 10.0, 4.0), amounts(200, 0.3, 0.0), amounts(200, 1.0, 0.0)]
    after = [amounts(100, 12.0, 4.0), amounts(100, 0.1 + 0.2, 0.0), amounts(100, 0.0, 0.0)]
    assert checks(before, after, regression=True) == [
        HoldoutCheck.HIGHER,
        HoldoutCheck.HELD,
        HoldoutCheck.LOWER,
    ]


@pytest.mark.parametrize("regression", [False, True])
def test_under_one_table_in_twenty_gets_a_false_mark(regression):
    rng = np.random.default_rng(0)
    sizes, rates = rng.integers(25, 300, 20).tolist(), rng.uniform(0.01, 0.9, 20)

    def sample(times):
        if regression:
            return [summary_of(rng.lognormal(size=rows * times)) for rows in sizes]
        hits = rng.binomial(np.multiply(sizes, times), rates).tolist()
        return [counts(hit, rows * times - hit) for hit, rows in zip(hits, sizes, strict=True)]

    tables = [checks(sample(3), sample(1), regression) for _ in range(300)]
    assert sum(any(check.failed for check in table) for table in tables) <= 15


@pytest.mark.parametrize("rows", [30, 400, 3_000, 50_000])
def test_two_rates_get_fishers_p_value(rows):
    rng = np.random.default_rng(rows)
    for rate in (0.002, 0.05, 0.5, 0.97):
        first, second = rng.binomial([3 * rows, rows], rate)
        table = [[first, 3 * rows - first], [second, rows - second]]
        tails = [stats.fisher_exact(table, side).pvalue for side in ("less", "greater")]
        found = p_values_of_rates([first / (3 * rows)], [3 * rows], [second / rows], [rows])
        # Past 200 in every cell, the normal curve stands in for the exact sum.
        is_exact = rows * min(rate, 1 - rate) < 180
        assert found[0] == pytest.approx(2 * min(tails), rel=1e-6 if is_exact else 0.03)


@pytest.mark.parametrize("flipped", [False, True], ids=["rare", "common"])
def test_the_check_counts_events_and_not_rows(flipped):
    def table(*rules):
        return [counts(*(rule[::-1] if flipped else rule)) for rule in rules]

    before = table((68, 432), (300, 700), (0, 3_000))
    after = table((3, 49), (150, 350), (0, 1_500))
    # No event in 1,500 rows, which would usually have a hundred, is no lack of evidence.
    assert checks(before, after) == ["too few events", "held", "held"]


def weighted_rows(rng, rows, kind):
    x = rng.integers(0, 6, rows)
    rate = 0.1 + 0.15 * x
    y = rng.random(rows) < rate if kind is FrameTreeClassifier else rng.normal(3 * rate)
    return pl.DataFrame({"x": x, "y": y, "w": rng.lognormal(size=rows)})


@pytest.mark.parametrize("kind", [FrameTreeClassifier, FrameTreeRegressor])
def test_uneven_weights_give_few_false_marks_and_true_intervals(kind):
    rng, marked, covered = np.random.default_rng(0), 0, []
    for _ in range(40):
        tree = kind.cart().fit(weighted_rows(rng, 4_000, kind), "y", "w")
        holdout = weighted_rows(rng, 4_000, kind)
        rules = tree.rules(holdout).to_frame()
        marked += rules["holdout_check"].str.starts_with("did not hold").any()
        x_of = dict(zip(tree.apply(holdout), holdout["x"], strict=True))
        truth = 0.1 + 0.15 * np.array([x_of[rule] for rule in rules["rule"]])
        suffix, truth = ("_True", truth) if kind is FrameTreeClassifier else ("", 3 * truth)
        low, high = (rules[f"holdout_{end}{suffix}"].to_numpy() for end in ("low", "high"))
        covered += list((low <= truth) & (truth <= high))
    assert marked <= 4
    assert 0.9 <= np.mean(covered) <= 0.99


def test_shares_are_weighted():
    rows = weighted_rows(np.random.default_rng(0), 2_000, FrameTreeClassifier)
    rows = rows.with_columns(w=pl.col("w") * (1 + pl.col("x")))
    tree = FrameTreeClassifier().fit(rows, "y", "w")
    weights = np.bincount(tree.apply(rows), rows["w"])[1:]
    rules = tree.rules(rows).to_frame()
    assert rules["share"].to_list() == pytest.approx(weights / weights.sum())
    assert rules["holdout_share"].to_list() == pytest.approx(weights / weights.sum())
