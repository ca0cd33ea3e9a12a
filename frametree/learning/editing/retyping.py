"""Growing a tree on rows whose columns have other types than in training.

In pandas, one missing value is enough to turn whole numbers into floats. A column's old and new
thresholds must be in one unit, and it takes the finer of the two.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from frametree.frames.columns import NUMBERS, Column, Kind, restate_cut
from frametree.tree.model import Node, Tree
from frametree.tree.splits import Split, Threshold


def is_same_type(one: Column, other: Column) -> bool:
    return (one.kind, one.scale) == (other.kind, other.scale)


def in_types(tree: Tree, found: Iterable[Column]) -> Tree:
    """The tree with its columns and thresholds in the types that were found."""
    columns = dict(tree.column_named)
    for own in found:
        if not is_same_type(columns[own.name], own):
            columns[own.name] = own
    nodes = restated(tree.nodes, tree.column_named, columns)
    return replace(tree, columns=tuple(columns.values()), nodes=tuple(nodes))


def in_finer_types(tree: Tree, found: Iterable[Column]) -> Tree:
    """As `in_types`, for only the types that can hold every threshold of the tree's own."""
    return in_types(tree, [own for own in found if _is_finer(own, tree.column_named[own.name])])


def _is_finer(found: Column, trained: Column) -> bool:
    if Kind.FLOAT in (found.kind, trained.kind):
        return found.kind is Kind.FLOAT and trained.kind in NUMBERS
    # pandas holds dates as datetimes, and they stay dates.
    return found.scale > trained.scale and trained.kind is not Kind.DATE


def restated(
    nodes: Sequence[Node], old: Mapping[str, Column], new: Mapping[str, Column]
) -> list[Node]:
    def moved(split: Split | None) -> Split | None:
        return split and restated_split(split, old[split.column], new[split.column])

    return [
        replace(
            node,
            split=moved(node.split),
            stop=node.stop and replace(node.stop, rejected=moved(node.stop.rejected)),
        )
        for node in nodes
    ]


def restated_split(split: Split, old: Column, new: Column) -> Split:
    if isinstance(split, Threshold):
        return replace(split, cut=restate_cut(split.cut, old, new))
    return split
