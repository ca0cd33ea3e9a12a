"""The words of release 0.1.0, frozen. Its workbooks did not record their own conditions.

Nothing here may follow a change of today's wording: tests/fixtures holds such workbooks.
"""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Final

from frametree.frames.columns import Column, Cut, Kind, Level, format_cut
from frametree.tree.rules import Condition

_MISREAD: Final = re.compile(
    r'^$|^\s|\s$|\s\s|[,()"]|(^|\s)(and|or)(\s|$)|^(missing|not|any other value)(\s|$)',
    re.IGNORECASE,
)
_JOINS: Final = re.compile(r"\s(and|or)\s")


def spellings(
    conditions: Sequence[Condition], names: Mapping[str, str], units: Mapping[str, str]
) -> list[tuple[str, ...]]:
    """The ways in which each of a rule's conditions may have been written.

    "or missing" was said only if the rows last counted had a missing value, so both ways count.
    """
    ways = []
    for condition in conditions:
        name = names.get(condition.column.name, condition.column.name)
        unit = units.get(condition.column.name, "")
        if len(conditions) == 1:
            frame, or_missing = "{}", "or missing"
        elif _JOINS.search(f"{name} {unit}"):
            frame, or_missing = "({})", "or missing"
        else:
            frame, or_missing = "{}", "(or missing)"
        words = (_condition(condition, name, unit, said) for said in (or_missing, None))
        ways.append(tuple(map(frame.format, words)))
    return ways or [("all rows",)]


def class_text(label: object) -> str:
    text = str(label)
    is_plain = text and text.isprintable() and text == " ".join(text.split())
    return text if is_plain else _quoted(text)


def _condition(condition: Condition, name: str, unit: str, or_missing: str | None) -> str:
    if not condition.accepts_values:
        return f"{name} is missing" if condition.accepts_missing else f"no {name} fits"
    column = condition.column
    says_missing = condition.accepts_missing and or_missing
    if condition.only is not None:
        words = f"{name} is {_either(condition.only, column)}"
    elif condition.excluded:
        others = f"any other value than {_either(condition.excluded, column)}"
        return f"{name} is missing or {others}" if says_missing else f"{name} is {others}"
    elif condition.above is None and condition.up_to is None:
        return f"{name} is not missing"
    elif column.kind is Kind.BOOLEAN:
        words = f"{name} is {'false' if condition.above is None else 'true'}"
    else:
        words = _range(condition, name, unit)
    return f"{words} {or_missing}" if says_missing else words


def _range(condition: Condition, name: str, unit: str) -> str:
    column = condition.column

    def threshold(cut: Cut) -> str:
        text = _number(cut, column)
        if column.kind in (Kind.DATETIME, Kind.TIME):
            text = text.removesuffix(":00")
        return f"{text} {'UTC' if column.zoned else unit}".rstrip()

    lower = "" if condition.above is None else threshold(condition.above)
    if condition.up_to is None:
        return f"{name} > {lower}"
    upper = f"{name} <= {threshold(condition.up_to)}"
    return f"{lower} < {upper}" if lower else upper


def _number(cut: Cut, column: Column) -> str:
    if column.kind in (Kind.FLOAT, Kind.INTEGER):
        return repr(cut).removesuffix(".0")
    return format_cut(cut, column)


def _either(levels: frozenset[Level], column: Column) -> str:
    in_order = sorted(levels, key=column.levels.index) if column.ordered else sorted(levels)
    *first, last = (_category(level, column) for level in in_order)
    return f"{', '.join(first)} or {last}" if first else last


def _category(level: Level, column: Column) -> str:
    if not isinstance(level, str):
        return _number(level, column)
    return level if level.isprintable() and not _MISREAD.search(level) else _quoted(level)


def _quoted(text: str) -> str:
    letters = json.dumps(text, ensure_ascii=False)
    return "".join(each if each.isprintable() else json.dumps(each)[1:-1] for each in letters)
