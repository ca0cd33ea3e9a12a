"""Sending work to the partitions of a Spark frame, and adding up their answers."""

import pickle
import weakref
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial, reduce
from operator import add
from typing import Any, Final

import polars as pl
from pyspark.errors import PySparkException

from frametree.counting.blocks.block import Block
from frametree.counting.blocks.protocols import Answer, Binner, Needs
from frametree.counting.progress import Progress
from frametree.counting.spark import executors
from frametree.counting.spark.cache import ROW_COUNT, CacheLayout
from frametree.counting.spark.executors import ANSWER, Selection
from frametree.errors import SourceError
from frametree.frames.columns import Column
from frametree.sql.dialects import SPARK
from frametree.sql.reading.drivers import comes_from
from frametree.sql.reading.fetching import as_series
from frametree.sql.writing.names import identifier

_MOST_ANSWERS: Final = 16  # That the driver takes at once. More are first added up by executors.
_LONGEST_QUOTE: Final = 600  # Characters. Spark appends a whole stack trace.
_NOT_INSTALLED: Final = ("No module named", "PACKAGE_NOT_INSTALLED", "Cannot run program")


@contextmanager
def _running() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if not isinstance(error, PySparkException) and "py4j" not in type(error).__module__:
            raise
        lines = [line.strip() for line in str(error).splitlines() if not line.startswith("\tat ")]
        if lacking := [line for line in lines if any(sign in line for sign in _NOT_INSTALLED)]:
            raise SourceError(
                "Spark's executors lack frametree or a package that it needs, so they cannot count "
                "this frame. Install it in their Python, which PYSPARK_PYTHON names, or fit on "
                "SqlTable(spark, 'a_table_or_view'), which runs only SQL. "
                f"Spark said: {lacking[-1][:_LONGEST_QUOTE]}"
            ) from error
        # Python ends with the cause, and Java starts with it.
        said = " ".join(lines)
        said = said[-_LONGEST_QUOTE:] if "Traceback" in said else said[:_LONGEST_QUOTE]
        raise SourceError(f"Spark could not count the frame. It said: {said}") from error


@dataclass(frozen=True, eq=False)
class _Cluster:
    has_few_partitions: bool
    progress: Progress = field(default_factory=Progress)

    def reduce(
        self, frame: Any, read: Callable[..., Any], work: Callable[[Any], Answer], purpose: str
    ) -> Answer:
        answers = frame.mapInArrow(partial(executors.answer, work, read), f"{ANSWER} binary")
        if not self.has_few_partitions:
            answers = answers.repartition(_MOST_ANSWERS)
            answers = answers.mapInArrow(executors.add_answers, f"{ANSWER} binary")
        with _running(), self.progress.scan(purpose):
            found = [pickle.loads(row[ANSWER]) for row in answers.collect()]
        return reduce(add, found) if found else work(())


class SparkBatches:
    def __init__(
        self, frame: Any, columns: Mapping[str, Column], features: Iterable[str], caches: ExitStack
    ) -> None:
        """`columns` has those that are read, as Spark names them. `caches` releases the blocks."""
        self.schema = {name: _polars_type(column) for name, column in columns.items()}
        self._frame = frame
        self._quoted = {name: identifier(column.name, SPARK) for name, column in columns.items()}
        self._features = sorted(features)
        self._caches = caches
        self._aliases = {name: f"c{at}" for at, name in enumerate(columns)}
        with _running():
            self._cluster = _Cluster(
                not _is_remote(frame) and frame.rdd.getNumPartitions() <= _MOST_ANSWERS
            )

    def _select(self, names: Collection[str]) -> tuple[Any, Selection]:
        doubles = [name for name in names if self.schema[name] == pl.Float64]
        others = [name for name in names if self.schema[name] != pl.Float64]
        array = f"CAST(array({', '.join(self._quoted[name] for name in doubles)}) AS ARRAY<DOUBLE>)"
        items = [f"{self._quoted[name]} AS {self._aliases[name]}" for name in others]
        return self._frame.selectExpr(f"{array} AS doubles", *items), Selection(doubles, others)

    def reduce(
        self, work: Callable[[Iterable[pl.DataFrame]], Answer], names: Collection[str], purpose: str
    ) -> Answer:
        frame, selection = self._select(names)
        return self._cluster.reduce(frame, partial(executors.frames, selection), work, purpose)

    def binned(self, binner: Binner) -> "SparkBlocks":
        others = sorted(set(self.schema).difference(self._features))
        layout = CacheLayout([*self._features, *others], len(self._features))
        frame, selection = self._select(self._aliases)
        make = partial(executors.binned, binner, selection, layout)
        cached = frame.mapInArrow(make, layout.schema).persist()
        blocks = SparkBlocks(cached, layout, self._cluster)
        release = weakref.finalize(blocks, _unpersist, cached)
        release.atexit = False
        self._caches.callback(release)
        return blocks


@dataclass(frozen=True, eq=False)
class SparkBlocks:
    cached: Any
    layout: CacheLayout
    cluster: _Cluster

    @property
    def rows(self) -> int:
        """This fills the cache. Counting in Python would start a second worker for each core."""
        with _running(), self.cluster.progress.scan("binning"):
            return sum(row[ROW_COUNT] for row in self.cached.select(ROW_COUNT).collect())

    def reduce(
        self, work: Callable[[Iterable[Block]], Answer], needs: Needs, purpose: str
    ) -> Answer:
        selected = self.cached.selectExpr(*self.layout.parts(needs))
        if not _is_remote(selected):
            # Starting a Python task takes as long as counting a block, so each core gets one.
            selected = selected.coalesce(selected.sparkSession.sparkContext.defaultParallelism)
        return self.cluster.reduce(selected, partial(self.layout.blocks, needs), work, purpose)


def _polars_type(column: Column) -> pl.DataType:
    return pl.Float32() if column.float32 else as_series([], column).dtype


def _is_remote(frame: Any) -> bool:
    """Through Spark Connect, neither the partitions nor the cores can be asked for."""
    return comes_from(frame, "pyspark.sql.connect.dataframe")


def _unpersist(cached: Any) -> None:
    with suppress(Exception):  # The session may have stopped, and taken its cache with it.
        cached.unpersist()
