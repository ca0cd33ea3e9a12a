"""The table's rows, each sent to its region and given the numbers that are added up for it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from frametree.counting.paths import SplitPath, routing_tree
from frametree.counting.role_checks import RoleFacts
from frametree.counting.surveying import TargetReading
from frametree.counting.warehouse.grouping import Grouping, Key
from frametree.counting.warehouse.phrases import double, first_of, nested, select
from frametree.counting.warehouse.relation import Relation
from frametree.counting.warehouse.subsets import holds, placed_rows
from frametree.counting.wild_values import Fences
from frametree.frames.columns import Column
from frametree.sql.dialects import Dialect
from frametree.sql.writing.case import CaseWriter, Options
from frametree.sql.writing.restating import restated
from frametree.targets.sums import Power
from frametree.tree.outputs import Output


@dataclass(frozen=True, eq=False)
class Router:
    """Writes the rows with `region`, `label` and, where the fit has them, the `row_numbers`."""

    relation: Relation
    reading: TargetReading
    tested_columns: Mapping[str, Column]
    facts: RoleFacts = field(default_factory=RoleFacts)

    @property
    def row_numbers(self) -> list[str]:
        layout = self.reading.layout
        has = {
            "weight": layout.weighted,
            "deviation": layout.has_deviations,
            "copies": self.frequency is not None,
        }
        return [name for name, is_there in has.items() if is_there]

    @property
    def frequency(self) -> str | None:
        """Of a routed row."""
        return None if self.relation.frequency is None else "copies"

    @property
    def label(self) -> str:
        """The number of a row's class, or NULL for one that the survey did not see."""
        labels = self.relation.roles.labels
        return "0" if labels is None else labels.place_among(self.reading.layout.classes)

    @property
    def target(self) -> str:
        """A numeric target, pulled in to any fences."""
        roles, fences = self.relation.roles, self.reading.fences
        return roles.rate if fences is None else pulled_in(roles.rate, fences, roles.dialect)

    def routed(self, regions: Sequence[SplitPath], centres: np.ndarray) -> str:
        """A row in none of the regions gets the number after the last."""
        relation, layout = self.relation, self.reading.layout
        engine = relation.engine
        none = len(regions)
        columns = relation.features | relation.routing_only
        held = {name: own.column for name, own in columns.items()}
        tree = restated(routing_tree(regions, self.tested_columns), held)
        aliases = {column.name: columns[column.name].alias for column in tree.columns}
        writer = CaseWriter(tree, engine.dialect, Options(aliases, exact_text=True))

        def by_region(value: Callable[[int], int | float]) -> str:
            return writer.write(Output("", {r: value(min(r, none)) for r in tree.leaves}), 1)

        region = by_region(int)
        rows = relation.kept_rows
        if not (part := regions[0].part).is_everything:
            region = first_of([(holds(part, engine.dialect), region)], str(none))
            label = self.label if layout.classes else None
            rows = placed_rows(relation, label, self.facts, part.seed)
        items = [column.alias for column in relation.features.values()]
        items += [f"{region} AS region", f"{self.label} AS label"]
        if layout.weighted:
            items.append(f"{relation.roles.weight(self.reading.weight_unit)} AS weight")
        if layout.has_deviations:
            centre = by_region([*centres.tolist(), 0.0].__getitem__)
            items.append(f"{self.target} - {centre} AS deviation")
        if relation.frequency is not None:
            items.append(f"{relation.frequency} AS copies")
        return nested(select(items, rows, engine.fence), "routed")

    def term(self, power: Power) -> str:
        """What a routed row adds to the sum of one power."""
        factors = ["weight"] * power[0] + ["deviation"] * power[1]
        return " * ".join([*factors, *filter(None, [self.frequency])])

    def grouping(self, routed: str, keys: Sequence[Key], binned: int) -> Grouping:
        """By region and class, and for the first `binned` regions also by each key."""
        layout = self.reading.layout
        return Grouping(
            self.relation.engine,
            routed,
            keys,
            stratum=f"region * {layout.width} + label",
            frequency=self.frequency,
            terms=[self.term(power) for power in layout.powers[1:]],
            keyed=f"region < {binned}",
        )


def pulled_in(number: str, fences: Fences, dialect: Dialect) -> str:
    low = double(fences.low, dialect)
    high = double(fences.high, dialect)
    return first_of([(f"{number} < {low}", low), (f"{number} > {high}", high)], number)
