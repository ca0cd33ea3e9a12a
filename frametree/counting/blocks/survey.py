"""The first pass over some batches, which gathers the facts that the survey decides on."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial, reduce
from operator import add

import polars as pl

from frametree.counting import surveying
from frametree.counting.bins import Bins
from frametree.counting.blocks.block import BlockMaker
from frametree.counting.blocks.protocols import Batches
from frametree.counting.blocks.sketches import BucketCodes, CategoryCounts, Histogram, MissingCount
from frametree.counting.categories import CategoryFacts
from frametree.counting.memory.facts import CellFacts
from frametree.counting.memory.roles import KeptRows, kept_rows
from frametree.counting.plan import Plan
from frametree.counting.role_checks import RoleFacts, check_types
from frametree.counting.wild_values import Extremes, Fences
from frametree.frames.columns import Column, describe_dtype
from frametree.frames.tables import as_table
from frametree.threads import map_in_threads


@dataclass(eq=False)
class StreamFacts:
    sketches: dict[str, MissingCount]
    # The columns that may number the rows, as long as no batch has a value twice in them.
    unrepeated: set[str] = field(default_factory=set)
    roles: RoleFacts = field(default_factory=RoleFacts)

    def add(self, kept: KeptRows) -> None:
        def add_column(name: str) -> None:
            self.sketches[name].add(CellFacts(kept.table.cells(name), kept))

        self.roles += kept.facts
        map_in_threads(add_column, list(self.sketches), len(self.sketches) * kept.table.height)
        self.unrepeated = {
            name
            for name in self.unrepeated
            if CellFacts(kept.table.cells(name), kept).is_all_distinct()
        }

    def __add__(self, other: "StreamFacts") -> "StreamFacts":
        """It uses this one's sketches up, as they are too large to copy."""
        for name, sketch in self.sketches.items():
            sketch.merge(other.sketches[name])
        return StreamFacts(
            self.sketches, self.unrepeated & other.unrepeated, self.roles + other.roles
        )


def feature_columns(plan: Plan, schema: Mapping[str, pl.DataType]) -> list[Column]:
    """In order of name, each as it is to be split. It refuses a type that does not suit."""
    check_types(plan.roles, plan.family, lambda name: describe_dtype(name, schema[name]))
    columns = []
    for name in sorted(plan.features):
        trained = plan.trained(name)
        is_untyped = trained is not None and schema[name] == pl.Null
        columns.append(
            trained if trained and is_untyped else plan.column(describe_dtype(name, schema[name]))
        )
    return columns


def gather_facts(plan: Plan, columns: list[Column], batches: Iterable[pl.DataFrame]) -> StreamFacts:
    def sketch(column: Column) -> MissingCount:
        if column.categorical:
            return CategoryCounts()
        return Histogram(plan) if surveying.is_binned_by_size(column, plan) else MissingCount()

    facts = StreamFacts(
        {column.name: sketch(column) for column in columns},
        {column.name for column in columns if surveying.may_number_rows(column, plan)},
    )
    for kept in _kept(plan, batches):
        facts.add(kept)
    return facts


def _kept(plan: Plan, batches: Iterable[pl.DataFrame]) -> Iterator[KeptRows]:
    return (kept_rows(as_table(batch), plan.roles, plan.family) for batch in batches)


def settle(facts: StreamFacts, batches: Batches, plan: Plan, columns: list[Column]) -> BlockMaker:
    """How the rows are to be binned. In rare cases it reads some of their columns again."""
    reading = surveying.read_target(facts.roles, _TargetFacts(batches, plan), plan)
    sketches = facts.sketches | _recounted(facts, batches, plan)
    all_bins: list[Bins] = []
    lookups: dict[str, BucketCodes] = {}
    for column in columns:
        sketch = sketches[column.name]
        own = _ColumnFacts(sketch, batches.schema[column.name], column.name in facts.unrepeated)
        if not (bins := surveying.settled_bins(column, own, facts.roles, plan)):
            assert isinstance(sketch, Histogram)
            bins, lookup = sketch.bins(column, plan)
            if lookup is not None:
                lookups[column.name] = lookup
        all_bins.append(bins)
    return BlockMaker(plan, surveying.finish_survey(all_bins, reading), reading, lookups)


@dataclass(frozen=True)
class _ColumnFacts:
    sketch: MissingCount
    dtype: pl.DataType
    is_unrepeated: bool

    def missing_rows(self) -> int:
        return self.sketch.missing

    def categories(self) -> CategoryFacts:
        assert isinstance(self.sketch, CategoryCounts)
        return self.sketch.facts(self.dtype == pl.String)

    def is_all_distinct(self) -> bool:
        """Within each batch. To be sure across batches, memory would have to grow with the rows."""
        return self.is_unrepeated


@dataclass(frozen=True)
class _TargetFacts:
    batches: Batches
    plan: Plan

    def extremes(self, count: int) -> Extremes:
        work = partial(_extremes, self.plan, count)
        return self.batches.reduce(work, self.plan.roles.reserved, "extreme targets")

    def total_within(self, fences: Fences) -> float:
        work = partial(_total_within, self.plan, fences)
        return self.batches.reduce(work, self.plan.roles.reserved, "extreme targets")


def _extremes(plan: Plan, count: int, batches: Iterable[pl.DataFrame]) -> Extremes:
    return reduce(
        add, (kept.extremes(count) for kept in _kept(plan, batches)), Extremes.none(count)
    )


def _total_within(plan: Plan, fences: Fences, batches: Iterable[pl.DataFrame]) -> float:
    return sum((kept.total_within(fences) for kept in _kept(plan, batches)), 0.0)


def _recounted(facts: StreamFacts, batches: Batches, plan: Plan) -> dict[str, MissingCount]:
    """Exact counts of the categories that might be common, in columns that had too many."""
    candidates = {
        name: sketch.counts["value"]
        for name, sketch in facts.sketches.items()
        if isinstance(sketch, CategoryCounts) and not sketch.is_exact
    }
    if not candidates:
        return {}
    work = partial(_count_only, plan, candidates)
    return batches.reduce(work, [*candidates, *plan.roles.reserved], "categories").sketches


def _count_only(
    plan: Plan, candidates: Mapping[str, pl.Series], batches: Iterable[pl.DataFrame]
) -> StreamFacts:
    facts = StreamFacts({name: CategoryCounts(values) for name, values in candidates.items()})
    for kept in _kept(plan, batches):
        facts.add(kept)
    return facts
