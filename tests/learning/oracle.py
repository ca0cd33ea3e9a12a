"""Slow, obvious versions of what the learner does. They share no code with it."""

from itertools import combinations

import numpy as np
import polars as pl


def amounts(y, weights, criterion):
    """For each row, numbers whose sums decide the impurity of any group of rows."""
    if criterion == "squared_error":
        y = y - y.mean()
        return weights[:, None] * np.column_stack([np.ones(len(y)), y, y * y])
    return weights[:, None] * (y[:, None] == np.unique(y))


def mass(sums, criterion):
    """Impurity times weight."""
    if criterion == "squared_error":
        return sums[..., 2] - sums[..., 1] ** 2 / sums[..., 0]
    weight = sums.sum(axis=-1)
    rates = sums / weight[..., None]
    if criterion == "gini":
        return weight * (1 - (rates**2).sum(axis=-1))
    return -weight * (rates * np.log2(np.where(rates > 1e-14, rates, 1))).sum(axis=-1)


def least_mass(features, by_row, criterion, leaf):
    """The least mass that any split leaves: every cut and every set, with missing on each side."""
    by_row = np.column_stack([np.ones(len(by_row)), by_row])
    best, whole = np.inf, by_row.sum(axis=0)
    for column in features:
        column = column.fill_nan(None) if column.dtype.is_float() else column
        missing = column.is_null().to_numpy()
        ranks = column.drop_nulls().to_physical().rank("dense").to_numpy().astype(int) - 1
        by_value = np.zeros((ranks.max(initial=0) + 1, len(whole)))
        np.add.at(by_value, ranks, by_row[~missing])
        lefts = by_value.cumsum(axis=0)
        if column.dtype == pl.String:
            sets = [s for k in range(len(by_value)) for s in combinations(by_value, k + 1)]
            lefts = np.array([sum(chosen) for chosen in sets])
        lefts = np.vstack([lefts, lefts + by_row[missing].sum(axis=0)])
        lefts = lefts[(lefts[:, 0] >= leaf) & (whole[0] - lefts[:, 0] >= leaf)]
        masses = mass(lefts[:, 1:], criterion) + mass((whole - lefts)[:, 1:], criterion)
        best = masses.min(initial=best)
    return best


def nested(estimator):
    """The tree as nested pairs, with a rule number at each leaf."""
    nodes = iter(estimator._tree().nodes)

    def read():
        node = next(nodes)
        return (read(), read()) if node.split else node.rule

    return read()


def rules_below(node):
    return [node] if isinstance(node, int) else rules_below(node[0]) + rules_below(node[1])


def walk(node, depth=0):
    yield node, depth
    for child in () if isinstance(node, int) else node:
        yield from walk(child, depth + 1)


def subtrees(node):
    """Every way to cut a tree back, each as the list of its leaves' groups of rules."""
    cut = [[rules_below(node)]]
    if isinstance(node, int):
        return cut
    return cut + [left + right for left in subtrees(node[0]) for right in subtrees(node[1])]


def same_groups(one, other):
    """Whether two ways to number rows put the same rows together."""
    return len(set(zip(one, other, strict=True))) == len(set(one)) == len(set(other))
