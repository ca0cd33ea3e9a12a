"""A fit on a cached Spark frame, beside MLlib's tree on the same frame."""

import argparse
import os
import sys
import tempfile
import time
from functools import partial

import shapes
from pyspark.ml.classification import DecisionTreeClassifier
from pyspark.ml.feature import VectorAssembler
from pyspark.ml.functions import vector_to_array
from pyspark.sql import SparkSession, functions
from tabulate import tabulate
from timing import machine

from frametree import FrameTreeClassifier

SETTINGS = {
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.memory": "6g",
}


def with_frametree(frame, max_bins):
    """A function that adds the column `p`, and the number of rules."""
    tree = FrameTreeClassifier(
        max_bins=max_bins, min_samples_leaf=0.01, min_impurity_decrease=0
    ).fit(frame, "y")
    return (
        lambda rows: tree.predict_frame(rows).withColumnRenamed("probability_1", "p"),
        tree.get_n_leaves(),
    )


def with_mllib(frame, max_bins):
    assemble = VectorAssembler(inputCols=frame.drop("y").columns, outputCol="features").transform
    model = DecisionTreeClassifier(
        labelCol="y", maxDepth=6, maxBins=max_bins, minWeightFractionPerNode=0.01, seed=0
    ).fit(assemble(frame))
    return (
        lambda rows: model.transform(assemble(rows)).withColumn(
            "p", vector_to_array("probability")[1]
        ),
        (model.numNodes + 1) // 2,
    )


def cached(session, frame, path):
    frame.write_parquet(path, row_group_size=100_000)
    loaded = session.read.parquet(path).cache()
    loaded.count()
    return loaded


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=4_000_000)
    parser.add_argument("--bins", type=int, nargs="+", default=[255])
    parser.add_argument("--rounds", type=int, default=2, help="the first also warms the JVM")
    given = parser.parse_args()
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    os.environ["PYSPARK_PYTHON"] = sys.executable
    fits = {
        f"{name}, {bins} bins": partial(fit, max_bins=bins)
        for bins in given.bins
        for name, fit in (("frametree", with_frametree), ("MLlib", with_mllib))
    }
    builder, results = SparkSession.builder.master("local[*]").config(map=SETTINGS), {}
    with tempfile.TemporaryDirectory() as folder, builder.getOrCreate() as session:
        session.sparkContext.setLogLevel("ERROR")
        frame = cached(session, shapes.reference(given.rows), f"{folder}/fit")
        later = cached(session, shapes.reference(200_000, seed=1), f"{folder}/later")
        for _ in range(given.rounds):
            for name, fit in fits.items():
                start = time.perf_counter()
                score, rules = fit(frame)
                seconds = time.perf_counter() - start
                skill = functions.expr("1 - avg(pow(p - y, 2)) / var_pop(y)")
                result = seconds, name, score(later).select(skill).first()[0], rules
                results[name] = min(results.get(name, result), result)
        versions = f"{machine()}, Spark {session.version}"
    table = tabulate(results.values(), ["best seconds", "", "skill", "rules"], "github")
    print(versions, table, sep="\n\n")


if __name__ == "__main__":
    main()
