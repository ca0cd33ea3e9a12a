"""A Spark frame as a source: it is fitted on blocks, and measured and scored by SQL."""

import uuid
import weakref
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any

from frametree.counting.blocks.counted import BlockRows, block_preview
from frametree.counting.blocks.survey import feature_columns, gather_facts
from frametree.counting.plan import Plan
from frametree.counting.preview import Preview
from frametree.counting.source import CountSource
from frametree.counting.spark.batches import SparkBatches
from frametree.counting.warehouse.source import SqlSource
from frametree.counting.warehouse.table import SqlTable
from frametree.frames.columns import Column
from frametree.sql.writing.names import identifier
from frametree.tree.model import Tree
from frametree.tree.outputs import Output


class SparkSource(SqlSource):
    def __init__(self, frame: Any) -> None:
        self._frame = frame
        self._caches = ExitStack()
        view = f"frametree_{uuid.uuid4().hex}"  # It lasts as long as this source.
        # Dropping a view of the frame itself would also drop the user's cache of it.
        frame.where("true").createTempView(view)
        weakref.finalize(self, _drop, frame.sparkSession, view).atexit = False
        super().__init__(SqlTable(frame.sparkSession, view))

    def _columns(self, plan: Plan) -> dict[str, Column]:
        """Those that are read. One whose type no rule can test is refused."""
        return {
            name: self._schema.read_as(name, trained)
            if (trained := plan.trained(name))
            else self._schema.column(name)
            for name in plan.names
        }

    def prepare(self, plan: Plan) -> CountSource:
        batches = SparkBatches(self._frame, self._columns(plan), plan.features, self._caches)
        columns = feature_columns(plan, batches.schema)
        facts = batches.reduce(partial(gather_facts, plan, columns), batches.schema, "survey")
        return BlockRows.of(batches, facts, plan, columns)

    def close(self) -> None:
        self._caches.close()

    def preview(self, plan: Plan) -> Preview:
        names = ", ".join(identifier(c.name, self._dialect) for c in self._columns(plan).values())
        return block_preview(plan, {"The columns that are read": names})

    def scored(self, tree: Tree, outputs: Sequence[Output]) -> Any:
        return self._frame.selectExpr("*", *self._output_columns(tree, outputs))


def _drop(session: Any, view: str) -> None:
    with suppress(Exception):  # The session may have stopped, and taken its views with it.
        session.catalog.dropTempView(view)
