"""From what growth found to the nodes of a `Tree`."""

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
    for path in sorted(growth.splits, reverse=True):  # Children before their parents.
        if layout.whole_numbers:  # Straight from the counts, so that a rate is rounded only once.
            stats = growth.splits[path].left + growth.splits[path].right
            summaries[path] = layout.summary(stats[None, layout.target_stats], 0.0)
        else:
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
    summaries = {
        path: layout.summary(sums[..., node], centres.item(node))
        for node, path in enumerate(ends.paths)
    }
    stops: dict[int, Stop] = {}
    reached = search.limits.reached(ends.depths, ends.stats[ROWS], layout.purity(sums))
    for limit, is_stopped in reached.items():
        stop = Stop(limit)
        for node in is_stopped.nonzero()[0].tolist():
            stops.setdefault(ends.paths[node], stop)
    return summaries, stops
