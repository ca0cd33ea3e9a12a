"""A tree as a Polars expression.

The expression hands each batch of rows to the routing that `predict` uses. So the two agree on
every type of column, raise the same errors, and need no more memory for a larger tree.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np
import polars as pl

from frametree.frames.cells import as_cells
from frametree.frames.tables import Table
from frametree.threads import in_this_thread
from frametree.tree.model import Tree
from frametree.tree.outputs import Output
from frametree.tree.routing.rows import leaf_values


def rule_expression(tree: Tree) -> pl.Expr:
    """Each row's rule number."""
    if not tree.used_columns:
        return pl.repeat(tree.nodes[0].rule, pl.len(), dtype=pl.Int64)
    rule_by_node = np.array([node.rule for node in tree.nodes], np.int64)
    return pl.map_batches(
        [exact_column(column.name) for column in tree.used_columns],
        partial(_rules_of_batch, tree, rule_by_node),
        return_dtype=pl.Int64,
        is_elementwise=True,
    )


def output_expression(rule: pl.Expr, output: Output) -> pl.Expr:
    """Look an output up from an expression for the rule number."""
    some = next(iter(output.by_rule.values()))
    values = [output.by_rule.get(number, some) for number in range(max(output.by_rule) + 1)]
    return rule.replace_strict(pl.Series(range(len(values))), pl.Series(values)).alias(output.name)


def exact_column(name: str) -> pl.Expr:
    """`pl.col`, also for "*", which Polars reads as every column, and "^...$", a pattern."""
    if name == "*" or (name.startswith("^") and name.endswith("$")):
        return pl.col("^" + "".join(f"\\x{{{ord(letter):x}}}" for letter in name) + "$")
    return pl.col(name)


def _rules_of_batch(tree: Tree, rule_by_node: np.ndarray, batch: Sequence[pl.Series]) -> pl.Series:
    names = [column.name for column in tree.used_columns]
    table = Table(names, len(batch[0]), lambda at: as_cells(batch[at], names[at]))
    with in_this_thread():
        return pl.Series(leaf_values(tree, table, rule_by_node))
