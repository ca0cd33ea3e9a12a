"""Searching and growing within the rules of a finished tree."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from frametree.counting.measuring import EVERYTHING, centres_of, leaf_regions
from frametree.counting.source import CountSource
from frametree.errors import ParameterError
from frametree.frames.columns import Column
from frametree.learning.growing.assembling import assemble
from frametree.learning.growing.greedy import grow
from frametree.learning.growing.root import Start, count_root
from frametree.learning.nodes import ROOT, CountedNodes, children_of, count_new
from frametree.learning.pruning.subtrees import direction_of
from frametree.learning.settings import Settings
from frametree.learning.splitting.search import SplitCandidate
from frametree.tree.model import Node, Tree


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


def subtrees_below(
    source: CountSource, tree: Tree, settings: Settings, rules: Sequence[int]
) -> tuple[dict[int, list[Node]], tuple[Column, ...]]:
    """What the learner grows below some rules, in pre-order, and the columns as it knows them.

    The limits hold for the whole tree: its depth, its number of rules, and monotonic columns.
    """
    start = start_of(source, tree, settings)
    leaves = count_rules(start, tree, rules)
    has_rows = leaves.nodes.rows > 0
    leaves = leaves.take(has_rows)
    if not len(leaves):
        return {}, start.columns(())
    most_leaves = settings.max_leaf_nodes
    budget = None if most_leaves is None else max(most_leaves - len(tree.leaves), 0)
    growth = grow(start.search, leaves, budget, explained_gain(start, tree))
    subtrees = assemble(start.search, growth, list(leaves.nodes.paths))
    tested = {node.split.column for nodes in subtrees for node in nodes if node.split}
    return dict(zip(compress(rules, has_rows), subtrees, strict=True)), start.columns(tested)


def start_of(source: CountSource, tree: Tree, settings: Settings) -> Start:
    """With the floor on gain that this tree comes to."""
    start = count_root(source, EVERYTHING, tree.target, settings)
    return replace(start, search=start.search.once_explained(explained_gain(start, tree)))


def explained_gain(start: Start, tree: Tree) -> float:
    """The gain of all the tree's splits, scaled to the weight of these rows."""
    weights, masses = start.search.impurity.weights_and_masses([n.summary for n in tree.nodes])
    gain = masses[0] - masses[list(tree.leaves.values())].sum()
    return max(float(gain / weights[0]), 0.0) * start.search.limits.root_weight


def count_rules(start: Start, tree: Tree, rules: Sequence[int]) -> CountedNodes:
    """Some leaves of a tree, as nodes to search or to grow from."""
    indices = [tree.leaf_index(rule) for rule in rules]
    paths = tree.descend(ROOT, lambda path, _, is_left: children_of(path)[0 if is_left else 1])
    counter = start.search.counter
    regions = leaf_regions(counter.source, tree)
    counted = count_new(
        counter,
        [regions[rule] for rule in rules],
        centres_of(tree, rules),
        [paths[index] for index in indices],
    )
    bounds = _mean_bounds(tree, start.search.limits.settings.monotonic_cst)[:, indices]
    return replace(counted, nodes=replace(counted.nodes, mean_bounds=bounds))


def _mean_bounds(tree: Tree, directions: Mapping[str, int]) -> np.ndarray:
    """For each node, the least and greatest mean that the monotonic splits above it allow."""
    bounds = np.array([[-np.inf], [np.inf]]).repeat(len(tree.nodes), axis=1)
    for index, split in tree.branches():
        children = list(tree.children(index))
        bounds[:, children] = bounds[:, [index]]
        if direction := direction_of(tree, split, directions):
            lower, upper = children[::direction]
            middle = np.mean([tree.nodes[child].summary.means[-1] for child in children])
            bounds[1, lower] = bounds[0, upper] = middle
    return bounds
