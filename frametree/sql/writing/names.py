"""Names of columns and tables. Every name is quoted, so that none can be read as SQL."""

import itertools
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Final

from frametree.errors import ColumnError, ParameterError, listing, suggestion
from frametree.sql.dialects import Dialect
from frametree.tree.model import Tree

TableName = str | Sequence[str]

_LOWER_CASE_WORD: Final = re.compile(r"[a-z_][a-z0-9_$]*")
_PART: Final = r'"(?:[^"]|"")+"|`(?:[^`]|``)+`|\[(?:[^\]]|\]\])+\]|[^."`\[][^.]*'
# The drivers of both engines that take these turn %% into %, even when given no parameters.
_ESCAPES_IN_NAMES: Final = (
    ("\\", "\\\\"),
    ("`", "\\x60"),
    ("\n", "\\n"),
    ("\r", "\\r"),
    ("%%", "\\x25\\x25"),
)


def identifier(name: str, dialect: Dialect) -> str:
    """Exactly this name, quoted."""
    if not name or any(banned in name for banned in dialect.banned_in_names):
        raise ColumnError(
            f"The name {name!r} cannot be written in {dialect.name}, where a name cannot be empty "
            f"or contain {listing(dialect.banned_in_names)}. Rename it, or map it with columns=."
        )
    opening, closing = dialect.quotes[0], dialect.quotes[1]
    if dialect.backslash_in_names:
        for plain, escaped in _ESCAPES_IN_NAMES:
            name = name.replace(plain, escaped)
    return opening + name.replace(closing, closing * 2) + closing


def stored_name(name: str, dialect: Dialect) -> str:
    """The name that the engine most likely stores: in Snowflake, `age` is `AGE`."""
    return name.upper() if dialect.upper_case_names and _LOWER_CASE_WORD.fullmatch(name) else name


def name_key(name: str, dialect: Dialect) -> bytes:
    """Equal for two names that the engine cannot tell apart."""
    return (name.lower() if dialect.case_blind_names else name).encode()[: dialect.name_bytes]


def output_names(wanted: Sequence[str], dialect: Dialect) -> list[str]:
    """For new columns, the nearest names that the engine accepts and can tell apart."""
    names: dict[bytes, str] = {}
    for name in wanted:
        legal = stored_name(name, dialect)
        if dialect.illegal_in_outputs:
            legal = re.sub(dialect.illegal_in_outputs, "_", legal)
        suffixes = itertools.chain([""], (f"_{number}" for number in itertools.count(2)))
        variants = (_shortened(legal, suffix, dialect) for suffix in suffixes)
        free = next(variant for variant in variants if name_key(variant, dialect) not in names)
        names[name_key(free, dialect)] = free
    return list(names.values())


def _shortened(name: str, suffix: str, dialect: Dialect) -> str:
    """The name and its suffix, within the engine's limit."""
    limit = dialect.name_bytes or dialect.longest_output
    room = None if limit is None else limit - len(suffix)
    return name.encode()[:room].decode(errors="ignore") + suffix


def table_name(table: TableName, dialect: Dialect) -> str:
    """A dotted name such as `risk."Loans 2.0"`, or given as a tuple of exact parts."""
    parts = split_table_name(table, dialect) if isinstance(table, str) else table
    if not (isinstance(parts, Sequence) and parts and all(isinstance(p, str) for p in parts)):
        raise ParameterError(
            f"{table!r} is not the name of a table. Pass a name such as 'loans' or 'risk.loans', "
            "or a tuple of its parts."
        )
    return ".".join(identifier(part, dialect) for part in parts)


def with_alias(source: str) -> str:
    """A quoted table name, with the alias `src` that a subquery already has."""
    return source if source.startswith("(") else f"{source} AS src"


def split_table_name(table: str, dialect: Dialect) -> list[str]:
    """The stored parts of a dotted name, or none if it is not one."""
    parts = re.findall(_PART, table)
    if ".".join(parts) != table:
        return []
    return [
        part[1:-1].replace(part[-1] * 2, part[-1])
        if part[0] in '"`['
        else stored_name(part, dialect)
        for part in parts
    ]


def warehouse_names(tree: Tree, dialect: Dialect, columns: Mapping[str, str]) -> dict[str, str]:
    """The warehouse's name for each of the tree's columns. Names in `columns` are used exactly."""
    _check_mapping(tree, columns)
    names = {name: columns.get(name, stored_name(name, dialect)) for name in tree.column_named}
    alike = defaultdict(list)
    for name, stored in names.items():
        alike[name_key(stored, dialect)].append(name)
    used = {column.name for column in tree.used_columns}
    for group in alike.values():
        # An unused column matters too, unless the user has said which one is meant.
        tested = used.intersection(group)
        if len(tested) > 1 or (len(group) > 1 and tested.difference(columns)):
            raise ColumnError(
                f"In {dialect.name} the columns {listing(group)} would have the same name. "
                "Give each its own name in the warehouse with columns={...}."
            )
    return names


def _check_mapping(tree: Tree, columns: Mapping[str, str]) -> None:
    if not isinstance(columns, Mapping) or not all(isinstance(v, str) for v in columns.values()):
        raise ParameterError(
            f"columns={columns!r} is not a mapping of names. "
            "Pass, for example, columns={'age': 'customer_age'}."
        )
    for name in columns:
        if name not in tree.column_named and name != tree.target.name:
            raise ParameterError(
                f"columns= maps {name!r}, which the tree was not fitted on. "
                + suggestion(name, tree.column_named)
            )
