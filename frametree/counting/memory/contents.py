"""What is inside wide bins, for rows in memory. Each distinct value is a stretch of its own."""

from collections.abc import Mapping, Sequence
from itertools import accumulate, pairwise

import numpy as np

from frametree.counting.memory.counter import RowCounter
from frametree.counting.source import BinContents, WideBins


def bin_contents(
    counter: RowCounter,
    regions: Sequence[np.ndarray],
    centres: np.ndarray,
    wide_bins: Mapping[int, WideBins],
    arrays: Mapping[int, np.ndarray],
) -> dict[int, BinContents]:
    """By column number. The `arrays` of these columns' values must be of one type."""
    observations = counter.observations
    layout = counter.survey.layout
    rows, owners = counter.rows_inside(regions, wide_bins)
    first_owners = [0, *accumulate(len(asked.codes) for asked in wide_bins.values())]

    def by_column(owners: np.ndarray) -> list[tuple[int, slice]]:
        edges = owners.searchsorted(np.array(first_owners, owners.dtype)).tolist()
        return list(zip(wide_bins, (slice(*ends) for ends in pairwise(edges)), strict=True))

    values = np.concatenate([arrays[column][rows[own]] for column, own in by_column(owners)])
    order = values.argsort()
    order = order[owners[order].argsort(kind="stable")]
    rows = rows[order]
    owners = owners[order]
    values = values[order]
    is_first = np.ones(len(rows), bool)
    is_first[1:] = (values[1:] != values[:-1]) | (owners[1:] != owners[:-1])
    firsts = is_first.nonzero()[0]

    if layout.has_deviations:
        centres = centres[np.concatenate([asked.regions for asked in wide_bins.values()])][owners]
    terms = observations.terms(rows, centres, layout.bin_powers)
    stats = layout.stats(observations.sums(rows, is_first.cumsum() - 1, len(firsts), terms, layout))
    owners = owners[firsts]
    values = values[firsts]
    return {
        column: BinContents(owners[own] - first_owner, values[own], values[own], stats[:, own])
        for (column, own), first_owner in zip(by_column(owners), first_owners, strict=False)
    }
