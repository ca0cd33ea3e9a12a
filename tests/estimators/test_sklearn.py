import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import BaggingClassifier
from sklearn.exceptions import NotFittedError
from sklearn.impute import SimpleImputer
from sklearn.inspection import permutation_importance
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from frametree import FrameTreeClassifier, FrameTreeRegressor
from tests.tables import classes, numbers

pytestmark = pytest.mark.filterwarnings("ignore::frametree.FrameTreeWarning")


def expected_failures(estimator):
    if estimator.significance is None:
        return {}
    return {
        "check_sample_weight_equivalence_on_dense_data": (
            "Weights are relative, so a row of weight 3 is one piece of evidence and three copies "
            "of it are three. Without the significance test, as in cart(), the check passes."
        )
    }


@parametrize_with_checks(
    [
        FrameTreeClassifier(),
        FrameTreeRegressor(),
        FrameTreeClassifier.cart(),
        FrameTreeRegressor.cart(),
    ],
    expected_failed_checks=expected_failures,
)
def test_estimator_checks(estimator, check, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")  # Or the check on array libraries is skipped.
    check(estimator)


@pytest.mark.parametrize("library", ["polars", "pandas"])
def test_model_selection_works_on_frames_with_text(library):
    frame = classes(rows=900)
    X, y = frame.drop("y"), frame["y"]
    if library == "pandas":
        X, y = X.to_pandas(), y.to_pandas()
    search = GridSearchCV(
        FrameTreeClassifier(), {"max_depth": np.array([1, 4])}, scoring="roc_auc", cv=3
    )
    assert search.fit(X, y).best_params_ == {"max_depth": 4}
    assert cross_val_score(FrameTreeClassifier(), X, y, cv=3).mean() > (y == "good").mean()


def test_a_pipeline_passes_its_column_names_on():
    frame = numbers().to_pandas()
    filling = make_column_transformer((SimpleImputer(), ["income"]), remainder="passthrough")
    pipeline = make_pipeline(filling.set_output(transform="pandas"), FrameTreeRegressor())
    X, y = frame.drop(columns="y"), frame["y"]
    assert pipeline.fit(X, y).score(X, y) > 0.6
    assert "simpleimputer__income" in pipeline[-1].to_sql("duckdb")


def test_ensembles_and_inspection_can_use_it():
    frame = classes(rows=900).to_pandas()
    X, y = frame[["age", "income", "noise"]], frame["y"]
    assert BaggingClassifier(FrameTreeClassifier(), 3, random_state=0).fit(X, y).score(X, y) > 0.7
    found = permutation_importance(
        FrameTreeClassifier().fit(X, y), X, y, n_repeats=2, random_state=0
    )
    assert found.importances_mean.argmin() == 2


def test_a_pickle_keeps_the_tree_and_a_clone_keeps_only_the_parameters():
    tree = FrameTreeClassifier(costs={("bad", "good"): 3}).fit(classes(), "y")
    assert str(pickle.loads(pickle.dumps(tree)).rules()) == str(tree.rules())
    assert clone(tree).get_params() == tree.get_params()
    with pytest.raises(NotFittedError, match="Call fit"):
        clone(tree).to_sql("duckdb")


def test_changing_a_parameter_after_the_fit_leaves_the_model_alone():
    cuts = {"age": [30]}
    tree = FrameTreeClassifier(cuts=cuts).fit(classes(), "y")
    before = str(tree.profile())
    cuts["age"].append(50)
    assert str(tree.set_params(criterion="entropy", max_depth=1).profile()) == before
