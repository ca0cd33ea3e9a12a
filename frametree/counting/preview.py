"""What a source can say of its scans before it makes any."""

from collections.abc import Mapping
from dataclasses import dataclass

from frametree.counting.plan import Plan


@dataclass(frozen=True)
class Preview:
    survey_scans: int  # At most.
    scans_for_a_tally: int  # More than one where there are too many columns for one query.
    queries: Mapping[str, str]  # By heading.


def most_scans_for_fences(plan: Plan) -> int:
    """A target that may hold wild values is read for its extremes, and then for its mean."""
    return 2 if plan.tames_wild_values else 0
