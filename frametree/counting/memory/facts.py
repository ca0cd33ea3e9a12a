"""Facts about the columns and groups of rows in memory: a frame, or one batch of a stream."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from frametree.counting.categories import CategoryFacts
from frametree.counting.memory.observations import Observations
from frametree.counting.memory.roles import KeptRows, times
from frametree.frames.tables import Cells
from frametree.frames.values import as_categories


@dataclass(frozen=True, slots=True, eq=False)
class CellFacts:
    """Of one column of the kept rows."""

    cells: Cells
    kept: KeptRows

    def missing_rows(self) -> int:
        values = as_categories(self.cells)
        if self.kept.frequencies is None or not values.has_nulls():
            return values.null_count()
        return int(self.kept.frequencies[values.is_null().to_numpy()].sum())

    def categories(self) -> CategoryFacts:
        values = as_categories(self.cells)
        frequencies, groups = self.kept.frequencies, self.kept.groups
        if frequencies is None and groups is None:
            present = values.drop_nulls() if values.has_nulls() else values
            counts = present.value_counts(name="rows")
        else:
            columns = {"value": values}
            figures = {"rows": pl.len()}
            if frequencies is not None:
                columns["rows"] = pl.Series(frequencies).cast(pl.Int64)
                figures["rows"] = pl.sum("rows")
            if groups is not None:
                columns["groups"] = groups
                figures["groups"] = pl.n_unique("groups")
            counts = pl.DataFrame(columns).drop_nulls("value").group_by("value").agg(**figures)
        return CategoryFacts(counts, values.dtype == pl.String)

    def is_all_distinct(self) -> bool:
        values = as_categories(self.cells)
        return not values.has_nulls() and values.n_unique() == len(values)


def scores_by_group(
    codes: np.ndarray, observations: Observations, centre: float, group_numbers: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each column and then the target: each group's total score, and that of their squares."""
    targets = observations.targets
    for own in (*codes, observations.classes if targets is None else targets - centre):
        scores = own.astype(np.float64)
        counted = times(scores, observations.frequencies)
        yield np.bincount(group_numbers, counted), np.bincount(group_numbers, counted * scores)
