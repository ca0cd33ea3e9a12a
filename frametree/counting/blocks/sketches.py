"""Summaries of a column that take batch after batch in bounded memory, and that can be merged."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Final, Self

import numpy as np
import polars as pl

from frametree.counting.bins import Binning, Bins, range_ends
from frametree.counting.categories import FEWEST_GROUPS, CategoryFacts
from frametree.counting.memory.facts import CellFacts
from frametree.counting.plan import Plan
from frametree.frames.columns import Column
from frametree.frames.values import as_categories, ticks_of

_MOST_BUCKETS: Final = 16_384  # Or eight for each bin, so that the bins get about equal rows.
_BUCKETS_A_BIN: Final = 8
_EVERY_VALUE: Final = -1  # In place of a number of dropped bits.
_LARGEST_LOOKUP: Final = 1 << 22  # Entries. Only the few that are used ever reach the cache.
# A category that can be named has a 100,000th of the rows, so this many counters cannot lose it.
MOST_COUNTERS: Final = 200_000


class MissingCount:
    """All that a column needs if its bins are given."""

    def __init__(self) -> None:
        self.missing = 0

    def add(self, batch: CellFacts) -> None:
        self.missing += batch.missing_rows()

    def merge(self, other: Self) -> None:
        self.missing += other.missing


def _leading_bits(values: np.ndarray, dropped_bits: int) -> np.ndarray:
    # Adding zero makes -0.0 into 0.0.
    bits = np.add(values, 0.0, dtype=np.float64, casting="unsafe").view(np.int64)
    bits >>= dropped_bits
    return bits


@dataclass(frozen=True, eq=False)
class BucketCodes:
    """Finds a value's bin from its leading bits, which is far quicker than a search."""

    dropped_bits: int
    buckets: np.ndarray  # The leading bits of each one that the survey saw.
    codes: np.ndarray  # Of each one's bin.

    @cached_property
    def _table(self) -> np.ndarray:
        # A bucket that the survey never saw gets the bin of the one below it.
        order = self.buckets.argsort()
        spans = np.diff(self.buckets[order], append=self.buckets.max() + 1)
        return self.codes[order].repeat(spans)

    def of(self, values: np.ndarray) -> np.ndarray:
        places = _leading_bits(values, self.dropped_bits)
        places -= self.buckets.min()
        return self._table.take(places, mode="clip")


class Histogram(MissingCount):
    """The rows, least value and greatest value of each bucket, whatever order the rows come in.

    Each value has its own bucket until there are too many. A bucket is then the values that share
    their leading bits as floats, with as many bits as leave few enough buckets.
    """

    def __init__(self, plan: Plan) -> None:
        super().__init__()
        self._most_buckets = max(_MOST_BUCKETS, _BUCKETS_A_BIN * plan.most_values)
        self._dropped_bits = _EVERY_VALUE
        self._buckets: list[np.ndarray] = []  # Lows, highs and rows, once there are any.

    def add(self, batch: CellFacts) -> None:
        values, missing = ticks_of(batch.cells)
        frequencies = batch.kept.frequencies
        if values.dtype.kind == "f":
            missing = np.isnan(values)
        if missing is not None and missing.any():
            super().add(batch)
            values = values[~missing]
            frequencies = None if frequencies is None else frequencies[~missing]
        if frequencies is not None:
            order = values.argsort()
            self._take_in([values[order], values[order], frequencies[order].astype(np.int64)])
            return
        values = np.sort(values)
        firsts = self._firsts(values)
        stops = np.append(firsts[1:], len(values))[: len(firsts)]
        self._take_in([values[firsts], values[stops - 1], stops - firsts])

    def merge(self, other: Self) -> None:
        super().merge(other)
        self._dropped_bits = max(self._dropped_bits, other._dropped_bits)
        if other._buckets:
            self._take_in(other._buckets)

    def _take_in(self, buckets: list[np.ndarray]) -> None:
        if self._buckets:
            buckets = [np.concatenate(pair) for pair in zip(self._buckets, buckets, strict=True)]
        order = buckets[0].argsort(kind="stable")
        lows, highs, rows = (array[order] for array in buckets)
        firsts = self._firsts(lows)
        if len(firsts) > self._most_buckets:
            self._drop_bits(lows[firsts])
            firsts = self._firsts(lows)
        self._buckets = [
            lows[firsts],
            np.maximum.reduceat(highs, firsts),
            np.add.reduceat(rows, firsts),
        ]

    def _drop_bits(self, lows: np.ndarray) -> None:
        """Neighbours stay apart as long as the highest bit in which they differ is kept."""
        bits = _leading_bits(lows, 0).view(np.uint64)
        differences = bits[1:] ^ bits[:-1]
        first_to_go = np.partition(differences, -self._most_buckets)[-self._most_buckets]
        self._dropped_bits = int(first_to_go).bit_length()

    def _firsts(self, ordered: np.ndarray) -> np.ndarray:
        """Where each bucket starts."""
        if self._dropped_bits != _EVERY_VALUE:
            ordered = _leading_bits(ordered, self._dropped_bits)
        is_first = np.ones(len(ordered), bool)
        is_first[1:] = ordered[1:] != ordered[:-1]
        return is_first.nonzero()[0]

    def bins(self, column: Column, plan: Plan) -> tuple[Bins, BucketCodes | None]:
        lows, highs, rows = self._buckets
        column = replace(column, missing_rows=self.missing)
        if self._dropped_bits == _EVERY_VALUE and len(rows) <= plan.most_values:
            return Bins.of_values(column, lows), None
        lasts = range_ends(rows, plan.ranges(int(rows.sum()) + self.missing))
        firsts = np.append(0, lasts[:-1] + 1)
        bins = Bins(
            column, Binning.RANGES, lows[firsts], highs[lasts], lows[firsts] != highs[lasts]
        )
        if self._dropped_bits == _EVERY_VALUE:
            return bins, None
        buckets = _leading_bits(lows, self._dropped_bits)
        if int(buckets.max()) - int(buckets.min()) >= _LARGEST_LOOKUP:
            return bins, None
        codes = np.arange(len(lasts), dtype=np.min_scalar_type(bins.size - 1))
        codes = codes.repeat(np.diff(firsts, append=len(rows)))
        return bins, BucketCodes(self._dropped_bits, buckets, codes)


