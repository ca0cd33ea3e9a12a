"""A fitted tree's size, scores and use of columns, on one page."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from frametree.reports.formats.display import Report
from frametree.reports.formats.fields import COUNT, PERCENT, Field, ReportTable
from frametree.reports.rules.view import View
from frametree.tree.model import Tree
from frametree.tree.scores import ByRule, mean_price, plain_score, skill, training_summaries

SKILL_NOTE = "Skill is the share of the base rate's squared error that the rules remove."


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Profile(Report):
    """A tree's size and scores, from `tree.profile()`. `to_frame()` has them in one row.

    Attributes:
        columns: A frame of how much each column is used.
        settings: The main parameters and any that were changed, with what each came to.
    """

    columns: pl.DataFrame
    settings: Mapping[str, str]
    _warnings: Sequence[str]

    def _tables(self) -> list[ReportTable]:
        figures = self.frame.row(0, named=True)
        shown = [f"{v:,}" if isinstance(v, int) else f"{v:z.4f}" for v in figures.values()]
        used = self.columns.filter(pl.col("splits") > 0)
        unused = self.columns.height - used.height
        return [
            ReportTable(
                self.title,
                [Field("figure", list(figures)), Field("value", shown)],
                self.notes,
                self._warnings,
            ),
            ReportTable(
                "Use of columns",
                [
                    Field("column", used["column"].to_list()),
                    Field("splits", used["splits"].to_list(), COUNT),
                    Field("rows tested", used["share_tested"].to_list(), PERCENT),
                    Field("importance", used["importance"].to_list(), PERCENT),
                ],
                [f"{unused:,} more not used."] if unused else [],
            ),
            ReportTable(
                "Settings",
                [
                    Field("parameter", list(self.settings)),
                    Field("value", list(self.settings.values())),
                ],
                (),
            ),
        ]


def profile(
    tree: Tree, holdout: ByRule | None, importances: Sequence[float], settings: Mapping[str, str]
) -> Profile:
    training = training_summaries(tree)
    figures: dict[str, float] = {
        "rows": tree.nodes[0].summary.rows,
        "rules": len(training),
        "depth": max(tree.depths),
        "smallest_rule": min(summary.rows for summary in training.values()),
    }
    scores = {tree.target.family.score_name: plain_score, "skill": skill}
    if tree.target.prices:
        scores["cost_per_row"] = mean_price
    for name, score in scores.items():
        figures[f"training_{name}"] = own = score(tree, training)
        if holdout is not None:
            figures[f"holdout_{name}"] = held = score(tree, holdout)
            figures[f"{name}_gap"] = own - held
    columns = _use_of_columns(tree, importances)
    frame = pl.DataFrame([figures])
    return Profile(
        "Profile",
        frame,
        (SKILL_NOTE,),
        columns=columns,
        settings=settings,
        _warnings=View(tree).warnings,
    )


def _use_of_columns(tree: Tree, importances: Sequence[float]) -> pl.DataFrame:
    splits: Counter[str] = Counter()
    rows: Counter[str] = Counter()
    counted_until: dict[str, int] = {}
    for index, split in tree.branches():
        splits[split.column] += 1
        if index >= counted_until.get(split.column, 0):
            rows[split.column] += tree.nodes[index].summary.rows
            counted_until[split.column] = tree.ends[index]
    names, total = list(tree.column_named), tree.nodes[0].summary.rows
    return pl.DataFrame(
        {
            "column": names,
            "splits": [splits[name] for name in names],
            "share_tested": [rows[name] / total for name in names],
            "importance": importances,
        }
    ).sort("importance", descending=True, maintain_order=True)
