"""Which source reads what a user passes. Each is imported only when it is needed."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from frametree.counting.memory.frame import FrameSource
from frametree.counting.source import Source
from frametree.counting.warehouse.table import SqlTable
from frametree.frames.tables import as_table
from frametree.sql.reading.drivers import comes_from
from frametree.tree.model import Tree
from frametree.tree.outputs import Output

__all__ = ["SqlTable", "glance_at", "is_in_memory", "open_source", "scored"]

_SPARK_FRAMES = ("pyspark.sql.dataframe", "pyspark.sql.connect.dataframe")


def is_in_memory(data: object) -> bool:
    if isinstance(data, pl.LazyFrame | SqlTable):
        return False
    return not any(comes_from(data, module) for module in _SPARK_FRAMES)


def open_source(data: Any) -> Source:
    return FrameSource(as_table(data)) if is_in_memory(data) else _open_elsewhere(data)


def scored(data: Any, tree: Tree, outputs: Sequence[Output]) -> Any:
    """Rows that are not in memory, with `outputs` beside them. Nothing is computed yet."""
    return _open_elsewhere(data).scored(tree, outputs)


def glance_at(data: Any) -> Any:
    """A source whose `names` and `preview` cost no scan, for rows that are not in memory."""
    return _open_elsewhere(data, glancing=True)


def _open_elsewhere(data: Any, glancing: bool = False) -> Any:
    if isinstance(data, pl.LazyFrame):
        from frametree.counting.lazy.source import LazySource

        return LazySource(data)
    if isinstance(data, SqlTable):
        from frametree.counting.warehouse.source import SqlSource

        return SqlSource(data, glancing)
    from frametree.counting.spark.source import SparkSource

    return SparkSource(data)
