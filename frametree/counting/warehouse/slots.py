"""What a query groups a column by, and how the answers become slots."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from typing import Final

import numpy as np

from frametree.counting.bins import Binning, Bins
from frametree.counting.source import changed_between_scans
from frametree.counting.warehouse.fields import Field
from frametree.counting.warehouse.grouping import Key, first_of
from frametree.frames.columns import Cut, Kind, Level
from frametree.sql.writing.conditions import at_most
from frametree.sql.writing.literals import literal

_EXACT_IN_A_DOUBLE: Final = 2**53
_IN_A_ROW: Final = 4  # Cuts that are tried one after another, rather than by halves.


def value_key(field: Field, largest: float, sql: str | None = None) -> Key:
    """The values themselves, of which none is further from zero than `largest`."""
    kind = field.column.kind
    is_small_integer = kind is Kind.INTEGER and largest < _EXACT_IN_A_DOUBLE
    is_number = is_small_integer or kind in (Kind.FLOAT, Kind.BOOLEAN)
    return Key(sql or field.value, None if is_number else field.as_text)


@dataclass(frozen=True, eq=False)
class Slotting:
    field: Field
    bins: Bins
    key: Key
    slot_of: dict[Level, int] | None = None  # None: the key is the slot.

    @classmethod
    def of(cls, field: Field, bins: Bins, pooled: bool = True) -> "Slotting":
        """Without `pooled`, every category is known to be one of the levels."""
        if bins.binning is Binning.CUTS:
            among = _among_cuts(field, bins.highs.tolist(), 0)
            return cls(field, bins, Key(first_of([(field.is_missing, "NULL")], among)))
        sql = None
        values = list(bins.column.levels) or bins.highs.tolist()
        if bins.binning is Binning.LEVELS and pooled:
            spares = map(str, count()) if field.column.kind is Kind.TEXT else count()
            values.append(next(spare for spare in spares if spare not in values))
            *named, other = (literal(v, field.column, field.engine.dialect) for v in values)
            listed = [(f"{field.value} IN ({', '.join(named)})", field.value)] if named else []
            sql = first_of([*listed, (f"{field.value} IS NOT NULL", other)])
        largest = max((abs(v) for v in values if not isinstance(v, str)), default=0)
        slot_of = {value: slot for slot, value in enumerate(values)}
        return cls(field, bins, value_key(field, largest, sql), slot_of)

    def slots(self, fetched: np.ndarray) -> np.ndarray:
        missing = self.bins.size - 1
        if self.slot_of is None:
            return np.nan_to_num(fetched, nan=missing).astype(np.intp)
        values = [None if value != value else value for value in fetched.tolist()]
        known: dict[Level | None, int] = {None: missing}
        known.update(self.slot_of.items())
        slots = {value: known.get(self.field.read(value)) for value in set(values)}
        if None in slots.values():
            raise changed_between_scans()
        return np.array([slots[value] for value in values], np.intp)


def _among_cuts(field: Field, cuts: Sequence[Cut], first: int) -> str:
    """The slot of a value that is present, by the very tests that a tree exports."""

    def test(cut: Cut) -> str:
        return at_most(field.x, cut, field.column, field.engine.dialect, may_be_missing=False)

    if len(cuts) <= _IN_A_ROW:
        choices = [(test(cut), str(slot)) for slot, cut in enumerate(cuts, first)]
        return first_of(choices, str(first + len(cuts)))
    # Several ways at once, since SQLite cannot nest CASE far.
    size = -(-len(cuts) // _IN_A_ROW)
    starts = range(0, len(cuts) - size + 1, size)
    choices = [
        (test(cuts[at + size - 1]), _among_cuts(field, cuts[at : at + size - 1], first + at))
        for at in starts
    ]
    rest = starts[-1] + size
    return first_of(choices, _among_cuts(field, cuts[rest:], first + rest))
