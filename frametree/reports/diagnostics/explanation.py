"""What a fit will cost, and the queries that it will send."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from html import escape

import polars as pl

from frametree.reports.formats.display import Report


@dataclass(frozen=True, repr=False, eq=False)
class Explanation(Report):
    """The most scans that a fit would make, by purpose, from `tree.explain(...)`.

    Attributes:
        queries: The text of the first queries, by heading.
    """

    queries: Mapping[str, str] = field(default_factory=dict)

    @property
    def scans(self) -> int:
        """The most scans in all."""
        return int(self.frame["scans"].sum())

    def __repr__(self) -> str:
        listed = (f"-- {heading}\n{query}" for heading, query in self.queries.items())
        return "\n\n".join([super().__repr__(), *listed])

    def _repr_html_(self) -> str:
        return super()._repr_html_() + "".join(
            f"<details><summary>{escape(heading)}</summary><pre>{escape(query)}</pre></details>"
            for heading, query in self.queries.items()
        )


def explanation(
    scans: Mapping[str, int], depth: int | None, queries: Mapping[str, str]
) -> Explanation:
    frame = pl.DataFrame(
        [list(scans), list(scans.values())], {"purpose": pl.String, "scans": pl.Int64}, orient="col"
    )
    if not scans:
        return Explanation("These rows are in memory, so a fit makes no scans", frame)
    if depth is None:  # The scans do not depend on it.
        return Explanation(f"At most {sum(scans.values()):,} scans", frame, (), queries)
    note = (
        f"That is for a depth of {depth:,}; a tree that stops sooner costs less. A level of "
        "hundreds of nodes, or thousands of categories, can take more than one query."
    )
    return Explanation(f"At most {sum(scans.values()):,} scans", frame, (note,), queries)
