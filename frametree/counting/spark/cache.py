"""How a block lies in Spark's cache: as one row of parts, so that a scan is sent only some.

Sending bytes from Java to Python is most of a scan's time, and a column's values are eight times
the size of its codes. So they are kept in one piece for each bin. A scan takes the pieces of the
few bins that a threshold lies in, or that it opens, and one value stands in for each other bin's.
"""

import pickle
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Final

import numpy as np
import pyarrow as pa

from frametree.counting.blocks.block import Block
from frametree.counting.blocks.protocols import Needs
from frametree.tree.routing.sides import Values

ROW_COUNT: Final = "row_count"
_CORE: Final = "core"  # The block without its codes or values.


@dataclass(frozen=True)
class CacheLayout:
    """Each column that is read has three parts, which are named by its place."""

    names: Sequence[str]  # The features come first, in the order of their codes.
    feature_count: int

    @property
    def schema(self) -> str:
        parts = (
            f"codes{at} binary, values{at} binary, pieces{at} array<binary>"
            for at in range(len(self.names))
        )
        return ", ".join([f"{ROW_COUNT} long", f"{_CORE} binary", *parts])

    def row(self, block: Block) -> pa.RecordBatch:
        core = replace(block, codes=block.codes[:0], values={})
        parts = {ROW_COUNT: pa.array([len(block.observations)]), _CORE: pickled(core)}
        for at, name in enumerate(self.names):
            codes = block.codes[at] if at < self.feature_count else np.empty(0)
            values, pieces = _in_pieces(block.values.get(name), codes)
            parts[f"codes{at}"] = _binaries(codes, [0, len(codes)])
            parts[f"values{at}"] = pickled(values)
            parts[f"pieces{at}"] = pa.ListArray.from_arrays([0, len(pieces)], pieces)
        return pa.RecordBatch.from_pydict(parts)

    def parts(self, needs: Needs) -> list[str]:
        """As expressions of Spark SQL."""
        places = {name: at for at, name in enumerate(self.names) if name in needs.bins}
        coded = range(self.feature_count) if needs.every_code else places.values()
        parts = [_CORE, *(f"codes{at}" for at in coded)]
        for name, at in places.items():
            # An array that is a literal leaves the query's compiled code the same for every scan.
            codes = f"CAST(array({', '.join(map(str, needs.bins[name]))}) AS ARRAY<INT>)"
            parts += [f"values{at}", f"transform({codes}, k -> get(pieces{at}, k)) AS pieces{at}"]
        return parts

    def blocks(self, needs: Needs, batches: Iterable[pa.RecordBatch]) -> Iterator[Block]:
        """From cached rows that have the `parts` for these needs."""
        for batch in batches:
            for row in range(len(batch)):
                yield self._block({name: batch[name][row] for name in batch.column_names}, needs)

    def _block(self, parts: Mapping[str, pa.Scalar], needs: Needs) -> Block:
        core = pickle.loads(parts[_CORE].as_buffer())
        # Memory that is never touched costs nothing.
        codes = np.zeros((self.feature_count, len(core.observations)), core.codes.dtype)
        values = {}
        for at, name in enumerate(self.names):
            if at < self.feature_count and f"codes{at}" in parts:
                codes[at] = np.frombuffer(parts[f"codes{at}"].as_buffer(), codes.dtype)
            if name in needs.bins and (own := pickle.loads(parts[f"values{at}"].as_buffer())):
                if isinstance(own, _StandIns):
                    own = own.with_pieces(codes[at], needs.bins[name], parts[f"pieces{at}"])
                values[name] = own
        return replace(core, codes=codes, values=values)


@dataclass(frozen=True)
class _StandIns:
    by_code: Values  # One value of each bin.

    def with_pieces(self, codes: np.ndarray, wanted: Sequence[int], pieces: pa.Scalar) -> Values:
        """A value for each row, which is its own if it is in one of the sorted `wanted` bins."""
        by_code = self.by_code
        places = codes.astype(np.intp)
        array = by_code.array.take(places)
        rows = np.isin(np.arange(len(by_code.array)), wanted).take(places).nonzero()[0]
        own = b"".join(piece for piece in pieces.as_py() if piece is not None)
        array[rows[codes[rows].argsort(kind="stable")]] = np.frombuffer(own, array.dtype)
        missing = None if by_code.missing is None else by_code.missing.take(places)
        return replace(by_code, array=array, missing=missing)


def _in_pieces(
    values: Values | None, codes: np.ndarray
) -> tuple[_StandIns | Values | None, pa.Array]:
    # Rare categories share a bin but not a side, and the largest numbers have no plain bytes.
    if not values or not len(codes) or values.trained.categorical or values.array.dtype == object:
        return values, _binaries(np.empty(0), [0])
    order = codes.argsort(kind="stable")
    starts = codes.searchsorted(np.arange(int(codes.max()) + 1, dtype=codes.dtype), sorter=order)
    firsts = order[starts]
    missing = None if values.missing is None else values.missing[firsts]
    by_code = replace(values, array=values.array[firsts], missing=missing)
    return _StandIns(by_code), _binaries(values.array.take(order), [*starts, len(codes)])


def pickled(value: object) -> pa.Array:
    data = np.frombuffer(pickle.dumps(value, protocol=5), np.uint8)
    return _binaries(data, [0, len(data)])


def _binaries(array: np.ndarray, bounds: Sequence[int]) -> pa.Array:
    """The bytes of the array between each two bounds, without a copy."""
    offsets = np.array(bounds, np.int32) * array.itemsize
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(array)]
    return pa.Array.from_buffers(pa.binary(), len(offsets) - 1, buffers)
