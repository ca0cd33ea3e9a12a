"""Conditions in plain words. With `fine_print`, the words are enough to route any row.

A condition names the values that its rows had in training. If it would also take a value that
training never showed, it carries a mark, and the fine print says which values those are.
"""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby, pairwise
from typing import Final

import numpy as np

from frametree.frames.columns import Column, Cut, Kind, Level
from frametree.targets.summary import Label
from frametree.tree.model import Tree
from frametree.tree.rules import Condition
from frametree.tree.splits import Split, Threshold
from frametree.tree.words.phrases import bound, either, label_text, listed, plain_digits, value_text
from frametree.tree.words.vocabulary import Vocabulary

MARK: Final = "*"
_JOINS: Final = re.compile(r"\s(and|or)\s")
# Classes that say nothing without the target's name.
_BARE_CLASS: Final = re.compile(r"yes|no|true|false|[a-z]|[-+]?[\d.]+", re.IGNORECASE)
_SHORT_LIST: Final = 6  # Categories that are read at a glance, however few the others are.
_SHORTEST_RUN: Final = 4  # "A, B or C" is as short as "A to C", and needs no order to be known.
# With more rows in rare categories, naming only the common ones would misdescribe a rule.
_FEW_RARE_ROWS: Final = 0.005


@dataclass(frozen=True, slots=True)
class _Values:
    """The values that a condition takes, in words."""

    text: str  # Empty for a range, which is worded around the column's name.
    takes_new: bool = False  # Whether it takes the categories that training did not name.
    negated: bool = False


