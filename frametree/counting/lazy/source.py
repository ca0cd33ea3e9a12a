"""A LazyFrame as a source."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import Final

import polars as pl

from frametree.counting.lazy.batches import Stream, reading
from frametree.counting.lazy.streamed import StreamedRows
from frametree.counting.lazy.survey import Surveyor
from frametree.counting.memory.frame import FrameSource
from frametree.counting.memory.tally import tally
from frametree.counting.plan import Plan
from frametree.counting.preview import Preview
from frametree.counting.source import CountSource
from frametree.counting.tallies import Tally, TallyRequest
from frametree.frames.columns import Column, check_same_kind, describe_dtype
from frametree.frames.tables import as_table, no_such_column
from frametree.tree.model import Tree
from frametree.tree.outputs import Output
from frametree.tree.routing.expressions import output_expression, rule_expression

HELD_CELLS: Final = 8_000_000  # A stream that ends within this many is read only once.


class LazySource:
    def __init__(self, frame: pl.LazyFrame) -> None:
        self._frame = frame
        with reading():
            self._schema = frame.collect_schema()
        self.names = self._schema.names()

    def _dtype(self, name: str) -> pl.DataType:
        if name not in self._schema:
            raise no_such_column(name, self.names)
        return self._schema[name]

    def prepare(self, plan: Plan) -> CountSource:
        schema = {name: self._dtype(name) for name in plan.names}
        stream, held, cells = Stream(self._frame, self.names), [], 0
        with closing(stream.batches(schema, "survey")) as batches:
            for batch in batches:
                held.append(batch)
                cells += batch.height * batch.width
                if cells > HELD_CELLS:
                    surveyor = Surveyor(plan, schema)
                    survey = surveyor.survey(_released(held, batches), stream)
                    return StreamedRows(stream, plan, survey, surveyor.rows, surveyor.heaviest)
        whole = pl.concat(held, rechunk=True) if held else pl.DataFrame(schema=schema)
        return FrameSource(as_table(whole)).prepare(plan)

    def tally(self, request: TallyRequest) -> Tally:
        schema = {name: self._dtype(name) for name in request.names}
        # Tallying no rows checks the columns' types.
        facts = tally(as_table(pl.DataFrame(schema=schema)), request).facts
        segments = []
        for batch in Stream(self._frame, self.names).batches(schema, "measuring"):
            own = tally(as_table(batch), request)
            facts += own.facts
            segments += own.segments
        return Tally(facts, segments)

    def preview(self, plan: Plan) -> Preview:
        with reading():
            read = Stream(self._frame, self.names).select(plan.names).explain()
        return Preview(2, 1, {"Polars' plan for a scan of every column": read})

    def scored(self, tree: Tree, outputs: Sequence[Output]) -> pl.LazyFrame:
        rule = rule_expression(tree, {c.name: self._found(c) for c in tree.used_columns})
        return self._frame.with_columns(output_expression(rule, output) for output in outputs)

    def _found(self, trained: Column) -> Column:
        dtype = self._dtype(trained.name)
        found = describe_dtype(trained.name, dtype)
        if dtype == pl.Null:
            return trained if trained.categorical else found
        check_same_kind(trained, found)
        return found


def _released(held: list[pl.DataFrame], rest: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    while held:
        yield held.pop()
    yield from rest
