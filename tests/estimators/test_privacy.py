"""No value of a column that no rule tests leaves in any file."""

import copy
import pickle
import zipfile

import duckdb
import joblib
import numpy as np
import polars as pl
import pytest

import frametree
from frametree import FrameTreeClassifier, FrameTreeRegressor

NAMES = [f"MARKER name {number}" for number in range(12)]


def table():
    rng = np.random.default_rng(0)
    x = rng.normal(size=3_000)
    return pl.DataFrame(
        {
            "x": x,
            "email": [f"MARKER{number}@example.com" for number in rng.integers(0, 200, 3_000)],
            "name": rng.choice(NAMES, 3_000),
            "branch": rng.choice([987650001, 987650002, 987650003], 3_000),
            "account": rng.choice([987650011, 987650012], 3_000),
            "y": (rng.random(3_000) < np.where(x > 0, 0.8, 0.2)).astype(int),
        }
    )


def fitted(kind=FrameTreeClassifier, **parameters):
    options = {"ordered": {"name": NAMES}, "categorical_features": ["branch"]}
    return kind(**options | parameters).fit(table(), "y")


def split_and_undone(undo):
    draft = fitted().edit(table()).split(1, "email").split(2, "name", NAMES[3])
    return undo(draft.split(1, "account"))


def imported():
    from sklearn.compose import make_column_transformer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder
    from sklearn.tree import DecisionTreeClassifier

    frame = table().to_pandas()
    columns = make_column_transformer((OneHotEncoder(), ["email"]), ("passthrough", ["x"]))
    model = make_pipeline(columns, DecisionTreeClassifier(max_depth=1))
    return frametree.from_sklearn(model.fit(frame.drop(columns="y"), frame["y"]), frame, "y")


ESTIMATORS = {
    "classifier": fitted,
    "regressor": lambda: fitted(FrameTreeRegressor),
    "ordered by position": lambda: fitted(ordered={2: NAMES}),
    "ordered in pandas": lambda: FrameTreeClassifier().fit(
        table().to_pandas().assign(name=lambda f: f["name"].astype("category").cat.as_ordered()),
        "y",
    ),
    "pruned": lambda: fitted(significance=None, min_impurity_decrease=0).prune(2),
    "merged": lambda: split_and_undone(lambda draft: draft.merge(1, 3, 5).merge(2, 4).finish()),
    "edited and pruned": lambda: split_and_undone(lambda draft: draft.finish().prune(2)),
    "grown": lambda: fitted().draft(table(), "y").grow().finish(),
    "labelled": lambda: fitted().with_wording(labels={"name": {NAMES[0]: "First"}}),
    "imported": imported,
}


def everything_written(estimator, folder):
    estimator.save(folder / "tree.json")
    joblib.dump(estimator, folder / "tree.joblib")
    estimator.rules().to_excel(folder / "rules.xlsx")
    with zipfile.ZipFile(folder / "rules.xlsx") as book:
        sheets = b"".join(map(book.read, book.namelist()))
    return {
        "model file": (folder / "tree.json").read_bytes(),
        "pickle": pickle.dumps(estimator, protocol=0),  # Which writes numbers as text.
        "joblib": (folder / "tree.joblib").read_bytes(),
        "workbook": sheets,
        "page": estimator.rules().to_html().encode(),
        "CSV": estimator.rules().to_csv().encode(),
        "SQL": estimator.to_select("duckdb", "loans").encode(),
    }


@pytest.mark.parametrize("name", ESTIMATORS)
def test_no_file_holds_a_value_of_an_untested_column(name, tmp_path):
    estimator = ESTIMATORS[name]()
    assert [column.name for column in estimator._tree().used_columns] == ["x"]
    written = everything_written(estimator, tmp_path)
    assert [kind for kind, text in written.items() if b"MARKER" in text or b"9876500" in text] == []


def test_asking_only_whether_a_value_is_missing_keeps_no_value(tmp_path):
    frame = table().with_columns(email=pl.when(pl.col("y") == 0).then("email"))
    estimator = FrameTreeClassifier().fit(frame, "y")
    assert "email is missing" in str(estimator.rules())
    assert not any(b"MARKER" in text for text in everything_written(estimator, tmp_path).values())
    loaded = frametree.load(tmp_path / "tree.json")
    with duckdb.connect() as connection:
        connection.register("loans", frame.to_arrow())
        for rows in (frame, frametree.SqlTable(connection, "loans")):
            assert loaded.drift(rows).ok
            assert loaded.edit(rows).split(2, "email").finish().get_n_leaves() == 3


def test_the_markers_would_be_found_if_a_rule_tested_them(tmp_path):
    estimator = fitted().edit(table()).split(1, "name", NAMES[3]).finish()
    assert all(b"MARKER" in text for text in everything_written(estimator, tmp_path).values())


def test_the_page_shows_no_cuts_of_an_untested_column():
    page = fitted(cuts={"account": [987650011], "x": [0]}).rules().to_html()
    assert "cuts" in page and "9876500" not in page


def test_saving_takes_nothing_from_the_estimator_in_memory(tmp_path):
    estimator = fitted()
    everything_written(estimator, tmp_path)
    for kept in (estimator, copy.copy(estimator), copy.deepcopy(estimator)):
        assert kept.ordered == {"name": NAMES}
    rejected = frametree.load(tmp_path / "tree.json").stop_reasons().to_frame()
    assert rejected["gain"].equals(estimator.stop_reasons().to_frame()["gain"])
