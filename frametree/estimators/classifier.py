"""The tree that predicts a class."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin

from frametree.estimators.base import FrameTree
from frametree.estimators.predicting import Predicting


@dataclass(kw_only=True, eq=False, repr=False)
class FrameTreeClassifier(ClassifierMixin, FrameTree):
    """A small decision tree that predicts a class, and exports as SQL and as rules.

    Args:
        criterion: "gini" or "entropy".
        max_depth: The most splits on the way to a rule. None: no limit.
        min_samples_leaf: A count, or a fraction of the rows, rounded up. "auto" is 1%, or half
            the rarest class if that is less.
        min_samples_split: The fewest rows in a node that may be split: a count or a fraction.
        min_weight_fraction_leaf: The least share of the total weight in a rule.
        min_impurity_decrease: The least gain times the node's share of the data. "auto" is 2% of
            what the tree explains, or 0.2% of the root's impurity if that is less.
        min_gain: The least gain within a node, whatever its size.
        max_purity: Stop once one class holds this share of a node.
        max_leaf_nodes: The most rules. The best splits are then taken first.
        significance: The greatest chance of splitting a node that holds only noise. None: off.
        max_features: Columns tried at each node: a count, a fraction, "sqrt" or "log2".
        random_state: Seeds those draws, the validation rows and the folds.
        max_bins: The most bins counted for each column. None: exact CART.
        max_samples: Choose the splits on a seeded sample of this many rows, which keeps enough of
            a rare class. Figures and limits are still those of all the rows. It is the only
            setting with which rows are fetched from a database.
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
        search: "greedy" takes the best next split. "beam" looks for the best whole tree within the
            limits, and takes about ten times as long.

    After a fit, `min_samples_leaf_` and `min_samples_split_` give those limits in rows, and
    `min_impurity_decrease_` and `ccp_alpha_` give what "auto" and "cv" came to.

    >>> tree = FrameTreeClassifier(max_leaf_nodes=4).fit(loans, "Status")
    >>> tree.get_n_leaves(), tree.classes_.tolist()
    (4, ['bad', 'good'])
    """

    criterion: str = "gini"
    max_purity: float = 1.0
    pruning_loss: str = "brier"
    ccp_cost: str = "impurity"
    class_weight: Mapping[Any, float] | str | None = None
    costs: Mapping[tuple[Any, Any], float] | None = None

    _numeric = False
    score = Predicting.score

    def predict_proba(self, X: Any) -> np.ndarray:
        """The observed rate of each of `classes_` in each row's rule.

        Args:
            X: A frame, an array or a `LazyFrame` with the columns that the rules test.

        >>> tree.predict_proba(loans).shape
        (4454, 2)
        """
        return self._by_row(X, self._fitted().means_by_node)
