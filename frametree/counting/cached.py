"""A source that remembers its first answers, for fits that are likely to start alike."""

from collections.abc import Mapping, Sequence
from typing import Any, Final

import numpy as np

from frametree.counting.source import BinContents, Counts, CountSource, Region, WideBins
from frametree.counting.subsets import RowSubset
from frametree.tree.splits import Split

_MOST_SPLITS: Final = 256
_MOST_NUMBERS: Final = 1 << 23  # In the counts that are kept.


class CachedSource:
    """Regions are told apart by identity, so only those that it keeps alive are remembered."""

    def __init__(self, source: CountSource) -> None:
        self._source, self.survey, self.in_memory = source, source.survey, source.in_memory
        self._roots: dict[RowSubset, Region] = {}
        self._sides: dict[tuple[int, Split], tuple[Region, Region]] = {}
        self._kept: set[int] = set()
        self._tallies: dict[tuple[int, float], tuple[np.ndarray, np.ndarray]] = {}

    def root(self, part: RowSubset) -> Region:
        if part not in self._roots:
            self._roots[part] = self._source.root(part)
            self._kept.add(id(self._roots[part]))
        return self._roots[part]

    def divide(self, splits: Sequence[tuple[Region, Split]]) -> list[tuple[Region, Region]]:
        keys = [(id(region), split) for region, split in splits]
        found = {key: sides for key in keys if (sides := self._sides.get(key))}
        new = [at for at, key in enumerate(keys) if key not in found]
        for at, sides in zip(new, self._source.divide([splits[at] for at in new]), strict=True):
            found[keys[at]] = sides
            if keys[at][0] in self._kept and len(self._sides) < _MOST_SPLITS:
                self._sides[keys[at]] = sides
                self._kept.update(map(id, sides))
        return [found[key] for key in keys]

    def count(self, regions: Sequence[Region], centres: np.ndarray, binned: int) -> Counts:
        keys = list(zip(map(id, regions), centres.tolist(), strict=True))
        known = {at: self._tallies[key] for at, key in enumerate(keys) if key in self._tallies}
        counts = {at: own for at, (own, _) in known.items()}
        sums = {at: own for at, (_, own) in known.items()}
        if new := [at for at in range(len(keys)) if at not in known]:
            new_binned = sum(at < binned for at in new)
            tally = self._source.count([regions[at] for at in new], centres[new], new_binned)
            sums |= {at: tally.sums[..., place] for place, at in enumerate(new)}
            for place, at in enumerate(new[:new_binned]):
                counts[at] = own = tally.histograms[:, place]
                if keys[at][0] in self._kept and own.size * len(self._tallies) < _MOST_NUMBERS:
                    self._tallies[keys[at]] = own.copy(), sums[at]
            if not known:
                return tally
        return Counts(
            np.stack([counts[at] for at in range(binned)], axis=1),
            np.stack([sums[at] for at in range(len(keys))], axis=-1),
        )

    def totals(self, regions: Sequence[Region], centres: np.ndarray) -> tuple[np.ndarray, Any]:
        return self._source.totals(regions, centres)

    def open_bins(
        self, regions: Sequence[Region], centres: np.ndarray, windows: Mapping[int, WideBins]
    ) -> dict[int, BinContents]:
        return self._source.open_bins(regions, centres, windows)
