"""The first pass over a stream: checks of the target and weights, and each column's bins."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from frametree.counting import target_checks
from frametree.counting.bins import Bins
from frametree.counting.lazy.batches import Stream
from frametree.counting.lazy.sketches import CategoryCounts, Histogram, MissingCount
from frametree.counting.levels import LOOKED_AT, level_bins, warn_if_misread
from frametree.counting.memory.frame import as_floats
from frametree.counting.plan import Plan
from frametree.counting.source import Survey
from frametree.frames.columns import Column, describe_dtype
from frametree.frames.values import as_categories

Sketch = Histogram | CategoryCounts | MissingCount


def with_weight(batch: pl.DataFrame, plan: Plan) -> pl.DataFrame:
    """The rows that count."""
    return batch if plan.weight is None else batch.filter(as_floats(batch[plan.weight]) > 0)


class Surveyor:
    def __init__(self, plan: Plan, schema: Mapping[str, pl.DataType]) -> None:
        self._plan, self._schema = plan, schema
        self.rows, self.heaviest = 0, 0.0
        self._all_rows, self._unusable, self._lightest = 0, 0, math.inf
        self._labels: set[Any] = set()
        self._missing_targets, self._total, self._largest = 0, 0.0, 0.0
        if plan.weight is not None:
            target_checks.check_weight_type(self._found(plan.weight))
        if plan.target is not None:
            target_checks.check_target(self._found(plan.target), 0, 0, plan)
        self._columns = [self._column(name) for name in sorted(plan.features)]
        self._sketches = {column.name: self._sketch(column) for column in self._columns}

    def _found(self, name: str) -> Column:
        return describe_dtype(name, self._schema[name])

    def _column(self, name: str) -> Column:
        if self._plan.tree is not None and self._schema[name] == pl.Null:
            return self._plan.tree.column_named[name]
        return self._plan.column(self._found(name))

    def _sketch(self, column: Column) -> Sketch:
        if self._plan.watching or column.name in self._plan.cuts:
            return MissingCount()
        return CategoryCounts() if column.categorical else Histogram(self._plan)

    def survey(self, batches: Iterable[pl.DataFrame], stream: Stream) -> Survey:
        plan = self._plan
        for batch in batches:
            self._add(batch)
        target_checks.check_some_rows(self._all_rows)
        if plan.weight is not None:
            target_checks.check_weights(plan.weight, self._unusable, self.rows, self._all_rows)
        weighted = plan.weight is not None and self._lightest < self.heaviest
        outcome = plan.layout((), weighted)
        if plan.target is not None:
            target_checks.check_target(
                self._found(plan.target), self._missing_targets, self.rows, plan
            )
            target_checks.check_target_range(plan.target, 0.0, self._largest)
            classes = (
                () if plan.numeric else target_checks.classes_of(plan.target, self._labels, plan)
            )
            outcome = plan.layout(classes, weighted)
        self._recount(stream)
        return Survey(tuple(map(self._bins, self._columns)), outcome, self._total / self.rows)

    def _add(self, batch: pl.DataFrame) -> None:
        plan = self._plan
        self._all_rows += len(batch)
        if plan.weight is not None:
            weights = as_floats(batch[plan.weight])
            self._unusable += int(np.count_nonzero(~(weights >= 0) | np.isinf(weights)))
            self._lightest = weights.min(initial=self._lightest, where=weights > 0)
            self.heaviest = weights.max(initial=self.heaviest, where=weights > 0)
        batch = with_weight(batch, plan)
        self.rows += len(batch)
        if plan.target is not None:
            self._add_target(as_categories(batch[plan.target]))
        for name, sketch in self._sketches.items():
            sketch.add(batch[name])

    def _add_target(self, labels: pl.Series) -> None:
        self._missing_targets += labels.null_count()
        if self._plan.numeric:
            values = as_floats(labels.drop_nulls())
            self._largest = np.abs(values).max(initial=self._largest)
            with np.errstate(all="ignore"):  # A target that overflows is refused afterwards.
                self._total += float(values.sum())
        elif len(self._labels) <= target_checks.MAX_CLASSES:
            self._labels.update(labels.drop_nulls().unique().head(target_checks.MAX_CLASSES + 1))

    def _recount(self, stream: Stream) -> None:
        """Exact counts of the categories that might be common, in columns that had too many."""
        again = {
            name: CategoryCounts(sketch.counts["value"])
            for name, sketch in self._sketches.items()
            if isinstance(sketch, CategoryCounts) and not sketch.is_exact
        }
        if again:
            for batch in stream.batches([*again, self._plan.weight], "categories", self._all_rows):
                batch = with_weight(batch, self._plan)
                for name, sketch in again.items():
                    sketch.add(batch[name])
            self._sketches |= again

    def _bins(self, column: Column) -> Bins:
        plan, sketch = self._plan, self._sketches[column.name]
        if plan.watching or (plan.tree is not None and sketch.missing == self.rows):
            return Bins.watching(column)
        if isinstance(sketch, Histogram):
            return sketch.bins(column)
        if isinstance(sketch, MissingCount):
            column = replace(column, missing_rows=sketch.missing)
            return Bins.of_cuts(column, plan.cuts[column.name])
        bins = level_bins(column, sketch.counts, self.rows, sketch.missing, plan)
        if self._schema[column.name] == pl.String:
            warn_if_misread(bins.column, sketch.counts["value"].head(LOOKED_AT).to_list(), plan)
        return bins
