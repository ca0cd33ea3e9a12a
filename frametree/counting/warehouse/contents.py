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
from frametree.frames.columns import Kind
from frametree.targets.sums import ROWS

_FEWEST_STEPS: Final = 64  # In a wide bin. Each comes back as a row for each class.
_FIRST_SUM: Final = 6  # In an answer, after the wide bin, the side, and both forms of both ends.
_OUTSIDE: Final = -1  # The `wide_bin` of other rows, which stay so that all the rows are counted.


@dataclass(frozen=True, slots=True, eq=False)
class Opening:
    """The wide bins of one region in one column."""

    region: int
    column: int
    coding: Coding
    owners: Mapping[int, int]  # By its code, each one's number among those of its column.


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

    def read(self, answer: Sequence[Sequence[Any]]) -> tuple[int, list[Stretches]]:
        """The rows of the whole table, and the stretches of each opening."""
        layout = self.router.reading.layout
        table = np.array(answer, object).reshape(-1, _FIRST_SUM + len(layout.bin_powers))
        sides = table[:, 1].astype(float)
        table = table[~np.isnan(sides)]  # Without any class that the survey did not see.
        wide_bins, sides = table[:, :2].astype(np.intp).T
        classes = sides if layout.classes else np.zeros_like(sides)
        regions, codes = np.divmod(wide_bins, self._stride)
        sums = table[:, _FIRST_SUM:].astype(float).T

        stretches = []
        for region, opening in enumerate(self.openings):
            own = (regions == region).nonzero()[0]
            column = opening.coding.column
            low_numbers, low_texts, high_numbers, high_texts = table[own, 2:_FIRST_SUM].T
            ends = (
                (low_texts, high_texts) if _comes_as_text(column) else (low_numbers, high_numbers)
            )
            lows, highs = (_as_ticks(fetched, column) for fetched in ends)
            owners = np.array([opening.owners[code] for code in codes[own].tolist()], np.intp)
            stretches.append(Stretches(owners, classes[own], lows, highs, sums[:, own]))
        return int(sums[ROWS].sum()), stretches


def _as_ticks(fetched: np.ndarray, column: SqlColumn) -> np.ndarray:
    if column.column.kind is Kind.FLOAT:
        return fetched.astype(float)
    return as_ticks([column.read(value) for value in fetched], column.column)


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
