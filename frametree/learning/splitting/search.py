"""Finding the best split of many nodes at once, from their counts.

Every bin edge of every column is scored, and each node picks a column. Then the source is asked
what lies inside the few bins near the best edge, and the threshold is placed among those values.
Exact mode zooms first, into every bin that could hold a better cut than the best edge.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from frametree.counting.source import CountSource, Histograms
from frametree.learning.criteria import Criterion
from frametree.learning.growing.nodes import Bud, Choice, Nodes
from frametree.learning.limits import Limits
from frametree.learning.splitting.categories import arranged
from frametree.learning.splitting.pieces import Pieces
from frametree.learning.splitting.refining import narrowed, near_best, promising, zoomed
from frametree.learning.splitting.scoring import Scorer, Scores
from frametree.learning.splitting.significance import across_columns, chances
from frametree.learning.splitting.thresholds import place
from frametree.targets.sums import ROWS
from frametree.tree.splits import IsMissing


@dataclass(frozen=True, eq=False)
class Search:
    source: CountSource
    criterion: Criterion
    limits: Limits

    @np.errstate(divide="ignore", invalid="ignore", over="ignore")
    def best(
        self, buds: Sequence[Bud], counts: Histograms, tries: int = 1, zoom: bool = True
    ) -> list[Choice | str]:
        """Each bud's best split, or the name of the limit that allows it none.

        The significance test counts each column `tries` times.
        """
        scorer = Scorer(self.criterion, self.limits, Nodes(buds, self.criterion))
        pieces = tried = Pieces.of(counts, self.source.survey)
        if self.limits.features < len(pieces.survey.bins):
            tried = pieces.only(self._drawn(pieces, buds))
        found = dict(self._choose(tried, scorer, tries, zoom, per_column=False))
        return [found.get(at) or self._obstacle(tried, scorer, at) for at in range(len(buds))]

    @np.errstate(divide="ignore", invalid="ignore", over="ignore")
    def by_column(self, bud: Bud, counts: Histograms) -> list[Choice]:
        """The best split of each column that has one."""
        scorer = Scorer(self.criterion, self.limits, Nodes([bud], self.criterion))
        pieces = Pieces.of(counts, self.source.survey)
        return [choice for _, choice in self._choose(pieces, scorer, 1, True, per_column=True)]

    def _choose(
        self, pieces: Pieces, scorer: Scorer, tries: int, zoom: bool, per_column: bool
    ) -> Iterator[tuple[int, Choice]]:
        if not len(pieces.starts):
            return
        level, exact = self.limits.settings.significance, self.limits.settings.exact
        tested = level is not None or per_column
        scores = Scores(arranged(pieces, scorer), scorer)
        if exact and len(opened := promising(scores, scorer, each_run=tested)):
            opened = narrowed(self.source, scores, scorer, opened, each_run=tested)
            scores = zoomed(self.source, scores.pieces, scorer, opened)
        merits, p_values = scores.best_gains, None
        usable = real = merits > -np.inf
        if tested:
            single, explained = chances(scores, scorer)
            p_values = np.minimum(tries * across_columns(single, scores, scorer), 1)
            if level is not None:
                real, merits = p_values <= level, np.where(usable, merits - explained, merits)
        floors = self.limits.least_gain(scorer.nodes.weights) - scorer.nodes.tolerances
        passing = real & (scores.best_gains >= floors[pieces.nodes])
        ranks = usable * (1 + real.astype(np.int8) + passing)
        chosen = runs = usable.nonzero()[0] if per_column else scores.winners(merits, ranks)
        # A scan is not spent on a level whose splits will all be turned down anyway.
        if (
            zoom
            and not exact
            and (per_column or (real if self.source.in_memory else passing).any())
        ):
            opened = near_best(scores, runs if per_column else runs[real[runs]])
            if len(opened):
                opened = pieces.members(runs).searchsorted(opened)
                scores = zoomed(self.source, scores.pieces.only(runs), scorer, opened)
                runs = np.arange(len(runs))
        least = floors[scores.pieces.nodes]
        for run, first in zip(runs.tolist(), chosen.tolist(), strict=True):
            p_value = None if p_values is None else p_values.item(first)
            choice = self._choice(scores, scorer, run, least.item(run), p_value, real.item(first))
            yield scores.pieces.nodes.item(run), choice

    def _choice(
        self,
        scores: Scores,
        scorer: Scorer,
        run: int,
        least_gain: float,
        p_value: float | None,
        real: bool,
    ) -> Choice:
        nodes, node, limits = scorer.nodes, scores.pieces.nodes.item(run), self.limits
        placed = place(scores, scorer, run, least_gain if real else np.inf)
        left, gain = scores.left(run, placed.piece), max(scores.gains.item(placed.piece), 0.0)
        direction = 0
        if limits.directions is not None and not isinstance(placed.split, IsMissing):
            direction = limits.directions.item(scores.pieces.columns[run])
        if placed.swapped:
            left, direction = nodes.stats[:, node] - left, -direction
        weight, tolerance = nodes.weights.item(node), nodes.tolerances.item(node)
        limit = limits.stop_for_gain(gain, weight, tolerance) if real else "significance"
        return Choice(placed.split, left, gain, gain / weight, p_value, direction, limit)

    def _drawn(self, pieces: Pieces, buds: Sequence[Bud]) -> np.ndarray:
        """For each node, `max_features` of its columns that vary, at random."""
        seed, count = self.limits.settings.random_state, len(pieces.survey.bins)
        draws = np.array([np.random.default_rng([seed, bud.path]).random(count) for bud in buds])
        varies = (pieces.lengths + (pieces.missing[ROWS] > 0) > 1).nonzero()[0]
        at = pieces.nodes[varies]
        order = np.lexsort((draws[at, pieces.columns[varies]], at))
        is_early = np.arange(len(at)) - at.searchsorted(at) < self.limits.features
        return np.sort(varies[order[is_early]])

    def _obstacle(self, pieces: Pieces, scorer: Scorer, node: int) -> str:
        """The last limit on leaves without which this node would have had a cut."""
        runs = np.arange(*pieces.nodes.searchsorted([node, node + 1]))
        runs = runs[pieces.lengths[runs] + (pieces.missing[ROWS, runs] > 0) > 1]
        if not len(runs):
            return "no_cut"
        relaxed: list[tuple[str, Limits]] = []
        unbounded = replace(self.limits, directions=None)
        if self.limits.directions is not None:
            relaxed.append(("monotonic_cst", unbounded))
        if self.limits.leaf_weight:
            relaxed.append(("min_weight_fraction_leaf", replace(unbounded, leaf_weight=0.0)))
        for name, limits in relaxed:
            freer = replace(scorer, limits=limits)
            if Scores(arranged(pieces.only(runs), freer), freer).best_gains.max() > -np.inf:
                return name
        return "min_samples_leaf"
