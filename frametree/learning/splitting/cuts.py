"""The candidate cuts of many nodes and columns, in flat arrays so that one pass scores them all.

Only bins that hold some of a node's rows are kept, and a cut follows each, so one index serves for
a bin and its cut. A *segment* is the bins of one node and one column, in order. The cut after a
segment's last bin sets the missing values apart. Once a wide bin has been opened, the finer groups
inside it stand in its place.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Final

import numpy as np

from frametree.counting.bins import Bins
from frametree.counting.filled import FilledBins, missing_origins, ranges
from frametree.counting.source import BinContents, Survey, WideBins
from frametree.frames.columns import Cut
from frametree.targets.sums import ROWS

_UNOPENED: Final = -1
_BEFORE_AND_AFTER: Final = np.array([[0], [1]])  # The bins beside a cut, counted from it.


@dataclass(frozen=True, eq=False)
class CandidateCuts:
    survey: Survey
    # For each bin.
    stats: np.ndarray
    origins: np.ndarray  # Where it came from, in the histograms' nodes and bins laid end to end.
    # For each segment.
    starts: np.ndarray
    lengths: np.ndarray
    nodes: np.ndarray
    columns: np.ndarray
    missing: np.ndarray  # The stats of its missing values.
    pooled_away: np.ndarray  # Its categories that have no bin, as they were pooled with others.
    # Once some bins are open: what they hold by column, and each bin's place in that.
    contents: Mapping[int, BinContents] = field(default_factory=dict)
    content_places: np.ndarray | None = None

    @classmethod
    def of(cls, filled: FilledBins) -> "CandidateCuts":
        stat_count, node_count, column_count = filled.missing.shape
        stops = filled.origins.searchsorted(missing_origins(node_count, filled.survey).ravel())
        lengths = stops.copy()
        lengths[1:] -= stops[:-1]

        segments = lengths.nonzero()[0]
        nodes, columns = np.divmod(segments, column_count)
        return cls(
            filled.survey,
            stats=filled.stats,
            origins=filled.origins,
            starts=(stops - lengths)[segments],
            lengths=lengths[segments],
            nodes=nodes,
            columns=columns,
            missing=filled.missing.reshape(stat_count, -1).take(segments, axis=1),
            pooled_away=np.zeros(len(segments), np.intp),
        )

    @cached_property
    def segments(self) -> np.ndarray:
        return np.arange(len(self.starts))

    @cached_property
    def stops(self) -> np.ndarray:
        """For each segment, the index just past its last bin."""
        return self.starts + self.lengths

    @cached_property
    def has_missing(self) -> np.ndarray:
        return self.missing[ROWS] > 0

    @property
    def can_divide(self) -> np.ndarray:
        """For each segment, whether any cut has rows on both sides."""
        return (self.lengths > 1) | self.has_missing

    @cached_property
    def has_many_sets(self) -> np.ndarray:
        """For each segment, whether its categories could be put in several orders."""
        return self.survey.unordered[self.columns] & (self.lengths > 2)

    def for_each_bin(self, by_segment: np.ndarray) -> np.ndarray:
        return by_segment.repeat(self.lengths, axis=-1)

    def segment_sums(self, by_bin: np.ndarray) -> np.ndarray:
        return np.add.reduceat(by_bin, self.starts, axis=-1)

    def segments_of(self, bins: np.ndarray) -> np.ndarray:
        return self.starts.searchsorted(bins, side="right") - 1

    def bins_of(self, segments: np.ndarray) -> np.ndarray:
        return ranges(self.starts[segments], self.lengths[segments])

    def only(self, segments: np.ndarray) -> "CandidateCuts":
        """These segments, of cuts whose bins have not been opened."""
        bins = self.bins_of(segments)
        lengths = self.lengths[segments]
        return CandidateCuts(
            self.survey,
            stats=self.stats.take(bins, axis=1),
            origins=self.origins[bins],
            starts=lengths.cumsum() - lengths,
            lengths=lengths,
            nodes=self.nodes[segments],
            columns=self.columns[segments],
            missing=self.missing.take(segments, axis=1),
            pooled_away=self.pooled_away[segments],
        )

    def apart(self, segments: np.ndarray) -> "CandidateCuts":
        """As `only`, but each segment gets a node of its own: the first node 0, and so on."""
        some = self.only(segments)
        shifts = (some.segments - some.nodes) * self.survey.bin_count
        return replace(some, origins=some.origins + some.for_each_bin(shifts), nodes=some.segments)

    @cached_property
    def _other_origins(self) -> np.ndarray:
        """For each segment of categories, the origin of its bin for "any other value"."""
        return self.nodes * self.survey.bin_count + self.survey.missing_bins[self.columns] - 1

    def others_are_before(self, segments: np.ndarray, cuts: np.ndarray) -> np.ndarray:
        """Whether the bin for "any other value" is on the left of a cut of each segment."""
        bins = self.bins_of(segments)
        owners = np.arange(len(segments)).repeat(self.lengths[segments])
        is_other = self.origins[bins] == self._other_origins[segments][owners]
        return np.bincount(owners, is_other & (bins <= cuts[owners]), len(segments)) > 0

    def pooled(self, bins: np.ndarray) -> "CandidateCuts":
        """With some bins of categories added to their segment's bin for "any other value"."""
        origins = self.origins.copy()
        origins[bins] = self._other_origins[self.segments_of(bins)]
        order = origins.argsort(kind="stable")
        origins = origins[order]
        is_first = np.append(True, origins[1:] != origins[:-1])
        firsts = is_first.nonzero()[0]
        stats = self.stats.take(order[firsts], axis=1)
        added = (~is_first).nonzero()[0]
        for stat, own in zip(stats, self.stats.take(order[added], axis=1), strict=True):
            np.add.at(stat, firsts.searchsorted(added) - 1, own)
        starts = firsts.searchsorted(self.starts)
        lengths = np.diff(starts, append=len(firsts))
        return replace(
            self,
            stats=stats,
            origins=origins[firsts],
            starts=starts,
            lengths=lengths,
            pooled_away=self.lengths - lengths,
        )

    def cumulative(self) -> np.ndarray:
        """For each cut, the stats of the bins before it in its segment."""
        whole_numbers = self.survey.layout.whole_numbers
        steps = self.stats.astype(np.int64 if whole_numbers else np.float64)  # Far faster to add.
        # Each segment starts by taking away the one before, so that no sum outgrows a node's.
        steps[:, self.starts[1:]] -= self.segment_sums(steps)[:, :-1]
        before = steps.cumsum(axis=1, out=steps)
        if not whole_numbers:
            rounding_carried_over = before[:, self.starts] - self.stats[:, self.starts]
            before -= self.for_each_bin(rounding_carried_over)
        return before

    def is_wide(self, bins: np.ndarray | slice) -> np.ndarray:
        """Whether each came from a bin of the survey that may hold several values."""
        return self.survey.wide[self.origins[bins] % self.survey.bin_count]

    def has_known_gap(self, cuts: np.ndarray) -> np.ndarray:
        """Whether both bins beside each cut are single values, or from inside an opened bin."""
        beside = np.minimum(cuts + _BEFORE_AND_AFTER, len(self.origins) - 1)
        if self.content_places is None:
            is_rough = self.is_wide(beside)
        else:
            is_rough = self.content_places[beside] == _UNOPENED
            is_rough[is_rough] = self.is_wide(beside[is_rough])
        return ~(is_rough[0] | is_rough[1])

    def codes(self, segments: int | np.ndarray, bins: int | slice | np.ndarray) -> np.ndarray:
        """The number of each bin within its column."""
        first = self.survey.offsets[self.columns[segments]]
        return self.origins[bins] % self.survey.bin_count - first

    def gap(self, segment: int, cut: int) -> tuple[Cut, Cut]:
        """The greatest value before a cut, and the least after it."""
        column = self.columns.item(segment)
        before, place_before = self._holder(column, cut)
        after, place_after = self._holder(column, cut + 1)
        return before.highs.item(place_before), after.lows.item(place_after)

    def _holder(self, column: int, at: int) -> tuple[Bins | BinContents, int]:
        """What knows the least and greatest value of one bin, and the bin's place there."""
        if self.content_places is not None and self.content_places.item(at) != _UNOPENED:
            return self.contents[column], self.content_places.item(at)
        code = self.origins.item(at) % self.survey.bin_count - self.survey.offsets.item(column)
        return self.survey.bins[column], code

    def gaps(self, segment: int, cuts: np.ndarray) -> tuple[Sequence[Cut], Sequence[Cut]]:
        """The `gap` of each cut."""
        column = self.columns.item(segment)
        if self.content_places is None or column not in self.contents:
            bins = self.survey.bins[column]
            lows = bins.highs[self.codes(segment, cuts)].tolist()
            return lows, bins.lows[self.codes(segment, cuts + 1)].tolist()
        before = self.content_places[cuts]
        after = self.content_places[cuts + 1]
        lows = _as_numbers(self.contents[column].highs[before])
        highs = _as_numbers(self.contents[column].lows[after])
        for at in (np.minimum(before, after) == _UNOPENED).nonzero()[0].tolist():
            lows[at], highs[at] = self.gap(segment, cuts.item(at))
        return lows, highs

    def as_wide_bins(self, bins: np.ndarray) -> tuple[dict[int, WideBins], np.ndarray]:
        """Some sorted bins as a source is asked about them, and those bins in that order."""
        segments = self.segments_of(bins)
        order = self.columns[segments].argsort(kind="stable")
        bins = bins[order]
        segments = segments[order]
        nodes = self.nodes[segments]
        codes = self.codes(segments, bins)
        asked = {}
        first = 0
        for column, count in enumerate(np.bincount(self.columns[segments]).tolist()):
            if count:
                asked[column] = WideBins(nodes[first : first + count], codes[first : first + count])
                first += count
        return asked, bins

    def with_contents(
        self, opened: np.ndarray, asked: Mapping[int, WideBins], contents: Mapping[int, BinContents]
    ) -> "CandidateCuts":
        """With bins, as `as_wide_bins` gave them, replaced by the groups inside them."""
        insides = [contents[column] for column in asked]
        groups = np.ones(len(self.origins), np.intp)
        groups[opened] = np.concatenate(
            [np.bincount(contents[column].owners) for column in asked]  # No bin is empty.
        )
        first_groups = groups.cumsum() - groups
        new_bins = ranges(first_groups[opened], groups[opened])

        stats = self.stats.repeat(groups, axis=1)
        new_stats = np.concatenate([inside.stats for inside in insides], axis=1)
        for stat, new in zip(stats, new_stats, strict=True):
            stat[new_bins] = new
        content_places = np.full(stats.shape[1], _UNOPENED)
        content_places[new_bins] = np.concatenate([np.arange(len(each.owners)) for each in insides])
        return replace(
            self,
            stats=stats,
            origins=self.origins.repeat(groups),
            starts=first_groups[self.starts],
            lengths=self.segment_sums(groups),
            contents=contents,
            content_places=content_places,
        )


def _as_numbers(array: np.ndarray) -> Any:
    """A sequence of Python's own numbers, which cannot overflow.

    Of thousands of doubles only a few are read, so those get a memoryview in place of a list.
    """
    return array.data if array.dtype == np.float64 else array.tolist()
