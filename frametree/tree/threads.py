"""Spreading NumPy and Polars calls, which release the interpreter lock, over the cores."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Final, TypeVar

import polars as pl

_WORTH_THREADS: Final = 300_000  # Array elements. Below this, starting threads costs more.
A = TypeVar("A")
B = TypeVar("B")


def map_in_threads(function: Callable[[A], B], items: Sequence[A], elements: int) -> list[B]:
    """`map`, on as many threads as Polars uses, if the job has enough `elements` in all."""
    workers = min(pl.thread_pool_size(), len(items))
    if workers < 2 or elements < _WORTH_THREADS:
        return [function(item) for item in items]
    # A pool that outlived the call would be dead in a forked process.
    with ThreadPoolExecutor(workers) as pool:
        return list(pool.map(function, items))
