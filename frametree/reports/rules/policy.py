"""The policy: a tree's decisions as a first-match list, and the forms in which it is given out."""

from collections.abc import Mapping
from typing import Final, overload

import polars as pl

from frametree.files import FilePath, deliver
from frametree.reports.formats.markup import as_html
from frametree.reports.formats.plain import NOTE_WIDTH, as_markdown, text_width, wrap
from frametree.reports.rules.policy_card import PolicyCard
from frametree.reports.rules.scorecard import Scorecard
from frametree.reports.rules.view import View
from frametree.sql.writing.case import CaseWriter
from frametree.sql.writing.policy import policy_case
from frametree.tree.outputs import decisions, warn_if_constant

_GAP: Final = 2  # Spaces between the longest action and its conditions.


class Policy:
    """What `tree.policy()` gives. A row gets the action of the first line that it meets.

    Each line takes whole rules of the tree, so its rows are exactly theirs.
    """

    def __init__(self, view: View) -> None:
        self._view = view
        self._card = PolicyCard(Scorecard(view))

    def __len__(self) -> int:
        return len(self._card.lines)

    def __repr__(self) -> str:
        view = self._view
        card = self._card
        outcomes = card.outcome_texts
        width = max(map(text_width, outcomes)) + _GAP
        lines = []
        for outcome, line, words in zip(outcomes, card.lines, card.conditions(" "), strict=True):
            padding = " " * (width - text_width(outcome))
            lines.append(f"{outcome}{padding}{'if ' if line.conditions else ''}{words}")
        notes = [*card.order_notes, *card.notes]
        blocks = [
            view.tree.vocabulary.title,
            *("\n".join(wrap(warning, NOTE_WIDTH)) for warning in view.warnings),
            "\n".join(lines),
            "\n".join(line for note in notes for line in wrap(note, NOTE_WIDTH)),
        ]
        return "\n\n".join(filter(None, blocks))

    def _repr_html_(self) -> str:
        return as_html(*self._card.tables())

    def to_frame(self) -> pl.DataFrame:
        """A Polars frame with a row for each line. `rules` lists the rules that it stands for.

        >>> tree.policy().to_frame().columns[:5]
        ['line', 'conditions', 'action', 'rows', 'share']
        """
        return self._card.frame()

    @overload
    def to_markdown(self, path: None = None) -> str: ...
    @overload
    def to_markdown(self, path: FilePath) -> None: ...
    def to_markdown(self, path: FilePath | None = None) -> str | None:
        """The lines with their volumes, and the totals of each action, as Markdown.

        Args:
            path: The file to write. Without it the text is returned.

        >>> "otherwise" in tree.policy().to_markdown()
        True
        """
        return deliver(as_markdown(*self._card.tables()), path)

    def to_sql(
        self,
        dialect: str,
        *,
        columns: Mapping[str, str] | None = None,
        exact_text: bool = False,
        alias: str | None = None,
    ) -> str:
        """One `CASE` expression with a `WHEN` for each line. It equals the tree's on every row.

        Args:
            dialect: As in the tree's `to_sql`.
            columns: As in the tree's `to_sql`.
            exact_text: As in the tree's `to_sql`.
            alias: As in the tree's `to_sql`.

        >>> import duckdb
        >>> decided = tree.decide({"Refer": 0.5}, otherwise="Approve")
        >>> sql = decided.policy().to_sql("duckdb")
        >>> decided.verify_sql(duckdb.connect(), output="action", sql=sql).mismatches
        0
        """
        tree = self._view.tree
        writer = CaseWriter.of(tree, dialect, columns, exact_text=exact_text, alias=alias)
        warn_if_constant(decisions(tree), tree)
        return policy_case(self._card.lines, writer)
