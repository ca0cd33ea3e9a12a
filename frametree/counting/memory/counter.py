"""The one counter of binned rows. It serves a whole frame, and each block of a stream."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Final

import numpy as np

from frametree.counting.filled import FilledBins
from frametree.counting.memory.histograms import sums_by_bin, sums_by_filled_bin
from frametree.counting.memory.observations import Observations
from frametree.counting.source import Counts, Survey, WideBins
from frametree.threads import map_in_threads

_LARGE_REGION: Final = 2_000  # Rows. Smaller regions are handled many at a time.


@dataclass(frozen=True, slots=True, eq=False)
class RowCounter:
    """Each region is an array of row numbers."""

    survey: Survey
    codes: np.ndarray  # By [column, row].
    observations: Observations

    def count(self, regions: Sequence[np.ndarray], centres: np.ndarray, binned: int) -> Counts:
        """Sums for every region, and histograms for the first `binned` of them."""
        survey, observations = self.survey, self.observations
        layout = survey.layout
        rows, sizes = _joined(regions[:binned])
        is_everything = binned == 1 and len(rows) == len(observations)
        picked = slice(None) if is_everything else rows
        strata = observations.classes[picked]
        if binned > 1:
            strata = strata * np.uint32(binned) + np.arange(binned, dtype=np.uint32).repeat(sizes)
        row_centres = observations.centres_by_row(centres[:binned], sizes)
        by_bin = sums_by_bin(
            self.codes,
            survey.sizes,
            None if is_everything else rows,
            strata,
            layout.width * binned,
            observations.terms(picked, row_centres, layout.bin_powers),
        ).reshape(len(layout.bin_powers), layout.width, binned, survey.bin_count)
        if layout.whole_numbers and binned == len(regions) and survey.bins:
            # The bins of any one column hold all of a region's rows.
            return Counts(layout.stats(by_bin), by_bin[..., : survey.sizes[0]].sum(axis=-1))
        return Counts(layout.stats(by_bin), self.sums(regions, centres))

    def count_filled(self, regions: Sequence[np.ndarray], centres: np.ndarray) -> FilledBins:
        """The work is in proportion to the rows, however many bins there are."""
        survey, observations = self.survey, self.observations
        layout = survey.layout
        rows, sizes = _joined(regions)
        row_centres = observations.centres_by_row(centres, sizes)
        origins, sums = sums_by_filled_bin(
            self.codes.take(rows, axis=1, mode="clip"),
            survey.offsets,
            np.arange(0, len(regions) * survey.bin_count, survey.bin_count).repeat(sizes),
            len(regions) * survey.bin_count,
            observations.classes[rows],
            layout.width,
            observations.terms(rows, row_centres, layout.bin_powers),
        )
        return FilledBins.with_missing_apart(origins, layout.stats(sums), len(regions), survey)

    def sums(self, regions: Sequence[np.ndarray], centres: np.ndarray) -> np.ndarray:
        """By [power, class, region]."""
        observations, layout = self.observations, self.survey.layout

        def sum_some(some: slice) -> np.ndarray:
            rows, sizes = _joined(regions[some])
            if len(sizes) == 1:
                return observations.sums_of_all(rows, centres[some], layout)
            row_centres = observations.centres_by_row(centres[some], sizes)
            terms = observations.terms(rows, row_centres, layout.powers)
            keys = np.arange(len(sizes)).repeat(sizes)
            return observations.sums(rows, keys, len(sizes), terms, layout)

        parts = map_in_threads(sum_some, list(_bundles(regions)), rows_worth_threads(regions))
        return np.concatenate(parts, axis=-1)

    def rows_inside(
        self, regions: Sequence[np.ndarray], wide_bins: Mapping[int, WideBins]
    ) -> tuple[np.ndarray, np.ndarray]:
        """The rows that lie in one of the wide bins, and which one, a column after a column.

        The wide bins are numbered through all the columns.
        """
        # A table with a line for each region of each column: by code, the wide bins' numbers.
        line_length = max(self.survey.sizes.item(column) for column in wide_bins)
        line_of_bin: list[int] = []
        near: list[np.ndarray] = []  # The rows to look up in each line.
        near_codes = []
        for column, asked in wide_bins.items():
            codes = self.codes[column]
            first_line = len(near)
            first = 0
            lasts = {region: at for at, region in enumerate(asked.regions.tolist())}
            for region, last in lasts.items():
                line_of_bin += [len(near)] * (last + 1 - first)
                near.append(_near(regions[region], codes, asked.codes[first : last + 1]))
                first = last + 1
            near_codes.append(codes.take(np.concatenate(near[first_line:])))
        none = len(line_of_bin)
        numbers = np.full((len(near), line_length), none, np.min_scalar_type(none))
        bin_codes = np.concatenate([asked.codes for asked in wide_bins.values()])
        numbers[line_of_bin, bin_codes] = np.arange(none)

        rows, sizes = _joined(near)
        line_starts = np.arange(0, numbers.size, line_length).repeat(sizes)
        owners = numbers.take(line_starts + np.concatenate(near_codes))
        inside = (owners < none).nonzero()[0]
        return rows[inside], owners[inside]


def _near(rows: np.ndarray, codes: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Those of the rows whose code may be one of the sorted `wanted` ones. Few rows all stay."""
    if len(rows) <= _LARGE_REGION:
        return rows
    low = wanted.item(0)
    found = codes if len(rows) == len(codes) else codes.take(rows, mode="clip")
    # Codes are unsigned, so those below `low` wrap around to large numbers.
    return rows.compress(found - low <= wanted.item(-1) - low)


def rows_worth_threads(regions: Sequence[np.ndarray]) -> int:
    """With small regions, threads only wait for each other."""
    return sum(rows for rows in map(len, regions) if rows > _LARGE_REGION)


def _joined(regions: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """All their rows, and how many each has."""
    sizes = np.array([len(rows) for rows in regions], np.intp)
    if len(regions) == 1:
        return regions[0], sizes
    return np.concatenate([np.empty(0, np.intp), *regions]), sizes


def _bundles(regions: Sequence[np.ndarray]) -> Iterator[slice]:
    """Each large region alone, and neighbouring small ones together."""
    start = 0
    for at, rows in enumerate(regions):
        if len(rows) > _LARGE_REGION:
            if start < at:
                yield slice(start, at)
            yield slice(at, at + 1)
            start = at + 1
    if start < len(regions):
        yield slice(start, len(regions))
