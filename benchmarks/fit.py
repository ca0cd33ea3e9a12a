"""The time from a frame to one fitted tree, beside the peers, on many shapes of table."""

import argparse
import subprocess
import sys
from functools import partial

import peers
import shapes
from sklearn.metrics import accuracy_score, r2_score
from tabulate import tabulate
from timing import best_times, extra_peak_bytes, machine, shown

HELD_OUT = 50_000
MILLION = 1_000_000
# Rows to fit on, and how to make any number of them.
SHAPES = {
    "reference": (MILLION, shapes.reference),
    "mixed": (MILLION, shapes.mixed),
    "10M": (10 * MILLION, shapes.reference),
    "100k": (100_000, shapes.reference),
    "10k": (10_000, shapes.reference),
    "10k-mixed": (10_000, shapes.mixed),
    "2k-ungated": (2_000, shapes.reference),
    "1k": (1_000, shapes.reference),
    "wide": (20_000, partial(shapes.reference, columns=2_000)),
    "ten-classes": (MILLION, shapes.ten_classes),
    "weights": (MILLION, shapes.weighted),
    "regression": (MILLION, shapes.regression),
    "flights": (300_000, lambda _: shapes.flights().sample(fraction=1, shuffle=True, seed=0)),
}
# Without its significance gate, frametree grows as many leaves on a small table as the peers do.
OWN_PARAMETERS = {"2k-ungated": {"significance": None}}


def parts(table, library):
    X = table.drop("y", "w", strict=False).rechunk()
    weights = table["w"].to_numpy() if "w" in table else None
    return X.to_pandas() if library == "pandas" else X, table["y"].to_numpy(), weights


def compare(name, library):
    rows, make = SHAPES[name]
    table = make(rows + (5_000 if name == "wide" else HELD_OUT))
    training, (X, y, _) = parts(table[:rows], library), parts(table[rows:], library)
    own = partial(peers.frametree, **OWN_PARAMETERS.get(name, {}))
    tools = {"frametree": own, **peers.ONE_TREE_PEERS}
    if (rows <= 300_000 and name != "wide") or (name, library) == ("reference", "polars"):
        tools["scikit-learn tree"] = peers.scikit_learn
    times, fitted = best_times({tool: partial(fit, *training) for tool, fit in tools.items()})
    score = r2_score if y.dtype.kind == "f" else accuracy_score
    cells = {
        tool: f"{shown(times[tool])}, {leaves()}, {score(y, predict(X)):.3f}"
        for tool, (leaves, predict) in fitted.items()
    }
    fastest = min(seconds for tool, seconds in times.items() if tool != "frametree")
    shape = f"{name}: {rows:,} × {X.shape[1]:,}"
    return {
        "table": shape,
        "from": library,
        "speed": f"{fastest / times['frametree']:.1f}×",
    } | cells


def memory():
    X, y, _ = parts(shapes.reference(MILLION), "polars")
    extra = extra_peak_bytes(partial(peers.frametree, X, y, None))
    print(f"Extra peak memory: {extra >> 20} MiB, for a frame of {X.estimated_size() >> 20} MiB.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", help=f"any of {', '.join(SHAPES)}; all by default")
    parser.add_argument("--library", choices=["polars", "pandas"], action="append")
    parser.add_argument("--memory", action="store_true", help="measure only the memory")
    options = parser.parse_args()
    if options.memory:
        return memory()
    libraries = options.library or ["polars", "pandas"]
    report(options.shapes or SHAPES, libraries)


def report(names, libraries):
    print(f"{machine()}\n\nEach cell is time, leaves, and held-out accuracy or R².\n")
    print(tabulate([compare(n, each) for n in names for each in libraries], "keys", "github"))
    print(flush=True)
    # In a new process, which has no freed memory to use again.
    subprocess.run([sys.executable, __file__, "--memory"], check=True)


if __name__ == "__main__":
    main()
