"""What runs on Spark's executors. Each function maps Arrow batches to Arrow batches."""

import pickle
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from operator import add
from typing import Any, Final

import numpy as np
import polars as pl
import pyarrow as pa
from pyspark import TaskContext

from frametree.counting.blocks.block import Block
from frametree.counting.blocks.protocols import Binner, rows_in_a_batch
from frametree.frames.cells import as_cells
from frametree.threads import in_this_thread

ANSWER: Final = "answer"
CORE: Final = "core"  # A block without the values of its columns, which are cached one by one.
Arrow = Iterable[pa.RecordBatch]


def frames(names: Sequence[str], batches: Arrow) -> Iterator[pl.DataFrame]:
    """Spark's batches are too short to be worth a block each, so several make one frame."""
    waiting: list[pa.RecordBatch] = []

    def joined() -> pl.DataFrame:
        table = pa.Table.from_batches(waiting).combine_chunks()
        waiting.clear()
        return pl.DataFrame(
            {name: as_cells(table.column(at), name) for at, name in enumerate(names)}
        )

    for batch in batches:
        waiting.append(batch)
        if sum(map(len, waiting)) >= rows_in_a_batch(len(names)):
            yield joined()
    if waiting:
        yield joined()


def blocks(names: Sequence[str], batches: Arrow) -> Iterator[Block]:
    """From cached rows that have the core, and then the values of the columns `names`."""
    for batch in batches:
        for row in range(len(batch)):
            core, *values = (pickle.loads(column[row].as_buffer()) for column in batch.columns)
            stored = {name: own for name, own in zip(names, values, strict=True) if own is not None}
            yield replace(core, values=stored)


def answer(
    work: Callable[[Any], object], read: Callable[[Arrow], Iterable[object]], batches: Arrow
) -> Iterator[pa.RecordBatch]:
    with in_this_thread():  # Spark already runs a task on each core.
        found = work(read(batches))
    yield _pickled({ANSWER: found})


def add_answers(batches: Arrow) -> Iterator[pa.RecordBatch]:
    answers = (pickle.loads(cell.as_buffer()) for batch in batches for cell in batch[ANSWER])
    if (first := next(answers, None)) is not None:
        yield _pickled({ANSWER: reduce(add, answers, first)})


def binned(
    binner: Binner, names: Sequence[str], aliases: Mapping[str, str], batches: Arrow
) -> Iterator[pa.RecordBatch]:
    """A row for each block. `aliases` names the cached column for each column's values."""
    task = TaskContext.get()
    with in_this_thread():
        for block in binner(frames(names, batches), task.partitionId() if task else 0):
            values = {alias: block.values.get(name) for name, alias in aliases.items()}
            yield _pickled({CORE: replace(block, values={}), **values})


def _pickled(row: Mapping[str, object]) -> pa.RecordBatch:
    def cell(value: object) -> pa.Array:
        data = pickle.dumps(value, protocol=5)
        offsets = pa.py_buffer(np.array([0, len(data)], np.int32))
        return pa.Array.from_buffers(pa.binary(), 1, [None, offsets, pa.py_buffer(data)])

    return pa.RecordBatch.from_pydict({name: cell(value) for name, value in row.items()})
