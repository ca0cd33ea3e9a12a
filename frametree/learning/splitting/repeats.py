"""Allowing for rows that repeat, and telling from the counts that they do if nobody has said so.

If each customer has m like rows, a bin's rate varies m times as much as its rows allow, and so does
every test statistic. That factor is the column's *design effect*. A real effect is smooth or has a
few steps, so it hardly shows in the second differences of neighbouring bins' rates. Repeats do.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Final

import numpy as np
from scipy.special import ndtri

from frametree.counting.bins import Binning
from frametree.counting.plan import BYTE_BINS
from frametree.counting.source import Survey
from frametree.frames.columns import Kind
from frametree.learning.nodes import CountedNodes
from frametree.learning.splitting.cuts import CandidateCuts
from frametree.targets.sums import ROWS

_FEWEST_DIFFERENCES: Final = 16  # With fewer, a few real steps would pass for repeats.
_EXPECTED: Final = 3  # Rows of other classes. So many are all absent by chance 1 time in 20.
# A squared difference counts for at most this many times the estimate, so that real steps do not
# inflate it. A chi-square that is capped there has the mean below.
_CAP: Final = 4
_MEAN_WHEN_CAPPED: Final = 0.92
_ROUNDS: Final = 6  # Each lets the estimate grow up to `_CAP` times.
# The variance of the estimate's logarithm times the number of differences, by simulation. Squares
# alone would give 2; neighbouring differences share bins, which about doubles it.
_VARIANCE: Final = 4.0
_SHOWN_BY_ALL: Final = 2.5  # Standard errors that show repeats in all the columns together.
# The chance of marking one column by itself when its rows are independent, and of marking any.
_CHANCE_FOR_ONE: Final = 0.01
_CHANCE_FOR_ANY: Final = 0.05
_MOST_FOR_A_CUSTOMER: Final = 30  # Rows: two years of identical months, with room for error.
# A chi-square with this many degrees of freedom is so near its mean that a design effect which is a
# little too low would pass it. So theirs is raised by about two standard errors.
_MANY_CATEGORIES: Final = 100
_ROOM_FOR_ERROR: Final = 1.6
_ALIKE_IN_AN_ATTRIBUTE: Final = 0.8  # Of its values. A few may be shared by two categories.


@dataclass(frozen=True, eq=False)
class Repeats:
    """For rows that are independent."""

    by_column: np.ndarray  # The design effects at the root.

    @staticmethod
    def of(root: CountedNodes, survey: Survey, is_gated: bool) -> "Repeats":
        if survey.grouping is not None:
            by_column = survey.grouping.by_column
            # By Moulton's formula, a column's excess over 1 is the target's times this correlation.
            correlations = (by_column - 1) / max(survey.grouping.of_target - 1, 1e-9)
            names = [bins.column.name for bins in survey.bins]
            return _KnownGroups(by_column, dict(zip(names, correlations.clip(0, 1), strict=True)))
        if is_gated and (by_column := _estimate(root, survey)).max() > 1:
            return _EstimatedRepeats(by_column)
        return Repeats(np.ones(len(survey.bins)))

    def design_effects(self, cuts: CandidateCuts, counted: CountedNodes) -> np.ndarray:
        """For each segment, how many rows tell as much as one independent row would."""
        return self.by_column[cuts.columns]

    def kept_together(self, columns: Sequence[str], shares: np.ndarray) -> np.ndarray | float:
        """For each side of splits on `columns`, the chance that a row's group-mate is there too."""
        return 1.0


@dataclass(frozen=True, eq=False)
class _KnownGroups(Repeats):
    correlations: Mapping[str, float]  # Of each column, between the rows of a group.

    def design_effects(self, cuts: CandidateCuts, counted: CountedNodes) -> np.ndarray:
        """Splits on columns that vary within a group, such as the year, leave smaller groups."""
        return 1 + (self.by_column[cuts.columns] - 1) * counted.nodes.group_mates[cuts.nodes]

    def kept_together(self, columns: Sequence[str], shares: np.ndarray) -> np.ndarray:
        correlations = np.repeat([self.correlations[name] for name in columns], 2)
        return correlations + (1 - correlations) * shares


