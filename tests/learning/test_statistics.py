"""Each statistical step of the search, against a slow reference or a simulation."""

from itertools import combinations

import numpy as np
import polars as pl
import pytest
from scipy import stats

from frametree import FrameTreeClassifier, FrameTreeRegressor
from frametree.learning.splitting.categories import prior_weights
from frametree.learning.splitting.significance import benjamini_hochberg, distinct_cuts, log_sets
from frametree.targets import chi_square
from tests.tables import quietly


def candidates(frame, kind=FrameTreeClassifier, **parameters):
    tree = quietly(kind(max_depth=1, **parameters), frame, "y")
    return tree.candidates(frame).to_frame()


def p_value(frame, kind=FrameTreeClassifier, **parameters):
    """Of a table's only column, less the root's margin of two."""
    return candidates(frame, kind, **parameters)["p_value"].item() / 2


def from_counts(counts):
    """`counts[x][y]` rows of each pair of values."""
    x, y = np.indices(np.shape(counts)).reshape(2, -1).repeat(np.ravel(counts), axis=1)
    return pl.DataFrame({"x": x, "y": y})


@pytest.mark.parametrize("counts", [[[280, 220], [230, 270]], [[200, 170, 130], [160, 170, 170]]])
def test_even_sides_get_pearsons_p_value(counts):
    rows = np.sum(counts)
    pearson = stats.chi2_contingency(counts, correction=False)
    expected = stats.chi2.sf(pearson.statistic * (rows - 1) / rows, pearson.dof)
    assert p_value(from_counts(counts)) == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("rows", [20, 200])
def test_two_means_get_the_p_value_of_the_t_test(rows):
    noise = np.random.default_rng(rows).normal(size=rows // 2)
    low, high = noise, noise + 7 / np.sqrt(rows)
    frame = pl.DataFrame({"x": np.repeat([0, 1], rows // 2), "y": np.append(low, high)})
    expected = stats.ttest_ind(low, high).pvalue
    assert expected / 1.5 < p_value(frame, FrameTreeRegressor) < expected * 1.5


@pytest.mark.parametrize("events", [3, 4, 6])
def test_a_few_rare_events_on_a_small_side_are_judged_as_by_an_exact_test(events):
    counts = [[50 - events, events], [4_950, 50]]
    exact = stats.fisher_exact(counts).pvalue
    assert stats.chi2_contingency(counts, correction=False).pvalue < exact / 10
    assert exact / 3 < p_value(from_counts(counts), min_samples_leaf=50) < exact * 3


@pytest.mark.parametrize(("cuts", "leaves"), [(4, 5), (31, 32), (99, 10), (99, 100), (399, 20)])
def test_the_count_of_distinct_cuts_follows_simulated_maxima(cuts, leaves):
    walks = np.random.default_rng(cuts).normal(size=(20_000, cuts + 1)).cumsum(axis=1)
    shares = np.arange(1, cuts + 1) / (cuts + 1)
    excess = walks[:, :-1] - shares * walks[:, -1:]
    statistics = excess**2 / (shares * (1 - shares) * (cuts + 1))
    is_allowed = np.minimum(shares, 1 - shares) >= 1 / leaves - 1e-9
    level = np.quantile(statistics[:, is_allowed].max(axis=1), 0.98)
    assert 0.015 < stats.chi2.sf(level, 1) * distinct_cuts(level, cuts, leaves) < 0.03


def test_a_column_of_many_values_pays_for_its_cuts():
    two_values = from_counts([[300, 200], [230, 270]])
    many_values = two_values.with_columns(x=pl.col("x") * 10 + pl.int_range(pl.len()) % 10)
    assert 4 < p_value(many_values) / p_value(two_values) < 19


@pytest.mark.parametrize("categories", [3, 6, 11])
def test_the_shares_of_the_level_that_all_sets_get_add_up_to_at_most_two(categories):
    # At most one for each of the two ways of counting, of which the lower is taken.
    sizes = [
        size for size in range(1, categories) for _ in combinations(range(categories - 1), size)
    ]
    shares = np.exp(-log_sets(np.full(len(sizes), categories), np.array(sizes)))
    assert 0.7 < shares.sum() <= 2


def test_categories_pay_no_more_than_the_test_of_all_of_them_apart():
    counts = [[60, 40]] * 6 + [[40, 60]] * 6
    frame = from_counts(counts).cast({"x": pl.String})
    rows = np.sum(counts)
    apart = stats.chi2_contingency(counts)
    scheffe = stats.chi2.sf(apart.statistic * (rows - 1) / rows, apart.dof)
    bonferroni = stats.chi2.sf(apart.statistic * (rows - 1) / rows, 1) * 2**11
    assert p_value(frame) == pytest.approx(min(scheffe, bonferroni), rel=1e-3)


@pytest.mark.parametrize("seed", range(5))
def test_the_steps_across_columns_are_scipys(seed):
    p_values = np.random.default_rng(seed).random((3, 9)) ** 4
    expected = stats.false_discovery_control(p_values, axis=1)
    with_gaps = np.insert(np.log(p_values), [2, 5], np.inf, axis=1)
    adjusted = np.delete(benjamini_hochberg(with_gaps), [2, 6], axis=1)
    assert np.exp(adjusted) == pytest.approx(expected)


def test_p_values_allow_for_the_other_columns():
    rng = np.random.default_rng(0)
    y = rng.random(4_000) < 0.5
    flags = {f"x{at}": y ^ (rng.random(4_000) < 0.48 - at / 400) for at in range(6)}
    frame = pl.DataFrame({**flags, "y": y})
    alone = [p_value(frame.select(name, "y")) for name in flags]
    together = candidates(frame).sort("column")["p_value"] / 2
    assert together.to_list() == pytest.approx(stats.false_discovery_control(alone))


def test_the_prior_weight_is_the_ratio_of_the_two_variances():
    rng = np.random.default_rng(0)
    y = rng.normal(0, 0.5, (400, 1)) + rng.normal(0, 2, (400, 50))
    between = 50 * ((y.mean(axis=1) - y.mean()) ** 2).sum()
    found = prior_weights(between, y.var() * y.size, 400, y.size, y.size)
    assert found == pytest.approx(2**2 / 0.5**2, rel=0.2)


def test_thin_categories_are_pulled_towards_their_node():
    # Each thin category is all of one class, as four rows often are by chance. By their own rates
    # they lie at both ends, where no cut can set the one real category apart.
    counts = {"plain": (5_000, 5_000), "risky": (400, 600)}
    counts |= {f"thin {at}": (at % 2 * 12, 12 - at % 2 * 12) for at in range(2)}
    frame = from_counts(list(counts.values()))
    frame = frame.with_columns(x=pl.Series(list(counts)).gather(frame["x"]))
    assert candidates(frame)["split"].item().startswith("x is risky")


@pytest.mark.parametrize("reach", [0.01, 0.5, 3.0, 40.0])
@pytest.mark.parametrize(
    ("factor", "jumps"), [(chi_square._bennett_factor, [1]), (chi_square._two_way_factor, [1, -1])]
)
def test_the_factors_for_heavy_tails_are_chernoffs_bound(factor, jumps, reach):
    tilts = np.linspace(0, 6, 600_001)
    cumulants = np.mean([np.expm1(jump * tilts) - jump * tilts for jump in jumps], axis=0)
    exponent = (tilts * reach - cumulants).max()
    assert factor(np.array(reach)) == pytest.approx(exponent / (reach**2 / 2), rel=1e-5)
