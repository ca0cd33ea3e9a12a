"""Telling from the root's counts that rows repeat, when nobody has said so.

If each customer has m like rows, a bin's rate varies m times as much as its rows allow, and so does
every test statistic. That factor is the column's *design effect*. A real effect is smooth or has a
few steps, so it hardly shows in the second differences of neighbouring bins' rates. Repeats do.
"""

from typing import Final

import numpy as np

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
# Standard errors that show repeats: in all the columns together, and in any one of many.
_SHOWN_BY_ALL: Final = 2.0
_SHOWN_BY_ONE: Final = 2.3


@np.errstate(divide="ignore", invalid="ignore", over="ignore")
def estimate_design_effects(root: CountedNodes, survey: Survey) -> np.ndarray:
    """For each column, 1 unless the root's histograms show that it is more."""
    effects = np.ones(len(survey.bins))
    cuts = CandidateCuts.of(root.histograms, survey)
    columns, squares = _squared_second_differences(cuts, survey.layout.purity(root.sums).item())
    counts = np.bincount(columns, minlength=len(effects))
    is_measured = counts >= _FEWEST_DIFFERENCES
    if not is_measured.any():
        return effects
    logs = np.log(_capped_means(columns, squares, counts)[is_measured])
    errors = np.sqrt(_VARIANCE / counts[is_measured])

    # The median, so that one column whose values each have a real effect does not mark the rest.
    typical = np.sort(logs)[(len(logs) - 1) // 2]
    typical_error = (errors**-2).sum() ** -0.5
    if typical < _SHOWN_BY_ALL * typical_error:
        typical = typical_error = 0.0
    is_its_own = np.abs(logs - typical) > _SHOWN_BY_ONE * errors
    # One standard error more, as too low an estimate does more harm than one as much too high.
    measured = np.exp(np.where(is_its_own, logs + errors, typical + typical_error))
    shows_repeats = np.where(is_its_own, logs > _SHOWN_BY_ONE * errors, typical > 0)
    effects[is_measured] = np.where(shows_repeats, measured, 1)
    effects[~is_measured] = _for_unmeasured(effects, survey)
    return effects


def _for_unmeasured(effects: np.ndarray, survey: Survey) -> float:
    """Flags and categories have too few bins to tell, and are taken to repeat like other columns.

    One column of whole numbers is not enough to go by, since it may hold codes.
    """
    repeating = (effects > 1).nonzero()[0]
    has_floats = any(survey.bins[column].column.kind is Kind.FLOAT for column in repeating)
    if len(repeating) < 2 and not has_floats:
        return 1.0
    return float(np.sort(effects[repeating])[(len(repeating) - 1) // 2])


def _squared_second_differences(
    cuts: CandidateCuts, purity: float
) -> tuple[np.ndarray, np.ndarray]:
    """For each three neighbouring bins: their column, and a square whose mean by chance is 1."""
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

    columns = cuts.for_each_bin(cuts.columns)
    is_usable = (columns[:-2] == columns[2:]) & ~cuts.survey.unordered[columns[2:]]
    # Three bins of one class show that the target is smooth there, unless the other classes are
    # too rare to be expected in them.
    has_noise = noise > 0
    others_expected = together[ROWS] * (1 - purity)
    is_usable &= has_noise | (others_expected >= _EXPECTED)
    return columns[2:][is_usable], np.where(has_noise, differences / variances, 0)[is_usable]


def _capped_means(columns: np.ndarray, squares: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Huber's estimate of scale (1964) for each column, by iterating up from 1."""
    means = np.ones(len(counts))
    for _ in range(_ROUNDS):
        capped = np.minimum(squares, _CAP * means[columns])
        means = np.bincount(columns, capped, len(counts)) / counts / _MEAN_WHEN_CAPPED
    return means
