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
from frametree.frames.cells import Cells, as_cells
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


def binned(
    binner: Binner, selection: Selection, layout: CacheLayout, batches: Arrow
) -> Iterator[pa.RecordBatch]:
    """A row for each block."""
    task = TaskContext.get()
    with in_this_thread():
        for block in binner(frames(selection, batches), task.partitionId() if task else 0):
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
