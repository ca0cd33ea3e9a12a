"""Validation rows and folds, chosen by the rows' values and not by their positions.

The rows of each class are sorted by all their columns, and that order is scrambled. A row's
*place* is how far through the scrambled order it comes, from 0 to 1. Every engine can work this
out, and rows that tie in the sort are interchangeable.
"""

import random
from dataclasses import dataclass
from typing import Final

import numpy as np

# Cubing permutes the numbers below a prime that is 2 more than a multiple of 3. This one is small
# enough for a product of two such numbers to fit in 64 bits.
PRIME: Final = 2_147_483_579


@dataclass(frozen=True, slots=True)
class RowSubset:
    """The rows whose place lies in one of `spans`, each from its start and up to its end."""

    seed: int
    spans: tuple[tuple[float, float], ...] = ((0.0, 1.0),)

    @property
    def is_everything(self) -> bool:
        return self.spans == ((0.0, 1.0),)

    def divided(self, start: float, end: float) -> tuple["RowSubset", "RowSubset"]:
        """The rest, and the rows from fraction `start` to `end` of this part."""
        rest = self._between(0, start) + self._between(end, 1)
        return RowSubset(self.seed, rest), RowSubset(self.seed, self._between(start, end))

    def _between(self, start: float, end: float) -> tuple[tuple[float, float], ...]:
        total, passed, spans = sum(last - first for first, last in self.spans), 0.0, []
        for first, last in self.spans:
            low, high = (
                last if f == 1 else min(max(first + f * total - passed, first), last)
                for f in (start, end)
            )
            spans += [(low, high)] * (low < high)
            passed += last - first
        return tuple(spans)

    def folds(self, count: int) -> list[tuple["RowSubset", "RowSubset"]]:
        """For each fold, the rows to learn from and the rows to test on."""
        return [self.divided(fold / count, (fold + 1) / count) for fold in range(count)]

    def holds(self, places: np.ndarray) -> np.ndarray:
        return np.any([(start <= places) & (places < end) for start, end in self.spans], axis=0)


def scrambling_terms(seed: int) -> tuple[int, int]:
    draw = random.Random(seed)
    return draw.randrange(PRIME // 4, PRIME), draw.randrange(PRIME)


def scrambled(ranks: np.ndarray, seed: int) -> np.ndarray:
    """A different number below `PRIME` for each rank, counted from 1."""
    factor, offset = scrambling_terms(seed)
    base = (ranks * factor + offset) % PRIME
    return base * base % PRIME * base % PRIME


def places_in_order(class_rows: np.ndarray, seed: int) -> np.ndarray:
    """The place of each row, for rows that are sorted by class and then by their values."""
    places = np.empty(class_rows.sum())
    for rows, stop in zip(class_rows, class_rows.cumsum(), strict=True):
        order = scrambled(np.arange(1, rows + 1), seed).argsort()
        places[stop - rows + order] = (np.arange(rows) + 0.5) / rows
    return places
