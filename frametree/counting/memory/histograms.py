"""The group-by that turns rows' bin codes into histograms.

A row's class, node, column and code are packed into one key. NumPy sorts the keys with vector
instructions, and Polars then groups them in one pass, which is twice as fast as hashing them.
Weights and targets would not follow their keys through that sort, so they are added up by key.
"""

from functools import cache
from itertools import pairwise
from typing import Any, Final

import numpy as np
import polars as pl

from frametree.counting.memory.adding import totals_by_key
from frametree.counting.memory.observations import Terms
from frametree.threads import map_in_threads

# Keys grouped at a time: enough to outweigh the calls, and few enough to stay in cache.
_CHUNK: Final = 1 << 19
_CHUNK_OF_COLUMNS: Final = 1 << 17  # Keys of several columns differ more, and sort more slowly.
_LONG_RUN: Final = 100  # Rows for each key. With fewer, grouping is slower than adding up by key.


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
    only_counts = len(terms) == 1 and terms[0] is None
    key_type = _key_type(stratum_count * stride, is_sorted=only_counts)
    bases = np.multiply(strata, stride, dtype=key_type, casting="unsafe")

    # Each term once for each of the columns that are grouped together. They then make one chunk.
    repeated = [] if only_counts else [np.ones(height) if own is None else own for own in terms]
    if firsts[1] > 1:
        repeated = [np.tile(term, firsts[1]) for term in repeated]

    def add_columns(first_and_stop: tuple[int, int]) -> None:
        first, stop = first_and_stop
        own = codes[first:stop]
        offsets = (edges[first:stop, None] - edges[first]).astype(key_type)
        totals = np.zeros((len(sums), stratum_count * stride))
        for start in range(0, height, _CHUNK):
            some = slice(start, start + _CHUNK)
            keys = own[:, some] if rows is None else own.take(rows[some], axis=1, mode="clip")
            keys = keys + bases[some]
            if len(own) > 1:
                keys += offsets
            if only_counts:
                _count(keys.ravel(), totals[0])
            else:
                own_terms = [term[start : start + keys.size] for term in repeated]
                totals += totals_by_key(keys.ravel(), own_terms, totals.shape[1])
        found = totals.reshape(len(sums), stratum_count, stride)
        sums[..., edges[first] : edges[stop]] = found[..., : edges[stop] - edges[first]]

    map_in_threads(add_columns, list(pairwise(firsts)), len(codes) * height)
    return sums


def sums_by_filled_bin(
    codes: np.ndarray,
    column_starts: np.ndarray,
    node_starts: np.ndarray,
    all_bins: int,
    classes: np.ndarray,
    width: int,
    terms: Terms,
) -> tuple[np.ndarray, np.ndarray]:
    """The bins that hold rows, and the total of each term by [term, class, filled bin].

    `codes` is by [column, row]. A bin's number, which is below `all_bins`, is its code plus the
    start of its column and of its row's node.
    """
    # The low bits of a key carry through the sort what is needed after it: the class, or the row.
    only_counts = len(terms) == 1 and terms[0] is None
    carried = classes if only_counts else np.arange(len(classes))
    bits = ((width if only_counts else len(classes)) - 1).bit_length()
    key_type = _key_type(all_bins << bits, is_sorted=False)
    keys = codes + node_starts.astype(key_type)
    keys += column_starts.astype(key_type)[:, None]
    keys <<= bits
    keys |= carried.astype(key_type)
    keys = keys.ravel()
    keys.sort()

    bins = keys >> bits
    is_first = np.ones(len(bins), bool)
    np.not_equal(bins[1:], bins[:-1], out=is_first[1:])
    filled = bins.compress(is_first).astype(np.intp)
    places = is_first.astype(np.intp)
    places[0] = 0
    places.cumsum(out=places)

    keys &= (1 << bits) - 1
    carried = keys.astype(np.intp)
    if not only_counts:
        terms = [None if term is None else term.take(carried) for term in terms]
        carried = classes.astype(np.intp).take(carried)
    carried *= len(filled)
    places += carried
    if only_counts:  # They stay whole numbers, which are the quickest to add up along a column.
        return filled, np.bincount(places, minlength=width * len(filled)).reshape(1, width, -1)
    sums = [np.bincount(places, term, width * len(filled)) for term in terms]
    return filled, np.array(sums, float).reshape(len(terms), width, len(filled))


def _key_type(keys: int, is_sorted: bool) -> type[np.unsignedinteger]:
    if is_sorted and keys < 2**16 and _sorts_short_keys_fast():
        return np.uint16
    return np.uint32 if keys < 2**32 else np.uint64


@cache
def _sorts_short_keys_fast() -> bool:
    """NumPy has vector instructions for 16-bit keys only from Ice Lake and Zen 4 on."""
    config: Any = np.show_config(mode="dicts")
    return "AVX512_ICL" in config.get("SIMD Extensions", {}).get("found", ())


def _count(keys: np.ndarray, rows: np.ndarray) -> None:
    if len(keys) < _LONG_RUN * len(rows):
        rows += np.bincount(keys, minlength=len(rows))
        return
    keys.sort()
    found, counts = pl.Series("key", keys).set_sorted().value_counts().get_columns()
    rows[found.to_numpy().astype(np.intp)] += counts.to_numpy()
