"""Importing scikit-learn's trees. scikit-learn itself is the oracle, on old rows and on new."""

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.datasets import load_iris
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    MinMaxScaler,
    OneHotEncoder,
    OrdinalEncoder,
    StandardScaler,
)
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeClassifier

import frametree
from frametree import FrameTreeError, from_sklearn

pytestmark = pytest.mark.filterwarnings("ignore:Found unknown categories", "ignore:Every rule")
NUMBERS = ["any", "tenths", "cents", "narrow", "count", "large", "gaps"]


def table(seed, rows=400, new=()):
    rng = np.random.default_rng(seed)

    def with_gaps(values):
        return pd.Series(values).where(rng.random(rows) > 0.12)

    frame = pd.DataFrame(
        {
            "any": rng.normal(size=rows),
            "tenths": with_gaps(rng.normal(1, 2, rows).round(1)),
            "cents": rng.lognormal(11, 1, rows).round(2),
            "narrow": rng.gamma(2, 2, rows).round(1).astype(np.float32),
            "count": rng.integers(-5, 60, rows),
            "large": rng.integers(10**9, 10**9 + 3_000, rows),
            "gaps": with_gaps(rng.integers(0, 5, rows)),
            "flag": rng.random(rows) < 0.4,
            "region": with_gaps(rng.choice(["north", "O'Neil", "south", "", *new], rows)),
            "shop": rng.choice([*"aaaaabbbbccccdef", *new], rows),
            "code": rng.integers(1, 6 + len(new), rows),
        }
    )
    risk = frame["tenths"].fillna(3) / 2 + frame["gaps"].isna() + frame["region"].isna()
    return frame.assign(y=risk + frame["flag"] + (frame["shop"] > "b") + 2 * rng.normal(size=rows))


def random_pipeline(rng):
    def pick(*options):
        return options[rng.integers(len(options))]

    def scaler():
        return pick("passthrough", StandardScaler(), MinMaxScaler((-1, 3), clip=True))

    indicator = pick(False, True)
    imputer = SimpleImputer(strategy=pick("mean", "median", "constant"), add_indicator=indicator)
    numbers = Pipeline(
        list(zip("abc", [scaler(), pick("passthrough", imputer), scaler()], strict=True))
    )
    grouping = pick({}, {"min_frequency": 40}, {"max_categories": 3})

    def encoder():
        unknown = pick("ignore", "infrequent_if_exist")
        drop = pick(None, "first", "if_binary")
        return pick(
            OneHotEncoder(handle_unknown=unknown, drop=drop, sparse_output=False, **grouping),
            OrdinalEncoder(
                handle_unknown="use_encoded_value",
                unknown_value=pick(-1, 99, np.nan),
                encoded_missing_value=pick(-2, np.nan),
                **grouping,
            ),
        )

    filler = SimpleImputer(strategy=pick("most_frequent", "constant"), add_indicator=indicator)
    texts = make_pipeline(pick("passthrough", filler), encoder(), scaler())
    parts = [
        ("numbers", numbers, NUMBERS),
        ("texts", texts, pick(["region", "shop"], make_column_selector("region|shop"))),
        ("codes", encoder(), pick([10], ["code", "flag"])),
    ]
    columns = ColumnTransformer(parts, remainder=pick("drop", "passthrough"))
    limits = {"max_depth": pick(3, 6, None), "random_state": 0}
    weights = pick(None, "balanced", {"high": 4})
    tree = pick(
        DecisionTreeClassifier(class_weight=weights, criterion=pick("gini", "entropy"), **limits),
        ExtraTreeClassifier(**limits),
        DecisionTreeRegressor(min_samples_leaf=pick(1, 0.02), **limits),
    )
    return Pipeline([("columns", columns), ("tree", tree)])


