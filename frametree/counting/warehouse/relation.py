"""The table's rows as subqueries: renamed, given their class and place, and sent to regions."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from frametree.counting.paths import Path, routing_tree
from frametree.counting.plan import Plan
from frametree.counting.subsets import PRIME, RowSubset, scrambling_terms
from frametree.counting.warehouse.engines import Engine
from frametree.counting.warehouse.fields import Field, double
from frametree.counting.warehouse.grouping import Grouping, Key, first_of, nested, select
from frametree.counting.warehouse.restating import restated
from frametree.frames.columns import NUMBERS, Column, Kind, Level
from frametree.sql.reading.schema import Schema
from frametree.sql.writing.case import CaseWriter, Options
from frametree.sql.writing.conditions import as_double
from frametree.sql.writing.literals import literal
from frametree.sql.writing.names import identifier
from frametree.targets.sums import Power, SumLayout
from frametree.tree.outputs import Output


def read_field(x: str, found: Column, wanted: Column, engine: Engine) -> Field:
    """The table's column `found`, for a tree that knows it as `wanted`."""
    selected = f"src.{identifier(found.name, engine.dialect)}"
    both_whole = found.kind is wanted.kind is Kind.INTEGER
    if wanted.categorical and found.kind in NUMBERS and not both_whole:
        # Codes are matched as doubles, as they are in a frame.
        as_codes = Column(wanted.name, Kind.FLOAT, categorical=True)
        return Field(x, as_codes, as_double(selected, engine.dialect), engine)
    if found.zoned and engine.zoned_as_seconds:
        as_seconds = Column(wanted.name, Kind.DECIMAL, found.scale)
        return Field(x, as_seconds, engine.dialect.zoned.operand.format(x=selected), engine)
    held = replace(found, name=wanted.name, categorical=wanted.categorical)
    return Field(x, held, selected, engine)


@dataclass(frozen=True, eq=False)
class Relation:
    """The columns that a plan reads."""

    engine: Engine
    table: str  # With the alias `src`.
    columns: dict[str, Column]  # As they are to be split.
    features: dict[str, Field]  # In order of name.
    routing_only: dict[str, Field]
    target: Field | None
    weight: Field | None

    @classmethod
    def of(cls, table: str, schema: Schema, plan: Plan, engine: Engine) -> "Relation":
        columns, read = {}, {}
        for at, name in enumerate([*sorted(plan.features), *plan.routing_only]):
            trained = None if plan.tree is None else plan.tree.column_named[name]
            found = schema.column(name) if trained is None else schema.read_as(name, trained)
            columns[name] = plan.column(replace(found, name=name))
            read[name] = read_field(f"c{at}", found, columns[name], engine)

        def other(x: str, name: str | None, categorical: bool) -> Field | None:
            if name is None:
                return None
            found = schema.column(name)
            if found.zoned:  # Left as it is, to be refused.
                return Field(x, replace(found, name=name), "NULL", engine)
            return read_field(x, found, replace(found, name=name, categorical=categorical), engine)

        target, weight = other("y", plan.target, not plan.numeric), other("w", plan.weight, False)
        routing_only = {name: read.pop(name) for name in plan.routing_only}
        return cls(engine, table, columns, read, routing_only, target, weight)

    @cached_property
    def fields(self) -> list[Field]:
        """Those that are surveyed."""
        return [*self.features.values(), *filter(None, (self.target, self.weight))]

    @cached_property
    def carried(self) -> list[Field]:
        return [*self.fields, *self.routing_only.values()]

    @cached_property
    def every_row(self) -> str:
        items = [f"{field.selected} AS {field.x}" for field in self.carried]
        return nested(select(items or ["1 AS one"], self.table), "renamed")

    @cached_property
    def rows(self) -> str:
        """Those that count, as the end of a query."""
        return self.every_row + (f"\nWHERE {self.weight.number} > 0" if self.weight else "")


