"""Growing a tree from counts, a level at a time.

For each level the source counts the smaller child of every new pair, the search picks each node's
split, and the source divides the nodes. With `max_leaf_nodes`, the splits known so far are ranked
best-first after each level, and only those within the budget go on: later ones can push a split
out of the budget, but never back in.
"""

import heapq
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Final

import numpy as np

from frametree.counting.source import CountSource, Histograms
from frametree.counting.subsets import RowSubset
from frametree.errors import ColumnError
from frametree.learning.criteria import Criterion
from frametree.learning.growing.census import Census
from frametree.learning.growing.lookahead import look_ahead
from frametree.learning.growing.nodes import Bud, Choice
from frametree.learning.limits import Limits
from frametree.learning.prices import prices_of
from frametree.learning.settings import Settings
from frametree.learning.splitting.search import Search
from frametree.threads import map_in_threads
from frametree.tree.model import Node, Stop, Tree
from frametree.tree.target import Summary, Target

# Numbers in the counts of one batch of nodes. A scan is dear, so it serves far more.
_BATCH_IN_MEMORY: Final = 1 << 21
_BATCH_IN_A_SCAN: Final = 1 << 24
_WORTH_THREADS: Final = 200  # Rows in a node. Smaller ones spend their time in Python.
_WORTH_SUBTRACTING: Final = 2  # Rows for each slot of a column.


