"""Small decision trees from data frames, as exact SQL and rule tables for reviewers."""

from frametree.counting.opening import SqlTable
from frametree.errors import (
    ColumnError,
    ColumnTypeError,
    FrameTreeError,
    FrameTreeWarning,
    ModelFileError,
    ParameterError,
    ReviewError,
    SourceError,
)
from frametree.estimators.classifier import FrameTreeClassifier
from frametree.estimators.draft import Draft
from frametree.estimators.importing import from_sklearn
from frametree.estimators.regressor import FrameTreeRegressor
from frametree.estimators.saving import load_as
from frametree.files import FilePath
from frametree.reports.diagnostics.explanation import Explanation
from frametree.reports.diagnostics.profile import Profile
from frametree.reports.diagnostics.trials import Curve
from frametree.reports.formats.display import Report
from frametree.reports.monitoring.changes import Changes
from frametree.reports.monitoring.comparison import Comparison
from frametree.reports.monitoring.drift import Drift
from frametree.reports.rules.gains import Gains
from frametree.reports.rules.policy import Policy
from frametree.reports.rules.rule_table import RuleTable
from frametree.sql.verifying.verification import Verification

__all__ = [
    "Changes",
    "ColumnError",
    "ColumnTypeError",
    "Comparison",
    "Curve",
    "Draft",
    "Drift",
    "Explanation",
    "FrameTreeClassifier",
    "FrameTreeError",
    "FrameTreeRegressor",
    "FrameTreeWarning",
    "Gains",
    "ModelFileError",
    "ParameterError",
    "Policy",
    "Profile",
    "Report",
    "ReviewError",
    "RuleTable",
    "SourceError",
    "SqlTable",
    "Verification",
    "from_sklearn",
    "load",
]


def load(path: FilePath) -> FrameTreeClassifier | FrameTreeRegressor:
    """Open a model that `save` wrote. No code in the file is run.

    >>> tree.save("tree.json")
    >>> load("tree.json").get_n_leaves() == tree.get_n_leaves()
    True
    """
    return load_as(path, FrameTreeClassifier, FrameTreeRegressor)
