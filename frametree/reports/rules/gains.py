"""What a cut-off below each rule would take, for choosing one."""

from dataclasses import dataclass, replace
from itertools import accumulate
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from frametree.reports.formats.display import Report
from frametree.reports.formats.fields import COUNT, PERCENT, SERIAL, Field, ReportTable
from frametree.reports.plots.gains import plot_gains
from frametree.reports.rules.figures import Figures, known
from frametree.reports.rules.totals import as_series, frame_totals, total_fields
from frametree.reports.rules.view import View, counted
from frametree.targets.inference import ratio

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Gains(Report):
    """A line for a cut-off below each rule, riskiest first, from `tree.gains()`.

    In `to_frame()`, `rows`, `share`, `captured`, `rate_above` and the totals are of that rule and
    all those above it. `rate_below` is of the rest. For a regressor, the rates are means.
    """

    _view: View
    _holdout: Figures | None
    _table: ReportTable

    def _tables(self) -> list[ReportTable]:
        return [self._table]

    def plot(self) -> "Figure":
        """Plot what each cut-off captures against the share of rows that it takes.

        >>> tree.gains().plot().savefig("gains.png")
        """
        view = self._view
        curves = {"Training": (view, view.training)}
        if self._holdout is not None:
            curves = {"Holdout": (view, self._holdout), **curves}
        return plot_gains(curves)


def gains(view: View, holdout: Figures | None) -> Gains:
    """`view` must rank by one class, even among many."""
    figures = view.training if holdout is None else holdout
    above = Figures(list(accumulate(figures.summaries)), figures.target)
    # Added up from the far end, as a difference of two totals would lose a small rest's digits.
    from_the_end = Figures(list(accumulate(reversed(figures.summaries))), figures.target)
    rates_below = np.append(from_the_end.means[:-1, view.risk][::-1], np.nan)
    captured = figures.captured(view.focus) if view.training.has_ratios else np.nan * above.rows

    figure = view.figure.noun.capitalize()
    fields = {
        "rule": Field("Rule", [rule.number for rule in view.rules], SERIAL),
        "rows": Field("Rows", above.rows.tolist(), COUNT),
        "share": view.share_field(ratio(above.weights, above.weights[-1])),
        "captured": Field("Captured", known(captured), PERCENT, bars=True),
        "rate_above": Field(f"{figure} above", known(above.means[:, view.risk]), view.style),
        "rate_below": Field(f"{figure} below", known(rates_below), view.style),
    }
    actions = {}
    if view.tree.actions:
        actions["action"] = Field("Action", [rule.leaf.action for rule in view.rules])
    totals = as_series(frame_totals(view, above, view.focus))
    frame = pl.DataFrame([*as_series(fields), *totals, *as_series(actions)])

    rows = counted(figures.overall.rows, "training row" if holdout is None else "holdout row")
    title = f"{view.measure} by cut-off, on {rows}"
    notes = (
        "Each line is a cut-off just below that rule, and counts it with all the rules above it.",
        f"Captured is the share of all {view.figure.subject} above the cut-off.",
        *view.weight_notes,
    )
    readable = fields | total_fields(view, above, view.focus) | actions
    readable["rule"] = replace(readable["rule"], heading="Down to rule")
    table = ReportTable(title, list(readable.values()), notes, view.warnings)
    return Gains(title, frame, notes, _view=view, _holdout=holdout, _table=table)
