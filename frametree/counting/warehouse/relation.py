"""The columns that a plan reads, under names of our own."""

from dataclasses import dataclass, replace
from functools import cached_property

from frametree.counting.plan import Plan
from frametree.counting.warehouse.columns import SqlColumn
from frametree.counting.warehouse.engines import Engine
from frametree.counting.warehouse.phrases import nested, select
from frametree.counting.warehouse.roles import RoleColumns
from frametree.frames.columns import Column, Kind
from frametree.sql.reading.schema import Schema


@dataclass(frozen=True, eq=False)
class Relation:
    engine: Engine
    table: str  # With the alias `src`.
    columns: dict[str, Column]  # As they are to be split.
    features: dict[str, SqlColumn]  # In order of name.
    routing_only: dict[str, SqlColumn]
    roles: RoleColumns

    @classmethod
    def of(cls, table: str, schema: Schema, plan: Plan, engine: Engine) -> "Relation":
        columns = {}
        read = {}
        for at, name in enumerate([*sorted(plan.features), *plan.routing_only]):
            trained = plan.trained(name)
            found = schema.column(name) if trained is None else schema.read_as(name, trained)
            columns[name] = plan.column(replace(found, name=name))
            read[name] = SqlColumn.of(f"c{at}", found, columns[name], engine.dialect)
            if found.zoned and engine.zoned_as_seconds:
                read[name] = _as_seconds(read[name])
        routing_only = {name: read.pop(name) for name in plan.routing_only}
        roles = RoleColumns.of(schema, plan.roles, plan.family)
        return cls(engine, table, columns, read, routing_only, roles)

    @cached_property
    def carried(self) -> list[SqlColumn]:
        return [*self.features.values(), *self.roles.columns, *self.routing_only.values()]

    @cached_property
    def every_row(self) -> str:
        return nested(select([column.renaming for column in self.carried], self.table), "renamed")

    @cached_property
    def kept_rows(self) -> str:
        """As the end of a query."""
        is_kept = self.roles.is_kept
        return self.every_row if is_kept is None else f"{self.every_row}\nWHERE {is_kept}"

    @property
    def frequency(self) -> str | None:
        return None if self.roles.frequency is None else self.roles.frequency.number


def _as_seconds(moment: SqlColumn) -> SqlColumn:
    seconds = Column(moment.column.name, Kind.DECIMAL, moment.column.scale)
    selected = moment.dialect.zoned.operand.format(x=moment.selected)
    return replace(moment, column=seconds, selected=selected)
