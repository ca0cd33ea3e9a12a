"""The narrow case of a wider search: two columns that matter only together.

Only leaves whose best split was turned down are tried. Each column in turn halves the leaf as a
*probe*, with a rollout of one level. If that finds a split that passes, even after correcting for
all the probes, that split is promoted to the leaf, and its children go on to find the probe's own.
"""

from dataclasses import replace
from typing import Final

import numpy as np

from frametree.counting.bins import Binning, Bins
from frametree.frames.columns import Kind
from frametree.learning.copies import side_by_side
from frametree.learning.growing import greedy
from frametree.learning.growing.choosing import Objective, Subtree, as_growth
from frametree.learning.growing.greedy import Growth
from frametree.learning.growing.rollouts import Rollout, best_first, on_trial, promoted, roll_out
from frametree.learning.nodes import CountedNodes, NodeBatch, count
from frametree.learning.scans import ScanCosts
from frametree.learning.settings import Settings
from frametree.learning.splitting.search import SplitSearch
from frametree.targets.sums import ROWS
from frametree.tree.splits import InSet, IsMissing, Split, Threshold

_TURNED_DOWN: Final = ("significance", "min_gain", "min_impurity_decrease")
_LOWEST_THRESHOLD: Final = -1e308  # SQL has no literal for minus infinity.


def look_ahead(
    search: SplitSearch, objective: Objective, start: NodeBatch, growth: Growth
) -> Growth:
    """The growth below the `start` nodes, with the pairs of splits that its leaves hid."""
    tried: set[int] = set()
    while len(stalled := _stalled(search, growth, tried)):
        tried.update(stalled.paths)
        if not (pairs := _pairs(search, objective, stalled)):
            break
        subtrees = objective.shared_among(objective.prunings(growth, start.paths, pairs))
        growth = as_growth(search, start, subtrees)
    return growth


def most_scans(settings: Settings, costs: ScanCosts) -> int:
    """Each round counts its leaves, tries every probe, and then rolls out a promoted split."""
    for_a_probe = 1 + costs.to_count + costs.to_score + costs.to_refine
    for_the_best = 1 + sum(greedy.most_scans(settings, costs).values())
    return (settings.deepest - 1) * (costs.to_count + costs.columns * for_a_probe + for_the_best)


def _stalled(search: SplitSearch, growth: Growth, tried: set[int]) -> NodeBatch:
    ends = NodeBatch.joined(growth.ends)
    is_stalled = [
        path not in tried and path in growth.stops and growth.stops[path].limit in _TURNED_DOWN
        for path in ends.paths
    ]
    return ends.take(is_stalled & (ends.depths + 2 <= search.limits.depth))


def _pairs(
    search: SplitSearch, objective: Objective, stalled: NodeBatch
) -> dict[int, list[Subtree]]:
    """By path, the subtrees that start with a pair of splits."""

    def of_batch(batch: slice) -> dict[int, list[Subtree]]:
        leaves = count(search.counter, stalled.take(batch))
        candidates = promoted(search, leaves, _best_probes(search, objective, leaves))
        rollouts = roll_out(search, objective, leaves, candidates)
        return {leaves.nodes.paths[node]: each.subtrees for node, each in rollouts.items()}

    batches = search.counter.in_batches(of_batch, stalled.rows)
    return {path: subtrees for batch in batches for path, subtrees in batch.items()}


def _best_probes(
    search: SplitSearch, objective: Objective, leaves: CountedNodes
) -> dict[int, Rollout]:
    survey = search.counter.survey
    strict = search.one_of(2 * len(survey.bins))  # Each half of each probe.
    strict = replace(strict, limits=strict.limits.settled())
    rounds = []
    for bins, offset in zip(survey.bins, survey.offsets, strict=True):
        histograms = leaves.histograms[ROWS, :, offset : offset + bins.size]
        rounds.append(
            {node: probe for node, rows in enumerate(histograms) if (probe := _probe(bins, rows))}
        )
    found: dict[int, list[Rollout]] = {}
    for copies in side_by_side(search.counter, leaves, rounds):
        candidates = on_trial(search, copies.nodes, copies.tried, directions={})
        rollouts = roll_out(strict, objective, copies.nodes, candidates, one_level=True)
        for copy, rollout in rollouts.items():
            found.setdefault(copies.originals[copy], []).append(rollout)
    return {node: best_first(found[node], objective)[0] for node in sorted(found)}


def _probe(bins: Bins, rows: np.ndarray) -> Split | None:
    """A split of one column into sides as equal as its bins allow, or by its commonest category."""
    column = bins.column
    present = rows[:-1]
    filled = present.nonzero()[0]
    if len(filled) < 2:
        return IsMissing(column.name) if len(filled) and rows[-1] else None
    if column.categorical and not column.ordered:
        return InSet(column.name, frozenset({column.levels[present[:-1].argmax()]}), False)
    reached = present[filled].cumsum()
    middle = filled[np.abs(2 * reached[:-1] - reached[-1]).argmin()]
    if bins.binning is Binning.LEVELS:
        return InSet(column.name, frozenset(column.levels[: middle + 1]), False)
    cut = bins.highs.item(middle)
    return Threshold(
        column.name, max(cut, _LOWEST_THRESHOLD) if column.kind is Kind.FLOAT else cut, False
    )
