"""What a source can say of its scans before it makes any."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Preview:
    survey_scans: int  # At most.
    scans_for_a_tally: int  # More than one where there are too many columns for one query.
    queries: Mapping[str, str]  # By heading.
