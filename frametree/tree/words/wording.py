"""Conditions in plain words. The words are exact: a rule's rows can be found from them alone."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Final

from frametree.errors import ParameterError, suggestion
from frametree.frames.columns import Column, Cut, Kind, Level, format_cut
from frametree.tree.model import Tree
from frametree.tree.rules import Condition, Rule
from frametree.tree.splits import Split
from frametree.tree.target import Label

# A category is quoted if, bare, it could be misread as part of the sentence around it.
_MISREAD: Final = re.compile(
    r'^$|^\s|\s$|\s\s|[,()"]|(^|\s)(and|or)(\s|$)|^(missing|not|any other value)(\s|$)',
    re.IGNORECASE,
)
_JOINS: Final = re.compile(r"\s(and|or)\s")


@dataclass(frozen=True, slots=True)
class Wording:
    """Writes conditions, with optional display names and units by column name."""

    names: Mapping[str, str] = field(default_factory=dict)
    units: Mapping[str, str] = field(default_factory=dict)

    def name(self, column: Column) -> str:
        return self.names.get(column.name, column.name)

    def rule(self, conditions: Sequence[Condition], separator: str = " ") -> str:
        """A whole path, such as `25 < age <= 40 and income <= 900 (or missing)`."""
        words = self._among_others if len(conditions) > 1 else self.condition
        return f"{separator}and ".join(map(words, conditions)) or "all rows"

    def _among_others(self, condition: Condition) -> str:
        """Brackets only where an "or" or an "and" could be taken to join two conditions."""
        column = condition.column
        if _JOINS.search(f"{self.name(column)} {self.units.get(column.name, '')}"):
            return f"({self.condition(condition)})"
        return self.condition(condition, or_missing="(or missing)")

    def side(self, column: Column, split: Split, left: bool) -> str:
        """One side of one split."""
        return self.condition(Condition(column).narrowed(split, left))

    def condition(self, condition: Condition, or_missing: str = "or missing") -> str:
        name = self.name(condition.column)
        if not condition.accepts_values:
            return f"{name} is missing" if condition.accepts_missing else f"no {name} fits"
        categories = _categories(condition)
        values = categories or self._range(condition, name)
        if values is None:
            return f"{name} is not missing"
        # Where training saw no missing value, `missing_notes` says once where one would go.
        if condition.accepts_missing and condition.column.missing_rows:
            values = _with_missing(values, condition, or_missing)
        return f"{name} is {values}" if categories else values

    def cell(self, condition: Condition) -> str:
        """A condition under its column's heading. It needs no note: "missing" is always said."""
        if not condition.accepts_values:
            return "missing" if condition.accepts_missing else "(nothing fits)"
        values = _categories(condition) or self._range(condition, None)
        if values is None:
            return "not missing"
        return _with_missing(values, condition) if condition.accepts_missing else values

    def missing_notes(self, rules: Sequence[Rule]) -> list[str]:
        """Where a missing value goes, for each tested column that had none in training."""
        unstated = {each.column.name for rule in rules for each in unstated_missing(rule)}
        accepting: dict[str, list[int]] = {}
        for rule in sorted(rules, key=lambda rule: rule.number):
            for condition in rule.conditions:
                if condition.accepts_missing and condition.column.name in unstated:
                    accepting.setdefault(self.name(condition.column), []).append(rule.number)
        return [
            f"A missing {name} meets the {name} condition only in "
            f"rule{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers))}."
            for name, numbers in accepting.items()
        ]

    def missing_names(self, rule: Rule) -> str:
        """The part of `missing_notes` that is about one rule, as a list of columns."""
        return ", ".join(_listed(self.name(each.column)) for each in unstated_missing(rule))

    def _range(self, condition: Condition, name: str | None) -> str | None:
        above, up_to = (
            None if cut is None else self._cut(cut, condition.column)
            for cut in (condition.above, condition.up_to)
        )
        if above and up_to:
            return f"> {above} and <= {up_to}" if name is None else f"{above} < {name} <= {up_to}"
        if not above and not up_to:
            return None
        bound = f"> {above}" if above else f"<= {up_to}"
        return bound if name is None else f"{name} {bound}"

    def _cut(self, cut: Cut, column: Column) -> str:
        text = format_cut(cut, column)
        if column.kind in (Kind.DATETIME, Kind.TIME):
            text = text.removesuffix(":00")
        unit = "UTC" if column.zoned else self.units.get(column.name)
        return f"{text} {unit}" if unit else text


def checked_wording(
    tree: Tree, names: Mapping[str, str] | None, units: Mapping[str, str] | None
) -> Wording:
    """The wording for a user's display names and units, which may also cover the target."""
    known = list(dict.fromkeys([*tree.column_named, tree.target.name]))
    for parameter, given in (("names", names), ("units", units)):
        if given is not None and not isinstance(given, Mapping):
            raise ParameterError(f"{parameter}= must be a dict from column name to text.")
        for column, text in (given or {}).items():
            if column not in known:
                raise ParameterError(
                    f"{parameter}= has {column!r}, which is not a column of this tree. "
                    f"{suggestion(column, known)}"
                )
            if not isinstance(text, str) or not text.strip():
                raise ParameterError(f"{parameter}[{column!r}] is {text!r}. Give it some text.")
    wording = Wording(dict(names or {}), dict(units or {}))
    shown: dict[str, str] = {}
    for used in tree.used_columns:
        first = shown.setdefault(wording.name(used), used.name)
        if first != used.name:
            raise ParameterError(
                f"names= would show both {first!r} and {used.name!r} as {wording.name(used)!r}. "
                "Give each column its own name."
            )
    return wording


def unstated_missing(rule: Rule) -> list[Condition]:
    """The conditions that accept a missing value without saying so in their own words."""
    return [
        condition
        for condition in rule.conditions
        if condition.accepts_missing
        and condition.accepts_values
        and not condition.column.missing_rows
    ]


def label_text(label: Label) -> str:
    """A class as it is shown: quoted only if it has blanks that a reader could not see."""
    text = str(label)
    return text if text and text.isprintable() and text == " ".join(text.split()) else _quoted(text)


def _categories(condition: Condition) -> str | None:
    """The accepted values of a column that is split by value and not by size."""
    column, excluded = condition.column, condition.excluded
    if condition.only is not None:
        return _either(_levels(condition.only, column))
    if excluded:
        return f"any other value than {_either(_levels(excluded, column))}"
    if column.kind is Kind.BOOLEAN and (condition.above, condition.up_to) != (None, None):
        return "false" if condition.above is None else "true"
    return None


def _with_missing(values: str, condition: Condition, or_missing: str = "or missing") -> str:
    # After a list of exceptions, "or missing" would read as one more exception.
    if condition.only is None and condition.excluded:
        return f"missing or {values}"
    return f"{values} {or_missing}"


def _either(choices: Sequence[str]) -> str:
    *first, last = choices
    return f"{', '.join(first)} or {last}" if first else last


def _levels(levels: frozenset[Level], column: Column) -> list[str]:
    in_order = [level for level in column.levels if level in levels] if column.ordered else None
    return [
        _listed(level) if isinstance(level, str) else format_cut(level, column)
        for level in in_order or sorted(levels)
    ]


def _listed(text: str) -> str:
    return text if text.isprintable() and not _MISREAD.search(text) else _quoted(text)


def _quoted(text: str) -> str:
    """JSON text in which only quotes, backslashes and invisible characters are escaped."""
    letters = json.dumps(text, ensure_ascii=False)
    return "".join(each if each.isprintable() else json.dumps(each)[1:-1] for each in letters)
