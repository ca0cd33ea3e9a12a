"""Finding the best split of many nodes at once, from their histograms.

1. Score: every cut between two bins of every column gets its gain.
2. Test: each column's best cut gets a p-value that allows for all that was tried.
3. Select: each node takes one column.
4. Refine: the source opens the few bins near that column's best cut.
5. Place: the split takes the roundest threshold that is as good as the best.

Exact mode refines while it scores, as any bin of any column might hide the best cut.
"""

from dataclasses import dataclass, replace

import numpy as np

from frametree.counting.nodes import NodeCounter
from frametree.learning.limits import Limits
from frametree.learning.nodes import CountedNodes, path_of_original
from frametree.learning.splitting.categories import with_categories_ordered
from frametree.learning.splitting.cuts import CandidateCuts
from frametree.learning.splitting.refining import refined_exactly, refined_near_best
from frametree.learning.splitting.repeats import Repeats
from frametree.learning.splitting.scoring import Scorer, Scores
from frametree.learning.splitting.selecting import Standing, drawn_columns, standings, winners
from frametree.learning.splitting.significance import weigh_evidence
from frametree.learning.splitting.thresholds import Placed, place
from frametree.targets.families import TargetFamily
from frametree.targets.impurity import Impurity
from frametree.tree.model import Stop
from frametree.tree.splits import IsMissing, Split

# Cuts with an empty side divide by zero, and are barred afterwards.
quietly = np.errstate(divide="ignore", invalid="ignore", over="ignore")


@dataclass(frozen=True, slots=True, eq=False)
class SplitCandidate:
    """A split of one node, and the limit that turns it down, if one does."""

    split: Split
    left: np.ndarray  # The stats of each side, about the node's centre.
    right: np.ndarray
    gain: float
    gain_within: float  # The fall in impurity, whatever the node's size.
    gain_by_chance: float  # The part of the gain that picking the best of many cuts could explain.
    p_value: float | None
    direction: int  # 1 if the right side's mean must not be the lower, -1 if the left's.
    limit: str | None

    def as_stop(self, limit: str) -> Stop:
        return Stop(limit, self.split, self.gain_within, self.p_value)


@dataclass(frozen=True, eq=False)
class Verdicts:
    """For each segment."""

    standings: np.ndarray
    gains_by_chance: np.ndarray  # Zero with the significance gate off.
    p_values: np.ndarray | None


