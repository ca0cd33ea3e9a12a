"""Same data, same tree."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

from frametree import FrameTreeClassifier, FrameTreeRegressor
from tests.tables import classes, numbers, splits

LOOSE = {"significance": None, "min_impurity_decrease": 0.0, "max_depth": 4}
METHODS = [
    {},
    {"lookahead": True, "max_features": 3},
    {**LOOSE, "max_bins": None, "min_samples_leaf": 1, "max_depth": 7},
    {**LOOSE, "pruning": "validation"},
    {**LOOSE, "pruning": "reduced_error"},
    {**LOOSE, "ccp_alpha": "cv"},
]
KINDS = [(FrameTreeClassifier, classes), (FrameTreeRegressor, numbers)]


def everything(tree):
    """The SQL has every digit of the rates or means."""
    return tree.to_select("duckdb", "t")


@pytest.mark.parametrize("method", METHODS, ids=lambda method: "-".join(map(str, method.values())))
@pytest.mark.parametrize(("kind", "table"), KINDS)
def test_order_library_and_scale_of_weights_do_not_matter(kind, table, method):
    frame = table(rows=2_100).with_columns(w=np.random.default_rng(0).uniform(0.5, 2, 2_100))
    shuffled = frame.sample(fraction=1, shuffle=True, seed=1).select(reversed(frame.columns))

    def fit(rows):
        return kind(**method).fit(rows, "y", "w")

    tree = fit(frame)
    assert everything(fit(shuffled.to_pandas())) == everything(tree)
    assert splits(fit(shuffled.with_columns(pl.col("w") * 1_234.5).to_arrow())) == splits(tree)
    unweighted = [kind(**method).fit(rows.drop("w"), "y") for rows in (frame, shuffled)]
    assert everything(unweighted[0]) == everything(unweighted[1])


@pytest.mark.parametrize(
    "convert",
    [
        lambda frame: frame.with_columns(pl.col("income").fill_null(np.nan)),
        lambda frame: frame.cast({"region": pl.Categorical, "shop": pl.Enum(list("fedcba"))}),
        lambda frame: frame.cast({"age": pl.UInt8, "y": pl.Categorical}),
        lambda frame: pl.concat([frame[:700], frame[700:]], rechunk=False),
        lambda frame: frame.to_pandas().astype({"region": "category", "y": "category"}),
        lambda frame: frame.to_pandas().astype(object),
        lambda frame: frame.to_pandas().convert_dtypes(),
        lambda frame: frame.to_pandas(use_pyarrow_extension_array=True),
        lambda frame: frame.to_pandas().set_axis(pd.Index([7] * frame.height)),
        lambda frame: frame.to_arrow().combine_chunks().to_batches()[0],
    ],
)
def test_the_way_a_table_is_stored_does_not_matter(convert):
    frame = classes()
    tree, other = (
        FrameTreeClassifier(pruning="validation").fit(f, "y") for f in (frame, convert(frame))
    )
    assert everything(other) == everything(tree)
    assert (tree.apply(convert(frame)) == tree.apply(frame)).all()


def test_a_matrix_gives_the_tree_of_a_frame():
    frame = numbers().select(x0="noise", x1="income", y="y")
    X, y = frame.drop("y").to_numpy(), frame["y"].to_numpy()
    expected = everything(FrameTreeRegressor().fit(frame, "y"))
    for matrix in (np.ascontiguousarray(X), np.asfortranarray(X), X.tolist()):
        assert everything(FrameTreeRegressor().fit(matrix, y)) == expected


def large_trees():
    """Large enough for the work to be shared among threads."""
    return "".join(
        everything(kind(**method).fit(table(rows=52_000), "y"))
        for kind, table in KINDS
        for method in ({}, {"pruning": "reduced_error"})
    )


def test_the_number_of_threads_does_not_matter():
    threads = 1 if pl.thread_pool_size() > 1 else 4
    printed = subprocess.check_output(
        [sys.executable, "-c", "import tests.learning.test_same_tree as t; print(t.large_trees())"],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"POLARS_MAX_THREADS": str(threads)},
        text=True,
    )
    assert printed == large_trees() + "\n"
