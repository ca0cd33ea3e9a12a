"""Time `refit`, `compare` and `drift(by=...)` beside plain `drift`, on each kind of source.

    python benchmarks/monitoring.py [rows]

The goal is that none takes more than three times as long as `drift(data)`.
"""

import sys
import tempfile
from pathlib import Path

import duckdb
import numpy as np
import polars as pl
from shapes import reference, regression
from tabulate import tabulate
from timing import best_times, machine, shown

from frametree import FrameTreeClassifier, FrameTreeRegressor, SqlTable

MONTHS = [f"2024-{month:02}" for month in range(1, 13)]


def sources(frame, folder):
    path = Path(folder) / "rows.parquet"
    frame.write_parquet(path)
    connection = duckdb.connect()
    connection.read_parquet(str(path)).create("scored")
    yield "frame", frame
    yield "Parquet", pl.scan_parquet(path)
    yield "DuckDB", SqlTable(connection, "scored")


def timed(old, new, data):
    calls = {
        "drift": lambda: old.drift(data),
        "refit": lambda: old.refit(data),
        "compare": lambda: old.compare(new, data),
        "drift by month": lambda: old.drift(data, by="month"),
    }
    best, _ = best_times(calls, seconds=1.0)
    plain = best.pop("drift")
    return [shown(plain), *(f"{shown(own)} ({own / plain:.1f}×)" for own in best.values())]


def main(rows):
    lines = []
    for target, kind, table in (
        ("two classes", FrameTreeClassifier, reference),
        ("a number", FrameTreeRegressor, regression),
    ):
        old, new = (kind().fit(table(100_000, seed=seed), "y") for seed in (1, 2))
        months = pl.Series(MONTHS).gather(np.random.default_rng(0).integers(0, 12, rows))
        frame = table(rows).with_columns(month=months)
        sizes = f"{old.get_n_leaves()}, {new.get_n_leaves()}"
        with tempfile.TemporaryDirectory() as folder:
            for name, data in sources(frame, folder):
                lines.append([target, sizes, name, *timed(old, new, data)])
    headings = ["target", "rules", "source", "drift", "refit", "compare", "drift by month"]
    print(f"{rows:,} rows; {machine()}\n")
    print(tabulate(lines, headings, tablefmt="github"))


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000)
