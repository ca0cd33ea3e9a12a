"""Measuring trees in any dialect, by one plain GROUP BY over their exported CASE."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Final

import numpy as np

from frametree.counting.role_checks import RoleFacts
from frametree.counting.tallies import TALLIED_POWERS, Segment, Tally, TallyRequest
from frametree.counting.warehouse.columns import SqlColumn
from frametree.counting.warehouse.engines import fence_for
from frametree.counting.warehouse.phrases import first_of, nested, only_if, select
from frametree.counting.warehouse.restating import case_writer
from frametree.counting.warehouse.roles import RoleColumns
from frametree.frames.columns import Column
from frametree.sql.reading.fetching import as_series
from frametree.sql.reading.schema import Schema
from frametree.sql.writing.case import CaseWriter
from frametree.tree.outputs import Output

# What the column `outcome` holds in place of a class's number. A numeric target has only 0.
_NO_OUTCOME: Final = -1
_NEW_CLASS: Final = -2
# What a watched column's `state` is. Any other value has the state 0.
_MISSING: Final = 1
_UNNAMED: Final = 2


@dataclass(frozen=True, eq=False)
class TallyQuery:
    table: str  # With the alias `src`.
    schema: Schema
    request: TallyRequest

    def sql(self) -> str:
        """An inner SELECT works out each row's keys, and names only the columns that are needed."""
        items = [f"{value} AS {name}" for name, value in (self._keys | self._row_values).items()]
        items += [column.renaming for column in self._roles.columns]
        rows = nested(select(items, self.table, fence_for(self.schema.dialect)), "tallied")
        aggregates = [f"{value} AS {name}" for name, value in self._aggregates.items()]
        return select([*self._keys, *aggregates], rows, f"\nGROUP BY {', '.join(self._keys)}")

    @cached_property
    def _roles(self) -> RoleColumns:
        return RoleColumns.of(self.schema, self.request.roles, self.request.family)

    @cached_property
    def _writers(self) -> list[CaseWriter]:
        return [case_writer(tree, self.schema, alias="src") for tree in self.request.trees]

    def _in_table(self, found: Column, wanted: Column) -> SqlColumn:
        return SqlColumn.of("", found, wanted, self.schema.dialect).in_table

    def _plain(self, name: str) -> SqlColumn:
        found = self.schema.column(name)
        return self._in_table(found, found)

    @cached_property
    def _keys(self) -> dict[str, str]:
        keys = {"outcome": self._outcome()}
        for at, writer in enumerate(self._writers):
            rules = Output("", {rule: rule for rule in writer.tree.leaves})
            keys[f"rule{at}"] = writer.write(rules, 1)
        if self.request.by is not None:
            period = self._plain(self.request.by)
            keys["time_period"] = period.fetchable(period.value)
        return keys

    def _outcome(self) -> str:
        if self._roles.target is None:
            return first_of([("1 = 1", str(_NO_OUTCOME))])  # A bare number would be a position.
        target = self._roles.target.in_table
        classes = self.request.trees[0].target.classes
        known = target.place_among(classes, str(_NEW_CLASS)) if self._roles.labels else "0"
        return first_of([(target.is_missing, str(_NO_OUTCOME))], known)

    @cached_property
    def _centres(self) -> dict[int, float]:
        """Deviations are taken from the first tree's own means, so that sums keep their digits."""
        tree = self.request.trees[0]
        if self._roles.numeric_target is None:
            return dict.fromkeys(tree.leaves, 0.0)
        return {rule: tree.nodes[index].summary.means[0] for rule, index in tree.leaves.items()}

    @cached_property
    def _row_values(self) -> dict[str, str]:
        values = {}
        if self._roles.numeric_target:
            values["centre"] = self._writers[0].write(Output("", {**self._centres}), 1)
        for at, name in enumerate(self.request.totalled):
            amount = self._plain(name)
            values[f"amount{at}"] = amount.if_present(amount.number)
        for at, trained in enumerate(self.request.watched):
            values[f"state{at}"] = self._state(trained)
        return values

    def _state(self, trained: Column) -> str:
        column = self._in_table(self.schema.read_as(trained.name, trained), trained)
        choices = [(column.is_missing, str(_MISSING))]
        if not trained.has_names:
            return first_of(choices, "0")
        if numbers := trained.coded_values:
            choices.append((f"{column.number} IN ({', '.join(map(str, numbers))})", "0"))
        if named := [column.literal(level) for level in trained.levels if column.can_hold(level)]:
            choices.append((f"{column.value} IN ({', '.join(named)})", "0"))
        return first_of(choices, str(_UNNAMED))

    @cached_property
    def _aggregates(self) -> dict[str, str]:
        roles = self._roles

        def total(value: str) -> str:
            return f"SUM({only_if(roles.is_kept, roles.counted(value))})"

        found = dict(roles.aggregates)
        weight = roles.weight()
        deviation = f"({roles.bounded_rate} - centre)" if roles.numeric_target else None
        for a, b in TALLIED_POWERS:
            if deviation or not b:
                factors = [factor for factor in [weight] * a + [deviation] * b if factor]
                found[f"sum_{a}_{b}"] = total(" * ".join(f"({x})" for x in factors) or "1")
        for at in range(len(self.request.totalled)):
            found[f"total{at}"] = total(f"amount{at}")
        for at, column in enumerate(self.request.watched):
            found[f"missing{at}"] = total(only_if(f"state{at} = {_MISSING}", "1"))
            if column.has_names:
                found[f"unnamed{at}"] = total(only_if(f"state{at} = {_UNNAMED}", "1"))
        if roles.labels:
            new_label = only_if(f"outcome = {_NEW_CLASS}", roles.labels.value)
            found["new_label"] = f"MIN({only_if(roles.is_kept, new_label)})"
        return found

    def read(self, answer: Sequence[Sequence[Any]]) -> Tally:
        names = [*self._keys, *self._aggregates]
        facts = RoleFacts()
        segments = []
        for values in answer:
            row = dict(zip(names, values, strict=True))
            own = self._roles.facts(row)
            if own.kept_rows:
                segments.append(self._segment(row))
                own = replace(own, labels=frozenset({segments[-1].label} - {None}))
            facts += own
        if self.request.by is not None:
            column = self._plain(self.request.by)
            ticks = [column.read(segment.period) for segment in segments]
            periods = as_series(ticks, column.column).to_list()
            segments = [replace(s, period=p) for s, p in zip(segments, periods, strict=True)]
        return Tally(facts, segments)

    def _segment(self, row: Mapping[str, Any]) -> Segment:
        def numbers(names: Sequence[str]) -> np.ndarray:
            return np.array([float(row.get(name) or 0) for name in names])

        request = self.request
        outcome = int(row["outcome"])
        label = None
        if self._roles.labels and outcome == _NEW_CLASS:
            example = self._roles.labels.read(row["new_label"])
            label = None if example is None else self._roles.as_label(example)
        elif self._roles.labels and outcome != _NO_OUTCOME:
            label = request.trees[0].target.classes[outcome]
        rules = tuple(int(row[f"rule{at}"]) for at in range(len(request.trees)))
        watched = range(len(request.watched))
        return Segment(
            period=row.get("time_period"),
            rules=rules,
            has_outcome=outcome != _NO_OUTCOME,
            label=label,
            sums=numbers([f"sum_{a}_{b}" for a, b in TALLIED_POWERS]),
            centre=self._centres[rules[0]],
            weight_unit=1.0,
            totals=numbers([f"total{at}" for at in range(len(request.totalled))]),
            missing=numbers([f"missing{at}" for at in watched]),
            unnamed=numbers([f"unnamed{at}" for at in watched]),
        )
