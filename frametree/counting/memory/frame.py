"""Surveying and binning a table that is in memory."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from frametree.counting import target_checks
from frametree.counting.bins import Bins
from frametree.counting.levels import LOOKED_AT, level_bins, warn_if_misread
from frametree.counting.memory.binned import BinnedRows
from frametree.counting.memory.quantiles import bin_ordered
from frametree.counting.memory.tally import tally
from frametree.counting.plan import Plan
from frametree.counting.source import Survey
from frametree.counting.tallies import Tally, TallyRequest
from frametree.frames.columns import Column
from frametree.frames.tables import Cells, Table
from frametree.frames.values import as_categories, describe_cells, positions_in
from frametree.threads import map_in_threads
from frametree.tree.target import Label


@dataclass(frozen=True)
class FrameSource:
    table: Table

    @property
    def names(self) -> Sequence[str]:
        return self.table.names

    def tally(self, request: TallyRequest) -> Tally:
        return tally(self.table, request)

    def prepare(self, plan: Plan) -> BinnedRows:
        table, weights = self.table, None
        target_checks.check_some_rows(table.height)
        if plan.weight is not None:
            weights = read_weights(table, plan.weight)
            unusable = np.count_nonzero(~(weights >= 0) | np.isinf(weights))
            target_checks.check_weights(
                plan.weight, int(unusable), int(weights.any()), table.height
            )
            if not weights.all():
                table, weights = table.filtered(weights > 0), weights[weights > 0]
            weights = None if weights.min() == weights.max() else weights / weights.max()
        classes, values = _read_target(table, plan)
        outcome = plan.layout(classes, weights is not None)
        bins, slots = _bin_features(table, _with_declared(plan, table))
        centre = float(values.mean()) if outcome.has_deviations else 0.0
        survey = Survey(bins, outcome, centre, table.height)
        return BinnedRows(survey, table, slots, values, weights, trained_columns(plan))


def trained_columns(plan: Plan) -> dict[str, Column] | None:
    return None if plan.tree is None else plan.tree.column_named


def read_weights(table: Table, name: str) -> np.ndarray:
    cells = table.cells(name)
    target_checks.check_weight_type(describe_cells(name, cells))
    return as_floats(cells)


def as_floats(cells: Cells) -> np.ndarray:
    if isinstance(cells, pl.Series):
        return cells.cast(pl.Float64).to_numpy()
    return np.ascontiguousarray(cells, np.float64)


def class_numbers(classes: Sequence[Label], labels: pl.Series) -> np.ndarray:
    if labels.dtype == pl.Boolean:
        labels = labels.cast(pl.UInt8)
    if labels.dtype.is_integer() and tuple(classes) == tuple(range(len(classes))):
        return labels.to_numpy().astype(np.min_scalar_type(len(classes)))
    levels = [int(label) if isinstance(label, bool) else label for label in classes]
    return positions_in(levels, labels)


def _read_target(table: Table, plan: Plan) -> tuple[tuple[Label, ...], np.ndarray]:
    if plan.target is None:
        return (), np.zeros(table.height, np.uint8)
    cells = table.cells(plan.target)
    labels = as_categories(cells)
    target_checks.check_target(
        describe_cells(plan.target, cells), labels.null_count(), len(labels), plan
    )
    if plan.numeric:
        values = as_floats(labels)
        target_checks.check_target_range(plan.target, values.min(), values.max())
        return (), values
    numbers = labels.to_numpy() if labels.dtype.is_integer() and labels.dtype != pl.Int128 else None
    if numbers is not None and 0 <= numbers.min() <= numbers.max() <= target_checks.MAX_CLASSES:
        distinct = np.bincount(numbers.astype(np.intp, copy=False)).nonzero()[0].tolist()
    else:
        distinct = labels.unique().head(target_checks.MAX_CLASSES + 1).to_list()
    classes = target_checks.classes_of(plan.target, distinct, plan)
    return classes, class_numbers(classes, labels)


def _with_declared(plan: Plan, table: Table) -> Plan:
    """Take pandas' word for which columns are categories, and for their order."""
    if plan.tree is not None:
        return plan
    open_to_it = set(plan.features).difference(plan.cuts)
    declared = {name: order for name, order in table.declared().items() if name in open_to_it}
    if not declared:
        return plan
    orders = {name: order for name, order in declared.items() if order is not None}
    return replace(
        plan, categorical=plan.categorical | set(declared), ordered={**orders, **plan.ordered}
    )


def _bin_features(table: Table, plan: Plan) -> tuple[tuple[Bins, ...], np.ndarray]:
    names = sorted(plan.features)
    slots = np.empty((len(names), table.height), np.uint8)
    too_many: dict[int, np.ndarray] = {}
    texts: dict[int, list[str]] = {}

    def bin_one(at: int) -> Bins:
        cells = table.cells(names[at])
        bins, own, texts[at] = _bin_column(names[at], cells, plan)
        if bins.size <= 256:
            slots[at] = own
        else:
            too_many[at] = own
        return bins

    all_bins = tuple(map_in_threads(bin_one, range(len(names)), slots.size))
    for at, bins in enumerate(all_bins):
        if texts[at]:
            warn_if_misread(bins.column, texts[at], plan)
    if too_many:
        slots = slots.astype(np.min_scalar_type(max(bins.size for bins in all_bins) - 1))
        for at, own in too_many.items():
            slots[at] = own
    return all_bins, slots


def _bin_column(name: str, cells: Cells, plan: Plan) -> tuple[Bins, np.ndarray, list[str]]:
    """Its bins, each row's slot, and a few of its values if they are plain text."""
    found = describe_cells(name, cells)
    if plan.tree is not None and as_categories(cells).null_count() == len(cells):
        # An empty column has whatever type its library guessed.
        bins = Bins.watching(plan.tree.column_named[name])
        return bins, np.full(len(cells), bins.size - 1), []
    column = plan.column(found)
    if plan.watching:
        bins = Bins.watching(column)
        return bins, bins.slots(cells), []
    if name in plan.cuts:
        bins = Bins.of_cuts(column, plan.cuts[name])
        slots = bins.slots(cells)
        column = replace(column, missing_rows=int(np.count_nonzero(slots == bins.size - 1)))
        return replace(bins, column=column), slots, []
    if not column.categorical:
        return *bin_ordered(column, cells, plan), []
    series = as_categories(cells)
    counts = series.drop_nulls().value_counts(name="rows")
    bins = level_bins(column, counts, len(series), series.null_count(), plan)
    some = counts["value"].head(LOOKED_AT).to_list() if series.dtype == pl.String else []
    return bins, bins.slots(series), some
