"""Two trees laid over one another, to count the rows that go from each rule to each other one."""

from collections.abc import Mapping
from dataclasses import replace

from frametree.tree.model import Node, Tree
from frametree.tree.rules import Condition


def intersect_trees(old: Tree, new: Tree) -> tuple[Tree, dict[int, tuple[int, int]]]:
    """A tree with a rule for each pair of rules that can share a row, and those pairs.

    It asks the old tree's questions first, and below each of its leaves those of the new tree.
    """
    nodes: list[Node] = []
    pairs: dict[int, tuple[int, int]] = {}
    waiting: list[tuple[int, int, Mapping[str, Condition]]] = [(0, 0, {})]
    while waiting:
        at_old, at_new, path = waiting.pop()
        if old.nodes[at_old].split is not None:
            node = old.nodes[at_old]
            children = [(child, at_new) for child in old.children(at_old)]
        elif new.nodes[at_new].split is not None:
            node = new.nodes[at_new]
            children = [(at_old, child) for child in new.children(at_new)]
        else:
            pairs[len(pairs) + 1] = old.nodes[at_old].rule, new.nodes[at_new].rule
            nodes.append(Node(new.nodes[at_new].summary, rule=len(pairs)))
            continue
        assert node.split is not None
        name = node.split.column
        before = path.get(name) or Condition(new.column_named[name])
        sides = []
        for child, is_left in zip(children, (True, False), strict=True):
            after = before.narrowed(node.split, is_left)
            if after.accepts_values or after.accepts_missing:
                sides.append((*child, {**path, name: after}))
        if len(sides) == 2:
            nodes.append(node)
        waiting += reversed(sides)
    return replace(new, nodes=tuple(nodes)), pairs
