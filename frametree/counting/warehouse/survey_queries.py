"""The two scans that come first: each column's extent, and then its values or its histogram."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Final, Literal

from frametree.counting.levels import MOST_LEVELS
from frametree.counting.plan import Plan
from frametree.counting.target_checks import LARGEST_TARGET, MAX_CLASSES
from frametree.counting.warehouse.fields import HUGE, Field, double
from frametree.counting.warehouse.grouping import (
    Grouping,
    Key,
    first_of,
    in_batches,
    nested,
    select,
)
from frametree.counting.warehouse.ramps import Grid
from frametree.counting.warehouse.relation import Relation
from frametree.counting.warehouse.slots import value_key
from frametree.frames.columns import Kind

Question = tuple[Field, Literal["values", "cells"]]
DROPPED, KEPT, UNUSABLE = range(3)  # What a row's weight makes it.
_GLIMPSE: Final = 10_000  # Rows.


@dataclass(frozen=True, slots=True)
class Extent:
    """Of one column. Its least and greatest are plain numbers, and leave out infinities."""

    missing: int
    least: float = 0.0
    greatest: float = 0.0
    glimpsed: int = 0  # Distinct values in the first few rows.


@dataclass(frozen=True, eq=False)
class SurveyQueries:
    relation: Relation
    plan: Plan

    def is_ranged(self, field: Field) -> bool:
        """Whether the column's bins depend on how many values it has."""
        name, plan = field.column.name, self.plan
        is_free = self.relation.features.get(name) is field and name not in plan.cuts
        return is_free and not (plan.watching or field.column.categorical)

    def extents(self) -> Iterator[tuple[list[Field], str]]:
        """Each query gives a row for each status of weight.

        It holds the status, the rows, the target's mean, each field's present rows, least and
        greatest, and then each ranged field's glimpsed values.
        """
        fields, size = self.relation.fields, self.relation.engine.most_extents
        for start in range(0, max(len(fields), 1), size):
            some = fields[start : start + size]
            items = [f"{self._status} AS status", "COUNT(*) AS n", f"{self._mean} AS mean"]
            tail = "\nGROUP BY 1" if self.relation.weight else ""
            whole = select([*items, *map(self._extent, some)], self.relation.every_row, tail)
            if ranged := [field for field in some if self.is_ranged(field)]:
                whole = (
                    f"SELECT * FROM {nested(whole, 'whole')}\nCROSS JOIN {self._glimpse(ranged)}"
                )
            yield some, whole

    @property
    def _status(self) -> str:
        if (weight := self.relation.weight) is None:
            return str(KEPT)
        x = weight.number
        unusable = f"{weight.is_missing} OR {x} < 0 OR {x} > {double(HUGE, weight.engine)}"
        return first_of([(unusable, str(UNUSABLE)), (f"{x} = 0", str(DROPPED))], str(KEPT))

    @property
    def _mean(self) -> str:
        if (target := self.relation.target) is None or not self.plan.numeric:
            return "0"
        usable = f"ABS({target.number}) <= {double(LARGEST_TARGET, target.engine)}"
        return f"AVG({target.if_present(first_of([(usable, target.number)]))})"

    def _extent(self, field: Field) -> str:
        least = greatest = "0"
        if field.column.kind is not Kind.TEXT:
            x, huge = field.number, double(HUGE, field.engine)
            beyond = huge if field is self.relation.target else "NULL"  # That one is an error.
            finite = field.if_present(first_of([(f"ABS({x}) > {huge}", beyond)], x))
            least, greatest = f"MIN({finite})", f"MAX({finite})"
        present = f"COUNT({field.if_present(field.x)})"
        return f"{present} AS n_{field.x}, {least} AS min_{field.x}, {greatest} AS max_{field.x}"

    def _glimpse(self, fields: Sequence[Field]) -> str:
        """Counting all distinct values is dear, and a few rows prove most columns to have many."""
        first = select([field.x for field in fields], self.relation.rows, f"\nLIMIT {_GLIMPSE}")
        distinct = self.relation.engine.distinct
        counts = [f"{distinct.format(x=field.value)} AS d_{field.x}" for field in fields]
        return nested(select(counts, nested(first, "first_rows")), "glimpse")

    def values(
        self, extents: Mapping[Field, Extent]
    ) -> Iterator[tuple[list[Question], Grouping, str]]:
        """Of a column's values only the commonest come back, so that identifiers stay behind."""
        relation, asked = self.relation, dict(self._keys(extents))
        questions, keys = list(asked), list(asked.values())
        # One more than can be used shows that there are too many, and one is for NULL.
        most = max(MOST_LEVELS, MAX_CLASSES, self.plan.most_values) + 2
        answer = ["key_number", "cell", "as_number", "as_text", "row_count"]
        rank = "ROW_NUMBER() OVER (PARTITION BY key_number ORDER BY row_count DESC) AS turn"
        for some in in_batches(keys, relation.engine) if keys else ():
            grouping = Grouping(relation.engine, relation.rows, keys[some])
            ranked = select([*answer, rank], nested(grouping.query(), "counted"))
            whole = [at for at, (_, what) in enumerate(questions[some], 1) if what == "cells"]
            kept = f"\nWHERE turn <= {most} OR key_number IN ({', '.join(map(str, [0, *whole]))})"
            yield questions[some], grouping, select(answer, nested(ranked, "ranked"), kept)

    def _keys(self, extents: Mapping[Field, Extent]) -> Iterator[tuple[Question, Key]]:
        plan = self.plan
        for field, extent in extents.items():
            by_value = value_key(field, max(-extent.least, extent.greatest))
            if field.column.categorical and (field is self.relation.target or not plan.watching):
                yield (field, "values"), by_value
            elif self.is_ranged(field):
                if extent.glimpsed <= plan.most_values:
                    yield (field, "values"), by_value
                is_whole = field.column.kind is not Kind.FLOAT and by_value.as_text is None
                if not (is_whole and extent.greatest - extent.least < plan.most_values):
                    yield (field, "cells"), Grid(extent.least, extent.greatest).key(field)
