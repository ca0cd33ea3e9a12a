"""Saving, loading, and what happens to a file that is not whole."""

import copy
import json
import os
import random
from dataclasses import fields, replace
from datetime import date, datetime, time
from decimal import Decimal
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import frametree
from frametree import FrameTreeClassifier, FrameTreeRegressor
from frametree.errors import ModelFileError
from frametree.tree.model import EditKind
from frametree.tree.privacy import without_untested_values
from frametree.tree.storage import model_file, schema
from tests.random_trees import random_tree
from tests.tables import classes, numbers

# Written by the release that introduced each version. They are never written again.
FIXTURES = Path(__file__).parents[1] / "fixtures"
MODELS = ["v1_classifier", "v1_regressor"]
LOAN_MODELS = ["v1_edited", "v1_weighted", "v2_policy", "v2_poisson"]


def fixture_rows(name=None):
    if name in LOAN_MODELS:
        return pl.read_parquet(FIXTURES / "v1_loans.parquet").head(300)
    return pl.read_parquet(FIXTURES / "v1_rows.parquet")


@pytest.fixture(scope="module")
def tree():
    return FrameTreeClassifier(max_depth=2).fit(classes(), "y")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "tree.json"


@pytest.mark.parametrize("name", MODELS + LOAN_MODELS)
def test_a_released_model_file_still_gives_its_answers(name):
    loaded = frametree.load(FIXTURES / f"{name}.json")
    answers = pl.read_csv(FIXTURES / f"{name}_answers.csv")
    assert loaded.predict_frame(fixture_rows(name)).select(answers.columns).equals(answers)
    rules = loaded.rules().to_frame().filter(pl.col("rows") > 0)  # A knock-out has none.
    assert set(answers["rule"]) == set(rules["rule"])


def test_a_released_model_file_keeps_its_review():
    page = frametree.load(FIXTURES / "v1_classifier.json").rules().to_html()
    assert "Agreed in March" in page
    assert "was split off rule" in page


def test_a_released_models_edits_are_tied_to_their_rules():
    saved = json.loads((FIXTURES / "v1_edited.json").read_text())["tree"]["edits"]
    edits = frametree.load(FIXTURES / "v1_edited.json")._tree().edits
    assert [edit.note for edit in edits] == saved
    assert [(edit.kind, edit.rule) for edit in edits] == [
        ("prediction", 2),
        *(("split", rule) for rule in (8, 9, 10, 11)),
        ("move", 4),
        ("split", 12),
    ]


@pytest.mark.parametrize("name", MODELS + LOAN_MODELS)
def test_a_released_model_can_be_saved_in_the_present_version(name, path):
    released, rows = frametree.load(FIXTURES / f"{name}.json"), fixture_rows(name)
    released.save(path)
    assert json.loads(path.read_text())["version"] == schema.VERSION
    again = frametree.load(path)
    assert again.predict_frame(rows).equals(released.predict_frame(rows))
    assert again.rules().to_frame().equals(released.rules().to_frame())


def test_the_schema_leaves_no_field_out():
    tree = frametree.load(FIXTURES / "v1_classifier.json")._tree()
    leaf = tree.nodes[tree.leaves[1]]
    for codec, value in [
        (schema.TREE, tree),
        (schema.COLUMN, tree.columns[0]),
        (schema.TARGET, tree.target),
        (schema.EDIT, tree.edits[0]),
        (schema.NODE, leaf),
        (schema.SUMMARY, leaf.summary),
        (schema.STOP, leaf.stop),
    ]:
        assert len(codec.write(value)) == sum(field.init for field in fields(value))


@pytest.mark.parametrize(
    ("estimator", "table"),
    [
        (FrameTreeRegressor(ccp_alpha="cv", monotonic_cst={"income": -1}), numbers),
        (FrameTreeRegressor.cart(max_depth=np.int64(3), categorical_features=("age",)), numbers),
        (FrameTreeClassifier(costs={("bad", "good"): 5}, class_weight={"good": 0.5}), classes),
        (
            FrameTreeClassifier(
                ordered={"region": ["east", "west", "south", "north"]}, pruning="validation"
            ),
            classes,
        ),
        (
            FrameTreeClassifier(
                cuts={
                    "income": [Decimal("2e4")],
                    "day": [date(1970, 2, 1), datetime(1970, 3, 1)],
                    "at": [time(9)],
                }
            ),
            lambda: classes().with_columns(day=pl.col("age").cast(pl.Date), at=time(8)),
        ),
    ],
)
def test_a_loaded_model_is_the_one_that_was_saved(estimator, table, path):
    frame = table()
    estimator.fit(frame, "y").save(path)
    loaded = frametree.load(path)
    assert (type(loaded), loaded.get_params()) == (type(estimator), estimator.get_params())
    assert str(loaded.profile(frame)) == str(estimator.profile(frame))
    assert loaded._tree() == without_untested_values(estimator._tree())
    assert loaded.fit(frame, "y").to_sql("duckdb") == estimator.to_sql("duckdb")


def test_a_model_of_a_matrix_still_matches_columns_by_position(path):
    frame = numbers().select("age", "income", "y")
    FrameTreeRegressor().fit(frame[:, :2].to_numpy(), frame["y"]).save(path)
    loaded = frametree.load(path)
    assert not hasattr(loaded, "feature_names_in_")
    assert loaded.score(frame[:, :2], frame["y"]) > 0.5


@pytest.mark.parametrize("seed", range(18))
def test_every_kind_of_column_and_label_survives(seed, path):
    model_file.write_model(path, random_tree(seed), {})
    assert model_file.read_model(path) == (random_tree(seed), {})


