"""Leaving out of a tree the values that its rules do not need, before it goes into a file."""

from dataclasses import replace

from frametree.frames.columns import Column
from frametree.tree.model import Node, Tree
from frametree.tree.splits import IsMissing


def tested_by_value(tree: Tree) -> set[str]:
    """The columns of which some rule asks more than whether there is a value."""
    return {split.column for _, split in tree.branches() if not isinstance(split, IsMissing)}


def without_untested_values(tree: Tree) -> Tree:
    """Of any other column, only the name, the type and two counts are left."""
    tested = tested_by_value(tree)
    rows = tree.nodes[0].summary.rows
    words = (
        each if each.column in {*tested, tree.target.name} else replace(each, labels=())
        for each in tree.vocabulary.columns
    )
    return replace(
        tree.without_stale_edits(),
        columns=tuple(each if each.name in tested else _bare(each, rows) for each in tree.columns),
        nodes=tuple(_withholding(node, tested) for node in tree.nodes),
        vocabulary=replace(tree.vocabulary, columns=tuple(words)),
    )


def _bare(column: Column, rows: int) -> Column:
    if column.levels:  # Every value is now one that has no name.
        column = replace(column, rare_rows=max(rows - column.missing_rows, 0))
    return replace(column, levels=(), values=())


def _withholding(node: Node, tested: set[str]) -> Node:
    stop = node.stop
    if stop is None or stop.rejected is None or stop.rejected.column in tested:
        return node
    return replace(node, stop=replace(stop, rejected=None, withheld_column=stop.rejected.column))
