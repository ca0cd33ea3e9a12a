"""Rates, intervals and lift of groups of rows, and whether two tables agree about them."""

from collections.abc import Sequence
from enum import StrEnum
from functools import cached_property, reduce
from operator import add
from typing import Final

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import stats

from frametree.tree.target import Summary

Floats = NDArray[np.float64]
Indices = NDArray[np.int64]

CHANCE: Final = 0.05
FEWEST_ROWS: Final = 20


class HoldoutCheck(StrEnum):
    HELD = "held"
    LOWER = "did not hold: lower"
    HIGHER = "did not hold: higher"
    TOO_FEW = "too few rows"

    @property
    def failed(self) -> bool:
        return self in (HoldoutCheck.LOWER, HoldoutCheck.HIGHER)


class Figures:
    """Arrays with a row for each group and a column for each class. NaN stands for unknown."""

    def __init__(self, summaries: Sequence[Summary], regression: bool) -> None:
        self.summaries, self.regression = summaries, regression
        self.overall = reduce(add, summaries)
        self.rows = np.array([summary.rows for summary in summaries], dtype=np.int64)
        self.weights = np.array([summary.weight for summary in summaries], dtype=np.float64)
        self.shares = _ratio(self.weights, self.overall.weight)
        self.means = np.array([summary.means for summary in summaries], dtype=np.float64)
        self.means[self.rows == 0] = np.nan

    @cached_property
    def lifts(self) -> Floats:
        return _ratio(self.means, self.overall.means)

    @cached_property
    def deviations(self) -> Floats:
        """The sample standard deviation of a numeric target."""
        variances = np.array([max(summary.variance, 0.0) for summary in self.summaries])
        return np.sqrt(variances * _ratio(self.rows, self.rows - 1))

    @cached_property
    def interval(self) -> tuple[Floats, Floats]:
        """Student's interval for a mean; Wilson's for a rate, as it stays sound near 0 and 1."""
        rows, means = np.maximum(self.rows, 1)[:, None], self.means
        if self.regression:
            error = self.deviations[:, None] / np.sqrt(rows)
            reach = stats.t.isf(CHANCE / 2, rows - 1) * error
            return means - reach, means + reach
        prior = stats.norm.isf(CHANCE / 2) ** 2
        centre = (means * rows + prior / 2) / (rows + prior)
        reach = np.sqrt(prior * (rows * means * (1 - means) + prior / 4)) / (rows + prior)
        return np.clip(centre - reach, 0, means), np.clip(centre + reach, means, 1)

    def captured(self, focus: Indices) -> Floats:
        """How much of each group's focus class lies in it and earlier groups of the same focus."""
        amounts = np.nan_to_num(self.means) * self.weights[:, None]
        counted = focus[:, None] == np.arange(amounts.shape[1])
        return pick(_ratio(np.cumsum(amounts * counted, axis=0), amounts.sum(axis=0)), focus)


def pick(by_class: Floats, focus: Indices) -> Floats:
    """One class's figure from each row."""
    return by_class[np.arange(len(focus)), focus]


def check_holdout(training: Figures, holdout: Figures, focus: Indices) -> list[HoldoutCheck]:
    """Mark gaps so large that chance gives one, among all the groups, under 1 time in 20."""
    before, after = pick(training.means, focus), pick(holdout.means, focus)
    test = _chance_of_means if training.regression else _chance_of_rates
    differs = test(before, after, training, holdout) < CHANCE / len(focus)
    enough = np.minimum(training.rows, holdout.rows) >= FEWEST_ROWS
    return [
        (HoldoutCheck.HIGHER if rose else HoldoutCheck.LOWER)
        if gap
        else HoldoutCheck.HELD
        if known
        else HoldoutCheck.TOO_FEW
        for gap, rose, known in zip(differs, after > before, enough, strict=True)
    ]


def _chance_of_rates(before: Floats, after: Floats, training: Figures, holdout: Figures) -> Floats:
    """Fisher's exact test, which is fair however few the rows."""
    hits_before = np.round(np.nan_to_num(before) * training.rows)
    hits = np.round(np.nan_to_num(after) * holdout.rows)
    urn = stats.hypergeom(training.rows + holdout.rows, hits_before + hits, holdout.rows)
    return 2 * np.minimum(urn.sf(hits - 1), urn.cdf(hits))


def _chance_of_means(before: Floats, after: Floats, training: Figures, holdout: Figures) -> Floats:
    """A t test that gives both sides the wider spread, as a few skewed rows understate theirs."""
    fewer = np.minimum(training.rows, holdout.rows)
    spread = np.maximum(training.deviations, holdout.deviations)
    error = spread * np.sqrt(_ratio(1, training.rows) + _ratio(1, holdout.rows))
    # A constant target has no spread, and its two means may still differ in the last bit.
    error = np.maximum(error, 1e-12 * np.maximum(abs(before), abs(after)))
    chance = 2 * stats.t.sf(_ratio(abs(after - before), error), fewer - 1)
    return np.where(fewer >= FEWEST_ROWS, chance, np.nan)


def _ratio(part: ArrayLike, whole: ArrayLike) -> Floats:
    divisor = np.asarray(whole, dtype=np.float64)
    return np.asarray(part, dtype=np.float64) / np.where(divisor > 0, divisor, np.nan)
