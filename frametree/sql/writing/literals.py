"""Values as SQL text that the engine reads back exactly."""

import math
import re
from decimal import Decimal
from typing import Final

import numpy as np

from frametree.errors import ColumnError
from frametree.frames.columns import Column, Cut, Kind, Level, format_cut, parse_cut
from frametree.sql.dialects import Dialect, Escapes
from frametree.targets.summary import Label

_EXACT_DIGITS: Final = 15  # A decimal this short becomes the nearest double in one division.

# What a tool between the text and the engine would act on: escapes, Jinja's tags, Spark's
# variables, a driver's %% and %(name)s, and SQLAlchemy's :name.
_ACTED_ON: Final = re.compile(r"\\|\{(?=[{%#])|\$(?=\{)|%(?=[%(])|(?<![\w:]):(?=\w)")


def literal(value: Cut | Level, column: Column, dialect: Dialect) -> str:
    """A cut or level of `column`, ready to be compared with it."""
    if isinstance(value, str):
        return text_literal(value + dialect.text_end, dialect)
    if column.kind is Kind.BOOLEAN:
        return dialect.false_and_true[bool(value)]
    if column.kind is Kind.FLOAT:
        return _float_literal(float(value), column, dialect)
    if isinstance(value, float):
        value = parse_cut(value, column)
    if column.kind is Kind.DECIMAL and dialect.decimals_are_floats:
        return _float_literal(float(format_cut(value, column)), column, dialect)
    spelling = dialect.spelling(column)
    coarse = value - value % finest_step(column, dialect)
    if coarse != value and spelling.fine_literal:
        return _fill(spelling.fine_literal, value, column)
    # No value of a coarser type lies between the cut and its floor. Engines would round instead.
    return _fill(spelling.literal, coarse, column)


def finest_step(column: Column, dialect: Dialect) -> int:
    """The ticks between neighbouring values that the engine's plain type can hold."""
    return 10 ** max(column.scale - dialect.spelling(column).places, 0)


def _fill(template: str, ticks: Cut, column: Column) -> str:
    """A template of a `Spelling`, filled in for one exact value."""
    text = format_cut(ticks, column)
    whole, _, fraction = text.partition(".")
    return template.format(
        text=text,
        places=len(fraction),
        padded=f"{whole}.{fraction:0<9}",
        seconds=format_cut(ticks, Column(column.name, Kind.DECIMAL, column.scale)),
    )


def label_literal(label: Label, dialect: Dialect) -> str:
    """A result of the CASE, of the SQL type that matches its Python type."""
    if isinstance(label, str):
        return text_literal(label, dialect)
    if isinstance(label, bool):
        return dialect.false_and_true[label]
    if isinstance(label, int):
        return dialect.wide_integer_result.format(x=label) if 2**32 <= label < 2**63 else str(label)
    return dialect.float_result.format(x=_as_double(label, dialect))


def _float_digits(value: float, dialect: Dialect) -> str:
    """Digits that the engine reads as exactly this double."""
    digits = repr(float(value))
    if dialect.misreads_floats and not (_is_short(digits) and len(digits.split(".")[1]) <= 4):
        return f"{value:.16e}"
    return digits


def _is_short(digits: str) -> bool:
    return "e" not in digits and sum(map(str.isdigit, digits)) <= _EXACT_DIGITS


def _as_double(value: float, dialect: Dialect) -> str:
    if not math.isfinite(value):
        raise ColumnError(
            f"The tree holds the value {value}, for which SQL has no portable literal. "
            "Replace it with a finite number or a missing value, and fit again."
        )
    digits = _float_digits(value, dialect)
    return digits if "e" in digits else digits + dialect.exponent


def _float_literal(value: float, column: Column, dialect: Dialect) -> str:
    double, digits = _as_double(value, dialect), _float_digits(value, dialect)
    if not _is_short(digits):
        return double
    bare = digits.removesuffix(".0")
    if column.float32 and dialect.narrows_literals:
        # Narrowing is harmless only if it changes neither the digits nor their value.
        survives = len(bare) <= 7 and Decimal(bare) == Decimal(float(np.float32(value)))
        return bare if survives else double
    return bare


def text_literal(text: str, dialect: Dialect) -> str:
    """A string that neither the engine nor a tool on the way to it can misread."""
    awkward = {found.start() for found in _ACTED_ON.finditer(text)}
    if not text.isprintable():
        highest = dialect.highest_escaped
        awkward |= {at for at, c in enumerate(text) if not c.isprintable() and c <= highest}
    if not awkward:
        return dialect.string.format(x=_inside_quotes(text, dialect))
    if dialect.escapes is Escapes.HEX:
        return dialect.escaped_string.format(x=text.encode().hex())
    if dialect.escapes is Escapes.PIECES:
        return _in_pieces(text, sorted(awkward), dialect)
    written = [
        _escape(character, dialect) if at in awkward else _inside_quotes(character, dialect)
        for at, character in enumerate(text)
    ]
    return dialect.escaped_string.format(x="".join(written))


def _inside_quotes(text: str, dialect: Dialect) -> str:
    return text.replace("'", dialect.quote_in_string)


def _escape(character: str, dialect: Dialect) -> str:
    if dialect.escapes is Escapes.UNICODE:
        return f"\\u{ord(character):04x}"
    return "".join(f"\\x{byte:02x}" for byte in character.encode())


def _in_pieces(text: str, awkward: list[int], dialect: Dialect) -> str:
    pieces, start = [], 0
    for at in [*awkward, len(text)]:
        if plain := text[start:at]:
            pieces.append(dialect.string.format(x=_inside_quotes(plain, dialect)))
        if at < len(text):
            pieces.append(dialect.character.format(x=ord(text[at])))
        start = at + 1
    return "(" + f" {dialect.concatenate} ".join(pieces) + ")"
