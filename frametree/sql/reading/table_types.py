"""Whether a table's column types suit SQL that was written for the types seen in training."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from frametree.errors import ColumnError, SourceError
from frametree.frames.columns import Column, Kind, check_same_kind
from frametree.sql.dialects import Dialect
from frametree.sql.reading.connections import Connection
from frametree.sql.reading.schema import describe
from frametree.sql.writing.case import CaseWriter
from frametree.sql.writing.conditions import meets
from frametree.tree.rules import Condition


def table_columns(writer: CaseWriter, connection: Connection, source: str) -> list[Column]:
    """The used columns as `source` holds them, under their names in the frame."""
    schema, columns = describe(connection, source), []
    for trained in writer.tree.used_columns:
        try:
            found = schema.read_as(writer.names[trained.name], trained)
        except ColumnError as error:
            hint = f"To test another column as {trained.name!r}, pass columns={{...}}."
            raise type(error)(f"{error} {hint}") from None
        check_same_kind(trained, found)
        columns.append(replace(found, name=trained.name))
    return columns


def type_risks(
    writer: CaseWriter, connection: Connection, source: str, columns: Sequence[Column]
) -> Iterator[str]:
    """How the SQL could go wrong on rows that the table does not hold yet."""
    for trained, found in zip(writer.tree.used_columns, columns, strict=True):
        for risk in _number_risks(trained, found, writer.dialect):
            yield f"Column {trained.name!r} {risk}. Give it one type in the frame and the table."
        if found.kind is Kind.TEXT and _confuses_texts(writer, connection, source, found):
            yield (
                f"Column {trained.name!r} has a collation that ignores case or trailing spaces, "
                "and the tree does not. Pass exact_text=True when writing and checking the SQL."
            )


def _number_risks(trained: Column, found: Column, dialect: Dialect) -> Iterator[str]:
    if found.kind is Kind.FLOAT and dialect.holds_nan(found) and not dialect.holds_nan(trained):
        yield (
            f"was {trained.type_name} in training and is float here, "
            "so the SQL would not treat a NaN in it as missing"
        )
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


def _confuses_texts(
    writer: CaseWriter, connection: Connection, source: str, column: Column
) -> bool:
    """A UNION gives made-up values the column's collation, and reads none of its rows."""
    is_a = Condition(column, only=frozenset({"a"}), accepts_missing=False)
    test = meets("v", is_a, writer.dialect, any_collation=writer.options.exact_text)
    x = writer.references[column.name]
    # Spark refuses a UNION of two collations, so each value first takes on the column's.
    items = [x, *(f"COALESCE(MAX({x}), '{text}')" for text in ("A", "a "))]
    values = " UNION ALL ".join(f"SELECT {item} AS v FROM {source} WHERE 1 = 0" for item in items)
    try:
        rows = connection.fetch(f"SELECT CASE WHEN {test} THEN 1 ELSE 0 END FROM ({values}) AS t")
    except SourceError:  # An enum or a UUID, which takes no made-up value and has no collation.
        return False
    return any(matched for (matched,) in rows)
