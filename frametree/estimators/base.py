"""Everything that the classifier and the regressor share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from frametree.estimators.deciding import Deciding
from frametree.estimators.diagnosing import Diagnosing
from frametree.estimators.editing import Editing
from frametree.estimators.explaining import Explaining
from frametree.estimators.monitoring import Monitoring
from frametree.estimators.predicting import Predicting
from frametree.estimators.reporting import Reporting
from frametree.estimators.saving import Saving
from frametree.estimators.sql_exports import SqlExports


# The dataclass writes only `__init__`. Comparing and printing stay scikit-learn's.
@dataclass(kw_only=True, eq=False, repr=False)
class FrameTree(
    Predicting, Reporting, Monitoring, Deciding, SqlExports, Saving, Editing, Diagnosing, Explaining
):
    """The parameters of both estimators. Each base is one group of methods.

    `FrameTreeClassifier` describes each parameter, and `parameters.py` says what it may be.
    """

    criterion: str
    max_depth: int | None = 6
    min_samples_leaf: int | float | str = "auto"
    min_samples_split: int | float = 2
    min_weight_fraction_leaf: float = 0.0
    min_impurity_decrease: float | str = "auto"
    min_gain: float = 0.0
    max_leaf_nodes: int | None = None
    significance: float | None = 0.05
    max_features: int | float | str | None = None
    random_state: Any = 0
    max_bins: int | None = 255
    max_samples: int | None = None
    cuts: Mapping[str, Sequence[Any]] | None = None
    categorical_features: Sequence[str] | None = None
    ordered: Mapping[str, Sequence[Any]] | None = None
    pruning: str | None = None
    validation_fraction: float = 0.2
    ccp_alpha: float | str = 0.0
    monotonic_cst: Mapping[str, int] | Sequence[int] | None = None
    lookahead: bool = False
    search: str = "greedy"