def assert_alike(model, imported, X, leaves=None):
    """The same predictions, and the same groups of rows, in Python and in DuckDB."""
    if leaves is None:
        leaves = model[-1].apply(model[:-1].transform(X))
    rules = imported.apply(X)
    assert len(set(zip(leaves, rules, strict=True))) == len(set(leaves)) == len(set(rules))
    assert imported.predict(X).tolist() == model.predict(X).tolist()
    with duckdb.connect() as connection:
        connection.register("rows", pl.from_pandas(X).to_arrow())
        cases = [imported.to_sql("duckdb", output=output) for output in ("rule", "prediction")]
        found = connection.sql(f"SELECT {', '.join(cases)} FROM rows").fetchall()
    assert found == list(zip(rules.tolist(), model.predict(X).tolist(), strict=True))


@pytest.mark.parametrize("seed", range(40))
def test_random_pipelines_give_the_same_leaves_and_predictions(seed, tmp_path):
    model = random_pipeline(np.random.default_rng(seed))
    training, later = table(seed), table(seed + 1_000, new=["new"])
    if not isinstance(model[-1], DecisionTreeRegressor):
        for frame in (training, later):
            frame["y"] = np.array(["low", "mid", "high"])[np.digitize(frame["y"], [1, 3])]
    model.fit(training.drop(columns="y"), training["y"])
    data = [training, pl.from_pandas(training), later.head(60)][seed % 3]
    from_sklearn(model, data, "y").save(tmp_path / "tree.json")
    imported = frametree.load(tmp_path / "tree.json")
    assert imported.rules().to_frame()["rows"].sum() == len(data)
    for frame in (training, later):
        assert_alike(model, imported, frame.drop(columns="y"))


@pytest.mark.parametrize("seed", range(8))
def test_a_bare_tree_takes_its_missing_values_along(seed):
    training, later = table(seed), table(seed + 1_000)
    later.loc[::7, "any"] = np.nan
    criterion = ["squared_error", "poisson"][seed % 2]
    model = DecisionTreeRegressor(criterion=criterion, random_state=0)
    model.fit(training[NUMBERS], training["y"].abs())
    imported = from_sklearn(model, training[NUMBERS], training["y"].abs())
    for X in (training[NUMBERS], later[NUMBERS]):
        assert_alike(model, imported, X, model.apply(X))


@pytest.mark.parametrize("scaler", ["passthrough", StandardScaler(), MinMaxScaler()])
def test_cuts_are_as_round_as_the_boundary_allows(scaler):
    iris = load_iris(as_frame=True)
    X = iris.data[["petal length (cm)"]].set_axis(["length"], axis=1)
    model = make_pipeline(scaler, DecisionTreeClassifier(max_depth=2)).fit(X, iris.target)
    words = from_sklearn(model, X, iris.target).rules().to_frame()["conditions"]
    assert {text.rstrip("*") for text in words} == {
        "length <= 2.45",
        "2.45 < length <= 4.75",
        "length > 4.75",
    }


def test_a_cut_stops_short_of_a_value_that_goes_right():
    X = pd.DataFrame({"x": [1.2, 1.4] * 20})
    outcomes = set()
    for shift in np.arange(30) / 10:
        shifted = (X + shift).round(1)
        model = DecisionTreeClassifier().fit(shifted, [0, 1] * 20)
        between = pd.DataFrame({"x": [round(1.3 + shift, 1)]})
        imported = from_sklearn(model, shifted, [0, 1] * 20)
        assert imported.predict(between).tolist() == model.predict(between).tolist()
        outcomes.add(round(between["x"][0] - imported._tree().nodes[0].split.cut, 9))
    assert outcomes == {0, 0.001}


def test_a_search_an_array_and_class_weights():
    X, y = load_iris(return_X_y=True)
    search = GridSearchCV(DecisionTreeClassifier(class_weight={2: 9}), {"max_depth": [2, 3]})
    imported = from_sklearn(search.fit(X, y), X, y)
    assert imported.predict(X).tolist() == search.predict(X).tolist()
    assert imported.class_weight == {2: 9}
    assert imported.refit((X, y)).predict(X).tolist() == search.predict(X).tolist()
    assert "Kept" not in str(imported.rules())


