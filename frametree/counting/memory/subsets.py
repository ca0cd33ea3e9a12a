"""The rows of a frame that are in a subset. `counting.subsets` says how they are chosen."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Final

import numpy as np
import polars as pl

from frametree.counting.memory.observations import Observations
from frametree.counting.subsets import RowSubset, places_in_order
from frametree.frames.tables import Table

_TIE_CHECKS: Final = (2, 8, 32)  # With this many sort keys, see whether more could matter.
_MOST_COPIES_LISTED: Final = 10_000_000  # Rows that frequencies stand for. They take a second.


@dataclass(eq=False)
class FrameSubsets:
    table: Table
    features: Sequence[str]  # In order of name.
    observations: Observations
    group_numbers: np.ndarray | None  # Each row's, counted in the order of the groups' values.
    _places_by_seed: dict[int, np.ndarray] = field(default_factory=dict)  # Of the last seed.

    def rows(self, part: RowSubset) -> tuple[np.ndarray, Observations]:
        """The numbers of the rows in the subset, and what each of them adds there."""
        observations = self.observations
        if part.is_everything:
            return np.arange(len(observations)), observations
        if observations.frequencies is None or self.group_numbers is not None:
            return part.holds(self._places(part.seed)).nonzero()[0], observations
        frequencies = observations.frequencies[self._order].astype(np.int64)
        copies = np.empty(len(frequencies))
        if frequencies.sum() <= _MOST_COPIES_LISTED:
            is_held = part.holds(self._places(part.seed))
            firsts = frequencies.cumsum() - frequencies
            copies[self._order] = np.add.reduceat(is_held, firsts, dtype=np.int64)
        else:
            copies[self._order] = part.copies_held(frequencies)
        return copies.nonzero()[0], replace(observations, frequencies=copies)

    def _places(self, seed: int) -> np.ndarray:
        """Each row's or, where a row's copies are shared out, each copy's in sorted order."""
        if (places := self._places_by_seed.get(seed)) is not None:
            return places
        observations = self.observations
        if self.group_numbers is not None:
            groups = np.array([int(self.group_numbers.max()) + 1])
            places = places_in_order(groups, seed)[self.group_numbers]
        else:
            class_rows = np.bincount(observations.classes, observations.frequencies)
            places = places_in_order(class_rows.astype(np.int64), seed)
            if observations.frequencies is None:
                places[self._order] = places.copy()
        self._places_by_seed = {seed: places}
        return places

    @cached_property
    def _order(self) -> np.ndarray:
        """The rows sorted by class, and then by all their values."""
        observations = self.observations
        keys = [pl.Series(observations.classes)]
        for name in self.features:
            keys.append(sortable(pl.Series("x", self.table.cells(name))))
            if len(keys) in _TIE_CHECKS and not _as_frame(keys).is_duplicated().any():
                break
        else:
            rest = (observations.targets, observations.weights, observations.frequencies)
            keys += [pl.Series(values) for values in rest if values is not None]
        frame = _as_frame(keys)
        return frame.select(pl.arg_sort_by(frame.columns, nulls_last=True)).to_series().to_numpy()


def _as_frame(keys: Sequence[pl.Series]) -> pl.DataFrame:
    return pl.DataFrame({str(at): key for at, key in enumerate(keys)})


def sortable(series: pl.Series) -> pl.Series:
    """Values that sort as they do in a database: text by its code points, and NaN as missing."""
    series = series.alias("x")
    if series.dtype.is_float():
        return series.fill_nan(None)
    return series.cast(pl.String) if series.dtype in (pl.Categorical, pl.Enum, pl.Null) else series
