import numpy as np
import pytest
from scipy import stats

from frametree.reports.rules.figures import Figures, HoldoutCheck, check_holdout

from .trees import amounts, counts


def checks(before, after, regression=False):
    focus = np.zeros(len(before), dtype=int)
    return check_holdout(Figures(before, regression), Figures(after, regression), focus)


def summary_of(values):
    return amounts(len(values), values.mean(), values.var())


@pytest.mark.parametrize(("hits", "rows"), [(0, 10), (10, 10), (3, 7), (80, 100), (1, 50_000)])
def test_a_rate_has_wilsons_interval(hits, rows):
    low, high = Figures([counts(hits, rows - hits)], regression=False).interval
    expected = stats.binomtest(hits, rows).proportion_ci(method="wilson")
    assert (low[0, 0], high[0, 0]) == pytest.approx(tuple(expected))


def test_a_mean_has_students_interval():
    values = np.array([1.0, 4.0, 4.5, 9.0, 20.0])
    figures = Figures([summary_of(values)], regression=True)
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
            HoldoutCheck.TOO_FEW,
            HoldoutCheck.TOO_FEW,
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
