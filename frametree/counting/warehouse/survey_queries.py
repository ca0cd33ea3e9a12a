"""The scans that come first: each column's extent, and then its values or its histogram."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Final, Literal

from frametree.counting.categories import MOST_LEVELS
from frametree.counting.plan import Plan
from frametree.counting.role_checks import MAX_CLASSES
from frametree.counting.surveying import is_binned_by_size, may_number_rows
from frametree.counting.warehouse.codes import value_key
from frametree.counting.warehouse.columns import SqlColumn
from frametree.counting.warehouse.grouping import ANSWER_COLUMNS, Grouping, Key, in_batches
from frametree.counting.warehouse.phrases import HUGE, double, first_of, nested, only_if, select
from frametree.counting.warehouse.quantiles import LogGrid
from frametree.counting.warehouse.relation import Relation
from frametree.frames.columns import Kind

Question = tuple[SqlColumn, Literal["values", "buckets", "groups"]]
_GLIMPSE: Final = 10_000  # Rows. Nearly every column with many values shows it in these.


@dataclass(frozen=True, slots=True)
class Extent:
    """Of one column. Its least and greatest are plain numbers, and leave out infinities."""

    missing: int
    least: float = 0.0
    greatest: float = 0.0
    glimpsed: int = 0  # Distinct values in the first few rows.
    distinct: int = 0  # In all the rows, but only for a column that may number them.

    @classmethod
    def of(cls, column: SqlColumn, answer: Mapping[str, Any]) -> "Extent":
        def number(figure: str) -> float:
            return float(answer.get(f"{figure}_{column.alias}") or 0)

        return cls(
            missing=int(number("missing")),
            least=number("min"),
            greatest=number("max"),
            glimpsed=int(number("glimpsed")),
            distinct=int(number("distinct")),
        )


@dataclass(frozen=True, eq=False)
class ExtentsQuery:
    columns: Sequence[SqlColumn]
    names: Sequence[str]  # Of the figures in the one row that it gives.
    sql: str


@dataclass(frozen=True, eq=False)
class ValuesQuery:
    questions: Sequence[Question]
    grouping: Grouping  # It reads the answer.
    sql: str


@dataclass(frozen=True, eq=False)
class SurveyQueries:
    relation: Relation
    plan: Plan

    @property
    def surveyed(self) -> list[SqlColumn]:
        """The features, and a target that has classes."""
        return [*self.relation.features.values(), *filter(None, [self.relation.roles.labels])]

    def is_binned_by_size(self, column: SqlColumn) -> bool:
        return is_binned_by_size(column.column, self.plan)

    def extents(self) -> Iterator[ExtentsQuery]:
        """Each also gives the facts of the roles."""
        surveyed = self.surveyed
        size = self.relation.engine.most_extents
        for start in range(0, max(len(surveyed), 1), size):
            columns = surveyed[start : start + size]
            figures = self.relation.roles.aggregates | self._target_sums()
            for column in columns:
                figures |= self._extent(column)
            sql = select(_named(figures), self.relation.every_row)
            if glimpsed := self._glimpsed(columns):
                figures |= glimpsed
                first_rows = select(["*"], self.relation.kept_rows, f"\nLIMIT {_GLIMPSE}")
                glimpse = select(_named(glimpsed), nested(first_rows, "first_rows"))
                sql = (
                    f"SELECT * FROM {nested(sql, 'whole')}\nCROSS JOIN {nested(glimpse, 'glimpse')}"
                )
            yield ExtentsQuery(columns, list(figures), sql)

    def _kept(self, value: str) -> str:
        return only_if(self.relation.roles.is_kept, value)

    def _total(self, value: str) -> str:
        return f"SUM({self._kept(self.relation.roles.counted(value))})"

    def _target_sums(self) -> dict[str, str]:
        roles = self.relation.roles
        if roles.numeric_target is None:
            return {}
        exposure = roles.usable_exposure
        target = roles.bounded_rate if exposure is None else f"{roles.bounded_rate} * {exposure}"
        sums = {"target_total": self._total(target)}
        if exposure is not None:
            sums["exposure_total"] = self._total(exposure)
        if self.plan.tames_wild_values:
            sums["target_squares"] = self._total(f"{target} * {target}")
        return sums

    def _extent(self, column: SqlColumn) -> dict[str, str]:
        figures = {"missing": self._total(only_if(column.is_missing, "1"))}
        if column.column.kind is not Kind.TEXT:
            is_huge = f"ABS({column.number}) > {double(HUGE, column.dialect)}"
            finite = self._kept(column.if_present(first_of([(is_huge, "NULL")], column.number)))
            figures["min"] = f"MIN({finite})"
            figures["max"] = f"MAX({finite})"
        split_as = self.relation.columns.get(column.column.name)
        if split_as is not None and may_number_rows(split_as, self.plan):
            figures["distinct"] = f"COUNT(DISTINCT {self._kept(column.value)})"
        return {f"{figure}_{column.alias}": sql for figure, sql in figures.items()}

    def _glimpsed(self, columns: Sequence[SqlColumn]) -> dict[str, str]:
        """Counting all distinct values is dear, and a few rows prove most columns to have many."""
        return {
            f"glimpsed_{column.alias}": self.relation.engine.distinct.format(x=column.value)
            for column in columns
            if self.is_binned_by_size(column)
        }

    def values(self, extents: Mapping[SqlColumn, Extent]) -> Iterator[ValuesQuery]:
        relation = self.relation
        asked = dict(self._keys(extents))
        questions = list(asked)
        keys = list(asked.values())
        for some in in_batches(keys, relation.engine) if keys else ():
            grouping = Grouping(
                relation.engine, relation.kept_rows, keys[some], frequency=relation.frequency
            )
            uncut = [at for at, (_, what) in enumerate(questions[some], 1) if what == "buckets"]
            yield ValuesQuery(questions[some], grouping, self._commonest(grouping.query(), uncut))

    def groups(self, extents: Mapping[SqlColumn, Extent]) -> Iterator[ValuesQuery]:
        """In place of a stratum, each category comes with the number of groups that hold it."""
        relation = self.relation
        columns = [column for column in relation.features.values() if column.column.categorical]
        if relation.roles.groups is None or not columns:
            return
        keys = [_by_value(column, extents[column]) for column in columns]
        for some in in_batches(keys, relation.engine):
            group = relation.roles.groups.value
            grouping = Grouping(
                relation.engine, relation.kept_rows, keys[some], group, relation.frequency
            )
            by_value = "key_number, as_number, as_text"
            counted = select(
                [by_value, "COUNT(*) AS group_count", "SUM(row_count) AS all_rows"],
                nested(grouping.query(), "by_group"),
                f"\nGROUP BY {by_value}",
            )
            renamed = select(
                [by_value, "group_count AS stratum", "all_rows AS row_count"],
                nested(counted, "by_value"),
            )
            questions: list[Question] = [(column, "groups") for column in columns[some]]
            yield ValuesQuery(questions, grouping, self._commonest(renamed, []))

    def _commonest(self, query: str, uncut_keys: Sequence[int]) -> str:
        """Of a column's values only the commonest come back, so that identifiers stay behind."""
        # One more than can be used shows that there are too many, and one is for NULL.
        most = max(MOST_LEVELS, MAX_CLASSES, self.plan.most_values) + 2
        turn = "ROW_NUMBER() OVER (PARTITION BY key_number ORDER BY row_count DESC) AS turn"
        ranked = select([*ANSWER_COLUMNS, turn], nested(query, "counted"))
        uncut = ", ".join(map(str, [0, *uncut_keys]))
        wanted = f"\nWHERE turn <= {most} OR key_number IN ({uncut})"
        return select(ANSWER_COLUMNS, nested(ranked, "ranked"), wanted)

    def _keys(self, extents: Mapping[SqlColumn, Extent]) -> Iterator[tuple[Question, Key]]:
        most_values = self.plan.most_values
        for column, extent in extents.items():
            by_value = _by_value(column, extent)
            if column.column.categorical:
                yield (column, "values"), by_value
            elif self.is_binned_by_size(column):
                if extent.glimpsed <= most_values:
                    yield (column, "values"), by_value
                is_whole = column.column.kind is not Kind.FLOAT and by_value.as_text is None
                if not (is_whole and extent.greatest - extent.least < most_values):
                    yield (column, "buckets"), LogGrid(extent.least, extent.greatest).key(column)

    def extremes(self, count: int) -> str:
        """The least and the greatest few targets, each with its end (-1 or 1) and its frequency."""
        relation = self.relation
        ends = []
        for end, direction in ((-1, "ASC"), (1, "DESC")):
            items = [f"{end} AS which_end", f"{relation.roles.rate} AS target_value"]
            items.append(f"{relation.frequency or 1} AS copies")
            tail = f"\nORDER BY target_value {direction} LIMIT {count}"
            ends.append(select(["*"], nested(select(items, relation.kept_rows, tail), "one_end")))
        return "\nUNION ALL ".join(ends)


def _by_value(column: SqlColumn, extent: Extent) -> Key:
    return value_key(column, max(-extent.least, extent.greatest))


def _named(figures: Mapping[str, str]) -> list[str]:
    return [f"{sql} AS {name}" for name, sql in figures.items()]
