"""What runs on Spark's executors. Each function maps Arrow batches to Arrow batches."""

import gc
import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, reduce
from operator import add
from typing import Any, Final

import numpy as np
import polars as pl
import pyarrow as pa
from pyspark import TaskContext

from frametree.counting.blocks.protocols import Binner, rows_in_a_batch
from frametree.counting.memory.heap import keep_freed_memory
from frametree.counting.spark.cache import CacheLayout, pickled
from frametree.frames.cells import Cells, as_cells
from frametree.threads import in_this_thread

ANSWER: Final = "answer"
Arrow = Iterable[pa.RecordBatch]


@dataclass(frozen=True)
class Selection:
    """The columns that Spark sends: first all the doubles in one array, then each other one.

    Spark writes an array to Arrow in half the time that its values would take as columns.
    """

    doubles: Sequence[str]
    others: Sequence[str]


def frames(selection: Selection, batches: Arrow) -> Iterator[pl.DataFrame]:
    """Spark's batches are too short to be worth a block each, so several make one frame."""
    enough = rows_in_a_batch(len(selection.doubles) + len(selection.others))
    waiting: list[pa.RecordBatch] = []
    for batch in batches:
        waiting.append(batch)
        if sum(map(len, waiting)) >= enough:
            yield _as_frame(selection, waiting)
            waiting = []
    if waiting:
        yield _as_frame(selection, waiting)


def _as_frame(selection: Selection, batches: Sequence[pa.RecordBatch]) -> pl.DataFrame:
    table = pa.Table.from_batches(batches)
    doubles = np.empty((len(selection.doubles), len(table)))
    start = 0
    for batch in batches:  # One at a time, each stays in cache while it is turned on its side.
        flat = batch.column(0).flatten().to_numpy(zero_copy_only=False)  # Null becomes NaN.
        doubles[:, start : start + len(batch)] = flat.reshape(len(batch), len(doubles)).T
        start += len(batch)
    columns: dict[str, Cells] = dict(zip(selection.doubles, doubles, strict=True))
    for at, name in enumerate(selection.others, start=1):
        columns[name] = as_cells(table.column(at).combine_chunks(), name)
    return pl.DataFrame(columns)


def answer(
    work: Callable[[Any], object], read: Callable[[Arrow], Iterable[object]], batches: Arrow
) -> Iterator[pa.RecordBatch]:
    _settle_in()
    with in_this_thread():  # Spark already runs a task on each core.
        found = work(read(batches))
    yield _as_answer(found)


def add_answers(batches: Arrow) -> Iterator[pa.RecordBatch]:
    answers = (pickle.loads(cell.as_buffer()) for batch in batches for cell in batch[ANSWER])
    if (first := next(answers, None)) is not None:
        yield _as_answer(reduce(add, answers, first))


def binned(
    binner: Binner, selection: Selection, layout: CacheLayout, batches: Arrow
) -> Iterator[pa.RecordBatch]:
    """A row for each block."""
    _settle_in()
    task = TaskContext.get()
    with in_this_thread():
        for block in binner(frames(selection, batches), task.partitionId() if task else 0):
            yield layout.row(block)


def _as_answer(found: object) -> pa.RecordBatch:
    return pa.RecordBatch.from_pydict({ANSWER: pickled(found)})


@cache
def _settle_in() -> None:
    """Spark collects garbage after every task, which takes longer than counting a partition.

    Nearly all of that goes on imported modules, which are never garbage.
    """
    keep_freed_memory()
    gc.collect()
    gc.freeze()
