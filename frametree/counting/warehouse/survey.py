"""Turning the answers to the first two scans into checks, classes and bins."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from frametree.counting import target_checks
from frametree.counting.bins import Bins, as_ticks
from frametree.counting.levels import LOOKED_AT, level_bins, warn_if_misread
from frametree.counting.memory.frame import trained_columns
from frametree.counting.plan import Plan
from frametree.counting.source import Survey, changed_between_scans
from frametree.counting.warehouse.fields import Field
from frametree.counting.warehouse.grouping import Groups
from frametree.counting.warehouse.ramps import Grid, Ramps
from frametree.counting.warehouse.relation import Relation, Router
from frametree.counting.warehouse.slots import Slotting
from frametree.counting.warehouse.survey_queries import (
    KEPT,
    UNUSABLE,
    Extent,
    Question,
    SurveyQueries,
)
from frametree.frames.columns import Kind, Level
from frametree.sql.reading.fetching import as_series

Scan = Callable[[str, str], list[tuple[Any, ...]]]  # Runs a query, given what it is for.


class Surveyor:
    def __init__(self, relation: Relation, plan: Plan, scan: Scan) -> None:
        self._relation, self._plan, self._scan = relation, plan, scan
        self._queries = SurveyQueries(relation, plan)
        self.rows, self._centre = 0, 0.0
        self._extents: dict[Field, Extent] = {}
        if relation.weight:
            target_checks.check_weight_type(relation.weight.column)
        if relation.target:
            target_checks.check_target(relation.target.column, 0, 0, plan)

    def run(self) -> tuple[Survey, Router, list[Slotting]]:
        relation, plan = self._relation, self._plan
        for fields, query in self._queries.extents():
            self._read_extents(fields, self._scan(query, "survey"))
        found = self._count_values()
        weights = self._extents[relation.weight] if relation.weight else Extent(0, 1.0, 1.0)
        outcome, numbers = plan.layout((), weights.least < weights.greatest), {}
        if (target := relation.target) and not plan.numeric:
            values = sorted(_counts(target, found[target, "values"]))
            labels = list(map(bool, values)) if target.column.kind is Kind.BOOLEAN else values
            outcome = replace(
                outcome, classes=target_checks.classes_of(target.column.name, labels, plan)
            )
            numbers = {value: outcome.classes.index(value) for value in values}
        slottings = [self._slotting(field, found) for field in relation.features.values()]
        bins = tuple(slotting.bins for slotting in slottings)
        columns = trained_columns(plan) or relation.columns
        router = Router(relation, outcome, numbers, weights.greatest, columns)
        return Survey(bins, outcome, self._centre), router, slottings

    def _read_extents(self, fields: Sequence[Field], answer: list[tuple[Any, ...]]) -> None:
        relation, plan = self._relation, self._plan
        by_status = {int(row[0]): row for row in answer}
        rows = {status: int(row[1]) for status, row in by_status.items()}
        total, kept = sum(rows.values()), rows.get(KEPT, 0)
        target_checks.check_some_rows(total)
        if relation.weight:
            target_checks.check_weights(
                relation.weight.column.name, rows.get(UNUSABLE, 0), kept, total
            )
        if self.rows not in (0, kept):
            raise changed_between_scans()
        _, _, mean, *figures = (float(figure or 0) for figure in by_status[KEPT])
        self.rows, self._centre = kept, mean
        glimpsed = iter(figures[3 * len(fields) :])
        for at, field in enumerate(fields):
            present, least, greatest = figures[3 * at : 3 * at + 3]
            distinct = int(next(glimpsed)) if self._queries.is_ranged(field) else 0
            extent = self._extents[field] = Extent(kept - int(present), least, greatest, distinct)
            if field is relation.target:
                target_checks.check_target(field.column, extent.missing, kept, plan)
                if plan.numeric:
                    target_checks.check_target_range(field.column.name, least, greatest)

    def _count_values(self) -> dict[Question, Groups]:
        found: dict[Question, Groups] = {}
        for questions, grouping, query in self._queries.values(self._extents):
            total, *groups = grouping.read(self._scan(query, "values"))
            if total.sums.sum() != self.rows:
                raise changed_between_scans()
            found |= dict(zip(questions, groups, strict=True))
        return found

    def _slotting(self, field: Field, found: dict[Question, Groups]) -> Slotting:
        plan, extent = self._plan, self._extents[field]
        column = self._relation.columns[field.column.name]
        if plan.watching or (plan.tree is not None and extent.missing == self.rows):
            return Slotting.of(field, Bins.watching(column))
        column = replace(column, missing_rows=extent.missing)
        if column.name in plan.cuts:
            return Slotting.of(field, Bins.of_cuts(column, plan.cuts[column.name]))
        if (field, "values") in found:
            counts = _counts(field, found[field, "values"])
            if column.categorical:
                values = as_series(list(counts), field.column)
                rows = pl.Series(list(counts.values()), dtype=pl.Int64)
                frame = pl.DataFrame({"value": values, "rows": rows})
                bins = level_bins(column, frame, self.rows, extent.missing, plan)
                if column.kind is Kind.TEXT:
                    warn_if_misread(bins.column, values.head(LOOKED_AT).to_list(), plan)
                return Slotting.of(field, bins, pooled=bins.column.rare_rows > 0)
            if len(counts) <= plan.most_values:
                return Slotting.of(field, Bins.of_values(column, as_ticks(sorted(counts), column)))
        if (field, "cells") not in found:
            raise changed_between_scans()
        cells = found[field, "cells"]
        present = ~np.isnan(cells.values)
        grid, ranges = Grid(extent.least, extent.greatest), plan.ranges(self.rows)
        ramps = Ramps.fitted(grid, cells.values[present], cells.sums[0, present], ranges)
        return Slotting(field, ramps.bins(column), ramps.key(field))


def _counts(field: Field, groups: Groups) -> dict[Level, int]:
    """The rows of each value. An engine may hold one value in several spellings."""
    counts: dict[Level, int] = {}
    for fetched, rows in zip(groups.values.tolist(), groups.sums[0].tolist(), strict=True):
        if (value := field.read(fetched)) is not None:
            counts[value] = counts.get(value, 0) + int(rows)
    return counts
