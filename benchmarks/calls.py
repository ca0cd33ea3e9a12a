"""One table of every public call, on small and large inputs, beside its peer where it has one."""

import argparse
import pickle
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import duckdb
import fit
import numpy as np
import polars as pl
import shapes
from sklearn.model_selection import GridSearchCV
from sklearn.tree import DecisionTreeClassifier
from tabulate import tabulate
from timing import best_times, shown

import frametree
from frametree import FrameTreeClassifier

LIMITS = {"max_depth": 6, "min_samples_leaf": 0.01}
LIBRARIES = ("polars", "pandas")


def ours(**params):
    return FrameTreeClassifier(**{**LIMITS, "min_impurity_decrease": 0, **params})


def theirs(**params):
    return DecisionTreeClassifier(**{**LIMITS, "random_state": 0, **params})


def line(call, size, own, peer=None, note=None):
    """`note` is told both results, and says whether they agree."""
    times, results = best_times({"own": own} | ({"peer": peer} if peer else {}), seconds=1.5)
    row = {"call": call, "input": size, "frametree": shown(times["own"])}
    if peer:
        row |= {
            "scikit-learn": shown(times["peer"]),
            "speed": f"{times['peer'] / times['own']:.1f}×",
        }
    return row | ({"note": note(*results.values())} if note else {})


def exact_mode():
    for rows, limits in ((500_000, LIMITS), (100_000, {"max_depth": None, "min_samples_leaf": 1})):
        # scikit-learn rounds to float32, so only then can the two trees be the same.
        X, y, _ = fit.parts(shapes.reference(rows), "polars")
        X = X.cast(pl.Float32).cast(pl.Float64)

        def same(own, peer, X=X):
            pairs = set(zip(own.apply(X), peer.apply(X), strict=True))
            is_same = len(pairs) == own.get_n_leaves() == peer.get_n_leaves()
            sizes = f"{own.get_n_leaves():,} and {peer.get_n_leaves():,} leaves"
            return f"{sizes}, {'the same tree' if is_same else 'not the same tree'}"

        name = "cart()" if limits["max_depth"] is None else "cart(), depth 6"
        own, peer = FrameTreeClassifier.cart(**limits), theirs(**limits)
        yield line(name, f"{rows:,} × 20", partial(own.fit, X, y), partial(peer.fit, X, y), same)


def pruning():
    for rows in (2_000, 100_000):
        X, y, _ = fit.parts(shapes.reference(rows), "polars")
        size = f"{rows:,} × 20"

        def searched(parameter, values, X=X, y=y):
            grid = {parameter: list(values)}
            return GridSearchCV(theirs(), grid, scoring="neg_brier_score", n_jobs=-1).fit(X, y)

        for name, value in (
            ("pruning", "validation"),
            ("pruning", "reduced_error"),
            ("ccp_alpha", 0.001),
            ("max_leaf_nodes", 12),
            ("lookahead", True),
        ):
            shared = name in ("ccp_alpha", "max_leaf_nodes")
            peer = partial(theirs(**{name: value}).fit, X, y) if shared else None
            yield line(
                f"fit, {name}={value!r}", size, partial(ours(**{name: value}).fit, X, y), peer
            )
        alphas = np.unique(ours().cost_complexity_pruning_path(X, y).ccp_alphas)
        yield line(
            "fit, ccp_alpha='cv'",
            f"{size}, {len(alphas)} alphas",
            partial(ours(ccp_alpha="cv").fit, X, y),
            partial(searched, "ccp_alpha", alphas),
        )
        for name, values in (
            ("max_depth", [2, 3, 4, 5, 6, 8]),
            ("min_samples_leaf", [0.002, 0.005, 0.01, 0.02, 0.05, 0.1]),
        ):
            own = partial(ours().curve, X, y, name, values)
            yield line(
                f"curve over {name}", f"{size}, 6 values", own, partial(searched, name, values)
            )
        yield line("stability", size, partial(ours().stability, X, y))
        yield line("compare_pruning", size, partial(ours().compare_pruning, X, y))


def scoring():
    table = shapes.reference(1_000_000)
    for library in LIBRARIES:
        X, y, _ = fit.parts(table, library)
        own, peer = ours().fit(X[:100_000], y[:100_000]), theirs().fit(X[:100_000], y[:100_000])
        for rows, calls in ((X, ("predict", "predict_proba", "apply")), (X[:1], ("predict",))):
            for call in calls:
                pair = (partial(getattr(model, call), rows) for model in (own, peer))
                yield line(call, f"{len(rows):,} × 20, {library}", *pair)
        size = f"1,000,000 × 20, {library}"
        yield line("score", size, partial(own.score, X, y), partial(peer.score, X, y))
        yield line("predict_frame", size, partial(own.predict_frame, X))
        for call in ("rules", "drift", "profile", "candidates", "edit"):
            yield line(f"{call}(data)", size, partial(getattr(own, call), (X, y)))
        X, y, _ = fit.parts(shapes.mixed(1_000_000), library)
        mixed = ours().fit(X, y)
        yield line("predict", f"1,000,000 × 20 mixed, {library}", partial(mixed.predict, X))
    yield line("to_expr, run", "1,000,000 × 20", lambda: table.select(own.to_expr()))
    connection = duckdb.connect()
    yield line("verify_sql", f"{own.get_n_leaves()} rules", partial(own.verify_sql, connection))


def exports(folder):
    X, y, _ = fit.parts(shapes.reference(120_000), "polars")
    for leaves in (100, 1_000, 10_000):
        own = FrameTreeClassifier.cart(max_leaf_nodes=leaves).fit(X, y)
        path, size = folder / "tree.json", f"{own.get_n_leaves():,} rules"
        for call, action in {
            "to_text": own.to_text,
            "to_sql": partial(own.to_sql, "duckdb"),
            "to_select": partial(own.to_select, "snowflake", "loans"),
            "to_expr": own.to_expr,
            "rules, printed": lambda own=own: str(own.rules()),
            "rules, CSV": lambda own=own: own.rules().to_csv(),
            "rules, page": lambda own=own: own.rules().to_html(),
            "rules, workbook": lambda own=own: own.rules().to_excel(folder / "rules.xlsx"),
            "save": partial(own.save, path),
            "load": partial(frametree.load, path),
            "pickle and unpickle": lambda own=own: pickle.loads(pickle.dumps(own)),
        }.items():
            yield line(call, size, action)


def side_by_side(rows):
    """One row for each call, and a column for each size."""
    by_call = {}
    for row in rows:
        by_call.setdefault(row["call"], {"call": row["call"]})[row["input"]] = row["frametree"]
    return list(by_call.values())


def importing():
    def run(statement):
        return partial(subprocess.run, [sys.executable, "-c", statement], check=True)

    yield line("import", "a new process", run("import frametree"), run("import sklearn.tree"))


def main():
    with tempfile.TemporaryDirectory() as folder:
        groups = {
            "exact": exact_mode,
            "pruning": pruning,
            "scoring": scoring,
            "import": importing,
            "exports": lambda: side_by_side(exports(Path(folder))),
        }
        parser = argparse.ArgumentParser(description=__doc__)
        parser.add_argument("groups", nargs="*", help=f"any of fit, {', '.join(groups)}")
        for group in parser.parse_args().groups or ["fit", *groups]:
            if group == "fit":
                fit.report(fit.SHAPES, LIBRARIES)
            else:
                print("", tabulate(groups[group](), "keys", "github"), sep="\n", flush=True)


if __name__ == "__main__":
    main()
