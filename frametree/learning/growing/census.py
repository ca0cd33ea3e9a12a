"""Getting buds their counts, with as few rows counted as can be."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from frametree.counting.source import CountSource, Histograms, Region, changed_between_scans
from frametree.learning.growing.nodes import Bud
from frametree.targets.sums import ROWS


@dataclass(frozen=True)
class Census:
    source: CountSource

    def new_buds(
        self, regions: Sequence[Region], centres: np.ndarray
    ) -> tuple[list[Bud], Histograms]:
        """Buds for regions about which nothing is known yet."""
        tally = self.source.count(regions, centres, len(regions))
        buds = [Bud(r, np.empty(0), c) for r, c in zip(regions, centres.tolist(), strict=True)]
        for at, bud in enumerate(buds):
            self.record(bud, tally.sums[..., at])
        return buds, tally.histograms

    def record(self, bud: Bud, sums: np.ndarray) -> None:
        outcome = self.source.survey.outcome
        bud.sums, bud.stats, bud.summary = (
            sums,
            outcome.stats(sums),
            outcome.summary(sums, bud.centre),
        )

    def count(self, buds: Sequence[Bud]) -> Histograms:
        """The counts of these buds. A remainder's are its parent's less its sibling's."""
        source, outcome = self.source, self.source.survey.outcome
        counted = list(dict.fromkeys(b.remainder_of[2] if b.remainder_of else b for b in buds))
        asked = counted + [bud for bud in buds if bud.remainder_of and bud.sums is None]
        centres = np.array([bud.centre for bud in asked])
        tally = source.count([bud.region for bud in asked], centres, len(counted))
        for at, bud in enumerate(asked):
            sums = tally.sums[..., at]
            if not source.in_memory:
                same = bud.sums is None or np.array_equal(bud.sums[0], sums[0])
                if not same or sums[0].sum() != bud.rows:
                    raise changed_between_scans()
            if bud.sums is None:
                self.record(bud, sums)
        if counted == list(buds):
            return tally.histograms
        place = {bud: at for at, bud in enumerate(counted)}
        counts = np.empty((outcome.stat_count, len(buds), source.survey.bin_count))
        for at, bud in enumerate(buds):
            if bud.remainder_of is None:
                counts[:, at] = tally.histograms[:, place[bud]]
                continue
            parent, centre, sibling = bud.remainder_of
            np.subtract(
                outcome.recentred(parent, centre, bud.centre),
                outcome.recentred(tally.histograms[:, place[sibling]], sibling.centre, bud.centre),
                out=counts[:, at],
            )
            bud.remainder_of = None
        if (
            not source.in_memory
            and counts[slice(None) if outcome.whole_numbers else ROWS].min() < 0
        ):
            raise changed_between_scans()
        return counts

    def settle(self, leaves: Sequence[Bud]) -> None:
        """Give each leaf its final summary, without a scan where one is known already."""
        source, outcome = self.source, self.source.survey.outcome
        again = source.in_memory and not outcome.whole_numbers
        if leaves := [leaf for leaf in leaves if again or leaf.summary is None]:
            centres = np.array([leaf.centre for leaf in leaves])
            sums, centres = source.totals([leaf.region for leaf in leaves], centres)
            for at, leaf in enumerate(leaves):
                leaf.summary = outcome.summary(sums[..., at], float(centres[at]))
                if leaf.summary.rows != leaf.rows:
                    raise changed_between_scans()
