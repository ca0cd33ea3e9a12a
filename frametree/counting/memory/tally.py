"""Tallying rows that are in memory: a frame, or one batch of a stream."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Final

import numpy as np
import polars as pl

from frametree.counting.memory.roles import KeptRows, as_floats, class_numbers, kept_rows, times
from frametree.counting.role_checks import LARGEST_TARGET
from frametree.counting.tallies import (
    TALLIED_POWERS,
    Segment,
    Tally,
    TallyRequest,
    check_few_periods,
)
from frametree.frames.tables import Cells, Table
from frametree.frames.values import as_categories, describe_cells
from frametree.tree.model import Tree
from frametree.tree.routing.rows import leaf_values
from frametree.tree.routing.sides import Values

# With more combinations of keys than this for each row, sorting beats a table of them all.
_MOST_COMBINATIONS_A_ROW: Final = 4


@dataclass(frozen=True, slots=True, eq=False)
class _Key:
    """Something that rows are grouped by: its values, and each row's place among them."""

    values: Sequence[Any]
    places: np.ndarray


def tally(table: Table, request: TallyRequest) -> Tally:
    kept = kept_rows(table, request.roles, request.family)
    if not kept.facts.rows or max(-kept.facts.least, kept.facts.greatest) > LARGEST_TARGET:
        return Tally(kept.facts, [])  # The facts alone will refuse such a target.
    table = kept.table
    keys = [_outcome_key(kept), *(_rule_key(tree, table) for tree in request.trees)]
    if request.by is not None:
        keys.append(_period_key(request.by, table.cells(request.by)))
    segment_of_row, key_values = _segments(keys)
    counter = _Counter(segment_of_row, len(key_values), kept.frequencies)

    weight_unit = kept.facts.heaviest or 1.0
    sums, centres = counter.powers(kept.targets, kept.weights(weight_unit))
    totals = np.zeros((counter.size, len(request.totalled)))
    for at, name in enumerate(request.totalled):
        values = as_floats(table.cells(name))
        totals[:, at] = counter.total(np.where(np.isnan(values), 0.0, values))
    missing = np.zeros((counter.size, len(request.watched)))
    unnamed = np.zeros_like(missing)
    for at, column in enumerate(request.watched):
        read = Values.read(table.cells(column.name), column, column.levels)
        is_missing = read.is_missing(slice(None))
        missing[:, at] = counter.rows_where(is_missing)
        if column.categorical:
            unnamed[:, at] = counter.rows_where(read.array == len(column.levels))
        elif named := column.coded_values:
            is_named = [read.array == value * 10**read.found.scale for value in named]
            unnamed[:, at] = counter.rows_where(~np.any([is_missing, *is_named], axis=0))

    segments = []
    for at, ((has_outcome, label), *rules) in enumerate(key_values):
        period = None if request.by is None else rules.pop()
        segment = Segment(
            period=period,
            rules=tuple(rules),
            has_outcome=has_outcome,
            label=label,
            sums=sums[at],
            centre=float(centres[at]),
            weight_unit=weight_unit,
            totals=totals[at],
            missing=missing[at],
            unnamed=unnamed[at],
        )
        segments.append(segment)
    return Tally(kept.facts, segments)


def _outcome_key(kept: KeptRows) -> _Key:
    """Its values are pairs: whether there is an outcome, and the class."""
    unknown = (False, None)
    if kept.labels is not None:
        labels = sorted(kept.facts.labels)
        values = [*((True, label) for label in labels), unknown, unknown]
        return _Key(values, class_numbers(labels, kept.labels))
    if kept.targets is not None:
        return _Key([(True, None), unknown], np.isnan(kept.targets))
    return _Key([unknown], np.zeros(kept.table.height, np.uint8))


def _rule_key(tree: Tree, table: Table) -> _Key:
    nodes = np.arange(len(tree.nodes), dtype=np.min_scalar_type(len(tree.nodes)))
    return _Key([node.rule for node in tree.nodes], leaf_values(tree, table, nodes))


def _period_key(name: str, cells: Cells) -> _Key:
    describe_cells(name, cells)  # It refuses lists and the like.
    periods = as_categories(cells)
    if periods.dtype in (pl.Categorical, pl.Enum, pl.Null):
        periods = periods.cast(pl.String)
    values = periods.drop_nulls().unique()
    check_few_periods(name, len(values))
    values = values.sort()
    if periods.dtype == pl.String:  # Three times as quick as a search.
        places = periods.cast(pl.Enum(values)).to_physical().cast(pl.UInt32).fill_null(len(values))
    else:
        places = values.search_sorted(periods).scatter(periods.is_null().arg_true(), len(values))
    return _Key([*values.to_list(), None], places.to_numpy())


def _segments(keys: Sequence[_Key]) -> tuple[np.ndarray, list[tuple[Any, ...]]]:
    """Each row's segment, and each segment's value of every key."""
    sizes = [len(key.values) for key in keys]
    combined = keys[0].places.astype(np.intp)
    for key, size in zip(keys[1:], sizes[1:], strict=True):
        combined *= size
        combined += key.places
    if np.prod(sizes) > _MOST_COMBINATIONS_A_ROW * len(combined):
        used, segment_of_row = np.unique(combined, return_inverse=True)
    else:
        is_used = np.bincount(combined) > 0
        used = is_used.nonzero()[0]
        segment_of_row = (is_used.cumsum() - 1).take(combined)
    values = [
        [key.values[place] for place in places.tolist()]
        for key, places in zip(keys, np.unravel_index(used, sizes), strict=True)
    ]
    return segment_of_row, list(zip(*values, strict=True))


@dataclass(frozen=True, eq=False)
class _Counter:
    """Adds values up by segment, each as often as its row's frequency says."""

    segment_of_row: np.ndarray
    size: int
    frequencies: np.ndarray | None

    def total(self, values: np.ndarray | None) -> np.ndarray:
        """None stands for a one in every row."""
        counted = self.frequencies if values is None else times(values, self.frequencies)
        return np.bincount(self.segment_of_row, counted, self.size)

    def only(self, rows: np.ndarray) -> "_Counter":
        frequencies = None if self.frequencies is None else self.frequencies[rows]
        return _Counter(self.segment_of_row[rows], self.size, frequencies)

    def rows_where(self, is_so: np.ndarray) -> np.ndarray:
        return self.only(is_so.nonzero()[0]).total(None)

    def powers(
        self, targets: np.ndarray | None, weights: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The sums by [segment, power], and each segment's centre."""
        counter = self
        # Floats are added in sorted order, so that not even a last digit depends on row order.
        if floats := [values for values in (weights, targets) if values is not None]:
            order = floats[0].argsort() if len(floats) == 1 else np.lexsort(floats)
            counter = self.only(order)
            targets = None if targets is None else np.nan_to_num(targets[order], copy=False)
            weights = None if weights is None else weights[order]
        rows = counter.total(None)
        sums = {(0, 0): rows, (1, 0): rows, (2, 0): rows}
        if weights is not None:
            sums[1, 0] = counter.total(weights)
            sums[2, 0] = counter.total(weights * weights)
        centres = np.zeros(self.size)
        if targets is not None:
            centres = counter.total(targets) / rows
            deviations = targets - centres[counter.segment_of_row]
            weighted = deviations if weights is None else deviations * weights
            sums[1, 1] = counter.total(weighted)
            sums[1, 2] = counter.total(weighted * deviations)
        nothing = np.zeros(self.size)
        return np.column_stack([sums.get(power, nothing) for power in TALLIED_POWERS]), centres
