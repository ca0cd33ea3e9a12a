"""What a query groups a column by, and how the answers become bin codes."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from typing import Final

import numpy as np

from frametree.counting.bins import Binning, Bins
from frametree.counting.source import changed_between_scans
from frametree.counting.warehouse.columns import SqlColumn
from frametree.counting.warehouse.grouping import Key
from frametree.counting.warehouse.phrases import first_of
from frametree.frames.columns import Cut, Kind, Level
from frametree.sql.writing.conditions import at_most

_EXACT_IN_A_DOUBLE: Final = 2**53
_IN_A_ROW: Final = 4  # Cuts that are tried one after another, rather than by halves.


def value_key(column: SqlColumn, largest: float, sql: str | None = None) -> Key:
    """The values themselves, of which none is further from zero than `largest`."""
    kind = column.column.kind
    is_small_integer = kind is Kind.INTEGER and largest < _EXACT_IN_A_DOUBLE
    is_number = is_small_integer or kind in (Kind.FLOAT, Kind.BOOLEAN)
    return Key(sql or column.value, None if is_number else column.as_text)


@dataclass(frozen=True, eq=False)
class Coding:
    column: SqlColumn
    bins: Bins
    key: Key
    values: Sequence[Level] | None = None  # That the key gives for each code. None: it is the code.

    @classmethod
    def of(cls, column: SqlColumn, bins: Bins) -> "Coding":
        """For any bins but those of about equal rows."""
        if bins.binning is Binning.CUTS:
            code = _among_cuts(column, bins.highs.tolist(), 0)
            return cls(column, bins, Key(first_of([(column.is_missing, "NULL")], code)))
        sql = None
        values = list(bins.column.levels) or bins.highs.tolist()
        if bins.binning is Binning.LEVELS and (bins.column.rare_rows or not values):
            # Rare categories come back as one spare value, so that no identifier leaves the table.
            spares = map(str, count()) if column.column.kind is Kind.TEXT else count()
            values.append(next(spare for spare in spares if spare not in values))
            *named, spare = map(column.literal, values)
            listed = [(f"{column.value} IN ({', '.join(named)})", column.value)] if named else []
            sql = first_of([*listed, (f"{column.value} IS NOT NULL", spare)])
        largest = max((abs(value) for value in values if not isinstance(value, str)), default=0)
        return cls(column, bins, value_key(column, largest, sql), values)

    @property
    def code(self) -> str:
        """Each row's code, worked out by the engine. That is slower than grouping by `key`."""
        column, missing = self.column, str(self.bins.size - 1)
        if self.values is None:
            return f"COALESCE({self.key.sql}, {missing})"
        if self.bins.binning is Binning.LEVELS:
            levels = self.bins.column.levels
            code = column.place_among(levels, str(len(levels)))
        else:
            code = _among_cuts(column, self.bins.highs[:-1].tolist(), 0)
        return first_of([(column.is_missing, missing)], code)

    def codes(self, fetched: np.ndarray) -> np.ndarray:
        missing = self.bins.size - 1
        if self.values is None:
            return np.nan_to_num(fetched, nan=missing).astype(np.intp)
        answers = [None if answer != answer else answer for answer in fetched.tolist()]
        known: dict[Level | None, int] = {value: code for code, value in enumerate(self.values)}
        known[None] = missing
        codes = {answer: known.get(self.column.read(answer)) for answer in set(answers)}
        if None in codes.values():
            raise changed_between_scans()
        return np.array([codes[answer] for answer in answers], np.intp)


def _among_cuts(column: SqlColumn, cuts: Sequence[Cut], first: int) -> str:
    """The code of a value that is present, by the very tests that a tree exports."""

    def test(cut: Cut) -> str:
        return at_most(column.alias, cut, column.column, column.dialect, may_be_missing=False)

    if len(cuts) <= _IN_A_ROW:
        choices = [(test(cut), str(code)) for code, cut in enumerate(cuts, first)]
        return first_of(choices, str(first + len(cuts)))
    # Several ways at once, since SQLite cannot nest CASE far.
    size = -(-len(cuts) // _IN_A_ROW)
    starts = range(0, len(cuts) - size + 1, size)
    choices = [
        (test(cuts[at + size - 1]), _among_cuts(column, cuts[at : at + size - 1], first + at))
        for at in starts
    ]
    rest = starts[-1] + size
    return first_of(choices, _among_cuts(column, cuts[rest:], first + rest))
