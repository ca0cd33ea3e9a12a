"""Two trees laid over one another, to count the rows that go from each rule to each other one."""

from collections.abc import Mapping
from dataclasses import replace

from frametree.tree.model import Node, Tree
from frametree.tree.rules import Condition


def overlay(old: Tree, new: Tree) -> tuple[Tree, dict[int, tuple[int, int]]]:
    """A tree with a rule for each pair of rules that can share a row, and those pairs."""
    nodes: list[Node] = []
    pairs: dict[int, tuple[int, int]] = {}
    waiting: list[tuple[int, int, Mapping[str, Condition]]] = [(0, 0, {})]
    while waiting:
        first, second, path = waiting.pop()
        in_old = old.nodes[first].split is not None
        tree, index = (old, first) if in_old else (new, second)
        node = tree.nodes[index]
        if node.split is None:
            pairs[len(pairs) + 1] = old.nodes[first].rule, node.rule
            nodes.append(Node(node.summary, rule=len(pairs)))
            continue
        name = node.split.column
        before = path.get(name) or Condition(new.column_named[name])
        sides = [
            (child if in_old else first, second if in_old else child, {**path, name: after})
            for child, left in zip(tree.children(index), (True, False), strict=True)
            if (after := before.narrowed(node.split, left)).accepts_values or after.accepts_missing
        ]
        if len(sides) == 2:
            nodes.append(node)
        waiting += reversed(sides)
    return replace(new, nodes=tuple(nodes)), pairs
