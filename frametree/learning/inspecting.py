"""Searching and growing within the rules of a finished tree."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from frametree.counting.measuring import EVERYTHING, centres_of
from frametree.counting.source import CountSource
from frametree.errors import ParameterError
from frametree.learning.growing.assembling import assemble
from frametree.learning.growing.root import Start, count_root
from frametree.learning.growing.strategy import grow
from frametree.learning.limits import Limits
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
    start: Start, tree: Tree, rules: Collection[int]
) -> tuple[dict[int, list[Node]], Limits]:
    """The nodes, in pre-order, in place of every rule once the learner has grown below `rules`.

    The limits hold for the whole tree: its depth, its number of rules, and monotonic columns.
    """
    search = start.search
    leaves = count_rules(start, tree, list(tree.leaves))
    subtrees = {}
    for position, (rule, index) in enumerate(tree.leaves.items()):
        centre = leaves.nodes.centres.item(position)
        summary = search.counter.layout.summary(leaves.sums[..., position], centre)
        if not summary.rows:
            summary = replace(summary, means=tree.nodes[index].summary.means)
        subtrees[rule] = [Node(summary)]
    is_open = np.array([rule in rules for rule in tree.leaves]) & (leaves.nodes.rows > 0)
    if not is_open.any():
        return subtrees, search.limits
    roots = leaves.take(is_open)
    most_leaves = search.limits.settings.max_leaf_nodes
    budget = None if most_leaves is None else max(most_leaves - len(tree.leaves), 0)
    growth = grow(search, roots, budget, explained_gain(start, tree))
    grown = assemble(search, growth, list(roots.nodes.paths))
    subtrees.update(zip(compress(tree.leaves, is_open), grown, strict=True))
    return subtrees, growth.limits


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
    """Some leaves of a tree, among the rows of `start`, as nodes to search or to grow from."""
    indices = [tree.leaf_index(rule) for rule in rules]
    paths = tree.descend(ROOT, lambda path, _, is_left: children_of(path)[0 if is_left else 1])
    counter = start.search.counter
    regions = {0: start.root.nodes.regions[0]}
    for index, split in tree.branches():
        (sides,) = counter.source.divide([(regions[index], split)])
        regions.update(zip(tree.children(index), sides, strict=True))
    counted = count_new(
        counter,
        [regions[index] for index in indices],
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