@dataclass(frozen=True)
class Wording:
    """Writes conditions and classes. Without a tree, it uses real names and shows every cut."""

    vocabulary: Vocabulary = field(default_factory=Vocabulary)
    target: str = ""
    rows: int = 0
    # The ranges between the cuts of each column whose values can stand for those ranges.
    spans: Mapping[str, Sequence[Condition]] = field(default_factory=dict)
    classes: Sequence[Label] = ()
    # Rules share most of their conditions, so each is worded once.
    _worded: dict[Condition, _Values | None] = field(default_factory=dict, init=False)

    @classmethod
    def of(cls, tree: Tree, *others: Tree) -> "Wording":
        """With `others`, the words hold for their conditions too, in the vocabulary of `tree`."""
        trees = (tree, *others)
        rows = min(each.nodes[0].summary.rows for each in trees)
        return cls(tree.vocabulary, tree.target.name, rows, _spans(trees), tree.target.classes)

    @property
    def names(self) -> Mapping[str, str]:
        return self.vocabulary.names

    @property
    def units(self) -> Mapping[str, str]:
        return self.vocabulary.units

    def name(self, column: Column) -> str:
        return self.names.get(column.name, column.name)

    @property
    def target_name(self) -> str:
        return self.names.get(self.target, self.target)

    def class_label(self, label: Label) -> str:
        """A class by itself, as under a heading or in a list to choose from."""
        given = self.vocabulary.labels.get(self.target, {}).get(label)
        if given is None and isinstance(label, float):
            return plain_digits(repr(label).removesuffix(".0"))
        return label_text(label if given is None else given)

    def class_name(self, label: Label) -> str:
        """A class in a sentence: `bad`, `defaulted`, or `churn = yes`."""
        text = self.class_label(label)
        is_labelled = label in self.vocabulary.labels.get(self.target, {})
        if _BARE_CLASS.fullmatch(text) or (self._classes_are_codes and not is_labelled):
            return f"{self.target_name} = {text}"
        return text

    @cached_property
    def _classes_are_codes(self) -> bool:
        """Classes are worded alike: beside `size = L`, a bare `XL` would look odd."""
        return any(_BARE_CLASS.fullmatch(self.class_label(label)) for label in self.classes)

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
        """One side of one split, for a text that has no fine print, and so no marks."""
        condition = Condition(column).narrowed(split, left)
        if not condition.accepts_values or (values := self._values(condition)) is None:
            return self.condition(condition)
        words = self._sentence(condition, values)
        if condition.accepts_missing and column.missing_rows:
            return _with_missing(words, values, "or missing")
        return words

    def condition(self, condition: Condition, or_missing: str = "or missing") -> str:
        name = self.name(condition.column)
        if not condition.accepts_values:
            return f"{name} is missing" if condition.accepts_missing else f"no {name} fits"
        values = self._values(condition)
        if values is None:
            return f"{name} is not missing"
        words = self._sentence(condition, values)
        if _marks_missing(condition):
            return words + MARK
        return _qualified(words, condition, values, or_missing)

    def cell(self, condition: Condition) -> str:
        """A condition under its column's heading. "Missing" is always said."""
        if not condition.accepts_values:
            return "missing" if condition.accepts_missing else "(nothing fits)"
        values = self._values(condition)
        if values is None:
            return "not missing"
        return _qualified(values.text or self._range(condition), condition, values, "or missing")

    def missing_names(self, conditions: Iterable[Condition]) -> str:
        """The columns in which a mark stands for a missing value, as a list."""
        return ", ".join(listed(self.name(c.column)) for c in conditions if _marks_missing(c))

    def fine_print(self, conditions: Iterable[Condition]) -> str:
        """One line on where these conditions put values that training never showed, if any do."""
        missing: dict[Column, None] = {}
        open_ended: dict[Column, None] = {}
        numbered: dict[Column, None] = {}
        in_runs: dict[Column, None] = {}
        for condition in dict.fromkeys(conditions):
            column = condition.column
            if not condition.accepts_values or (values := self._values(condition)) is None:
                continue
            if _marks_missing(condition):
                missing[column] = None
            if values.takes_new:
                open_ended[column] = None
            if column.ordered and " to " in values.text:
                in_runs[column] = None
            if values.text and column.name in self.spans:
                numbered[column] = None
        sentences = [self._mark_sentence(list(missing), list(open_ended))]
        sentences += [
            f"{listed(self.name(column))} runs {', '.join(self._categories(column))}."
            for column in in_runs
            if column not in open_ended
        ]
        sentences += self._number_sentences(numbered)
        return " ".join(filter(None, sentences))

    def _mark_sentence(self, missing: Sequence[Column], open_ended: Sequence[Column]) -> str:
        parts = [f"a missing {either([listed(self.name(c)) for c in missing])}"] if missing else []
        by_categories = defaultdict(list)
        for column in open_ended:
            by_categories[either(self._categories(column))].append(listed(self.name(column)))
        parts += [f"any {either(names)} other than {own}" for own, names in by_categories.items()]
        if not parts:
            return ""
        never = "seldom or never" if any(column.rare_rows for column in open_ended) else "never"
        return f"{MARK} Also met by a value that training {never} showed: {'; '.join(parts)}."

    def _number_sentences(self, columns: Iterable[Column]) -> list[str]:
        """How a number is read that lies between or beyond those which the conditions name."""
        by_reading = defaultdict(list)
        for column in columns:
            readings = [
                f"as {self._value(held[0], column)} if {self._range(span)}"
                for span in self.spans[column.name]
                if (held := self._named_numbers(span))
            ]
            by_reading["; ".join(readings)].append(listed(self.name(column)))
        return [f"Any other {either(names)} counts {how}." for how, names in by_reading.items()]

    def _sentence(self, condition: Condition, values: _Values) -> str:
        name = self.name(condition.column)
        return f"{name} is {values.text}" if values.text else self._range(condition, name)

    def _values(self, condition: Condition) -> _Values | None:
        """None if it takes every value."""
        if condition not in self._worded:
            words = self._of_categories if condition.column.categorical else self._of_range
            self._worded[condition] = words(condition)
        return self._worded[condition]

    def _of_categories(self, condition: Condition) -> _Values | None:
        column = condition.column
        excluded = condition.excluded
        if condition.only is not None:
            return _Values(self._set(condition.only, column))
        if not excluded:
            return None
        rest = frozenset(column.levels) - excluded
        is_short = column.ordered or len(rest) <= max(_SHORT_LIST, len(excluded) / 2)
        few_rare = column.rare_rows <= _FEW_RARE_ROWS * self.rows
        if rest and is_short and few_rare:
            return _Values(self._set(rest, column), takes_new=True)
        return _Values(f"not {self._set(excluded, column)}", negated=True)

    def _of_range(self, condition: Condition) -> _Values | None:
        column = condition.column
        if condition.above is None and condition.up_to is None:
            return None
        if column.kind is Kind.BOOLEAN:
            return _Values(self._value(0 if condition.above is None else 1, column))
        if column.name in self.spans and (held := self._named_numbers(condition)):
            return _Values(either([self._value(value, column) for value in held]))
        return _Values("")

    def _named_numbers(self, condition: Condition) -> list[Cut]:
        """The training values in a range, if they read better than the range does."""
        column = condition.column
        above = condition.above
        up_to = condition.up_to
        held = [
            value
            for value in column.values
            if (above is None or value > above) and (up_to is None or value <= up_to)
        ]
        if column.name in self.vocabulary.labels:
            return held
        return held if len(held) == 1 and column.coded_values else []

    def _range(self, condition: Condition, name: str = "") -> str:
        column = condition.column
        unit = self.units.get(column.name, "")
        parts = []
        if condition.above is not None:
            _, over, low = bound(condition.above, column, unit)
            parts.append(f"{over} {low}")
        if condition.up_to is not None:
            under, _, high = bound(condition.up_to, column, unit)
            parts.append(f"{under} {high}")
        if name and len(parts) == 2:
            return f"{low} {over.replace('>', '<')} {name} {parts[1]}"
        return f"{name} {parts[0]}" if name else " and ".join(parts)

    def _set(self, levels: frozenset[Level], column: Column) -> str:
        """Categories as a list, in which a run of an ordered column is named by its ends."""
        if not column.ordered:
            return either([self._value(level, column) for level in sorted(levels)])
        parts = []
        for is_held, run in groupby(column.levels, levels.__contains__):
            texts = [self._value(level, column) for level in run] if is_held else []
            parts += [f"{texts[0]} to {texts[-1]}"] if len(texts) >= _SHORTEST_RUN else texts
        return either(parts)

    def _categories(self, column: Column) -> list[str]:
        return [self._value(level, column) for level in column.levels]

    def _value(self, value: Level, column: Column) -> str:
        given = self.vocabulary.labels.get(column.name, {}).get(value, value)
        if isinstance(given, str):
            return listed(given, among_runs=column.ordered)
        if column.kind is Kind.BOOLEAN:
            return "true" if given else "false"
        if column.float32 and not column.categorical:
            given = float(str(np.float32(given)))  # 0.1, and not the digits that widening adds.
        return value_text(given, column, self.units.get(column.name, ""))


