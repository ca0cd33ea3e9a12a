"""Counting in the engine. Every scan also counts all the rows, to notice if they change."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from frametree.counting.paths import ScannedRows, SplitPath
from frametree.counting.source import BinContents, Counts, Survey, WideBins, changed_between_scans
from frametree.counting.steps import Stretches
from frametree.counting.warehouse.codes import Coding
from frametree.counting.warehouse.contents import ContentsQuery, Opening
from frametree.counting.warehouse.grouping import NULL_STRATUM, in_batches
from frametree.counting.warehouse.phrases import Scan
from frametree.counting.warehouse.routing import Router


@dataclass(eq=False)
class CountedRows(ScannedRows):
    survey: Survey
    router: Router
    codings: Sequence[Coding]
    scan: Scan
    rows: int
    exact: bool

    def _routed(
        self, regions: Sequence[SplitPath], centres: np.ndarray
    ) -> Iterator[tuple[slice, str]]:
        """The regions in as few runs as the engine's longest query allows."""
        waiting = [slice(0, len(regions))] if regions else []
        while waiting:
            some = waiting.pop()
            sql = self.router.routed(regions[some], centres[some])
            fits = len(sql.encode()) <= self.router.relation.engine.longest_part
            if fits or some.stop - some.start == 1:
                yield some, sql
            else:
                middle = (some.start + some.stop) // 2
                waiting += [slice(middle, some.stop), slice(some.start, middle)]

    def count(self, regions: Sequence[SplitPath], centres: np.ndarray, binned: int) -> Counts:
        layout = self.survey.layout
        by_bin = np.zeros((len(layout.bin_powers), layout.width, binned, self.survey.bin_count))
        sums = np.zeros((len(layout.powers), layout.width, len(regions)))
        for some, routed in self._routed(regions, centres):
            self._count(routed, by_bin[:, :, some], sums[..., some])
        return Counts(layout.stats(by_bin), sums)

    def _count(self, routed: str, by_bin: np.ndarray, sums: np.ndarray) -> None:
        """Fill in the arrays, which are for the regions of `routed`."""
        binned = by_bin.shape[2]
        width = self.survey.layout.width
        keys = [coding.key for coding in self.codings] if binned else []
        rows_before = None
        for some in in_batches(keys, self.router.relation.engine):
            grouping = self.router.grouping(routed, keys[some], binned)
            whole, *by_key = grouping.read(self.scan(grouping.query(), "counting"))
            rows = dict(zip(whole.strata.tolist(), whole.sums[0].tolist(), strict=True))
            is_as_surveyed = NULL_STRATUM not in rows and sum(rows.values()) == self.rows
            if not is_as_surveyed or rows_before not in (None, rows):
                raise changed_between_scans()
            rows_before = rows
            regions, classes = np.divmod(whole.strata, width)
            asked = regions < sums.shape[-1]
            sums[:, classes[asked], regions[asked]] = whole.sums[:, asked]
            for column, answers in enumerate(by_key, some.start):
                regions, classes = np.divmod(answers.strata, width)
                asked = regions < binned
                codes = self.codings[column].codes(answers.values[asked])
                place = classes[asked], regions[asked], codes + self.survey.offsets[column]
                for into, own in zip(by_bin, answers.sums, strict=False):
                    np.add.at(into, place, own[asked])

    def open_bins(
        self, regions: Sequence[SplitPath], centres: np.ndarray, wide_bins: Mapping[int, WideBins]
    ) -> dict[int, BinContents]:
        found: dict[int, list[Stretches]] = {column: [] for column in wide_bins}
        for openings in self._rounds(wide_bins):
            asked = [opening.region for opening in openings]
            for some, routed in self._routed([regions[at] for at in asked], centres[asked]):
                query = ContentsQuery(self.router, openings[some], self.exact)
                rows, stretches = query.read(self.scan(query.sql(routed), "placing thresholds"))
                if rows != self.rows:
                    raise changed_between_scans()
                for opening, own in zip(openings[some], stretches, strict=True):
                    if not len(own.owners):
                        raise changed_between_scans()
                    found[opening.column].append(own)
        layout = self.survey.layout
        return {column: Stretches.of_all(own).joined(layout) for column, own in found.items()}

    def _rounds(self, wide_bins: Mapping[int, WideBins]) -> list[list[Opening]]:
        """A scan looks at one column of each region."""
        rounds: list[list[Opening]] = []
        rounds_taken = Counter[int]()  # By region.
        for column, own in wide_bins.items():
            by_region: dict[int, dict[int, int]] = {}
            for owner, region in enumerate(own.regions.tolist()):
                by_region.setdefault(region, {})[int(own.codes[owner])] = owner
            for region, owners in by_region.items():
                if rounds_taken[region] == len(rounds):
                    rounds.append([])
                rounds[rounds_taken[region]].append(
                    Opening(region, column, self.codings[column], owners)
                )
                rounds_taken[region] += 1
        return rounds
