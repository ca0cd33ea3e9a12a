"""A default fit inside a database, beside fetching the table and fitting scikit-learn."""

import argparse
import io
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import polars as pl
import shapes
from sklearn.metrics import brier_score_loss
from sklearn.tree import DecisionTreeClassifier
from tabulate import tabulate
from timing import machine

from frametree import FrameTreeClassifier, SqlTable
from frametree.sql.reading.connections import Connection

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.engines import ENGINES


def fetched(engine, table):
    """By the quickest route that each driver has."""
    if engine.name == "duckdb":
        return engine.connection.sql(f"SELECT * FROM {table}").pl()
    with engine.connection.cursor().copy(f"COPY {table} TO STDOUT (FORMAT csv, HEADER)") as copy:
        return pl.read_csv(io.BytesIO(b"".join(copy)))


def skill(model, rows, truth):
    loss = brier_score_loss(truth, model.predict_proba(rows)[:, 1])
    return 1 - loss / truth.var(ddof=0)


def counted_fit(engine, table):
    """The tree, and the answer to each query that read the table's rows."""
    answers, run = [], Connection.run

    def noting(connection, sql):
        result = run(connection, sql)
        if not sql.startswith("DESCRIBE") and not sql.endswith("LIMIT 0"):
            answers.append(result.rows)
        return result

    Connection.run = noting
    try:
        return FrameTreeClassifier().fit(SqlTable(engine.connection, table), "y"), answers
    finally:
        Connection.run = run


def compare(engine, frame, later):
    table, truth = engine.load(frame), later["y"]
    if engine.name == "postgres":
        engine.execute(f"VACUUM ANALYZE {table}")
    start = time.perf_counter()
    tree, answers = counted_fit(engine, table)
    counted = time.perf_counter()
    rows = fetched(engine, table)
    arrived = time.perf_counter()
    peer = DecisionTreeClassifier(max_depth=6, min_samples_leaf=0.01, random_state=0)
    peer.fit(rows.drop("y").to_numpy(), rows["y"])
    ended = time.perf_counter()
    cells = [cell for answer in answers for row in answer for cell in row]
    return {
        "engine": engine.name,
        "depth": tree.get_depth(),
        "scans": len(answers),
        "rows back": sum(map(len, answers)),
        "MB back as CSV": sum(1 + len(str(cell or "")) for cell in cells) / 1e6,
        "fit in place, s": counted - start,
        "fetch, s": arrived - counted,
        "scikit-learn, s": ended - arrived,
        "skill": skill(tree, later, truth),
        "skill in memory": skill(FrameTreeClassifier().fit(frame, "y"), later, truth),
        "its skill": skill(peer, later.drop("y").to_numpy(), truth),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    engines = ["duckdb", "postgres"]
    parser.add_argument("--engines", nargs="+", choices=engines, default=engines)
    given = parser.parse_args()
    frame, later = shapes.reference(given.rows), shapes.reference(200_000, seed=1)
    results = []
    for name in given.engines:
        with ExitStack() as stack:
            results.append(compare(ENGINES[name](stack), frame, later))
    print(machine(), tabulate(results, "keys", "github", floatfmt=".4g"), sep="\n\n")


if __name__ == "__main__":
    main()
