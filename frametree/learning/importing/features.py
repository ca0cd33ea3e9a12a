"""Tracing each input of a scikit-learn tree back through its pipeline, to one raw column."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from typing import Any, Final

from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    MinMaxScaler,
    OneHotEncoder,
    OrdinalEncoder,
    StandardScaler,
)

from frametree.errors import ParameterError

UNSEEN: Final = object()  # Stands for any category that an encoder does not know.
REFUSED: Final = math.inf  # The code of a value for which scikit-learn raises an error.


class Reading(Enum):
    """What a feature says about its column."""

    SIZE = "size"
    CATEGORY = "category"
    PRESENCE = "presence"


@dataclass(frozen=True)
class Feature:
    """One column on its way through a pipeline."""

    column: str
    steps: tuple[Callable[[Any], Any], ...] = ()
    reading: Reading = Reading.SIZE
    # Of a size: the feature is slope * value + offset, rounding and imputing aside.
    slope: float = 1.0
    offset: float = 0.0
    categories: tuple[Any, ...] = ()  # Those that its encoder knows.
    fills: tuple[Any, ...] = ()  # What imputers put in.
    stand_ins: tuple[Any, ...] = ()  # Real values, such as -1, that an imputer takes as missing.

    def of(self, value: Any) -> Any:
        for step in self.steps:
            value = step(value)
        return value

    def of_missing(self) -> Any:
        # To scikit-learn None is a category like any other. It is how Polars hands over a null.
        is_none = any(category is None for category in self.categories)
        return self.of(None if is_none else math.nan)

    def then(self, step: Callable[[Any], Any], **changes: Any) -> "Feature":
        return replace(self, steps=(*self.steps, step), **changes)


def is_missing(value: Any) -> bool:
    return value is None or _is_nan(value)


def _is_nan(value: Any) -> bool:
    return type(value).__name__ == "NAType" or value != value


def traced(step: Any, features: Sequence[Feature], name: str = "") -> list[Feature]:
    """The features that leave a fitted step, in its order."""
    if step is None or step == "passthrough":
        return list(features)
    if step == "drop":
        return []
    # By exact type, since a subclass may do anything.
    if type(step) is FunctionTransformer and step.func is None:
        return list(features)
    if type(step) not in _TRACERS:
        raise ParameterError(
            f"The step {name!r} is a {type(step).__name__}, which cannot be written as rules on "
            "the raw columns. Only OneHotEncoder, OrdinalEncoder, SimpleImputer, StandardScaler, "
            "MinMaxScaler and 'passthrough' can, alone or in a Pipeline or ColumnTransformer. "
            "Pass the tree alone, with the transformed rows as data."
        )
    return _TRACERS[type(step)](step, features)


def _through_pipeline(pipeline: Pipeline, features: Sequence[Feature]) -> list[Feature]:
    for name, step in pipeline.steps:
        features = traced(step, features, name)
    return list(features)


def _through_columns(transformer: ColumnTransformer, features: Sequence[Feature]) -> list[Feature]:
    weights = transformer.transformer_weights or {}
    traced_features = []
    for name, step, _ in transformer.transformers_:
        # Only here are names, masks, slices and selectors all resolved to positions.
        if positions := transformer._transformer_to_input_indices[name]:
            own = traced(step, [features[position] for position in positions], name)
            traced_features += [_scaled(each, times=weights.get(name, 1.0)) for each in own]
    return traced_features


def _scaled(
    feature: Feature, minus: float = 0.0, over: float = 1.0, times: float = 1.0, plus: float = 0.0
) -> Feature:
    """In scikit-learn's own order of operations, so that it rounds alike."""
    return feature.then(
        lambda value: math.nan if is_missing(value) else (value - minus) / over * times + plus,
        slope=feature.slope / over * times,
        offset=(feature.offset - minus) / over * times + plus,
    )


def _standardised(scaler: StandardScaler, features: Sequence[Feature]) -> list[Feature]:
    return [
        _scaled(
            feature,
            minus=float(scaler.mean_[position]) if scaler.with_mean else 0.0,
            over=float(scaler.scale_[position]) if scaler.with_std else 1.0,
        )
        for position, feature in enumerate(features)
    ]


def _min_max_scaled(scaler: MinMaxScaler, features: Sequence[Feature]) -> list[Feature]:
    """`clip` changes no side, as every threshold lies within the range of training."""
    scalings = zip(features, scaler.scale_.tolist(), scaler.min_.tolist(), strict=True)
    return [_scaled(feature, times=times, plus=plus) for feature, times, plus in scalings]


