"""The SQL that a workbook or a page carries, under a comment that names its dialect."""

from typing import Final

from frametree.errors import FrameTreeError
from frametree.sql.dialects import dialect_named
from frametree.sql.writing.case import case_expression
from frametree.tree.model import Tree
from frametree.tree.outputs import decisions, rule_numbers

EXAMPLE_DIALECT: Final = "duckdb"


def sql_listing(tree: Tree, dialect: str | None) -> str:
    chosen = dialect_named(EXAMPLE_DIALECT if dialect is None else dialect)
    output = decisions(tree)
    if len(tree.leaves) > 1 and len(set(output.by_rule.values())) == 1 and not tree.actions:
        output = rule_numbers(tree)  # A constant would be of no use to anyone.
    lines = [f"-- The {output.name}, in the {chosen.name} dialect of SQL."]
    if dialect is None:
        lines.append("-- Another engine may misread it: export again with dialect= set to yours.")
    try:
        lines.append(case_expression(tree, output, chosen))
    except FrameTreeError as error:
        if dialect is not None:
            raise
        # An engine that nobody asked for must not stand between reviewers and the rules.
        lines += [f"-- {line}" for line in f"Not available. {error}".splitlines()]
    return "\n".join(lines)
