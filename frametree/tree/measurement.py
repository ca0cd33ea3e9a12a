"""What a tree's rules hold in some other table: a holdout, or next month's rows."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import TypeVar

from frametree.targets.summary import Summary

RuleOfEach = tuple[int, ...]  # A rule number for each of some trees.
K = TypeVar("K")
V = TypeVar("V", int, Summary)


@dataclass(frozen=True, slots=True)
class Measurement:
    # Every rule is present, with zeros if no row reached it. Without a target, `means` is empty.
    by_rule: Mapping[int, Summary]
    # Rows by column name: for each used column, and for each of those that `has_names`.
    missing: Mapping[str, int]
    unnamed: Mapping[str, int]  # Values outside the column's `levels` or `coded_values`.
    # By rule, the rows whose outcome is not known yet, if such rows were allowed. They are not in
    # `by_rule`, and their `means` are empty.
    unknown: Mapping[int, Summary] = field(default_factory=dict)

    def all_rows(self, rule: int) -> Summary:
        """A rule's rows, whether or not their outcome is known. Its `means` are empty."""
        rows = self.by_rule[rule].without_target()
        return rows + self.unknown[rule] if rule in self.unknown else rows

    def __add__(self, other: "Measurement") -> "Measurement":
        return Measurement(
            _added(self.by_rule, other.by_rule),
            _added(self.missing, other.missing),
            _added(self.unnamed, other.unnamed),
            _added(self.unknown, other.unknown),
        )


@dataclass(frozen=True, slots=True)
class PairMeasurement:
    """Like a measurement, by a rule of each of two trees. It has only the pairs that have rows."""

    known: Mapping[RuleOfEach, Summary]
    unknown: Mapping[RuleOfEach, Summary]

    def all_rows(self, pair: RuleOfEach) -> Summary:
        return self.known[pair].without_target() + self.unknown[pair]

    def of_tree(self, side: int, rules: Iterable[int]) -> Measurement:
        """What the rules of the first tree hold, for `side` 0, or those of the second."""
        numbers = list(rules)

        def totals(by_pair: Mapping[RuleOfEach, Summary]) -> dict[int, Summary]:
            by_rule = dict.fromkeys(numbers, next(iter(by_pair.values())).emptied())
            for pair, summary in by_pair.items():
                by_rule[pair[side]] += summary
            return by_rule

        return Measurement(totals(self.known), missing={}, unnamed={}, unknown=totals(self.unknown))


def _added(first: Mapping[K, V], second: Mapping[K, V]) -> dict[K, V]:
    return {key: value + second[key] for key, value in first.items()}
