"""How well a tree does on some tables, in the figures that suit its target and its decisions."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Final

import numpy as np

from frametree.reports.formats.fields import COUNT, PERCENT, RATIO, Field, NumberStyle, amount_style
from frametree.reports.rules.figures import Figures
from frametree.reports.rules.totals import amount_styles, unit_suffix
from frametree.reports.rules.view import View
from frametree.targets.families import Classes, Poisson, SquaredError
from frametree.targets.inference import Flags, Floats, ratio
from frametree.tree.words.phrases import either

THREE_DECIMALS: Final = NumberStyle("z.3f", "0.000")
_WRITTEN: Final = NumberStyle("s", "@")  # Numbers of several styles, already as text.


@dataclass(frozen=True, slots=True)
class Score:
    key: str  # Its column's name in a frame.
    name: str
    meaning: str
    style: NumberStyle
    values: list[float | None]  # One for each table. None: it cannot be worked out there.


@dataclass(frozen=True, slots=True)
class Scorer:
    """A score, and how it is worked out from the figures of a view's rules."""

    key: str
    name: str
    meaning: str
    style: NumberStyle
    of: Callable[[Figures], float | Floats]

    def on(self, tables: Sequence[Figures | None]) -> Score:
        values = [self._value(table) for table in tables]
        return Score(self.key, self.name, self.meaning, self.style, values)

    def _value(self, table: Figures | None) -> float | None:
        if table is None or not table.overall.rows:
            return None
        value = np.asarray(self.of(table)).item()
        return None if value != value else value


def volume_scorers(view: View) -> Iterator[Scorer]:
    """The scores that need no outcome."""
    yield Scorer("rows", "Rows", "", COUNT, lambda table: table.overall.rows)
    for action in view.tree.actions:
        yield share_of_action(view, action)
    if (flagged := _flagged(view)) is not None:
        actions = view.tree.actions
        given = f"get {either(actions[:-1])}" if actions else f"are called {view.figure.subject}"
        meaning = f"The share of rows that {given}."
        yield Scorer("flagged", "Flagged", meaning, PERCENT, lambda t: t.shares[flagged].sum())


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


def score_table(scores: Sequence[Score], headings: Sequence[str]) -> list[Field]:
    """A line for each score, with a column for each table."""
    figures = [
        Field(heading, [score.style.show(score.values[position]) for score in scores], _WRITTEN)
        for position, heading in enumerate(headings)
    ]
    names = Field("Score", [score.name for score in scores])
    return [names, *figures, Field("Meaning", [score.meaning for score in scores])]


def share_of_action(view: View, action: str) -> Scorer:
    given = np.array([rule.leaf.action == action for rule in view.rules])
    meaning = "The share of rows that get this action."
    return Scorer(f"share_{action}", action, meaning, PERCENT, lambda t: t.shares[given].sum())


def _class_scorers(view: View, family: Classes) -> Iterator[Scorer]:
    """Accuracy takes all mistakes to be alike, so costs and actions put it out of place."""
    called = np.array([view.tree.target.index(rule.prediction) for rule in view.rules])
    flagged = _flagged(view)
    if flagged is not None and len(view.classes) == 2:
        called = np.where(flagged, view.risk, 1 - view.risk)

    if family.prices:
        yield from _cost_scorers(view, family, called)
    if flagged is not None:
        yield from _flag_scorers(view, flagged)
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


def _flag_scorers(view: View, flagged: Flags) -> Iterator[Scorer]:
    risk, event = view.risk, view.class_name(view.risk)
    others = view.class_name(1 - risk) if len(view.classes) == 2 else "of another class"

    def wrongly_flagged(table: Figures) -> Floats:
        innocent = table.weights - table.totals[:, risk]
        return ratio(innocent[flagged].sum(), innocent.sum())

    yield _caught(view, flagged, f"Of the rows that were {event}, the share that is flagged.")
    yield Scorer(
        "wrongly_flagged",
        "Wrongly flagged",
        f"Of the rows that were {others}, the share that is flagged.",
        PERCENT,
        wrongly_flagged,
    )

    def flagged_parts(key: str, name: str, style: NumberStyle, by_class: Callable) -> list[Scorer]:
        def caught(table: Figures) -> float:
            return by_class(table)[flagged, risk].sum()

        def mistaken(table: Figures) -> float:
            return np.delete(by_class(table)[flagged], risk, axis=1).sum()

        return [
            Scorer(f"{key}_caught", f"{name} caught", f"Flagged, and {event}.", style, caught),
            Scorer(
                f"{key}_wrongly_flagged",
                f"{name} wrongly flagged",
                f"Flagged, but {others}.",
                style,
                mistaken,
            ),
        ]

    yield from flagged_parts("rows", "Rows", COUNT, lambda table: table.class_rows)
    for place, (amount, style) in enumerate(amount_styles(view).items()):
        name = view.wording.names.get(amount, amount) + unit_suffix(view, amount)
        yield from flagged_parts(
            f"total_{amount}", name, style, lambda table, at=place: table.amounts[:, at]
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
    flagged = _flagged(view)
    if flagged is not None and view.training.has_ratios:
        yield _caught(view, flagged, f"The share of all {view.figure.subject} in the flagged rows.")


def _caught(view: View, flagged: Flags, meaning: str) -> Scorer:
    def share(table: Figures) -> Floats:
        totals = table.totals[:, view.risk]
        return ratio(totals[flagged].sum(), totals.sum())

    return Scorer("caught", "Caught", meaning, PERCENT, share)


def _flagged(view: View) -> Flags | None:
    """The rules that get any action but the last or, by costs, that predict the class at risk."""
    actions = view.tree.actions
    if len(actions) > 1:
        return np.array([rule.leaf.action != actions[-1] for rule in view.rules])
    if view.tree.target.prices and view.figure.has_one_scale:
        return np.array([rule.prediction == view.classes[view.risk] for rule in view.rules])
    return None


def _chance_of_ranking_above(view: View, firsts: Floats, seconds: Floats) -> Floats:
    """Of a draw from each of two totals by rule. Rules rank by training rate; a tie is a half."""
    rates = [rule.leaf.summary.means[view.risk] for rule in view.rules]
    _, rank = np.unique(rates, return_inverse=True)
    high = np.bincount(rank, firsts)
    low = np.bincount(rank, np.maximum(seconds, 0))
    return ratio(high @ (np.cumsum(low) - low / 2), high.sum() * low.sum())
