"""A Spark frame as a source: a table under a temporary name, which lasts as long as the source."""

import uuid
import weakref
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from frametree.counting.warehouse.source import SqlSource
from frametree.counting.warehouse.table import SqlTable
from frametree.tree.model import Tree
from frametree.tree.outputs import Output


class SparkSource(SqlSource):
    def __init__(self, frame: Any) -> None:
        self._frame, view = frame, f"frametree_{uuid.uuid4().hex}"
        # Dropping a view of the frame itself would also drop the user's cache of it.
        frame.where("true").createTempView(view)
        weakref.finalize(self, _drop, frame.sparkSession, view).atexit = False
        super().__init__(SqlTable(frame.sparkSession, view))

    def scored(self, tree: Tree, outputs: Sequence[Output]) -> Any:
        return self._frame.selectExpr("*", *self._output_columns(tree, outputs))


def _drop(session: Any, view: str) -> None:
    with suppress(Exception):  # The session may have stopped, and taken its views with it.
        session.catalog.dropTempView(view)
