"""The query that looks inside bins, for regions that each ask about one column."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Final

import numpy as np

from frametree.counting.bins import as_ticks
from frametree.counting.details import NUDGE, step_of
from frametree.counting.warehouse.engines import Engine
from frametree.counting.warehouse.fields import HUGE, Field, double
from frametree.counting.warehouse.grouping import first_of, nested, select
from frametree.counting.warehouse.relation import amount
from frametree.counting.warehouse.slots import Slotting, value_key
from frametree.targets.sums import SumLayout

_STEPS: Final = 64  # At least, in a window. Each comes back as a row for each class.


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
    outcome: SumLayout
    looks: Sequence[Look]
    exact: bool

    @cached_property
    def _stride(self) -> int:
        return max(look.slotting.bins.size for look in self.looks)

    @cached_property
    def _regions(self) -> dict[Slotting, str]:
        """The test for the regions that ask about each column."""
        numbers: dict[Slotting, list[str]] = {}
        for at, look in enumerate(self.looks):
            numbers.setdefault(look.slotting, []).append(str(at))
        return {slotting: f"region IN ({', '.join(own)})" for slotting, own in numbers.items()}

    @cached_property
    def _steps(self) -> dict[int, float]:
        """The width of the steps in each window. A window's *pane* packs its region and slot."""
        return {
            at * self._stride + slot: step_of(look.slotting.bins, slot, _STEPS)
            for at, look in enumerate(self.looks)
            for slot in look.windows
        }

    def query(self, routed: str) -> str:
        """Each group's pane, side, least and greatest (as a number and as text), rows and sums."""
        fields = [slotting.field for slotting in self._regions]
        side = (
            "CASE WHEN deviation > 0 THEN 1 ELSE 0 END" if self.outcome.has_deviations else "label"
        )
        items = ["pane", f"{side} AS side"]
        for field, test in zip(fields, self._regions.values(), strict=True):
            items.append(f"{first_of([(f'pane >= 0 AND {test}', field.value)])} AS v_{field.x}")
        items += [] if self.exact else [f"{self._step()} AS step"]
        keys = ["pane", "side", *([f"v_{field.x}" for field in fields] if self.exact else ["step"])]
        amounts = dict(enumerate(map(amount, self.outcome.bin_powers[1:])))
        items += [f"{x} AS a{at}" for at, x in amounts.items()]
        answer = ["pane", "side", *_ends("MIN", fields), *_ends("MAX", fields)]
        answer += ["COUNT(*) AS row_count", *(f"SUM(a{at}) AS sum_a{at}" for at in amounts)]
        stepped = nested(select(items, self._in_panes(routed), self.engine.fence), "stepped")
        return select(answer, stepped, f"\nGROUP BY {', '.join(keys)}")

    def _in_panes(self, routed: str) -> str:
        """Rows outside the windows get the pane -1, and stay so that all the rows are counted."""
        outcome, regions, fence = self.outcome, self._regions, self.engine.fence
        carried = ["region", "label", *["weight"] * outcome.weighted]
        carried += ["deviation"] * outcome.has_deviations + [
            slotting.field.x for slotting in regions
        ]
        slot = first_of([(test, slotting.key.sql) for slotting, test in regions.items()])
        cell = f"region * {self._stride} + {slot} AS cell"
        slotted = nested(select([*carried, cell], routed, fence), "slotted")
        pane = first_of([(f"cell IN ({', '.join(map(str, self._steps))})", "cell")], "-1")
        return nested(select([*carried, f"{pane} AS pane"], slotted, fence), "marked")

    def _step(self) -> str:
        """Which step of its window a row is in. A huge value is in none, lest it overflow."""
        engine, panes = self.engine, dict[float, list[str]]()
        for pane, step in self._steps.items():
            panes.setdefault(step, []).append(str(pane))
        width = first_of(
            [(f"pane IN ({', '.join(own)})", double(step, engine)) for step, own in panes.items()]
        )
        number = first_of([(test, own.field.number) for own, test in self._regions.items()])
        which = f"CEIL({number} / {width} - {double(NUDGE, engine)})"
        return first_of([("pane < 0", "0"), (f"ABS({number}) <= {double(HUGE, engine)}", which)])

    def read(self, answer: Sequence[Sequence[Any]]) -> tuple[int, dict[int, list[np.ndarray]]]:
        """The rows in all, and by column what `joined_groups` takes."""
        found: dict[int, list[tuple[Any, ...]]] = {}
        stride, texts = self._stride, [_is_text(look.slotting.field) for look in self.looks]
        for pane, side, *rest in answer:
            if (pane := int(pane)) >= 0 and side is not None:
                at, slot = divmod(pane, stride)
                look = self.looks[at]
                low, high = map(look.slotting.field.read, rest[texts[at] : 4 : 2])
                label = 0 if self.outcome.has_deviations else int(side)
                group = look.windows[slot], label, low, high, *rest[4:]
                found.setdefault(look.column, []).append(group)
        columns = {look.column: look.slotting.bins.column for look in self.looks}
        arrays = {}
        for column, groups in found.items():
            windows, labels, lows, highs, *sums = zip(*groups, strict=True)
            ends = [as_ticks(end, columns[column]) for end in (lows, highs)]
            arrays[column] = [np.array(windows), np.array(labels), *ends, np.array(sums, float)]
        return sum(int(row[6]) for row in answer if row[1] is not None), arrays


def _is_text(field: Field) -> bool:
    return value_key(field, HUGE).as_text is not None


def _ends(end: str, fields: Sequence[Field]) -> list[str]:
    """A group has values of one field only, so all the fields can share two columns."""
    numbers = [f"{end}(v_{field.x})" for field in fields if not _is_text(field)]
    texts = [field.as_text(f"{end}(v_{field.x})") for field in fields if _is_text(field)]
    return [
        f"COALESCE({', '.join(lane or ['NULL'])}, NULL) AS {end.lower()}_{name}"
        for lane, name in ((numbers, "number"), (texts, "text"))
    ]