@pytest.mark.filterwarnings("error")
def test_names_come_from_whichever_side_has_them():
    frame = table(0)[["tenths", "count", "y"]]
    X = frame.drop(columns="y")
    for fitted_on, data, target in [(X, X.to_numpy(), frame["y"]), (X.to_numpy(), frame, "y")]:
        model = DecisionTreeRegressor(max_depth=3).fit(fitted_on, frame["y"])
        imported = from_sklearn(model, data, target)
        assert imported.feature_names_in_.tolist() == ["tenths", "count"]
        assert imported.predict(X.to_numpy()).tolist() == model.predict(fitted_on).tolist()


def test_a_sparse_pipeline_fitted_on_polars():
    frame = pl.from_pandas(table(0))
    X = frame.select("region", "shop")
    model = make_pipeline(OneHotEncoder(), DecisionTreeRegressor()).fit(X, frame["y"])
    assert from_sklearn(model, frame, "y").predict(X).tolist() == model.predict(X).tolist()


def test_an_imported_tree_is_edited_without_losing_its_predictions():
    training, later = table(0), table(1, rows=80)
    model = DecisionTreeRegressor(max_depth=5).fit(training[NUMBERS], training["y"])
    imported = from_sklearn(model, later, "y")
    edited = imported.edit(later).finish()
    assert edited.predict(training).tolist() == model.predict(training[NUMBERS]).tolist()
    assert imported.refit(later).score(later, "y") > imported.score(later, "y")


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (RandomForestClassifier(2), "RandomForestClassifier"),
        (make_pipeline(StandardScaler(), RandomForestClassifier(2)), "RandomForestClassifier"),
        (make_pipeline(PCA(1), DecisionTreeClassifier()), "'pca' is a PCA"),
        (
            make_pipeline(
                ColumnTransformer([("size", FunctionTransformer(np.abs), [0])]),
                DecisionTreeClassifier(),
            ),
            "'size' is a FunctionTransformer",
        ),
        (
            make_pipeline(SimpleImputer(missing_values=-5), DecisionTreeClassifier()),
            "SimpleImputer takes -5 in column 'count'",
        ),
    ],
)
def test_any_other_step_or_model_is_named(model, message):
    frame = table(0).assign(y=lambda rows: rows["y"] > 2)
    model.fit(frame[["count"]], frame["y"])
    with pytest.raises(FrameTreeError, match=message):
        from_sklearn(model, frame, "y")


def test_rows_that_would_reach_another_leaf_stop_the_import():
    # scikit-learn tells None from NaN, and a rule has only one kind of missing value.
    X = pd.DataFrame({"kind": pd.Series([None, np.nan, "a"] * 20, dtype=object)})
    y = [0, 1, 0] * 20
    model = make_pipeline(OneHotEncoder(), DecisionTreeClassifier()).fit(X, y)
    with pytest.raises(FrameTreeError, match=r"20 of 60 rows.* another leaf"):
        from_sklearn(model, X, y)


def test_a_column_that_the_data_lacks_is_named():
    frame = table(0)
    model = DecisionTreeRegressor(max_depth=2).fit(frame[NUMBERS], frame["y"])
    with pytest.raises(FrameTreeError, match="no column 'tenths'"):
        from_sklearn(model, frame.drop(columns="tenths"), "y")


def test_monotonic_constraints_and_the_poisson_criterion_carry_over():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(500, 3)), columns=["up", "down", "free"])
    y = rng.poisson(np.exp(X["up"] - X["down"]))
    tree = DecisionTreeRegressor(criterion="poisson", max_depth=3, monotonic_cst=[1, -1, 0])
    model = make_pipeline(StandardScaler(), tree).fit(X, y)
    imported = from_sklearn(model, X, y)
    assert (imported.monotonic_cst, imported.criterion) == ({"up": 1, "down": -1}, "poisson")
    assert imported.predict(X) == pytest.approx(model.predict(X))


def test_a_constraint_on_an_encoded_column_is_said_not_to_carry_over():
    X = pd.DataFrame({"plan": ["a", "b"] * 50})
    tree = DecisionTreeClassifier(monotonic_cst=[1])
    model = make_pipeline(OrdinalEncoder(), tree).fit(X, X["plan"] == "b")
    with pytest.warns(frametree.FrameTreeWarning, match="constraint on 'plan'"):
        assert from_sklearn(model, X, (X["plan"] == "b").to_numpy()).monotonic_cst is None
