"""The ways to pass rows with their target and weights, brought to one form."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
from sklearn.utils.validation import column_or_1d

from frametree.counting.opening import is_in_memory, open_source
from frametree.counting.source import Source
from frametree.errors import ColumnError, ParameterError, listing, suggestion, warn
from frametree.frames.tables import Cells, Table, as_cells, as_table, is_pandas, no_such_column
from frametree.tree.model import Tree


@dataclass(frozen=True)
class Labelled:
    """Rows, and the names under which they hold the target and weights."""

    source: Source
    features: Sequence[str]
    target: str | None
    weight: str | None
    named: bool = True  # Whether the columns had names of their own.
    weight_is_column: bool = True


def labelled(
    data: Any, y: Any, sample_weight: Any = None, source: Source | None = None
) -> Labelled:
    """`y` and `sample_weight` are each a column's name, or values, or None."""
    table = as_table(data) if is_in_memory(data) else None
    source = source or open_source(data if table is None else table)
    names, roles = list(source.names), {}
    for role, given in (("y", y), ("sample_weight", sample_weight)):
        if isinstance(given, str):
            if given not in names:
                raise no_such_column(given, names)
            roles[role] = given
        elif given is not None:
            if table is None:
                raise ParameterError(
                    f"These rows are not in memory, so {role} must be the name of a column."
                )
            cells = _cells(given, role, table.height)
            roles[role] = _own_name(given, role, table, cells)
            table = table.with_column(roles[role], cells)
    if len(set(roles.values())) < len(roles):
        raise ParameterError(f"{y!r} cannot be both the target and the sample weights.")
    return Labelled(
        source if table is None else open_source(table),
        [name for name in names if name not in roles.values()],
        roles.get("y"),
        roles.get("sample_weight"),
        table is None or table.named,
        isinstance(sample_weight, str),
    )


def _cells(given: Any, role: str, height: int) -> Cells:
    if isinstance(given, pl.DataFrame) and given.width == 1:
        return given.to_series()
    if role == "sample_weight" and isinstance(given, int | float):
        return np.full(height, float(given))
    if not (isinstance(given, pl.Series | pa.Array | pa.ChunkedArray) or hasattr(given, "isna")):
        # As objects, so that a list with None or NaN among its labels keeps them missing.
        given = np.asarray(given, object if isinstance(given, list | tuple) else None)
    shape: tuple[int, ...] = getattr(given, "shape", (0,))
    if len(shape) != 1:
        if role != "y" or len(shape) != 2 or shape[-1] != 1:
            raise ColumnError(
                f"{role} should be a 1d array or a column's name, but has the shape {shape}. "
                "A tree predicts one column: fit one for each."
            )
        given = column_or_1d(given, warn=True)
    return as_cells(given, role)


def _own_name(given: Any, role: str, table: Table, cells: Cells) -> str:
    name = getattr(given, "name", None)
    name = name if isinstance(name, str) and name else role
    is_twin = role == "y" and name in table.names and len(cells) == table.height
    if is_twin and table.series(name).equals(pl.Series(cells)):
        warn(
            f"The target {name!r} is also one of the columns to learn from. "
            f"Drop it from them, or pass its name: fit(data, {name!r})."
        )
    while name in table.names:
        name += "_"
    return name


def aligned(data: Any, tree: Tree, named: bool, estimator: str) -> Table:
    """The table under the tree's column names. Where either has no names, order is all there is."""
    table = as_table(data)
    names = list(tree.column_named)
    if (table.named or _has_words(table.names)) and (named or _has_words(names)):
        return table
    has_labels = table.named or is_pandas(data)
    if has_labels and set(names) <= set(table.names):
        return table
    if len(table.names) != len(names):
        raise ColumnError(
            f"X has {len(table.names)} features, but {estimator} is expecting {len(names)} "
            "features as input. Without names, columns must come as they did in training."
        )
    return table.renamed(names)


def _has_words(names: Sequence[str]) -> bool:
    """pandas labels can mix numbers with real names, which must not be matched by position."""
    return not all(name.removeprefix("x").isdigit() for name in names)


def later_rows(data: Any, tree: Tree, named: bool, estimator: str, need_target: bool) -> Labelled:
    """Rows for a fitted tree: a table that holds the target, or `(X, y)`, or `(X, y, weights)`."""
    y = weight = None
    if isinstance(data, tuple) and len(data) in (2, 3):
        data, y, weight = (*data, None)[:3]
    if is_in_memory(data):
        data = aligned(data, tree, named, estimator)
    source = open_source(data)
    names, target = source.names, tree.target
    if y is None and target.name in names:
        y = target.name
    if y is None and need_target:
        raise ColumnError(
            f"These rows have no target column {target.name!r}. Add it, or pass a pair (X, y). "
            f"{suggestion(target.name, names)}"
        )
    if weight is None and target.weight_column in names:
        weight = target.weight_column
    return labelled(data, y, weight, source)


def check_has_columns(rows: Labelled, features: Sequence[str], what: str) -> None:
    if absent := sorted(set(features).difference(rows.features)):
        raise ColumnError(
            f"The {what} rows lack the columns {listing(absent)}. "
            "Give them the same columns as the training rows."
        )
