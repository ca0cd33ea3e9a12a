"""The tree that predicts a number."""

from dataclasses import dataclass

from sklearn.base import RegressorMixin

from frametree.estimators.base import FrameTree
from frametree.estimators.predicting import Predicting


@dataclass(kw_only=True, eq=False, repr=False)
class FrameTreeRegressor(RegressorMixin, FrameTree):
    """A small decision tree that predicts a number: the mean of each rule.

    The parameters are those of `FrameTreeClassifier`, less those that are about classes. Impurity
    is variance, and pruning judges by squared error. With `criterion="poisson"` the target is a
    count, impurity is Poisson deviance, and a rule predicts its rate for one unit of the
    `exposure` that `fit` was given.

    >>> prices = FrameTreeRegressor(max_leaf_nodes=3).fit(loans, "Price")
    >>> prices.rules().to_frame().select("rule", "rows", "mean", "std").height
    3
    """

    criterion: str = "squared_error"

    _numeric = True
    score = Predicting.score
