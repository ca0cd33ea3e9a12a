"""A tree's splits in the types that a table holds, which may not be those it was fitted on."""

from collections.abc import Mapping
from dataclasses import replace

from frametree.frames.columns import Column, Kind, Level, parse_cut, restate_cut
from frametree.tree.model import Tree
from frametree.tree.splits import InSet, Split, Threshold


def restated(tree: Tree, held: Mapping[str, Column]) -> Tree:
    nodes = list(tree.nodes)
    for index, split in tree.branches():
        moved = _restated(split, tree.column_named[split.column], held[split.column])
        nodes[index] = replace(nodes[index], split=moved)
    columns = tuple(
        replace(held[column.name], name=column.name, categorical=column.categorical)
        for column in tree.used_columns
    )
    return replace(tree, columns=columns, nodes=tuple(nodes))


def _restated(split: Split, trained: Column, held: Column) -> Split:
    if isinstance(split, Threshold):
        return replace(split, cut=restate_cut(split.cut, trained, held))
    if isinstance(split, InSet) and held.kind in (Kind.INTEGER, Kind.DECIMAL):
        ticks = {parse_cut(level, held) for level in split.levels if _can_hold(held, level)}
        return replace(split, levels=frozenset(ticks))
    return split


def _can_hold(column: Column, level: Level) -> bool:
    return round(float(level), column.scale) == float(level)
