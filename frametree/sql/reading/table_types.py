"""Whether a table's column types suit SQL that was written for the types seen in training."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from frametree.errors import ColumnError, SourceError
from frametree.frames.columns import Column, Kind, check_same_kind
from frametree.frames.tables import no_such_column
from frametree.sql.dialects import Dialect
from frametree.sql.reading.connections import Connection
from frametree.sql.reading.schema import describe
from frametree.sql.writing.case import CaseWriter
from frametree.sql.writing.conditions import meets
from frametree.sql.writing.names import identifier, name_key, with_alias
from frametree.sql.writing.restating import restated
from frametree.tree.outputs import rule_numbers
from frametree.tree.rules import Condition


def table_columns(writer: CaseWriter, connection: Connection, source: str) -> list[Column]:
    """The used columns as `source` holds them, under their names in the frame."""
    used = writer.tree.used_columns
    schema = describe(connection, source, [writer.names[column.name] for column in used])
    columns = []
    for trained in used:
        written = writer.names[trained.name]
        try:
            found = schema.read_as(written, trained)
            if name_key(found.name, writer.dialect) != name_key(written, writer.dialect):
                raise no_such_column(written, schema.names)  # The SQL has it in quotes.
        except ColumnError as error:
            hint = f"To test another column as {trained.name!r}, pass columns={{...}}."
            raise type(error)(f"{error} {hint}") from None
        check_same_kind(trained, found)
        if found.name in schema.columns:  # Not a decimal that is merely read as a float.
            _check_nan_is_guarded(writer, trained, found)
        columns.append(replace(found, name=trained.name))
    return columns


def _check_nan_is_guarded(writer: CaseWriter, trained: Column, found: Column) -> None:
    """SQL for a column of exact numbers has no test for NaN, which a float column may hold."""
    dialect = writer.dialect
    if found.kind is not Kind.FLOAT or not dialect.holds_nan(found) or dialect.holds_nan(trained):
        return
    as_floats = restated(writer.tree, writer.tree.column_named | {trained.name: found})
    rules = rule_numbers(writer.tree)
    if replace(writer, tree=as_floats).write(rules) != writer.write(rules):
        raise ColumnError(
            f"Column {trained.name!r} was {trained.type_name} in training and is float here, so "
            "the SQL would send a NaN in it to the wrong rule. Cast it to float in the frame and "
            f"fit again, or to {trained.type_name} in a view."
        )


def type_risks(
    writer: CaseWriter, connection: Connection, source: str, columns: Sequence[Column]
) -> Iterator[str]:
    """How the SQL could go wrong on rows that the table does not hold yet."""
    for trained, found in zip(writer.tree.used_columns, columns, strict=True):
        for risk in _number_risks(trained, found, writer.dialect):
            yield f"Column {trained.name!r} {risk}. Give it one type in the frame and the table."
        is_exact = writer.options.exact_text or trained.collated or found.kind is not Kind.TEXT
        if not is_exact and confuses_texts(connection, source, writer.names[trained.name]):
            yield (
                f"Column {trained.name!r} has a collation that ignores case or trailing spaces, "
                "and the tree does not. Pass exact_text=True when writing and checking the SQL."
            )


def _number_risks(trained: Column, found: Column, dialect: Dialect) -> Iterator[str]:
    if found.float32 and not trained.float32 and dialect.narrows_literals:
        yield (
            f"is float32 here but was not in training, so {dialect.name} rounds the thresholds "
            "and can move a value that lies on one"
        )
    bare_digits_are_decimal = dialect.decimal.literal == "{text}"
    if (trained.kind, found.kind) == (Kind.FLOAT, Kind.DECIMAL) and not bare_digits_are_decimal:
        yield (
            f"was float in training and is decimal here, so {dialect.name} converts it "
            "and can move a value that lies on a threshold"
        )


def confuses_texts(connection: Connection, source: str, name: str) -> bool:
    """Whether SQL without `exact_text` takes different values of this column for the same.

    A UNION gives made-up values the column's collation, and reads none of its rows.
    """
    dialect = connection.dialect
    if dialect.text.operand == dialect.exact_text:
        return False
    is_a = Condition(Column(name, Kind.TEXT), only=frozenset({"a"}), accepts_missing=False)
    test = meets("v", is_a, dialect)
    # As text: in DuckDB a made-up value that is no UUID would abort the user's transaction.
    x = dialect.text.fetch.format(x=f"src.{identifier(name, dialect)}")
    source = with_alias(source)
    # Spark refuses a UNION of two collations, so each value first takes on the column's.
    items = [x, *(f"COALESCE(MAX({x}), '{text}')" for text in ("A", "a "))]
    values = " UNION ALL ".join(f"SELECT {item} AS v FROM {source} WHERE 1 = 0" for item in items)
    try:
        rows = connection.fetch(f"SELECT CASE WHEN {test} THEN 1 ELSE 0 END FROM ({values}) AS t")
    except SourceError:  # An enum or a UUID, which takes no made-up value and has no collation.
        return False
    return any(matched for (matched,) in rows)
