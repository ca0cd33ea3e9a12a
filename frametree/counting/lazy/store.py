"""The blocks of a stream: in memory up to a budget, and in a private temporary file beyond it."""

import mmap
import pickle
import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from typing import IO, Final

from frametree.counting.blocks.block import Block
from frametree.counting.blocks.protocols import Answer, Needs
from frametree.counting.progress import Progress
from frametree.errors import SourceError

MEMORY_BUDGET: Final = 128 << 20  # Bytes. With Polars' own buffers, a fit then stays under 1 GiB.
_ALIGNMENT: Final = 64  # Bytes. Vector instructions read an array fastest from such a boundary.


@dataclass(frozen=True, slots=True)
class _Spilled:
    """A block whose arrays are in the file. Only its outline is pickled, and that stays here."""

    outline: bytes
    start: int
    size: int
    arrays: list[slice]  # Counted from `start`.


class BlockStore:
    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self._blocks: list[Block | _Spilled] = []
        self.rows = 0
        self._bytes = 0
        self._file: IO[bytes] | None = None
        self._opened = ExitStack()
        weakref.finalize(self, self._opened.close)

    def add(self, block: Block) -> None:
        buffers: list[pickle.PickleBuffer] = []
        outline = pickle.dumps(block, protocol=5, buffer_callback=buffers.append)
        arrays = [buffer.raw() for buffer in buffers]
        self.rows += len(block.observations)
        self._bytes += len(outline) + sum(map(len, arrays))
        if self._bytes <= MEMORY_BUDGET:
            self._blocks.append(block)
            return
        try:
            self._blocks.append(self._spill(outline, arrays))
        except OSError as error:
            self.close()
            raise SourceError(
                f"The binned rows could not be written to a temporary file in "
                f"{tempfile.gettempdir()!r}: {error.strerror}. They need about as much room as the "
                "columns do uncompressed. Free some, or set TMPDIR to a folder that has it."
            ) from error

    def _spill(self, outline: bytes, arrays: list[memoryview]) -> _Spilled:
        if self._file is None:
            # It has no name that another process could open, and ends with this one.
            self._file = self._opened.enter_context(tempfile.TemporaryFile(prefix="frametree"))  # noqa: SIM115
        start = _pad(self._file, mmap.ALLOCATIONGRANULARITY)
        places = []
        for array in arrays:
            offset = _pad(self._file, _ALIGNMENT) - start
            places.append(slice(offset, offset + len(array)))
            self._file.write(array)
        self._file.flush()
        return _Spilled(outline, start, self._file.tell() - start, places)

    def reduce(
        self, work: Callable[[Iterable[Block]], Answer], needs: Needs, purpose: str
    ) -> Answer:
        """`needs` makes no difference: of a mapped file, only the pages in use are read."""
        with self._progress.scan(purpose, self.rows, streamed=True) as bar:

            def blocks() -> Iterator[Block]:
                for stored in self._blocks:
                    block = stored if isinstance(stored, Block) else self._mapped(stored)
                    yield block
                    bar.update(len(block.observations))

            return work(blocks())

    def _mapped(self, spilled: _Spilled) -> Block:
        """Each block has a map of its own, which leaves memory when the block does."""
        assert self._file is not None
        whole = memoryview(
            mmap.mmap(
                self._file.fileno(), spilled.size, access=mmap.ACCESS_READ, offset=spilled.start
            )
        )
        return pickle.loads(spilled.outline, buffers=[whole[place] for place in spilled.arrays])

    def close(self) -> None:
        self._blocks.clear()
        with suppress(OSError):  # On a full disk, closing fails to write what is left, but closes.
            self._opened.close()


def _pad(file: IO[bytes], boundary: int) -> int:
    """Write zeros up to the next multiple of `boundary`, and say where that is."""
    file.write(bytes(-file.tell() % boundary))
    return file.tell()
