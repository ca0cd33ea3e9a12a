"""Cutting back, against a search over every subtree."""

import numpy as np
import polars as pl
import pytest

from frametree import FrameTreeClassifier, FrameTreeError, FrameTreeRegressor
from tests.learning import oracle
from tests.tables import assert_figures_are_real, classes, numbers, quietly, splits, stops

SMALL = {"max_depth": 4, "min_samples_leaf": 8}
METHODS = [{"pruning": "validation"}, {"pruning": "reduced_error"}, {"ccp_alpha": "cv"}]


def problem(loss, seed):
    """An unfitted estimator, training and held-out rows, and the loss of any group of rules."""
    numeric = loss == "squared"
    table = numbers if numeric else classes
    training, held = table(seed, 300), table(seed + 100, 150)
    options = {"pruning_loss": "error", "costs": {("bad", "good"): 3}} if loss == "priced" else {}
    options = {"pruning_loss": loss} if loss in ("brier", "error") else options
    tree = (FrameTreeRegressor if numeric else FrameTreeClassifier).cart(**SMALL, **options)
    tree.fit(training, "y")
    y, held_y = (
        f["y"].to_numpy() if numeric else (f["y"] == "bad").to_numpy() for f in (training, held)
    )
    reached, held_reached = tree.apply(training), tree.apply(held)

    def loss_of(rules):
        mean, truth = y[np.isin(reached, rules)].mean(), held_y[np.isin(held_reached, rules)]
        if loss in ("squared", "brier"):
            return ((truth - mean) ** 2).sum()
        price = 3 if loss == "priced" else 1
        return (~truth).sum() if price * mean >= 1 - mean - 1e-12 else price * truth.sum()

    return tree, training, held, loss_of


def groups_of(pruned, whole, frame):
    before, after = whole.apply(frame), pruned.apply(frame)
    return sorted(sorted(set(before[after == rule].tolist())) for rule in set(after))


def pruned_on(tree, training, held, method):
    twin = type(tree)(**tree.get_params() | {"pruning": method})
    return quietly(twin, training, "y", validation=held)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("loss", ["brier", "error", "priced", "squared"])
def test_reduced_error_finds_the_smallest_of_the_best_subtrees(loss, seed):
    tree, training, held, loss_of = problem(loss, seed)
    losses = {
        tuple(g): loss_of(g)
        for n, _ in oracle.walk(oracle.nested(tree))
        if (g := oracle.rules_below(n))
    }
    best = min(
        oracle.subtrees(oracle.nested(tree)),
        key=lambda groups: (round(sum(losses[tuple(g)] for g in groups), 6), len(groups)),
    )
    pruned = pruned_on(tree, training, held, "reduced_error")
    assert groups_of(pruned, tree, training) == sorted(map(sorted, best))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("loss", ["brier", "error", "squared"])
def test_validation_keeps_a_split_only_if_it_lowers_the_loss(loss, seed):
    tree, training, held, loss_of = problem(loss, seed)

    def kept(node):
        own = oracle.rules_below(node)
        if len(own) > 1 and sum(loss_of(oracle.rules_below(c)) for c in node) < loss_of(own) - 1e-9:
            return kept(node[0]) + kept(node[1])
        return [sorted(own)]

    pruned = pruned_on(tree, training, held, "validation")
    assert groups_of(pruned, tree, training) == sorted(kept(oracle.nested(tree)))


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error"])
def test_prune_finds_the_best_subtree_of_each_size(criterion, seed):
    numeric = criterion == "squared_error"
    frame = (numbers if numeric else classes)(seed, 400)
    kind = FrameTreeRegressor if numeric else FrameTreeClassifier
    tree = kind.cart(criterion=criterion, **SMALL).fit(frame, "y")
    by_row, reached = (
        oracle.amounts(frame["y"].to_numpy(), np.ones(400), criterion),
        tree.apply(frame),
    )
    by_rule = {rule: by_row[reached == rule].sum(axis=0) for rule in set(reached)}

    def mass(groups):
        return oracle.mass(np.array([sum(by_rule[r] for r in g) for g in groups]), criterion).sum()

    every = oracle.subtrees(oracle.nested(tree))
    for size in range(1, len(by_rule) + 1):
        groups = groups_of(tree.prune(size), tree, frame)
        assert len(groups) == size
        assert mass(groups) == pytest.approx(min(mass(g) for g in every if len(g) == size))
    assert splits(tree.prune(1_000)) == splits(tree)
    assert_figures_are_real(tree.prune(3), frame)


@pytest.mark.parametrize("alpha", [0.0011, 0.0052, 0.021])
def test_the_cost_of_complexity_can_be_set_against_errors(alpha):
    frame = classes(0, 400)
    tree = FrameTreeClassifier.cart(**SMALL).fit(frame, "y")
    reached, bad = tree.apply(frame), (frame["y"] == "bad").to_numpy()
    by_rule = {rule: np.bincount(bad[reached == rule], minlength=2) for rule in set(reached)}

    def cost(groups):
        return sum(sum(by_rule[rule] for rule in g).min() / 400 + alpha for g in groups)

    pruned = FrameTreeClassifier.cart(**SMALL, ccp_alpha=alpha, ccp_cost="error").fit(frame, "y")
    best = min(map(cost, oracle.subtrees(oracle.nested(tree))))
    assert cost(groups_of(pruned, tree, frame)) == pytest.approx(best)


