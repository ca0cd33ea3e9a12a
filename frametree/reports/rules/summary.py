"""What a reviewer should know about the tree as a whole: data, settings, scores and a guide."""

from collections.abc import Mapping

from frametree.reports.formats.fields import Field
from frametree.reports.rules.scorecard import Scorecard
from frametree.reports.rules.scores import Score, outcome_scorers, score_table, volume_scorers
from frametree.targets.inference import FEWEST_EVENTS, FEWEST_ROWS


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
    """Each has a value on the training rows, and then on the holdout if there is one."""
    view = card.view
    tables = [view.training] if card.holdout is None else [view.training, card.holdout]
    return [scorer.on(tables) for scorer in (*volume_scorers(view), *outcome_scorers(view))]


def score_fields(card: Scorecard) -> list[Field]:
    return score_table(scores(card), score_columns(card))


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