class CategoryCounts(MissingCount):
    """The rows of each category. Past `MOST_COUNTERS` they are too low, as in Misra and Gries."""

    def __init__(self, only: pl.Series | None = None) -> None:
        super().__init__()
        self.is_exact = True
        self.counts = pl.DataFrame()
        self._members = pl.DataFrame()  # The first few groups that hold each category.
        self._only = only

    def add(self, batch: CellFacts) -> None:
        super().add(batch)
        counts = batch.categories().counts.select("value", pl.col("rows").cast(pl.Int64))
        members = pl.DataFrame()
        if batch.kept.groups is not None:
            pairs = {"value": as_categories(batch.cells), "group": batch.kept.groups}
            members = _as_text(pl.DataFrame(pairs).unique())
        counts = _as_text(counts)
        if self._only is not None:
            counts = counts.filter(pl.col("value").is_in(self._only.implode()))
        self._take_in(counts, members)

    def merge(self, other: Self) -> None:
        super().merge(other)
        self.is_exact &= other.is_exact
        if other.counts.width:
            self._take_in(other.counts, other._members)

    def _take_in(self, counts: pl.DataFrame, members: pl.DataFrame) -> None:
        counts = pl.concat([self.counts, counts]) if self.counts.width else counts
        self.counts = counts.group_by("value").agg(pl.sum("rows"))
        if len(self.counts) > MOST_COUNTERS:
            kept = self.counts.top_k(MOST_COUNTERS, by="rows")
            self.counts = kept.with_columns(pl.col("rows") - pl.min("rows"))
            self.is_exact = False
        if members.width:
            members = pl.concat([self._members, members]) if self._members.width else members
            members = members.join(self.counts, on="value", how="semi").unique()
            self._members = members.group_by("value").head(FEWEST_GROUPS)

    def facts(self, is_plain_text: bool) -> CategoryFacts:
        if not self._members.width:
            return CategoryFacts(self.counts, is_plain_text)
        groups = self._members.group_by("value").len("groups")
        return CategoryFacts(self.counts.join(groups, on="value"), is_plain_text)


def _as_text(frame: pl.DataFrame) -> pl.DataFrame:
    """Each batch may number its categories in a way of its own."""
    coded = [name for name, dtype in frame.schema.items() if dtype in (pl.Categorical, pl.Enum)]
    return frame.cast(dict.fromkeys(coded, pl.String))
