"""Small pieces of SQL that every counting query is built from."""

from collections.abc import Callable, Sequence
from typing import Any, Final

from frametree.sql.dialects import Dialect
from frametree.sql.writing.literals import label_literal

Scan = Callable[[str, str], list[tuple[Any, ...]]]  # Runs a query, given what it is for.
HUGE: Final = 1e300  # Beyond this a number is treated as infinite, so that no difference overflows.


def select(items: Sequence[str], source: str, tail: str = "") -> str:
    return "SELECT\n  " + ",\n  ".join(items) + f"\nFROM {source}{tail}"


def nested(query: str, alias: str) -> str:
    return f"(\n{query}\n) AS {alias}"


def first_of(choices: Sequence[tuple[str, str]], otherwise: str = "NULL") -> str:
    """The result of the first choice whose test is true."""
    if not choices:
        return otherwise
    whens = " ".join(f"WHEN {test} THEN {result}" for test, result in choices)
    return f"CASE {whens} END" if otherwise == "NULL" else f"CASE {whens} ELSE {otherwise} END"


def only_if(test: str | None, value: str) -> str:
    """NULL unless the test is true. Without a test it is always the value."""
    return value if test is None else first_of([(test, value)])


def double(value: float, dialect: Dialect) -> str:
    """A literal that can follow a minus sign."""
    digits = label_literal(float(value), dialect)
    return f"({digits})" if digits.startswith("-") else digits