@pytest.mark.parametrize("step", ["fsync", "replace"])
@pytest.mark.parametrize("failure", [OSError("No space left on device"), KeyboardInterrupt()])
def test_a_failed_or_interrupted_save_leaves_the_old_file_whole(
    tree, path, monkeypatch, step, failure
):
    def fail(*_):
        raise failure

    tree.save(path)
    before = path.read_bytes()
    monkeypatch.setattr(os, step, fail)
    with pytest.raises(type(failure)):
        tree.prune(2).save(path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def test_saving_needs_the_folder(tree, path):
    with pytest.raises(FileNotFoundError, match="Create it first"):
        tree.save(path / "tree.json")


def test_a_file_past_the_size_limit_is_neither_written_nor_read(tree, path, monkeypatch):
    tree.save(path)
    monkeypatch.setattr(model_file, "MAX_FILE_BYTES", 1_000)
    with pytest.raises(ModelFileError, match="max_leaf_nodes"):
        tree.save(path)
    with pytest.raises(ModelFileError, match="larger than"):
        frametree.load(path)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: text.replace('"version": 2', '"version": 3'), "version 3.*Upgrade"),
        (lambda text: text[:-40], "damaged.*not whole JSON"),
        (lambda text: "", "damaged"),
        (lambda text: "[" * 100_000, "damaged"),
        (lambda text: '{"tree": 1}', "not a frametree model"),
        (lambda text: text.replace('"missing_left": false', '"missing_left": true'), "checksum"),
    ],
)
def test_a_damaged_or_newer_file_says_so(tree, path, spoil, message):
    tree.save(path)
    path.write_text(spoil(path.read_text()))
    with pytest.raises(ModelFileError, match=message):
        frametree.load(path)


def test_reformatting_a_file_does_no_harm(tree, path):
    tree.save(path)
    text = json.dumps(json.loads(path.read_text()), indent=2, sort_keys=True)
    path.write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert frametree.load(path)._tree() == without_untested_values(tree._tree())


def test_rates_that_disagree_with_the_rules_below_are_refused(tree, path):
    whole = tree._tree()
    root = replace(whole.nodes[0], summary=replace(whole.nodes[0].summary, means=(0.99, 0.01)))
    tree._with_tree(whole.with_node(0, root)).save(path)
    with pytest.raises(ModelFileError, match="do not add up"):
        frametree.load(path)


@pytest.mark.parametrize("name", MODELS)
def test_spoilt_bytes_give_the_same_tree_or_one_clear_error(name, path):
    rng, original = random.Random(0), (FIXTURES / f"{name}.json").read_bytes()
    expected = frametree.load(FIXTURES / f"{name}.json")._tree()
    for _ in range(300):
        at, filler = (
            rng.randrange(len(original)),
            rng.choice([b"", b"0", b"9", b"-", rng.randbytes(2)]),
        )
        path.write_bytes(original[:at] + filler + original[at + rng.choice([0, 1, 1, 50]) :])
        try:
            assert frametree.load(path)._tree() == expected
        except ModelFileError as error:
            assert str(path) in str(error)


ODD_VALUES = [
    *(None, True, False, 0, -1, 1, 2, 9, 10**6, 2**31, 2**63, -(2**63), 10**40, 10**400),
    *(0.0, -0.5, 1e-320, 1e308, float("nan"), float("inf"), "", "x", "\ud800", [], [[]], {}),
    *("integer", "date", "datetime", "time", "boolean", "is_missing"),
]


def places_in(value):
    keys = (
        value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    )
    for key in keys:
        yield value, key
        yield from places_in(value[key])


def mutated(document, rng):
    """With one value changed and the checksum made good, as a faulty writer would leave it."""
    model = copy.deepcopy({part: document[part] for part in ("estimator", "tree")})
    places = list(places_in(model))
    # Each kind of field is as likely as any other, however often it occurs.
    wanted = rng.choice(sorted({str(key) for _, key in places}))
    alike = [(holder, key) for holder, key in places if str(key) == wanted]
    (holder, key), (other, other_key), choice = rng.choice(alike), rng.choice(alike), rng.random()
    if choice < 0.1:
        del holder[key]
    else:
        holder[key] = copy.deepcopy(other[other_key]) if choice < 0.3 else rng.choice(ODD_VALUES)
    model = {part: model.get(part) for part in ("estimator", "tree")}
    return document | model | {"sha256": model_file.checksum(model)}


def assert_usable(loaded, rows):
    str(loaded.rules()), str(loaded.profile()), str(loaded.stop_reasons()), loaded.to_text()
    assert np.isfinite(loaded.feature_importances_).all()
    try:
        loaded.to_select("duckdb", "t")
        scored = loaded.predict_frame(rows)
    except frametree.FrameTreeError:  # A valid tree may be about other columns than these.
        return
    assert rows.select(loaded.to_expr())["prediction"].equals(scored["prediction"])
    assert scored["prediction"].to_list() == loaded.predict(rows).tolist()


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("name", MODELS)
def test_a_wrong_structure_gives_a_usable_tree_or_one_clear_error(name, path):
    document, rows, refused = json.loads((FIXTURES / f"{name}.json").read_text()), fixture_rows(), 0
    for seed in range(250):
        path.write_text(json.dumps(mutated(document, random.Random(seed))))
        try:
            loaded = frametree.load(path)
        except ModelFileError:
            refused += 1
        else:
            assert_usable(loaded, rows)
    assert 100 < refused < 240


def test_an_edit_of_a_branch_that_is_not_there_is_refused(tree, path):
    model_file.write_model(path, tree._tree().with_edit(EditKind.MOVE, 1), {})
    with pytest.raises(ModelFileError, match="an edit has no subject"):
        model_file.read_model(path)
