"""The group-by that turns rows' bin codes into histograms.

A row's class, node, column and code are packed into one key. NumPy sorts the keys with vector
instructions, and Polars then groups them in one pass, which is twice as fast as hashing them.
Weights and targets would not follow their keys through that sort, so NumPy adds them up by key.
"""

from itertools import pairwise
from typing import Final

import numpy as np
import polars as pl

from frametree.counting.memory.observations import Terms
from frametree.threads import map_in_threads

# Keys grouped at a time: enough to outweigh the calls, and few enough to stay in cache.
_CHUNK: Final = 1 << 19
_CHUNK_OF_COLUMNS: Final = 1 << 17  # Keys of several columns differ more, and sort more slowly.


def sums_by_bin(
    codes: np.ndarray,
    sizes: np.ndarray,
    rows: np.ndarray | None,
    strata: np.ndarray,
    stratum_count: int,
    terms: Terms,
) -> np.ndarray:
    """The total of each term, by [term, stratum, bin]. A stratum is one class within one node.

    `codes` is by [column, row], and each column has `sizes` bins. `strata` and `terms` have an
    entry for each of `rows`, or for every row if that is None.
    """
    height = len(strata)
    edges = np.concatenate(([0], sizes.cumsum()))
    sums = np.zeros((len(terms), stratum_count, edges[-1]))
    if not height or not len(sizes):
        return sums
    firsts = [*range(0, len(sizes), max(1, _CHUNK_OF_COLUMNS // height)), len(sizes)]
    stride = max(edges.item(stop) - edges.item(first) for first, stop in pairwise(firsts))
    key_type = np.uint32 if stratum_count * stride < 2**32 else np.uint64
    bases = np.multiply(strata, stride, dtype=key_type, casting="unsafe")

    def add_columns(first_and_stop: tuple[int, int]) -> None:
        first, stop = first_and_stop
        own = codes[first:stop]
        offsets = (edges[first:stop, None] - edges[first]).astype(key_type)
        totals = np.zeros((len(sums), stratum_count * stride))
        for start in range(0, height, _CHUNK):
            some = slice(start, start + _CHUNK)
            keys = own[:, some] if rows is None else own.take(rows[some], axis=1, mode="clip")
            keys = keys + bases[some]
            own_terms = [None if term is None else term[some] for term in terms]
            if len(own) > 1:
                keys += offsets
                own_terms = [None if t is None else np.tile(t, len(own)) for t in own_terms]
            _add_up(keys.ravel(), own_terms, totals)
        found = totals.reshape(len(sums), stratum_count, stride)
        sums[..., edges[first] : edges[stop]] = found[..., : edges[stop] - edges[first]]

    map_in_threads(add_columns, list(pairwise(firsts)), len(codes) * height)
    return sums


def _add_up(keys: np.ndarray, terms: Terms, totals: np.ndarray) -> None:
    if any(term is not None for term in terms):
        places = keys.astype(np.intp)
        for total, term in zip(totals, terms, strict=True):
            if term is not None:
                total += np.bincount(places, term, len(total))
    if terms[0] is None:
        keys.sort()
        found, rows = pl.Series("key", keys).set_sorted().value_counts().get_columns()
        totals[0][found.to_numpy().astype(np.intp)] += rows.to_numpy()
