"""The cut on a raw column that stands for one of scikit-learn's thresholds.

scikit-learn rounds each feature to float32, and puts a threshold midway between two of them. So
the 2.45 between 1.9 and 3.0 is held as 2.449999988, and any cut that near is the same boundary.
Of those, the roundest is taken that keeps on its side every number with the column's decimals.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Final

import numpy as np

from frametree.frames.columns import Column, Cut, Kind, parse_cut
from frametree.learning.importing.features import Feature
from frametree.tree.rounding import roundest

# Relative to a value: half a step of float32 for the threshold's two neighbours, and up to one
# step from the threshold to where rounding changes a value's side.
_BLUR: Final = 1.5 * 2.0**-23
_MOST_DECIMALS: Final = 6  # A column with more is taken to hold any number at all.


@dataclass(frozen=True, eq=False)
class SizedFeature:
    feature: Feature
    column: Column
    values: np.ndarray  # The column's distinct values, in order.
    transformed: np.ndarray  # What the pipeline made of each, rounded to float32 and widened.

    def cut(self, threshold: float) -> Cut:
        boundary = (_where_side_changes(threshold) - self.feature.offset) / self.feature.slope
        place = int(np.searchsorted(self.transformed, threshold, side="right"))
        neighbours = self.transformed[max(place - 1, 0) : place + 1]
        blur = _BLUR * float(np.abs(neighbours).max(initial=abs(threshold))) / self.feature.slope
        if self.column.float32:
            blur = max(blur, _BLUR * abs(boundary))
        last_left = self.values[place - 1].item() if place else -math.inf
        first_right = self.values[place].item() if place < len(self.values) else math.inf

        low = boundary - blur
        high = boundary + blur
        if self._decimals is not None:
            step_left, step_right = self._steps_around(boundary, threshold)
            if step_right <= high:
                # The round number itself goes right: stop at 105.99, not at 105.999995.
                low = min(low, step_right - 1.5 * 10.0 ** -(self._decimals + 2))
            low = max(low, step_left) if self.column.kind is Kind.FLOAT else step_left
            high = min(high, step_right)
        low = max(low, last_left)
        high = min(high, first_right)
        if self.column.kind is not Kind.FLOAT:
            return parse_cut(low if low < first_right else last_left, self.column)
        if low >= high:  # A scaler worked in float32 too, and the rows alone can tell.
            return float(max(last_left, min(boundary, math.nextafter(first_right, -math.inf))))
        return roundest([float(low)], [float(high)], 0, self.column)[0] + 0.0

    @cached_property
    def _decimals(self) -> int | None:
        """How many decimal places the column's values have, if they are few."""
        if self.column.kind is not Kind.FLOAT:
            return self.column.scale
        for decimals in range(_MOST_DECIMALS + 1):
            rounded = self.values.astype(float).round(decimals).astype(self.values.dtype)
            if (rounded == self.values).all():
                return decimals
        return None

    def _steps_around(self, boundary: float, threshold: float) -> tuple[float, float]:
        """Of all numbers with the column's decimals, the last on the left and the next one."""
        per_unit = 10 ** (self._decimals or 0)

        def value_at(step: int) -> float:
            value = step if per_unit == 1 else step / per_unit
            return float(np.float32(value)) if self.column.float32 else value

        def goes_left(step: int) -> bool:
            return float(np.float32(self.feature.of(value_at(step)))) <= threshold

        nearest = math.floor(boundary * per_unit)
        step = next(filter(goes_left, (nearest + 1, nearest)), nearest - 1)
        return value_at(step), value_at(step + 1)


def _where_side_changes(threshold: float) -> float:
    """Midway between the last float32 on the left and the first on the right."""
    left = np.float32(threshold)
    if float(left) > threshold:
        left = np.nextafter(left, np.float32(-np.inf))
    return (float(left) + float(np.nextafter(left, np.float32(np.inf)))) / 2
