"""Which rows are held out for validation, and which fall in each fold.

Every row has a *place* from 0 to 1, and a subset is the rows whose places lie in some spans. A
place comes from a rank, scrambled by arithmetic that every engine can do:

- Rows that can be sorted (a frame, a database table) are ranked by their values within their class.
  A place is how far through the scrambled order a row comes, so each class is shared out exactly,
  and the order of the table does not matter. Rows that tie in the sort are interchangeable.
- Rows that cannot be sorted (a stream, Spark) are ranked by their position within their class, and
  the scrambled rank is itself the place.
- With groups, the groups are ranked in place of the rows, and every row takes its group's place.
- Otherwise a row with a frequency stands for that many rows, each with a place of its own.
"""

import random
from dataclasses import dataclass
from typing import Final

import numpy as np

# Cubing permutes the numbers below a prime that is 2 more than a multiple of 3. This one is small
# enough for a product of two such numbers to fit in 64 bits.
PRIME: Final = 2_147_483_579
_HALVINGS: Final = 16  # They find the end of a span to within 1 in 65,536.

Span = tuple[float, float]


@dataclass(frozen=True, slots=True)
class RowSubset:
    """The rows whose place lies in one of `spans`, each from its start and up to its end."""

    seed: int
    spans: tuple[Span, ...] = ((0.0, 1.0),)

    @property
    def is_everything(self) -> bool:
        return self.spans == ((0.0, 1.0),)

    def divided(self, start: float, end: float) -> tuple["RowSubset", "RowSubset"]:
        """The rest, and the rows from fraction `start` to `end` of this part."""
        rest = self._between(0, start) + self._between(end, 1)
        return RowSubset(self.seed, rest), RowSubset(self.seed, self._between(start, end))

    def _between(self, start: float, end: float) -> tuple[Span, ...]:
        total = sum(last - first for first, last in self.spans)
        passed = 0.0
        spans = []
        for first, last in self.spans:
            low, high = (
                last if fraction == 1 else min(max(first + fraction * total - passed, first), last)
                for fraction in (start, end)
            )
            if low < high:
                spans.append((low, high))
            passed += last - first
        return tuple(spans)

    def folds(self, count: int) -> list[tuple["RowSubset", "RowSubset"]]:
        """For each fold, the rows to learn from and the rows to test on."""
        return [self.divided(fold / count, (fold + 1) / count) for fold in range(count)]

    def holds(self, places: np.ndarray) -> np.ndarray:
        inside = np.zeros(len(places), bool)
        for start, end in self.spans:
            inside |= (start <= places) & (places < end)
        return inside

    def copies_held(self, frequencies: np.ndarray, batch: int = 0) -> np.ndarray:
        """How many of the rows that each row stands for are in the subset, without listing them."""
        copies = np.zeros(len(frequencies))
        for start, end in self.spans:
            copies += _copies_below(end, frequencies, (self.seed, batch))
            copies -= _copies_below(start, frequencies, (self.seed, batch))
        return copies


def _copies_below(place: float, frequencies: np.ndarray, seed: tuple[int, int]) -> np.ndarray:
    """Halve the way towards `place`, tossing a coin for each copy that is still undecided.

    Each interval has a seed of its own, so the answers for any two places agree with each other.
    """
    if place >= 1:
        return frequencies
    undecided = frequencies.astype(np.int64)
    below = np.zeros_like(undecided)
    interval = 1  # Numbered as in a heap: the halves of interval i are 2i and 2i + 1.
    for _ in range(_HALVINGS):
        if not place:
            break
        in_lower_half = np.random.default_rng([*seed, interval]).binomial(undecided, 0.5)
        is_in_upper_half, place = divmod(2 * place, 1)
        if is_in_upper_half:
            below += in_lower_half
            undecided -= in_lower_half
        else:
            undecided = in_lower_half
        interval = 2 * interval + int(is_in_upper_half)
    return below


def scrambling_terms(seed: int) -> tuple[int, int]:
    """A factor and an offset. A small factor would keep neighbouring ranks together."""
    draw = random.Random(seed)
    return draw.randrange(PRIME // 4, PRIME), draw.randrange(PRIME)


def _scrambled(ranks: np.ndarray, seed: int) -> np.ndarray:
    """A different number below `PRIME` for each rank below it."""
    factor, offset = scrambling_terms(seed)
    base = (ranks * factor + offset) % PRIME
    return base * base % PRIME * base % PRIME


def places_in_order(sizes: np.ndarray, seed: int) -> np.ndarray:
    """The place of each of some sorted items, which come in classes of these `sizes`."""
    places = np.empty(sizes.sum())
    for size, stop in zip(sizes, sizes.cumsum(), strict=True):
        order = _scrambled(np.arange(1, size + 1), seed).argsort()
        places[stop - size + order] = (np.arange(size) + 0.5) / size
    return places


def places_of_ranks(ranks: np.ndarray, seed: int) -> np.ndarray:
    """For items that cannot be sorted. Each class's share of a subset is then only about right."""
    return _scrambled(ranks % PRIME, seed) / PRIME
