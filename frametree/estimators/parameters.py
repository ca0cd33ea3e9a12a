"""What each parameter may be, and its checked form."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from numbers import Integral
from typing import Any, Final

import numpy as np

from frametree.counting.plan import SORTED, Plan
from frametree.errors import ParameterError, suggestion
from frametree.learning.settings import Settings
from frametree.targets.families import Classes, Poisson, SquaredError
from frametree.tree.roles import Roles

MAX_BINS: Final = 65_535
_SMALLEST_SAMPLE: Final = 10  # Rows. Chance could leave a smaller one empty.
_HUGE: Final = 1e150  # Past this, a price or a prediction could not be squared.


@dataclass(frozen=True, slots=True)
class Allowed:
    accepts: Callable[[Any], bool]
    words: str

    def __or__(self, other: "Allowed") -> "Allowed":
        return Allowed(
            lambda value: self.accepts(value) or other.accepts(value),
            f"{self.words}, or {other.words}",
        )

    def check(self, name: str, value: Any) -> Any:
        """The value, as one of Python's own types if it is one of NumPy's."""
        if not self.accepts(value):
            raise ParameterError(f"{name}={value!r} is not allowed. It must be {self.words}.")
        if isinstance(value, np.floating):
            return float(str(value))  # As it was written: a float32 0.07 is a little above 0.07.
        return value.item() if isinstance(value, np.generic) else value


def _is_number(value: Any) -> bool:
    is_real = isinstance(value, int | float | np.integer | np.floating)
    return is_real and not isinstance(value, bool) and -_HUGE < _copied(value) < _HUGE


def _is_list(value: Any) -> bool:
    # An iterator would be used up by the first fit.
    return isinstance(value, Iterable) and not isinstance(value, str | Mapping | Iterator)


def _is_order(value: Any) -> bool:
    if isinstance(value, str):
        return value == SORTED
    return _is_list(value) and not isinstance(value, set | frozenset)


def whole(least: int, most: float = math.inf) -> Allowed:
    return Allowed(
        lambda value: _is_number(value) and least <= value <= most and isinstance(value, Integral),
        f"a whole number from {least}" + (" up" if most == math.inf else f" to {most:,}"),
    )


def fraction(up_to_one: bool = False) -> Allowed:
    return Allowed(
        lambda value: bool(
            isinstance(value, float | np.floating)
            and (0 < value <= 1 if up_to_one else 0 < value < 1)
        ),
        f"a fraction above 0 and {'up to' if up_to_one else 'below'} 1",
    )


def _number(most: float = math.inf) -> Allowed:
    words = "a number from 0 " + ("up" if most == math.inf else f"to {most}")
    return Allowed(lambda value: _is_number(value) and 0 <= value <= most, words)


def _one_of(*options: str | None) -> Allowed:
    return Allowed(
        lambda value: isinstance(value, str | None) and value in options,
        " or ".join(map(repr, options)),
    )


def _mapping(key: Callable[[Any], bool], item: Callable[[Any], bool], example: str) -> Allowed:
    return Allowed(
        lambda value: (
            isinstance(value, Mapping) and all(key(k) and item(v) for k, v in value.items())
        ),
        f"a dict such as {example}",
    )


def _is_direction(value: Any) -> bool:
    return _is_number(value) and value in (-1, 0, 1)


def _is_column(value: Any) -> bool:
    return isinstance(value, str | Integral | np.bool_)


FINITE: Final = Allowed(_is_number, "a finite number")
_NONE: Final = _one_of(None)
_ALLOWED: Final = {
    "max_depth": whole(1) | _NONE,
    "min_samples_leaf": whole(1) | fraction() | _one_of("auto"),
    "min_samples_split": whole(2) | fraction(up_to_one=True),
    "min_weight_fraction_leaf": _number(0.5),
    "min_impurity_decrease": _number() | _one_of("auto"),
    "min_gain": _number(),
    "max_purity": fraction(up_to_one=True)
    | Allowed(lambda v: _is_number(v) and v == 1, "1 for off"),
    "max_leaf_nodes": whole(2) | _NONE,
    "significance": fraction() | _NONE,
    "max_features": whole(1) | fraction(up_to_one=True) | _one_of("sqrt", "log2", None),
    "random_state": whole(0)
    | Allowed(lambda value: isinstance(value, np.random.RandomState), "a RandomState")
    | _NONE,
    "max_bins": whole(2, MAX_BINS) | _NONE,
    "max_samples": whole(_SMALLEST_SAMPLE) | _NONE,
    "cuts": _mapping(_is_column, _is_list, "{'age': [18, 25, 65]}") | _NONE,
    "categorical_features": Allowed(
        lambda value: isinstance(value, str) or (_is_list(value) and all(map(_is_column, value))),
        "a list of columns",
    )
    | _NONE,
    "ordered": _mapping(_is_column, _is_order, "{'grade': ['A', 'B', 'C']} or {'grade': 'sorted'}")
    | _NONE,
    "pruning": _one_of("validation", "reduced_error", None),
    "pruning_loss": _one_of("brier", "error"),
    "validation_fraction": fraction(),
    "ccp_alpha": _number() | _one_of("cv"),
    "ccp_cost": _one_of("impurity", "error"),
    "class_weight": _mapping(lambda _: True, _number().accepts, "{'bad': 5}, with no negative")
    | _one_of("balanced", None),
    "costs": _mapping(
        lambda key: isinstance(key, tuple) and len(key) == 2,
        _number().accepts,
        "{('bad', 'good'): 5}, the price of calling a bad row good, with no negative",
    )
    | _NONE,
    "monotonic_cst": _mapping(_is_column, _is_direction, "{'income': -1}, with -1, 0 or 1")
    | Allowed(lambda v: _is_list(v) and all(map(_is_direction, v)), "one of those for each column")
    | _NONE,
    "lookahead": Allowed(lambda value: isinstance(value, bool | np.bool_), "True or False"),
    "search": _one_of("greedy", "beam"),
}
_CRITERIA: Final = {
    False: _one_of("gini", "entropy", "log_loss"),
    True: _one_of("squared_error", "poisson"),
}
_FAMILIES: Final = {"squared_error": SquaredError(), "poisson": Poisson()}
_SETTINGS: Final = frozenset(field.name for field in fields(Settings))


def checked(given: Mapping[str, Any], numeric: bool) -> dict[str, Any]:
    """A copy of the parameters in plain types, with the seed drawn if it was left to chance."""
    allowed = {**_ALLOWED, "criterion": _CRITERIA[numeric]}
    plain = {name: _copied(allowed[name].check(name, value)) for name, value in given.items()}
    if not isinstance(seed := plain["random_state"], int):
        plain["random_state"] = int((seed or np.random).randint(2**31 - 1))
    return plain


def _copied(value: Any) -> Any:
    if value is None or type(value) in (int, float, str):
        return value
    if isinstance(value, np.generic):
        return str(value) if isinstance(value, np.datetime64) else value.item()
    if isinstance(value, Mapping):
        return {_copied(key): _copied(item) for key, item in value.items()}
    if isinstance(value, tuple):
        return tuple(map(_copied, value))
    return list(map(_copied, value)) if _is_list(value) else value


def settings_of(parameters: Mapping[str, Any], features: Sequence[str]) -> Settings:
    directions = parameters["monotonic_cst"] or {}
    if not isinstance(directions, Mapping):
        if len(directions) != len(features):
            raise ParameterError(
                f"monotonic_cst has {len(directions)} values for {len(features)} columns. "
                "Give one for each, or a dict by column name."
            )
        directions = dict(zip(features, directions, strict=True))
    directions = _by_name("monotonic_cst", directions, features)
    own = {name: value for name, value in parameters.items() if name in _SETTINGS}
    own["monotonic_cst"] = {name: int(direction) for name, direction in directions.items()}
    return Settings(**own, exact=parameters["max_bins"] is None)


def plan_of(
    parameters: Mapping[str, Any],
    features: Sequence[str],
    roles: Roles,
    features_are_chosen: bool = False,
) -> Plan:
    listed = parameters["categorical_features"] or []
    if isinstance(listed, str):
        listed = [listed]
    if len(listed) == len(features) and all(isinstance(each, bool) for each in listed):
        listed = [name for name, is_listed in zip(features, listed, strict=True) if is_listed]
    criterion = parameters["criterion"]
    if roles.exposure is not None and criterion != "poisson":
        raise ParameterError(
            "exposure= is for a target that counts events. Use "
            "FrameTreeRegressor(criterion='poisson'), or pass the column as sample_weight=."
        )
    is_gated = parameters["significance"] is not None
    directions = settings_of(parameters, features).monotonic_cst
    constrained = frozenset(name for name, direction in directions.items() if direction)
    return Plan(
        features=tuple(features),
        roles=roles,
        family=_FAMILIES.get(criterion, Classes(())),
        max_bins=parameters["max_bins"],
        gated=is_gated,
        cuts=_by_name("cuts", parameters["cuts"] or {}, features),
        categorical=frozenset(_by_name("categorical_features", dict.fromkeys(listed), features)),
        ordered=_by_name("ordered", parameters["ordered"] or {}, features),
        insisted_on=frozenset(features) if features_are_chosen else constrained,
        # A constraint must hold of the true means, so then the splits have to see them.
        tames_wild_values=is_gated and criterion == "squared_error" and not constrained,
    )


def _by_name(parameter: str, given: Mapping[Any, Any], features: Sequence[str]) -> dict[str, Any]:
    """Columns may be given by name or by position."""
    named = {}
    for column, value in given.items():
        by_position = type(column) is int and 0 <= column < len(features)
        if not by_position and column not in features:
            raise ParameterError(
                f"{parameter}= has {column!r}, which is not one of the columns to learn from. "
                f"{suggestion(column, features)}"
            )
        named[features[column] if by_position else column] = value
    return named
