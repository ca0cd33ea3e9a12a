"""The pre-pruning limits, with each fraction turned into rows or weight."""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Final

import numpy as np

from frametree.counting.source import Survey
from frametree.errors import ParameterError, suggestion
from frametree.learning.criteria import Criterion
from frametree.learning.settings import Settings
from frametree.tree.model import MAX_DEPTH
from frametree.tree.target import Summary

_AUTO_LEAF: Final = 0.01
# Of the root's impurity. A number is worth predicting in finer steps than a rate is.
_AUTO_DECREASE: Final = 0.002
_AUTO_DECREASE_NUMERIC: Final = 0.0005
_SMALLEST_CLASS: Final = 5  # Rows. The limits do not bend for a class that no rule could find.


@dataclass(frozen=True, eq=False)
class Limits:
    settings: Settings
    depth: int
    leaf_rows: int
    split_rows: int
    leaf_weight: float
    impurity_decrease: float
    root_weight: float
    features: int  # Columns tried at each node.
    directions: np.ndarray | None  # Of each column, where any must be monotonic.

    @classmethod
    def resolve(
        cls,
        settings: Settings,
        survey: Survey,
        criterion: Criterion,
        root: Summary,
        class_rows: np.ndarray,
    ) -> "Limits":
        weight, mass = (each.item() for each in criterion.weights_and_masses([root]))
        rarest = int(class_rows.min(initial=root.rows, where=class_rows >= _SMALLEST_CLASS))
        leaf, decrease = settings.min_samples_leaf, settings.min_impurity_decrease
        if isinstance(leaf, str):
            leaf = min(in_rows(_AUTO_LEAF, root.rows), max(rarest // 2, _SMALLEST_CLASS))
        if isinstance(decrease, str):
            share = _AUTO_DECREASE_NUMERIC if survey.outcome.has_deviations else _AUTO_DECREASE
            decrease = min(share, rarest / root.rows / 2) * mass / weight
        return cls(
            settings,
            min(MAX_DEPTH, MAX_DEPTH if settings.max_depth is None else settings.max_depth),
            in_rows(leaf, root.rows),
            max(2, in_rows(settings.min_samples_split, root.rows)),
            settings.min_weight_fraction_leaf * weight,
            decrease,
            weight,
            _features(settings.max_features, len(survey.bins)),
            _directions(settings, survey),
        )

    def stop_unsearched(self, depth: int, rows: int, summary: Summary | None) -> str | None:
        """The limit that makes a node a leaf whatever its splits, as far as can be told yet."""
        if summary is not None and not summary.variance:
            return "pure"
        purity = self.settings.max_purity
        if purity < 1 and summary is not None and max(summary.means) >= purity - 1e-12:
            return "max_purity"
        if depth >= self.depth:
            return "max_depth"
        if rows < self.split_rows:
            return "min_samples_split"
        return "min_samples_leaf" if rows < 2 * self.leaf_rows else None

    def least_gain(self, weight: np.ndarray) -> np.ndarray:
        """The gain that both limits on gain ask of nodes of this weight."""
        return np.maximum(
            self.settings.min_gain * weight, self.impurity_decrease * self.root_weight
        )

    def stop_for_gain(self, gain: float, weight: float, tolerance: float) -> str | None:
        if gain + tolerance < self.settings.min_gain * weight:
            return "min_gain"
        if gain + tolerance < self.impurity_decrease * self.root_weight:
            return "min_impurity_decrease"
        return None


def in_rows(amount: int | float, rows: int) -> int:
    """A count as it is; a fraction rounded up, and read as written: 7% of 100 rows is 7."""
    return amount if isinstance(amount, int) else math.ceil(Fraction(repr(amount)) * rows)


def _features(wanted: int | float | str | None, columns: int) -> int:
    if isinstance(wanted, str):
        return max(1, int(math.sqrt(columns) if wanted == "sqrt" else math.log2(columns)))
    return max(1, int(wanted * columns)) if isinstance(wanted, float) else wanted or columns


def _directions(settings: Settings, survey: Survey) -> np.ndarray | None:
    if not any(settings.monotonic_cst.values()):
        return None
    if survey.outcome.width > 2:
        raise ParameterError(
            "monotonic_cst needs a numeric target or two classes, and this target has "
            f"{survey.outcome.width}. Leave it out, or predict one class against the rest."
        )
    names = [bins.column.name for bins in survey.bins]
    for name, direction in settings.monotonic_cst.items():
        if name not in names:
            raise ParameterError(f"monotonic_cst names {name!r}. {suggestion(name, names)}")
        if direction and survey.unordered[names.index(name)]:
            raise ParameterError(
                f"monotonic_cst names {name!r}, whose categories have no order. "
                "Give one with ordered=, or leave it out."
            )
    return np.array([settings.monotonic_cst.get(name, 0) for name in names])
