"""What a person meant by a spreadsheet cell: a text, a number, or one of the tree's classes."""

import math
import re
import unicodedata
from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import Final

from frametree.errors import ReviewError, listing
from frametree.reports.workbook.released_words import class_text
from frametree.targets.summary import Label

_NUMBER: Final = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d{1,3})?", re.IGNORECASE)
# A thousand and more in much of the world, and little more than one elsewhere.
_TWO_READINGS: Final = re.compile(r"[+-]?[1-9]\d{0,2}\.\d{3}")
_INVISIBLE: Final = re.compile("[\u200b\u2060\ufeff]")
# openpyxl deletes this wherever it stands in a cell, as a spreadsheet's escape of "_".
_DROPPED: Final = "x005F_"


def cell_text(value: object) -> str:
    from openpyxl.utils.escape import unescape

    text = "" if value is None else unescape(str(value)).replace("\xa0", " ")
    return "\n".join(_INVISIBLE.sub("", text).splitlines()).strip()


def folded(value: object) -> str:
    """The text without accidental differences of case, spacing and letter width."""
    text = "" if value is None else str(value)
    while _DROPPED in text:
        text = text.replace(_DROPPED, "")
    return " ".join(unicodedata.normalize("NFKC", cell_text(text)).casefold().split())


def cell_number(value: object) -> Decimal | None:
    text = cell_text(int(value) if isinstance(value, bool) else value).replace("−", "-")
    return Decimal(text) if _NUMBER.fullmatch(text) else None


def read_amount(value: object, where: str) -> float:
    number = cell_number(value)
    unclear = isinstance(value, str) and _TWO_READINGS.fullmatch(cell_text(value))
    if number is None or unclear or isinstance(value, bool) or not math.isfinite(number):
        raise ReviewError(
            f"{where} has {value!r}, which is not clearly a number. Type it again as a plain "
            "number, with no unit or thousands separator, in a cell that is not formatted as text."
        )
    return float(number)


def read_class(
    value: object, classes: Sequence[Label], where: str, shown: Sequence[str] = ()
) -> Label:
    """The class that the cell names most exactly: as the workbook showed it, or by its value."""
    shown_as = dict(zip(classes, shown or map(class_text, classes), strict=True))
    number = cell_number(value)
    text = cell_text(value)
    loose = folded(value)
    typed_as_text = isinstance(value, str)

    def same_number(label: Label) -> bool:
        # As texts, "01" and "1" are different codes; as a number, either may have been typed.
        comparable = number is not None and not (typed_as_text and isinstance(label, str))
        return comparable and cell_number(label) == number

    readings: list[Callable[[Label], bool]] = [
        lambda label: shown_as[label] == value,
        lambda label: typed_as_text and label == value,
        same_number,
        lambda label: shown_as[label] == text,
        lambda label: loose in (folded(label), folded(shown_as[label])),
        lambda label: folded(shown_as[label]).endswith(f" = {loose}"),  # "yes" for "churn = yes".
    ]
    for reads_as in readings:
        found = list(filter(reads_as, classes))
        if len(found) == 1:
            return found[0]
        if found:
            raise ReviewError(
                f"{where} has {value!r}, which could mean any of {listing(found)}. "
                "Pick one from the cell's list."
            )
    raise ReviewError(
        f"{where} has {value!r}, which is not a possible decision. "
        f"Choose from {listing(shown or classes)}, or leave the cell empty to keep the prediction."
    )
