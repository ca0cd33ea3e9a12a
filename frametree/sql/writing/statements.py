"""Whole statements that score a table: a SELECT, and a dbt model."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Final

from frametree.errors import ParameterError
from frametree.sql.writing.case import CaseWriter
from frametree.sql.writing.names import identifier, name_key, output_names, stored_name
from frametree.tree.outputs import all_outputs

# Jinja acts on its tags, and turns a carriage return into a line feed.
_JINJA_ACTS_ON: Final = re.compile(r"\{(?=[{%#\r])|\r")


def select_statement(writer: CaseWriter, source: str, prefix: str = "") -> str:
    """Every column of `source`, which is SQL, and the tree's outputs beside them."""
    return _select_clause(writer, prefix) + f"\nFROM {source}{_alias_clause(writer)}"


def dbt_model(
    writer: CaseWriter, ref: str | None, source: Sequence[str] | None, prefix: str = ""
) -> str:
    if isinstance(ref, str) and ref and source is None:
        call = f"ref({_jinja_string(ref)})"
    elif ref is None and _is_pair_of_names(source):
        call = f"source({', '.join(map(_jinja_string, source or ()))})"
    else:
        raise ParameterError(
            f"A dbt model reads from one place, but got ref={ref!r} and source={source!r}. "
            "Pass either ref='model' or source=('source', 'table')."
        )
    select = _JINJA_ACTS_ON.sub(
        lambda found: "{{ " + _jinja_string(found[0]) + " }}", _select_clause(writer, prefix)
    )
    return f"{select}\nFROM {{{{ {call} }}}}{_alias_clause(writer)}\n"


def for_any_table(writer: CaseWriter) -> CaseWriter:
    """Where a table's name would hide a column of that name, a writer that uses an alias."""
    if not writer.dialect.table_hides_column:
        return writer
    return replace(writer, options=replace(writer.options, alias="src"))


def _alias_clause(writer: CaseWriter) -> str:
    alias = for_any_table(writer).options.alias
    return f" AS {alias}" if alias else ""


def _select_clause(writer: CaseWriter, prefix: str) -> str:
    writer = for_any_table(writer)
    tree, dialect = writer.tree, writer.dialect
    target = tree.target.name
    inputs = [*writer.names.values(), writer.options.columns.get(target, target)]
    # An output may not share a name with an input: in ClickHouse it would replace it in the tests.
    taken = {name_key(stored_name(name, dialect), dialect) for name in inputs}
    wanted = [output.name for output in all_outputs(tree, (), prefix)]
    stored = dict(zip(wanted, output_names(wanted, dialect), strict=True))
    clashes = [name for name in stored if name_key(stored[name], dialect) in taken]
    items = [
        f"{writer.write(output, depth=1)} AS {identifier(stored[output.name], dialect)}"
        for output in all_outputs(tree, clashes, prefix)
    ]
    return "SELECT\n  " + ",\n  ".join(["*", *items])


def _is_pair_of_names(source: object) -> bool:
    return (
        isinstance(source, tuple | list)
        and len(source) == 2
        and all(isinstance(name, str) and name for name in source)
    )


def _jinja_string(text: str) -> str:
    if re.fullmatch(r"[\w{ .-]+", text):
        return f"'{text}'"
    return json.dumps(text, ensure_ascii=False)
