"""The estimators' SQL methods on a hand-built tree, and what `predict` says of a frame."""

import polars as pl

from frametree.estimators.sql_exports import SqlExports
from frametree.frames.tables import as_table
from frametree.sql.writing.names import output_names
from frametree.tree.model import Tree
from frametree.tree.outputs import all_outputs
from frametree.tree.routing.rows import leaf_indices


class Model(SqlExports):
    def __init__(self, tree: Tree) -> None:
        self.given = tree

    def _tree(self) -> Tree:
        return self.given


def predicted(tree: Tree, frame: pl.DataFrame) -> list[tuple]:
    """Each row's rule, prediction and probabilities."""
    outputs = all_outputs(tree)
    by_rule = {rule: tuple(out.by_rule[rule] for out in outputs) for rule in tree.leaves}
    return [by_rule[tree.nodes[index].rule] for index in leaf_indices(tree, as_table(frame))]


def scored(engine, tree: Tree, table: str, **options) -> list[tuple]:
    """The same from `to_select`, for a table that has a column `id`."""
    select = Model(tree).to_select(engine.name, table, **options)
    names = output_names([output.name for output in all_outputs(tree)], engine.dialect)
    items = ", ".join(map(engine.quoted, names))
    return engine.execute(f"SELECT {items} FROM ({select}) AS scored ORDER BY id")


def load(engine, frame: pl.DataFrame) -> tuple[str, pl.DataFrame]:
    """The name of a table of numbered rows, and the frame that it holds."""
    numbered = frame.with_columns(id=pl.int_range(pl.len()))
    return engine.load(numbered), engine.holdable(numbered)
