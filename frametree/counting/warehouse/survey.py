"""The two scans that come first: each column's extent, and then its values or its histogram."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Final

import numpy as np
import polars as pl

from frametree.counting import targets
from frametree.counting.bins import Bins, as_ticks
from frametree.counting.frame import trained_columns
from frametree.counting.levels import LOOKED_AT, MOST_LEVELS, level_bins, warn_if_misread
from frametree.counting.outcome import Outcome
from frametree.counting.plan import Plan
from frametree.counting.source import Survey, changed_between_scans
from frametree.counting.warehouse.fields import HUGE, Field, double
from frametree.counting.warehouse.grouping import (
    Grouping,
    Groups,
    Key,
    first_of,
    in_batches,
    nested,
    select,
)
from frametree.counting.warehouse.ramps import Grid, Ramps
from frametree.counting.warehouse.relation import Relation, Router
from frametree.counting.warehouse.slots import Slotting, value_key
from frametree.sql.fetching import as_series
from frametree.tree.columns import Kind, Level

Scan = Callable[[str, str], list[tuple[Any, ...]]]  # Runs a query, given what it is for.
_GLIMPSE: Final = 10_000  # Rows.
_DROPPED, _KEPT, _UNUSABLE = range(3)  # What a row's weight makes it.


@dataclass(frozen=True, slots=True)
class Extent:
    """Of one column. Its least and greatest are plain numbers, and leave out infinities."""

    missing: int
    least: float = 0.0
    greatest: float = 0.0
    glimpsed: int = 0  # Distinct values in the first few rows.

    @property
    def largest(self) -> float:
        return max(-self.least, self.greatest)


class Surveyor:
    def __init__(self, relation: Relation, plan: Plan, scan: Scan) -> None:
        self._relation, self._plan, self._scan = relation, plan, scan
        self.rows, self._centre = 0, 0.0
        self._extents: dict[Field, Extent] = {}
        if relation.weight:
            targets.check_weight_type(relation.weight.column)
        if relation.target:
            targets.check_target(relation.target.column, 0, 0, plan)

    def run(self) -> tuple[Survey, Router, list[Slotting]]:
        relation, plan = self._relation, self._plan
        for fields in self._field_batches():
            self._read_extents(fields, self._scan(self.extents_query(fields), "survey"))
        found = self._count_values()
        weights = self._extents[relation.weight] if relation.weight else Extent(0, 1.0, 1.0)
        outcome, numbers = Outcome(weighted=weights.least < weights.greatest), {}
        if relation.target and plan.numeric:
            outcome = replace(outcome, numeric=True)
        elif target := relation.target:
            values = sorted(_counts(target, found[target, "values"]))
            labels = list(map(bool, values)) if target.column.kind is Kind.BOOLEAN else values
            outcome = replace(outcome, classes=targets.classes_of(target.column.name, labels, plan))
            numbers = {value: outcome.classes.index(value) for value in values}
        slottings = [self._slotting(field, found) for field in relation.features.values()]
        bins = tuple(slotting.bins for slotting in slottings)
        columns = trained_columns(plan) or relation.columns
        router = Router(relation, outcome, numbers, weights.greatest, columns)
        return Survey(bins, outcome, self._centre), router, slottings

    def first_queries(self) -> list[str]:
        """Those that depend on no answer."""
        return [self.extents_query(fields) for fields in self._field_batches()]

    def _field_batches(self) -> Iterator[list[Field]]:
        fields, size = self._relation.fields, 2 * self._relation.engine.most_keys
        return (fields[start : start + size] for start in range(0, max(len(fields), 1), size))

    def _is_ranged(self, field: Field) -> bool:
        """Whether the column's bins depend on how many values it has."""
        name, plan = field.column.name, self._plan
        is_free = self._relation.features.get(name) is field and name not in plan.cuts
        return is_free and not (plan.watching or field.column.categorical)

    def extents_query(self, fields: Sequence[Field]) -> str:
        relation, engine = self._relation, self._relation.engine
        huge, status, mean = double(HUGE, engine), str(_KEPT), "0"
        if weight := relation.weight:
            x = weight.number
            unusable = f"{weight.is_missing} OR {x} < 0 OR {x} > {huge}"
            status = first_of([(unusable, str(_UNUSABLE)), (f"{x} = 0", str(_DROPPED))], status)
        if (target := relation.target) and self._plan.numeric:
            x = target.number
            usable = f"ABS({x}) <= {double(targets.LARGEST_TARGET, engine)}"
            mean = f"AVG({target.if_present(first_of([(usable, x)]))})"
        items = [f"{status if weight else _KEPT} AS status", "COUNT(*) AS n", f"{mean} AS mean"]
        for field in fields:
            ends = ["0", "0"]
            if field.column.kind is not Kind.TEXT:
                # An infinite target is an error, which must be seen.
                x = field.number
                beyond = huge if field is target else "NULL"
                finite = field.if_present(first_of([(f"ABS({x}) > {huge}", beyond)], x))
                ends = [f"MIN({finite})", f"MAX({finite})"]
            present = field.if_present(field.x)
            items.append(
                f"COUNT({present}) AS n_{field.x}, "
                f"{ends[0]} AS min_{field.x}, {ends[1]} AS max_{field.x}"
            )
        whole = select(items, relation.every_row, "\nGROUP BY 1" if weight else "")
        # Counting all distinct values is dear. A glimpse proves most columns to have too many.
        ranged = [field for field in fields if self._is_ranged(field)]
        if not ranged:
            return whole
        first = select([field.x for field in ranged], relation.rows, f"\nLIMIT {_GLIMPSE}")
        distinct = [f"COUNT(DISTINCT {field.value}) AS d_{field.x}" for field in ranged]
        glimpse = nested(select(distinct, nested(first, "first_rows")), "glimpse")
        return f"SELECT * FROM {nested(whole, 'whole')}\nCROSS JOIN {glimpse}"

    def _read_extents(self, fields: Sequence[Field], answer: list[tuple[Any, ...]]) -> None:
        relation, plan = self._relation, self._plan
        by_status = {int(row[0]): row for row in answer}
        rows = {status: int(row[1]) for status, row in by_status.items()}
        total, kept = sum(rows.values()), rows.get(_KEPT, 0)
        targets.check_some_rows(total)
        if relation.weight:
            targets.check_weights(relation.weight.column.name, rows.get(_UNUSABLE, 0), kept, total)
        if self.rows not in (0, kept):
            raise changed_between_scans()
        _, _, mean, *figures = (float(figure or 0) for figure in by_status[_KEPT])
        self.rows, self._centre = kept, mean
        glimpsed = iter(figures[3 * len(fields) :])
        for at, field in enumerate(fields):
            present, least, greatest = figures[3 * at : 3 * at + 3]
            distinct = int(next(glimpsed)) if self._is_ranged(field) else 0
            extent = self._extents[field] = Extent(kept - int(present), least, greatest, distinct)
            if field is relation.target:
                targets.check_target(field.column, extent.missing, kept, plan)
                if plan.numeric:
                    targets.check_target_range(field.column.name, least, greatest)

    def _keys(self) -> Iterator[tuple[tuple[Field, str], Key]]:
        plan = self._plan
        for field in self._relation.fields:
            extent, kind = self._extents[field], field.column.kind
            values = (field, "values"), value_key(field, extent.largest)
            if field.column.categorical and (field is self._relation.target or not plan.watching):
                yield values
            elif self._is_ranged(field):
                if extent.glimpsed <= plan.most_values:
                    yield values
                is_narrow = extent.greatest - extent.least < plan.most_values
                if not (kind in (Kind.INTEGER, Kind.BOOLEAN) and is_narrow and extent.largest < 2**53):
                    yield (field, "cells"), Key(Grid(extent.least, extent.greatest).cell(field))

    def _count_values(self) -> dict[tuple[Field, str], Groups]:
        relation, asked = self._relation, dict(self._keys())
        names, keys, found = list(asked), list(asked.values()), {}
        # One more than can be used shows that there are too many, and one is for NULL.
        most = max(MOST_LEVELS, targets.MAX_CLASSES, self._plan.most_values) + 2
        for some in in_batches(keys, relation.engine) if keys else ():
            grouping = Grouping(relation.engine, relation.rows, keys[some])
            whole = [at for at, (_, what) in enumerate(names[some], 1) if what == "cells"]
            answer = self._scan(_commonest(grouping.query(), most, whole), "values")
            total, *groups = grouping.read(answer)
            if total.sums.sum() != self.rows:
                raise changed_between_scans()
            found |= dict(zip(names[some], groups, strict=True))
        return found

    def _slotting(self, field: Field, found: dict[tuple[Field, str], Groups]) -> Slotting:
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
        return Slotting.of_ramps(field, ramps.bins(column), ramps)


def _commonest(query: str, most: int, whole: Sequence[int]) -> str:
    """Only the `most` largest groups of each key not in `whole`, so identifiers stay behind."""
    answer = ["key_number", "cell", "as_number", "as_text", "row_count"]
    rank = "ROW_NUMBER() OVER (PARTITION BY key_number ORDER BY row_count DESC) AS turn"
    ranked = nested(select([*answer, rank], nested(query, "counted")), "ranked")
    kept = f"\nWHERE turn <= {most} OR key_number IN ({', '.join(map(str, [0, *whole]))})"
    return select(answer, ranked, kept)


def _counts(field: Field, groups: Groups) -> dict[Level, int]:
    """The rows of each value. An engine may hold one value in several spellings."""
    counts: dict[Level, int] = {}
    for fetched, rows in zip(groups.values.tolist(), groups.sums[0].tolist(), strict=True):
        if (value := field.read(fetched)) is not None:
            counts[value] = counts.get(value, 0) + int(rows)
    return counts
