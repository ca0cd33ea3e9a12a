"""Counting a stream. Each call reads it again, and adds up the counts of its batches."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Final

import numpy as np
import polars as pl

from frametree.counting.bins import Binning, Bins
from frametree.counting.details import NUDGE, joined_groups, step_of, tick_size
from frametree.counting.lazy.batches import Stream
from frametree.counting.lazy.survey import with_weight
from frametree.counting.memory.binned import BinnedRows
from frametree.counting.memory.frame import as_floats, class_numbers, trained_columns
from frametree.counting.paths import Path, ScannedRows, routing_tree
from frametree.counting.plan import Plan
from frametree.counting.source import BinContents, Counts, Survey, WideBins, changed_between_scans
from frametree.counting.subsets import PRIME, RowSubset, scrambled
from frametree.frames.tables import as_table
from frametree.frames.values import as_categories, ticks_of
from frametree.threads import map_in_threads
from frametree.tree.routing.rows import leaf_values

_STEPS: Final = 512  # At least, in a window.


@dataclass(frozen=True, eq=False)
class _Batch:
    frame: pl.DataFrame
    regions: np.ndarray  # For each row. One past the last region stands for none.
    targets: np.ndarray
    weights: np.ndarray | None


@dataclass(eq=False)
class StreamedRows(ScannedRows):
    stream: Stream
    plan: Plan
    survey: Survey
    rows: int
    heaviest: float

    def count(self, regions: Sequence[Path], centres: np.ndarray, binned: int) -> Counts:
        outcome = self.survey.outcome
        total = Counts(
            np.zeros((outcome.stat_count, binned, self.survey.bin_count)),
            np.zeros((len(outcome.powers), outcome.width, len(regions))),
        )
        names = self.plan.features if binned else ()
        for batch in self._batches(regions, names, "counting"):
            total += self._tally_batch(batch, centres, binned)
        return total

    def _tally_batch(self, batch: _Batch, centres: np.ndarray, binned: int) -> Counts:
        """The rows are put in order of region, so that only the first need their slots."""
        stops = np.bincount(batch.regions, minlength=len(centres))[: len(centres)].cumsum()
        order = batch.regions.argsort(kind="stable")[: stops[-1]]
        widest = max(self.survey.sizes, default=1)
        slots = np.zeros((len(self.survey.bins), len(order)), np.min_scalar_type(widest - 1))
        picked = pl.Series(order[: stops[binned - 1] if binned else 0])

        def bin_one(at: int) -> None:
            bins = self.survey.bins[at]
            slots[at, : len(picked)] = _slots(bins, batch.frame[bins.column.name].gather(picked))

        if len(picked):
            map_in_threads(bin_one, range(len(slots)), len(slots) * len(picked))
        weights = None if batch.weights is None else batch.weights[order]
        table = as_table(np.empty((len(order), 0)))
        rows = BinnedRows(self.survey, table, slots, batch.targets[order], weights)
        return rows.count(np.split(np.arange(len(order)), stops[:-1]), centres, binned)

    def open_bins(
        self, regions: Sequence[Path], centres: np.ndarray, windows: Mapping[int, WideBins]
    ) -> dict[int, BinContents]:
        lenses = {
            at: _Lens(self, self.survey.bins[at], own, centres) for at, own in windows.items()
        }
        names = [lens.bins.column.name for lens in lenses.values()]
        for batch in self._batches(regions, names, "placing thresholds"):
            for lens in lenses.values():
                lens.add(batch)
        return {at: lens.detail() for at, lens in lenses.items()}

    def _batches(
        self, regions: Sequence[Path], names: Iterable[str], purpose: str
    ) -> Iterator[_Batch]:
        if not regions:
            return
        plan, outcome, none = self.plan, self.survey.outcome, len(regions)
        columns = trained_columns(plan) or {b.column.name: b.column for b in self.survey.bins}
        tree, part = routing_tree(regions, columns), regions[0].part
        by_node = np.array([min(node.rule, none) for node in tree.nodes], np.min_scalar_type(none))
        needed = [*names, *(column.name for column in tree.used_columns), plan.target, plan.weight]
        rows, passed = 0, np.zeros(outcome.width, np.int64)
        for frame in self.stream.batches(needed, purpose, self.rows):
            if not len(frame := with_weight(frame, plan)):
                continue
            rows += len(frame)
            targets, weights = self._targets(frame), None
            if outcome.weighted and plan.weight is not None:
                weights = as_floats(frame[plan.weight]) / self.heaviest
            found = leaf_values(tree, as_table(frame), by_node)
            if not part.is_everything:
                classes = np.zeros(len(frame), np.uint8) if outcome.has_deviations else targets
                found[~_in_part(part, classes, passed)] = none
            yield _Batch(frame, found, targets, weights)
        if rows != self.rows:
            raise changed_between_scans()

    def _targets(self, frame: pl.DataFrame) -> np.ndarray:
        outcome = self.survey.outcome
        if self.plan.target is None:
            return np.zeros(len(frame), np.uint8)
        labels = as_categories(frame[self.plan.target])
        if labels.has_nulls():
            raise changed_between_scans()
        if outcome.has_deviations:
            return as_floats(labels)
        classes = class_numbers(outcome.classes, labels)
        if classes.max() >= outcome.width:
            raise changed_between_scans()
        return classes


def _slots(bins: Bins, series: pl.Series) -> np.ndarray:
    slots = bins.slots(series)
    if bins.binning is Binning.VALUES:
        present = slots < len(bins.highs)
        values = ticks_of(series)[0]
        if present.any() and (present & (bins.highs.take(slots, mode="clip") != values)).any():
            raise changed_between_scans()
    return slots


def _in_part(part: RowSubset, classes: np.ndarray, passed: np.ndarray) -> np.ndarray:
    """A stream cannot be sorted, so a row's place comes from its position within its class.

    `passed` has the rows of each class in earlier batches, and is brought up to date.
    """
    rows = np.bincount(classes, minlength=len(passed))
    ranks = np.empty(len(classes), np.int64)
    shifts = (passed - (rows.cumsum() - rows)).repeat(rows)
    ranks[classes.argsort(kind="stable")] = np.arange(1, len(classes) + 1) + shifts
    passed += rows
    return part.holds(scrambled(ranks % PRIME, part.seed) / PRIME)


class _Lens:
    """Gathers the groups inside the windows of one column."""

    def __init__(
        self, source: StreamedRows, bins: Bins, windows: WideBins, centres: np.ndarray
    ) -> None:
        self.bins, self._outcome, self._exact = bins, source.survey.outcome, source.plan.exact
        self._centres = centres[windows.regions]
        self._is_asked = np.isin(np.arange(len(centres) + 1), windows.regions)
        self._window_at = np.full((len(centres), bins.size), -1, np.int32)
        self._window_at[windows.regions, windows.codes] = np.arange(len(windows.codes))
        self._steps = np.array([step_of(bins, slot, _STEPS) for slot in windows.codes.tolist()])
        self._sums = [f"sum{at}" for at in range(len(self._outcome.bin_powers))]
        self._groups: list[pl.DataFrame] = []

    def add(self, batch: _Batch) -> None:
        rows = self._is_asked.take(batch.regions).nonzero()[0]
        series = batch.frame[self.bins.column.name].gather(rows)
        window = self._window_at[batch.regions[rows], self.bins.slots(series)]
        inside = (window >= 0).nonzero()[0]
        rows, window, series = rows[inside], window[inside], series.gather(inside)
        ticks, targets = ticks_of(series)[0], batch.targets[rows]
        with np.errstate(over="ignore"):
            in_steps = ticks.astype(float) * tick_size(self.bins.column) / self._steps[window]
        weights = np.ones(len(rows)) if batch.weights is None else batch.weights[rows]
        deviations = targets - self._centres[window]
        values = series.to_physical()
        new = pl.DataFrame(
            {
                "window": window,
                "step": values if self._exact else np.ceil(in_steps - NUDGE),
                "side": deviations > 0 if self._outcome.has_deviations else targets,
                "low": values,
                "high": values,
            }
            | {
                name: weights**a * deviations**b
                for name, (a, b) in zip(self._sums, self._outcome.bin_powers, strict=True)
            }
        )
        by_group = pl.concat([*self._groups, new]).group_by("window", "step", "side")
        self._groups = [by_group.agg(pl.min("low"), pl.max("high"), pl.sum(*self._sums))]

    def detail(self) -> BinContents:
        (groups,) = self._groups
        windows, sides = (groups[name].to_numpy().astype(np.intp) for name in ("window", "side"))
        classes = np.zeros_like(sides) if self._outcome.has_deviations else sides
        lows, highs = (ticks_of(groups[name])[0] for name in ("low", "high"))
        sums = groups.select(self._sums).to_numpy().T
        return joined_groups(self._outcome, windows, classes, lows, highs, sums)
