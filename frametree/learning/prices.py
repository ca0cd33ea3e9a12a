"""Class weights and costs, as one price for each kind of mistake."""

from collections.abc import Mapping

import numpy as np

from frametree.errors import ParameterError, suggestion
from frametree.learning.settings import Settings
from frametree.targets.families import Prices
from frametree.targets.summary import Summary
from frametree.tree.target import Target


def prices_of(target: Target, overall: Summary, settings: Settings) -> Prices:
    """The price of each call for each actual class. Empty if every mistake costs the same."""
    if not settings.class_weight and not settings.costs:
        return ()
    count = len(target.classes)
    prices = 1 - np.eye(count)
    weights = np.ones(count)
    for (actual, called), price in (settings.costs or {}).items():
        prices[_index(target, actual, "costs"), _index(target, called, "costs")] = price
    if isinstance(settings.class_weight, Mapping):
        for label, weight in settings.class_weight.items():
            weights[_index(target, label, "class_weight")] = weight
    elif settings.class_weight:
        # A fold may lack a rare class.
        weights = np.array([1 / (count * rate) if rate else 1.0 for rate in overall.means])
    prices *= weights[:, None]
    if count > 1 and not prices.any():
        raise ParameterError("With these class weights and costs no mistake matters. Raise one.")
    return tuple(map(tuple, prices.tolist()))


def _index(target: Target, label: object, parameter: str) -> int:
    if label not in target.classes:
        raise ParameterError(
            f"{parameter}= has {label!r}, which is not a class of {target.name!r}. "
            f"{suggestion(label, target.classes)}"
        )
    return target.index(label)
