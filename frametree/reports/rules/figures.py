"""Rates, intervals and lift of groups of rows, and whether two tables agree about them."""

from collections.abc import Sequence
from enum import StrEnum
from functools import cached_property, reduce
from operator import add

import numpy as np
from numpy.typing import NDArray

from frametree.targets.inference import CHANCE, Floats, Sample, ratio
from frametree.targets.summary import Summary
from frametree.tree.target import Target

Indices = NDArray[np.int64]


class HoldoutCheck(StrEnum):
    HELD = "held"
    LOWER = "did not hold: lower"
    HIGHER = "did not hold: higher"
    TOO_FEW_ROWS = "too few rows"
    TOO_FEW_EVENTS = "too few events"

    @property
    def failed(self) -> bool:
        return self in (HoldoutCheck.LOWER, HoldoutCheck.HIGHER)


class Figures:
    """Arrays with a row for each group and a column for each class. NaN stands for unknown."""

    def __init__(self, summaries: Sequence[Summary], target: Target) -> None:
        self.summaries = summaries
        self.target = target
        self.overall = reduce(add, summaries)
        self.rows = np.array([summary.rows for summary in summaries], dtype=np.int64)
        self.weights = np.array([summary.weight for summary in summaries], dtype=np.float64)
        self.shares = ratio(self.weights, self.overall.weight)
        self.means = np.array([summary.means for summary in summaries], dtype=np.float64)
        self.means[self.rows == 0] = np.nan

    def grouped(self, groups: Sequence[Sequence[int]]) -> "Figures":
        """The figures of some unions of these groups, each given by their places."""
        joined = [reduce(add, (self.summaries[place] for place in places)) for places in groups]
        return Figures(joined, self.target)

    @cached_property
    def lifts(self) -> Floats:
        return ratio(self.means, self.overall.means)

    @cached_property
    def totals(self) -> Floats:
        """The weight of each class, or the weighted sum of a number."""
        return np.nan_to_num(self.means) * self.weights[:, None]

    @cached_property
    def has_ratios(self) -> bool:
        """A ratio of means, or a share of their total, says nothing once a mean is negative."""
        return not (self.means < 0).any()

    @cached_property
    def class_rows(self) -> Indices:
        """Each row counts once, whatever its weight."""
        counts = np.round(np.nan_to_num(self.means) * self.rows[:, None]).astype(np.int64)
        for place, summary in enumerate(self.summaries):
            if summary.class_rows:
                counts[place] = summary.class_rows
        return counts

    @cached_property
    def amounts(self) -> Floats:
        """By [group, amount, class]."""
        return np.array([summary.amounts for summary in self.summaries], dtype=np.float64)

    @cached_property
    def exposures(self) -> Floats:
        """Without a column for it, each row has an exposure of 1."""
        own = [each.rows if each.exposure is None else each.exposure for each in self.summaries]
        return np.array(own, dtype=np.float64)

    def sample(self, focus: Indices | None = None) -> Sample:
        """What intervals and tests read: of every class, or of one class in each group."""

        def by_group(values: Sequence[float] | NDArray) -> Floats:
            array = np.asarray(values, dtype=np.float64)
            return array[:, None] if focus is None else array

        overall = np.array(self.overall.means)
        return Sample(
            means=self.means if focus is None else pick(self.means, focus),
            variances=by_group([max(summary.variance, 0.0) for summary in self.summaries]),
            rows=by_group(self.rows),
            weights=by_group(self.weights),
            effective_rows=by_group([summary.effective_rows for summary in self.summaries]),
            overall_mean=overall if focus is None else overall[focus],
            design_effect=self.target.design_effect,
        )

    @cached_property
    def deviations(self) -> Floats:
        """The sample standard deviation of a numeric target."""
        return self.sample().deviations[:, 0]

    @cached_property
    def interval(self) -> tuple[Floats, Floats]:
        return self.target.family.inference.interval(self.sample())

    def captured(self, focus: Indices) -> Floats:
        """How much of each group's focus class lies in it and earlier groups of the same focus."""
        is_focus = focus[:, None] == np.arange(self.totals.shape[1])
        so_far = np.cumsum(np.where(is_focus, self.totals, 0.0), axis=0)
        return pick(ratio(so_far, self.totals.sum(axis=0)), focus)


def pick(by_class: NDArray, focus: Indices) -> NDArray:
    """One class's figure from each row."""
    return by_class[np.arange(len(focus)), focus]


def known(values: NDArray) -> list[float | None]:
    """A list with None in place of NaN."""
    return [None if value != value else value for value in values.tolist()]


def check_holdout(training: Figures, holdout: Figures, focus: Indices) -> list[HoldoutCheck]:
    """Mark gaps so large that chance gives one, among all the groups, under 1 time in 20."""
    inference = training.target.family.inference
    before = training.sample(focus)
    after = holdout.sample(focus)
    differs = inference.p_values(before, after) < CHANCE / len(focus)
    enough_rows = inference.has_enough_rows(before) & inference.has_enough_rows(after)
    enough_events = inference.has_enough_events(before) & inference.has_enough_events(after)

    def check(group: int) -> HoldoutCheck:
        if differs[group]:
            rose = after.means[group] > before.means[group]
            return HoldoutCheck.HIGHER if rose else HoldoutCheck.LOWER
        if not enough_rows[group]:
            return HoldoutCheck.TOO_FEW_ROWS
        return HoldoutCheck.HELD if enough_events[group] else HoldoutCheck.TOO_FEW_EVENTS

    return [check(group) for group in range(len(focus))]
