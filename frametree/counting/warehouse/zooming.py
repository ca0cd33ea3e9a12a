"""The query that looks inside bins, for regions that each ask about one column."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from frametree.counting.bins import as_ticks
from frametree.counting.details import NUDGE, step_of
from frametree.counting.outcome import Outcome
from frametree.counting.warehouse.engines import Engine
from frametree.counting.warehouse.fields import HUGE, double
from frametree.counting.warehouse.grouping import first_of, nested, select
from frametree.counting.warehouse.relation import amount
from frametree.counting.warehouse.slots import Slotting, value_key


@dataclass(frozen=True, slots=True, eq=False)
class Look:
    """The windows of one region in one column."""

    region: int
    column: int
    slotting: Slotting
    windows: Mapping[int, int]  # Each window's number within its column, by slot.


@dataclass(frozen=True, eq=False)
class Zoom:
    """The regions of the query are numbered as `looks` are."""

    engine: Engine
    outcome: Outcome
    looks: Sequence[Look]
    exact: bool

    @property
    def _stride(self) -> int:
        return max(look.slotting.bins.size for look in self.looks)

    @property
    def _regions(self) -> dict[Slotting, str]:
        """The test for the regions that ask about each column."""
        numbers: dict[Slotting, list[str]] = {}
        for at, look in enumerate(self.looks):
            numbers.setdefault(look.slotting, []).append(str(at))
        return {slotting: f"region IN ({', '.join(own)})" for slotting, own in numbers.items()}

    def query(self, routed: str) -> str:
        """Rows outside the windows make one group, so that all the rows are counted."""
        engine, outcome, regions = self.engine, self.outcome, self._regions
        steps = {
            at * self._stride + slot: step_of(look.slotting.bins, slot)
            for at, look in enumerate(self.looks)
            for slot in look.windows
        }
        slot = first_of([(test, slotting.key.sql) for slotting, test in regions.items()])
        carried = ["region", "label", *["weight"] * outcome.weighted]
        carried += ["deviation"] * outcome.numeric + [slotting.field.x for slotting in regions]
        cell = f"region * {self._stride} + {slot} AS cell"
        slotted = nested(select([*carried, cell], routed, engine.fence), "slotted")
        inside = f"cell IN ({', '.join(map(str, steps))})"
        marked = f"{first_of([(inside, 'cell')], '-1')} AS pane"
        marked = nested(select([*carried, marked], slotted, engine.fence), "marked")

        side = "CASE WHEN deviation > 0 THEN 1 ELSE 0 END" if outcome.numeric else "label"
        items, keys = ["pane", f"{side} AS side"], ["pane", "side"]
        lanes: dict[bool, list[tuple[str, Slotting]]] = {False: [], True: []}
        for slotting, test in regions.items():
            field = slotting.field
            items.append(f"{first_of([(f'pane >= 0 AND {test}', field.value)])} AS v_{field.x}")
            lanes[self._is_text(slotting)].append((f"v_{field.x}", slotting))
            keys += [f"v_{field.x}"] * self.exact
        if not self.exact:
            items.append(f"{self._step(steps)} AS step")
            keys.append("step")
        powers = outcome.bin_powers[1:]
        items += [f"{amount(power)} AS a{at}" for at, power in enumerate(powers)]
        answer = ["pane", "side"]
        for end in ("MIN", "MAX"):
            numbers = [f"{end}({x})" for x, _ in lanes[False]]
            texts = [slotting.field.as_text(f"{end}({x})") for x, slotting in lanes[True]]
            answer += [
                f"COALESCE({', '.join([*lane, 'NULL', 'NULL'])})" for lane in (numbers, texts)
            ]
        answer += ["COUNT(*)", *(f"SUM(a{at})" for at in range(len(powers)))]
        answer = [*answer[:2], *(f"{x} AS r{at}" for at, x in enumerate(answer[2:]))]
        inner = nested(select(items, marked, engine.fence), "stepped")
        return select(answer, inner, f"\nGROUP BY {', '.join(keys)}")

    @staticmethod
    def _is_text(slotting: Slotting) -> bool:
        return value_key(slotting.field, HUGE).as_text is not None

    def _step(self, steps: Mapping[int, float]) -> str:
        """Which step of its window a row is in."""
        engine, panes = self.engine, dict[float, list[str]]()
        for pane, step in steps.items():
            panes.setdefault(step, []).append(str(pane))
        width = first_of(
            [(f"pane IN ({', '.join(own)})", double(step, engine)) for step, own in panes.items()]
        )
        number = first_of([(test, own.field.number) for own, test in self._regions.items()])
        return first_of([("pane >= 0", f"CEIL({number} / {width} - {double(NUDGE, engine)})")])

    def read(self, answer: Sequence[Sequence[Any]]) -> tuple[int, dict[int, list[np.ndarray]]]:
        """The rows in all, and by column what `joined_groups` takes."""
        found: dict[int, list[tuple[Any, ...]]] = {}
        stride, texts = self._stride, [self._is_text(look.slotting) for look in self.looks]
        for pane, side, *rest in answer:
            if (pane := int(pane)) >= 0 and side is not None:
                at, slot = divmod(pane, stride)
                look = self.looks[at]
                low, high = map(look.slotting.field.read, rest[texts[at] : 4 : 2])
                label = 0 if self.outcome.numeric else int(side)
                group = look.windows[slot], label, low, high, *rest[4:]
                found.setdefault(look.column, []).append(group)
        columns = {look.column: look.slotting.bins.column for look in self.looks}
        arrays = {}
        for column, groups in found.items():
            windows, labels, lows, highs, *sums = zip(*groups, strict=True)
            ends = [as_ticks(end, columns[column]) for end in (lows, highs)]
            arrays[column] = [np.array(windows), np.array(labels), *ends, np.array(sums, float)]
        return sum(int(row[6]) for row in answer if row[1] is not None), arrays
