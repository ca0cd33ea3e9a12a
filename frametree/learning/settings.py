"""How a tree is to be learned, after the estimator has checked its parameters."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from frametree.tree.model import MAX_DEPTH


@dataclass(frozen=True)
class Settings:
    """The fields mean what the estimators' parameters do. The defaults set no limit."""

    criterion: str = "gini"
    max_depth: int | None = None
    min_samples_leaf: int | float | str = 1
    min_samples_split: int | float = 2
    min_weight_fraction_leaf: float = 0.0
    min_impurity_decrease: float | str = 0.0
    min_gain: float = 0.0
    max_purity: float = 1.0
    max_leaf_nodes: int | None = None
    significance: float | None = None
    max_features: int | float | str | None = None
    random_state: int = 0
    exact: bool = False
    pruning: str | None = None
    pruning_loss: str = "brier"
    validation_fraction: float = 0.2
    ccp_alpha: float | str = 0.0
    ccp_cost: str = "impurity"
    class_weight: Mapping[object, float] | str | None = None
    costs: Mapping[tuple[object, object], float] | None = None
    monotonic_cst: Mapping[str, int] = field(default_factory=dict)
    lookahead: bool = False
    search: str = "greedy"

    @property
    def looks_ahead(self) -> bool:
        """Whether a split may be made for the sake of those below it."""
        return self.lookahead or self.search == "beam"

    @property
    def deepest(self) -> int:
        """The most levels of splits that these settings allow."""
        most_splits = MAX_DEPTH if self.max_leaf_nodes is None else self.max_leaf_nodes - 1
        return min(self.max_depth or MAX_DEPTH, most_splits, MAX_DEPTH)
