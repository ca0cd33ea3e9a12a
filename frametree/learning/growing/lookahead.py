"""Finding two columns that matter only together, in nodes where no one split passes.

Each column in turn halves the node as a probe, and both halves are searched. If one then has a
split that passes, even after correcting for all the probes, the node itself is split there. Its
children go on to find the probe's column, with a proper threshold.
"""

from dataclasses import replace
from typing import Final

import numpy as np

from frametree.counting.bins import Binning, Bins
from frametree.frames.columns import Kind
from frametree.learning.growing.dividing import side_means
from frametree.learning.nodes import ROOT, CountedNodes, NodeBatch, count_new
from frametree.learning.scans import ScanCosts
from frametree.learning.splitting.scoring import breaks_constraints
from frametree.learning.splitting.search import SplitCandidate, SplitSearch
from frametree.targets.sums import ROWS
from frametree.tree.model import Stop
from frametree.tree.splits import InSet, IsMissing, Split, Threshold

_LOWEST_THRESHOLD: Final = -1e308  # SQL has no literal for minus infinity.


def first_of_pairs(search: SplitSearch, counted: CountedNodes) -> dict[int, SplitCandidate]:
    """By path, the first split of a pair, for each node that has one."""
    counted = counted.take(counted.nodes.depths + 2 <= search.limits.depth)
    search = search.one_of(2 * len(search.counter.survey.bins))  # Each half of each probe.
    halves = _most_promising_halves(search, counted)
    if not halves:
        return {}
    found = search.best_splits(CountedNodes.joined(list(halves.values())))
    candidates = {
        node: best
        for node, best in zip(halves, found, strict=True)
        if isinstance(best, SplitCandidate)
    }
    return _on_whole_nodes(search, counted.nodes.take(np.array(list(candidates))), candidates)


def most_scans(costs: ScanCosts) -> int:
    """For one level: each probe's halves are counted, and then the best one is refined."""
    for_a_probe = costs.to_count + costs.to_score
    return costs.columns * for_a_probe + costs.to_score + costs.to_refine + costs.to_count


def _most_promising_halves(search: SplitSearch, counted: CountedNodes) -> dict[int, CountedNodes]:
    """For each node that has one, the half of a probe whose passing split gains most."""
    survey = search.counter.survey
    leaders: dict[int, CountedNodes] = {}
    gains = np.zeros(len(counted))
    for bins, offset in zip(survey.bins, survey.offsets, strict=True):
        histograms = counted.histograms[ROWS, :, offset : offset + bins.size]
        probes = {
            node: probe for node, rows in enumerate(histograms) if (probe := _probe(bins, rows))
        }
        if not probes:
            continue
        owners = np.repeat(list(probes), 2)
        halves = _count_sides(search, counted.nodes, probes)
        purity = search.counter.layout.purity(halves.sums)
        depths = counted.nodes.depths[owners] + 1
        live = search.limits.may_search(depths, halves.nodes.rows, purity).nonzero()[0]
        if not len(live):
            continue
        found = search.best_splits(halves.take(live), refine=False)
        for half, best in zip(live.tolist(), found, strict=True):
            node = owners.item(half)
            if isinstance(best, Stop) or best.limit is not None:
                continue
            if best.gain > gains[node] * (1 + 1e-9):  # Of those that tie, the first.
                gains[node] = best.gain
                leaders[node] = halves.take(np.array([half]))
    return leaders


def _count_sides(search: SplitSearch, nodes: NodeBatch, splits: dict[int, Split]) -> CountedNodes:
    """Both sides of a split of each of some nodes, each searched as if it were a root."""
    pairs = search.counter.source.divide([(nodes.regions[node], splits[node]) for node in splits])
    regions = [side for pair in pairs for side in pair]
    centres = nodes.centres[list(splits)].repeat(2)
    return count_new(search.counter, regions, centres, [ROOT] * len(regions))


def _on_whole_nodes(
    search: SplitSearch, nodes: NodeBatch, by_node: dict[int, SplitCandidate]
) -> dict[int, SplitCandidate]:
    """Splits that were found in halves, with the stats that they give the whole of each node."""
    splits = dict(enumerate(each.split for each in by_node.values()))
    stats = _count_sides(search, nodes, splits).nodes.stats
    candidates = [
        replace(each, left=stats[:, 2 * node], right=stats[:, 2 * node + 1])
        for node, each in enumerate(by_node.values())
    ]
    means = side_means(search.counter.layout, nodes, candidates)
    directions = np.array([each.direction for each in candidates])
    is_barred = breaks_constraints(means, nodes.mean_bounds, directions)
    return {
        path: each
        for path, each, barred in zip(nodes.paths, candidates, is_barred, strict=True)
        if not barred
    }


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
