"""Counting a tree's figures on other rows, and what then becomes of its predictions."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Final

from frametree.frames.columns import Column
from frametree.targets.summary import Label, Summary
from frametree.tree.measurement import Measurement
from frametree.tree.model import Tree

_ROUNDING: Final = 1e-9  # Far above what the order of adding floats can change.


def with_figures(tree: Tree, seen: Measurement) -> Tree:
    """Missing and rare values are counted too, as the rules' words and drift rest on them."""
    by_rule = {}
    for rule, index in tree.leaves.items():
        old = tree.nodes[index].summary
        new = seen.by_rule[rule]
        # The same rows must give the same prediction, to its last digit.
        by_rule[rule] = replace(new, means=old.means) if _is_same(old, new) else new
    summaries = tree.summaries(by_rule)
    for index, parent in sorted(tree.parents.items()):
        if not summaries[index].rows:
            # A row may yet come to this node, and needs probabilities.
            summaries[index] = replace(summaries[index], means=summaries[parent].means)
    columns = tuple(_as_seen(column, seen) for column in tree.columns)
    return replace(tree.with_summaries(summaries), columns=columns)


def _as_seen(column: Column, seen: Measurement) -> Column:
    column = replace(column, missing_rows=seen.missing.get(column.name, column.missing_rows))
    unnamed = seen.unnamed.get(column.name, column.rare_rows)
    if column.categorical:
        return replace(column, rare_rows=unnamed)
    # Once its rows hold other numbers too, a rule is worded by its thresholds.
    return replace(column, values=()) if unnamed else column


def has_same_figures(one: Tree, other: Tree) -> bool:
    """For two trees with the same rules."""
    pairs = zip(one.nodes, other.nodes, strict=True)
    return all(_is_same(first.summary, second.summary) for first, second in pairs)


def emptied_rules(before: Tree, after: Tree) -> list[int]:
    """The rules that had rows, and now have none."""
    return sorted(
        rule
        for rule, index in before.leaves.items()
        if before.nodes[index].summary.rows and not after.nodes[after.leaves[rule]].summary.rows
    )


def standing_predictions(tree: Tree) -> dict[int, Label]:
    """What each rule would predict without its override."""
    return {rule: tree.prediction_without_override(index) for rule, index in tree.leaves.items()}


def keeping(tree: Tree, predictions: Mapping[int, Label]) -> Tree:
    """The rules given predict these, whatever their figures say. The others follow their figures.

    Overrides come before either.
    """
    nodes = list(tree.nodes)
    for rule, index in tree.leaves.items():
        kept = predictions.get(rule)
        if kept == tree.target.decide(nodes[index].summary):
            kept = None
        if kept != nodes[index].kept:
            nodes[index] = replace(nodes[index], kept=kept)
    return replace(tree, nodes=tuple(nodes))


def _is_same(old: Summary, new: Summary) -> bool:
    slack = _ROUNDING * math.sqrt(max(old.variance, 0.0))
    return (
        old.rows == new.rows
        and len(old.means) == len(new.means)
        and all(
            math.isclose(one, other, rel_tol=1e-13, abs_tol=slack)
            for one, other in zip(old.means, new.means, strict=True)
        )
    )
