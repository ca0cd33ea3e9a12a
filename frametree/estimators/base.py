"""Everything that the classifier and the regressor share."""

from frametree.estimators.diagnosing import Diagnosing
from frametree.estimators.draft import Editing
from frametree.estimators.explaining import Explaining
from frametree.estimators.predicting import Predicting
from frametree.estimators.reporting import Reporting
from frametree.estimators.saving import Saving
from frametree.estimators.sql_exports import SqlExports


class FrameTree(Predicting, Reporting, SqlExports, Saving, Editing, Diagnosing, Explaining):
    """Each base is one group of methods."""
