"""The kinds of a table's columns, as its engine reports them."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Final

from frametree.errors import ColumnError, ColumnTypeError, SourceError
from frametree.frames.columns import Column, Kind
from frametree.frames.tables import no_such_column
from frametree.sql.dialects import Dialect
from frametree.sql.reading.catalogs import Described, column_types
from frametree.sql.reading.connections import Connection
from frametree.sql.reading.type_names import FLOAT, UNSCALED, UNTYPED
from frametree.sql.writing.names import identifier, name_key, with_alias


@dataclass(frozen=True)
class Schema:
    """A table's columns. One that no rule can test is an error only when it is asked for."""

    dialect: Dialect
    names: tuple[str, ...]
    columns: Mapping[str, Column]
    unsupported: Mapping[str, str]  # The name of each other column's type.

    def resolve(self, name: str) -> str:
        """The table's own spelling of a name that the engine would accept, in quotes or not."""
        is_folded = self.dialect.upper_case_names and name not in self.names
        key = name_key(name.upper() if is_folded else name, self.dialect)
        matches = [own for own in self.names if name_key(own, self.dialect) == key]
        if not matches:
            raise no_such_column(name, self.names)
        if len(matches) > 1:
            raise ColumnError(f"More than one column is named {name!r}. Rename or drop one.")
        return matches[0]

    def column(self, name: str) -> Column:
        own = self.resolve(name)
        if own in self.columns:
            return self.columns[own]
        if self.unsupported[own] in (UNTYPED, UNSCALED):
            return replace(FLOAT, name=own)
        raise ColumnTypeError(
            f"Column {own!r} has type {self.unsupported[own]}, which a rule cannot test. "
            "Cast it to a number, text, boolean, date or time in a view, or leave it out."
        )

    def read_as(self, name: str, trained: Column) -> Column:
        """The column, taken as the trained kind if that is how this engine stores that kind."""
        own = self.resolve(name)
        if self.unsupported.get(own) == UNTYPED:
            return replace(trained, name=own)
        found = self.column(own)
        if (_kind(trained), _kind(found)) not in _STAND_INS.get(self.dialect.name, ()):
            return found
        scale = max(trained.scale, found.scale, 6) if trained.kind is Kind.DATETIME else 0
        return replace(trained, name=own, scale=scale or trained.scale)


def describe(connection: Connection, source: str, needed: Sequence[str] = ()) -> Schema:
    """The columns of `source`: a quoted table name, or a subquery with the alias `src`.

    If some are named as `needed`, the others may be left out.
    """
    described = _described(connection, source, needed)
    return Schema(
        connection.dialect,
        tuple(name for name, _ in described),
        {name: replace(kind, name=name) for name, kind in described if isinstance(kind, Column)},
        {name: kind for name, kind in described if isinstance(kind, str)},
    )


def _described(connection: Connection, source: str, needed: Sequence[str]) -> Described:
    dialect = connection.dialect
    if needed and dialect.bills_by_column:
        items = ", ".join(f"src.{identifier(name, dialect)}" for name in needed)
        with suppress(SourceError):  # If one is missing, the error will list those there are.
            return column_types(connection, with_alias(source), items)
    return column_types(connection, source)


def _kind(column: Column) -> str:
    return "zoned" if column.zoned else column.kind


# Pairs of a trained kind and the type that an engine keeps it in.
_FLAGS: Final = {("boolean", "integer"), ("integer", "boolean")}
_STAND_INS: Final[dict[str, set[tuple[str, str]]]] = {
    "sqlite": {
        *_FLAGS,
        *((kind, "text") for kind in ("date", "datetime", "zoned", "time")),
        *(("text", kind) for kind in ("date", "datetime", "zoned", "time")),
        # Text may have more digits than the declared type suggests, and UTC needs no offset.
        *(("datetime", "datetime"), ("zoned", "zoned"), ("zoned", "datetime")),
    },
    "mysql": _FLAGS,
    "mariadb": _FLAGS,
    "clickhouse": {*_FLAGS, ("datetime", "zoned")},
}
