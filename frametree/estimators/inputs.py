"""The ways to pass rows with their target and other roles, brought to one form."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, Final, TypedDict, Unpack

import numpy as np
import polars as pl
import pyarrow as pa
from sklearn.utils.validation import column_or_1d

from frametree.counting.opening import is_in_memory, open_source
from frametree.counting.source import Source, names_in
from frametree.errors import ColumnError, ParameterError, listing, suggestion, warn
from frametree.frames.cells import Cells, as_cells, is_pandas
from frametree.frames.tables import Table, as_array, as_table, no_such_column
from frametree.tree.model import Tree
from frametree.tree.roles import Roles
from frametree.tree.target import Target

# The arguments that take a column's name or its values, and what a message calls each.
_ROLE_WORDS: Final = {
    "y": "the target",
    "sample_weight": "the sample weights",
    "groups": "the groups",
    "frequency": "the frequency",
    "exposure": "the exposure",
}


class RoleArguments(TypedDict, total=False):
    """The keyword arguments of every call that takes training rows. `fit` explains them."""

    features: Sequence[str] | None
    groups: Any
    frequency: Any
    exposure: Any
    amounts: Sequence[str] | None


@dataclass(frozen=True)
class Labelled:
    """Rows, and the names under which they hold each role."""

    source: Source
    features: Sequence[str]
    roles: Roles
    named: bool = True  # Whether the columns had names of their own.
    weight_is_column: bool = True
    features_are_chosen: bool = False  # Whether the user listed them.

    def remembered(self, target: Target) -> Target:
        """The target with the names under which later tables are to hold each role."""
        roles = self.roles
        return replace(
            target,
            weight_column=roles.weight if self.weight_is_column else None,
            groups_column=roles.groups,
            frequency_column=roles.frequency,
            exposure_column=roles.exposure,
            amounts=roles.amounts,
        )


def labelled(
    data: Any,
    y: Any,
    sample_weight: Any = None,
    source: Source | None = None,
    *,
    features: Sequence[str] | None = None,
    groups: Any = None,
    frequency: Any = None,
    exposure: Any = None,
    amounts: Sequence[str] | None = None,
) -> Labelled:
    """`features` and `amounts` list names. Each other role is a name, or values, or None."""
    table = as_table(data) if is_in_memory(data) else None
    source = source or open_source(data if table is None else table)
    listed = (given for given in (features, amounts) if isinstance(given, list | tuple | set))
    expected = [y, sample_weight, groups, frequency, exposure, *chain.from_iterable(listed)]
    names = list(names_in(source, expected))
    arguments = zip(_ROLE_WORDS, (y, sample_weight, groups, frequency, exposure), strict=True)
    columns: dict[str, str] = {}
    for role, given in arguments:
        if isinstance(given, str):
            _check_free(given, role, columns)
            (columns[role],) = _listed_names(role, given, names)
        elif given is not None:
            if table is None:
                raise ParameterError(
                    f"These rows are not in memory, so {role} must be the name of a column."
                )
            table.check_row_order(given, role)
            cells = _cells(given, role, table.height)
            columns[role] = _own_name(given, role, table, cells)
            table = table.with_column(columns[role], cells)
    roles = Roles(
        target=columns.get("y"),
        weight=columns.get("sample_weight"),
        groups=columns.get("groups"),
        frequency=columns.get("frequency"),
        exposure=columns.get("exposure"),
        amounts=() if amounts is None else _listed_names("amounts", amounts, names),
    )
    named = table is None or table.named
    if features is None:
        features_used = [name for name in names if name not in columns.values()]
    elif not (named or is_pandas(data)):
        raise ParameterError(
            "features= needs columns with names, and an array has none. Pass only the columns to "
            "learn from, as in X[:, [0, 2]], or pass a frame."
        )
    else:
        features_used = list(_listed_names("features", features, names))
        for name in features_used:
            _check_free(name, "features", columns)
    return Labelled(
        source if table is None else open_source(table),
        features_used,
        roles,
        named,
        weight_is_column=isinstance(sample_weight, str),
        features_are_chosen=features is not None,
    )


def _check_free(name: str, role: str, taken: dict[str, str]) -> None:
    for other, column in taken.items():
        if column == name:
            raise ParameterError(
                f"{name!r} cannot be both {_ROLE_WORDS[other]} and "
                f"{_ROLE_WORDS.get(role, 'one of features=')}. Give it one role, or copy it."
            )


def _listed_names(argument: str, given: Any, names: Sequence[str]) -> tuple[str, ...]:
    """One name or several, each once, all of which the table must have."""
    listed = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    known = set(names)
    for name in listed:
        if not isinstance(name, str):
            raise ParameterError(
                f"{argument}= takes a list of the names of columns, but holds {name!r}. Put the "
                "values in the table, and name their column."
            )
        if name not in known:
            raise no_such_column(name, names)
    # A set has no order of its own that would last from one run to the next.
    return tuple(dict.fromkeys(map(str, sorted(listed) if isinstance(given, set) else listed)))


def _cells(given: Any, role: str, height: int) -> Cells:
    if isinstance(given, pl.DataFrame) and given.width == 1:
        given = given.to_series()
    if role != "y" and isinstance(given, int | float):
        return np.full(height, float(given))
    if not (isinstance(given, pl.Series | pa.Array | pa.ChunkedArray) or hasattr(given, "isna")):
        given = as_array(given)
    shape: tuple[int, ...] = getattr(given, "shape", (0,))
    if len(shape) != 1:
        if role != "y" or len(shape) != 2 or shape[-1] != 1:
            raise ColumnError(
                f"{role} should be a 1d array or a column's name, but has the shape {shape}. "
                + ("A tree predicts one column: fit one for each." if role == "y" else "Pass one.")
            )
        given = column_or_1d(given, warn=True)
    return as_cells(given, role)


def _own_name(given: Any, role: str, table: Table, cells: Cells) -> str:
    name = getattr(given, "name", None)
    name = name if isinstance(name, str) and name else role
    is_twin = role == "y" and name in table.names and len(cells) == table.height
    if is_twin and pl.Series(table.cells(name)).equals(pl.Series(cells)):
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


def later_rows(
    data: Any, tree: Tree, named: bool, estimator: str, need_target: bool, for_figures: bool = True
) -> Labelled:
    """Rows for a fitted tree: a table that holds the target, or `(X, y)`, or `(X, y, weights)`.

    They take the roles that the tree remembers. A mere score is not `for_figures`: it needs no
    amounts, and takes rows without a frequency as one row each.
    """
    y = weight = None
    if isinstance(data, tuple) and len(data) in (2, 3):
        data, y, weight = (*data, None)[:3]
    if is_in_memory(data):
        data = aligned(data, tree, named, estimator)
    source = open_source(data)
    target = tree.target
    roles = [target.name, target.weight_column, target.groups_column, target.frequency_column]
    names = names_in(source, [*tree.column_named, *roles, target.exposure_column, *target.amounts])
    if y is None and target.name in names:
        y = target.name
    if y is None and need_target:
        raise ColumnError(
            f"These rows have no target column {target.name!r}. Add it, or pass a pair (X, y). "
            f"{suggestion(target.name, names)}"
        )
    if weight is None and target.weight_column in names:
        weight = target.weight_column
    if for_figures and target.weighted and weight is None:
        column = "" if target.weight_column is None else f"Add {target.weight_column!r}, or pass"
        raise ParameterError(
            "The tree was fitted with sample weights, and these rows have none, so their figures "
            f"cannot be compared with its own. {column or 'Pass'} (X, y, weights); weights of 1 "
            "count every row alike."
        )
    frequency = target.frequency_column
    if not for_figures and frequency not in names:
        frequency = None
    amounts = target.amounts if for_figures else ()
    _check_has_role(names, frequency, "frequency", "Add it, with 1 where a row stands for itself.")
    _check_has_role(names, target.exposure_column, "exposure", "Add it.")
    for amount in amounts:
        _check_has_role(names, amount, "amounts", "Add it; a missing value counts as 0.")
    return labelled(
        data,
        y,
        weight,
        source,
        groups=target.groups_column if target.groups_column in names else None,
        frequency=frequency,
        exposure=target.exposure_column,
        amounts=amounts,
    )


def _check_has_role(names: Sequence[str], name: str | None, role: str, fix: str) -> None:
    if name is not None and name not in names:
        raise ColumnError(
            f"The tree was fitted with {role}={name!r}, and these rows have no such column, so "
            f"their figures cannot be counted. {fix}"
        )


def labelled_as_fitted(
    tree: Tree, data: Any, y: Any, sample_weight: Any, **given: Unpack[RoleArguments]
) -> Labelled:
    """Training rows for a study of a fitted tree. A role that is not given is the tree's own.

    Rows with another target, or without the tree's columns, are taken as they come.
    """
    target = tree.target
    own_roles = {
        "groups": target.groups_column,
        "frequency": target.frequency_column,
        "exposure": target.exposure_column,
    }
    source = open_source(data)
    names = names_in(source, [*tree.column_named, *own_roles.values(), target.weight_column])
    has_other_target = isinstance(y, str) and y != target.name
    if has_other_target or not set(tree.column_named) <= set(names):
        return labelled(data, y, sample_weight, source, **given)
    roles: dict[str, Any] = dict(given)
    for role, name in own_roles.items():
        if role not in given:
            _check_has_role(names, name, role, f"Add it, or pass {role}=.")
            roles[role] = name
    if sample_weight is None and target.weight_column in names:
        sample_weight = target.weight_column
    rows = labelled(data, y, sample_weight, source, **roles)
    if "features" in given:
        return rows
    return replace(rows, features=[name for name in rows.features if name in tree.column_named])


def check_has_columns(rows: Labelled, features: Sequence[str], what: str) -> None:
    if absent := sorted(set(features).difference(rows.features)):
        raise ColumnError(
            f"The {what} rows lack the columns {listing(absent)}. "
            "Give them the same columns as the training rows."
        )
