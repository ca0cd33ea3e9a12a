"""The group-by that turns rows' slots into counts."""

from collections.abc import Sequence
from typing import Final

import numpy as np
import polars as pl

from frametree.tree.threads import map_in_threads

_BLOCK: Final = 1 << 18  # Keys grouped at a time, so that they stay in the processor's cache.


def sum_by_slot(
    slots: np.ndarray,
    offsets: np.ndarray,
    rows: np.ndarray | None,
    bases: np.ndarray,
    amounts: Sequence[np.ndarray],
    size: int,
) -> np.ndarray:
    """For each of `size` keys, its rows and then its total of each amount.

    `slots` is by [column, row]. Each of the `rows` has one key in each column: its base, which
    packs its class and node, plus the column's offset, plus its slot.
    """
    sums, height = np.zeros((1 + len(amounts), size)), len(bases)
    offsets = offsets.astype(bases.dtype)[:, None]
    width = max(1, _BLOCK // max(height, 1))

    def add_columns(first: int) -> None:
        columns = slice(first, first + width)
        for start in range(0, height, _BLOCK):
            some = slice(start, start + _BLOCK)
            block = slots[columns]
            block = block[:, some] if rows is None else block.take(rows[some], axis=1, mode="clip")
            keys = block + bases[some]
            keys += offsets[columns]
            groups = _group(keys, [amount[some] for amount in amounts])
            found, *totals = (column.to_numpy() for column in groups.get_columns())
            # Threads work on different columns, and so never on the same key.
            found = found.astype(np.intp)
            for into, total in zip(sums, totals, strict=True):
                into[found] = into[found] + total if start else total

    map_in_threads(add_columns, range(0, len(slots), width), len(slots) * height)
    return sums


def _group(keys: np.ndarray, amounts: Sequence[np.ndarray]) -> pl.DataFrame:
    flat = keys.ravel()
    if not amounts:
        # NumPy sorts with vector instructions, and Polars groups sorted keys without hashing.
        flat.sort()
        return pl.Series("key", flat).set_sorted().value_counts()
    columns = {str(at): np.tile(amount, len(keys)) for at, amount in enumerate(amounts)}
    return pl.DataFrame({"key": flat, **columns}).group_by("key").agg(pl.len(), pl.sum(*columns))
