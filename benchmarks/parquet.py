"""The time and peak memory of a default fit from Parquet, as the rows grow."""

import argparse
import json
import resource
import subprocess
import sys
import time
from pathlib import Path

import polars as pl

PART_ROWS = 1_000_000


def write(folder, millions):
    """One file for each million rows, so that every size can share them."""
    import shapes

    folder.mkdir(parents=True, exist_ok=True)
    for part, path in enumerate(files(folder, millions)):
        if not path.exists():
            shapes.reference(PART_ROWS, columns=10, seed=part).write_parquet(path)


def files(folder, millions):
    return [folder / f"part{part}.parquet" for part in range(millions)]


def fit(folder, millions):
    from frametree import FrameTreeClassifier

    start = time.perf_counter()
    tree = FrameTreeClassifier().fit(pl.scan_parquet(files(folder, millions)), "y")
    seconds, usage = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF)
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return {
        "rows": f"{millions * PART_ROWS:,}",
        "seconds": seconds,
        "seconds a million rows": seconds / millions,
        "processor seconds": usage.ru_utime + usage.ru_stime,
        # Unlike ru_maxrss, this leaves out the process that started this one.
        "peak GiB": int(status["VmHWM"].split()[0]) / 2**20,
        "depth": tree.get_depth(),
        "rules": tree.get_n_leaves(),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the files: 75 MB for each million rows")
    parser.add_argument("--millions", type=int, nargs="+", default=[10, 30, 100])
    parser.add_argument("--child", action="store_true", help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.child:
        print(json.dumps(fit(given.folder, *given.millions)))
        return
    from tabulate import tabulate
    from timing import machine

    write(given.folder, max(given.millions))
    # Each fit has a process of its own, so that the peak is its own.
    child = [sys.executable, __file__, given.folder, "--child", "--millions"]
    rows = [json.loads(subprocess.check_output([*child, str(n)])) for n in given.millions]
    print(machine(), tabulate(rows, "keys", "github", floatfmt=".2f"), sep="\n\n")


if __name__ == "__main__":
    main()
