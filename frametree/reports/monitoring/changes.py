"""What a set of edits does to the rows and to the scores."""

from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl

from frametree.reports.diagnostics.profile import SKILL_NOTE
from frametree.reports.formats.display import Report
from frametree.tree.model import Tree
from frametree.tree.scores import (
    mean_price,
    plain_score,
    skill,
    training_summaries,
)
from frametree.tree.words.phrases import label_text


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
    scores = {old.target.family.score_name: plain_score, "skill": skill}
    if old.target.prices:
        scores["cost_per_row"] = mean_price
    before, after = (
        [score(tree, training_summaries(tree)) for score in scores.values()] for tree in (old, new)
    )
    frame = pl.DataFrame({"score": list(scores), "before": before, "after": after})
    notes = (
        *(edit.note for edit in new.edits if edit not in old.edits),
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
