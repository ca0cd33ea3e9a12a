"""A tree's splits in the types that a table holds, which may not be those it was fitted on."""

from collections.abc import Mapping
from dataclasses import replace

from frametree.frames.columns import Column, Kind, Level, check_same_kind, parse_cut, restate_cut
from frametree.sql.reading.schema import Schema
from frametree.sql.writing.case import CaseWriter, Options
from frametree.tree.model import Tree
from frametree.tree.splits import InSet, Split, Threshold


def case_writer(tree: Tree, schema: Schema, alias: str | None) -> CaseWriter:
    """Writes the tree's outputs over the table's own columns."""
    found = {trained.name: schema.read_as(trained.name, trained) for trained in tree.used_columns}
    for trained in tree.used_columns:
        check_same_kind(trained, found[trained.name])
    names = {name: column.name for name, column in found.items()}
    options = Options(names, exact_text=True, alias=alias)
    return CaseWriter(restated(tree, found), schema.dialect, options)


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
