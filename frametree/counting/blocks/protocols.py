"""Where batches and blocks are kept. The work on them is the same in a process and on a cluster.

Work is a function of the batches, or blocks, of one partition. It may be sent to another machine,
so it can be pickled, and the answers of the partitions add up.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Final, Protocol, Self, TypeVar

import polars as pl

from frametree.counting.blocks.block import Block

BATCH_CELLS: Final = 4_000_000  # 32 MB of doubles: enough to outweigh the calls on each column.
_MOST_BATCH_ROWS: Final = 500_000  # A longer column would not stay in the processor's cache.


def rows_in_a_batch(columns: int) -> int:
    return max(min(BATCH_CELLS // max(columns, 1), _MOST_BATCH_ROWS), 1)


class Addable(Protocol):
    def __add__(self, other: Self, /) -> Self: ...


Answer = TypeVar("Answer", bound=Addable)
Binner = Callable[[Iterable[pl.DataFrame], int], Iterator[Block]]  # Given a partition's number.


@dataclass(frozen=True, slots=True)
class Needs:
    """What some work reads of a block, beside its observations."""

    # Of these columns, the codes, and the values in the bins that are listed, in rising order.
    bins: Mapping[str, Sequence[int]] = field(default_factory=dict)
    every_code: bool = False


class Blocks(Protocol):
    @property
    def rows(self) -> int: ...

    def reduce(
        self, work: Callable[[Iterable[Block]], Answer], needs: Needs, purpose: str
    ) -> Answer:
        """The blocks may lack whatever the work does not need."""


class Batches(Protocol):
    """Some columns of the user's rows."""

    @property
    def schema(self) -> Mapping[str, pl.DataType]: ...

    def reduce(
        self, work: Callable[[Iterable[pl.DataFrame]], Answer], names: Collection[str], purpose: str
    ) -> Answer:
        """Read the rows again, with only the columns `names`."""

    def binned(self, binner: Binner) -> Blocks:
        """Read the rows for the last time, and keep their blocks."""
