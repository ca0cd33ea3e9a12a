"""Counting in the engine. Every scan also counts all the rows, to notice if they change."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from frametree.counting.details import joined_groups
from frametree.counting.paths import Path, ScannedRows
from frametree.counting.source import BinContents, Counts, Survey, WideBins, changed_between_scans
from frametree.counting.warehouse.grouping import in_batches
from frametree.counting.warehouse.relation import Router
from frametree.counting.warehouse.slots import Slotting
from frametree.counting.warehouse.survey import Scan
from frametree.counting.warehouse.zooming import Look, Zoom


@dataclass(eq=False)
class CountedRows(ScannedRows):
    survey: Survey
    router: Router
    slottings: Sequence[Slotting]
    scan: Scan
    rows: int
    exact: bool

    def _routed(self, regions: Sequence[Path], centres: np.ndarray) -> Iterator[tuple[slice, str]]:
        """The regions in as few runs as the engine's longest query allows."""
        waiting = [slice(0, len(regions))] if regions else []
        longest = self.router.relation.engine.dialect.query_bytes // 3
        while waiting:
            some = waiting.pop()
            sql = self.router.routed(regions[some], centres[some])
            if len(sql.encode()) <= longest or some.stop - some.start == 1:
                yield some, sql
            else:
                middle = (some.start + some.stop) // 2
                waiting += [slice(middle, some.stop), slice(some.start, middle)]

    def count(self, regions: Sequence[Path], centres: np.ndarray, binned: int) -> Counts:
        outcome = self.survey.outcome
        by_slot = np.zeros((len(outcome.bin_powers), outcome.width, binned, self.survey.bin_count))
        sums = np.zeros((len(outcome.powers), outcome.width, len(regions)))
        for some, routed in self._routed(regions, centres):
            self._count(routed, by_slot[:, :, some], sums[..., some])
        return Counts(outcome.stats(by_slot), sums)

    def _count(self, routed: str, by_slot: np.ndarray, sums: np.ndarray) -> None:
        """Fill in the arrays, which are for the regions of `routed`."""
        engine, outcome = self.router.relation.engine, self.survey.outcome
        binned, width, before = by_slot.shape[2], outcome.width, None
        keys = [slotting.key for slotting in self.slottings] if binned else []
        for some in in_batches(keys, engine):
            grouping = self.router.grouping(routed, keys[some], binned)
            whole, *by_key = grouping.read(self.scan(grouping.query(), "counting"))
            rows = dict(zip(whole.cells.tolist(), whole.sums[0].tolist(), strict=True))
            if -1 in rows or sum(rows.values()) != self.rows or before not in (None, rows):
                raise changed_between_scans()
            before, (regions, labels) = rows, np.divmod(whole.cells, width)
            asked = regions < sums.shape[-1]
            sums[:, labels[asked], regions[asked]] = whole.sums[:, asked]
            for column, groups in enumerate(by_key, some.start):
                regions, labels = np.divmod(groups.cells, width)
                asked = regions < binned
                slots = self.slottings[column].slots(groups.values[asked])
                place = labels[asked], regions[asked], slots + self.survey.offsets[column]
                for into, own in zip(by_slot, groups.sums, strict=False):
                    np.add.at(into, place, own[asked])

    def open_bins(
        self, regions: Sequence[Path], centres: np.ndarray, windows: Mapping[int, WideBins]
    ) -> dict[int, BinContents]:
        engine, outcome = self.router.relation.engine, self.survey.outcome
        found: dict[int, list[list[np.ndarray]]] = {column: [] for column in windows}
        for looks in self._rounds(windows):
            asked = [look.region for look in looks]
            for some, routed in self._routed([regions[at] for at in asked], centres[asked]):
                zoom = Zoom(engine, outcome, looks[some], self.exact)
                rows, arrays = zoom.read(self.scan(zoom.query(routed), "placing thresholds"))
                if rows != self.rows:
                    raise changed_between_scans()
                for column, own in arrays.items():
                    found[column].append(own)
        if not all(found.values()):
            raise changed_between_scans()
        return {
            column: joined_groups(outcome, *(np.hstack(own) for own in zip(*parts, strict=True)))
            for column, parts in found.items()
        }

    def _rounds(self, windows: Mapping[int, WideBins]) -> list[list[Look]]:
        """A scan looks at one column of each region."""
        rounds: list[list[Look]] = []
        looks_at: dict[int, int] = {}
        for column, own in windows.items():
            by_region: dict[int, dict[int, int]] = {}
            for at, region in enumerate(own.regions.tolist()):
                by_region.setdefault(region, {})[int(own.codes[at])] = at
            for region, numbers in by_region.items():
                turn = looks_at[region] = looks_at.get(region, -1) + 1
                if turn == len(rounds):
                    rounds.append([])
                rounds[turn].append(Look(region, column, self.slottings[column], numbers))
        return rounds