def test_merging_same_decisions_changes_no_prediction_and_leaves_none_to_merge():
    frame = classes()
    tree = FrameTreeClassifier().fit(frame, "y")
    merged = tree.merge_same_decisions()
    assert merged.get_n_leaves() < tree.get_n_leaves()
    assert (merged.predict(frame) == tree.predict(frame)).all()
    decisions = dict(merged.rules().to_frame().select("rule", "prediction").rows())
    for node, _ in oracle.walk(oracle.nested(merged)):
        assert isinstance(node, int) or len({decisions[r] for r in oracle.rules_below(node)}) == 2


@pytest.mark.parametrize("method", METHODS, ids=str)
@pytest.mark.parametrize(
    ("kind", "table"), [(FrameTreeClassifier, classes), (FrameTreeRegressor, numbers)]
)
def test_each_method_beats_no_pruning_and_reports_on_all_the_rows(kind, table, method):
    frame = table(0, 1_500).with_columns(w=1.0 + pl.col("age") % 3)
    later = table(1).with_columns(w=1.0)
    whole = kind.cart().fit(frame, "y", "w")
    tree = kind.cart(**method).fit(frame, "y", "w")
    assert 2 < tree.get_n_leaves() < whole.get_n_leaves() / 2
    skills = [t.profile(later).to_frame()["holdout_skill"].item() for t in (tree, whole)]
    assert skills[0] > skills[1]
    assert method.get("pruning", "ccp_alpha") in stops(tree)
    assert_figures_are_real(tree, frame, "w")


def test_the_alpha_that_was_chosen_gives_the_same_tree():
    frame = classes(0, 1_000)
    chosen = FrameTreeClassifier.cart(**SMALL, ccp_alpha="cv").fit(frame, "y")
    given = FrameTreeClassifier.cart(**SMALL, ccp_alpha=chosen.ccp_alpha_).fit(frame, "y")
    assert chosen.ccp_alpha_ > 0
    assert splits(given) == splits(chosen)


@pytest.mark.parametrize("method", [{}, {"lookahead": True}, *METHODS], ids=str)
@pytest.mark.parametrize(
    "make", [FrameTreeClassifier, lambda **m: FrameTreeClassifier.cart(**SMALL, **m)]
)
def test_no_method_loses_a_signal_among_few_positives(make, method):
    rng = np.random.default_rng(0)
    X = rng.random((4_000, 4))
    # Even the risky side is mostly negative, so accuracy alone would see no gain.
    tree = make(**method).fit(X, rng.random(4_000) < np.where(X[:, 2] > 0.8, 0.2, 0.0125))
    assert (splits(tree)[0].column, splits(tree)[0].cut) == ("x2", pytest.approx(0.8, abs=0.03))


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("method", METHODS, ids=str)
def test_a_class_of_one_row_survives_balancing_in_every_fold(method):
    frame = classes(0, 600)
    frame[0, "y"] = "lost"
    tree = FrameTreeClassifier(class_weight="balanced", **method)
    assert_figures_are_real(quietly(tree, frame, "y"), frame)
    assert tree.curve(frame, "y", "max_depth", [2]).to_frame()["skill"].is_finite().all()


@pytest.mark.parametrize("method", METHODS, ids=str)
@pytest.mark.parametrize("y", [[0, 0, 1, 1], list(range(20))], ids=["few rows", "all different"])
def test_too_few_rows_to_hold_out_is_an_error(method, y):
    with pytest.raises(FrameTreeError, match="too few"):
        FrameTreeClassifier.cart(**method).fit(np.arange(len(y))[:, None], y)


def test_methods_that_share_a_grown_tree_score_as_each_does_alone():
    frame = classes(0, 600)
    tree = FrameTreeClassifier.cart(max_depth=5)
    methods = [None, "validation", "reduced_error"]

    def rules_and_skill(values):
        curve = tree.curve(frame, "y", "pruning", values, folds=2)
        return curve.to_frame().select("rules", "skill").rows()

    together = rules_and_skill(methods)
    assert together == [rules_and_skill([method])[0] for method in methods]
    assert len(set(together)) == len(methods)


def test_validation_rows_can_come_as_a_pair():
    training, held = classes(0, 500), classes(1, 300)
    tree = FrameTreeClassifier.cart(**SMALL, pruning="reduced_error")
    expected = splits(tree.fit(training, "y", validation=held))
    X, y = training.drop("y").to_pandas(), training["y"].to_numpy()
    assert splits(tree.fit(X, y, validation=(held.drop("y"), held["y"].to_list()))) == expected


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda held: held.drop("age"), "lack the columns 'age'"),
        (lambda held: held.drop("y"), "no target column 'y'"),
        (lambda held: held.clear(), "no rows"),
        (lambda held: held.with_columns(pl.col("age").cast(pl.String)), "'age' was integer"),
        (lambda held: held.with_columns(y=pl.lit("fair")), "holds 'fair'"),
    ],
)
def test_unsuitable_validation_rows_are_refused(spoil, message):
    with pytest.raises(FrameTreeError, match=message):
        FrameTreeClassifier(pruning="validation").fit(classes(), "y", validation=spoil(classes(1)))


def test_validation_rows_without_pruning_are_refused():
    with pytest.raises(FrameTreeError, match="only for pruning"):
        FrameTreeClassifier().fit(classes(), "y", validation=classes(1))
