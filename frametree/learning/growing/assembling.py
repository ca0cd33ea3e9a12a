"""From what growth found to the nodes of a `Tree`."""

import numpy as np

from frametree.learning.growing.greedy import Growth
from frametree.learning.nodes import NodeBatch, children_of
from frametree.learning.splitting.search import SplitSearch
from frametree.targets.summary import Summary
from frametree.targets.sums import ROWS
from frametree.tree.model import Node, Stop


def assemble(search: SplitSearch, growth: Growth, roots: list[int]) -> list[list[Node]]:
    """The nodes at and below each root, in pre-order. The leaves' numbers are merely distinct."""
    summaries, stops = _settle_ends(search, NodeBatch.joined(growth.ends))
    stops = {**growth.stops, **stops}
    layout = search.counter.layout
    if layout.whole_numbers and growth.splits:
        # Straight from the counts, so that a rate is rounded only once.
        stats = np.array([each.left + each.right for each in growth.splits.values()]).T
        counted = layout.summaries(stats[None, layout.target_stats], np.zeros(len(growth.splits)))
        summaries |= zip(growth.splits, counted, strict=True)
    else:
        for path in sorted(growth.splits, reverse=True):  # Children before their parents.
            left, right = children_of(path)
            summaries[path] = summaries[left] + summaries[right]

    def subtree(root: int) -> list[Node]:
        nodes: list[Node] = []
        waiting = [root]
        while waiting:
            path = waiting.pop()
            if growth.is_branch(path):
                nodes.append(Node(summaries[path], growth.splits[path].split))
                waiting += reversed(children_of(path))
            else:
                nodes.append(Node(summaries[path], rule=len(nodes) + 1, stop=stops.get(path)))
        return nodes

    return [subtree(root) for root in roots]


def _settle_ends(
    search: SplitSearch, ends: NodeBatch
) -> tuple[dict[int, Summary], dict[int, Stop]]:
    """The final summary of each undivided node, and the stop of each that was never searched."""
    layout = search.counter.layout
    sums, centres = search.counter.totals(ends.regions, ends.centres, ends.stats)
    summaries = dict(zip(ends.paths, layout.summaries(sums, centres), strict=True))
    stops: dict[int, Stop] = {}
    reached = search.limits.reached(ends.depths, ends.stats[ROWS], layout.purity(sums))
    for limit, is_stopped in reached.items():
        stop = Stop(limit)
        for node in is_stopped.nonzero()[0].tolist():
            stops.setdefault(ends.paths[node], stop)
    return summaries, stops
