"""What a reviewer should know about the tree as a whole: data, settings, scores and a guide."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Final

import numpy as np

from frametree.reports.formats.fields import COUNT, PERCENT, Field, NumberStyle
from frametree.reports.rules.figures import Figures
from frametree.reports.rules.scorecard import Scorecard
from frametree.reports.rules.view import View
from frametree.targets.inference import FEWEST_EVENTS, FEWEST_ROWS
from frametree.tree.scores import accuracy, mean_squared_error
from frametree.tree.target import Summary

_SCORE: Final = NumberStyle("z.3f", "0.000")


@dataclass(frozen=True, slots=True)
class Score:
    name: str
    meaning: str
    style: NumberStyle
    values: list[float | None]  # On the training rows, then on the holdout if there is one.


def facts(card: Scorecard) -> dict[str, str]:
    view = card.view
    tested = [view.wording.name(column) for column in view.tree.used_columns]
    return {
        "Predicts": view.target_name,
        "Rules": f"{len(view.rules):,}, after at most {max(view.tree.depths)} questions",
        "Columns used": f"{len(tested):,} of {len(view.tree.columns):,}"
        + (f": {', '.join(tested)}" if tested else ""),
        "Sample weights": "used" if view.tree.target.weighted else "none",
    }


def score_columns(card: Scorecard) -> list[str]:
    return ["Training"] if card.holdout is None else ["Training", "Holdout"]


def scores(card: Scorecard) -> list[Score]:
    view = card.view
    tables = [view.training] if card.holdout is None else [view.training, card.holdout]
    found = [Score("Rows", "", COUNT, [table.overall.rows for table in tables])]

    def add(name: str, meaning: str, style: NumberStyle, values: list[float | None]) -> None:
        pairs = zip(tables, values, strict=True)
        found.append(Score(name, meaning, style, [v if t.overall.rows else None for t, v in pairs]))

    if not view.follows_prediction:
        add(
            view.measure, "Over all rows.", view.style, [t.overall.means[view.risk] for t in tables]
        )
    if view.regression:
        errors = [mean_squared_error(view.tree, _by_rule(view, table)) for table in tables]
        meaning = "How far a prediction usually is from the truth (root mean squared error)."
        add("Typical error", meaning, view.style, [error**0.5 for error in errors])
        meaning = "The part of the variation that the rules explain: 1 is all of it, 0 is none."
        spreads = [table.overall.variance for table in tables]
        pairs = zip(errors, spreads, strict=True)
        add("R²", meaning, _SCORE, [1 - e / spread if spread else None for e, spread in pairs])
        return found
    meaning = "The share of rows that get the right prediction."
    add("Accuracy", meaning, PERCENT, [accuracy(view.tree, _by_rule(view, t)) for t in tables])
    common = int(np.argmax(view.overall.means))
    meaning = f"The accuracy of always predicting {view.class_name(common)}."
    add("Accuracy with no rules", meaning, PERCENT, [t.overall.means[common] for t in tables])
    if not view.follows_prediction:
        meaning = (
            f"How often the rules rank a row of {view.class_name(view.risk)} above a row of "
            "another class: 1 is always, 0.5 is a coin toss."
        )
        add("AUC", meaning, _SCORE, [_area_under_curve(view, table) for table in tables])
    return found


def score_fields(card: Scorecard) -> list[Field]:
    found = scores(card)
    figures = [
        Field(heading, [score.style.show(score.values[position]) for score in found])
        for position, heading in enumerate(score_columns(card))
    ]
    names, meanings = [each.name for each in found], [each.meaning for each in found]
    return [Field("Score", names), *figures, Field("Meaning", meanings)]


def _by_rule(view: View, figures: Figures) -> dict[int, Summary]:
    return {rule.number: own for rule, own in zip(view.rules, figures.summaries, strict=True)}


def _area_under_curve(view: View, figures: Figures) -> float | None:
    """Rows are ranked by their rule's training rate; a pair that ties counts as a half."""
    _, rank = np.unique(np.nan_to_num(view.training.means[:, view.risk]), return_inverse=True)
    rates = np.nan_to_num(figures.means[:, view.risk])
    hits = np.bincount(rank, figures.weights * rates)
    others = np.bincount(rank, figures.weights * (1 - rates))
    pairs = hits.sum() * others.sum()
    return float(hits @ (np.cumsum(others) - others / 2) / pairs) if pairs else None


def guide(card: Scorecard) -> Mapping[str, str]:
    """How to read each column, for someone who has never seen a decision tree."""
    view = card.view
    subject = (
        "the predicted class" if view.follows_prediction else view.measure.partition(" of ")[2]
    )
    if view.regression:
        figure, order = "mean", f"the highest mean {view.target_name}"
        main = f"The average {view.target_name} of the rule's rows."
        captured = f"The share of all {view.target_name} that lies in this rule and those above it."
    else:
        figure, order = "rate", f"the highest rate of {view.class_name(view.risk)}"
        main = f"The share of the rule's rows that really were {subject}."
        captured = f"Of all rows of {subject}, the share in this rule and those above it" + (
            " that predict the same class." if view.follows_prediction else "."
        )
    words = {
        "Conditions": "Every row meets all the conditions of exactly one rule. "
        f"Read <= as at most, and > as more than. The table starts with {order}.",
        "Missing": "A value that was not recorded. It meets a condition only where the "
        "condition or a note says so.",
        "Any other value": "Any category but those listed, including ones never seen before.",
        "Prediction": "What the rule decides for its rows.",
        "Rows, Share": "How many rows meet the rule, and their part of all rows.",
        view.measure: main,
        "95% interval": f"Where the true {figure} probably lies. Few rows give a wide interval. "
        f"The rules were chosen on the training rows, so extreme {figure}s tend to soften on new "
        "ones.",
    }
    if view.classes:
        words["Events"] = f"How many of the rule's rows really were {subject}."
    if view.regression:
        words["Std dev"] = "How far the rule's rows usually lie from its mean."
    if card.has_lift:
        words["Lift"] = f"The rule's {figure} over that of all rows: 2.00 is twice as high."
        words["Captured"] = captured
    if card.holdout is not None:
        words["Holdout"] = (
            "The same figures on rows that were kept out of training. A rule did not hold if its "
            f"{figure} there differs by more than chance explains. With under {FEWEST_ROWS} rows, "
            f"or {FEWEST_EVENTS} events, there is usually no telling."
        )
    return words
