"""A scikit-learn tree's nodes, as splits on the raw columns."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from scipy.sparse import issparse

from frametree.errors import ColumnError, ParameterError
from frametree.frames.columns import MOST_VALUES, NUMBERS, Column, Kind, Level, parse_cut
from frametree.frames.tables import Table
from frametree.frames.values import as_categories, describe_cells
from frametree.learning.importing.cuts import SizedFeature
from frametree.learning.importing.features import REFUSED, UNSEEN, Feature, Reading, is_missing
from frametree.targets.summary import Summary
from frametree.tree.model import Node, Stop
from frametree.tree.splits import InSet, IsMissing, Split, Threshold


@dataclass(frozen=True, slots=True)
class _Question:
    """One of scikit-learn's branches."""

    feature: Feature
    threshold: float
    nan_goes_left: bool
    left_is_larger: bool

    def sends_left(self, transformed: float) -> bool:
        if is_missing(transformed):
            return self.nan_goes_left
        if transformed == REFUSED:
            return self.left_is_larger
        return float(np.float32(transformed)) <= self.threshold

    @property
    def missing_go_left(self) -> bool:
        return self.sends_left(self.feature.of_missing())


# A split, and whether its left is scikit-learn's left. With no split, all rows go to that side.
Restated = tuple[Split | None, bool]


class Restater:
    """For a fitted `tree_`, its features, some raw rows, and what the pipeline made of them."""

    def __init__(self, tree: Any, features: Sequence[Feature], table: Table, matrix: Any) -> None:
        self._tree = tree
        self._features = features
        self._table = table
        self._matrix: Any = matrix.tocsc() if issparse(matrix) else np.asarray(matrix)
        self._sized: dict[int, SizedFeature] = {}
        by_column: dict[str, list[Feature]] = {}
        for position in np.unique(tree.feature[tree.children_left >= 0]).tolist():
            by_column.setdefault(features[position].column, []).append(features[position])
        self.columns = {name: self._column(name, own) for name, own in by_column.items()}

    def nodes(self) -> list[Node]:
        """In pre-order. A leaf's rule is one more than scikit-learn's number for it."""
        tree = self._tree
        lefts = tree.children_left.tolist()
        rights = tree.children_right.tolist()
        rows = tree.n_node_samples.tolist()
        variances = tree.impurity.tolist()
        means = tree.value[:, 0].tolist()
        nodes = []
        waiting = [0]
        while waiting:
            at = waiting.pop()
            summary = Summary(rows[at], float(rows[at]), tuple(means[at]), variances[at])
            if lefts[at] < 0:
                nodes.append(Node(summary, rule=at + 1, stop=Stop("imported")))
                continue
            position = int(tree.feature[at])
            question = _Question(
                self._features[position],
                float(tree.threshold[at]),
                nan_goes_left=bool(tree.missing_go_to_left[at]),
                left_is_larger=rows[lefts[at]] > rows[rights[at]],
            )
            split, is_same_way = self._restated(question, position)
            left, right = (lefts[at], rights[at]) if is_same_way else (rights[at], lefts[at])
            if split is not None:
                nodes.append(Node(summary, split))
                waiting.append(right)
            waiting.append(left)
        return nodes

    def _column(self, name: str, features: Sequence[Feature]) -> Column:
        cells = self._table.cells(name)
        column = describe_cells(name, cells)
        readings = {feature.reading for feature in features}
        if column.kind is Kind.BOOLEAN:
            return column
        if column.kind not in {*NUMBERS, Kind.TEXT}:
            raise ColumnError(
                f"Column {name!r} is {column.type_name} here, which scikit-learn's trees do not "
                "take. Pass it as the model had it."
            )
        if Reading.SIZE in readings and column.kind is Kind.TEXT:
            raise ColumnError(
                f"Column {name!r} is text here, and the model read it as a number. Cast it."
            )
        if readings >= {Reading.SIZE, Reading.CATEGORY}:
            raise ParameterError(
                f"The tree tests column {name!r} both as a number and as categories, and rules "
                "can do only one. Give the pipeline a copy of the column under another name."
            )
        held = as_categories(cells).drop_nulls().unique().to_list()
        if Reading.CATEGORY in readings:
            kind = Kind.FLOAT if column.kind is Kind.DECIMAL else column.kind
            levels = _levels(features, set(held), kind)
            return replace(column, kind=kind, scale=0, categorical=True, levels=levels)
        if column.kind is Kind.TEXT or len(held) > MOST_VALUES:
            return column
        values = held if column.kind is Kind.FLOAT else [parse_cut(each, column) for each in held]
        return replace(column, values=tuple(sorted(values)))

    def _restated(self, question: _Question, position: int) -> Restated:
        feature = question.feature
        column = self.columns[feature.column]
        if column.categorical:
            return _by_category(question, column)
        if column.kind is Kind.BOOLEAN:
            return _by_truth(question, column)
        if feature.reading is Reading.PRESENCE or math.isinf(question.threshold):
            # scikit-learn sets the missing values apart by an infinite threshold.
            any_value = math.pi
            restated = _by_presence(question, column, question.sends_left(feature.of(any_value)))
            cut = None
        else:
            cut = self._sized_feature(position).cut(question.threshold)
            restated = Threshold(column.name, cut, question.missing_go_left), True
        for stand_in in feature.stand_ins:
            goes_left = question.sends_left(feature.of(stand_in))
            if cut is None or goes_left != (parse_cut(stand_in, column) <= cut):
                raise ParameterError(
                    f"A SimpleImputer takes {stand_in!r} in column {column.name!r} for a missing "
                    "value, and no threshold can single it out. Make those values missing, and "
                    "fit the pipeline with the default missing_values."
                )
        return restated

    def _sized_feature(self, position: int) -> SizedFeature:
        if position not in self._sized:
            feature = self._features[position]
            column = self.columns[feature.column]
            raw = pl.Series(self._table.cells(column.name))
            if column.kind is Kind.DECIMAL:
                raw = raw.cast(pl.Float64)
            is_real = as_categories(raw).is_not_null().to_numpy()
            for stand_in in feature.stand_ins:
                is_real = is_real & (raw != stand_in).fill_null(False).to_numpy()
            transformed: Any = self._matrix[:, position]
            if issparse(transformed):
                transformed = transformed.toarray().ravel()
            values, first = np.unique(raw.filter(is_real).to_numpy(), return_index=True)
            rounded = transformed[is_real][first].astype(np.float32).astype(float)
            self._sized[position] = SizedFeature(feature, column, values, rounded)
        return self._sized[position]


