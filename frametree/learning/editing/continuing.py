"""Letting the learner go on below some rules of a tree that it did not grow."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import count

from frametree.frames.columns import Column
from frametree.learning.fitting import Fit, Learner
from frametree.learning.growing.root import Start
from frametree.learning.inspecting import subtrees_below
from frametree.targets.summary import Summary
from frametree.tree.model import Node, Tree


@dataclass(frozen=True, kw_only=True)
class ContinuingLearner(Learner):
    """Every tree that it grows starts with `base`, so pruning and folds judge the whole."""

    base: Tree
    rules: frozenset[int]  # Those to grow below.

    def subtrees(self) -> tuple[dict[int, Sequence[Node]], Sequence[Column]]:
        """What stands in place of each rule, and the columns as the learner knows them.

        Where pruning has cut the base itself, nothing does.
        """
        fitted = self.fit().tree
        subtrees: dict[int, Sequence[Node]] = {
            rule: fitted.nodes[index : fitted.ends[index]]
            for rule, index in _places_of_rules(self.base, fitted).items()
            if rule in self.rules
        }
        return subtrees, fitted.columns

    def _grown(self, start: Start) -> Fit:
        subtrees, limits = subtrees_below(start, self.base, self.rules)
        nodes = grafted(self.base, subtrees).nodes
        distinct = (replace(node, rule=index + 1) for index, node in enumerate(nodes))
        surveyed = start.columns({node.split.column for node in nodes if node.split})
        columns = self.base.column_named | {column.name: column for column in surveyed}
        tree = Tree(tuple(columns.values()), start.target, tuple(distinct))
        by_rule = {rule: tree.nodes[index].summary for rule, index in tree.leaves.items()}
        return Fit(tree.with_summaries(tree.summaries(by_rule)), limits, start.class_rows)

    def _validated(self, tree: Tree, seen: dict[int, Summary]) -> Tree:
        """Each subtree is judged alone, as a split made by hand need not pay its way."""
        return pruned_below(self.base, tree, partial(super()._validated, seen=seen))


def pruned_below(base: Tree, grown: Tree, prune: Callable[[Tree], Tree]) -> Tree:
    """`grown` with what stands in place of each rule of `base` pruned as a tree of its own."""
    nodes = list(grown.nodes)
    for index in sorted(_places_of_rules(base, grown).values(), reverse=True):
        subtree = slice(index, grown.ends[index])
        nodes[subtree] = prune(replace(grown, nodes=grown.nodes[subtree])).nodes
    return replace(grown, nodes=tuple(nodes))


def _places_of_rules(base: Tree, grown: Tree) -> dict[int, int]:
    """The node of `grown` that holds the rows of each rule of `base`, unless it was cut away."""
    places = {}
    waiting = [(0, 0)]
    while waiting:
        in_base, in_grown = waiting.pop()
        if not base.nodes[in_base].split:
            places[base.nodes[in_base].rule] = in_grown
        elif grown.nodes[in_grown].split:
            waiting += zip(base.children(in_base), grown.children(in_grown), strict=True)
    return places


def grown_branches(base: Tree, grown: Tree) -> dict[int, int]:
    """The branch that each rule has become, if it has."""
    places = sorted(_places_of_rules(base, grown).items())
    return {rule: index for rule, index in places if grown.nodes[index].split}


def grafted(tree: Tree, subtrees: Mapping[int, Sequence[Node]]) -> Tree:
    """The tree with some nodes, in pre-order, in place of each given rule."""
    nodes: list[Node] = []
    for node in tree.nodes:
        nodes += [node] if node.split else subtrees.get(node.rule, [node])
    return replace(tree, nodes=tuple(nodes))


def continued(tree: Tree, subtrees: Mapping[int, Sequence[Node]], first_new_rule: int) -> Tree:
    """Each new rule inherits the override, the action and the comment of the rule that it divides.

    The riskiest keeps that rule's number, and the others take unused ones.
    """
    whole = grafted(tree, subtrees).numbered()
    nodes = list(whole.nodes)
    unused = count(first_new_rule)
    start = 0
    for old in tree.nodes:
        size = 1 if old.split else len(subtrees.get(old.rule, [old]))
        leaves = [index for index in range(start, start + size) if not nodes[index].split]
        leaves.sort(key=lambda index: whole.nodes[index].rule)
        for index in leaves:
            rule = old.rule if index == leaves[0] else next(unused)
            new = nodes[index]
            nodes[index] = replace(old, summary=new.summary, stop=new.stop, rule=rule)
        start += size
    return replace(tree, nodes=tuple(nodes))
