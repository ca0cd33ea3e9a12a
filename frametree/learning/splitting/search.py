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
from frametree.learning.nodes import CountedNodes
from frametree.learning.splitting.categories import with_categories_ordered
from frametree.learning.splitting.cuts import CandidateCuts
from frametree.learning.splitting.refining import refined_exactly, refined_near_best
from frametree.learning.splitting.scoring import Scorer, Scores
from frametree.learning.splitting.selecting import Standing, drawn_columns, standings, winners
from frametree.learning.splitting.significance import weigh_evidence
from frametree.learning.splitting.thresholds import place
from frametree.targets.families import TargetFamily
from frametree.targets.impurity import Impurity
from frametree.tree.model import Stop
from frametree.tree.splits import IsMissing, Split

# Cuts with an empty side divide by zero, and are barred afterwards.
_quietly = np.errstate(divide="ignore", invalid="ignore", over="ignore")


@dataclass(frozen=True, slots=True, eq=False)
class SplitCandidate:
    """A split of one node, and the limit that turns it down, if one does."""

    split: Split
    left: np.ndarray  # The stats of each side, about the node's centre.
    right: np.ndarray
    gain: float
    gain_within: float  # The fall in impurity, whatever the node's size.
    p_value: float | None
    direction: int  # 1 if the right side's mean must not be the lower, -1 if the left's.
    limit: str | None

    def as_stop(self, limit: str) -> Stop:
        return Stop(limit, self.split, self.gain_within, self.p_value)


@dataclass(frozen=True, eq=False)
class _Verdicts:
    """For each segment."""

    standings: np.ndarray
    merits: np.ndarray  # The gain, less what the search for it could explain.
    p_values: np.ndarray | None


