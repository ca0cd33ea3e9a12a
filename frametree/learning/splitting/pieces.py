"""The candidate cuts of many nodes and columns, in flat arrays so that one pass scores them all.

A *piece* is a bin that holds some of a node's rows, or a finer group within one. A *run* is the
pieces of one node and one column, in order. A cut can follow any piece; the one after a run's last
piece sets the missing values apart.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from frametree.counting.source import (
    BinContents,
    Histograms,
    Survey,
    WideBins,
    changed_between_scans,
)
from frametree.frames.columns import Cut
from frametree.targets.sums import ROWS


@dataclass(frozen=True, eq=False)
class Pieces:
    survey: Survey
    # For each piece.
    stats: np.ndarray
    cells: np.ndarray  # Its bin, as an index into the counts' nodes and slots together.
    # For each run.
    starts: np.ndarray
    lengths: np.ndarray
    nodes: np.ndarray
    columns: np.ndarray
    missing: np.ndarray
    # After zooming: each piece's place in its column's detail, or -1 for a whole bin.
    places: np.ndarray | None = None
    details: Mapping[int, BinContents] = field(default_factory=dict)

    @classmethod
    def of(cls, counts: Histograms, survey: Survey) -> "Pieces":
        filled = counts[ROWS] > 0
        filled[:, survey.missing_bins] = False
        cells = filled.ravel().nonzero()[0]
        bases = np.arange(0, filled.size, survey.bin_count)[:, None]
        ends = (bases + survey.missing_bins).ravel()
        stops = cells.searchsorted(ends)
        lengths = stops.copy()
        lengths[1:] -= stops[:-1]
        runs = lengths.nonzero()[0]
        lengths, flat = lengths[runs], counts.reshape(len(counts), -1)
        nodes, columns = np.divmod(runs, len(survey.bins))
        stats, missing = flat.take(cells, axis=1), flat.take(ends[runs], axis=1)
        return cls(survey, stats, cells, stops[runs] - lengths, lengths, nodes, columns, missing)

    def spread(self, by_run: np.ndarray) -> np.ndarray:
        """A run's value for each of its pieces."""
        return by_run.repeat(self.lengths, axis=-1)

    def run_sums(self, by_piece: np.ndarray) -> np.ndarray:
        return np.add.reduceat(by_piece, self.starts, axis=-1)

    def members(self, runs: np.ndarray) -> np.ndarray:
        """The indices of the pieces of `runs`."""
        lengths = self.lengths[runs]
        shifts = self.starts[runs] - (lengths.cumsum() - lengths)
        return np.arange(lengths.sum()) + shifts.repeat(lengths)

    def only(self, runs: np.ndarray) -> "Pieces":
        """These runs, of pieces that have not been zoomed."""
        members, lengths = self.members(runs), self.lengths[runs]
        return Pieces(
            self.survey,
            self.stats.take(members, axis=1),
            self.cells[members],
            lengths.cumsum() - lengths,
            lengths,
            self.nodes[runs],
            self.columns[runs],
            self.missing.take(runs, axis=1),
        )

    def cumulative(self) -> np.ndarray:
        """For each piece, the stats of its run up to and including it."""
        # Each run starts by taking away the one before, so that no sum outgrows a node's.
        whole = self.survey.outcome.whole_numbers
        steps = self.stats.astype(np.int64 if whole else np.float64)  # Far faster to add.
        steps[:, self.starts[1:]] -= self.run_sums(steps)[:, :-1]
        left = steps.cumsum(axis=1, out=steps)
        if not whole:
            left -= self.spread(left[:, self.starts] - self.stats[:, self.starts])
        return left

    def is_wide(self, pieces: np.ndarray | slice) -> np.ndarray:
        """Whether each may hold several values that have not been looked at."""
        return self.survey.wide[self.cells[pieces] % self.survey.bin_count]

    def are_known(self, start: int, stop: int) -> np.ndarray:
        """Whether each of these pieces is a single value, or has been zoomed into."""
        known = ~self.is_wide(slice(start, stop))
        return known if self.places is None else known | (self.places[start:stop] >= 0)

    def slots(self, run: int, pieces: slice | np.ndarray) -> np.ndarray:
        first = self.nodes[run] * self.survey.bin_count + self.survey.offsets[self.columns[run]]
        return self.cells[pieces] - first

    def gaps(self, run: int, pieces: np.ndarray) -> tuple[list[Cut], list[Cut]]:
        """The greatest value in each of these pieces of one run, and the least in the next."""
        column = int(self.columns[run])
        bins, detail = self.survey.bins[column], self.details.get(column)

        def ends(at: np.ndarray, side: str) -> list[Cut]:
            if self.places is None or detail is None:
                return getattr(bins, side)[self.slots(run, at)].tolist()
            places = self.places[at]
            found = getattr(detail, side)[places].tolist()
            for whole in (places < 0).nonzero()[0].tolist():
                found[whole] = getattr(bins, side).item(self.slots(run, at[whole]))
            return found

        return ends(pieces, "highs"), ends(pieces + 1, "lows")

    def windows(self, opened: np.ndarray) -> dict[int, tuple[np.ndarray, WideBins]]:
        """Some sorted pieces by column, and how a source is asked about them."""
        runs = self.starts.searchsorted(opened, side="right") - 1
        columns, nodes = self.columns[runs], self.nodes[runs]
        slots = self.cells[opened] % self.survey.bin_count - self.survey.offsets[columns]
        windows = {}
        for column in set(columns.tolist()):
            own = (columns == column).nonzero()[0]
            windows[column] = opened[own], WideBins(nodes[own], slots[own])
        return windows

    def zoomed(
        self, opened: Mapping[int, np.ndarray], details: Mapping[int, BinContents]
    ) -> "Pieces":
        """With the opened pieces of each column replaced by what is inside them."""
        copies = np.ones(len(self.cells), np.intp)
        for column, pieces in opened.items():
            detail = details[column]
            rows = np.bincount(detail.owners, detail.stats[ROWS], len(pieces))
            if (rows != self.stats[ROWS, pieces]).any():
                raise changed_between_scans()
            copies[pieces] = np.bincount(detail.owners, minlength=len(pieces))
        firsts = copies.cumsum() - copies
        stats = self.stats.repeat(copies, axis=1)
        places = np.full(stats.shape[1], -1)
        for column, pieces in opened.items():
            counts, own = copies[pieces], np.arange(len(details[column].owners))
            into = own + (firsts[pieces] - (counts.cumsum() - counts)).repeat(counts)
            places[into] = own
            for stat, fine in zip(stats, details[column].stats, strict=True):
                stat[into] = fine
        return replace(
            self,
            stats=stats,
            cells=self.cells.repeat(copies),
            starts=firsts[self.starts],
            lengths=self.run_sums(copies),
            places=places,
            details=details,
        )
