"""What a finished tree's nodes hold in some rows: a holdout, a fold, or next month's table."""

from collections.abc import Iterable

import numpy as np

from frametree.counting.outcome import ROWS
from frametree.counting.plan import Plan
from frametree.counting.source import CountSource, Region, Source
from frametree.counting.subsets import RowSubset
from frametree.tree.measurement import Measurement
from frametree.tree.model import Tree
from frametree.tree.splits import Split
from frametree.tree.target import Summary

EVERYTHING = RowSubset(0)


def leaf_regions(
    source: CountSource, tree: Tree, part: RowSubset = EVERYTHING
) -> dict[int, Region]:
    """The region of each rule."""
    level, leaves = [(0, source.root(part))], {}
    while level:
        splits: list[tuple[Region, Split]] = []
        children: list[int] = []
        for index, region in level:
            if split := tree.nodes[index].split:
                splits.append((region, split))
                children += tree.children(index)
            else:
                leaves[tree.nodes[index].rule] = region
        sides = [side for pair in source.divide(splits) for side in pair]
        level = list(zip(children, sides, strict=True))
    return leaves


def rule_summaries(
    source: CountSource, tree: Tree, part: RowSubset = EVERYTHING
) -> dict[int, Summary]:
    regions = leaf_regions(source, tree, part)
    sums, centres = source.totals(list(regions.values()), centres_of(tree, regions))
    return _by_rule(source, regions, sums, centres)


def centres_of(tree: Tree, rules: Iterable[int]) -> np.ndarray:
    means = [tree.nodes[tree.leaves[rule]].summary.means[0] for rule in rules]
    return np.zeros(len(means)) if tree.target.classes else np.array(means)


def _by_rule(
    source: CountSource, rules: Iterable[int], sums: np.ndarray, centres: np.ndarray
) -> dict[int, Summary]:
    summary = source.survey.outcome.summary
    return {rule: summary(sums[..., at], float(centres[at])) for at, rule in enumerate(rules)}


def watching(rows: Source, tree: Tree, target: str | None, weight: str | None) -> CountSource:
    """The rows, read as the tree's used columns and classes."""
    used = tuple(column.name for column in tree.used_columns)
    numeric = not tree.target.classes
    return rows.prepare(Plan(used, target, numeric, weight, tree=tree, watching=True))


def measure(source: CountSource, tree: Tree) -> Measurement:
    """For a source from `watching`."""
    survey = source.survey
    by_rule = rule_summaries(source, tree)
    if not survey.bins:
        return Measurement(by_rule, {}, {})
    centre = np.array([tree.nodes[0].summary.means[0]])
    rows = source.count([source.root(EVERYTHING)], centre, 1).histograms[ROWS, 0]
    last = {bins.column: at for bins, at in zip(survey.bins, survey.missing_bins, strict=True)}
    return Measurement(
        by_rule,
        {column.name: int(rows[at]) for column, at in last.items()},
        {column.name: int(rows[at - 1]) for column, at in last.items() if column.categorical},
    )