@dataclass(frozen=True, eq=False)
class SplitSearch:
    counter: NodeCounter
    family: TargetFamily
    impurity: Impurity
    limits: Limits
    design_effects: (
        np.ndarray
    )  # For each column, how many rows tell as much as one independent row.

    def once_explained(self, gain: float) -> "SplitSearch":
        return replace(self, limits=self.limits.once_explained(gain))

    @_quietly
    def best_splits(
        self, counted: CountedNodes, searches: int = 1, refine: bool = True
    ) -> list[SplitCandidate | Stop]:
        """Each node's best split, or why it has none at all.

        The significance test allows for this being the luckiest of so many `searches`.
        """
        scorer = Scorer(self.impurity, self.limits, counted)
        cuts = self._cuts_to_try(counted)
        found: dict[int, SplitCandidate] = {}
        if len(cuts.segments):
            is_tested = self.limits.settings.significance is not None
            scores = self._score(cuts, scorer, is_tested)
            verdicts = self._test(scores, is_tested, searches)
            segments = winners(scores, verdicts.merits, verdicts.standings)
            candidates = self._refine_and_place(scores, verdicts, segments, refine)
            found = dict(zip(cuts.nodes[segments].tolist(), candidates, strict=True))
        return [
            found.get(node) or Stop(self._obstacle(cuts, scorer, node))
            for node in range(len(counted))
        ]

    @_quietly
    def best_of_each_column(self, counted: CountedNodes) -> list[SplitCandidate]:
        """For one node, the best split of each column that has one."""
        cuts = CandidateCuts.of(counted.histograms, self.counter.survey)
        if not len(cuts.segments):
            return []
        scores = self._score(cuts, Scorer(self.impurity, self.limits, counted), is_tested=True)
        verdicts = self._test(scores, is_tested=True, searches=1)
        segments = scores.has_cut.nonzero()[0]
        return self._refine_and_place(scores, verdicts, segments, refine=True, even_chance=True)

    def _cuts_to_try(self, counted: CountedNodes) -> CandidateCuts:
        cuts = CandidateCuts.of(counted.histograms, self.counter.survey)
        if self.limits.columns_tried >= len(cuts.survey.bins):
            return cuts
        paths = list(counted.nodes.paths)
        seed = self.limits.settings.random_state
        return cuts.only(drawn_columns(cuts, paths, self.limits.columns_tried, seed))

    def _score(self, cuts: CandidateCuts, scorer: Scorer, is_tested: bool) -> Scores:
        scores = scorer.score(with_categories_ordered(cuts, scorer, self.design_effects))
        if self.limits.settings.exact:
            return refined_exactly(self.counter, scores, each_column=is_tested)
        return scores

    def _test(self, scores: Scores, is_tested: bool, searches: int) -> _Verdicts:
        level = self.limits.settings.significance
        evidence = None
        if is_tested:
            evidence = weigh_evidence(scores, self.family, self.design_effects, searches)
        if evidence is None or level is None:
            is_significant = scores.has_cut
            merits = scores.best_gains
        else:
            is_significant = evidence.log_p_values <= np.log(level)
            merits = scores.best_gains - np.where(scores.has_cut, evidence.gains_by_chance, 0)
        found = standings(scores, is_significant, self._least_gains(scores))
        return _Verdicts(found, merits, np.exp(evidence.log_p_values) if evidence else None)

    def _least_gains(self, scores: Scores) -> np.ndarray:
        """For each segment."""
        by_node = self.limits.least_gain(scores.scorer.weights)
        return by_node[scores.cuts.nodes] - scores.tolerances

    def _refine_and_place(
        self,
        scores: Scores,
        verdicts: _Verdicts,
        segments: np.ndarray,
        refine: bool,
        even_chance: bool = False,
    ) -> list[SplitCandidate]:
        """A split that could be chance is not worth opening bins for, unless `even_chance`."""
        is_significant = verdicts.standings[segments] > Standing.COULD_BE_CHANCE
        p_values = [None] * len(segments)
        if verdicts.p_values is not None:
            p_values = verdicts.p_values[segments].tolist()
        is_worth_it = is_significant | even_chance
        if refine and not self.limits.settings.exact and is_worth_it.any():
            scores = refined_near_best(self.counter, scores, segments, is_worth_it)
            segments = scores.cuts.segments
        # Nor is it worth rounding.
        least_gains = np.where(is_significant, self._least_gains(scores)[segments], np.inf)
        return [
            self._candidate(scores, *each)
            for each in zip(segments.tolist(), least_gains.tolist(), p_values, strict=True)
        ]

    def _candidate(
        self, scores: Scores, segment: int, least_gain: float, p_value: float | None
    ) -> SplitCandidate:
        scorer = scores.scorer
        node = scores.cuts.nodes.item(segment)
        placed = place(scores, segment, least_gain)
        left = scores.left(segment, placed.cut)
        right = scorer.nodes.stats[:, node] - left
        direction = 0
        if self.limits.directions is not None and not isinstance(placed.split, IsMissing):
            direction = self.limits.directions.item(scores.cuts.columns[segment])
        if placed.is_swapped:
            left, right = right, left
            direction = -direction

        gain = max(scores.gains.item(placed.cut), 0.0)
        weight = scorer.weights.item(node)
        if least_gain == np.inf:
            limit: str | None = "significance"
        else:
            limit = self.limits.stop_for_gain(gain + scorer.tolerances.item(node), weight)
        return SplitCandidate(
            placed.split, left, right, gain, gain / weight, p_value, direction, limit
        )

    def _obstacle(self, cuts: CandidateCuts, scorer: Scorer, node: int) -> str:
        """The last limit on leaves without which this node would have had a cut."""
        segments = np.arange(*cuts.nodes.searchsorted([node, node + 1]))
        segments = segments[cuts.can_divide[segments]]
        if not len(segments):
            return "no_cut"
        is_gated = self.limits.settings.significance is not None
        if is_gated and scorer.score(cuts.only(segments)).has_cut.any():
            return "significance"  # The only cuts were among categories too thin to name.
        for name, limits in self.limits.relaxed_in_turn():
            freer = replace(scorer, limits=limits)
            ordered = with_categories_ordered(cuts.only(segments), freer, self.design_effects)
            if freer.score(ordered).has_cut.any():
                return name
        return "min_samples_leaf"
