"""The tree that predicts a number."""

from collections.abc import Mapping, Sequence
from typing import Any

from sklearn.base import RegressorMixin

from frametree.estimators.base import FrameTree
from frametree.estimators.predicting import Predicting


class FrameTreeRegressor(RegressorMixin, FrameTree):
    """A small decision tree that predicts a number: the mean of each rule.

    The parameters are those of `FrameTreeClassifier`, less those that are about classes. Impurity
    is variance, and pruning judges by squared error.

    >>> prices = FrameTreeRegressor(max_leaf_nodes=3).fit(loans, "Price")
    >>> prices.rules().to_frame().select("rule", "rows", "mean", "std").height
    3
    """

    _numeric = True
    score = Predicting.score

    def __init__(
        self,
        *,
        criterion: str = "squared_error",
        max_depth: int | None = 6,
        min_samples_leaf: int | float | str = "auto",
        min_samples_split: int | float = 2,
        min_weight_fraction_leaf: float = 0.0,
        min_impurity_decrease: float | str = "auto",
        min_gain: float = 0.0,
        max_leaf_nodes: int | None = None,
        significance: float | None = 0.05,
        max_features: int | float | str | None = None,
        random_state: Any = 0,
        max_bins: int | None = 255,
        cuts: Mapping[str, Sequence[Any]] | None = None,
        categorical_features: Sequence[str] | None = None,
        ordered: Mapping[str, Sequence[Any]] | None = None,
        pruning: str | None = None,
        validation_fraction: float = 0.2,
        ccp_alpha: float | str = 0.0,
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
        self.max_leaf_nodes = max_leaf_nodes
        self.significance = significance
        self.max_features = max_features
        self.random_state = random_state
        self.max_bins = max_bins
        self.cuts = cuts
        self.categorical_features = categorical_features
        self.ordered = ordered
        self.pruning = pruning
        self.validation_fraction = validation_fraction
        self.ccp_alpha = ccp_alpha
        self.monotonic_cst = monotonic_cst
        self.lookahead = lookahead