def _levels(features: Sequence[Feature], held: set[Any], kind: Kind) -> tuple[Level, ...]:
    """The categories that the model knows, less those that only an imputer ever wrote."""
    named = {each for feature in features for each in (*feature.categories, *feature.stand_ins)}
    invented = {fill for feature in features for fill in feature.fills} - held
    known = [category for category in named - invented if not is_missing(category)]
    if any(isinstance(category, str) != (kind is Kind.TEXT) for category in known):
        raise ColumnError(
            f"Column {features[0].column!r} is {kind} here, but the model's categories are such "
            f"as {known[0]!r}. Cast it as the model had it."
        )
    if kind is Kind.INTEGER:
        return tuple(sorted(int(category) for category in known if category == int(category)))
    return tuple(sorted(map(str if kind is Kind.TEXT else float, known)))


def _by_category(question: _Question, column: Column) -> Restated:
    """A split lists one side's categories, so it is the side that new ones do not take."""
    feature = question.feature
    listed_side = not question.sends_left(feature.of(UNSEEN))
    levels = frozenset(
        level for level in column.levels if question.sends_left(feature.of(level)) == listed_side
    )
    if not levels:
        return _by_presence(question, column, values_go_left=not listed_side)
    return InSet(column.name, levels, question.missing_go_left == listed_side), listed_side


def _by_truth(question: _Question, column: Column) -> Restated:
    false_side = question.sends_left(question.feature.of(False))
    if false_side == question.sends_left(question.feature.of(True)):
        return _by_presence(question, column, false_side)
    return Threshold(column.name, 0, question.missing_go_left == false_side), false_side


def _by_presence(question: _Question, column: Column, values_go_left: bool) -> Restated:
    if question.missing_go_left == values_go_left:
        return None, values_go_left
    return IsMissing(column.name), question.missing_go_left
