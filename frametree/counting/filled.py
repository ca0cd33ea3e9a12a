"""Histograms without their empty bins. Deep in a large tree, nearly all of a node's are empty."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from frametree.counting.source import Histograms, Region, Survey
from frametree.targets.sums import ROWS


@dataclass(frozen=True, slots=True, eq=False)
class FilledBins:
    survey: Survey
    # For each bin that holds values.
    origins: np.ndarray  # Its place among all the nodes' bins, laid end to end. They rise.
    stats: np.ndarray
    missing: np.ndarray  # The stats of the missing values, by [stat, node, column].

    @classmethod
    def of(cls, histograms: Histograms, survey: Survey) -> "FilledBins":
        is_filled = histograms[ROWS] > 0
        is_filled[:, survey.missing_bins] = False
        origins = is_filled.ravel().nonzero()[0]
        stats = histograms.reshape(len(histograms), -1).take(origins, axis=1)
        return cls(survey, origins, stats, histograms.take(survey.missing_bins, axis=2))

    @classmethod
    def with_missing_apart(
        cls, origins: np.ndarray, stats: np.ndarray, nodes: int, survey: Survey
    ) -> "FilledBins":
        """From filled bins among which are any for missing values."""
        missing = np.zeros((len(stats), nodes, len(survey.bins)))
        wanted = missing_origins(nodes, survey)
        places = origins.searchsorted(wanted)
        is_found = origins.take(places, mode="clip") == wanted
        if is_found.any():
            missing[:, is_found] = stats.take(places[is_found], axis=1)
            kept = np.delete(np.arange(len(origins)), places[is_found])
            origins = origins[kept]
            stats = stats.take(kept, axis=1)
        return cls(survey, origins, stats, missing)

    def take(self, nodes: np.ndarray) -> "FilledBins":
        """Those of the nodes at some positions."""
        bin_count = self.survey.bin_count
        starts = self.origins.searchsorted(nodes * bin_count)
        lengths = self.origins.searchsorted((nodes + 1) * bin_count) - starts
        bins = ranges(starts, lengths)
        shifts = (np.arange(len(nodes)) - nodes) * bin_count
        origins = self.origins[bins] + shifts.repeat(lengths)
        stats = self.stats.take(bins, axis=1)
        return FilledBins(self.survey, origins, stats, self.missing[:, nodes])

    def histograms(self) -> Histograms:
        histograms = np.zeros((*self.missing.shape[:2], self.survey.bin_count))
        histograms.reshape(len(histograms), -1)[:, self.origins] = self.stats
        histograms[..., self.survey.missing_bins] = self.missing
        return histograms


class RowsInMemory(Protocol):
    """What a `CountSource` can also do if it is `in_memory`."""

    def count_filled(self, regions: Sequence[Region], centres: np.ndarray) -> FilledBins: ...


def missing_origins(nodes: int, survey: Survey) -> np.ndarray:
    """By [node, column], the place of the bin for missing values, which is the column's last."""
    return np.arange(nodes)[:, None] * survey.bin_count + survey.missing_bins


def ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """`range(start, start + length)` for each pair, one after another."""
    shifts = starts - (lengths.cumsum() - lengths)
    return np.arange(lengths.sum()) + shifts.repeat(lengths)
