"""A tree's SQL for the names and types that a table really has."""

from frametree.frames.columns import check_same_kind
from frametree.sql.reading.schema import Schema
from frametree.sql.writing.case import CaseWriter, Options
from frametree.sql.writing.restating import restated
from frametree.tree.model import Tree


def case_writer(tree: Tree, schema: Schema, alias: str | None) -> CaseWriter:
    """Writes the tree's outputs over the table's own columns."""
    found = {trained.name: schema.read_as(trained.name, trained) for trained in tree.used_columns}
    for trained in tree.used_columns:
        check_same_kind(trained, found[trained.name])
    names = {name: column.name for name, column in found.items()}
    options = Options(names, exact_text=True, alias=alias)
    return CaseWriter(restated(tree, found), schema.dialect, options)