def _imputed(imputer: SimpleImputer, features: Sequence[Feature]) -> list[Feature]:
    marker = imputer.missing_values
    stand_ins = () if is_missing(marker) else (marker,)

    def is_marked(value: Any) -> bool:
        if stand_ins:
            return not is_missing(value) and bool(value == marker)
        return _is_nan(value) if isinstance(marker, float) else is_missing(value)

    def filled(feature: Feature, fill: Any) -> Feature:
        return feature.then(
            lambda value: fill if is_marked(value) else value,
            fills=(*feature.fills, fill),
            stand_ins=(*feature.stand_ins, *stand_ins),
        )

    def indicator(feature: Feature) -> Feature:
        reading = Reading.PRESENCE if feature.reading is Reading.SIZE else feature.reading
        return feature.then(
            lambda value: float(is_marked(value)),
            reading=reading,
            stand_ins=(*feature.stand_ins, *stand_ins),
        )

    # A column that held no value in training has no fill, and is dropped.
    pairs = zip(features, imputer.statistics_.tolist(), strict=True)
    imputed = [filled(feature, fill) for feature, fill in pairs if not _is_nan(fill)]
    if imputer.add_indicator:
        imputed += [indicator(features[position]) for position in imputer.indicator_.features_]
    return imputed


@dataclass(frozen=True)
class _Codes:
    """The number that an encoder gives each category. Infrequent ones share the last."""

    categories: tuple[Any, ...]
    by_category: dict[Any, int]
    infrequent: int | None
    count: int

    @classmethod
    def of(cls, encoder: Any, position: int, with_nan: bool) -> "_Codes":
        categories = tuple(encoder.categories_[position].tolist())
        grouped = getattr(encoder, "infrequent_categories_", None)
        rare = [] if grouped is None or grouped[position] is None else grouped[position].tolist()
        rare_keys = set(map(_key, rare))
        keys = (_key(category) for category in categories if with_nan or not _is_nan(category))
        frequent = [key for key in keys if key not in rare_keys]
        by_category = {key: code for code, key in enumerate(frequent)}
        by_category |= dict.fromkeys(rare_keys, len(frequent))
        infrequent = len(frequent) if rare else None
        return cls(categories, by_category, infrequent, len(set(by_category.values())))

    def encoding(self, feature: Feature, step: Callable[[Any], float]) -> Feature:
        if feature.reading is not Reading.SIZE:
            return feature.then(step)
        if (feature.slope, feature.offset) != (1.0, 0.0):
            raise ParameterError(
                f"Column {feature.column!r} is scaled and then encoded, so its categories cannot "
                "be named. Encode it without scaling it."
            )
        return feature.then(step, reading=Reading.CATEGORY, categories=self.categories)


def _key(category: Any) -> Any:
    """One NaN is not equal to another, but a dict finds the very same one."""
    return math.nan if _is_nan(category) else category


def _one_hot(encoder: OneHotEncoder, features: Sequence[Feature]) -> list[Feature]:
    def flag(feature: Feature, codes: _Codes, code: int) -> Feature:
        as_infrequent = encoder.handle_unknown in ("infrequent_if_exist", "warn")
        unknown = codes.infrequent if as_infrequent else None
        return codes.encoding(
            feature, lambda value: float(codes.by_category.get(_key(value), unknown) == code)
        )

    flags = []
    for position, feature in enumerate(features):
        codes = _Codes.of(encoder, position, with_nan=True)
        dropped = None
        if encoder.drop_idx_ is not None and encoder.drop_idx_[position] is not None:
            dropped = codes.by_category[_key(codes.categories[encoder.drop_idx_[position]])]
        flags += [flag(feature, codes, code) for code in range(codes.count) if code != dropped]
    return flags


def _ordinal(encoder: OrdinalEncoder, features: Sequence[Feature]) -> list[Feature]:
    unknown = encoder.unknown_value if encoder.handle_unknown == "use_encoded_value" else REFUSED

    def numbered(feature: Feature, codes: _Codes) -> Feature:
        numbers: dict[Any, float] = dict(codes.by_category)
        if any(map(_is_nan, codes.categories)):
            numbers[math.nan] = encoder.encoded_missing_value
        return codes.encoding(feature, lambda value: float(numbers.get(_key(value), unknown)))

    return [
        numbered(feature, _Codes.of(encoder, position, with_nan=False))
        for position, feature in enumerate(features)
    ]


_TRACERS: Final[dict[type, Callable[[Any, Sequence[Feature]], list[Feature]]]] = {
    Pipeline: _through_pipeline,
    ColumnTransformer: _through_columns,
    SimpleImputer: _imputed,
    StandardScaler: _standardised,
    MinMaxScaler: _min_max_scaled,
    OneHotEncoder: _one_hot,
    OrdinalEncoder: _ordinal,
}
