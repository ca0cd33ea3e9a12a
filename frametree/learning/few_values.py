"""Remembering the values of a column of few numbers, so that a rule can say `term is 60`."""

from dataclasses import replace

import numpy as np

from frametree.counting.bins import Binning
from frametree.counting.source import Survey
from frametree.frames.columns import MOST_VALUES, NUMBERS, Kind
from frametree.tree.model import Tree


def with_few_values(tree: Tree, survey: Survey, rows_by_bin: np.ndarray) -> Tree:
    """The tree with `values` in each such column. A bin that holds no row is not a value.

    Args:
        tree: Fitted on the surveyed rows.
        survey: Its bins may span whole numbers that never occur.
        rows_by_bin: The root's rows in each bin of each column.
    """
    found = {}
    for bins, offset in zip(survey.bins, survey.offsets.tolist(), strict=True):
        column = bins.column
        if bins.binning is not Binning.VALUES or column.kind not in NUMBERS:
            continue
        values = bins.lows[rows_by_bin[offset : offset + len(bins.lows)] > 0]
        if len(values) > MOST_VALUES:
            continue
        if column.kind is not Kind.FLOAT:
            found[column.name] = tuple(map(int, values))
        elif np.isfinite(values).all():
            found[column.name] = tuple((values.astype(np.float64) + 0.0).tolist())
    if not found:
        return tree
    columns = (replace(c, values=found[c.name]) if c.name in found else c for c in tree.columns)
    return replace(tree, columns=tuple(columns))
