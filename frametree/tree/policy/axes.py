"""Conditions as bit masks, so that they are quick to intersect, join and compare.

A tree's splits cut each column into a few parts, within which no value is treated differently from
another. Each part is a bit. Bit 0 is the missing value.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, Final, assert_never

from frametree.frames.columns import Column
from frametree.tree.model import Tree
from frametree.tree.rules import Condition
from frametree.tree.splits import InSet, IsMissing, Split, Threshold

MISSING: Final = 1
_UNLISTED: Final = 2  # Of a categorical column: any category that no split lists.

Box = Mapping[str, int]  # A mask by column name. A column that is left out may hold anything.


class Axis:
    """The parts of one column: the spans between its cuts, or its listed categories."""

    def __init__(self, column: Column, splits: Sequence[Split]) -> None:
        self.column = column
        points: set[Any] = set()
        for split in splits:
            if isinstance(split, Threshold):
                points.add(split.cut)
            elif isinstance(split, InSet):
                points |= split.levels
        self._points = sorted(points)
        # A category has this bit. A cut lies just below it.
        self._bit = {point: place + 2 for place, point in enumerate(self._points)}
        self.everything = (1 << (len(points) + 2)) - 1

    def side(self, split: Split, left: bool) -> int:
        """The parts that go to one side of a split."""
        match split:
            case Threshold(cut=cut):
                goes_left = (1 << self._bit[cut]) - 2
            case InSet(levels=levels):
                goes_left = sum(1 << self._bit[level] for level in levels)
            case IsMissing():
                goes_left = 0
            case _:
                assert_never(split)
        if split.missing_left:
            goes_left |= MISSING
        return goes_left if left else self.everything & ~goes_left

    def hull(self, mask: int) -> int:
        """The narrowest single condition that holds these parts: a range has no gaps."""
        values = mask & ~MISSING
        if self.column.categorical or not values:
            return mask
        return mask | ((1 << values.bit_length()) - _lowest_bit(values))

    def widenings(self, mask: int) -> list[int]:
        """Parts that would make the condition simpler to read, if they were added to it."""
        values = mask & ~MISSING
        if not values:
            return []
        if self.column.categorical:
            takes_new_values = mask & _UNLISTED and not self.column.missing_rows
            return [MISSING] if takes_new_values else []
        below = _lowest_bit(values) - 2
        above = self.everything + 1 - (1 << values.bit_length())
        return [below, above]

    def condition(self, mask: int) -> Condition:
        values = mask & ~MISSING
        missing = bool(mask & MISSING)
        if not values:
            return Condition(self.column, accepts_values=False, accepts_missing=missing)
        if self.column.categorical:
            held = frozenset(level for level, bit in self._bit.items() if mask >> bit & 1)
            if mask & _UNLISTED:
                excluded = frozenset(self._points) - held
                return Condition(self.column, excluded=excluded, accepts_missing=missing)
            return Condition(self.column, only=held, accepts_missing=missing)
        # Span number k has bit k + 1, and lies between the cuts numbered k - 1 and k.
        first = _lowest_bit(values).bit_length() - 2
        last = values.bit_length() - 2
        above = self._points[first - 1] if first else None
        up_to = self._points[last] if last < len(self._points) else None
        return Condition(self.column, above, up_to, accepts_missing=missing)


Axes = Mapping[str, Axis]


def axes_of(tree: Tree) -> Axes:
    splits = defaultdict(list)
    for _, split in tree.branches():
        splits[split.column].append(split)
    return {name: Axis(tree.column_named[name], own) for name, own in splits.items()}


def intersection(one: Box, other: Box) -> Box:
    return {**one, **{name: mask & one.get(name, mask) for name, mask in other.items()}}


def _lowest_bit(mask: int) -> int:
    return mask & -mask
