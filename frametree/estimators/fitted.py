"""What a fitted estimator holds."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from frametree.counting.measuring import measure
from frametree.estimators.inputs import Labelled, later_rows
from frametree.learning.criteria import importances
from frametree.tree.measurement import Measurement
from frametree.tree.model import Tree
from frametree.tree.policy.undecided import following_predictions
from frametree.tree.privacy import tested_by_value, without_untested_values


@dataclass(frozen=True)
class Model:
    """A tree, and how it was fitted. Setting a parameter afterwards does not change it."""

    tree: Tree
    parameters: Mapping[str, Any]
    resolved: Mapping[str, int | float]  # What "auto", "cv" and each fraction came to.
    named: bool  # Whether the training columns had names of their own.

    @cached_property
    def classes(self) -> np.ndarray:
        classes = self.tree.target.classes
        first, last = classes[0], classes[-1]
        if isinstance(first, int) and isinstance(last, int) and last >= 2**63:
            # NumPy would make floats of these.
            return np.array(classes, np.uint64 if first >= 0 and last < 2**64 else object)
        return np.array(classes, object if isinstance(first, str) else None)

    @cached_property
    def rule_by_node(self) -> np.ndarray:
        return np.array([node.rule for node in self.tree.nodes])

    @cached_property
    def means_by_node(self) -> np.ndarray:
        return np.array([node.summary.means for node in self.tree.nodes])

    @cached_property
    def prediction_by_node(self) -> np.ndarray:
        tree = self.tree
        predictions = np.zeros(
            len(tree.nodes), self.classes.dtype if tree.target.classes else float
        )
        for index in tree.leaves.values():
            predictions[index] = tree.prediction(index)
        return predictions

    def for_saving(self) -> "Model":
        """Without any value of a column that no rule tests, as a file may go anywhere."""
        ordered = self.of_tested_columns(self.parameters["ordered"])
        parameters = {**self.parameters, "ordered": ordered}
        return replace(self, tree=without_untested_values(self.tree), parameters=parameters)

    def of_tested_columns(self, by_column: Any) -> Any:
        """A parameter that lists values by column, without the lists of untested columns."""
        if not isinstance(by_column, Mapping):
            return by_column
        names = list(self.tree.column_named)
        tested = tested_by_value(self.tree)
        positions = {position for position, name in enumerate(names) if name in tested}
        return {
            column: values
            for column, values in by_column.items()
            if column in tested or column in positions or isinstance(values, str)
        } or None


class FittedTree(BaseEstimator):
    _numeric: ClassVar[bool]
    _model: Model

    def _adopt(self, model: Model) -> Self:
        self._model = model
        self.n_features_in_ = len(model.tree.columns)
        self.__dict__.pop("feature_names_in_", None)
        if model.named:
            self.feature_names_in_ = np.array(list(model.tree.column_named), object)
        if model.tree.target.classes:
            self.classes_ = model.classes
        for name, value in model.resolved.items():
            setattr(self, f"{name}_", value)
        return self

    def _with_tree(self, tree: Tree) -> Self:
        """A new estimator, fitted as this one was, that holds another tree."""
        twin = type(self)(**copy.deepcopy(self.get_params()))
        return twin._adopt(replace(self._fitted(), tree=following_predictions(tree)))

    def _fitted(self) -> Model:
        if "_model" not in vars(self):
            raise NotFittedError(
                f"This {type(self).__name__} is not fitted yet. Call fit(data, 'target') first."
            )
        return self._model

    def _tree(self) -> Tree:
        return self._fitted().tree

    def _later_rows(self, data: Any, need_target: bool, for_figures: bool = True) -> Labelled:
        model = self._fitted()
        return later_rows(
            data, model.tree, model.named, type(self).__name__, need_target, for_figures
        )

    def _measure(self, data: Any, need_target: bool) -> Measurement:
        rows = self._later_rows(data, need_target)
        return measure(rows.source, self._tree(), rows.roles)

    def _settings(self) -> dict[str, str]:
        """The main parameters and any that were changed, in words for a reader."""
        model = self._fitted()
        defaults = type(self)().get_params()
        main = (
            "criterion",
            "max_depth",
            "min_samples_leaf",
            "min_impurity_decrease",
            "significance",
        )
        shown = {}
        for name in dict.fromkeys([*main, *defaults]):
            value = model.parameters[name]
            if name in ("ordered", "cuts"):
                value = model.of_tested_columns(value)
            came_to = model.resolved.get(name)
            if name in main or value != defaults[name]:
                shown[name] = str(value)
                if came_to is not None and came_to != value:
                    is_rows = isinstance(came_to, int)
                    shown[name] += f" ({came_to:,} rows)" if is_rows else f" ({came_to:.3g})"
        return shown

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each column's share of the impurity that the tree removes."""
        return importances(self._tree(), self._fitted().parameters["criterion"])

    def get_depth(self) -> int:
        """The most splits between the root and a rule.

        >>> tree.get_depth() <= 6
        True
        """
        return max(self._tree().depths)

    def get_n_leaves(self) -> int:
        """The number of rules.

        >>> tree.get_n_leaves() == len(tree.rules())
        True
        """
        return len(self._tree().leaves)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags
