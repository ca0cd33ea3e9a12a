"""A LazyFrame as a source."""

from collections.abc import Hashable, Iterator, Sequence
from contextlib import ExitStack, closing
from typing import Final

import polars as pl

from frametree.counting.blocks.counted import BlockRows, block_preview
from frametree.counting.blocks.survey import feature_columns, gather_facts
from frametree.counting.lazy.batches import Stream, reading
from frametree.counting.memory.frame import FrameSource
from frametree.counting.memory.tally import tally
from frametree.counting.plan import Plan
from frametree.counting.preview import Preview
from frametree.counting.sampling.drawing import SampleRequest
from frametree.counting.sampling.frames import StreamSampler
from frametree.counting.source import CountSource
from frametree.counting.tallies import Tally, TallyRequest, check_few_periods
from frametree.frames.columns import check_same_kind, describe_dtype
from frametree.frames.tables import as_table, no_such_column
from frametree.tree.model import Tree
from frametree.tree.outputs import Output
from frametree.tree.routing.expressions import exact_column, output_expression, rule_expression

HELD_CELLS: Final = 8_000_000  # A stream that ends within this many is read only once.


class LazySource:
    def __init__(self, frame: pl.LazyFrame) -> None:
        self._frame = frame
        self._stores = ExitStack()
        with reading():
            self._schema = frame.collect_schema()
        self.names = self._schema.names()

    def _dtype(self, name: str) -> pl.DataType:
        if name not in self._schema:
            raise no_such_column(name, self.names)
        return self._schema[name]

    def _stream(self, names: Sequence[str]) -> Stream:
        schema = {name: self._dtype(name) for name in names}
        return Stream(self._frame, self.names, schema, self._stores)

    def prepare(self, plan: Plan) -> CountSource:
        stream = self._stream(plan.names)
        held: list[pl.DataFrame] = []
        cells = 0
        with closing(stream.batches(stream.schema, "survey")) as batches:
            for batch in batches:
                held.append(batch)
                cells += batch.height * batch.width
                if cells > HELD_CELLS:
                    columns = feature_columns(plan, stream.schema)
                    facts = gather_facts(plan, columns, _released(held, batches))
                    return BlockRows.of(stream, facts, plan, columns)
        whole = pl.concat(held, rechunk=True) if held else pl.DataFrame(schema=stream.schema)
        return FrameSource(as_table(whole)).prepare(plan)

    def tally(self, request: TallyRequest) -> Tally:
        stream = self._stream(request.names)
        # Tallying no rows checks the columns' types.
        facts = tally(as_table(pl.DataFrame(schema=stream.schema)), request).facts
        segments = []
        periods: set[Hashable] = set()
        for batch in stream.batches(stream.schema, "measuring"):
            own = tally(as_table(batch), request)
            facts += own.facts
            segments += own.segments
            if request.by is not None:
                periods.update(segment.period for segment in own.segments)
                check_few_periods(request.by, len(periods - {None}))
        return Tally(facts, segments)

    def sampler(self, request: SampleRequest) -> StreamSampler:
        stream = self._stream([*request.names, *request.roles.reserved])
        return StreamSampler(stream.batches, request)

    def close(self) -> None:
        self._stores.close()

    def preview(self, plan: Plan) -> Preview:
        with reading():
            read = self._stream(plan.names).select(plan.names).explain()
        return block_preview(plan, {"Polars' plan for a scan of every column": read})

    def scored(self, tree: Tree, outputs: Sequence[Output]) -> pl.LazyFrame:
        """The first output is the rule number, from which the others are looked up."""
        # A wrong type is refused now, and not only once the frame is collected.
        for trained in tree.used_columns:
            if (dtype := self._dtype(trained.name)) != pl.Null:
                check_same_kind(trained, describe_dtype(trained.name, dtype))
        rule, *others = outputs
        return self._frame.with_columns(rule_expression(tree).alias(rule.name)).with_columns(
            output_expression(exact_column(rule.name), output) for output in others
        )


def _released(held: list[pl.DataFrame], rest: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    while held:
        yield held.pop()
    yield from rest
