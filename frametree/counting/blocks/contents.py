"""Gathering what is inside wide bins from block after block, as `counting.steps` describes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Final

import numpy as np
import polars as pl

from frametree.counting.bins import Bins
from frametree.counting.memory.counter import RowCounter
from frametree.counting.source import WideBins
from frametree.counting.steps import NUDGE, Stretches, sets_edges_apart, step_width, tick_size
from frametree.frames.values import ticks_of

_FEWEST_STEPS: Final = 512  # In a wide bin. It is then as fine as 65,000 bins would be.
_MOST_UNGROUPED: Final = 200_000  # Rows of one column. Grouping many at once is quicker.


@dataclass(frozen=True, eq=False)
class Opening:
    """The wide bins of one column that are to be looked into."""

    column: int
    bins: Bins
    wide_bins: WideBins
    centres: np.ndarray  # Of each one's region.
    exact: bool  # Each value is a step of its own.

    @cached_property
    def _step_widths(self) -> np.ndarray:
        codes = self.wide_bins.codes.tolist()
        return np.array([step_width(self.bins, code, _FEWEST_STEPS) for code in codes])

    def rows_inside(
        self, counter: RowCounter, regions: Sequence[np.ndarray], ticks: np.ndarray
    ) -> pl.DataFrame:
        """One block's rows in these bins, each as a stretch of its own."""
        observations = counter.observations
        rows, owners = counter.rows_inside(regions, {self.column: self.wide_bins})
        ticks = ticks[rows]
        values = pl.Series(ticks.tolist(), dtype=pl.Int128) if ticks.dtype == object else ticks
        with np.errstate(over="ignore"):
            in_steps = ticks.astype(float) * tick_size(self.bins.column) / self._step_widths[owners]
        steps = np.ceil(in_steps - NUDGE)
        if sets_edges_apart(self.bins.column):
            steps += np.floor(in_steps + NUDGE)
        centres = self.centres[owners]
        classes = observations.classes[rows]
        is_above = False if observations.targets is None else observations.targets[rows] > centres
        columns = {
            "owner": owners,
            "step": values if self.exact else steps,
            "class": classes,
            "is_above": np.full(len(rows), is_above),
            "low": values,
            "high": values,
        }
        terms = observations.terms(rows, centres, counter.survey.layout.bin_powers)
        for at, term in enumerate(terms):
            columns[f"sum{at}"] = np.ones(len(rows)) if term is None else term
        frame = pl.DataFrame(columns)
        # One block's ticks may fit in 64 bits while another's do not.
        return (
            frame if ticks.dtype.kind == "f" else frame.cast({"low": pl.Int128, "high": pl.Int128})
        )


@dataclass(frozen=True, eq=False)
class GatheredStretches:
    """By column number. Those of two blocks add up."""

    frames: dict[int, list[pl.DataFrame]]

    def __add__(self, other: "GatheredStretches") -> "GatheredStretches":
        frames = {}
        for column, own in self.frames.items():
            both = own + other.frames[column]
            # The first is grouped already, and must not set off a grouping at every block.
            is_due = sum(map(len, both[1:])) > max(_MOST_UNGROUPED, len(both[0]) if both else 0)
            frames[column] = [_grouped(both)] if is_due else both
        return GatheredStretches(frames)

    def grouped(self) -> "GatheredStretches":
        """As few as can be, for sending to another machine."""
        frames = {column: [_grouped(own)] if own else [] for column, own in self.frames.items()}
        return GatheredStretches(frames)

    def stretches(self, column: int) -> Stretches:
        frames = self.frames[column]
        frame = frames[0] if len(frames) == 1 else _grouped(frames)
        return Stretches(
            owners=frame["owner"].to_numpy().astype(np.intp),
            classes=frame["class"].to_numpy().astype(np.intp),
            lows=ticks_of(frame["low"])[0],
            highs=ticks_of(frame["high"])[0],
            sums=frame.select("^sum.*$").to_numpy().T,
        )


def _grouped(frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    by_stretch = pl.concat(frames, how="vertical_relaxed").group_by(
        "owner", "step", "class", "is_above"
    )
    return by_stretch.agg(pl.min("low"), pl.max("high"), pl.sum("^sum.*$"))
