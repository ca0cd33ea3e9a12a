"""Taking a scikit-learn model apart, and giving it rows in the form that it was fitted on."""

from collections.abc import Sequence
from importlib.util import find_spec
from typing import Any

import numpy as np
import polars as pl
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import Pipeline
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from frametree.errors import ParameterError
from frametree.frames.cells import is_pandas
from frametree.frames.tables import Table, as_table
from frametree.learning.importing.features import Feature
from frametree.tree.model import MAX_DEPTH


def steps_and_tree(model: Any) -> tuple[list[tuple[str, Any]], Any]:
    """The named steps before the tree, and the tree."""
    steps: list[tuple[str, Any]] = []
    while isinstance(model, Pipeline) or hasattr(model, "best_estimator_"):
        if isinstance(model, Pipeline):
            steps += _flattened(model.steps[:-1])
            model = model.steps[-1][1]
        else:
            model = model.best_estimator_
    if not isinstance(model, DecisionTreeClassifier | DecisionTreeRegressor):
        raise ParameterError(
            f"A {type(model).__name__} cannot be imported. Pass one fitted DecisionTreeClassifier "
            "or DecisionTreeRegressor, a pipeline that ends in one, or a search that was fitted "
            "with refit=True."
        )
    if not hasattr(model, "tree_"):
        raise NotFittedError(f"This {type(model).__name__} is not fitted yet. Fit it first.")
    if model.n_outputs_ > 1:
        raise ParameterError(
            f"This {type(model).__name__} predicts {model.n_outputs_} targets, and rules predict "
            "one. Fit a tree for each."
        )
    if model.get_depth() > MAX_DEPTH:
        raise ParameterError(f"The tree is over {MAX_DEPTH:,} deep. Fit it with a max_depth.")
    return steps, model


def _flattened(steps: Sequence[tuple[str, Any]]) -> list[tuple[str, Any]]:
    """Without those that do nothing."""
    flat = []
    for name, step in steps:
        if isinstance(step, Pipeline):
            flat += _flattened(step.steps)
        elif step not in (None, "passthrough"):
            flat.append((name, step))
    return flat


def with_the_models_names(data: Any, first: Any) -> Any:
    """An array's columns under the names that the first step knows them by, if it has any."""
    table = as_table(data)
    names = getattr(first, "feature_names_in_", ())
    if table.named or len(names) != len(table.names):
        return data
    pairs = zip(table.names, names, strict=True)
    return pl.DataFrame([table.series(own).alias(name) for own, name in pairs])


def model_input(data: Any, table: Table, names: Sequence[str], features: Sequence[Feature]) -> Any:
    """The rows as the model would have had them."""
    present = [name for name in names if name in table.names]
    if is_pandas(data):
        return data.iloc[:, [list(table.names).index(name) for name in present]]
    if not table.named:
        return data
    frame = pl.DataFrame([table.series(name) for name in present])
    # Missing text comes from Polars as None, which only a model fitted on Polars expects.
    expects_none = any(each is None for feature in features for each in feature.categories)
    if expects_none or find_spec("pandas") is None:
        return frame
    converted = frame.to_pandas()
    return converted.where(converted.notna(), np.nan)
