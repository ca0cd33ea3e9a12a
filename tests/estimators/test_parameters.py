"""The two estimators take their parameters from one list."""

import inspect

import pytest
from sklearn.base import clone

from frametree import FrameTreeClassifier, FrameTreeRegressor

ESTIMATORS = [FrameTreeClassifier, FrameTreeRegressor]


def test_the_regressor_lacks_only_what_is_about_classes():
    of_classes, of_numbers = (set(kind().get_params()) for kind in ESTIMATORS)
    assert of_numbers <= of_classes
    assert of_classes - of_numbers == {
        "max_purity",
        "pruning_loss",
        "ccp_cost",
        "class_weight",
        "costs",
    }


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_each_parameter_is_a_described_keyword_with_a_default(kind):
    for name, parameter in inspect.signature(kind).parameters.items():
        assert parameter.kind is parameter.KEYWORD_ONLY
        assert parameter.default is not parameter.empty
        assert f"\n    {name}: " in inspect.getdoc(FrameTreeClassifier)


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_estimators_print_compare_and_hash_as_scikit_learns_do(kind):
    estimator = kind(max_depth=2)
    assert repr(clone(estimator)) == f"{kind.__name__}(max_depth=2)"
    assert len({estimator, clone(estimator)}) == 2
