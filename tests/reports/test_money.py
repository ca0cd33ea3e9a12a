"""Events, amounts, exposure, gains and scores, each against a row-by-row count."""

import numpy as np
import polars as pl
import pytest
from sklearn import metrics

from frametree import FrameTreeClassifier, FrameTreeRegressor
from frametree.reports.rules.summary import scores

BAD = pl.col("Status") == "bad"


@pytest.fixture(scope="module")
def halves(credit):
    rng = np.random.default_rng(0)
    rows = credit.with_columns(w=rng.lognormal(0, 0.5, len(credit)))
    return rows[::2], rows[1::2]


def fitted(rows, weight=None, **parameters):
    features = [name for name in rows.columns if name not in ("Status", "w")]
    tree = FrameTreeClassifier(max_leaf_nodes=6, **parameters)
    return tree.fit(rows, "Status", weight, features=features, amounts=["Amount", "Income"])


def scores_of(tree, holdout):
    return {score.name: score.values[1] for score in scores(tree.rules(holdout)._card)}


@pytest.mark.parametrize("weight", [None, "w"])
def test_each_rule_has_its_events_and_amounts(halves, weight, tmp_path):
    training, holdout = halves
    tree = fitted(training, weight)
    rules, drift = tree.rules(holdout).to_frame(), tree.drift(holdout).to_frame()
    for rows, prefix, when in ((training, "", "then"), (holdout, "holdout_", "now")):
        expected = (
            rows.group_by(rule=pl.Series(tree.apply(rows)))
            .agg(
                events=BAD.sum(),
                total_Income=pl.sum("Income"),
                total_Amount=pl.sum("Amount"),
                rate_by_Amount=pl.col("Amount").filter(BAD).sum() / pl.sum("Amount"),
                total_Amount_bad=pl.col("Amount").filter(BAD).sum(),
                total_Amount_good=pl.col("Amount").filter(~BAD).sum(),
            )
            .sort("rule")
        )
        for name in expected.columns[1:]:
            assert rules[prefix + name].to_list() == pytest.approx(expected[name].to_list())
            assert drift[f"{name}_{when}"].to_list() == pytest.approx(expected[name].to_list())
    assert f"{rules['total_Amount'][0]:,.0f}" in str(tree.rules())


@pytest.mark.parametrize("weight", [None, "w"])
@pytest.mark.parametrize("on_holdout", [False, True])
def test_gains_are_those_of_each_cut_off(halves, weight, on_holdout):
    tree = fitted(halves[0], weight)
    rows = halves[on_holdout]
    gains = tree.gains(rows if on_holdout else None)
    rule, bad = tree.apply(rows), rows.select(BAD).to_series().to_numpy()
    w = rows["w"].to_numpy() if weight else np.ones(len(rows))
    amount = rows["Amount"].to_numpy()
    assert gains.to_frame()["rule"].to_list() == [1, 2, 3, 4, 5, 6]
    for line in gains.to_frame().iter_rows(named=True):
        above = rule <= line["rule"]
        expected = {
            "rows": above.sum(),
            "share": w[above].sum() / w.sum(),
            "captured": w[above & bad].sum() / w[bad].sum(),
            "rate_above": np.average(bad[above], weights=w[above]),
            "rate_below": None if above.all() else np.average(bad[~above], weights=w[~above]),
            "events": (above & bad).sum(),
            "total_Amount": amount[above].sum(),
            "total_Amount_bad": amount[above & bad].sum(),
        }
        assert {name: line[name] for name in expected} == pytest.approx(expected)
    curve = gains.plot().axes[0].lines[0].get_xydata()[1:]
    assert curve == pytest.approx(gains.to_frame().select("share", "captured").to_numpy())


def test_gains_of_many_classes_are_of_one_class(credit):
    tree = FrameTreeClassifier(max_leaf_nodes=6).fit(credit.drop_nulls("Marital"), "Marital")
    gains = tree.gains(positive="single").to_frame()
    assert gains["rate_above"].is_sorted(descending=True)
    assert gains["events"][-1] == (credit["Marital"] == "single").sum()
    assert tree.gains().to_frame()["events"][-1] == (credit["Marital"] == "divorced").sum()


def test_gains_of_a_number_that_can_be_negative_capture_no_share(credit):
    rows = credit.select("Amount", margin=pl.col("Price") - 1_500)
    gains = FrameTreeRegressor(max_leaf_nodes=4).fit(rows, "margin").gains()
    assert gains.to_frame()["captured"].null_count() == 4
    assert gains.to_frame()["rate_above"][-1] == pytest.approx(rows["margin"].mean())
    assert "Mean margin" in gains.plot().axes[0].get_ylabel()


def test_gains_of_one_rule(credit):
    gains = FrameTreeClassifier().fit(credit, "Status").prune(1).gains()
    assert gains.to_frame().select("share", "captured", "rate_below").rows() == [(1, 1, None)]
    gains.plot()


@pytest.mark.parametrize("with_actions", [False, True])
def test_with_costs_the_scores_say_what_is_paid_caught_and_wrongly_flagged(halves, with_actions):
    training, holdout = halves
    tree = fitted(training, costs={("bad", "good"): 5})
    flagged = tree.predict(holdout) == "bad"
    if with_actions:
        tree = tree.decide({"Decline": 0.55, "Refer": 0.4}, otherwise="Approve")
        flagged = (tree.predict_frame(holdout)["action"] != "Approve").to_numpy()
    bad, amount = (holdout["Status"] == "bad").to_numpy(), holdout["Amount"].to_numpy()
    expected = {
        "Cost per row": np.mean(5 * (bad & ~flagged) + (~bad & flagged)),
        "Cost with no rules": np.mean(~bad),
        "Flagged": flagged.mean(),
        "Caught": flagged[bad].mean(),
        "Wrongly flagged": flagged[~bad].mean(),
        "Rows caught": (flagged & bad).sum(),
        "Rows wrongly flagged": (flagged & ~bad).sum(),
        "Amount caught": amount[flagged & bad].sum(),
        "Amount wrongly flagged": amount[flagged & ~bad].sum(),
        "AUC": metrics.roc_auc_score(bad, tree.predict_proba(holdout)[:, 0]),
    }
    found = scores_of(tree, holdout)
    assert {name: found[name] for name in expected} == pytest.approx(expected)
    if not with_actions:
        profiled = tree.profile(holdout).to_frame()["holdout_cost_per_row"].item()
        assert profiled == pytest.approx(expected["Cost per row"])
    assert "Accuracy" not in tree.rules(holdout).to_html()


def test_a_regressors_error_has_its_true_name(halves):
    training, holdout = (rows.drop("w") for rows in halves)
    tree = FrameTreeRegressor().fit(training, "Price")
    error = metrics.root_mean_squared_error(holdout["Price"], tree.predict(holdout))
    assert scores_of(tree, holdout)["Root mean squared error"] == pytest.approx(error)
    assert "Typical error" not in tree.rules().to_html()
