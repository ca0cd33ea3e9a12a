"""Searching within the rules of a finished tree."""

from collections.abc import Sequence
from dataclasses import replace

from frametree.counting.measuring import EVERYTHING, centres_of, leaf_regions
from frametree.counting.source import CountSource
from frametree.errors import ParameterError
from frametree.learning.growing.root import Start, count_root
from frametree.learning.nodes import ROOT, CountedNodes, children_of, count_new
from frametree.learning.settings import Settings
from frametree.learning.splitting.search import SplitCandidate
from frametree.tree.model import Tree


def best_by_column(
    source: CountSource, tree: Tree, settings: Settings, rule: int | None
) -> tuple[list[SplitCandidate], float]:
    """The best split of each column in one rule, or at the root, from the greatest gain down.

    With them comes the weight of all the rows, which also set the limits.
    """
    start = start_of(source, tree, settings)
    node = start.root
    if rule is not None:
        node = count_rules(start, tree, [rule])
        if not node.nodes.rows.item():
            raise ParameterError(f"No row of these meets rule {rule}. Pass the training rows.")
    candidates = start.search.best_of_each_column(node)
    return sorted(candidates, key=lambda each: -each.gain), start.search.limits.root_weight


def start_of(source: CountSource, tree: Tree, settings: Settings) -> Start:
    target = replace(tree.target, weighted=source.survey.layout.weighted)
    return count_root(source, EVERYTHING, target, settings)


def count_rules(start: Start, tree: Tree, rules: Sequence[int]) -> CountedNodes:
    """Some leaves of a tree, as nodes to search or to grow from."""
    indices = [tree.leaf_index(rule) for rule in rules]
    paths = tree.descend(ROOT, lambda path, _, is_left: children_of(path)[0 if is_left else 1])
    counter = start.search.counter
    regions = leaf_regions(counter.source, tree)
    return count_new(
        counter,
        [regions[rule] for rule in rules],
        centres_of(tree, rules),
        [paths[index] for index in indices],
    )
