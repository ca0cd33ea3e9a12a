"""Finding the best split of many nodes at once, from their counts.

Every bin edge of every column is scored, and each node picks a column. Then the source is asked
what lies inside the few bins near the best edge, and the threshold is placed among those values.
Exact mode zooms first, into every bin that could hold a better cut than the best edge.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Final

import numpy as np

from frametree.counting.outcome import ROWS
from frametree.counting.source import Counts, CountSource
from frametree.learning.categories import arranged
from frametree.learning.criteria import Criterion
from frametree.learning.gate import across_columns, chances
from frametree.learning.limits import Limits
from frametree.learning.nodes import Bud, Choice, Nodes
from frametree.learning.pieces import Pieces
from frametree.learning.placing import place, slack
from frametree.learning.scoring import Scorer, Scores

_REACH: Final = 3  # Bin edges on each side of the best one, at most, that are zoomed into.


@dataclass(frozen=True, eq=False)
class Search:
    source: CountSource
    criterion: Criterion
    limits: Limits

    def best(
        self, buds: Sequence[Bud], counts: Counts, tries: int = 1, zoom: bool = True
    ) -> list[Choice | str]:
        """Each bud's best split, or the name of the limit that allows it none.

        The significance test counts each column `tries` times.
        """
        found: dict[int, Choice] = {}
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            scorer = Scorer(self.criterion, self.limits, Nodes(buds, self.criterion))
            pieces = Pieces.of(counts, self.source.survey)
            if len(pieces.starts):
                found = dict(self._choose(pieces, scorer, tries, zoom, per_column=False))
            return [found.get(at) or self._obstacle(pieces, scorer, at) for at in range(len(buds))]

    def by_column(self, bud: Bud, counts: Counts) -> list[Choice]:
        """The best split of each column that has one."""
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            scorer = Scorer(self.criterion, self.limits, Nodes([bud], self.criterion))
            pieces = Pieces.of(counts, self.source.survey)
            if not len(pieces.starts):
                return []
            return [choice for _, choice in self._choose(pieces, scorer, 1, True, per_column=True)]

    def _choose(
        self, pieces: Pieces, scorer: Scorer, tries: int, zoom: bool, per_column: bool
    ) -> list[tuple[int, Choice]]:
        settings, nodes = self.limits.settings, scorer.nodes
        if self.limits.features < len(pieces.survey.bins) and not per_column:
            pieces = pieces.only(self._drawn(pieces, nodes))
            if not len(pieces.starts):
                return []
        scores = Scores(arranged(pieces, scorer), scorer)
        gated = settings.significance is not None
        if settings.exact:
            opened = self._promising(scores, scorer, each_run=gated or per_column)
            scores = self._zoomed(scores, scorer, opened)
        at, merits = pieces.nodes, scores.best_gains
        usable = merits > -np.inf
        floors = self.limits.least_gain(nodes.weights) - nodes.tolerances
        p_values, real = None, usable
        if gated or per_column:
            single, explained = chances(scores, scorer)
            p_values = np.minimum(tries * across_columns(single, scores, scorer), 1)
        if gated and p_values is not None:
            real, merits = (
                p_values <= settings.significance,
                np.where(usable, merits - explained, merits),
            )
        passing = real & (scores.best_gains >= floors[at])
        if per_column:
            runs = usable.nonzero()[0]
        else:
            runs = _winners(scores, merits, usable * (1 + real.astype(np.int8) + passing))
        if not len(runs):
            return []
        chosen = runs
        # A scan is not spent on thresholds that will only be reported as turned down.
        if (
            zoom
            and not settings.exact
            and (self.source.in_memory or per_column or passing[runs].any())
        ):
            opened = self._near_best(scores, scorer, runs)
            if len(opened):
                moved = pieces.members(runs).searchsorted(opened)
                scores = self._zoomed(scores, scorer, moved, scores.pieces.only(runs))
                runs = np.arange(len(runs))
        least = np.maximum(scores.best_gains - slack(scores, scorer), floors[scores.pieces.nodes])
        return [
            self._choice(
                scores,
                scorer,
                run,
                least[run],
                None if p_values is None else float(p_values[first]),
                bool(real[first]),
            )
            for run, first in zip(runs.tolist(), chosen.tolist(), strict=True)
        ]

    def _choice(
        self,
        scores: Scores,
        scorer: Scorer,
        run: int,
        least_gain: float,
        p_value: float | None,
        real: bool,
    ) -> tuple[int, Choice]:
        nodes, node, limits = scorer.nodes, int(scores.pieces.nodes[run]), self.limits
        placed = place(scores, scorer, run, least_gain)
        left, gain = scores.left(run, placed.piece), max(float(scores.gains[placed.piece]), 0.0)
        direction = 0
        sets_missing_apart = (
            placed.piece + 1 == scores.pieces.starts[run] + scores.pieces.lengths[run]
        )
        if limits.directions is not None and not sets_missing_apart:
            direction = int(limits.directions[scores.pieces.columns[run]])
        if placed.swapped:
            left, direction = nodes.stats[:, node] - left, -direction
        weight = float(nodes.weights[node])
        limit = (
            limits.stop_for_gain(gain, weight, nodes.tolerances[node]) if real else "significance"
        )
        return node, Choice(placed.split, left, gain, gain / weight, p_value, direction, limit)

    def _drawn(self, pieces: Pieces, nodes: Nodes) -> np.ndarray:
        """For each node, `max_features` of its columns that vary, at random."""
        seed, count = self.limits.settings.random_state, len(pieces.survey.bins)
        draws = np.array([np.random.default_rng([seed, b.path]).random(count) for b in nodes.buds])
        varies = (pieces.lengths + (pieces.missing[ROWS] > 0) > 1).nonzero()[0]
        at = pieces.nodes[varies]
        order = np.lexsort((draws[at, pieces.columns[varies]], at))
        return np.sort(
            varies[order[np.arange(len(at)) - at.searchsorted(at) < self.limits.features]]
        )

    def _near_best(self, scores: Scores, scorer: Scorer, runs: np.ndarray) -> np.ndarray:
        """The wide bins beside any edge near the best one that is nearly as good."""
        pieces, best = scores.pieces, scores.best[runs, None]
        first = pieces.starts[runs, None]
        last = first + pieces.lengths[runs, None] - 1
        edges = np.minimum(np.maximum(best + np.arange(-_REACH, _REACH + 1), first), last)
        good = scores.gains[edges] >= (scores.best_gains - slack(scores, scorer))[runs, None]
        edges = edges[(good | (edges == best)) & (edges < last) & (best < last)]
        opened = np.array(sorted({*edges.tolist(), *(edges + 1).tolist()}), np.intp)
        return opened[pieces.is_wide(opened)]

    def _promising(self, scores: Scores, scorer: Scorer, each_run: bool) -> np.ndarray:
        """The wide bins beside the best edge, and those that could hold a cut as good."""
        pieces, nodes, to_beat = scores.pieces, scorer.nodes, scores.best_gains
        leading = (to_beat > -np.inf).nonzero()[0]
        if not each_run:
            leading = _winners(scores, to_beat, (to_beat > -np.inf).astype(np.int8))
            by_node = np.full(len(nodes.buds), -np.inf)
            by_node[pieces.nodes[leading]] = to_beat[leading]
            to_beat = by_node[pieces.nodes]
        inner = (pieces.stats[ROWS] > 1).nonzero()[0]
        inner = inner[pieces.is_wide(inner)]
        runs = pieces.spread(np.arange(len(pieces.starts)))[inner]
        inside, whole = (
            pieces.stats.take(inner, axis=1),
            nodes.stats.take(pieces.nodes[runs], axis=1),
        )
        before = scores.before.take(inner, axis=1) - inside
        fourth = self.criterion.outcome.score_moments(nodes.sums)[2][0, pieces.nodes[runs]]
        needed, leaf = (to_beat - scores.tolerances)[runs], self.limits.leaf_rows
        is_open = np.zeros(len(pieces.cells) + 1, bool)
        for left in [before, *([before + pieces.missing[:, runs]] if pieces.missing.any() else [])]:
            fits = (left[ROWS] + inside[ROWS] > leaf) & (whole[ROWS] - left[ROWS] > leaf)
            bound = self.criterion.gain_bound(left, inside, whole, fourth)
            is_open[inner[fits & ~(bound < needed)]] = True
        is_open[scores.best[leading]] = is_open[scores.best[leading] + 1] = True
        opened = is_open[:-1].nonzero()[0]
        return opened[pieces.is_wide(opened)]

    def _zoomed(
        self, scores: Scores, scorer: Scorer, opened: np.ndarray, pieces: Pieces | None = None
    ) -> Scores:
        if not len(opened):
            return scores
        pieces = pieces or scores.pieces
        asked = pieces.windows(opened)
        regions = [bud.region for bud in scorer.nodes.buds]
        windows = {column: windows for column, (_, windows) in asked.items()}
        details = self.source.zoom(regions, scorer.nodes.centres, windows)
        return Scores(pieces.zoomed({c: own for c, (own, _) in asked.items()}, details), scorer)

    def _obstacle(self, pieces: Pieces, scorer: Scorer, node: int) -> str:
        """The last limit on leaves without which this node would have had a cut."""
        runs = np.arange(*pieces.nodes.searchsorted([node, node + 1]))
        runs = runs[pieces.lengths[runs] + (pieces.missing[ROWS, runs] > 0) > 1]
        if not len(runs):
            return "no_cut"
        limits = self.limits
        for name, relaxed in (
            ("monotonic_cst", replace(limits, directions=None)),
            ("min_weight_fraction_leaf", replace(limits, directions=None, leaf_weight=0.0)),
        ):
            if (
                Scores(pieces.only(runs), replace(scorer, limits=relaxed)).best_gains.max()
                > -np.inf
            ):
                return name
        return "min_samples_leaf"


def _winners(scores: Scores, merits: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    """Each node's run of greatest merit among those of its highest rank, if that is above zero."""
    at = scores.pieces.nodes
    is_first = np.ones(len(at), bool)
    np.not_equal(at[1:], at[:-1], out=is_first[1:])
    starts, group = is_first.nonzero()[0], is_first.cumsum() - 1
    highest = np.maximum.reduceat(ranks, starts)
    merits = np.where(ranks == highest[group], merits, -np.inf)
    ties = (merits >= np.maximum.reduceat(merits, starts)[group] - scores.tolerances).nonzero()[0]
    return ties[ties.searchsorted(starts[highest > 0])]
