"""Small decision trees from data frames, as exact SQL and rule tables for reviewers."""

from frametree.counting.opening import SqlTable
from frametree.errors import FrameTreeError, FrameTreeWarning
from frametree.estimators.classifier import FrameTreeClassifier
from frametree.estimators.regressor import FrameTreeRegressor
from frametree.estimators.saving import load_as
from frametree.files import FilePath
from frametree.reports.rules.rule_table import RuleTable

__all__ = [
    "FrameTreeClassifier",
    "FrameTreeError",
    "FrameTreeRegressor",
    "FrameTreeWarning",
    "RuleTable",
    "SqlTable",
    "load",
]


def load(path: FilePath) -> FrameTreeClassifier | FrameTreeRegressor:
    """Open a model that `save` wrote. No code in the file is run.

    >>> tree.save("tree.json")
    >>> load("tree.json").get_n_leaves() == tree.get_n_leaves()
    True
    """
    return load_as(path, FrameTreeClassifier, FrameTreeRegressor)
