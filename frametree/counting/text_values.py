"""What text stands for when it holds numbers: bands with an order, or amounts and dates."""

import math
import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Final

_LONGEST: Final = 60  # Longer text is none of these, and the patterns would be slow on it.
_PLACEHOLDERS: Final = frozenset(
    {"", "-", "?", "na", "n/a", "#n/a", "nan", "null", "none", "unknown", "missing"}
)
_FEWEST_BANDS: Final = 3  # Two have the same split in either order.
# Text is taken for amounts or dates if this share of its values are, as some may be mistyped.
_MOSTLY: Final = 0.8
_FEWEST_WITH_A_UNIT: Final = 20  # Distinct values. "36 months" and "60 months" are fine categories.

_AMOUNT: Final = re.compile(
    r"(?!0\d)[-+−(]?\s*(?:[$€£¥₹]|R\$|CHF|USD|EUR|GBP)?\s*[-+−]?\.?\d(?:[\d,.'\s]*\d)?"
    r"(?:[eE][-+]?\d+)?\s*(?:[%$€£¥₹]|kr|zł|CHF|USD|EUR|GBP)?[-)]?"
)
_MONTH: Final = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE: Final = re.compile(
    rf"(?:\d{{1,4}}([-/.])\d\d?\1\d{{1,4}}|\d{{4}}-\d\d|\d\d?{_MONTH}\d{{2,4}}"
    rf"|(?:\d\d?[- /])?{_MONTH}[- ./]+(?:\d\d?,? )?\d{{2,4}})(?:[ T:]\d\d?:\d\d.*)?",
    re.IGNORECASE,
)
_WITH_A_UNIT: Final = re.compile(r"(?!0\d)[-+]?\d[\d,.]*\s*(?P<unit>[^\W\d][^\d]{0,15}|°[CF]?)")

# In a band, such as "$10k-$20k". A minus that follows a number or a unit joins two numbers.
_NUMBER: Final = re.compile(
    r"(?P<minus>(?:^|(?<=[(\[,<>=≤≥])|(?<=to )|(?<=[,<>=≤≥] ))-)?[$€£¥₹]?"
    r"(?P<digits>\d{1,3}(?:,\d{3})+(?!\d)(?:\.\d+)?|\d+(?:\.\d+)?|\binf\b)"
    r"(?P<multiple>k\b|m{1,2}\b|bn?\b)?"
)
_MULTIPLES: Final = {None: 1.0, "k": 1e3, "m": 1e6, "mm": 1e6, "b": 1e9, "bn": 1e9}
_BELOW: Final = re.compile(r"[<≤]=?|\b(?:under|below|up to|(?:less|fewer)(?: than)?|younger)\b")
_ABOVE: Final = re.compile(
    r"[>≥]=?|\+|\b(?:over|above|at least|(?:more|greater)(?: than)?|older|plus|up)\b"
)
_FILLER: Final = re.compile(r"\b(?:to|and|or|from|between)\b|s\b|[\W_]")


@dataclass(frozen=True, order=True, slots=True)
class _Band:
    low: float
    high: float
    unit: str  # Whatever else the text says, such as "year".


def _band(text: str) -> _Band | None:
    """Of text such as "600-649", "< 1 year", "3 years", "10+ years" or "(0, 10]"."""
    text = text.strip().lower()
    found = list(_NUMBER.finditer(text)) if len(text) <= _LONGEST else []
    numbers = [_value(number) for number in found]
    rest = _NUMBER.sub(" ", text)
    unit = _FILLER.sub("", _ABOVE.sub(" ", _BELOW.sub(" ", rest)))
    if not unit and any(number["multiple"] not in (None, "k") for number in found):
        unit = "m"  # Beside another unit, such as years, it does not stand for millions.
    if len(numbers) == 2:
        low, high = numbers
        multiple = _MULTIPLES[found[1]["multiple"]]
        if not found[0]["multiple"] and low * multiple <= high:
            low *= multiple  # "10-20k".
        return _Band(low, high, unit) if low <= high else None
    if len(numbers) != 1:
        return None
    if _BELOW.search(rest):
        return _Band(-math.inf, numbers[0], unit)
    return _Band(numbers[0], math.inf if _ABOVE.search(rest) else numbers[0], unit)


def _value(number: re.Match[str]) -> float:
    value = float(number["digits"].replace(",", ""))
    value *= _MULTIPLES[number["multiple"]]
    return -value if number["minus"] else value


def band_order(values: Collection[str]) -> list[str] | None:
    """The values from the lowest band up, if they are bands of one scale that do not overlap.

    Single numbers alone may be codes, so one value at least must be a span. One placeholder, such
    as "n/a", may be among them, and comes last.
    """
    placeholders = [value for value in values if _is_placeholder(value)]
    bands = {}
    for value in values:
        if value not in placeholders:
            if (band := _band(value)) is None:
                return None
            bands[value] = band
    order = sorted(bands, key=lambda value: (bands[value], value))
    if len(order) < _FEWEST_BANDS or len(placeholders) > 1:
        return None
    are_apart = all(bands[below].high <= bands[above].low for below, above in pairwise(order))
    has_span = any(band.low < band.high for band in bands.values())
    has_one_unit = len({band.unit for band in bands.values()} - {""}) <= 1
    return order + placeholders if are_apart and has_span and has_one_unit else None


def natural_order(values: Collection[str]) -> list[str]:
    """As people sort: by the numbers within the text, so that "A2" comes before "A10"."""

    def parts(value: str) -> tuple[list[str | float], str]:
        # Splitting on a group gives text and numbers by turns, so like is compared with like.
        pieces = re.split(r"((?:^-)?\d+(?:\.\d+(?![.\d]))?)", value.strip().casefold())
        return [float(piece) if at % 2 else piece for at, piece in enumerate(pieces)], value

    return band_order(values) or sorted(values, key=parts)


def misread_as_text(values: Sequence[str]) -> tuple[str, str] | None:
    """What some distinct values really are, "amounts" or "dates", with an example."""
    texts = [value.strip() for value in values if not _is_placeholder(value)]
    short = [text for text in texts if len(text) <= _LONGEST]
    for meaning, alike in (
        ("dates", list(filter(_DATE.fullmatch, short))),
        ("amounts", list(filter(_AMOUNT.fullmatch, short))),
        ("amounts", _with_one_unit(short)),
    ):
        if alike and len(alike) >= _MOSTLY * len(texts):
            return meaning, alike[0]
    return None


def _with_one_unit(texts: Sequence[str]) -> list[str]:
    """Those such as "36 days" that have the commonest unit, if there are many."""
    matches = filter(None, map(_WITH_A_UNIT.fullmatch, texts))
    units = {found[0]: found["unit"].lower().removesuffix("s") for found in matches}
    if len(units) < _FEWEST_WITH_A_UNIT:
        return []
    ((commonest, _),) = Counter(units.values()).most_common(1)
    return [text for text, unit in units.items() if unit == commonest]


def _is_placeholder(value: str) -> bool:
    return value.strip().lower() in _PLACEHOLDERS
