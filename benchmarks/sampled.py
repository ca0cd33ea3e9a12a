"""A fit with max_samples in DuckDB, beside a fit on all the rows, for a common and a rare class."""

import argparse
import time

import duckdb
import numpy as np
import polars as pl
import shapes
from tabulate import tabulate
from timing import machine
from warehouse import skill

from frametree import FrameTreeClassifier, SqlTable

COLUMNS = 10


def table(rows, base_rate, seed):
    """The reference table, with the class given to this share of the highest signals."""
    x, signal, _ = shapes.normal(rows, COLUMNS, seed)
    y = signal > np.quantile(signal, 1 - base_rate)
    return pl.DataFrame({**{f"x{at}": own for at, own in enumerate(x)}, "y": y})


def timed_fit(data, **parameters):
    start = time.perf_counter()
    tree = FrameTreeClassifier(**parameters).fit(data, "y")
    return tree, time.perf_counter() - start


def compare(rows, base_rate, max_samples, in_place):
    frame = table(rows, base_rate, seed=0)
    later = table(2_000_000, base_rate, seed=1)
    connection = duckdb.connect()
    connection.from_arrow(frame.to_arrow()).create("t")
    fits = {
        "DuckDB, sampled": (SqlTable(connection, "t"), max_samples),
        "frame, sampled": (frame, max_samples),
        "frame, all rows": (frame, None),
    }
    if in_place:
        fits["DuckDB, all rows"] = (SqlTable(connection, "t"), None)
    for name, (data, size) in fits.items():
        tree, seconds = timed_fit(data, max_samples=size)
        queries = getattr(data, "queries", [])
        scans = sum(not query.startswith("DESCRIBE") for query in queries)
        found = skill(tree, later, later["y"].cast(pl.Float64))
        yield f"{base_rate:.1%}", name, scans or "", f"{seconds:.1f} s", found, tree.get_n_leaves()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=20_000_000)
    parser.add_argument("--max-samples", type=int, default=1_000_000)
    parser.add_argument("--in-place", action="store_true", help="also fit on all rows in DuckDB")
    given = parser.parse_args()
    print(machine())
    results = [
        row
        for base_rate in (0.5, 0.005)
        for row in compare(given.rows, base_rate, given.max_samples, given.in_place)
    ]
    headers = ["base rate", "fit", "scans", "time", "skill", "rules"]
    print(tabulate(results, headers, tablefmt="github", floatfmt=".4f"))


if __name__ == "__main__":
    main()
