"""What each role adds to the time of a default fit, on a small table and a large one."""

import argparse
from functools import partial

import numpy as np
import polars as pl
import shapes
from tabulate import tabulate
from timing import best_times, machine

from frametree import FrameTreeClassifier, FrameTreeRegressor

ROWS_IN_A_GROUP = 12


def fits(rows):
    rng = np.random.default_rng(0)
    table = shapes.reference(rows)
    features = table.drop("y").columns
    years = rng.uniform(0.1, 2, rows)
    table = table.with_columns(
        customer="c" + pl.Series(rng.integers(0, rows // ROWS_IN_A_GROUP, rows)).cast(pl.String),
        n=rng.integers(1, 10, rows),
        years=years,
        claims=rng.poisson(years * (0.1 + 0.2 * table["y"].to_numpy())),
    )
    classify = partial(FrameTreeClassifier().fit, table, "y", features=features)
    count = partial(FrameTreeRegressor(criterion="poisson").fit, table, "claims", features=features)
    return {
        "no roles": classify,
        "amounts": partial(classify, amounts=["years"]),
        "frequency": partial(classify, frequency="n"),
        "groups": partial(classify, groups="customer"),
        "exposure": partial(count, exposure="years"),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[10_000, 1_000_000])
    table = []
    for rows in parser.parse_args().rows:
        seconds, _ = best_times(fits(rows))
        table.append({"rows": f"{rows:,}"} | {name: 1_000 * own for name, own in seconds.items()})
    print(machine(), "Milliseconds:", tabulate(table, "keys", "github", floatfmt=".0f"), sep="\n\n")


if __name__ == "__main__":
    main()
