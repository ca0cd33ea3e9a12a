"""The price of each thing that the learner asks of a source, where every count is a scan.

Each stage of a fit has a `most_scans` beside it, which adds up what that stage can ask for.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class ScanCosts:
    """In scans, for one level of nodes."""

    columns: int
    to_count: int
    exact: bool
    needs_totals: bool  # Whether the leaves' figures take a scan of their own.

    @property
    def to_score(self) -> int:
        """Exact mode opens bins as it scores, and a scan opens one column of each node."""
        return self.columns if self.exact else 0

    @property
    def to_refine(self) -> int:
        return 0 if self.exact else 1
