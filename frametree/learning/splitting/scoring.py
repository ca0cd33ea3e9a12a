"""The gain of every cut that the limits on leaves allow."""

from dataclasses import dataclass
from functools import cached_property
from typing import Final

import numpy as np

from frametree.learning.limits import Limits
from frametree.learning.nodes import CountedNodes, NodeBatch
from frametree.learning.splitting.cuts import CandidateCuts
from frametree.targets.impurity import Impurity
from frametree.targets.sums import ROWS, SumLayout

BARRED: Final = -np.inf  # The gain of a cut that is not allowed.
_TIE: Final = 1e-11  # Gains closer than this share of a node's mass differ only by rounding.
_LIGHTEST_SIDE: Final = 1e-12  # A smaller share of a node's weight is lost in its sums' rounding.
# What a rounder threshold may cost: less than chance often moves a gain, and too little to show in
# a score.
_STANDARD_ERRORS: Final = 1.5
_MOST_OF_THE_GAIN: Final = 0.01


@dataclass(frozen=True, eq=False)
class Scorer:
    """Scores the cuts of some nodes."""

    impurity: Impurity
    limits: Limits
    counted: CountedNodes
    # By [fewest or most, node]: only cuts with so many rows before them are scored. None: all are.
    window: np.ndarray | None = None

    @property
    def nodes(self) -> NodeBatch:
        return self.counted.nodes

    @property
    def layout(self) -> SumLayout:
        return self.impurity.layout

    @cached_property
    def weights(self) -> np.ndarray:
        return self.impurity.weights(self.nodes.stats)

    @cached_property
    def masses(self) -> np.ndarray:
        return self.impurity.masses(self.counted.sums, self.nodes.centres)

    @cached_property
    def tolerances(self) -> np.ndarray:
        """For each node, how close two gains must be to tie."""
        return _TIE * self.masses

    @cached_property
    def degrees_of_freedom(self) -> np.ndarray:
        """For each node, the classes present less one, or one for a number."""
        return np.maximum((self.counted.sums[ROWS] > 0).sum(axis=0) - 1.0, 1)

    def score(self, cuts: CandidateCuts) -> "Scores":
        before = cuts.cumulative()
        gains, missing_left = self.gains(cuts, before, cuts.lengths)
        if self.window is not None:
            fewest, most = cuts.for_each_bin(self.window[:, cuts.nodes])
            gains[(before[ROWS] < fewest) | (before[ROWS] > most)] = BARRED
        return Scores(self, cuts, before, gains, missing_left)

    def gains(
        self, cuts: CandidateCuts, before: np.ndarray, lengths: np.ndarray, ordered: bool = True
    ) -> tuple[np.ndarray, np.ndarray]:
        """For `lengths` cuts of each segment: the gain, and whether missing values go left.

        `before` holds the stats of the values on the left of each cut.
        """
        directions = self._directions(cuts, lengths) if ordered else None
        gains = self._allowed_gains(before, cuts.nodes, lengths, directions)
        missing_left = np.zeros(len(gains), bool)
        if not cuts.has_missing.any():
            return gains, missing_left

        again = cuts.has_missing.repeat(lengths).nonzero()[0]
        nodes = cuts.nodes[cuts.has_missing]
        lengths = lengths[cuts.has_missing]
        missing = cuts.missing.compress(cuts.has_missing, axis=1).repeat(lengths, axis=1)
        if directions is not None:
            directions = directions[again]
        other = self._allowed_gains(
            before.take(again, axis=1) + missing, nodes, lengths, directions
        )
        is_better = other > gains[again] + self.tolerances[nodes].repeat(lengths)
        missing_left[again] = is_better
        gains[again[is_better]] = other[is_better]
        return gains, missing_left

    def _directions(self, cuts: CandidateCuts, lengths: np.ndarray) -> np.ndarray | None:
        """For each cut, the way in which its column's constraint lets the mean move."""
        if self.limits.directions is None:
            return None
        directions = self.limits.directions[cuts.columns].repeat(lengths)
        directions[lengths.cumsum() - 1] = 0  # Missing is neither above nor below a value.
        return directions

    def _allowed_gains(
        self,
        left: np.ndarray,
        nodes: np.ndarray,
        lengths: np.ndarray,
        directions: np.ndarray | None,
    ) -> np.ndarray:
        """For the left sides of `lengths` cuts of each of `nodes`."""
        limits = self.limits

        def for_each_cut(by_node: np.ndarray) -> np.ndarray:
            return by_node.take(nodes, axis=-1).repeat(lengths, axis=-1)

        whole = for_each_cut(self.nodes.stats)
        centres = for_each_cut(self.nodes.centres) if self.layout.has_deviations else 0.0
        gains = self.impurity.gain(left, whole, centres)

        is_barred = left[ROWS] < limits.leaf_rows
        is_barred |= whole[ROWS] - left[ROWS] < limits.leaf_rows
        if limits.leaf_weight or self.layout.weighted:
            weight = self.impurity.weights(left)
            all_weight = self.impurity.weights(whole)
            least = np.maximum(limits.leaf_weight * (1 - 1e-12), all_weight * _LIGHTEST_SIDE)
            is_barred |= np.minimum(weight, all_weight - weight) < least
        if limits.directions is not None:
            means = np.stack([self.layout.means(side)[-1] for side in (left, whole - left)])
            bounds = for_each_cut(self.nodes.mean_bounds - self.nodes.centres)
            is_barred |= breaks_constraints(means, bounds, directions)
        np.putmask(gains, is_barred, BARRED)
        return gains


