"""The tree that predicts a class."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin

from frametree.estimators.base import FrameTree
from frametree.estimators.predicting import Predicting


class FrameTreeClassifier(ClassifierMixin, FrameTree):
    """A small decision tree that predicts a class, and exports as SQL and as rules.

    Args:
        criterion: "gini" or "entropy".
        max_depth: The most splits on the way to a rule. None: no limit.
        min_samples_leaf: A count, or a fraction of the rows, rounded up. "auto" is 1%, or half
            the rarest class if that is less.
        min_samples_split: The fewest rows in a node that may be split: a count or a fraction.
        min_weight_fraction_leaf: The least share of the total weight in a rule.
        min_impurity_decrease: The least gain times the node's share of the data. "auto" is 0.2%
            of the root's impurity (0.05% in regression), and less if a class is rarer than 0.4%.
        min_gain: The least gain within a node, whatever its size.
        max_purity: Stop once one class holds this share of a node.
        max_leaf_nodes: The most rules. The best splits are then taken first.
        significance: The greatest chance of splitting a node that holds only noise. None: off.
        max_features: Columns tried at each node: a count, a fraction, "sqrt" or "log2".
        random_state: Seeds those draws, the validation rows and the folds.
        max_bins: The most bins counted for each column. None: exact CART.
        cuts: The only thresholds allowed for some columns, as in `{"age": [18, 25, 65]}`.
        categorical_features: Numeric columns to split as categories.
        ordered: The order of some columns' categories, as in `{"grade": ["A", "B", "C"]}`.
        pruning: "validation" keeps a split only if held-out loss falls. "reduced_error" grows
            the tree and then cuts it back from the bottom.
        pruning_loss: What pruning and cross-validation judge by: "brier" or "error".
        validation_fraction: The share of each class that `pruning` holds out.
        ccp_alpha: The price of a rule in cost-complexity pruning, or "cv" to cross-validate it.
        ccp_cost: What that price is set against: "impurity" or "error".
        class_weight: A weight by class, or "balanced". Reported rates stay the observed ones.
        costs: `{("bad", "good"): 5}` prices calling a bad row good. Other mistakes cost 1.
        monotonic_cst: `{"income": -1}`: the rate of `classes_[1]` may only fall as income rises.
        lookahead: Before a node stops, try two splits together.

    After a fit, `min_samples_leaf_` and `min_samples_split_` give those limits in rows, and
    `min_impurity_decrease_` and `ccp_alpha_` give what "auto" and "cv" came to.

    >>> tree = FrameTreeClassifier(max_leaf_nodes=4).fit(loans, "Status")
    >>> tree.get_n_leaves(), tree.classes_.tolist()
    (4, ['bad', 'good'])
    """

    _numeric = False
    score = Predicting.score

    def __init__(
        self,
        *,
        criterion: str = "gini",
        max_depth: int | None = 6,
        min_samples_leaf: int | float | str = "auto",
        min_samples_split: int | float = 2,
        min_weight_fraction_leaf: float = 0.0,
        min_impurity_decrease: float | str = "auto",
        min_gain: float = 0.0,
        max_purity: float = 1.0,
        max_leaf_nodes: int | None = None,
        significance: float | None = 0.05,
        max_features: int | float | str | None = None,
        random_state: Any = 0,
        max_bins: int | None = 255,
        cuts: Mapping[str, Sequence[Any]] | None = None,
        categorical_features: Sequence[str] | None = None,
        ordered: Mapping[str, Sequence[Any]] | None = None,
        pruning: str | None = None,
        pruning_loss: str = "brier",
        validation_fraction: float = 0.2,
        ccp_alpha: float | str = 0.0,
        ccp_cost: str = "impurity",
        class_weight: Mapping[Any, float] | str | None = None,
        costs: Mapping[tuple[Any, Any], float] | None = None,
        monotonic_cst: Mapping[str, int] | Sequence[int] | None = None,
        lookahead: bool = False,
    ) -> None:
        self.criterion = criterion
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.min_samples_split = min_samples_split
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.min_impurity_decrease = min_impurity_decrease
        self.min_gain = min_gain
        self.max_purity = max_purity
        self.max_leaf_nodes = max_leaf_nodes
        self.significance = significance
        self.max_features = max_features
        self.random_state = random_state
        self.max_bins = max_bins
        self.cuts = cuts
        self.categorical_features = categorical_features
        self.ordered = ordered
        self.pruning = pruning
        self.pruning_loss = pruning_loss
        self.validation_fraction = validation_fraction
        self.ccp_alpha = ccp_alpha
        self.ccp_cost = ccp_cost
        self.class_weight = class_weight
        self.costs = costs
        self.monotonic_cst = monotonic_cst
        self.lookahead = lookahead

    def predict_proba(self, X: Any) -> np.ndarray:
        """The observed rate of each of `classes_` in each row's rule.

        >>> tree.predict_proba(loans).shape
        (4454, 2)
        """
        return self._by_row(X, self._fitted().means_by_node)
