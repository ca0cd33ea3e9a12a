"""Reading the role columns of rows that are in memory."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from frametree.counting.role_checks import MAX_CLASSES, RoleFacts, check_types
from frametree.counting.wild_values import Extremes, Fences
from frametree.frames.tables import Cells, Table
from frametree.frames.values import as_categories, describe_cells, positions_in
from frametree.targets.families import TargetFamily
from frametree.targets.summary import Label
from frametree.tree.roles import Roles


@dataclass(frozen=True, eq=False)
class KeptRows:
    """The rows whose weight and frequency are positive, with their roles read but not checked."""

    table: Table
    facts: RoleFacts
    labels: pl.Series | None  # A target with classes.
    targets: np.ndarray | None  # A numeric target, over its exposure. NaN is missing.
    sample_weights: np.ndarray | None
    exposures: np.ndarray | None
    frequencies: np.ndarray | None
    groups: pl.Series | None

    def extremes(self, count: int) -> Extremes:
        assert self.targets is not None
        return Extremes.of(self.targets, self.frequencies, count)

    def total_within(self, fences: Fences) -> float:
        assert self.targets is not None
        return float(times(self.targets.clip(fences.low, fences.high), self.frequencies).sum())

    def weights(self, unit: float | None) -> np.ndarray | None:
        """Each row's exposure, times its sample weight as a share of `unit` if there is one."""
        if self.sample_weights is None or unit is None:
            return self.exposures
        weights = self.sample_weights / unit
        return weights if self.exposures is None else weights * self.exposures


def kept_rows(table: Table, roles: Roles, family: TargetFamily) -> KeptRows:
    check_types(roles, family, lambda name: describe_cells(name, table.cells(name)))
    stored_rows = table.height
    unusable = Counter[str]()
    is_kept = None
    for role, name in (("weight", roles.weight), ("frequency", roles.frequency)):
        if name is not None:
            values = as_floats(table.cells(name))
            is_usable = np.isfinite(values) & (values >= 0)
            if role == "frequency":
                is_usable &= values == np.floor(values)
            unusable[role] = _count(~is_usable)
            is_positive = is_usable & (values > 0)
            is_kept = is_positive if is_kept is None else is_kept & is_positive
    if is_kept is not None and not is_kept.all():
        table = table.filtered(is_kept)

    def numbers(name: str | None) -> np.ndarray | None:
        return None if name is None else as_floats(table.cells(name))

    def categories(name: str | None) -> pl.Series | None:
        return None if name is None else as_categories(table.cells(name))

    labels = categories(roles.target) if family.has_classes else None
    targets = None if family.has_classes else numbers(roles.target)
    weights = numbers(roles.weight)
    frequencies = numbers(roles.frequency)
    if (groups := categories(roles.groups)) is not None:
        unusable["groups"] = groups.null_count()
    if (exposures := numbers(roles.exposure)) is not None:
        is_usable = np.isfinite(exposures) & (exposures > 0)
        unusable["exposure"] = _count(~is_usable)
        exposures = np.where(is_usable, exposures, 1.0)
    rows = table.height if frequencies is None else int(frequencies.sum())
    library = "pandas" if table.index is not None else "polars" if table.named else ""
    facts = RoleFacts(stored_rows, unusable, library, kept_rows=table.height, rows=rows)
    if weights is not None and rows:
        facts = replace(facts, lightest=float(weights.min()), heaviest=float(weights.max()))
    if labels is not None and rows:
        facts = replace(facts, missing_targets=labels.null_count(), labels=_distinct(labels))
    if frequencies is not None and rows:
        facts = replace(facts, largest_frequency=int(frequencies.max()))
    if targets is not None and rows:
        facts, targets = _with_numeric_target(facts, targets, exposures, frequencies)
    return KeptRows(table, facts, labels, targets, weights, exposures, frequencies, groups)


def _count(is_so: np.ndarray) -> int:
    return int(np.count_nonzero(is_so))


def _distinct(labels: pl.Series) -> frozenset[Any]:
    if labels.has_nulls():  # Dropping none would still start a query.
        labels = labels.drop_nulls()
    if labels.dtype.is_integer() and labels.dtype != pl.Int128 and len(labels):
        numbers = labels.to_numpy()
        if 0 <= numbers.min() <= numbers.max() <= MAX_CLASSES:  # Far quicker than hashing.
            return frozenset(np.bincount(numbers.astype(np.intp, copy=False)).nonzero()[0].tolist())
    return frozenset(labels.unique().head(MAX_CLASSES + 1).to_list())


def _with_numeric_target(
    facts: RoleFacts,
    targets: np.ndarray,
    exposures: np.ndarray | None,
    frequencies: np.ndarray | None,
) -> tuple[RoleFacts, np.ndarray]:
    """The facts, and the targets over their exposures."""
    with np.errstate(all="ignore"):  # A target that overflows is refused afterwards.
        rates = targets if exposures is None else targets / exposures
        counted = times(targets, frequencies)
        facts = replace(
            facts,
            missing_targets=_count(np.isnan(targets)),
            least=float(np.fmin.reduce(rates, initial=np.inf)),
            greatest=float(np.fmax.reduce(rates, initial=-np.inf)),
            total=float(counted.sum()),
            squares=float(np.einsum("i,i", counted, targets)),
            exposure=0.0 if exposures is None else float(times(exposures, frequencies).sum()),
        )
    return facts, rates


def times(values: np.ndarray, frequencies: np.ndarray | None) -> np.ndarray:
    return values if frequencies is None else values * frequencies


def as_floats(cells: Cells) -> np.ndarray:
    """NaN where a value is missing."""
    if isinstance(cells, pl.Series):
        return cells.cast(pl.Float64).to_numpy()
    return np.ascontiguousarray(cells, np.float64)


def class_numbers(classes: Sequence[Label], labels: pl.Series) -> np.ndarray:
    """Each label's place in `classes`, which holds them all. A missing one is two past the end."""
    if labels.dtype == pl.Boolean:
        labels = labels.cast(pl.UInt8)
    are_own_numbers = labels.dtype.is_integer() and tuple(classes) == tuple(range(len(classes)))
    if are_own_numbers and not labels.has_nulls():
        return labels.to_numpy().astype(np.min_scalar_type(len(classes)))
    levels = [int(label) if isinstance(label, bool) else label for label in classes]
    return positions_in(levels, labels)
