"""Sampling a frame in memory, and a LazyFrame."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from frametree.counting.role_checks import MAX_CLASSES
from frametree.counting.sampling.drawing import (
    Drawn,
    SampleRequest,
    Strata,
    copies_taken,
    taken_rows,
)
from frametree.frames.tables import Table, as_table


@dataclass(frozen=True, eq=False)
class FrameSampler:
    table: Table
    request: SampleRequest

    def strata(self) -> Strata:
        return Strata(np.bincount(self._strata, self._frequencies), self.table.height)

    def draw(self, rates: np.ndarray) -> Drawn:
        columns = {f"c{at}": _plain(self.table, name) for at, name in enumerate(self.request.names)}
        keys = pl.DataFrame(columns).hash_rows(self.request.seed % 2**64).to_numpy()
        # Grouping is slow, so it is spared the rows that have no equal and are not taken alone.
        is_taken = copies_taken(self._frequencies, rates[self._strata], _draws(keys)) > 0
        rows = np.flatnonzero(is_taken | _is_repeated(keys))
        sets = (
            pl.DataFrame({"key": keys[rows], "row": rows, "n": self._frequencies[rows]})
            .group_by("key")
            .agg(pl.first("row"), pl.sum("n"))
            .sort("key")
        )
        set_keys, firsts, sizes = (column.to_numpy() for column in sets)
        strata = self._strata[firsts]
        copies = copies_taken(sizes, rates[strata], _draws(set_keys))
        kept = copies > 0
        return Drawn(taken_rows(self.table, firsts[kept]), strata[kept], copies[kept])

    def everything(self) -> None:
        return None

    @cached_property
    def _frequencies(self) -> np.ndarray:
        return _frequencies(self.table, self.request)

    @cached_property
    def _strata(self) -> np.ndarray:
        labels = _labels(self.table, self.request)
        known = labels.unique().sort()
        return labels.replace_strict(
            known, pl.int_range(len(known), eager=True), return_dtype=pl.Int64
        ).to_numpy()


@dataclass(frozen=True, eq=False)
class StreamSampler:
    """Its draws follow the order of the rows: finding equal rows would need all of them at once."""

    batches: Callable[[list[str], str], Iterator[pl.DataFrame]]  # By columns and purpose.
    request: SampleRequest

    def strata(self) -> Strata:
        rows, stored_rows = self._counts
        return Strata(np.array(list(rows.values()), float), stored_rows)

    def draw(self, rates: np.ndarray) -> Drawn:
        request = self.request
        numbers = {label: number for number, label in enumerate(self._counts[0])}
        rng = np.random.default_rng(request.seed)
        frames, all_strata, all_copies = [], [], []
        for batch in self.batches([*request.names, *request.roles.reserved], "sampling"):
            table = as_table(batch)
            labels = _labels(table, request)
            strata = labels.replace_strict(numbers, default=0, return_dtype=pl.Int64).to_numpy()
            draws = rng.random(batch.height)
            copies = copies_taken(_frequencies(table, request), rates[strata], draws)
            frames.append(batch.filter(copies > 0))
            all_strata.append(strata[copies > 0])
            all_copies.append(copies[copies > 0])
        table = as_table(pl.concat(frames, rechunk=True))
        return Drawn(table, np.concatenate(all_strata), np.concatenate(all_copies))

    def everything(self) -> None:
        return None

    @cached_property
    def _counts(self) -> tuple[Counter[Hashable], int]:
        """The rows with each label, and the stored rows."""
        rows: Counter[Hashable] = Counter()
        stored_rows = 0
        for batch in self.batches(self.request.roles.reserved, "counting the classes"):
            table = as_table(batch)
            own = {"label": _labels(table, self.request), "n": _frequencies(table, self.request)}
            if len(rows) <= MAX_CLASSES + 1:
                rows.update(dict(pl.DataFrame(own).group_by("label").sum().rows()))
            stored_rows += batch.height
        return rows, stored_rows


def _draws(keys: np.ndarray) -> np.ndarray:
    return (keys >> np.uint64(11)) / 2**53  # As many bits as a double holds.


def _is_repeated(keys: np.ndarray) -> np.ndarray:
    in_order = np.sort(keys)
    repeated = np.unique(in_order[1:][in_order[1:] == in_order[:-1]])
    return pl.Series(keys).is_in(pl.Series(repeated).implode()).to_numpy()


def _labels(table: Table, request: SampleRequest) -> pl.Series:
    if not request.by_class or request.roles.target is None:
        return pl.zeros(table.height, pl.Int8, eager=True)
    return _plain(table, request.roles.target)


def _frequencies(table: Table, request: SampleRequest) -> np.ndarray:
    """One that is not usable counts as 0 here, and is refused when all the rows are measured."""
    if request.roles.frequency is None:
        return np.ones(table.height)
    given = table.series(request.roles.frequency).cast(pl.Float64, strict=False).to_numpy()
    return np.where(np.isfinite(given) & (given > 0), given, 0.0)


def _plain(table: Table, name: str) -> pl.Series:
    """A column in a type that does not depend on the library that held it."""
    series = table.series(name)
    if series.dtype in (pl.Categorical, pl.Enum):
        return series.cast(pl.String)
    # pandas makes floats of integers that have gaps.
    return series.cast(pl.Float64).fill_nan(None) if series.dtype.is_numeric() else series
