"""The group-by that turns rows' slots into counts.

A row's class, node, column and slot are packed into one key. NumPy sorts the keys with vector
instructions, and Polars then groups them in one pass, which is twice as fast as hashing them.
Weights and targets would not follow their keys through that sort, so NumPy adds them up by key.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Final

import numpy as np
import polars as pl

from frametree.threads import map_in_threads

# Keys grouped at a time: enough to outweigh the calls, and few enough to stay in cache.
_BLOCK: Final = 1 << 19
_BLOCK_OF_COLUMNS: Final = 1 << 17  # Keys of several columns differ more, and sort more slowly.


def sum_by_slot(
    slots: np.ndarray,
    sizes: np.ndarray,
    rows: np.ndarray | None,
    groups: np.ndarray,
    group_count: int,
    amounts: Sequence[np.ndarray],
) -> np.ndarray:
    """Rows, and then the total of each amount, by [sum, group, slot].

    `slots` is by [column, row], and each column has `sizes` of them. `groups` and `amounts` have
    an entry for each of `rows`, or for every row if that is None.
    """
    height, edges = len(groups), np.concatenate(([0], sizes.cumsum()))
    sums = np.zeros((1 + len(amounts), group_count, edges[-1]))
    if not height or not len(sizes):
        return sums
    firsts = [*range(0, len(sizes), max(1, _BLOCK_OF_COLUMNS // height)), len(sizes)]
    stride = max(edges.item(stop) - edges.item(first) for first, stop in pairwise(firsts))
    key_type = np.uint32 if group_count * stride < 2**32 else np.uint64
    bases = np.multiply(groups, stride, dtype=key_type, casting="unsafe")

    def add_columns(block: int) -> None:
        first, stop = firsts[block : block + 2]
        own, offsets = slots[first:stop], (edges[first:stop, None] - edges[first]).astype(key_type)
        totals = np.zeros((len(sums), group_count * stride))
        for start in range(0, height, _BLOCK):
            some = slice(start, start + _BLOCK)
            keys = own[:, some] if rows is None else own.take(rows[some], axis=1, mode="clip")
            keys = keys + bases[some]
            own_amounts = [amount[some] for amount in amounts]
            if len(own) > 1:
                keys += offsets
                own_amounts = [np.tile(amount, len(own)) for amount in own_amounts]
            _add_up(keys.ravel(), own_amounts, totals)
        found = totals.reshape(len(sums), group_count, stride)
        sums[..., edges[first] : edges[stop]] = found[..., : edges[stop] - edges[first]]

    map_in_threads(add_columns, range(len(firsts) - 1), len(slots) * height)
    return sums


def _add_up(keys: np.ndarray, amounts: Sequence[np.ndarray], totals: np.ndarray) -> None:
    if amounts:
        places = keys.astype(np.intp)
        for total, amount in zip(totals[1:], amounts, strict=True):
            total += np.bincount(places, amount, len(total))
    keys.sort()
    found, rows = pl.Series("key", keys).set_sorted().value_counts().get_columns()
    totals[0][found.to_numpy().astype(np.intp)] += rows.to_numpy()
