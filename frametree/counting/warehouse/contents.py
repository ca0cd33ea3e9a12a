"""The query that looks inside wide bins, as `counting.steps` describes."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Final

import numpy as np

from frametree.counting.bins import as_ticks
from frametree.counting.steps import NUDGE, Stretches, sets_edges_apart, step_width
from frametree.counting.warehouse.codes import Coding, value_key
from frametree.counting.warehouse.columns import SqlColumn
from frametree.counting.warehouse.phrases import HUGE, double, first_of, nested, only_if, select
from frametree.counting.warehouse.routing import Router
from frametree.frames.columns import Column, Level

_FEWEST_STEPS: Final = 64  # In a wide bin. Each comes back as a row for each class.
_OUTSIDE: Final = -1  # The `wide_bin` of other rows, which stay so that all the rows are counted.


@dataclass(frozen=True, slots=True, eq=False)
class Opening:
    """The wide bins of one region in one column."""

    region: int
    column: int
    coding: Coding
    owners: Mapping[int, int]  # By its code, each one's number among those of its column.


@dataclass(frozen=True, slots=True)
class FetchedStretch:
    column: int
    owner: int
    label: int
    low: Level | None
    high: Level | None
    sums: Sequence[float]


def stretches_of(fetched: Sequence[FetchedStretch], column: Column) -> Stretches:
    return Stretches(
        owners=np.array([own.owner for own in fetched]),
        classes=np.array([own.label for own in fetched]),
        lows=as_ticks([own.low for own in fetched], column),
        highs=as_ticks([own.high for own in fetched], column),
        sums=np.array([own.sums for own in fetched], float).T,
    )


@dataclass(frozen=True, eq=False)
class ContentsQuery:
    """Its regions are numbered as `openings` are. A `region_bin` packs a region and a bin code."""

    router: Router
    openings: Sequence[Opening]
    exact: bool  # Each value is a step of its own.

    @cached_property
    def _stride(self) -> int:
        return max(opening.coding.bins.size for opening in self.openings)

    @cached_property
    def _is_asked(self) -> dict[Coding, str]:
        """For each column, the test for the regions that ask about it."""
        regions = defaultdict(list)
        for region, opening in enumerate(self.openings):
            regions[opening.coding].append(str(region))
        return {coding: f"region IN ({', '.join(own)})" for coding, own in regions.items()}

    @cached_property
    def _step_widths(self) -> dict[int, float]:
        """By the `region_bin` of each wide bin."""
        return {
            region * self._stride + code: step_width(opening.coding.bins, code, _FEWEST_STEPS)
            for region, opening in enumerate(self.openings)
            for code in opening.owners
        }

    def sql(self, routed: str) -> str:
        """Each stretch's wide bin and side; its ends, as numbers and as text; and its sums."""
        router = self.router
        layout = router.reading.layout
        columns = [coding.column for coding in self._is_asked]
        side = "CASE WHEN deviation > 0 THEN 1 ELSE 0 END" if layout.has_deviations else "label"
        items = ["wide_bin", f"{side} AS side"]
        for coding, is_asked in self._is_asked.items():
            value = only_if(f"wide_bin >= 0 AND {is_asked}", coding.column.value)
            items.append(f"{value} AS v_{coding.column.alias}")
        if self.exact:
            steps = [f"v_{column.alias}" for column in columns]
        else:
            steps = ["step"]
            items.append(f"{self._step()} AS step")
        answer = ["wide_bin", "side", *_ends("MIN", columns), *_ends("MAX", columns)]
        for at, power in enumerate(layout.bin_powers):
            if term := router.term(power):
                items.append(f"{term} AS t{at}")
            answer.append(f"SUM(t{at}) AS sum_t{at}" if term else "COUNT(*) AS row_count")
        stepped = nested(
            select(items, self._marked(routed), router.relation.engine.fence), "stepped"
        )
        return select(answer, stepped, f"\nGROUP BY wide_bin, side, {', '.join(steps)}")

    def _marked(self, routed: str) -> str:
        """The rows with their `wide_bin`."""
        fence = self.router.relation.engine.fence
        carried = ["region", "label", *self.router.row_numbers]
        carried += [coding.column.alias for coding in self._is_asked]
        code = first_of([(test, coding.key.sql) for coding, test in self._is_asked.items()])
        region_bin = f"region * {self._stride} + {code} AS region_bin"
        coded = nested(select([*carried, region_bin], routed, fence), "coded")
        is_wide = f"region_bin IN ({', '.join(map(str, self._step_widths))})"
        wide_bin = first_of([(is_wide, "region_bin")], str(_OUTSIDE))
        return nested(select([*carried, f"{wide_bin} AS wide_bin"], coded, fence), "marked")

    def _step(self) -> str:
        """Which step of its wide bin a row is in. A huge value is in none, lest it overflow."""
        dialect = self.router.relation.engine.dialect
        by_width = defaultdict(list)
        for wide_bin, width in self._step_widths.items():
            by_width[double(width, dialect)].append(str(wide_bin))
        widths = first_of([(f"wide_bin IN ({', '.join(own)})", w) for w, own in by_width.items()])
        number = first_of([(test, coding.column.number) for coding, test in self._is_asked.items()])
        nudge = double(NUDGE, dialect)
        step = f"CEIL({number} / {widths} - {nudge})"
        if apart := [t for c, t in self._is_asked.items() if sets_edges_apart(c.bins.column)]:
            below = f"FLOOR({number} / {widths} + {nudge})"
            step += " + " + first_of([(" OR ".join(apart), below)], "0")
        is_finite = f"ABS({number}) <= {double(HUGE, dialect)}"
        return first_of([("wide_bin < 0", "0"), (is_finite, step)])

    def read(self, answer: Sequence[Sequence[Any]]) -> tuple[int, list[FetchedStretch]]:
        """The rows of the whole table, and the stretches."""
        has_classes = bool(self.router.reading.layout.classes)
        comes_as_text = [_comes_as_text(opening.coding.column) for opening in self.openings]
        rows = 0
        stretches = []
        for wide_bin, side, low_number, low_text, high_number, high_text, *sums in answer:
            if side is None:  # A class that the survey did not see.
                continue
            rows += int(sums[0])
            if int(wide_bin) == _OUTSIDE:
                continue
            region, code = divmod(int(wide_bin), self._stride)
            opening = self.openings[region]
            ends = (low_text, high_text) if comes_as_text[region] else (low_number, high_number)
            low, high = map(opening.coding.column.read, ends)
            label = int(side) if has_classes else 0
            stretches.append(
                FetchedStretch(opening.column, opening.owners[code], label, low, high, sums)
            )
        return rows, stretches


def _comes_as_text(column: SqlColumn) -> bool:
    return value_key(column, HUGE).as_text is not None


def _ends(end: str, columns: Sequence[SqlColumn]) -> list[str]:
    """A stretch has values of one column only, so all can share one number and one text."""
    numbers = [f"{end}(v_{own.alias})" for own in columns if not _comes_as_text(own)]
    texts = [own.as_text(f"{end}(v_{own.alias})") for own in columns if _comes_as_text(own)]
    return [
        f"COALESCE({', '.join(choices or ['NULL'])}, NULL) AS {end.lower()}_{form}"
        for choices, form in ((numbers, "number"), (texts, "text"))
    ]
