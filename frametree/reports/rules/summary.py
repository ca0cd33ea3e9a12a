"""The scores of a rule table: on the training rows, and on the holdout."""

from frametree.reports.formats.fields import Field
from frametree.reports.rules.scorecard import Scorecard
from frametree.reports.rules.scorer import Score, score_table
from frametree.reports.rules.scores import outcome_scorers, volume_scorers


def score_columns(card: Scorecard) -> list[str]:
    return ["Training"] if card.holdout is None else ["Training", "Holdout"]


def scores(card: Scorecard) -> list[Score]:
    """Each has a value on the training rows, and then on the holdout if there is one."""
    view = card.view
    tables = [view.training] if card.holdout is None else [view.training, card.holdout]
    return [scorer.on(tables) for scorer in (*volume_scorers(view), *outcome_scorers(view))]


def score_fields(card: Scorecard) -> list[Field]:
    return score_table(scores(card), score_columns(card))
