"""The numbers that are added up for each row in memory."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Final

import numpy as np

from frametree.counting.memory.adding import totals_by_key
from frametree.counting.memory.roles import KeptRows, class_numbers, times
from frametree.counting.surveying import TargetReading
from frametree.targets.sums import Power, SumLayout
from frametree.threads import map_in_threads
from frametree.tree.routing.sides import Rows

# What each row adds to each sum. The first is its count, for which None stands if that is 1.
Terms = list[np.ndarray | None]
_ROWS_IN_CACHE: Final = 1 << 15  # With all their terms.


@dataclass(frozen=True, slots=True, eq=False)
class Observations:
    """Arrays with an entry for each row. Those that the fit has no use for are None."""

    classes: np.ndarray  # All zero for a numeric target.
    targets: np.ndarray | None
    weights: np.ndarray | None
    frequencies: np.ndarray | None

    @classmethod
    def of(cls, kept: KeptRows, reading: TargetReading) -> "Observations":
        if kept.labels is None:
            classes = np.zeros(kept.table.height, np.uint8)
        else:
            classes = class_numbers(reading.layout.classes, kept.labels)
        targets = kept.targets
        if targets is not None and reading.fences is not None:
            targets = targets.clip(reading.fences.low, reading.fences.high)
        return cls(classes, targets, kept.weights(reading.weight_unit), kept.frequencies)

    def __len__(self) -> int:
        return len(self.classes)

    def terms(self, rows: Rows, centres: np.ndarray, powers: Sequence[Power]) -> Terms:
        """Each power for each of the rows. `centres` has one for each of them, or one for all."""
        known: dict[Power, np.ndarray] = {}
        if self.weights is not None:
            known[1, 0] = self.weights[rows]
        if self.targets is not None:
            known[0, 1] = self.targets[rows] - centres
        frequencies = None if self.frequencies is None else self.frequencies[rows]
        return [frequencies, *(times(_power(power, known), frequencies) for power in powers[1:])]

    def centres_by_row(self, centres: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """For rows that come in runs of `sizes`, each run with its centre."""
        return centres if self.targets is None or len(sizes) == 1 else centres.repeat(sizes)

    def sums(
        self, rows: np.ndarray, keys: np.ndarray, size: int, terms: Terms, layout: SumLayout
    ) -> np.ndarray:
        """By [power, class, key], given each row's key, which is below `size`."""
        if layout.width == size == 1:
            totals = [len(rows) if term is None else term.sum() for term in terms]
            return np.array(totals, float).reshape(-1, 1, 1)
        if layout.width > 1:
            keys = keys + self.classes[rows] * np.intp(size)
        sums = totals_by_key(keys, terms, layout.width * size)
        return np.array(sums, float).reshape(-1, layout.width, size)

    def sums_of_all(self, rows: np.ndarray, centre: np.ndarray, layout: SumLayout) -> np.ndarray:
        """The `sums` of rows that have one key and one centre."""
        sums = np.zeros((len(layout.powers), layout.width, 1))
        key = np.zeros(1, np.intp)
        for start in range(0, len(rows), _ROWS_IN_CACHE):
            some = rows[start : start + _ROWS_IN_CACHE]
            sums += self.sums(some, key, 1, self.terms(some, centre, layout.powers), layout)
        return sums

    def in_order(self, regions: Sequence[np.ndarray], work: int) -> "Observations":
        """Those of one region after another, each sorted, so that the table's order is lost."""
        floats = (self.frequencies, self.weights, self.targets)
        keys = [values for values in floats if values is not None]
        if len(keys) == 1 and self.targets is not None:  # Far quicker than finding their order.
            rising = np.concatenate(map_in_threads(lambda r: np.sort(keys[0][r]), regions, work))
            return replace(self, classes=self.classes[: len(rising)], targets=rising)

        def sort(rows: np.ndarray) -> np.ndarray:
            own = [values[rows] for values in keys]
            return rows[own[0].argsort() if len(own) == 1 else np.lexsort(own)]

        rows = np.concatenate(map_in_threads(sort, regions, work))
        frequencies, weights, targets = (None if own is None else own[rows] for own in floats)
        return Observations(self.classes[rows], targets, weights, frequencies)


def _power(power: Power, known: dict[Power, np.ndarray]) -> np.ndarray:
    """`weight**a * deviation**b`, by one multiplication of lower powers, which `known` keeps."""
    if power not in known:
        a, b = power
        if a == b > 1:
            factor = (1, 1)
        else:
            factor = (0, 1) if b > a or a == b == 1 else (1, 0)
        known[power] = _power((a - factor[0], b - factor[1]), known) * _power(factor, known)
    return known[power]
