"""Values and lists as parts of a sentence. Nothing here rounds a number."""

import json
import re
import unicodedata
from collections.abc import Sequence
from decimal import Decimal
from typing import Final

from frametree.frames.columns import NUMBERS, SECONDS_A_DAY, Column, Cut, Kind, format_cut
from frametree.targets.summary import Label

# A value is quoted if, bare, it could be misread as part of the sentence around it.
_MISREAD: Final = re.compile(
    r'^$|^\s|\s$|\s\s|[,;()"]|\*$|(^|\s)(and|or)(\s|$)|^(missing|not)(\s|$)',
    re.IGNORECASE,
)
_MOST_ZEROS: Final = 15  # With more, an exponent is easier to read.


def label_text(label: Label) -> str:
    """A class as it is typed: quoted only if it has blanks that a reader could not see."""
    text = str(label)
    return text if text and text.isprintable() and text == " ".join(text.split()) else _quoted(text)


def listed(text: str, among_runs: bool = False) -> str:
    """A name or a category, fit to stand in a list, which may also hold runs such as `A to D`."""
    is_unclear = _MISREAD.search(text) or (among_runs and " to " in text)
    return text if text.isprintable() and not is_unclear else _quoted(text)


def either(choices: Sequence[str]) -> str:
    *first, last = choices
    return f"{', '.join(first)} or {last}" if first else last


def plain_digits(number: str) -> str:
    """`0.00002` for `2e-05`."""
    exact = Decimal(number)
    return format(exact, "f") if abs(exact.adjusted()) <= _MOST_ZEROS else number


def with_unit(number: str, unit: str) -> str:
    """`$25,000`, `5%` or `6 years`."""
    if not unit:
        return number
    if is_currency(unit):
        sign = "-" if number.startswith("-") else ""
        return f"{sign}{unit}{number.removeprefix('-')}"
    return f"{number}{unit}" if unit == "%" else f"{number} {unit}"


def is_currency(unit: str) -> bool:
    """Whether it is a sign such as `$`, `€` or `R$`, which goes before the number."""
    return 0 < len(unit) <= len("US$") and unicodedata.category(unit[-1]) == "Sc"


def value_text(value: Cut, column: Column, unit: str = "") -> str:
    """A cut or a value of an ordered column, with every digit."""
    text = format_cut(value, column)
    if column.kind in NUMBERS:
        return with_unit(_number_text(text, unit), unit)
    if column.kind is not Kind.DATE:
        text = text.removesuffix(":00")
    return with_unit(text, "UTC" if column.zoned else unit)


def bound(cut: Cut, column: Column, unit: str = "") -> tuple[str, str, str]:
    """The signs of a cut's lower and upper sides, and the value that they compare with."""
    if column.kind is Kind.DATETIME and (cut + 1) % (SECONDS_A_DAY * 10**column.scale) == 0:
        # The last tick of a day. What lies up to it is what lies before the next day.
        return "<", ">=", value_text(cut + 1, column, unit).replace(" 00:00", "")
    return "<=", ">", value_text(cut, column, unit)


def _number_text(number: str, unit: str) -> str:
    """Digits are grouped only beside a unit. A bare number may be a year or a code."""
    digits = plain_digits(number)
    if not unit or "e" in digits:
        return digits
    exact = Decimal(digits)
    if is_currency(unit):
        has_tenths = exact.as_tuple().exponent == -1
        return format(exact, ",.2f" if has_tenths else ",f")
    return format(exact, ",f") if exact.adjusted() >= 4 else digits


def _quoted(text: str) -> str:
    """JSON text in which only quotes, backslashes and invisible characters are escaped."""
    letters = json.dumps(text, ensure_ascii=False)
    return "".join(each if each.isprintable() else json.dumps(each)[1:-1] for each in letters)