@dataclass(frozen=True, eq=False)
class Router:
    """Writes the rows with the columns `region`, `label`, `weight` and `deviation`."""

    relation: Relation
    outcome: SumLayout
    class_numbers: Mapping[Level, int]  # Of the target's values.
    heaviest: float
    columns: Mapping[str, Column]  # As the splits know them.

    def routed(self, regions: Sequence[Path], centres: np.ndarray) -> str:
        """A row in none of the regions gets the number after the last."""
        relation, engine, none = self.relation, self.relation.engine, len(regions)
        fields = relation.features | relation.routing_only
        held = {name: field.column for name, field in fields.items()}
        tree = restated(routing_tree(regions, self.columns), held)
        names = {column.name: fields[column.name].x for column in tree.columns}
        writer = CaseWriter(tree, engine.dialect, Options(names, exact_text=True))

        def by_region(value: Callable[[int], int | float]) -> str:
            return writer.write(Output("", {r: value(min(r, none)) for r in tree.leaves}), 1)

        region, rows, part = by_region(int), relation.rows, regions[0].part
        if not part.is_everything:
            region = first_of([(self._holds(part), region)], str(none))
            rows = self._placed(part.seed)
        items = [*(field.x for field in relation.features.values()), f"{region} AS region"]
        items.append(f"{self._label} AS label")
        if self.outcome.weighted and relation.weight:
            items.append(f"{relation.weight.number} / {double(self.heaviest, engine)} AS weight")
        if self.outcome.has_deviations and relation.target:
            centre = by_region([*centres.tolist(), 0.0].__getitem__)
            items.append(f"{relation.target.number} - {centre} AS deviation")
        return nested(select(items, rows, engine.fence), "routed")

    def grouping(self, routed: str, keys: Sequence[Key], binned: int) -> Grouping:
        """By region and class, and for the first `binned` regions also by each key."""
        cell = f"region * {self.outcome.width} + label"
        amounts = [amount(power) for power in self.outcome.powers[1:]]
        return Grouping(self.relation.engine, routed, keys, cell, amounts, f"region < {binned}")

    @cached_property
    def _label(self) -> str:
        """NULL for a class that the survey did not see."""
        target, dialect = self.relation.target, self.relation.engine.dialect
        if target is None or self.outcome.has_deviations:
            return "0"
        whole = target.column.kind is Kind.BOOLEAN
        whens = (
            f"WHEN {value if whole else literal(value, target.column, dialect)} THEN {number}"
            for value, number in self.class_numbers.items()
        )
        return f"CASE {target.value} {' '.join(whens)} END"

    def _holds(self, part: RowSubset) -> str:
        spans = [[double(end, self.relation.engine) for end in span] for span in part.spans]
        return " OR ".join(f"(place >= {a} AND place < {b})" for a, b in spans) or "1 = 0"

    def _placed(self, seed: int) -> str:
        """Each row with the place that it would have in a frame."""
        relation, dialect = self.relation, self.relation.engine.dialect
        names = [field.x for field in relation.carried]
        by_class = f"PARTITION BY {self._label}" if self.outcome.classes else ""
        order = ", ".join(
            f"CASE WHEN {field.is_missing} THEN 1 ELSE 0 END, {field.value}"
            for field in relation.fields
        )
        rank = dialect.integer.parse.format(x=f"ROW_NUMBER() OVER ({by_class} ORDER BY {order})")
        factor, offset = scrambling_terms(seed)
        base = f"({rank} % {PRIME} * {factor} + {offset}) % {PRIME} AS base"
        ranked = nested(select([*names, base], relation.rows), "ranked")
        scrambled = f"base * base % {PRIME} * base % {PRIME}"
        turn = as_double(f"ROW_NUMBER() OVER ({by_class} ORDER BY {scrambled})", dialect)
        place = f"({turn} - 0.5) / COUNT(*) OVER ({by_class}) AS place"
        return nested(select([*names, place], ranked), "placed")


def amount(power: Power) -> str:
    """One of the powers that `SumLayout` lists, for a routed row."""
    return " * ".join(["weight"] * power[0] + ["deviation"] * power[1])
