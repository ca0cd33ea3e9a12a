"""The whole report as one HTML page, and the tree alone for a notebook."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Final

from frametree.reports.formats.fields import PERCENT, Field, ReportTable
from frametree.reports.formats.markup import render
from frametree.reports.plots.bars import ranked_importances
from frametree.reports.rules import summary
from frametree.reports.rules.decision_table import decision_table
from frametree.reports.rules.guide import facts, guide
from frametree.reports.rules.opening import opening
from frametree.reports.rules.outline import Outline, outline, readable_depth
from frametree.reports.rules.scorecard import Scorecard
from frametree.reports.rules.sql_listing import sql_listing
from frametree.reports.rules.view import View

DEEPEST: Final = 20
ENDS_ON_PAGE: Final = 500
ENDS_IN_NOTEBOOK: Final = 64


def page(
    card: Scorecard, settings: Mapping[str, str], importances: Sequence[float], dialect: str | None
) -> str:
    view = card.view
    ranked = ranked_importances(view, importances) if len(importances) else []
    reliance = [
        Field("Column", [name for name, _ in ranked]),
        Field("Importance", [p for _, p in ranked], PERCENT, bars=True),
    ]
    rules, *by_rule = card.tables()
    return render(
        "page.html",
        opening=opening(card),
        rules=replace(rules, warnings=()),  # They stand at the top of the page.
        group_starts=view.class_starts,
        by_rule=by_rule,
        outline=_outline(view, ENDS_ON_PAGE),
        decisions=decision_table(card),
        scores=ReportTable("Scores", summary.score_fields(card)),
        importances=ReportTable("What the rules rely on", reliance),
        facts=facts(card),
        guide=guide(card),
        settings=settings,
        sql=sql_listing(view.tree, dialect),
    )


def tree_fragment(view: View) -> str:
    return render("notebook.html", outline=_outline(view, ENDS_IN_NOTEBOOK), tables=[])


def _outline(view: View, most_ends: int) -> Outline:
    return outline(view, readable_depth(view.tree, most_ends, DEEPEST))
