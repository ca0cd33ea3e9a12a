"""What a tree's rules hold in some other table: a holdout, or next month's rows."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from frametree.tree.target import Summary


@dataclass(frozen=True, slots=True)
class Measurement:
    # Every rule is present, with zeros if no row reached it. Without a target, `means` is empty.
    by_rule: Mapping[int, Summary]
    # Rows by column name: for each used column, and for each used categorical column.
    missing: Mapping[str, int]
    unnamed: Mapping[str, int]  # Values outside the column's `levels`.
    # By rule, the rows whose outcome is not known yet, if such rows were allowed. They are not in
    # `by_rule`, and their `means` are empty.
    unknown: Mapping[int, Summary] = field(default_factory=dict)
