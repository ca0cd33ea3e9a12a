"""The textbook tree is scikit-learn's. Leaves are kept large, or weights uneven, to avoid ties."""

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from frametree import FrameTreeClassifier, FrameTreeRegressor
from tests.learning.oracle import same_groups

CRITERIA = ["gini", "entropy", "squared_error"]


def problem(criterion, seed, rows=2_200, **parameters):
    rng = np.random.default_rng(seed)
    # scikit-learn works in float32.
    X = rng.normal(size=(rows, 4)).astype(np.float32).astype(float)
    y = X[:, 0] + np.sin(2 * X[:, 1]) + X[:, 2] * X[:, 0] + rng.normal(0, 2, rows)
    ours, theirs = FrameTreeRegressor, DecisionTreeRegressor
    if criterion != "squared_error":
        y, ours, theirs = np.digitize(y, [-1, 1]), FrameTreeClassifier, DecisionTreeClassifier
    parameters = {"criterion": criterion, "random_state": 0, **parameters}
    return ours.cart(**parameters), theirs(**parameters), X, y, rng.uniform(0.2, 3, rows)


def assert_same_tree(ours, theirs, X):
    assert ours.get_n_leaves() > 2
    assert same_groups(ours.apply(X), theirs.apply(X))
    assert ours.get_depth() == theirs.get_depth()
    assert ours.feature_importances_ == pytest.approx(theirs.feature_importances_)
    unseen = np.random.default_rng(99).normal(size=(500, 4))
    np.testing.assert_allclose(ours.predict(unseen), theirs.predict(unseen))
    if hasattr(ours, "predict_proba"):
        np.testing.assert_allclose(ours.predict_proba(unseen), theirs.predict_proba(unseen))


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize(
    "limits",
    [
        {"max_depth": 3, "min_samples_leaf": 20},
        {"min_samples_leaf": 0.04},
        {"min_samples_split": 0.2, "min_samples_leaf": 30},
        {"max_leaf_nodes": 11, "min_samples_leaf": 20},
        {"max_leaf_nodes": 7, "max_depth": 3, "min_samples_leaf": 20},
        {"min_impurity_decrease": 0.005, "min_samples_leaf": 60},
        {"min_weight_fraction_leaf": 0.06},
        {"ccp_alpha": 0.004, "min_samples_leaf": 60},
        {"monotonic_cst": [0, 0, 0, 0], "min_samples_leaf": 200},
    ],
    ids=lambda limits: "-".join(limits),
)
def test_each_limit_gives_the_same_tree(limits, criterion, weighted):
    if "monotonic_cst" in limits and criterion != "squared_error":
        limits = {"class_weight": {0: 1, 1: 2.5, 2: 0.7}, "min_samples_leaf": 200}
    ours, theirs, X, y, weights = problem(criterion, len(str(limits)), **limits)
    weights = weights if weighted else None
    ours.fit(X, y, sample_weight=weights)
    theirs.fit(X, y, sample_weight=weights)
    if "class_weight" in limits:
        # Our rates stay the observed ones, so only the rules and decisions are alike.
        assert same_groups(ours.apply(X), theirs.apply(X))
        assert (ours.predict(X) == theirs.predict(X)).all()
    else:
        assert_same_tree(ours, theirs, X)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("criterion", CRITERIA)
def test_the_cost_complexity_path_is_the_same(criterion, seed):
    ours, theirs, X, y, weights = problem(criterion, seed, 800, min_samples_leaf=15)
    path, expected = (t.cost_complexity_pruning_path(X, y, weights) for t in (ours, theirs))
    assert len(path.ccp_alphas) > 15
    assert path.ccp_alphas == pytest.approx(expected.ccp_alphas)
    assert path.impurities == pytest.approx(expected.impurities)
    for alpha in (path.ccp_alphas[:-1] + np.diff(path.ccp_alphas) / 2)[::9]:
        for tree in (ours, theirs):
            tree.set_params(ccp_alpha=alpha).fit(X, y, sample_weight=weights)
        assert same_groups(ours.apply(X), theirs.apply(X))


def test_scores_are_the_same():
    for criterion in CRITERIA:
        ours, theirs, X, y, weights = problem(criterion, 0, min_samples_leaf=200)
        scores = [tree.fit(X, y).score(X, y, weights) for tree in (ours, theirs)]
        assert scores[0] == pytest.approx(scores[1])
