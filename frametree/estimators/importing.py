"""An estimator for a tree that scikit-learn fitted."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Final, Unpack

import numpy as np

from frametree.counting.measuring import measure
from frametree.counting.opening import is_in_memory
from frametree.errors import ColumnError, ColumnTypeError, warn
from frametree.estimators.classifier import FrameTreeClassifier
from frametree.estimators.fitted import Model
from frametree.estimators.inputs import Labelled, RoleArguments, labelled
from frametree.estimators.parameters import settings_of
from frametree.estimators.regressor import FrameTreeRegressor
from frametree.frames.columns import Kind
from frametree.frames.tables import Table, as_table
from frametree.frames.values import describe_cells
from frametree.learning.editing.recounting import keeping, with_figures
from frametree.learning.importing.features import Feature, Reading, traced
from frametree.learning.importing.pipelines import (
    model_input,
    steps_and_tree,
    with_the_models_names,
)
from frametree.learning.importing.restating import Restater
from frametree.learning.limits import in_rows
from frametree.learning.prices import prices_of
from frametree.targets.summary import Label
from frametree.tree.model import EditKind, Tree
from frametree.tree.routing.rows import leaf_values
from frametree.tree.target import Target

# These mean the same here, and bound any later growth.
_CARRIED_OVER: Final = (
    "max_depth",
    "min_samples_leaf",
    "min_samples_split",
    "min_weight_fraction_leaf",
    "min_impurity_decrease",
    "max_leaf_nodes",
    "ccp_alpha",
)
_ORIGIN: Final = "These rules and their predictions come from a scikit-learn tree."


def from_sklearn(
    model: Any, data: Any, target: Any, sample_weight: Any = None, **roles: Unpack[RoleArguments]
) -> FrameTreeClassifier | FrameTreeRegressor:
    """An estimator with the rules and predictions of a fitted scikit-learn tree.

    The rules speak of the raw columns, and their figures are counted on `data`. Every row of
    `data` is checked to reach the leaf that it does in scikit-learn.

    Args:
        model: A fitted decision tree, a search whose best estimator is one, or a pipeline that
            ends in one. Earlier steps may be `OneHotEncoder`, `OrdinalEncoder`, `SimpleImputer`,
            `StandardScaler`, `MinMaxScaler` or "passthrough", alone or in a `ColumnTransformer`.
        data: A frame or an array with the model's raw columns: its training rows, or others.
        target: A column's name, or one value for each row.
        sample_weight: Likewise, for the figures.
        roles: `frequency` and `amounts`, as for `fit`.

    >>> from sklearn.tree import DecisionTreeClassifier
    >>> columns = loans.select("Seniority", "Income")
    >>> old = DecisionTreeClassifier(max_depth=2).fit(columns, loans["Status"])
    >>> imported = from_sklearn(old, loans, "Status")
    >>> bool((imported.predict(loans) == old.predict(columns)).all())
    True
    """
    steps, fitted = steps_and_tree(model)
    if not is_in_memory(data):
        raise ColumnTypeError(
            "from_sklearn checks each row against the model, so it needs a frame in memory. "
            "Pass a sample, and then use refit() for the figures of all the rows."
        )
    first = steps[0][1] if steps else fitted
    data = with_the_models_names(data, first)
    rows = labelled(data, target, sample_weight, **roles)
    table = as_table(data)
    names = _input_names(first, rows)
    features = [Feature(name) for name in names]
    for name, step in steps:
        features = traced(step, features, name)
    if rows.named:
        read = {feature.column for feature in features}
        columns = [name for name in names if name in read]
    else:
        columns = names
    described = [describe_cells(name, table.cells(name)) for name in columns]

    matrix = model_input(data, table, names, features)
    if not hasattr(first, "feature_names_in_") and hasattr(matrix, "to_numpy"):
        matrix = matrix.to_numpy()
    for _, step in steps:
        matrix = step.transform(matrix)
    restater = Restater(fitted.tree_, features, table, matrix)
    assert rows.roles.target is not None
    classes = tuple(fitted.classes_.tolist()) if hasattr(fitted, "classes_") else ()
    tree = Tree(
        tuple(restater.columns.get(column.name, column) for column in described),
        rows.remembered(Target(rows.roles.target, classes, poisson=fitted.criterion == "poisson")),
        tuple(restater.nodes()),
    )
    _check_same_leaves(tree, table, fitted.apply(matrix))
    return _estimator(fitted, tree, rows, _directions(fitted, features))


def _input_names(first: Any, rows: Labelled) -> list[str]:
    """The model's own names for its columns, or else the table's, in order."""
    if hasattr(first, "feature_names_in_") and rows.named:
        return list(first.feature_names_in_)
    expected = getattr(first, "n_features_in_", len(rows.features))
    if expected != len(rows.features):
        raise ColumnError(
            f"The model takes {expected} columns, and the data has {len(rows.features)} beside the "
            "target. Without names on both sides, pass just those columns, in the model's order."
        )
    return list(rows.features)


def _check_same_leaves(tree: Tree, table: Table, expected: np.ndarray) -> None:
    reached = leaf_values(tree, table, np.array([node.rule - 1 for node in tree.nodes]))
    if len(astray := np.flatnonzero(reached != expected)):
        raise ColumnError(
            f"{len(astray):,} of {table.height:,} rows, first the one at position {astray[0]:,}, "
            "would reach another leaf than in scikit-learn, so the tree was not imported. Give the "
            "columns the types that they had in training, with one kind of missing value."
        )


def _directions(fitted: Any, features: Sequence[Feature]) -> dict[str, int]:
    """The model's monotonic constraints, by raw column."""
    if fitted.monotonic_cst is None:
        return {}
    directions = {}
    for feature, direction in zip(features, fitted.monotonic_cst, strict=True):
        if direction and feature.reading is Reading.SIZE:
            directions[feature.column] = int(direction * np.sign(feature.slope))
        elif direction:
            warn(
                f"The monotonic constraint on {feature.column!r} is on an encoded form of it, so "
                "it does not carry over. The rules keep to it, but a later grow() may not."
            )
    return directions


