"""A source that keeps its first answers, for fits that are likely to start alike."""

from collections.abc import Mapping, Sequence
from typing import Final, cast

import numpy as np

from frametree.counting.filled import FilledBins, RowsInMemory
from frametree.counting.source import BinContents, Counts, CountSource, Region, WideBins
from frametree.counting.subsets import RowSubset
from frametree.tree.splits import Split

# Fits part ways after a few levels, so only the top of the tree is worth its memory.
_MOST_SPLITS: Final = 256
_MOST_NUMBERS: Final = 1 << 23  # In the histograms that are kept.


class CachedSource:
    """Regions are told apart by identity, so only those that it keeps alive are looked up."""

    def __init__(self, source: CountSource) -> None:
        self._source = source
        self.survey = source.survey
        self.in_memory = source.in_memory
        self._roots: dict[RowSubset, Region] = {}
        self._sides: dict[tuple[int, Split], tuple[Region, Region]] = {}
        self._kept: set[int] = set()
        # By region and centre.
        self._histograms: dict[tuple[int, float], np.ndarray] = {}
        self._sums: dict[tuple[int, float], np.ndarray] = {}

    def root(self, subset: RowSubset) -> Region:
        if subset not in self._roots:
            self._roots[subset] = self._source.root(subset)
            self._kept.add(id(self._roots[subset]))
        return self._roots[subset]

    def divide(self, splits: Sequence[tuple[Region, Split]]) -> list[tuple[Region, Region]]:
        keys = [(id(region), split) for region, split in splits]
        found = {key: self._sides[key] for key in keys if key in self._sides}
        # Once each: a second answer would free the first, whose ids could then be used again.
        new = {key: at for at, key in enumerate(keys) if key not in found}.values()
        for at, sides in zip(new, self._source.divide([splits[at] for at in new]), strict=True):
            found[keys[at]] = sides
            if id(splits[at][0]) in self._kept and len(self._sides) < _MOST_SPLITS:
                self._sides[keys[at]] = sides
                self._kept.update(map(id, sides))
        return [found[key] for key in keys]

    def count(self, regions: Sequence[Region], centres: np.ndarray, binned: int) -> Counts:
        if not binned:
            return self._source.count(regions, centres, binned)
        keys = list(zip(map(id, regions), centres.tolist(), strict=True))
        histograms = {key: self._histograms[key] for key in keys if key in self._histograms}
        sums = {key: self._sums[key] for key in histograms}
        if new := [at for at, key in enumerate(keys) if key not in histograms]:
            new_binned = [keys[at] for at in new if at < binned]
            counts = self._source.count([regions[at] for at in new], centres[new], len(new_binned))
            sums |= {keys[at]: counts.sums[..., place] for place, at in enumerate(new)}
            for place, key in enumerate(new_binned):
                histograms[key] = counts.histograms[:, place]
                self._keep(key, histograms[key], sums[key])
            if len(new) == len(keys):
                return counts
        return Counts(
            np.stack([histograms[key] for key in keys[:binned]], axis=1),
            np.stack([sums[key] for key in keys], axis=-1),
        )

    def count_filled(self, regions: Sequence[Region], centres: np.ndarray) -> FilledBins:
        return cast(RowsInMemory, self._source).count_filled(regions, centres)

    def _keep(self, key: tuple[int, float], histograms: np.ndarray, sums: np.ndarray) -> None:
        region, _ = key
        if region in self._kept and histograms.size * len(self._histograms) < _MOST_NUMBERS:
            self._histograms[key] = histograms.copy()  # A view would keep its whole batch alive.
            self._sums[key] = sums

    def totals(
        self, regions: Sequence[Region], centres: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        return self._source.totals(regions, centres)

    def open_bins(
        self, regions: Sequence[Region], centres: np.ndarray, bins: Mapping[int, WideBins]
    ) -> dict[int, BinContents]:
        return self._source.open_bins(regions, centres, bins)
