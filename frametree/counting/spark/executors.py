"""What runs on Spark's executors. Each function maps Arrow batches to Arrow batches."""

import pickle
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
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
CORE: Final = "core"
CODES: Final = "codes"
Arrow = Iterable[pa.RecordBatch]


@dataclass(frozen=True)
class CacheLayout:
    """A block is cached as one row of pickled parts, so that a scan is sent only those it needs.

    `CORE` is the block without codes or values, and `CODES` has those of all its columns. Each
    column also has a part of its own, with its codes and any values.
    """

    aliases: Mapping[str, str]  # The name of each column's own part.
    features: Mapping[str, int]  # The number of each column that has codes.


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


def blocks(layout: CacheLayout, names: Sequence[str], batches: Arrow) -> Iterator[Block]:
    """From cached rows that have the core, the columns `names`, and perhaps every code."""
    for batch in batches:
        for row in range(len(batch)):
            cells = {own: pickle.loads(batch[own][row].as_buffer()) for own in batch.column_names}
            core = cells[CORE]
            codes = cells.get(CODES)
            if codes is None:  # Memory that is never touched costs nothing.
                codes = np.zeros((len(layout.features), len(core.observations)), core.codes.dtype)
            values = {}
            for name in names:
                own_codes, own_values = cells[layout.aliases[name]]
                if own_codes is not None:
                    codes[layout.features[name]] = own_codes
                if own_values is not None:
                    values[name] = own_values
            yield replace(core, codes=codes, values=values)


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


def binned(binner: Binner, layout: CacheLayout, batches: Arrow) -> Iterator[pa.RecordBatch]:
    """A row for each block."""
    task = TaskContext.get()
    with in_this_thread():
        for block in binner(
            frames(list(layout.aliases), batches), task.partitionId() if task else 0
        ):
            row: dict[str, object] = {
                CORE: replace(block, codes=block.codes[:0], values={}),
                CODES: block.codes,
            }
            for name, alias in layout.aliases.items():
                codes = block.codes[layout.features[name]] if name in layout.features else None
                row[alias] = codes, block.values.get(name)
            yield _pickled(row)


def _pickled(row: Mapping[str, object]) -> pa.RecordBatch:
    def cell(value: object) -> pa.Array:
        data = pickle.dumps(value, protocol=5)
        offsets = pa.py_buffer(np.array([0, len(data)], np.int32))
        return pa.Array.from_buffers(pa.binary(), 1, [None, offsets, pa.py_buffer(data)])

    return pa.RecordBatch.from_pydict({name: cell(value) for name, value in row.items()})
