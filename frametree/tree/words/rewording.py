"""Checking the words that a user gives, and adding them to a tree's vocabulary."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from frametree.errors import ParameterError, listing, suggestion, warn
from frametree.frames.columns import MOST_VALUES, NUMBERS, Column, Kind, parse_cut
from frametree.targets.summary import Label
from frametree.tree.model import Tree
from frametree.tree.words.phrases import value_text
from frametree.tree.words.vocabulary import ColumnWords, ValueLabel, Vocabulary
from frametree.tree.words.wording import Wording

TextByColumn = Mapping[str, str] | None
LabelsByColumn = Mapping[str, Mapping[Any, str]] | None


def reworded(
    tree: Tree,
    title: str | None = None,
    names: TextByColumn = None,
    units: TextByColumn = None,
    labels: LabelsByColumn = None,
) -> Tree:
    """The tree with these words added to those that it has, or in their place."""
    if all(given is None for given in (title, names, units, labels)):
        # An edit may have brought in a column whose words clash with another's.
        _check_vocabulary(tree)
        return tree
    words = {each.column: each for each in tree.vocabulary.columns}

    def change(column: str, **changes: Any) -> None:
        words[column] = replace(words.get(column, ColumnWords(column)), **changes)

    for column, name in _by_column("names", names, tree.shown_columns).items():
        change(column, name=_text(f"names[{column!r}]", name))
    for column, unit in _by_column("units", units, tree.shown_columns).items():
        change(column, unit=_text(f"units[{column!r}]", unit))
    with_values = [*tree.column_named, tree.target.name]
    for column, given in _by_column("labels", labels, with_values).items():
        by_value = tree.vocabulary.labels.get(column, {}) | _labels(given, column, tree)
        change(column, labels=tuple(ValueLabel(*pair) for pair in by_value.items()))
    title = tree.vocabulary.title if title is None else _text("title", title)
    tree = replace(tree, vocabulary=Vocabulary(title, tuple(words.values())))
    _check_vocabulary(tree)
    return tree


def _check_vocabulary(tree: Tree) -> None:
    """Words must tell apart whatever the rules do."""
    wording = Wording(tree.vocabulary, tree.target.name)
    _check_distinct("names=", ((c.name, wording.name(c)) for c in tree.used_columns))
    for name, labels in tree.vocabulary.labels.items():
        where = f"labels[{name!r}]"
        if name == tree.target.name:
            _check_distinct(where, ((c, wording.class_label(c)) for c in tree.target.classes))
            continue
        column = tree.column_named[name]
        unlabelled = (
            (value, value if isinstance(value, str) else value_text(value, column))
            for value in (*column.levels, *column.values)
            if value not in labels
        )
        _check_distinct(where, [*labels.items(), *unlabelled])


def _check_distinct(where: str, shown: Iterable[tuple[object, str]]) -> None:
    first_with: dict[str, object] = {}
    for value, text in shown:
        first = first_with.setdefault(text, value)
        if first != value:
            raise ParameterError(
                f"{where} would show both {first!r} and {value!r} as {text!r}. "
                "Give each its own words."
            )


def _by_column(parameter: str, given: object, columns: Iterable[str]) -> Mapping[str, Any]:
    if given is None:
        return {}
    if not isinstance(given, Mapping):
        raise ParameterError(f"{parameter}= must be a dict whose keys are names of columns.")
    known = dict.fromkeys(columns)
    for column in given:
        if column not in known:
            raise ParameterError(
                f"{parameter}= has {column!r}, which is not a column of this tree. "
                f"{suggestion(column, known)}"
            )
    return given


def _text(where: str, given: object) -> str:
    if not isinstance(given, str) or not given.strip():
        raise ParameterError(f"{where} is {given!r}. Give it some text.")
    return str(given)


def _labels(given: object, name: str, tree: Tree) -> dict[Label, str]:
    if not isinstance(given, Mapping):
        raise ParameterError(
            f"labels[{name!r}] must be a dict from value to text, such as {{1: 'yes', 0: 'no'}}."
        )
    texts = {
        value.item() if isinstance(value, np.generic) else value: _text(
            f"labels[{name!r}][{value!r}]", text
        )
        for value, text in given.items()
    }
    if name == tree.target.name:
        if not tree.target.classes:
            raise ParameterError(f"{name!r} has no classes to label. Give it names= or units=.")
        return {tree.target.classes[tree.target.index(v)]: text for v, text in texts.items()}
    column = tree.column_named[name]
    labels = {_held_as(value, column): text for value, text in texts.items()}
    if column in tree.used_columns and column.kind is not Kind.BOOLEAN:
        _warn_if_never_shown(labels, column)
    return labels


def _held_as(value: Any, column: Column) -> Label:
    """A value in the form that the tree's splits use."""
    if column.kind is Kind.TEXT and isinstance(value, str):
        return value
    if isinstance(value, Real) and (column.kind in NUMBERS or column.kind is Kind.BOOLEAN):
        return parse_cut(value, column)
    raise ParameterError(
        f"labels[{column.name!r}] has the key {value!r}, but the column is {column.type_name}. "
        "Labels name the values of text, numbers and booleans, each given in its own type."
    )


def _warn_if_never_shown(labels: Mapping[Label, str], column: Column) -> None:
    known = (*column.levels, *column.values)
    if not known:
        warn(
            f"labels[{column.name!r}] will not be shown, as the rules test that column by size and "
            f"do not know it to have {MOST_VALUES} values or fewer. If it holds codes, list it in "
            "categorical_features."
        )
    elif labels and labels.keys().isdisjoint(known):
        warn(f"labels[{column.name!r}] names none of that column's values: {listing(known)}.")
