"""Streaming some columns of a LazyFrame."""

from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Final

import polars as pl

from frametree.counting.progress import Progress
from frametree.errors import SourceError

BATCH_CELLS: Final = 4_000_000
_MOST_BATCH_ROWS: Final = 500_000


@contextmanager
def reading() -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, OSError) as error:
        raise SourceError(
            "Polars could not read the LazyFrame. Check that its files exist and that "
            f"collect() works on it. It said: {str(error).strip()[:600]}"
        ) from error


@dataclass(frozen=True, eq=False)
class Stream:
    frame: pl.LazyFrame
    names: list[str]
    progress: Progress = field(default_factory=Progress)

    def select(self, names: Iterable[str | None]) -> pl.LazyFrame:
        wanted = set(names)
        # By position, since Polars reads some names as patterns. One column keeps the height.
        places = [at for at, name in enumerate(self.names) if name in wanted]
        return self.frame.select(pl.nth(places or [0]))

    def batches(
        self, names: Iterable[str | None], purpose: str, rows: int | None = None
    ) -> Generator[pl.DataFrame, None, None]:
        wanted = set(names)
        size = max(min(BATCH_CELLS // max(len(wanted), 1), _MOST_BATCH_ROWS), 1)
        with reading(), self.progress.scan(purpose, rows, streamed=True) as bar:
            for batch in self.select(wanted).collect_batches(chunk_size=size, engine="streaming"):
                yield batch
                bar.update(len(batch))
