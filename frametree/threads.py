"""Spreading NumPy and Polars calls, which release the interpreter lock, over the cores."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import cache
from typing import Final, TypeVar

import polars as pl

# Array elements. With fewer, threads spend their time waking up and waiting for the lock.
_WORTH_THREADS: Final = 300_000
_WORTH_A_TURN: Final = 30_000
A = TypeVar("A")
B = TypeVar("B")
_thread = threading.local()


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One for each process, as a forked one inherits a pool but not its threads."""
    return ThreadPoolExecutor(pl.thread_pool_size() - 1, "frametree")


def map_in_threads(function: Callable[[A], B], items: Sequence[A], elements: int) -> list[B]:
    """`map`, on as many threads as Polars uses, if the job has enough `elements` in all."""
    is_small = elements < max(_WORTH_THREADS, _WORTH_A_TURN * len(items))
    if is_small or getattr(_thread, "busy", False):
        return [function(item) for item in items]
    waiting = list(reversed(range(len(items))))
    results: dict[int, B] = {}

    def work() -> None:
        _thread.busy = len(items) > 1
        try:
            while (at := _taken(waiting)) is not None:
                results[at] = function(items[at])
        finally:
            waiting.clear()
            _thread.busy = False

    helpers = min(pl.thread_pool_size(), len(items)) - 1
    futures = [_pool(os.getpid()).submit(work) for _ in range(helpers)]
    try:
        work()
    finally:
        # A helper that is still queued behind another caller's job is no longer needed.
        started = wait([future for future in futures if not future.cancel()]).done
    for future in started:
        future.result()
    return [results[at] for at in range(len(items))]


@contextmanager
def in_this_thread() -> Iterator[None]:
    """For work that Polars calls back. Helpers could wait for the very workers that wait here."""
    was_busy = getattr(_thread, "busy", False)
    _thread.busy = True
    try:
        yield
    finally:
        _thread.busy = was_busy


def _taken(waiting: list[int]) -> int | None:
    try:
        return waiting.pop()
    except IndexError:
        return None
