"""How much shorter a policy is than its rule table, and how long it takes to find.

On each two-class table, the default tree's rules are flagged if their rate of the rarer class is at
least 1.4 times the table's. One column's range or set counts as one condition.
"""

import warnings
from time import perf_counter

import numpy as np
import polars as pl
from quality import GROUPS, load
from tabulate import tabulate

from frametree import FrameTreeClassifier, FrameTreeRegressor, FrameTreeWarning
from frametree.tree.outputs import decisions
from frametree.tree.policy.lines import policy_lines
from frametree.tree.rules import rules_of

LIFT = 1.4
SIZES = (16, 64, 128, 1_000, 10_000)


def reading_load(X, y):
    """Rules and their conditions, then lines and theirs."""
    classes, counts = np.unique(y, return_counts=True)
    least = LIFT * counts.min() / len(y)
    fitted = FrameTreeClassifier().fit(X, y)
    tree = fitted.decide({"Flag": least}, "Pass", positive=classes[counts.argmin()])._tree()
    rules = rules_of(tree)
    lines = policy_lines(tree, decisions(tree).by_rule, tree.actions)
    return [
        figure
        for listed in (rules, lines)
        for figure in (len(listed), sum(len(each.conditions) for each in listed))
    ]


def seconds(tree):
    start = perf_counter()
    str(tree.policy())
    return perf_counter() - start


def times(size):
    """The worst case: a tree of noise, in which neighbours seldom share an action."""
    rng = np.random.default_rng(0)
    rows = pl.DataFrame(rng.normal(size=(20 * size + 1_000, 12)))
    tree = FrameTreeRegressor(
        max_leaf_nodes=size,
        max_depth=None,
        min_samples_leaf=10 if size > 200 else 15,
        min_impurity_decrease=0,
        significance=None,
    ).fit(rows, rng.normal(size=len(rows)))
    decided = tree.decide({"Decline": 0.2, "Refer": 0.0}, "Approve")
    return [tree.get_n_leaves(), seconds(decided), seconds(tree)]


def main():
    warnings.simplefilter("ignore", FrameTreeWarning)
    for group in ("classification", "more classification"):
        tables = {description.split()[1]: load(description) for description in GROUPS[group]}
        rows = [[name, *reading_load(X, y)] for name, (X, y) in tables.items() if len(set(y)) == 2]
        totals = np.sum([row[1:] for row in rows], axis=0)
        headings = [group, "rules", "conditions", "lines", "conditions"]
        print(tabulate([*rows, ["all", *totals]], headings, "github"))
        print(f"\nPolicies have {totals[3] / totals[1]:.3f} times the conditions.\n")
    headings = ["rules", "seconds, three actions", "seconds, a mean for each rule"]
    print(tabulate(map(times, SIZES), headings, "github", floatfmt=".2f"))


if __name__ == "__main__":
    main()
