"""Sending in-memory rows to their leaves.

Comparing a whole column is many times cheaper per row than picking rows out of it. So the tree is
cut into blocks a few levels high; all of a block's splits are tested on all the rows that enter it,
and rows are picked out only between blocks.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Final

import numpy as np

from frametree.errors import ColumnError, listing, suggestion
from frametree.frames.columns import Column, Level
from frametree.frames.tables import Table
from frametree.threads import map_in_threads
from frametree.tree.model import Tree
from frametree.tree.routing.sides import Values
from frametree.tree.routing.unmatched import warn_of_unmatched
from frametree.tree.splits import InSet

_BLOCK_LEVELS: Final = 7  # At most 128 ways out, so that one fits in a byte.
_CHUNK_ROWS: Final = 1 << 17  # A chunk of a column stays in the processor's cache.


def leaf_indices(tree: Tree, table: Table) -> np.ndarray:
    """The node index of each row's leaf."""
    return leaf_values(tree, table, np.arange(len(tree.nodes)))


def leaf_values(tree: Tree, table: Table, by_node: np.ndarray) -> np.ndarray:
    """For each row, the entry of `by_node` that belongs to its leaf."""
    columns = _read_used_columns(tree, table)
    found = np.empty((table.height, *by_node.shape[1:]), by_node.dtype)

    def route(start: int) -> None:
        rows = slice(start, min(start + _CHUNK_ROWS, table.height))
        by_node.take(_route(tree, columns, rows), axis=0, out=found[rows], mode="clip")

    map_in_threads(route, range(0, table.height, _CHUNK_ROWS), table.height)
    return found


def _check_has_used_columns(tree: Tree, names: Sequence[str]) -> None:
    if absent := {column.name for column in tree.used_columns}.difference(names):
        others = [name for name in names if name not in tree.column_named]
        hint = f" {suggestion(min(absent), others)}" if others else ""
        raise ColumnError(
            f"The rules test {listing(sorted(absent))}, which the table lacks. "
            f"Add it, or rename the column that holds it.{hint}"
        )


def _read_used_columns(tree: Tree, table: Table) -> dict[str, Values]:
    listed: defaultdict[str, set[Level]] = defaultdict(set)
    if any(column.categorical for column in tree.used_columns):
        for _, split in tree.branches():
            if isinstance(split, InSet):
                listed[split.column] |= split.levels
    columns = tree.used_columns
    _check_has_used_columns(tree, table.names)

    def read(column: Column) -> Values:
        cells = table.cells(column.name)
        values = Values.read(cells, column, sorted(listed[column.name]))
        if listed[column.name]:
            warn_of_unmatched(column, cells, tree.nodes[0].summary.rows)
        return values

    read_columns = map_in_threads(read, columns, table.height * len(columns))
    return {values.trained.name: values for values in read_columns}


def _route(tree: Tree, columns: dict[str, Values], chunk: slice) -> np.ndarray:
    leaves = np.empty(chunk.stop - chunk.start, np.intp)
    waiting: list[tuple[int, np.ndarray | None]] = [(0, None)]
    while waiting:
        root, places = waiting.pop()
        rows = chunk if places is None else places + chunk.start
        exits, taken = _cross_block(
            tree, columns, root, rows, len(leaves if places is None else places)
        )
        if places is None:
            np.array(exits).take(taken, out=leaves, mode="clip")
        else:
            leaves[places] = np.array(exits).take(taken)
        for way, index in enumerate(exits):
            if tree.nodes[index].split and len(onward := np.flatnonzero(taken == way)):
                waiting.append((index, onward if places is None else places[onward]))
    return leaves


def _cross_block(
    tree: Tree, columns: dict[str, Values], root: int, rows: slice | np.ndarray, count: int
) -> tuple[list[int], np.ndarray]:
    """The nodes at which rows leave the block below `root`, and which one each row takes."""
    exits: list[int] = []
    taken = np.zeros(count, np.uint8)
    levels = _BLOCK_LEVELS if isinstance(rows, slice) else 1
    waiting = [(root, 0, np.ones(count, bool))]
    while waiting:
        index, level, here = waiting.pop()
        split = tree.nodes[index].split
        if not here.any():
            continue
        if split is None or level == levels:
            taken += here.view(np.uint8) * np.uint8(len(exits))
            exits.append(index)
            continue
        left, right = tree.children(index)
        goes_left = columns[split.column].goes_left(split, rows) & here
        waiting += [(left, level + 1, goes_left), (right, level + 1, here ^ goes_left)]
    return exits, taken
