"""How new rows differ from those that the tree was fitted on."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import TYPE_CHECKING, Final

import polars as pl

from frametree.errors import ColumnError, ParameterError
from frametree.reports.formats.fields import ReportTable
from frametree.reports.monitoring import drift_tables
from frametree.reports.monitoring.charts import plot_periods, plot_then_and_now
from frametree.reports.monitoring.document import Contents, Document
from frametree.reports.monitoring.period import ALARM_CHANCE, Period
from frametree.reports.rules.scores import outcome_scorers, volume_scorers
from frametree.reports.rules.totals import as_series
from frametree.reports.rules.view import View, counted
from frametree.tree.measurement import Measurement

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_NAMED_PERIODS: Final = 12


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Drift(Document):
    """Whether rows and outcomes have shifted since training, from `tree.drift(data)`.

    `to_frame()` has each rule then and now. With `by`, it has that column too, and each rule in
    each period.

    Attributes:
        ok: False if the rows or the outcomes have shifted, over all rows or in any period.
        psi: The population stability index of the rules' shares, over all rows.
        periods: A frame with a line for each period, or one line if there is no `by`.
        columns: A frame of missing and unseen values, with a row for each column that a rule tests.
    """

    ok: bool
    psi: float
    periods: pl.DataFrame
    columns: pl.DataFrame
    _whole: Period
    _by: str | None
    _periods: Mapping[Hashable, Period]

    def plot(self) -> "Figure":
        """Plot the outcome and the shares by period or, with no `by`, each rule then and now.

        >>> tree.drift(loans).plot().savefig("drift.png")
        """
        if self._by is None:
            return plot_then_and_now(self._whole, self.title)
        return plot_periods(self._periods, self._by, self.title)


def drift(view: View, measured: Mapping[Hashable, Measurement], by: str | None = None) -> Drift:
    """`measured` has the rows of each value of `by` in order, or all of them under None."""
    whole = Period(view, reduce(add, measured.values()))
    if not whole.all_rows.overall.rows:
        raise ColumnError(
            "The table has no rows, so there is nothing to compare. Check its filter."
        )
    periods = {}
    if by is not None:
        chance = ALARM_CHANCE / len(measured)  # The periods share one chance of a false alarm.
        periods = {key: Period(view, own, chance) for key, own in measured.items()}
    shifted = [key for key, period in periods.items() if not period.ok]
    title = _verdict(whole, [whole, *periods.values()])
    alerts = [*view.warnings, *whole.row_shifts, *whole.outcome_shifts]
    if by is not None and shifted:
        alerts.append(_shifted_periods(by, shifted, len(periods)))

    scores = [scorer.on([view.training, whole.all_rows]) for scorer in volume_scorers(view)]
    scores += [scorer.on([view.training, whole.outcomes]) for scorer in outcome_scorers(view)]
    findings = [sentence for sentence in _findings(whole) if sentence not in alerts]

    lines = drift_tables.period_fields(list(periods.values()) or [whole])
    period_frame = pl.DataFrame(as_series(lines))
    frame = drift_tables.rule_frame(list(periods.values()) or [whole], whole)
    columns = drift_tables.column_counts(view.tree, whole.measurement)
    tables: dict[str, ReportTable] = {}
    if by is not None:
        _check_name(by, [*frame.columns, *period_frame.columns])
        # It is named last, as Polars would read some names as patterns.
        keys = pl.Series(list(periods))
        key_of_row = keys.gather(pl.int_range(len(frame), eager=True) // len(view.rules))
        period_frame.insert_column(0, keys.alias(by))
        frame.insert_column(0, key_of_row.alias(by))
        tables["Periods"] = drift_tables.period_table(view, by, list(periods), lines)
    tables |= drift_tables.rule_tables(whole)
    if columns.height:
        tables["Columns"] = drift_tables.column_table(view, columns)

    return Drift(
        title,
        frame,
        (*alerts, *findings, *tables["Rules"].notes),
        ok=whole.ok and not shifted,
        psi=whole.psi,
        periods=period_frame,
        columns=columns,
        _contents=Contents(alerts, findings, ("Then", "Now"), scores, tables),
        _whole=whole,
        _by=by,
        _periods=periods,
    )


def _check_name(by: str, taken: Sequence[str]) -> None:
    if by in taken:
        raise ParameterError(
            f"by={by!r} is also the name of a figure in the report. Rename that column."
        )


def _verdict(whole: Period, periods: Sequence[Period]) -> str:
    rows = any(period.row_shifts for period in periods)
    if any(period.outcome_shifts for period in periods):
        verdict = "Rows and outcomes have shifted" if rows else "Outcomes have shifted"
    elif whole.can_judge_outcomes:
        verdict = "Rows have shifted; the rules hold" if rows else "Rows and outcomes are stable"
    elif not rows and not whole.can_judge_rows:
        verdict = "Too few rows to tell"
    else:
        outcomes = "no outcome is" if whole.outcomes is None else "too few outcomes are"
        verdict = f"Rows {'have shifted' if rows else 'are stable'}; {outcomes} known yet"
    own_title = whole.view.tree.vocabulary.title
    return f"{own_title}: {verdict}" if own_title else verdict


def _shifted_periods(by: str, shifted: Sequence[Hashable], count: int) -> str:
    named = ", ".join(map(drift_tables.period_text, shifted[:_MOST_NAMED_PERIODS]))
    more = " and more" if len(shifted) > _MOST_NAMED_PERIODS else ""
    return f"{len(shifted):,} of {counted(count, 'period')} shifted: {by} {named}{more}."


def _findings(whole: Period) -> list[str]:
    """What is worth knowing whether or not anything has shifted."""
    view = whole.view
    findings = [whole.psi_sentence, *whole.outcome_notes]
    failed = sum(check.failed for check in whole.checks)
    if failed and not whole.outcome_shifts:
        findings.append(
            f"{failed:,} of {counted(len(view.rules), 'rule')} did not hold, but by too little or "
            "on too few rows to call it a shift."
        )
    return findings
