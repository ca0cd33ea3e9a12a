"""The pre-pruning limits, with each fraction turned into rows or weight."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import reduce
from typing import Final

import numpy as np

from frametree.counting.source import Survey
from frametree.errors import ParameterError, suggestion
from frametree.learning.settings import Settings
from frametree.targets.families import TargetFamily
from frametree.targets.impurity import Impurity
from frametree.targets.summary import Summary
from frametree.tree.model import MAX_DEPTH

_AUTO_LEAF: Final = 0.01  # A smaller segment is seldom worth a rule of its own.
_SHARE_OF_EXPLAINED: Final = 0.02  # Adding less than this to the rest is not worth a rule.
_SMALLEST_CLASS: Final = 5  # Rows. The limits do not bend for a class that no rule could find.
_ROUNDED: Final = 1 - 1e-9  # A gain that is right at its floor may come out just below it.


@dataclass(frozen=True, eq=False)
class Limits:
    settings: Settings
    depth: int
    leaf_rows: int
    split_rows: int
    leaf_weight: float
    impurity_decrease: float
    # What an automatic `impurity_decrease` may rise to as the tree grows. None: it was given.
    highest_decrease: float | None
    root_weight: float
    columns_tried: int  # At each node.
    directions: np.ndarray | None  # Of each column, where any must be monotonic.

    @classmethod
    def resolve(
        cls,
        settings: Settings,
        survey: Survey,
        family: TargetFamily,
        impurity: Impurity,
        root: Summary,
        class_rows: np.ndarray,
    ) -> "Limits":
        weight, mass = (each.item() for each in impurity.weights_and_masses([root]))
        rarest = _rarest_class(root.rows, class_rows)
        decrease = settings.min_impurity_decrease
        highest_decrease = None
        if isinstance(decrease, str):
            highest_decrease = min(family.worthwhile_gain, rarest / root.rows / 2) * mass / weight
            decrease = 0.0
        return cls(
            settings,
            depth=min(settings.max_depth or MAX_DEPTH, MAX_DEPTH),
            leaf_rows=leaf_rows_of(settings, root.rows, class_rows),
            split_rows=max(2, in_rows(settings.min_samples_split, root.rows)),
            leaf_weight=settings.min_weight_fraction_leaf * weight,
            impurity_decrease=decrease,
            highest_decrease=highest_decrease,
            root_weight=weight,
            columns_tried=_columns_tried(settings.max_features, len(survey.bins)),
            directions=_directions(settings, survey),
        )

    def once_explained(self, gain: float) -> "Limits":
        """The limits for a tree whose splits so far have this gain in all.

        The automatic floor is a share of what the tree explains, so it cannot refuse the only
        signal that a table has, however small a part of the impurity that is.
        """
        if self.highest_decrease is None:
            return self
        decrease = min(self.highest_decrease, _SHARE_OF_EXPLAINED * gain / self.root_weight)
        return replace(self, impurity_decrease=max(decrease, self.impurity_decrease))

    def settled(self) -> "Limits":
        """With a floor on gain that rises no further."""
        return replace(self, highest_decrease=None)

    def reached(
        self, depths: np.ndarray, rows: np.ndarray, purity: np.ndarray
    ) -> dict[str, np.ndarray]:
        """The nodes that each limit makes leaves without a search, the plainest reason first."""
        reached = {"pure": purity == 1}
        if self.settings.max_purity < 1:
            reached["max_purity"] = purity >= self.settings.max_purity - 1e-12
        reached["max_depth"] = depths >= self.depth
        reached["min_samples_split"] = rows < self.split_rows
        reached["min_samples_leaf"] = rows < 2 * self.leaf_rows
        return reached

    def may_search(self, depths: np.ndarray, rows: np.ndarray, purity: np.ndarray) -> np.ndarray:
        return ~reduce(np.logical_or, self.reached(depths, rows, purity).values())

    def least_gain(self, weight: np.ndarray) -> np.ndarray:
        """The gain that both limits on gain ask of nodes of this weight."""
        return np.maximum(
            self.settings.min_gain * weight, self.impurity_decrease * self.root_weight
        )

    def stop_for_gain(self, gain: float, weight: float) -> str | None:
        if gain < self.settings.min_gain * weight:
            return "min_gain"
        if gain < self.impurity_decrease * self.root_weight:
            return "min_impurity_decrease"
        return None

    def meets_given_floors(self, gain: float, gain_within: float) -> bool:
        """The floors on gain that were given as numbers, and not the automatic one."""
        decrease = self.settings.min_impurity_decrease
        least = 0.0 if isinstance(decrease, str) else decrease * self.root_weight
        return gain >= least * _ROUNDED and gain_within >= self.settings.min_gain * _ROUNDED

    def relaxed_in_turn(self) -> Iterator[tuple[str, "Limits"]]:
        """Each limit on cuts that is set, with what is left without it and those before it."""
        unconstrained = replace(self, directions=None)
        if self.directions is not None:
            yield "monotonic_cst", unconstrained
        if self.leaf_weight:
            yield "min_weight_fraction_leaf", replace(unconstrained, leaf_weight=0.0)


def leaf_rows_of(settings: Settings, rows: int, class_rows: np.ndarray) -> int:
    """The fewest rows that a rule may have."""
    leaf = settings.min_samples_leaf
    if not isinstance(leaf, str):
        return in_rows(leaf, rows)
    half_of_rarest = max(_rarest_class(rows, class_rows) // 2, _SMALLEST_CLASS)
    return min(in_rows(_AUTO_LEAF, rows), half_of_rarest)


def _rarest_class(rows: int, class_rows: np.ndarray) -> int:
    return int(class_rows.min(initial=rows, where=class_rows >= _SMALLEST_CLASS))


def in_rows(amount: int | float, rows: int) -> int:
    """A count as it is; a fraction rounded up, and read as written: 7% of 100 rows is 7."""
    return amount if isinstance(amount, int) else math.ceil(Fraction(repr(amount)) * rows)


def _columns_tried(wanted: int | float | str | None, columns: int) -> int:
    if isinstance(wanted, str):
        return max(1, int(math.sqrt(columns) if wanted == "sqrt" else math.log2(columns)))
    return max(1, int(wanted * columns)) if isinstance(wanted, float) else wanted or columns


def _directions(settings: Settings, survey: Survey) -> np.ndarray | None:
    if not any(settings.monotonic_cst.values()):
        return None
    if survey.layout.width > 2:
        raise ParameterError(
            "monotonic_cst needs a numeric target or two classes, and this target has "
            f"{survey.layout.width}. Leave it out, or predict one class against the rest."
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
