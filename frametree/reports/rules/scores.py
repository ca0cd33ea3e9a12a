"""How well a tree does on some tables, in the figures that suit its target and its decisions."""

from collections.abc import Iterator

import numpy as np

from frametree.reports.formats.fields import COUNT, PERCENT, RATIO, amount_style
from frametree.reports.rules.figures import Figures
from frametree.reports.rules.flagging import (
    catch_scorers,
    caught_scorer,
    flagged_rules,
    share_scorers,
)
from frametree.reports.rules.scorer import THREE_DECIMALS, Scorer
from frametree.reports.rules.view import View
from frametree.targets.families import Classes, Poisson, SquaredError
from frametree.targets.inference import Floats, ratio


def volume_scorers(view: View) -> Iterator[Scorer]:
    """The scores that need no outcome."""
    yield Scorer("rows", "Rows", "", COUNT, lambda table: table.overall.rows)
    yield from share_scorers(view)


def outcome_scorers(view: View) -> Iterator[Scorer]:
    if view.figure.has_one_scale:
        yield Scorer(
            view.figure.noun,
            view.measure,
            "Over all rows.",
            view.style,
            lambda table: table.overall.means[view.risk],
        )
    match view.tree.target.family:
        case Classes() as family:
            yield from _class_scorers(view, family)
        case Poisson():
            yield from _count_scorers(view)
        case SquaredError():
            yield from _number_scorers(view)


def _class_scorers(view: View, family: Classes) -> Iterator[Scorer]:
    """Accuracy takes all mistakes to be alike, so costs and actions put it out of place."""
    called = np.array([view.tree.target.index(rule.prediction) for rule in view.rules])
    flagged = flagged_rules(view)
    if flagged is not None and len(view.classes) == 2:
        called = np.where(flagged, view.risk, 1 - view.risk)

    if family.prices:
        yield from _cost_scorers(view, family, called)
    if flagged is not None:
        yield from catch_scorers(view, flagged)
    elif not family.prices:
        yield from _accuracy_scorers(view, called)
    if view.figure.has_one_scale:
        meaning = (
            f"How often the rules rank a row of {view.class_name(view.risk)} above a row of "
            "another class: 1 is always, 0.5 is a coin toss."
        )

        def area(table: Figures) -> Floats:
            hits = table.totals[:, view.risk]
            return _chance_of_ranking_above(view, hits, table.weights - hits)

        yield Scorer("auc", "AUC", meaning, THREE_DECIMALS, area)


def _accuracy_scorers(view: View, called: np.ndarray) -> Iterator[Scorer]:
    yield Scorer(
        "accuracy",
        "Accuracy",
        "The share of rows that get the right prediction.",
        PERCENT,
        lambda table: table.totals[np.arange(len(called)), called].sum() / table.overall.weight,
    )
    common = int(np.argmax(view.overall.means))
    yield Scorer(
        "accuracy_with_no_rules",
        "Accuracy with no rules",
        f"The accuracy of always predicting {view.class_name(common)}.",
        PERCENT,
        lambda table: table.overall.means[common],
    )


def _cost_scorers(view: View, family: Classes, called: np.ndarray) -> Iterator[Scorer]:
    prices = np.array(family.prices).T[called]  # By [rule, actual class].
    cheapest = family.cheapest(view.overall)
    style = amount_style(family.expected_price(view.overall, cheapest))
    meaning = "What the mistakes cost, by the costs and class weights of the fit."
    if view.tree.actions and len(view.classes) == 2:
        meaning += f" A flagged row counts as called {view.class_name(view.risk)}."
    yield Scorer(
        "cost",
        "Cost per row",
        meaning,
        style,
        lambda table: (table.totals * prices).sum() / table.overall.weight,
    )
    yield Scorer(
        "cost_with_no_rules",
        "Cost with no rules",
        f"The cost per row of always predicting {view.class_name(cheapest)}.",
        style,
        lambda table: family.expected_price(table.overall, cheapest),
    )


def _number_scorers(view: View) -> Iterator[Scorer]:
    predictions = [float(rule.prediction) for rule in view.rules]

    def squared_error(table: Figures) -> float:
        pairs = zip(table.summaries, predictions, strict=True)
        total = sum(rows.squared_error((predicted,)) for rows, predicted in pairs)
        return max(total, 0.0) / table.overall.weight

    yield Scorer(
        "rmse",
        "Root mean squared error",
        "The square root of the mean squared gap between prediction and truth. "
        "A few large gaps can make it far wider than the usual one.",
        view.style,
        lambda table: squared_error(table) ** 0.5,
    )
    yield Scorer(
        "r2",
        "R²",
        "The part of the variation that the rules explain: 1 is all of it, 0 is none.",
        THREE_DECIMALS,
        lambda table: 1 - ratio(squared_error(table), table.overall.variance),
    )
    yield from _share_of_total_caught(view)


def _count_scorers(view: View) -> Iterator[Scorer]:
    """A count is mostly chance, so the squared error of single rows would say little."""
    rates = np.array([float(rule.prediction) for rule in view.rules])
    yield Scorer(
        "actual_over_predicted",
        "Actual over predicted",
        "The total count over what the rules predict for this exposure: 1 is right on average.",
        RATIO,
        lambda table: ratio(table.totals.sum(), table.weights @ rates),
    )
    yield Scorer(
        "auc",
        "AUC",
        "How often the rules rank an event above a unit of exposure taken at random: "
        "0.5 is a coin toss.",
        THREE_DECIMALS,
        lambda table: _chance_of_ranking_above(view, table.totals[:, 0], table.weights),
    )
    yield from _share_of_total_caught(view)


def _share_of_total_caught(view: View) -> Iterator[Scorer]:
    flagged = flagged_rules(view)
    if flagged is not None and view.training.has_ratios:
        meaning = f"The share of all {view.figure.subject} in the flagged rows."
        yield caught_scorer(view, flagged, meaning)


def _chance_of_ranking_above(view: View, firsts: Floats, seconds: Floats) -> Floats:
    """Of a draw from each of two totals by rule. Rules rank by training rate; a tie is a half."""
    rates = [rule.leaf.summary.means[view.risk] for rule in view.rules]
    _, rank = np.unique(rates, return_inverse=True)
    high = np.bincount(rank, firsts)
    low = np.bincount(rank, np.maximum(seconds, 0))
    return ratio(high @ (np.cumsum(low) - low / 2), high.sum() * low.sum())
