"""Conditions in plain words. The words are exact: a rule's rows can be found from them alone."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Final

from frametree.tree.columns import Column, Cut, Kind, Level, format_cut
from frametree.tree.rules import Condition, Rule
from frametree.tree.splits import Split

# A category is quoted if, bare, it could be misread as part of the sentence around it.
_MISREAD: Final = re.compile(
    r'^$|^\s|\s$|\s\s|[,()"]|(^|\s)(and|or)(\s|$)|^(missing|not|any other value)(\s|$)'
)


@dataclass(frozen=True, slots=True)
class Wording:
    """Writes conditions, with optional display names and units by column name."""

    names: Mapping[str, str] = field(default_factory=dict)
    units: Mapping[str, str] = field(default_factory=dict)

    def name(self, column: Column) -> str:
        return self.names.get(column.name, column.name)

    def rule(self, conditions: Iterable[Condition]) -> str:
        """A whole path, such as `25 < age <= 40 and (income <= 900 or missing)`."""
        parts = [self.condition(condition) for condition in conditions]
        if len(parts) > 1:
            parts = [f"({part})" if " or " in part else part for part in parts]
        return " and ".join(parts) or "all rows"

    def side(self, column: Column, split: Split, left: bool) -> str:
        """One side of one split."""
        return self.condition(Condition(column).narrowed(split, left))

    def condition(self, condition: Condition) -> str:
        column, name = condition.column, self.name(condition.column)
        if not condition.accepts_values:
            return f"{name} is missing" if condition.accepts_missing else f"no {name} fits"
        values = self._values(condition, name)
        if values is None:
            return f"{name} is not missing"
        # Where training saw no missing value, `missing_notes` says once where one would go.
        said_here = condition.accepts_missing and column.missing_rows
        return f"{values} or missing" if said_here else values

    def missing_notes(self, rules: Sequence[Rule]) -> list[str]:
        """Where a missing value goes, for each tested column that had none in training."""
        accepting: dict[str, list[int]] = {}
        for rule in sorted(rules, key=lambda rule: rule.number):
            for condition in unstated_missing(rule):
                accepting.setdefault(self.name(condition.column), []).append(rule.number)
        return [
            f"A missing {name} meets the {name} condition of "
            f"rule{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers))}."
            for name, numbers in accepting.items()
        ]

    def _values(self, condition: Condition, name: str) -> str | None:
        column, above, up_to = condition.column, condition.above, condition.up_to
        if condition.only is not None:
            return f"{name} is {_levels(condition.only, column)}"
        if condition.excluded:
            return f"{name} is any other value (not {_levels(condition.excluded, column)})"
        if above is None and up_to is None:
            return None
        if column.kind is Kind.BOOLEAN:
            return f"{name} is {'false' if above is None else 'true'}"
        if above is not None and up_to is None:
            return f"{name} > {self._cut(above, column)}"
        lower = "" if above is None else f"{self._cut(above, column)} < "
        return None if up_to is None else f"{lower}{name} <= {self._cut(up_to, column)}"

    def _cut(self, cut: Cut, column: Column) -> str:
        text = format_cut(cut, column)
        if column.kind in (Kind.DATETIME, Kind.TIME):
            text = text.removesuffix(":00")
        unit = "UTC" if column.zoned else self.units.get(column.name)
        return f"{text} {unit}" if unit else text


def unstated_missing(rule: Rule) -> list[Condition]:
    """The conditions that accept a missing value without saying so in their own words."""
    return [
        condition
        for condition in rule.conditions
        if condition.accepts_missing
        and condition.accepts_values
        and not condition.column.missing_rows
    ]


def _levels(levels: frozenset[Level], column: Column) -> str:
    in_order = [level for level in column.levels if level in levels] if column.ordered else None
    *first, last = [_level(level, column) for level in in_order or sorted(levels)]
    return f"{', '.join(first)} or {last}" if first else last


def _level(level: Level, column: Column) -> str:
    if not isinstance(level, str):
        return format_cut(level, column)
    if level.isprintable() and not _MISREAD.search(level):
        return level
    return json.dumps(level, ensure_ascii=not level.isprintable())