def breaks_constraints(
    means: np.ndarray, bounds: np.ndarray, directions: np.ndarray | None
) -> np.ndarray:
    """Whether the `means` of each cut's two sides leave their `bounds`, or are out of order."""
    is_outside = (means.min(axis=0) < bounds[0]) | (means.max(axis=0) > bounds[1])
    if directions is None:
        return is_outside
    return is_outside | (directions * (means[1] - means[0]) < 0)


@dataclass(frozen=True, eq=False)
class Scores:
    """The gain of each cut, and the best cut of each segment."""

    scorer: Scorer
    cuts: CandidateCuts
    # For each cut.
    before: np.ndarray  # The stats of the values on its left.
    gains: np.ndarray
    missing_left: np.ndarray

    @cached_property
    def best_gains(self) -> np.ndarray:
        return np.maximum.reduceat(self.gains, self.cuts.starts)

    @cached_property
    def has_cut(self) -> np.ndarray:
        """For each segment, whether the limits allow any of its cuts."""
        return self.best_gains > BARRED

    @cached_property
    def tolerances(self) -> np.ndarray:
        return self.scorer.tolerances[self.cuts.nodes]

    @cached_property
    def node_rows(self) -> np.ndarray:
        """For each segment, the rows of its node."""
        return self.scorer.nodes.rows[self.cuts.nodes]

    @cached_property
    def best(self) -> np.ndarray:
        """Each segment's best cut: of those that tie, the first."""
        to_tie = self.cuts.for_each_bin(self.best_gains - self.tolerances)
        ties = (self.gains >= to_tie).nonzero()[0]
        return ties[ties.searchsorted(self.cuts.starts)]

    @cached_property
    def best_left(self) -> np.ndarray:
        """The stats of the left side of each segment's best cut."""
        return self.left(self.cuts.segments, self.best)

    @cached_property
    def best_has_known_gap(self) -> np.ndarray:
        return self.cuts.has_known_gap(self.best)

    def left(self, segments: np.ndarray, cuts: np.ndarray) -> np.ndarray:
        """The stats of the left side of these cuts, with any missing values that go there."""
        missing = self.cuts.missing.take(segments, axis=1)
        return self.before.take(cuts, axis=1) + missing * self.missing_left[cuts]

    @cached_property
    def chi_square_unit(self) -> np.ndarray:
        """For each segment, the gain that is worth 1 of chi-square: its noise for each row."""
        nodes = self.cuts.nodes
        mass_left_over = np.maximum(self.scorer.masses[nodes] - self.best_gains, 0)
        return mass_left_over / (self.node_rows * self.scorer.degrees_of_freedom[nodes])

    def as_good_as_best(self, segments: np.ndarray, cuts: np.ndarray) -> np.ndarray:
        """For all the `cuts` of some segments, the least gain that cannot be told from the best.

        Every row between two cuts adds noise to the difference in their gains. So the allowance
        is one unit of chi-square, and grows with the square root of those rows.
        """
        rows_before = self.before[ROWS]
        by_segment = np.array(
            [self.best_gains, self.chi_square_unit, rows_before[self.best], self._noise_of_a_row]
        )
        by_cut = by_segment[:, segments].repeat(self.cuts.lengths[segments], axis=1)
        best, unit, rows_before_best, noise = by_cut
        noise *= _STANDARD_ERRORS * np.sqrt(np.abs(rows_before[cuts] - rows_before_best))
        return best - np.maximum(np.minimum(noise, _MOST_OF_THE_GAIN * best), unit)

    @cached_property
    def _noise_of_a_row(self) -> np.ndarray:
        """A row that changes sides moves the gain by twice its residual times the step in means."""
        left_rows = self.best_left[ROWS]
        right_rows = self.node_rows - left_rows
        squared_step = np.maximum(self.best_gains, 0) * self.node_rows / (left_rows * right_rows)
        return 2 * np.sqrt(squared_step * self.chi_square_unit)
