"""The gain of every cut that the limits on leaves allow."""

from dataclasses import dataclass
from functools import cached_property
from typing import Final

import numpy as np

from frametree.learning.criteria import Criterion
from frametree.learning.growing.nodes import Nodes
from frametree.learning.limits import Limits
from frametree.learning.splitting.pieces import Pieces
from frametree.targets.sums import ROWS

_STANDARD_ERRORS: Final = 1.5
_MOST_FOR_ROUNDNESS: Final = 0.01  # Of the best gain.


@dataclass(frozen=True, eq=False)
class Scorer:
    """Limits on leaves decide which cuts are candidates. Any other cut gains minus infinity."""

    criterion: Criterion
    limits: Limits
    nodes: Nodes

    def gains(
        self, runs: Pieces, left: np.ndarray, lengths: np.ndarray, ordered: bool = True
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """For `lengths` cuts of each run: the gain, and whether missing values had best go left.

        `left` holds the stats of the values left of each cut.
        """
        whole = self.nodes.stats.take(runs.nodes, axis=1).repeat(lengths, axis=1)
        bounds = self._bounds(runs, lengths, ordered)
        gains = self._allowed_gains(left, whole, bounds)
        gappy = runs.missing[ROWS] > 0
        if not gappy.any():
            return gains, None
        at: slice | np.ndarray = slice(None)
        if not gappy.all():
            at = gappy.repeat(lengths).nonzero()[0]
            left, whole = left.take(at, axis=1), whole.take(at, axis=1)
        missing = runs.missing.compress(gappy, axis=1).repeat(lengths[gappy], axis=1)
        other = self._allowed_gains(
            left + missing, whole, None if bounds is None else bounds[:, at]
        )
        tolerance = self.nodes.tolerances[runs.nodes[gappy]].repeat(lengths[gappy])
        missing_left = np.zeros(len(gains), bool)
        missing_left[at] = better = other > gains[at] + tolerance
        gains[at] = np.where(better, other, gains[at])
        return gains, missing_left

    def _bounds(self, runs: Pieces, lengths: np.ndarray, ordered: bool) -> np.ndarray | None:
        """For each cut: its direction, and the least and greatest mean that a side may have."""
        if self.limits.directions is None:
            return None
        ends = np.array([(bud.low, bud.high) for bud in self.nodes.buds]).T - self.nodes.centres
        directions = self.limits.directions[runs.columns] * ordered
        bounds = np.vstack([directions, ends[:, runs.nodes]]).repeat(lengths, axis=1)
        bounds[0, lengths.cumsum() - 1] = 0  # Missing is neither above nor below a value.
        return bounds

    def _allowed_gains(
        self, left: np.ndarray, whole: np.ndarray, bounds: np.ndarray | None
    ) -> np.ndarray:
        criterion, limits = self.criterion, self.limits
        gains = criterion.gain(left, whole)
        barred = left[ROWS] < limits.leaf_rows
        barred |= whole[ROWS] - left[ROWS] < limits.leaf_rows
        if limits.leaf_weight or criterion.outcome.weighted:
            weight, total = criterion.parts(left)[1], criterion.parts(whole)[1]
            # A weight far below the node's own is lost in the rounding of its sums.
            least = np.maximum(limits.leaf_weight * (1 - 1e-12), total * 1e-12)
            barred |= np.minimum(weight, total - weight) < least
        if bounds is not None:
            directions, low, high = bounds
            mean, weight_stat = criterion.outcome.width, criterion.outcome.weight_stat
            means = np.stack([side[mean] / side[weight_stat] for side in (left, whole - left)])
            barred |= directions * (means[1] - means[0]) < 0
            barred |= (means.min(axis=0) < low) | (means.max(axis=0) > high)
        np.putmask(gains, barred, -np.inf)
        return gains


class Scores:
    """The cut after each piece, and the best one of each run."""

    def __init__(self, pieces: Pieces, scorer: Scorer) -> None:
        self.pieces, self.before = pieces, pieces.cumulative()
        self.gains, self._missing_left = scorer.gains(pieces, self.before, pieces.lengths)
        self.best_gains = np.maximum.reduceat(self.gains, pieces.starts)
        self.tolerances, self._scorer = scorer.nodes.tolerances[pieces.nodes], scorer

    @cached_property
    def chance_unit(self) -> np.ndarray:
        """For each run, the gain that is one unit of chi-square beyond its best cut."""
        nodes, at = self._scorer.nodes, self.pieces.nodes
        residual = np.maximum(nodes.masses[at] - self.best_gains, 0)
        return residual / (nodes.stats[ROWS] * nodes.freedom)[at]

    def as_good(self, runs: np.ndarray | int, pieces: np.ndarray | slice) -> np.ndarray:
        """The least gain at which the data cannot tell each of these cuts from its run's best.

        Every row between two cuts adds noise to the difference in their gains. So the allowance
        is one unit of chi-square, and grows with the square root of those rows.
        """
        best, noise, least, most = self._allowances[:, runs]
        between = np.abs(self.before[ROWS, pieces] - self.before[ROWS, self.best[runs]])
        return best - np.minimum(np.maximum(noise * np.sqrt(between), least), most)

    @cached_property
    def _allowances(self) -> np.ndarray:
        best, unit = self.best_gains, self.chance_unit
        rows = self._scorer.nodes.stats[ROWS, self.pieces.nodes]
        left = self.left(np.arange(len(best)), self.best)[ROWS]
        # One row moves the gain by twice its deviation times the step between the sides' means.
        noise = 2 * np.sqrt(np.maximum(best, 0) * unit * rows / (left * (rows - left)))
        most = np.maximum(unit, _MOST_FOR_ROUNDNESS * best)
        return np.array([best, _STANDARD_ERRORS * noise, unit, most])

    @cached_property
    def best(self) -> np.ndarray:
        """Each run's best piece: of those that tie, the first."""
        ties = (self.gains >= self.pieces.spread(self.best_gains - self.tolerances)).nonzero()[0]
        return ties[ties.searchsorted(self.pieces.starts)]

    def winners(self, merits: np.ndarray, ranks: np.ndarray) -> np.ndarray:
        """Each node's run of greatest merit, among those of its highest rank above zero."""
        at = self.pieces.nodes
        is_first = np.ones(len(at), bool)
        np.not_equal(at[1:], at[:-1], out=is_first[1:])
        starts, group = is_first.nonzero()[0], is_first.cumsum() - 1
        highest = np.maximum.reduceat(ranks, starts)
        merits = np.where(ranks == highest[group], merits, -np.inf)
        best = np.maximum.reduceat(merits, starts)
        ties = (merits >= best[group] - self.tolerances).nonzero()[0]
        return ties[ties.searchsorted(starts[highest > 0])]

    def missing_left(self, piece: int) -> bool:
        return self._missing_left is not None and bool(self._missing_left[piece])

    def left(self, runs: np.ndarray | int, pieces: np.ndarray | int) -> np.ndarray:
        """The stats of the left side of these cuts."""
        if self._missing_left is None:
            return self.before[:, pieces].astype(np.float64)
        return self.before[:, pieces] + self.pieces.missing[:, runs] * self._missing_left[pieces]