def _spans(trees: Sequence[Tree]) -> dict[str, list[Condition]]:
    """Of the columns in which some training value lies in every range between the cuts."""
    cuts = defaultdict(set)
    versions = defaultdict(list)
    for tree in trees:
        for column in tree.used_columns:
            versions[column.name].append(column)
        for _, split in tree.branches():
            if isinstance(split, Threshold):
                cuts[split.column].add(split.cut)
    spans = {}
    for name, own in cuts.items():
        if len({(each.kind, each.scale, each.values) for each in versions[name]}) > 1:
            continue  # The trees do not agree on what its values are.
        column = versions[name][0]
        ends = sorted(own)
        occupied = {bisect_left(ends, value) for value in column.values}
        if len(occupied) == len(ends) + 1:
            spans[name] = [Condition(column, *pair) for pair in pairwise([None, *ends, None])]
    return spans


def _marks_missing(condition: Condition) -> bool:
    """Whether the mark is all that says it takes a missing value.

    A closed list of categories says so in words, as a mark would let in new categories too.
    """
    tests_values = condition.excluded or (condition.above, condition.up_to) != (None, None)
    return bool(
        condition.accepts_missing
        and condition.accepts_values
        and tests_values
        and condition.only is None
        and not condition.column.missing_rows
    )


def _qualified(words: str, condition: Condition, values: _Values, or_missing: str) -> str:
    """With a mark for new categories, and with what becomes of a missing value in words."""
    if values.takes_new:
        words += MARK
    if condition.accepts_missing:
        return _with_missing(words, values, or_missing)
    mark_would_include_it = values.takes_new and not condition.column.missing_rows
    return f"{words} (not missing)" if mark_would_include_it else words


def _with_missing(words: str, values: _Values, or_missing: str) -> str:
    # After a list of exceptions, a bare "or missing" would read as one more exception.
    return f"{words} (or missing)" if values.negated else f"{words} {or_missing}"