@dataclass(frozen=True, eq=False)
class _EstimatedRepeats(Repeats):
    def design_effects(self, cuts: CandidateCuts, counted: CountedNodes) -> np.ndarray:
        """An estimate is lowered in nodes that no longer show it.

        At the root, real effects of other columns can make a column's bins look as rough as repeats
        do. Those fade once the tree has split on them, and repeats stay.
        """
        effects = self.by_column[cuts.columns]
        segments, squares = _squared_second_differences(cuts, counted)
        repeats = effects[segments] > 1
        nodes = cuts.nodes[segments[repeats]]
        counts = np.bincount(nodes, minlength=len(counted))
        still_shown = _capped_means(nodes, (squares / effects[segments])[repeats], counts)
        is_measured = (counts >= _FEWEST_DIFFERENCES) & (counted.nodes.depths > 0)
        kept = np.where(is_measured, np.minimum(still_shown, 1), 1)
        return np.maximum(effects * kept[cuts.nodes], 1)


@np.errstate(divide="ignore", invalid="ignore", over="ignore")
def _estimate(root: CountedNodes, survey: Survey) -> np.ndarray:
    """For each column, 1 unless the root's histograms show that it is more."""
    effects = np.ones(len(survey.bins))
    cuts = CandidateCuts.of(root.filled_bins(survey))
    segments, squares = _squared_second_differences(cuts, root)
    columns = cuts.columns[segments]
    counts = np.bincount(columns, minlength=len(effects))
    is_measured = counts >= _FEWEST_DIFFERENCES
    if not is_measured.any():
        return effects
    logs = np.log(_capped_means(columns, squares, counts)[is_measured])
    errors = np.sqrt(_VARIANCE / counts[is_measured])

    # The median, so that one column whose values each have a real effect does not mark the rest.
    typical = np.sort(logs)[(len(logs) - 1) // 2]
    if typical < _SHOWN_BY_ALL * (errors**-2).sum() ** -0.5:
        typical = 0.0
    margins = -ndtri(min(_CHANCE_FOR_ONE, _CHANCE_FOR_ANY / len(logs))) * errors
    differs = np.abs(logs - typical) > margins
    own = np.where(logs > margins, logs, 0)
    effects[is_measured] = np.exp(np.where(differs, own, typical))

    # In a column that is mostly one value, such as zero, the differences are those of a few rows.
    largest_bins = np.maximum.reduceat(cuts.stats[ROWS], cuts.starts)
    of_most_rows = effects.copy()
    of_most_rows[cuts.columns[2 * largest_bins > root.nodes.rows]] = 1
    effects[~is_measured] = _for_unmeasured(of_most_rows, survey)
    effects[_codes_that_give_the_class(cuts, effects)] = 1
    has_many_categories = survey.unordered & (survey.sizes > _MANY_CATEGORIES)
    effects[has_many_categories & (effects > 1)] *= _ROOM_FOR_ERROR
    effects[_causes_of_roughness(cuts, of_most_rows > 1, root.nodes.rows.item())] = 1
    return effects


def _codes_that_give_the_class(cuts: CandidateCuts, effects: np.ndarray) -> np.ndarray:
    """A column that alone looks repeated, and each of whose values is many rows of one class."""
    is_pure = cuts.segment_sums(~cuts.survey.layout.is_one_class(cuts.stats)) == 0
    is_lone = (effects > 1).sum() == 1
    return cuts.columns[is_lone & is_pure & (effects[cuts.columns] > _MOST_FOR_A_CUSTOMER)]


def _causes_of_roughness(cuts: CandidateCuts, is_rough: np.ndarray, rows: float) -> list[int]:
    """The columns of categories that explain every *rough* column: one that looks repeated.

    A price is rough if each product has a rate of its own, and that is no reason to doubt those
    rates. But categories with few rows each may be customers. They count as the cause only of a
    single rough column whose values can be matched with them one by one.
    """
    rough = is_rough[cuts.columns].nonzero()[0]
    if not len(rough):
        return []
    may_be = cuts.survey.unordered[cuts.columns]
    if len(rough) > 1 or _has_ranges(cuts, rough[0]):
        may_be &= rows > _MOST_FOR_A_CUSTOMER * cuts.lengths
    return [
        cuts.columns.item(categories)
        for categories in may_be.nonzero()[0]
        if all(_is_attribute(cuts, segment, categories) for segment in rough)
    ]


def _has_ranges(cuts: CandidateCuts, segment: int) -> bool:
    return cuts.survey.bins[cuts.columns[segment]].binning is Binning.RANGES


def _is_attribute(cuts: CandidateCuts, segment: int, categories: int) -> bool:
    """Whether a column's values hold the very rows that the categories do, by their counts."""
    if _has_ranges(cuts, segment):
        return cuts.lengths.item(categories) > BYTE_BINS  # It has more values than that.

    def figures(at: int) -> Counter[tuple[float, float]]:
        stats = cuts.stats[:, cuts.starts[at] : cuts.stops[at]]
        means = cuts.survey.layout.means(stats)[-1].astype(np.float32)  # Without their rounding.
        return Counter(zip(stats[ROWS].tolist(), means.tolist(), strict=True))

    alike = figures(segment) & figures(categories)
    return alike.total() >= _ALIKE_IN_AN_ATTRIBUTE * cuts.lengths.item(segment)


def _for_unmeasured(effects: np.ndarray, survey: Survey) -> float:
    """Flags and categories have too few bins to tell, and are taken to repeat like other columns.

    They get the most that two columns show, or else what the only one does. A large effect in
    whole numbers alone is more likely to be that of codes, which each have a real rate.
    """
    repeating = (effects > 1).nonzero()[0]
    if len(repeating) != 1:
        return float(np.sort(effects)[-2:].min())
    (only,) = repeating
    is_float = survey.bins[only].column.kind is Kind.FLOAT
    return float(effects[only]) if is_float or effects[only] <= _MOST_FOR_A_CUSTOMER else 1.0


def _squared_second_differences(
    cuts: CandidateCuts, counted: CountedNodes
) -> tuple[np.ndarray, np.ndarray]:
    """For each three neighbouring bins: their segment, and a square whose mean by chance is 1."""
    layout = cuts.survey.layout
    stats = cuts.stats
    means = layout.means(stats)
    differences = ((means[:, :-2] - 2 * means[:, 1:-1] + means[:, 2:]) ** 2).sum(axis=0)

    # The noise of a row is taken from the three bins themselves, as it may vary along the column.
    together = stats[:, :-2] + stats[:, 1:-1] + stats[:, 2:]
    noise = layout.squared_residuals(together) / together[layout.squared_weight_stat]
    noise *= together[ROWS] / (together[ROWS] - 1)
    shares = stats[layout.squared_weight_stat] / stats[layout.weight_stat] ** 2
    variances = noise * (shares[:-2] + 4 * shares[1:-1] + shares[2:])

    segments = cuts.for_each_bin(cuts.segments)
    is_usable = segments[:-2] == segments[2:]
    segments = segments[2:]
    is_usable &= ~cuts.survey.unordered[cuts.columns[segments]]
    # Three bins of one class show that the target is smooth there, unless the other classes are
    # too rare to be expected in them.
    has_noise = noise > 0
    others_expected = together[ROWS] * (1 - layout.purity(counted.sums)[cuts.nodes[segments]])
    is_usable &= has_noise | (others_expected >= _EXPECTED)
    return segments[is_usable], np.where(has_noise, differences / variances, 0)[is_usable]


def _capped_means(columns: np.ndarray, squares: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Huber's estimate of scale (1964) for each column, by iterating up from 1."""
    means = np.ones(len(counts))
    for _ in range(_ROUNDS):
        capped = np.minimum(squares, _CAP * means[columns])
        means = np.bincount(columns, capped, len(counts)) / counts / _MEAN_WHEN_CAPPED
    return means