class Grower:
    """Counts the root when it is made. `grow` can then be called once."""

    def __init__(
        self, source: CountSource, part: RowSubset, target: Target, settings: Settings
    ) -> None:
        self.source, self._census, self._settings = source, Census(source), settings
        centre = np.array([source.survey.centre])
        (self.root,), self.root_counts = self._census.new_buds([source.root(part)], centre)
        assert self.root.summary is not None and self.root.sums is not None
        if not self.root.rows:
            raise ColumnError(
                "Each class has too few rows to share out: a fold or subsample came out empty. "
                "Bring more rows, or group the classes."
            )
        self.summary: Summary = self.root.summary
        self.class_rows: np.ndarray = self.root.sums[0]
        self.target = target
        if not target.prices:
            self.target = replace(target, prices=prices_of(target, self.summary, settings))
        self.criterion = Criterion.named(settings.criterion, self.target)
        self.limits = Limits.resolve(
            settings, source.survey, self.criterion, self.summary, self.class_rows
        )

    @cached_property
    def _search(self) -> Search:
        return Search(self.source, self.criterion, self.limits)

    def grow(self) -> Tree:
        level = [self.root] if self._is_open(self.root) else []
        while level:
            batches, rows = self._batches(level), sum(bud.rows for bud in level)
            is_heavy = self.source.in_memory and rows > _WORTH_THREADS * len(level)
            map_in_threads(
                self._search_batch, batches, rows * len(self.source.survey.bins) * is_heavy
            )
            if self._settings.max_leaf_nodes is not None:
                self._keep_best_first(self._settings.max_leaf_nodes - 1)
            level = self._divide([bud for bud in self._reachable(level) if bud.children])
        return self._tree()

    def _is_open(self, bud: Bud) -> bool:
        return not self.limits.stop_unsearched(bud.depth, bud.rows, bud.summary)

    def _batches(self, level: Sequence[Bud]) -> list[Sequence[Bud]]:
        survey = self.source.survey
        numbers = _BATCH_IN_MEMORY if self.source.in_memory else _BATCH_IN_A_SCAN
        size = 2 * max(1, numbers // (2 * survey.outcome.stat_count * survey.bin_count))
        return [level[start : start + size] for start in range(0, len(level), size)]

    def _search_batch(self, buds: Sequence[Bud]) -> None:
        counts = self.root_counts if buds[0] is self.root else self._census.count(buds)
        # Counting may have shown that a node is pure.
        if len(live := [at for at, bud in enumerate(buds) if self._is_open(bud)]) < len(buds):
            buds, counts = [buds[at] for at in live], counts[:, live]
        if not buds:
            return
        stalled = []
        for at, (bud, found) in enumerate(zip(buds, self._search.best(buds, counts), strict=True)):
            if isinstance(found, str):
                bud.stop = Stop(found)
            elif found.limit is None:
                self._sprout(bud, found, counts[:, at])
            else:
                bud.stop = found.as_stop(found.limit)
                if self._settings.lookahead and bud.depth + 2 <= self.limits.depth:
                    stalled.append(at)
        if stalled:
            pairs = look_ahead(self._search, [buds[at] for at in stalled], counts[:, stalled])
            for at in stalled:
                if (choice := pairs.get(buds[at])) and self._keeps_bounds(buds[at], choice):
                    buds[at].tentative = True
                    self._sprout(buds[at], choice, counts[:, at])

    def _means(self, bud: Bud, choice: Choice) -> list[float]:
        """Of each side: the mean, or the rate of the last class."""
        outcome = self.source.survey.outcome
        sides = choice.left, bud.stats - choice.left
        return [bud.centre + float(s[outcome.width] / s[outcome.weight_stat]) for s in sides]

    def _keeps_bounds(self, bud: Bud, choice: Choice) -> bool:
        left, right = self._means(bud, choice)
        in_order = choice.direction * (right - left) >= 0
        return in_order and bud.low <= min(left, right) and max(left, right) <= bud.high

    def _sprout(self, bud: Bud, choice: Choice, counts: Histograms) -> None:
        """Give a bud its children, which have no regions yet."""
        outcome = self.source.survey.outcome
        left, right = (
            Bud(None, stats, 0.0, bud.depth + 1, 2 * bud.path + side, bud.low, bud.high)
            for side, stats in enumerate((choice.left, bud.stats - choice.left))
        )
        if outcome.has_deviations:
            left.centre, right.centre = self._means(bud, choice)
        if outcome.whole_numbers:
            for child in (left, right):
                child.sums = child.stats[None, outcome.target_stats]
                child.summary = outcome.summary(child.sums, 0.0)
        if choice.direction:
            lower, upper = (left, right)[:: choice.direction]
            lower.high = upper.low = sum(self._means(bud, choice)) / 2
        small, large = (left, right) if left.rows <= right.rows else (right, left)
        slots = self.source.survey.bin_count / len(self.source.survey.bins)
        # After a split that removes nearly everything, the parent's rounding would swamp the rest.
        assert bud.summary is not None
        swamped = outcome.has_deviations and choice.gain_within > bud.summary.variance * (1 - 1e-6)
        if large.rows > _WORTH_SUBTRACTING * slots and self._is_open(large) and not swamped:
            large.remainder_of = counts, bud.centre, small
        bud.choice, bud.children = choice, (left, right)

    def _keep_best_first(self, splits: int) -> None:
        def entry(bud: Bud) -> tuple[float, int, Bud]:
            assert bud.choice is not None
            return -float(f"{bud.choice.gain:.10e}"), bud.path, bud

        waiting = [entry(self.root)] if self.root.children else []
        for _ in range(splits):
            if not waiting:
                return
            for child in heapq.heappop(waiting)[2].children or ():
                if child.children:
                    heapq.heappush(waiting, entry(child))
        for *_, bud in waiting:
            assert bud.choice is not None
            bud.stop, bud.children = bud.choice.as_stop("max_leaf_nodes"), None

    def _reachable(self, level: Sequence[Bud]) -> Sequence[Bud]:
        if self._settings.max_leaf_nodes is None:
            return level
        kept = set(self._in_order())
        return [bud for bud in level if bud in kept]

    def _divide(self, parents: Sequence[Bud]) -> list[Bud]:
        """Give the children their regions, and return those that can be searched."""
        whole_numbers = self.source.survey.outcome.whole_numbers
        # A branch that may yet become a leaf again needs its rows for its final summary.
        may_revert = self._settings.lookahead or self._settings.max_leaf_nodes is not None
        needed, level = [], []
        for bud in parents:
            assert bud.choice is not None and bud.children is not None
            open_children = [child for child in bud.children if self._is_open(child)]
            level += open_children
            if open_children or not whole_numbers:
                needed.append((bud.children, (bud.region, bud.choice.split)))
            if whole_numbers or not may_revert:
                bud.region = None
        regions = self.source.divide([split for _, split in needed])
        for ((left, right), _), sides in zip(needed, regions, strict=True):
            left.region, right.region = sides
        return level

    def _in_order(self) -> list[Bud]:
        buds, waiting = [], [self.root]
        while waiting:
            buds.append(bud := waiting.pop())
            waiting += reversed(bud.children or ())
        return buds

    def _tree(self) -> Tree:
        for bud in reversed(self._in_order()):
            if bud.tentative and bud.children and not any(c.children for c in bud.children):
                bud.children = None
        buds = self._in_order()
        self._census.settle([bud for bud in buds if not bud.children])
        nodes = []
        for bud in reversed(buds):
            assert bud.summary is not None
            if bud.children and bud.choice:
                if not self.source.survey.outcome.whole_numbers:
                    left, right = (child.summary for child in bud.children)
                    assert left is not None and right is not None
                    bud.summary = left + right
                nodes.append(Node(bud.summary, bud.choice.split))
            else:
                limit = self.limits.stop_unsearched(bud.depth, bud.rows, bud.summary)
                stop = Stop(limit) if limit else bud.stop
                nodes.append(Node(bud.summary, rule=len(nodes) + 1, stop=stop))
        columns = tuple(bins.column for bins in self.source.survey.bins)
        return Tree(columns, self.target, tuple(reversed(nodes)))
