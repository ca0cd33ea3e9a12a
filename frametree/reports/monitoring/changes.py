"""What a set of edits does to the rows and to the scores."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Final

import polars as pl

from frametree.reports.diagnostics.profile import SKILL_NOTE
from frametree.reports.formats.display import Report
from frametree.reports.rules.edit_notes import EditNotes
from frametree.reports.rules.flagging import share_scorers
from frametree.reports.rules.scores import outcome_scorers
from frametree.reports.rules.view import View
from frametree.tree.model import Tree
from frametree.tree.scores import plain_score, skill, training_summaries
from frametree.tree.words.phrases import label_text

# The rule table's scores that an edit can change, and their names here.
_OF_A_DECISION: Final = {
    "cost": "cost_per_row",
    "caught": "caught",
    "wrongly_flagged": "wrongly_flagged",
}


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Changes(Report):
    """What a draft's edits do, from `draft.changes()`.

    `to_frame()` has each score before and after.

    Attributes:
        rows_moved: The rows that go to another rule.
        rows_changed: The rows that get another prediction or action.
        moves: A frame of the rows that go from each rule to each other one.
    """

    rows_moved: int
    rows_changed: int
    moves: pl.DataFrame


def _action(tree: Tree, rule: int) -> str:
    """Until a tree has actions, its predictions stand for them."""
    index = tree.leaves[rule]
    return tree.nodes[index].action or label_text(tree.prediction(index))


def _scores(tree: Tree) -> dict[str, float | None]:
    """How well it predicts, and then what its actions or costs flag."""
    summaries = training_summaries(tree)
    scores: dict[str, float | None] = {}
    # Accuracy says nothing of actions, and would stand still however they were changed.
    if not (tree.actions and tree.target.classes):
        scores[tree.target.family.score_name] = plain_score(tree, summaries)
    scores["skill"] = skill(tree, summaries)
    view = View(tree)
    for scorer in outcome_scorers(view):
        if scorer.key in _OF_A_DECISION:
            (scores[_OF_A_DECISION[scorer.key]],) = scorer.on([view.training]).values
    for scorer in share_scorers(view):
        (scores[scorer.key],) = scorer.on([view.training]).values
    return scores


def _edit_sentences(tree: Tree) -> list[str]:
    return list(EditNotes(View(tree).figure).sentences().values())


def changes(old: Tree, new: Tree, rows: Mapping[tuple[int, int], int]) -> Changes:
    """`rows` is by rule before and rule after. Both trees were counted on the same rows."""
    pairs = [pair for pair, count in sorted(rows.items()) if count]
    were = [was for was, _ in pairs]
    are = [now for _, now in pairs]
    moves = pl.DataFrame(
        {
            "rule_before": were,
            "rule_after": are,
            "rows": [rows[pair] for pair in pairs],
            "prediction_before": [old.prediction(old.leaves[rule]) for rule in were],
            "prediction_after": [new.prediction(new.leaves[rule]) for rule in are],
        }
    )
    moved = pl.col("rule_before") != pl.col("rule_after")
    changed = pl.col("prediction_before") != pl.col("prediction_after")
    if new.actions:
        moves = moves.with_columns(
            action_before=pl.Series([_action(old, rule) for rule in were]),
            action_after=pl.Series([_action(new, rule) for rule in are]),
        )
        changed |= pl.col("action_before") != pl.col("action_after")
    rows_moved = int(moves.filter(moved)["rows"].sum())
    rows_changed = int(moves.filter(changed)["rows"].sum())
    before = _scores(old)
    frame = pl.DataFrame(
        [(name, before.get(name), after) for name, after in _scores(new).items()],
        {"score": pl.String, "before": pl.Float64, "after": pl.Float64},
        orient="row",
    )
    earlier = set(_edit_sentences(old))
    notes = (
        *(sentence for sentence in _edit_sentences(new) if sentence not in earlier),
        f"Of {old.nodes[0].summary.rows:,} rows, {rows_moved:,} move to another rule and "
        f"{rows_changed:,} get another {'prediction or action' if new.actions else 'prediction'}. "
        f"There were {len(old.leaves):,} rules, and are {len(new.leaves):,}.",
        SKILL_NOTE,
    )
    return Changes(
        "Changes",
        frame.with_columns(change=pl.col("after") - pl.col("before")),
        notes,
        rows_moved=rows_moved,
        rows_changed=rows_changed,
        moves=moves.filter(moved | changed),
    )
