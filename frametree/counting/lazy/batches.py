"""Streaming some columns of a LazyFrame."""

from collections.abc import Callable, Collection, Generator, Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from typing import Final

import polars as pl

from frametree.counting.blocks.protocols import Answer, Binner, rows_in_a_batch
from frametree.counting.lazy.store import BlockStore
from frametree.counting.progress import Progress
from frametree.errors import SourceError

_LONGEST_QUOTE: Final = 600  # Characters. Polars may append a whole query plan.


@contextmanager
def reading() -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, OSError) as error:
        raise SourceError(
            "Polars could not read the LazyFrame. Check that its files exist and that "
            f"collect() works on it. It said: {str(error).strip()[:_LONGEST_QUOTE]}"
        ) from error


@dataclass(frozen=True, eq=False)
class Stream:
    frame: pl.LazyFrame
    all_names: list[str]
    schema: Mapping[str, pl.DataType]  # Of the columns that are read.
    stores: ExitStack  # It closes the blocks.
    progress: Progress = field(default_factory=Progress)

    def select(self, names: Collection[str]) -> pl.LazyFrame:
        wanted = set(names)
        # By position, since Polars reads some names as patterns. One column keeps the height.
        places = [at for at, name in enumerate(self.all_names) if name in wanted]
        return self.frame.select(pl.nth(places or [0]))

    def batches(self, names: Collection[str], purpose: str) -> Generator[pl.DataFrame, None, None]:
        size = rows_in_a_batch(len(names))
        with reading(), self.progress.scan(purpose, streamed=True) as bar:
            for batch in self.select(names).collect_batches(chunk_size=size, engine="streaming"):
                yield batch
                bar.update(len(batch))

    def reduce(
        self, work: Callable[[Iterable[pl.DataFrame]], Answer], names: Collection[str], purpose: str
    ) -> Answer:
        with closing(self.batches(names, purpose)) as batches:
            return work(batches)

    def binned(self, binner: Binner) -> BlockStore:
        store = BlockStore(self.progress)
        self.stores.callback(store.close)
        with closing(self.batches(self.schema, "binning")) as batches:
            for block in binner(batches, 0):
                store.add(block)
        return store