def _estimator(
    fitted: Any, tree: Tree, rows: Labelled, directions: Mapping[str, int]
) -> FrameTreeClassifier | FrameTreeRegressor:
    """For a tree whose summaries are still scikit-learn's."""
    classes = tree.target.classes
    given = {name: getattr(fitted, name) for name in _CARRIED_OVER}
    codes = [c.name for c in tree.columns if c.categorical and c.kind is not Kind.TEXT]
    given["categorical_features"] = codes or None
    given["monotonic_cst"] = directions or None
    estimator: FrameTreeClassifier | FrameTreeRegressor
    if classes:
        weights = fitted.class_weight
        estimator = FrameTreeClassifier.cart(
            **given, criterion=fitted.criterion, class_weight=weights
        )
    else:
        estimator = FrameTreeRegressor.cart(
            **given, criterion="poisson" if tree.target.poisson else "squared_error"
        )
    parameters = estimator._checked()

    def prediction(index: int) -> Label:
        means = tree.nodes[index].summary.means
        return classes[int(np.argmax(means))] if classes else means[0]

    predictions = {rule: prediction(index) for rule, index in tree.leaves.items()}
    counted = with_figures(tree, measure(rows.source, tree, rows.roles))
    overall = counted.nodes[0].summary
    target = replace(
        tree.target,
        prices=prices_of(tree.target, overall, settings_of(parameters, list(tree.column_named))),
        weighted=rows.roles.weight is not None and overall.squared_weights is not None,
    )
    finished = keeping(replace(counted, target=target), predictions).numbered()
    resolved = {
        "min_samples_leaf": in_rows(parameters["min_samples_leaf"], overall.rows),
        "min_samples_split": in_rows(parameters["min_samples_split"], overall.rows),
        "min_impurity_decrease": float(fitted.min_impurity_decrease),
        "ccp_alpha": float(fitted.ccp_alpha),
    }
    finished = finished.with_edit(EditKind.ORIGIN, 0, _ORIGIN)
    return estimator._adopt(Model(finished, parameters, resolved, rows.named))