@dataclass(frozen=True, eq=False)
class SplitSearch:
    counter: NodeCounter
    family: TargetFamily
    impurity: Impurity
    limits: Limits
    repeats: Repeats
    searches: int = 1  # The test allows for this being the luckiest of so many.

    @property
    def is_gated(self) -> bool:
        return self.limits.settings.significance is not None

    def once_explained(self, gain: float) -> "SplitSearch":
        return replace(self, limits=self.limits.once_explained(gain))

    def one_of(self, searches: int) -> "SplitSearch":
        return replace(self, searches=self.searches * searches)

    @quietly
    def best_splits(
        self, counted: CountedNodes, refine: bool = True
    ) -> list[SplitCandidate | Stop]:
        """Each node's best split, or why it has none at all."""
        scorer = Scorer(self.impurity, self.limits, counted)
        cuts = self.cuts_to_try(counted)
        found: dict[int, SplitCandidate] = {}
        if len(cuts.segments):
            effects = self.repeats.design_effects(cuts, counted)
            scores = self.score(
                with_categories_ordered(cuts, scorer, effects), scorer, self.is_gated
            )
            verdicts = self.test(scores, effects, with_p_values=self.is_gated)
            merits = scores.best_gains - verdicts.gains_by_chance
            segments = winners(scores, merits, verdicts.standings)
            # A split that could be chance is not worth opening bins for.
            is_refined = refine & (verdicts.standings[segments] > Standing.COULD_BE_CHANCE)
            candidates = self.refine_and_place(scores, verdicts, segments, is_refined)
            found = dict(zip(scores.cuts.nodes[segments].tolist(), candidates, strict=True))
        return [
            found.get(node) or Stop(self._obstacle(cuts, scorer, node))
            for node in range(len(counted))
        ]

    @quietly
    def best_of_each_column(self, counted: CountedNodes) -> list[SplitCandidate]:
        """For one node, the best split of each column that has one."""
        cuts = CandidateCuts.of(counted.filled_bins(self.counter.survey))
        if not len(cuts.segments):
            return []
        scorer = Scorer(self.impurity, self.limits, counted)
        effects = self.repeats.design_effects(cuts, counted)
        scores = self.score(
            with_categories_ordered(cuts, scorer, effects), scorer, each_column=True
        )
        verdicts = self.test(scores, effects, with_p_values=True)
        segments = scores.has_cut.nonzero()[0]
        return self.refine_and_place(scores, verdicts, segments, np.ones(len(segments), bool))

    def cuts_to_try(self, counted: CountedNodes) -> CandidateCuts:
        cuts = CandidateCuts.of(counted.filled_bins(self.counter.survey))
        if self.limits.columns_tried >= len(cuts.survey.bins):
            return cuts
        paths = list(map(path_of_original, counted.nodes.paths, counted.nodes.depths.tolist()))
        seed = self.limits.settings.random_state
        return cuts.only(drawn_columns(cuts, paths, self.limits.columns_tried, seed))

    def score(self, cuts: CandidateCuts, scorer: Scorer, each_column: bool) -> Scores:
        """Exact mode finds each node's best cut or, with `each_column`, each column's.

        Only with `each_column` are the segments of the scores sure to be those of `cuts`.
        """
        scores = scorer.score(cuts)
        if self.limits.settings.exact:
            return refined_exactly(self.counter, scores, each_column)
        return scores

    def test(self, scores: Scores, design_effects: np.ndarray, with_p_values: bool) -> Verdicts:
        level = self.limits.settings.significance
        is_significant = scores.has_cut
        gains_by_chance = np.zeros(len(is_significant))
        p_values = None
        if with_p_values:
            evidence = weigh_evidence(scores, self.family, design_effects, self.searches)
            p_values = np.exp(evidence.log_p_values)
            if level is not None:
                is_significant = evidence.log_p_values <= np.log(level)
                gains_by_chance = np.where(scores.has_cut, evidence.gains_by_chance, 0)
        found = standings(scores, is_significant, self._least_gains(scores))
        return Verdicts(found, gains_by_chance, p_values)

    def _least_gains(self, scores: Scores) -> np.ndarray:
        """For each segment."""
        by_node = self.limits.least_gain(scores.scorer.weights)
        return by_node[scores.cuts.nodes] - scores.tolerances

    def refine_and_place(
        self, scores: Scores, verdicts: Verdicts, segments: np.ndarray, is_refined: np.ndarray
    ) -> list[SplitCandidate]:
        """A split for each of the selected `segments`."""
        is_significant = verdicts.standings[segments] > Standing.COULD_BE_CHANCE
        least_gains = np.where(is_significant, self._least_gains(scores)[segments], np.inf)
        places = segments
        if not self.limits.settings.exact and is_refined.any():
            scores = refined_near_best(self.counter, scores, segments, is_refined)
            places = scores.cuts.segments
        placed = place(scores, places, least_gains)

        cuts = np.array([each.cut for each in placed], np.intp)
        nodes = scores.cuts.nodes[places]
        before = scores.left(places, cuts)
        after = scores.scorer.nodes.stats.take(nodes, axis=1) - before
        gains = np.maximum(scores.gains[cuts], 0.0)
        weights = scores.scorer.weights[nodes].tolist()
        tolerances = scores.tolerances[places].tolist()

        candidates = []
        for at, (segment, each) in enumerate(zip(segments.tolist(), placed, strict=True)):
            gain = gains.item(at)
            limit: str | None = "significance"
            if is_significant[at]:
                limit = self.limits.stop_for_gain(gain + tolerances[at], weights[at])
            left, right = (after, before) if each.is_swapped else (before, after)
            candidates.append(
                SplitCandidate(
                    each.split,
                    left[:, at],
                    right[:, at],
                    gain=gain,
                    gain_within=gain / weights[at],
                    gain_by_chance=verdicts.gains_by_chance.item(segment),
                    p_value=None if verdicts.p_values is None else verdicts.p_values.item(segment),
                    direction=self._direction(each),
                    limit=limit,
                )
            )
        return candidates

    def _direction(self, placed: Placed) -> int:
        """The direction that the means of a split's two sides must have."""
        if self.limits.directions is None or isinstance(placed.split, IsMissing):
            return 0
        column = self.counter.survey.column_numbers[placed.split.column]
        direction: int = self.limits.directions.item(column)
        return -direction if placed.is_swapped else direction

    def _obstacle(self, cuts: CandidateCuts, scorer: Scorer, node: int) -> str:
        """The last limit on leaves without which this node would have had a cut."""
        segments = np.arange(*cuts.nodes.searchsorted([node, node + 1]))
        segments = segments[cuts.can_divide[segments]]
        if not len(segments):
            return "no_cut"
        if self.is_gated and scorer.score(cuts.only(segments)).has_cut.any():
            return "significance"  # The only cuts were among categories too thin to name.
        for name, limits in self.limits.relaxed_in_turn():
            freer = replace(scorer, limits=limits)
            ordered = with_categories_ordered(cuts.only(segments), freer, np.ones(len(segments)))
            if freer.score(ordered).has_cut.any():
                return name
        return "min_samples_leaf"
