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
    plain_score_name,
    skill,
    training_summaries,
)


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Changes(Report):
    """`to_frame()` has each score before and after. `moves` has the rows that go where."""

    rows_moved: int  # To another rule.
    rows_changed: int  # To another prediction.
    moves: pl.DataFrame


def changes(old: Tree, new: Tree, rows: Mapping[tuple[int, int], int]) -> Changes:
    """`rows` is by rule before and rule after. Both trees were counted on the same rows."""
    moves = pl.DataFrame(
        [
            (was, now, count, old.prediction(old.leaves[was]), new.prediction(new.leaves[now]))
            for (was, now), count in sorted(rows.items())
            if count
        ],
        ["rule_before", "rule_after", "rows", "prediction_before", "prediction_after"],
        orient="row",
    )
    moved = pl.col("rule_before") != pl.col("rule_after")
    changed = pl.col("prediction_before") != pl.col("prediction_after")
    rows_moved, rows_changed = (int(moves.filter(each)["rows"].sum()) for each in (moved, changed))
    scores = {plain_score_name(not old.target.classes): plain_score, "skill": skill}
    if old.target.prices:
        scores["cost_per_row"] = mean_price
    before, after = (
        [score(tree, training_summaries(tree)) for score in scores.values()] for tree in (old, new)
    )
    frame = pl.DataFrame({"score": list(scores), "before": before, "after": after})
    notes = (
        *(edit.note for edit in new.edits if edit not in old.edits),
        f"Of {old.nodes[0].summary.rows:,} rows, {rows_moved:,} move to another rule and "
        f"{rows_changed:,} get another prediction. There were {len(old.leaves):,} rules, and are "
        f"{len(new.leaves):,}.",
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
