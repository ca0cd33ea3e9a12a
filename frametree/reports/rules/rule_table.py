"""The rule table, and the forms in which it is handed over."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, overload

import polars as pl

from frametree.files import FilePath, deliver, write_whole
from frametree.reports.formats.markup import as_html
from frametree.reports.formats.plain import as_csv, as_markdown, as_text
from frametree.reports.plots.bars import plot_rates
from frametree.reports.rules.decision_table import decision_frame
from frametree.reports.rules.page import page
from frametree.reports.rules.scorecard import Scorecard
from frametree.reports.rules.view import View
from frametree.reports.workbook.writing import workbook
from frametree.tree.measurement import Measurement

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class RuleTable:
    """One rule a row, riskiest first, from `tree.rules()`. Print it, or export it.

    Every row of data meets exactly one rule. Rates are the observed ones, which class weights
    and costs never change.
    """

    def __init__(
        self,
        view: View,
        holdout: Measurement | None = None,
        settings: Mapping[str, str] | None = None,
        importances: Sequence[float] = (),
    ) -> None:
        self._card = Scorecard(view, None if holdout is None else view.measured(holdout))
        self._settings = dict(settings or {})
        self._importances = importances

    def __len__(self) -> int:
        return len(self._card.view.rules)

    def __repr__(self) -> str:
        return as_text(*self._card.tables())

    def _repr_html_(self) -> str:
        return as_html(*self._card.tables())

    @property
    def notes(self) -> list[str]:
        """Any warning, and the lines under the table: on values, weights, edits and the holdout."""
        return [*self._card.view.warnings, *self._card.notes]

    def to_frame(self) -> pl.DataFrame:
        """A Polars frame of the rules and their unrounded figures.

        `also_if_missing` lists the columns whose condition is also met by a missing value,
        although `conditions` only marks it. `fine_print` says all that a rule's marks stand for.

        >>> tree.rules().to_frame().columns[:7]
        ['rule', 'conditions', 'prediction', 'rows', 'share', 'rate_bad', 'lift_bad']
        """
        return self._card.frame()

    def to_decision_table(self) -> pl.DataFrame:
        """A Polars frame with a row for each rule and a column for each feature that is tested.

        >>> "Records" in tree.rules().to_decision_table().columns
        True
        """
        return decision_frame(self._card)

    @overload
    def to_markdown(self, path: None = None) -> str: ...
    @overload
    def to_markdown(self, path: FilePath) -> None: ...
    def to_markdown(self, path: FilePath | None = None) -> str | None:
        """Write the table and its notes as Markdown.

        Args:
            path: The file to write. Without it the text is returned.

        >>> tree.rules().to_markdown("rules.md")
        """
        return deliver(as_markdown(*self._card.tables()), path)

    @overload
    def to_csv(self, path: None = None) -> str: ...
    @overload
    def to_csv(self, path: FilePath) -> None: ...
    def to_csv(self, path: FilePath | None = None) -> str | None:
        """Write `to_frame()` as CSV.

        Text that a spreadsheet would run as a formula gets an apostrophe before it. If the tree
        has a warning, weights or edits, a last column, `table_notes`, says so in its first row.

        Args:
            path: The file to write. Without it the text is returned.

        >>> tree.rules().to_csv()[:37]
        'rule,conditions,prediction,rows,share'
        """
        frame = self.to_frame()
        view = self._card.view
        if notes := " | ".join([*view.warnings, *view.weight_notes, *view.edit_notes]):
            first_row = pl.int_range(pl.len()) == 0
            frame = frame.with_columns(table_notes=pl.when(first_row).then(pl.lit(notes)))
        text = as_csv(frame)
        # Without a byte-order mark, Excel garbles every letter outside ASCII.
        return deliver(text, path, "utf-8" if text.isascii() else "utf-8-sig")

    @overload
    def to_html(self, path: None = None, *, dialect: str | None = None) -> str: ...
    @overload
    def to_html(self, path: FilePath, *, dialect: str | None = None) -> None: ...
    def to_html(self, path: FilePath | None = None, *, dialect: str | None = None) -> str | None:
        """Write the whole report as one page that opens on the policy and needs no network.

        Args:
            path: The file to write. Without it the text is returned.
            dialect: That of the SQL. Without it DuckDB's is shown, and named.

        >>> tree.rules().to_html("rules.html", dialect="postgres")
        """
        return deliver(page(self._card, self._settings, self._importances, dialect), path)

    def to_excel(self, path: FilePath, *, dialect: str | None = None) -> None:
        """Write the workbook for reviewers. `tree.edit(data).read_review(path)` reads it back.

        Args:
            path: The file to write.
            dialect: That of the SQL. Without it DuckDB's is shown, and named.

        >>> tree.rules().to_excel("rules.xlsx", dialect="snowflake")
        """
        write_whole(path, workbook(self._card, self._settings, dialect))

    def plot(self) -> "Figure":
        """Plot each rule's rate or mean with its interval, beside the holdout's if there is one.

        >>> tree.rules().plot().savefig("rates.png")
        """
        return plot_rates(self._card)
