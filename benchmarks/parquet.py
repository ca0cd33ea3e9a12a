"""The time and peak memory of a fit from Parquet as the rows grow, beside XGBoost's one tree."""

import argparse
import json
import subprocess
import sys
import time
from pathlib import Path

import polars as pl

PART_ROWS = 1_000_000
COLUMNS = 10
DEPTH = 6
LEAF_SHARE = 0.01


def write(folder, millions):
    """One file for each million rows, so that every size can share them, and one to score on."""
    import shapes

    folder.mkdir(parents=True, exist_ok=True)
    for seed, path in [*enumerate(files(folder, millions)), (10**6, folder / "later.parquet")]:
        if not path.exists():
            shapes.reference(PART_ROWS, columns=COLUMNS, seed=seed).write_parquet(path)


def files(folder, millions):
    return [folder / f"part{part}.parquet" for part in range(millions)]


def frametree_fitter():
    from frametree import FrameTreeClassifier

    def fit(stream, rows):
        tree = FrameTreeClassifier(
            max_depth=DEPTH, min_samples_leaf=LEAF_SHARE, min_impurity_decrease=0
        ).fit(stream, "y")
        return tree.get_n_leaves(), tree.predict

    return fit


def xgboost_fitter():
    import xgboost

    from frametree.counting.blocks.protocols import rows_in_a_batch

    class Batches(xgboost.DataIter):
        """The same batches that frametree reads."""

        def __init__(self, stream):
            super().__init__()
            self.stream = stream
            self.batches = None

        def reset(self):
            self.batches = None

        def next(self, input_data):
            if self.batches is None:
                size = rows_in_a_batch(COLUMNS + 1)
                self.batches = self.stream.collect_batches(chunk_size=size, engine="streaming")
            batch = next(self.batches, None)
            if batch is not None:
                input_data(data=batch.drop("y").to_numpy(), label=batch["y"].to_numpy())
            return batch is not None

    def fit(stream, rows):
        parameters = {
            "objective": "binary:logistic",
            "eta": 1.0,
            "lambda": 0,
            "max_depth": DEPTH,
            "min_child_weight": rows * LEAF_SHARE / 4,  # A row's hessian is a quarter.
        }
        model = xgboost.train(parameters, xgboost.QuantileDMatrix(Batches(stream)), 1)
        leaves = model.get_dump()[0].count("leaf")
        return leaves, lambda later: model.inplace_predict(later.to_numpy()) > 0.5

    return fit


FITTERS = {"frametree": frametree_fitter, "XGBoost": xgboost_fitter}


def measure(tool, folder, millions):
    fit = FITTERS[tool]()  # Imports are not timed.
    start = time.perf_counter()
    leaves, predict = fit(pl.scan_parquet(files(folder, millions)), millions * PART_ROWS)
    seconds = time.perf_counter() - start
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    later = pl.read_parquet(folder / "later.parquet")
    return {
        "rows": f"{millions * PART_ROWS:,}",
        "tool": tool,
        "seconds": seconds,
        # Unlike ru_maxrss, this leaves out the process that started this one.
        "peak GiB": int(status["VmHWM"].split()[0]) / 2**20,
        "leaves": leaves,
        "accuracy": float((predict(later.drop("y")) == later["y"].to_numpy()).mean()),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the files: 75 MB for each million rows")
    parser.add_argument("--millions", type=int, nargs="+", default=[10, 100])
    parser.add_argument("--tools", nargs="+", choices=FITTERS, default=list(FITTERS))
    parser.add_argument("--child", action="store_true", help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.child:
        print(json.dumps(measure(*given.tools, given.folder, *given.millions)))
        return
    from tabulate import tabulate
    from timing import machine

    write(given.folder, max(given.millions))
    # Each fit has a process of its own, so that the peak is its own.
    child = [sys.executable, __file__, given.folder, "--child"]
    rows = [
        json.loads(subprocess.check_output([*child, "--tools", tool, "--millions", str(millions)]))
        for millions in given.millions
        for tool in given.tools
    ]
    print(machine(), tabulate(rows, "keys", "github", floatfmt=".3f"), sep="\n\n")


if __name__ == "__main__":
    main()
